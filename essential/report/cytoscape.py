"""The scored network as Cytoscape's JSON (.cyjs), which the desktop program and Cytoscape.js both open."""

import msgspec
import pyarrow as pa

from essential.inputs.dataset import Dataset


def cytoscape_json(data: Dataset, predictions: pa.Table) -> bytes:
    """A node has the columns of predictions.tsv. Cytoscape's own ``name`` is its usual name, or else its id."""
    rows = predictions.filter(predictions["in_network"].cast(pa.bool_())).to_pylist()
    nodes = [
        {title: cell for title, cell in row.items() if cell is not None}
        | {"id": row["protein"], "value": row["protein"], "name": row["name"] or row["protein"]}
        for row in rows
    ]
    ends = data.edge_table().rename_columns(["source", "target"]).to_pylist()
    elements = {"nodes": [{"data": node} for node in nodes], "edges": [{"data": edge} for edge in ends]}
    return msgspec.json.encode({"format_version": "1.0", "data": {"name": data.name}, "elements": elements})

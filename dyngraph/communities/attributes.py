"""Nodes' attributes beside a snapshot: a table whose first column is ``node``."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.errors import InputError


def attributes_of(nodes: pa.Array, attributes: pa.Table) -> pa.Table:
    """A row for each of these nodes, without ``node``, and null where one is not listed. Ids are matched as text."""
    rows = pc.index_in(nodes.cast(pa.large_string()), in_one_piece(attributes["node"]).cast(pa.large_string()))
    return attributes.drop_columns("node").take(rows)


def check_some_are_known(id_columns: Iterable[pa.Array], attributes: pa.Table) -> None:
    """Attributes that fit none of a graph's nodes are a mistake, which would otherwise show only as nulls."""
    known, example = in_one_piece(attributes["node"]), None
    for ids in filter(len, id_columns):
        if pc.any(pc.is_in(ids.cast(known.type), known)).as_py():
            return
        example = ids[0].as_py()
    if example is not None:
        raise InputError(
            f"the table of nodes has ids such as {known[0].as_py()!r:.60}, but none of the graph's, such as "
            f"{example!r:.60}; head the column with the graph's ids 'node'"
        )


def commonest(groups: NDArray[np.int64], n_groups: int, members: pa.Table) -> dict[str, pa.Array]:
    """For each attribute of some groups' members: each group's commonest value, the least on a tie, and its share.

    The share is of the members that have a value.
    """
    columns = {}
    for name in members.column_names:
        values = pc.unique(members[name]).drop_null().sort()
        codes = pc.index_in(members[name], values).fill_null(-1).to_numpy().astype(np.int64)
        pairs, counts = np.unique((groups * len(values) + codes)[codes >= 0], return_counts=True)
        owners, codes = np.divmod(pairs, max(len(values), 1))
        order = np.lexsort((-counts, owners))
        best = order[np.unique(owners[order], return_index=True)[1]]
        rows = pc.index_in(pa.array(np.arange(n_groups)), pa.array(owners[best]))
        shares = counts[best] / np.bincount(owners, counts)[owners[best]]
        columns[f"top_{name}"] = values.take(codes[best]).take(rows)
        columns[f"top_{name}_share"] = pa.array(shares, pa.float64()).take(rows)
    return columns


def export_name(name: str) -> str:
    """An attribute's name in a graph file, where ours and the format's own must stay distinct from it."""
    is_taken = name in ("core", "periphery", "community", "communities", "role", "id", "label", "spells")
    return f"node_{name}" if is_taken else name

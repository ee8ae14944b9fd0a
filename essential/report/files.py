"""The files that ``essential predict`` and ``evaluate`` write."""

import json

from dyngraph.io import OutputFolder, write_table
from essential.report.cytoscape import cytoscape_json
from essential.report.page import report_page
from essential.report.results import Results


def write_results(folder: OutputFolder, results: Results, with_predictions: bool) -> list[str]:
    """Returns the files' names."""
    first, tables, files = results.first, {}, {"report.html": report_page(results).encode()}
    if first.metrics or results.expected:
        files["metrics.json"] = (json.dumps(results.metrics, indent=2) + "\n").encode()
    if with_predictions:
        tables = {"predictions.tsv": first.predictions(), "candidates.tsv": first.candidates()}
    if with_predictions and (found := results.communities):
        tables["communities.tsv"] = found.table
        tables |= {"enrichment.tsv": found.enrichment} if first.data.localization else {}
        files["network.cyjs"] = cytoscape_json(first.data, tables["predictions.tsv"])
    for name, table in tables.items():
        write_table(folder / name, table)
    for name, contents in files.items():
        (folder / name).write_bytes(contents)
    return [*tables, *files]

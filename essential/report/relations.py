"""What is known around each listed protein: its interactions, terms, communities and homologs."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from essential.evaluation.communities import Communities, community_members
from essential.evaluation.result import Evaluation
from essential.features.homology import paralog_graph, query_of, voting_references
from essential.features.topology import adjacency
from essential.inputs.dataset import Dataset
from essential.report.proteins import places_in


def _column_gaps(matrix: Any) -> list[list[int]]:
    """Each row's filled columns, as the gaps between them, which take half the digits."""
    rows = sparse.csr_array(matrix).sorted_indices()
    return [np.diff(columns, prepend=0).tolist() for columns in np.split(rows.indices, rows.indptr[1:])[:-1]]


def interactions(data: Dataset, listed: pa.Table) -> list[list[int]]:
    """For each protein, its neighbours that stand before it in the list."""
    if not len(data.edges):
        return []
    places = places_in(data, listed)
    return _column_gaps(sparse.tril(data.computed(adjacency)[places][:, places]))


def terms(data: Dataset, listed: pa.Table) -> dict[str, list[Any]]:
    """Every localization term, with all the proteins that have it."""
    if not (found := data.localization):
        return {"id": [], "title": [], "members": []}
    members = _column_gaps((found.scores[places_in(data, listed)] > 0).T)
    return {"id": found.terms, "title": [found.titles.get(term, "") for term in found.terms], "members": members}


def communities(data: Dataset, found: Communities, listed: pa.Table) -> dict[str, Any]:
    """The columns of communities.tsv and enrichment.tsv that the page cannot work out from the rest."""
    table = found.table.select(["community", "steps", "labelled", "essential"]).to_pydict()
    table["members"] = _column_gaps(data.computed(community_members)[:, places_in(data, listed)])
    enrichment = found.enrichment.drop_columns(["title", "p"]).to_pydict()
    return {"table": table, "enrichment": enrichment}


def homologs(result: Evaluation, listed: pa.Table) -> list[dict[str, Any]]:
    """For each reference that had a vote, the best hit of each protein that has one."""
    data = result.data
    if not voting_references(data, result.with_own_species):
        return []
    orthologs, references = data.computed(query_of).voters(result.with_own_species)
    genes, found = data.require_sequences().rows[places_in(data, listed)], []
    for at, reference in enumerate(references):
        rows = np.flatnonzero((genes >= 0) & (orthologs.target[genes, at] >= 0))
        hit = genes[rows], at
        targets = orthologs.target[hit]
        found.append(
            {
                "species": reference.name.replace("_", " "),
                "rows": np.diff(rows, prepend=0).tolist(),
                "name": pc.take(reference.proteome.symbols, targets).to_pylist(),
                "identity": orthologs.identity[hit].astype(np.float64).round(1).tolist(),  # as DIAMOND gives it
                "isReciprocal": orthologs.is_reciprocal[hit].astype(int).tolist(),
                "label": reference.y[targets].tolist(),
            }
        )
    return found


def paralogs(data: Dataset, listed: pa.Table) -> list[list[int]]:
    """For each protein, its closest paralog and those whose closest it is."""
    places = places_in(data, listed)
    return _column_gaps(data.computed(paralog_graph)[places][:, places]) if data.sequences else []

"""The communities of the dynamic network as a result: who is in them, when, and what they have in common."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse, stats

from essential.data.labels import Labels
from essential.features.communities import cores
from essential.inputs.dataset import Dataset

MOST_FDR = 0.05
_N_SHOWN = 5


class Communities(NamedTuple):
    """The tables of communities.tsv and enrichment.tsv, which docs/prediction.md describes."""

    table: pa.Table
    enrichment: pa.Table


def communities(data: Dataset, labels: Labels | None = None) -> Communities:
    """Describe the TILES communities of the dynamic network or, if there is none, of the whole.

    A community's members are the proteins that were in its core at some step. Its terms are tested against the
    network's annotated proteins, by the hypergeometric test with Benjamini and Hochberg's correction over all terms.

    Parameters
    ----------
    data
        The dataset.
    labels
        For each community's share of essential proteins.

    Examples
    --------
    >>> found = communities(Dataset.read([("a", "b"), ("b", "c"), ("a", "c"), ("c", "d")]))
    >>> found.table.select(["members", "steps"]).to_pylist()
    [{'members': 'a;b;c', 'steps': '0'}]
    """
    return describe_communities(data, np.full(len(data), -1) if labels is None else labels.by_place(data))


def community_members(data: Dataset) -> sparse.csr_array:
    """A 0/1 matrix by community, in the order of their ids, and by protein."""
    found = data.computed(cores, None)
    _, ids, columns = found.history.T
    numbers, rows = np.unique(ids, return_inverse=True)
    stages = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(numbers), found.matrix.shape[1]))
    return sparse.csr_array(stages @ found.matrix.T > 0).sorted_indices() * 1


def describe_communities(data: Dataset, y: NDArray[np.int64]) -> Communities:
    steps, ids, _ = data.computed(cores, None).history.T
    numbers, rows = np.unique(ids, return_inverse=True)
    members = data.computed(community_members)
    listed = np.split(members.indices, members.indptr[1:])[:-1]
    active = np.split(steps[np.argsort(rows, kind="stable")], np.bincount(rows).cumsum())[:-1]
    names = np.array([name or protein for name, protein in zip(data.names, data.proteins, strict=True)], object)
    n_labelled, n_essential = members @ (y >= 0), members @ (y == 1)

    enrichment = _enrichment(data, members, numbers)
    best: dict[int, list[str]] = {number: [] for number in numbers.tolist()}
    for number, term, title in zip(
        *enrichment.select(["community", "term", "title"]).to_pydict().values(), strict=True
    ):
        best[number] += [title or term] * (len(best[number]) < _N_SHOWN)
    table = {
        "community": numbers,
        "size": np.diff(members.indptr),
        "steps": pa.array([";".join(map(str, when)) for when in active], pa.string()),
        "labelled": n_labelled,
        "essential": n_essential,
        "essential_share": pa.array(n_essential / np.maximum(n_labelled, 1), mask=n_labelled == 0),
        "enriched_terms": pa.array(map(";".join, best.values()), pa.string()),
        "members": pa.array([";".join(data.proteins[places]) for places in listed], pa.string()),
        "names": pa.array([";".join(names[places]) for places in listed], pa.string()),
    }
    return Communities(pa.table(table), enrichment)


def _enrichment(data: Dataset, members: sparse.csr_array, numbers: NDArray[np.int64]) -> pa.Table:
    """The terms that two or more members have, and whose false discovery rate is under 5%; the surest first."""
    background = data.has_localization & data.modelled
    held = data.localization.scores[background] > 0 if data.localization else sparse.csr_array((0, 0))
    counts = sparse.coo_array(members[:, background] @ (held * 1))
    (row, term), count = counts.coords, counts.data
    n_drawn, n_held = (members @ background)[row], held.sum(axis=0)[term]
    # A count no higher than expected has a p of about a half or more, so it changes no rate that is under the limit.
    is_tested = (count > 1) & (count * background.sum() > n_held * n_drawn)
    row, term, count, n_drawn, n_held = (values[is_tested] for values in (row, term, count, n_drawn, n_held))
    cases, case_of = np.unique(np.column_stack([count, n_held, n_drawn]), axis=0, return_inverse=True)
    p = stats.hypergeom.sf(cases[:, 0] - 1, background.sum(), cases[:, 1], cases[:, 2])[case_of.ravel()]

    order = np.lexsort([term, p, row])
    n_terms, fdr = (held.sum(axis=0) > 0).sum(), np.ones(len(p))
    for tests in np.split(order, np.flatnonzero(np.diff(row[order])) + 1):  # the terms not listed count as p = 1
        fdr[tests] = np.minimum.accumulate((p[tests] * n_terms / np.arange(1, len(tests) + 1))[::-1])[::-1]
    kept = order[fdr[order] < MOST_FDR]
    terms = [data.localization.terms[at] for at in term[kept]] if data.localization else []
    titles = data.localization.titles if data.localization else {}
    return pa.table(
        {
            "community": numbers[row[kept]],
            "term": pa.array(terms, pa.string()),
            "title": pa.array([titles.get(name, "") for name in terms], pa.string()),
            "members_with_term": count[kept],
            "members_annotated": n_drawn[kept],
            "proteins_with_term": n_held[kept],
            "p": p[kept],
            "fdr": fdr[kept],
        }
    )

"""What is known around each protein, for a reader to weigh beside its score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from essential.features.communities import cores
from essential.inputs.dataset import Dataset

N_NEIGHBOURS, N_TERMS, N_COMMUNITIES = 10, 4, 3


def _best_of_each_row(matrix: sparse.csr_array, merit: NDArray[Any], count: int) -> list[list[int]]:
    order = np.argsort(-merit, kind="stable")
    ranked = sparse.csr_array(matrix[:, order]).sorted_indices()
    return [order[row[:count]].tolist() for row in np.split(ranked.indices, ranked.indptr[1:-1])]


def neighbourhoods(data: Dataset, y: NDArray[np.int64]) -> dict[str, Any]:
    """It uses all labels, since it is shown and never learnt from. A protein's own label is left out by the page."""
    essential = (y == 1).astype(np.int64)
    u, v = np.vstack([data.edges, data.edges[:, ::-1]]).T
    known = essential[v] == 1
    partners = sparse.csr_array((np.ones(known.sum()), (u[known], v[known])), shape=(len(data),) * 2)
    degrees = data.degrees

    found = data.computed(cores, None)
    sizes, n_essential = found.matrix.sum(axis=0), found.matrix.T @ essential
    shown = {
        "degree": degrees.tolist(),
        "nEssential": np.diff(partners.indptr).tolist(),
        "neighbours": _best_of_each_row(partners, -degrees, N_NEIGHBOURS),  # hubs say least
        "nCommunities": np.diff(found.matrix.indptr).tolist(),
        "communities": _best_of_each_row(found.matrix, -sizes, N_COMMUNITIES),
        "cores": [
            [*seen, int(size), int(count)]
            for seen, size, count in zip(found.first_seen, sizes, n_essential, strict=True)
        ],
        "terms": [[]] * len(data),
        "termNames": [],
    }
    if data.localization:
        scores, titles = data.localization.scores, data.localization.titles
        shown["terms"] = _best_of_each_row(scores, -(scores > 0).sum(axis=0), N_TERMS)  # the rarest say most
        shown["termNames"] = [titles.get(term) or term for term in data.localization.terms]
    return shown

"""The form in which an input reaches the ensemble, and the arithmetic that several inputs share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from essential.data.protein_data import Mask, ProteinData
from essential.features.topology import adjacency

type Columns = NDArray[np.float64]
type Relation = list[sparse.csr_array]  # the factors of a matrix by protein and protein, which may be too dense to form


class Block(NamedTuple):
    """Features that exist for the same proteins. The rows of the others are never read."""

    covered: Mask
    columns: Any  # they describe a protein and its neighbours
    relations: Sequence[Relation] = ()  # ways in which proteins are alike, along which labels can be averaged
    indicators: sparse.csr_array | None = None  # too many columns for trees, but not for a regression


def around(data: ProteinData, values: NDArray[Any], covered: Mask | None = None) -> Columns:
    """The mean over each protein's neighbours. One that is not covered counts as typical."""
    if covered is not None:
        values = np.where(covered[:, None], values, values[covered].mean(axis=0))
    return normalize(data.computed(adjacency), "l1") @ values


def extremes(matrix: sparse.csr_array) -> list[Columns]:
    """The largest and the least stored value of each row, or 0."""
    filled, found = np.diff(matrix.indptr) > 0, [np.zeros(matrix.shape[0]) for _ in range(2)]
    for values, pick in zip(found, (np.maximum, np.minimum), strict=True):
        values[filled] = pick.reduceat(matrix.data, matrix.indptr[:-1][filled]) if filled.any() else 0
    return found


def over_edges(data: ProteinData, by_edge: NDArray[Any]) -> list[Columns]:
    """The sum, mean, largest and least of a value over each protein's edges."""
    ties = adjacency(data, by_edge + 2)  # away from 0, so that every edge is stored
    total = ties.sum(axis=1) - 2 * data.degrees
    return [np.arcsinh(total), total / np.maximum(data.degrees, 1), *extremes(ties)]


def components(matrix: Any, count: int, rows: Mask) -> Columns:
    """Along the leading singular vectors of some rows."""
    axes = randomized_svd(matrix[rows], max(min(count, rows.sum(), matrix.shape[1]), 1), random_state=0)[2]
    return matrix @ axes.T


def sharing(members: sparse.csr_array, power: float) -> Relation:
    """Through groups. The higher the power, the more that small groups outweigh large ones."""
    return [members, sparse.csr_array(members.multiply(1 / np.maximum(members.sum(axis=0), 1) ** power).T)]


def standardized(columns: list[Any], rows: Mask) -> NDArray[np.float32]:
    """By the mean and spread of some rows."""
    values = np.column_stack([np.zeros((len(rows), 0)), *columns])
    typical = values[rows]
    return np.clip((values - typical.mean(axis=0)) / np.maximum(typical.std(axis=0), 1e-6), -6, 6).astype(np.float32)

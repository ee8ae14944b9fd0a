"""Expression itself as an input."""

import numpy as np
from numpy.typing import NDArray

import dyngraph as dg
from essential.data.protein_data import ProteinData


def _filled(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """A missing value becomes its gene's mean; a gene with none, all 0."""
    missing = np.isnan(values)
    means = np.nansum(values, axis=1, keepdims=True) / np.maximum((~missing).sum(axis=1, keepdims=True), 1)
    return np.where(missing, means, values)


def profiles(data: ProteinData) -> NDArray[np.float32]:
    """By protein, cycle and time point. All share one scale, since a gene's level tells as much as its shape."""
    levels = dg.unit_free(data.require_expression())
    standard = (levels - np.nanmean(levels)) / np.nanstd(levels)
    return _filled(standard).reshape(len(data), data.dynamics.cycles, -1).astype(np.float32)


def correlations(data: ProteinData) -> NDArray[np.float64]:
    """Pearson's, across each edge, of the values as given; 0 if an end is constant or unmeasured."""
    values = _filled(data.require_expression())
    centred = (values - values.mean(axis=1, keepdims=True)) * (np.ptp(values, axis=1, keepdims=True) > 0)
    units = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
    return np.einsum("ij,ij->i", *units[data.edges.T])

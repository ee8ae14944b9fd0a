"""How far merely being in an input gives a protein's label away."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from dyngraph import InputError
from essential.data.protein_data import ProteinData
from essential.inputs.kinds import KINDS

# Imputation hides a protein's own coverage, but not that of its neighbours. Past this AUC, that is nearly their label.
MOST_COVERAGE_AUC = 0.75
_CHANCE = 1e-3  # few labels can pass that AUC by luck


def _counts(data: ProteinData, places: NDArray[np.int64], y: NDArray[np.int64]) -> dict[str, NDArray[np.int64]]:
    """For each input, its proteins by label and by whether they are covered. Of a table's columns, the worst."""
    found: dict[str, NDArray[np.int64]] = {}
    for name, covered in (pair for kind in KINDS.values() for pair in kind.covered(data)):
        counts = np.bincount(2 * y + covered[places], minlength=4).reshape(2, 2)
        if name not in found or abs(_auc(counts) - 0.5) > abs(_auc(found[name]) - 0.5):
            found[name] = counts
    return found


def _auc(counts: NDArray[np.int64]) -> float:
    others, essential = counts[:, 1] / counts.sum(axis=1)
    return float(0.5 + (essential - others) / 2)


def coverage_aucs(data: ProteinData, y: NDArray[np.int64]) -> dict[str, float]:
    """The AUC of having a row, for each input. That of the network counts the labelled genes outside it too."""
    inside, everywhere = (np.flatnonzero((y >= 0) & among) for among in (data.modelled, True))
    aucs = {name: _auc(counts) for name, counts in _counts(data, inside, y[inside]).items()}
    return aucs | {name: _auc(c) for name, c in _counts(data, everywhere, y[everywhere]).items() if name == "network"}


def refuse_leaky_coverage(data: ProteinData, places: NDArray[np.int64], y: NDArray[np.int64]) -> None:
    for name, counts in _counts(data, places, y).items():
        auc, (others, essential) = _auc(counts), counts[:, 1] / counts.sum(axis=1)
        if max(auc, 1 - auc) > MOST_COVERAGE_AUC and name != "network" and stats.fisher_exact(counts).pvalue < _CHANCE:
            raise InputError(
                f"the coverage of {name} gives the labels away: it has rows for {essential:.0%} of the essential "
                f"proteins and {others:.0%} of the others, so having a row alone has an AUC of {auc:.2f}",
                "leave it out, or get its values for both kinds of protein alike",
            )

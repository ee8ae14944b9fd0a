"""Scores that need no labels of the organism's own: from its orthologs, and then from its other inputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from essential.features.homology import query_of
from essential.inputs.dataset import Dataset
from essential.inputs.kinds import blocks_of, kinds_in
from essential.models.base import Model, Places
from essential.models.columns import Columns
from essential.models.label_means import NeighbourLabelMeans, stratified_parts

_N_PARTS = 5
_CONTEXT_WEIGHT = 0.8
_OWN_WEIGHT = 0.6  # under 1, since the context has learnt part of what the orthologs say


def label_free(data: Dataset, with_own: bool) -> tuple[NDArray[np.float64], dict[str, NDArray[np.float64]]]:
    """Log odds, and the evidence for them. ``with_own`` lets a reference of the organism's own species vote."""
    log_odds = data.computed(query_of).log_odds(with_own)
    share = expit(log_odds).mean()
    own = data.require_sequences().spread(log_odds, np.log(share / (1 - share)))
    kinds = [kind for kind in kinds_in(data) if kind not in ("sequences", "references")]
    teachers = np.flatnonzero(data.has_sequence & data.modelled)
    if not kinds or len(teachers) < 10 * _N_PARTS:
        return own, {}
    context = _from_context(data, kinds, teachers, expit(own[teachers]))
    mixed = _OWN_WEIGHT * own + _CONTEXT_WEIGHT * (context - context[teachers].mean())
    # The other inputs move proteins past each other, but say nothing of how many are essential.
    expected = expit(own[teachers]).sum()
    offset = optimize.brentq(lambda offset: expit(mixed[teachers] + offset).sum() - expected, -20, 20)
    return mixed + offset, {"other inputs": _CONTEXT_WEIGHT * (context - np.median(context[teachers]))}


def _from_context(
    data: Dataset, kinds: list[str], teachers: Places, chances: NDArray[np.float64]
) -> NDArray[np.float64]:
    """A regression learns the orthologs' verdict from the other inputs, and scores the proteins that it did not see.

    It is wrong about other proteins than the orthologs are, so the two together beat either.
    """
    rng = np.random.default_rng(0)
    blocks = {kind: data.computed(blocks_of, kind, 0) for kind in kinds}
    columns = Columns(data, blocks, NeighbourLabelMeans(len(data), teachers, chances, rng))
    parts, by_part = stratified_parts(chances, _N_PARTS, rng), []
    for part in range(_N_PARTS):
        values, taught = columns.draw(np.arange(len(data)), rng).for_regression(), chances[parts != part]
        # A protein counts once as essential and once as not, each time with the weight of that chance.
        line = LogisticRegression(alpha=2, max_iter=500).fit(
            values[np.tile(teachers[parts != part], 2)], np.repeat([1, 0], len(taught)), np.append(taught, 1 - taught)
        )
        by_part.append(line.decision_function(values))
    context = np.mean(by_part, axis=0)
    context[teachers] = np.array(by_part)[parts, teachers]
    return context


def expected_best_threshold(chances: NDArray[np.float64]) -> float:
    """The cut with the best F1, if these chances are right."""
    best_first = np.sort(chances)[::-1]
    return float(best_first[(best_first.cumsum() / (np.arange(1, len(chances) + 1) + chances.sum())).argmax()])


class FromOrthologs(Model):
    """What ``predict_without_labels`` gives, as a model, so that labels can measure it. It ignores them in ``fit``.

    Parameters
    ----------
    data
        A dataset with sequences and references. One of the organism's own species is left out.

    Examples
    --------
    >>> import tempfile, essential as es
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files = es.write_synthetic(folder, n_proteins=100)
    ...     data = es.Dataset.read(**files.homology)
    ...     labels = es.read_labels(files.labels, data)
    >>> model = FromOrthologs(data).fit(labels.proteins, labels.y)
    >>> model.predict_proba(["SYN0001", "SYN0002"]).shape
    (2, 2)
    """

    _fits_in_threads = True

    def __init__(self, data: Dataset) -> None:
        self.data = data

    def features(self) -> list[Any]:
        return [self.data.computed(label_free, False)]

    def _fit(self, places: Places, y: NDArray[np.int64]) -> None:
        self.scores_ = expit(self.data.computed(label_free, False)[0])
        self.threshold_ = expected_best_threshold(self.scores_[self.data.modelled])

    def evidence(self) -> dict[str, NDArray[np.float64]]:
        return self.data.computed(label_free, False)[1]

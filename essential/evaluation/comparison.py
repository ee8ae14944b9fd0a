"""Paired differences between models that were tested on the same folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph import InputError
from essential.evaluation.metrics import COMPARED
from essential.evaluation.result import Evaluation

N_RESAMPLES = 1000


def weighted_metrics(
    y: NDArray[Any], scores: NDArray[Any], calls: NDArray[Any], counts: NDArray[Any]
) -> NDArray[np.float64]:
    """AUC, AP and F1 for each row of ``counts``, which says how often each protein was drawn."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))  # of runs of equal scores
    hits, misses = ((counts * (y == label))[:, order].cumsum(axis=1)[:, ends] for label in (1, 0))
    gained, n_essential = np.diff(hits, prepend=0), hits[:, -1]
    auc = (np.diff(misses, prepend=0) * (hits - gained / 2)).sum(axis=1) / (n_essential * misses[:, -1])
    ap = (gained * hits / np.maximum(hits + misses, 1)).sum(axis=1) / n_essential
    return np.array([auc, ap, 2 * (counts @ (calls & (y == 1))) / (counts @ calls + n_essential)])


def compare_pairs(results: Mapping[str, Evaluation], seed: int = 0) -> dict[str, dict[str, dict[str, Any]]]:
    """For each model and each other, its AUC, AP and F1 less the other's, with 95% intervals (as in ``auc_interval``).

    The intervals are from a bootstrap of the held-out proteins, within each fold and class, with the same draws for
    all models. They show the luck of the test set, not that of training.

    Parameters
    ----------
    results
        What ``evaluate`` gave.
    seed
        Sets the draws.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("b", "c"), ("c", "d")])
    >>> models = {name: es.make_model(name, data) for name in ("dc", "nc")}
    >>> compare_pairs(es.evaluate(models, es.read_labels(["b", "c"], data), folds=2))["dc"]["nc"]["auc"]
    0.5
    """
    first, *others = results.values()
    if not all(np.array_equal(first.fold, other.fold) and np.array_equal(first.y, other.y) for other in others):
        raise InputError("models can only be compared on the same proteins, labels and folds")
    rng, sums = np.random.default_rng(seed), {name: np.zeros((len(COMPARED), N_RESAMPLES)) for name in results}
    for fold in range(len(first.by_fold) if others else 0):
        test = first.fold == fold
        y = first.y[test]
        counts = np.zeros((N_RESAMPLES, len(y)), np.int32)
        for size, members in ((np.sum(y == label), y == label) for label in (0, 1)):
            counts[:, members] = rng.multinomial(size, np.full(size, 1 / size), N_RESAMPLES)
        for name, result in results.items():
            sums[name] += weighted_metrics(y, result.scores[test], result.calls[test], counts) / len(first.by_fold)

    def difference(name: str, other: str) -> dict[str, Any]:
        found, intervals = {}, np.quantile(sums[name] - sums[other], [0.025, 0.975], axis=1).T
        for metric, interval in zip(COMPARED, intervals, strict=True):
            found[metric] = results[name].metrics[metric] - results[other].metrics[metric]
            found[f"{metric}_interval"] = interval.tolist()
        return found

    return {name: {other: difference(name, other) for other in results if other != name} for name in results}


def against_first(pairs: dict[str, dict[str, dict[str, Any]]]) -> dict[str, dict[str, Any]]:
    first, *others = pairs
    return {name: {"model": first, **pairs[name][first]} for name in others}


def compare(results: Mapping[str, Evaluation], seed: int = 0) -> dict[str, dict[str, Any]]:
    """``compare_pairs``, for each further model less the first.

    Parameters
    ----------
    results, seed
        As in ``compare_pairs``.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("b", "c"), ("c", "d")])
    >>> models = {name: es.make_model(name, data) for name in ("dc", "nc")}
    >>> compare(es.evaluate(models, es.read_labels(["b", "c"], data), folds=2))["nc"]["auc"]
    -0.5
    """
    return against_first(compare_pairs(results, seed))

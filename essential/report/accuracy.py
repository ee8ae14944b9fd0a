"""The models' metrics and curves, as the page needs them."""

from typing import Any

from numpy.typing import NDArray
from sklearn import calibration, metrics

from dyngraph.report import evenly_spaced
from essential.evaluation.metrics import COMPARED, TITLES
from essential.evaluation.result import Evaluation
from essential.report.results import Results

N_CURVES, N_POINTS = 8, 300


def _points(x: NDArray[Any], y: NDArray[Any]) -> dict[str, Any]:
    kept = evenly_spaced(len(x), N_POINTS)
    return {"x": x[kept].round(4).tolist(), "y": y[kept].round(4).tolist()}


def _curves(result: Evaluation) -> dict[str, dict[str, Any]]:
    """Of all held-out scores together."""
    y, scores = result.y[result.fold >= 0], result.scores[result.fold >= 0]
    precision, recall, _ = metrics.precision_recall_curve(y, scores)
    curves = {"roc": _points(*metrics.roc_curve(y, scores)[:2]), "precision": _points(recall[:-1], precision[:-1])}
    if result.gives_probabilities:
        shares, means = calibration.calibration_curve(y, scores, n_bins=10, strategy="quantile")
        curves["calibration"] = _points(means, shares)
    return curves


def accuracy(results: Results) -> dict[str, Any]:
    """Each model's entry of metrics.json, the best model's first. Only the best few have curves."""
    entries, best = results.metrics, results.best
    models = [
        {"name": name, "metrics": entries[name], "curves": _curves(results.by_model[name]) if at < N_CURVES else {}}
        for at, name in enumerate(results.best_first)
    ]
    prevalence = float(best.y[best.fold >= 0].mean())
    return {"models": models, "prevalence": prevalence, "titles": list(TITLES.items()), "compared": COMPARED}

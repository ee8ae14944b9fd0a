"""How good some scores and calls are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

TITLES = {
    "auc": "AUC",
    "ap": "AP",
    "f1": "F1",
    "mcc": "MCC",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
}
COMPARED = ("auc", "ap", "f1")


def ranking_metrics(y: NDArray[np.int64], scores: NDArray[np.float64]) -> dict[str, float]:
    return {"auc": float(metrics.roc_auc_score(y, scores)), "ap": float(metrics.average_precision_score(y, scores))}


def all_metrics(y: NDArray[np.int64], scores: NDArray[np.float64], calls: NDArray[np.bool_]) -> dict[str, float]:
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(y, calls, average="binary", zero_division=0)
    of_calls = {
        "f1": f1,
        "mcc": metrics.matthews_corrcoef(y, calls),
        "accuracy": metrics.accuracy_score(y, calls),
        "precision": precision,
        "recall": recall,
    }
    return ranking_metrics(y, scores) | {name: float(value) for name, value in of_calls.items()}


def calibration_error(y: NDArray[np.int64], scores: NDArray[np.float64]) -> float:
    """The mean gap between score and share of essentials, over bins 0.1 wide, weighed by their sizes."""
    return float(np.abs(np.bincount(np.minimum(10 * scores, 9).astype(int), scores - y)).sum() / len(y))


def spelled(values: dict[str, Any], name: str) -> str:
    """A metric's mean, with its spread over folds if there are several."""
    spread = values[f"{name}_sd"]
    return f"{values[name]:.3f}" + ("" if spread is None else f" ± {spread:.3f}")


def spelled_difference(versus: dict[str, Any], name: str) -> str:
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(versus[name], *versus[f"{name}_interval"])


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def summary(by_model: dict[str, dict[str, Any]]) -> str:
    rows = [[model, *(spelled(values, name) for name in TITLES)] for model, values in by_model.items()]
    for model, values in by_model.items():
        if "random_split" in values:
            rows.append([f"{model}, random split", *(spelled(values["random_split"], name) for name in TITLES)])
    first, *others = by_model
    text = _aligned([["Model", *TITLES.values()], *rows])
    if others:
        rows = [
            [model, *(spelled_difference(by_model[model]["versus"], name) for name in COMPARED)] for model in others
        ]
        text += "\n\n" + _aligned([[f"Less {first}", *(f"{TITLES[name]} (95% interval)" for name in COMPARED)], *rows])
    return text

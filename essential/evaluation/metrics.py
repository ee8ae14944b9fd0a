"""How good some scores and calls are."""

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

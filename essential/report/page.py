"""The page that ``essential predict`` and ``evaluate`` write."""

import textwrap
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from sklearn import calibration, metrics

from dyngraph.report import evenly_spaced, render, time_labels
from essential.data.labels import Labels
from essential.evaluation.folds import Evaluation
from essential.evaluation.metrics import COMPARED, TITLES
from essential.evaluation.windows import Timeline
from essential.features.homology import other_species
from essential.report.neighbourhood import neighbourhoods
from essential.report.results import Results
from essential.report.summary import expectation, spelled, spelled_difference, verdict

N_CURVES, N_POINTS = 8, 300
N_WINDOWS, N_FOLLOWED = 60, 8000


def _line(name: str, x: NDArray[Any], y: NDArray[Any]) -> dict[str, Any]:
    kept = evenly_spaced(len(x), N_POINTS)
    return {"name": name, "x": x[kept].round(4).tolist(), "y": y[kept].round(4).tolist()}


def _curves(results: dict[str, Evaluation]) -> dict[str, list[dict[str, Any]]]:
    """Of all held-out scores together."""
    curves: dict[str, list[dict[str, Any]]] = {"roc": [], "precision": [], "calibration": []}
    for name, result in list(results.items())[:N_CURVES]:
        y, scores = result.y[result.fold >= 0], result.scores[result.fold >= 0]
        precision, recall, _ = metrics.precision_recall_curve(y, scores)
        curves["roc"].append(_line(name, *metrics.roc_curve(y, scores)[:2]))
        curves["precision"].append(_line(name, recall[:-1], precision[:-1]))
        if result.gives_probabilities:
            shares, means = calibration.calibration_curve(y, scores, n_bins=10, strategy="quantile")
            curves["calibration"].append(_line(name, means, shares))
    return curves


def _moves(timeline: Timeline) -> dict[str, Any]:
    """The percentile of the last window's best proteins in each of some windows, or None where one is absent."""
    rows = evenly_spaced(len(timeline.windows), N_WINDOWS)
    windows, followed = timeline.windows.take(rows).to_pydict(), timeline.last.predictions()["protein"][:N_FOLLOWED]
    places = []
    for number in windows["window"]:
        ranking = timeline.scores.filter(pc.field("window") == number)["protein"]
        found = pc.index_in(followed, ranking.combine_chunks()).to_pylist()
        places.append([None if at is None else round(100 - 100 * (at + 1) / len(ranking), 1) for at in found])
    shown = {name: windows[name] for name in ("proteins", "interactions")}
    shown |= {name: np.round(100 * np.array(windows[name]), 1).tolist() for name in ("auc", "ap")}
    shown |= {"windows": windows["window"], "labels": time_labels(windows["start"], None)}
    return shown | {"places": list(zip(followed.to_pylist(), zip(*places, strict=True), strict=True))}


def report_page(found: Results) -> str:
    """The ranking is that of the first model."""
    first, result = next(iter(found.by_model.items()))
    dataset, order, tested = result.data, np.argsort(-result.scores, kind="stable"), result.y[result.fold >= 0]
    is_held_out = (result.fold >= 0) | (result.y < 0) | ~dataset.modelled
    names, descriptions = result.names()
    data = {
        "steps": dataset.events.steps.to_pydict() if dataset.events else None,
        "curves": _curves(found.by_model) if len(tested) else None,
        "prevalence": float(tested.mean()) if len(tested) else None,
        "proteins": dataset.proteins.tolist(),
        "names": names,
        "descriptions": [
            textwrap.shorten(text, 90, placeholder=" …") if len(text) > 90 else text for text in descriptions
        ],
        "order": (order if found.origin else order[is_held_out[order]]).tolist(),
        "versus": found.versus,
        "scores": result.scores.round(3).tolist(),
        "calls": result.calls.astype(int).tolist(),
        "labels": result.known.tolist(),
        "reasons": result.main_evidence() if result.evidence or dataset.references else None,
        "timeline": found.timeline and _moves(found.timeline),
        "hasNeighbours": bool(len(dataset.edges) and (result.y == 1).any()),  # of whom some are known to be essential
        **neighbourhoods(dataset, result.y),
    }
    labels = result.labels or Labels(dataset.proteins[:0], result.y[:0])
    values = {"dataset": dataset, "labels": labels, "results": found.by_model, "first": first, "found": found}
    values["own_species"] = [
        reference.name for reference in dataset.references if reference not in other_species(dataset)
    ]
    spelling = {"titles": TITLES, "compared": COMPARED, "spelled": spelled, "spelled_difference": spelled_difference}
    return render(
        "report.html",
        __package__,
        **values,
        **spelling,
        verdict=verdict,
        expectation=expectation,
        n_curves=N_CURVES,
        data=data,
    )

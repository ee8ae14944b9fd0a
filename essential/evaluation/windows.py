"""Prediction along a stream: each window is scored from its own graph, which holds only what came before its end."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from dyngraph import InputError
from essential.data.labels import Labels
from essential.evaluation.folds import cross_validate
from essential.evaluation.result import Evaluation
from essential.evaluation.splits import folds_by_name, has_both_classes
from essential.inputs.dataset import Dataset
from essential.models.base import Model


@dataclass(frozen=True)
class Timeline:
    """What ``predict_windows`` gives.

    Attributes
    ----------
    scores
        The predictions of every window, with its number as ``window``.
    windows
        A row for each window, with its sizes, ``auc`` and ``ap``.
    last
        The results of the last window.
    data
        The proteins of all windows.

    Examples
    --------
    >>> import dyngraph as dg
    >>> import essential as es
    >>> edges = [(f"p{a}", f"p{b}") for a in range(40) for b in range(min(a, 8))]
    >>> data = es.Dataset.read(edges)
    >>> labels = es.read_labels([f"p{a}" for a in range(8)], data)
    >>> timeline = es.predict_windows(es.Ranker, data, labels, dg.Tiles().run(edges), folds=2)
    >>> timeline.windows["proteins"].to_pylist(), len(timeline.scores)
    ([40], 40)
    """

    scores: pa.Table
    windows: pa.Table
    last: Evaluation
    data: Dataset


def predict_windows(
    make_model: Callable[[Dataset], Model],
    data: Dataset,
    labels: Labels,
    snapshots: Iterable[Any],
    *,
    folds: int = 5,
    seed: int = 0,
    **options: Any,
) -> Timeline:
    """Cross-validate on each snapshot, with a protein in the same fold throughout.

    A window is left out if some fold lacks a class there.

    Parameters
    ----------
    make_model
        Makes a model from a window's dataset.
    data
        Lends what else is known of the proteins, but not its network.
    labels
        What ``read_labels`` gave.
    snapshots
        A tracker's windows, in order.
    folds, seed
        How many folds there are, and what assigns the proteins to them.
    **options
        Those of ``evaluate``.

    Raises
    ------
    InputError
        If every window is left out.

    Examples
    --------
    >>> import dyngraph as dg
    >>> import essential as es
    >>> edges = [(f"p{a}", f"p{b}") for a in range(40) for b in range(min(a, 8))]
    >>> data = es.Dataset.read(edges)
    >>> labels = es.read_labels([f"p{a}" for a in range(8)], data)
    >>> timeline = es.predict_windows(es.Ranker, data, labels, dg.Tiles().run(edges), folds=2)
    >>> timeline.last.metrics["auc"]
    1.0
    """
    assigned, scores, windows, last, n_skipped = folds_by_name(labels.proteins, folds, seed), [], [], None, 0
    for number, snapshot in enumerate(snapshots):
        part = data.on(snapshot) if snapshot.n_edges else None
        present = np.isin(labels.proteins, [] if part is None else part.proteins)
        known = replace(labels, proteins=labels.proteins[present], y=labels.y[present], outside={})
        held_out_in = np.array([assigned[protein] for protein in known.proteins], np.int64)
        if part is None or not has_both_classes(known.y, held_out_in, folds):
            n_skipped += 1
            continue
        last = cross_validate(make_model(part), known, folds=assigned, **options)
        table = last.predictions()
        scores.append(table.add_column(0, "window", pa.array(np.full(len(table), number))))
        sizes = {"start": snapshot.start, "end": snapshot.end, "proteins": len(part), "interactions": len(part.edges)}
        windows.append({"window": number, **sizes, "auc": last.metrics["auc"], "ap": last.metrics["ap"]})
    if last is None:
        raise InputError(f"no window has enough labelled proteins for {folds} folds; use a longer ttl, or fewer folds")
    if n_skipped:
        logging.getLogger("dyngraph").info(
            f"Left out {n_skipped} window(s) with too few labelled proteins for {folds} folds"
        )
    return Timeline(pa.concat_tables(scores), pa.Table.from_pylist(windows), last, data)

"""A run's windows, scored against known groups."""

import math
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from dyngraph.analysis.scores import score
from dyngraph.errors import InputError, option
from dyngraph.history import Run


def score_run(run: Run, truths: Sequence[dict[str, set[str]]]) -> pa.Table:
    """A row for each window that has edges. There is no truth, one for all windows, or one for each step."""
    windows = run.table("windows")
    by_window = _truth_by_window(windows, truths)
    rows, has_matched = [], False
    for window in run.snapshots():
        if window.n_edges:
            scores = score(window, by_window[window.number])
            has_matched |= not math.isnan(scores.get("f1", 0))
            rows.append(
                {"window": window.number, "start": window.start, "communities": len(window.communities), **scores}
            )
    if not rows:
        raise InputError(f"{run.folder} has no window with edges")
    if not has_matched:
        theirs = min(min(group) for truth in truths for group in truth.values()) if any(truths) else None
        raise InputError(
            f"no node of the run is in a known group, whose nodes are like {theirs!r}; check {option('layout')}"
        )
    return pa.Table.from_pylist(rows)


def _truth_by_window(windows: pa.Table, truths: Sequence[Any]) -> dict[int, Any]:
    numbers, starts = windows["window"].to_pylist(), windows["start"].to_pylist()
    if len(truths) <= 1:
        return dict.fromkeys(numbers, truths[0] if truths else None)
    if len(truths) == len(numbers):
        return dict(zip(numbers, truths, strict=True))
    if all(type(start) is int and 0 <= start < len(truths) for start in starts):  # a step with no change has no window
        return {number: truths[start] for number, start in zip(numbers, starts, strict=True)}
    raise InputError(f"there are {len(truths)} files of groups, but {len(numbers)} windows; give one, or one for each")

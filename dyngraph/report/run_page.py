"""The report on a run. What it shows is bounded, so that the page stays quick however large the run."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.report import evenly_spaced, render, time_labels
from dyngraph.report.drawing import drawing
from dyngraph.runs.history import Run

MAX_POINTS = 1000  # windows in a chart
MAX_LANES = 40  # communities in the flow diagram


def run_page(run: Run) -> str:
    windows = run.table("windows")  # a service may close more of them meanwhile
    sizes, changes = (run.table(name, windows["window"].to_pylist()) for name in ("communities", "changes"))
    shown = evenly_spaced(len(windows), MAX_POINTS)
    lanes = _lanes(sizes, changes)
    links = changes.filter(
        pc.field("community").isin(pa.array(lanes, pa.int64())) & pc.field("other").isin(pa.array(lanes, pa.int64()))
    )
    lives = {community: sizes.filter(pc.field("community") == community) for community in lanes}
    data = {
        "labels": _labels(run, windows.take(shown)),
        "windows": windows.take(shown).drop_columns(["start", "end"]).to_pydict(),
        "lanes": [{"id": community, **_thinned(life, len(windows))} for community, life in lives.items()],
        "links": links.to_pylist(),
        "drawings": _drawings(run, lives, windows),
    }
    totals = {"windows": len(windows), "communities": len(pc.unique(sizes["community"]))}
    kinds = Counter(changes["kind"].to_pylist())
    return render(
        "run.html", record=run.record, totals=totals, kinds=kinds, last=windows[-1:].to_pylist()[0], data=data
    )


def _labels(run: Run, windows: pa.Table) -> list[str]:
    settings = run.record["settings"]
    return time_labels(windows["start"].to_pylist(), settings.get("time_unit"), settings.get("timezone"))


def _lanes(sizes: pa.Table, changes: pa.Table) -> list[int]:
    """The communities with most core members over their lives, each placed beside the one it split from or joined."""
    weights = sizes.group_by("community").aggregate([("core", "sum")])
    chosen = weights.sort_by([("core_sum", "descending"), ("community", "ascending")])["community"][
        :MAX_LANES
    ].to_pylist()
    relatives = defaultdict(list)
    for change in changes.filter(
        pc.field("community").isin(pa.array(chosen, pa.int64())) & pc.field("other").is_valid()
    ).to_pylist():
        relatives[change["community"]].append(change["other"])
        relatives[change["other"]].append(change["community"])
    order: list[int] = []
    waiting = sorted(chosen, reverse=True)
    while waiting:
        if (community := waiting.pop()) in chosen and community not in order:
            order.append(community)
            waiting += sorted(relatives[community], reverse=True)
    return order


def _thinned(life: pa.Table, n_windows: int) -> dict[str, list[int]]:
    rows = np.unique([*range(0, len(life), n_windows // MAX_POINTS + 1), len(life) - 1])
    return life.select(["window", "core"]).take(rows).to_pydict()


def _drawings(run: Run, lives: dict[int, pa.Table], windows: pa.Table) -> dict[int, list[dict[str, Any]]]:
    """Each community when first seen, at its largest, and when last seen."""
    wanted = defaultdict(list)
    for community, life in lives.items():
        for row in sorted({0, int(life["core"].to_numpy().argmax()), len(life) - 1}):
            wanted[life["window"][row].as_py()].append(community)
    drawings: dict[int, list[dict[str, Any]]] = {community: [] for community in lives}
    memberships, edges = run.table("memberships", wanted), run.table("edges", wanted)
    labels = dict(zip(windows["window"].to_pylist(), _labels(run, windows), strict=True))
    for window, communities in sorted(wanted.items()):
        cores = memberships.filter((pc.field("window") == window) & (pc.field("role") == "core"))
        graph = edges.filter(pc.field("window") == window)
        for community in communities:
            core = cores.filter(pc.field("community") == community)["node"].combine_chunks()
            drawings[community].append({"window": window, "label": labels[window], **drawing(graph, core)})
    return drawings

"""The report on a run. What it shows is bounded, so that the page stays quick however large the run."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.report import render
from dyngraph.runs.reading import Run

MAX_POINTS = 1000  # windows in a chart
MAX_LANES = 40  # communities in the flow diagram
MAX_CORE, MAX_PERIPHERY, MAX_CORE_EDGES = 120, 120, 1200  # in a drawing
SECONDS_SINCE_1970 = (3e8, 4e9)  # 1979 to 2096: plain numbers in this range are labelled as dates


def run_page(run: Run) -> str:
    windows, sizes, changes = (run.table(name) for name in ("windows", "communities", "changes"))
    shown = np.unique(np.linspace(0, len(windows) - 1, min(len(windows), MAX_POINTS)).round().astype(int))
    lanes = _lanes(sizes, changes)
    links = changes.filter(
        pc.field("community").isin(pa.array(lanes, pa.int64())) & pc.field("other").isin(pa.array(lanes, pa.int64()))
    )
    lives = {community: sizes.filter(pc.field("community") == community) for community in lanes}
    data = {
        "labels": _labels(windows.take(shown)["start"].to_pylist(), run.record["settings"].get("time_unit")),
        "windows": windows.take(shown).drop_columns(["start", "end"]).to_pydict(),
        "lanes": [{"id": community, **_thinned(life, len(windows))} for community, life in lives.items()],
        "links": links.to_pylist(),
        "drawings": _drawings(run, lives, windows["start"].to_pylist()),
    }
    totals = {"windows": len(windows), "communities": len(pc.unique(sizes["community"]))}
    kinds = Counter(changes["kind"].to_pylist())
    return render(
        "run.html", record=run.record, totals=totals, kinds=kinds, last=windows[-1:].to_pylist()[0], data=data
    )


def _labels(starts: list[Any], time_unit: str | None) -> list[str]:
    low, high = SECONDS_SINCE_1970
    if time_unit in (None, "s") and all(isinstance(start, int | float) and low < start < high for start in starts):
        starts = [datetime.fromtimestamp(start, UTC) for start in starts]
    if not isinstance(starts[0], datetime):
        return ["" if start is None else str(start) for start in starts]
    pattern = (
        "%Y-%m-%d"
        + " %H:%M" * any(s.hour or s.minute or s.second for s in starts)
        + ":%S" * any(s.second for s in starts)
    )
    return [start.strftime(pattern) for start in starts]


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


def _drawings(run: Run, lives: dict[int, pa.Table], starts: list[Any]) -> dict[int, list[dict[str, Any]]]:
    """Each community when first seen, at its largest, and when last seen."""
    wanted = defaultdict(list)
    for community, life in lives.items():
        for row in sorted({0, int(life["core"].to_numpy().argmax()), len(life) - 1}):
            wanted[life["window"][row].as_py()].append(community)
    drawings: dict[int, list[dict[str, Any]]] = {community: [] for community in lives}
    memberships, edges = run.table("memberships", wanted), run.table("edges", wanted)
    labels = _labels(starts, run.record["settings"].get("time_unit"))
    for window, communities in sorted(wanted.items()):
        cores = memberships.filter((pc.field("window") == window) & (pc.field("role") == "core"))
        graph = edges.filter(pc.field("window") == window)
        nodes = pc.unique(pa.chunked_array(graph["u"].chunks + graph["v"].chunks))
        ends = np.array([pc.index_in(graph[end], nodes).to_numpy() for end in "uv"])
        for community in communities:
            core = cores.filter(pc.field("community") == community)["node"]
            in_core = pc.is_in(nodes, core.combine_chunks()).to_numpy(zero_copy_only=False)
            drawings[community].append({"window": window, "label": labels[window], **_drawing(nodes, ends, in_core)})
    return drawings


def _drawing(nodes: pa.Array, ends: Any, in_core: Any) -> dict[str, Any]:
    """The best-connected nodes, and of their edges first those that keep each node attached."""
    u, v = np.hstack([ends, ends[::-1]])
    ties = np.bincount(u[in_core[v]], minlength=len(nodes))  # to the core
    core = np.argsort(-ties * in_core, kind="stable")[: min(in_core.sum(), MAX_CORE)]
    to_shown = np.isin(v, core)
    pull = np.bincount(u[to_shown], minlength=len(nodes)) * ~in_core
    periphery = np.argsort(-pull, kind="stable")[: min(np.count_nonzero(pull), MAX_PERIPHERY)]
    places = np.full(len(nodes), -1)
    places[np.concatenate([core, periphery])] = np.arange(len(core) + len(periphery))
    pairs = np.column_stack([places[u], places[v]])[to_shown & (places[u] > places[v])]
    pairs = pairs[np.random.default_rng(0).permutation(len(pairs))]
    pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
    turn = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
    drawn = pairs[turn < np.where(pairs[:, 0] < len(core), MAX_CORE_EDGES // len(core), 3)]
    return {
        "nodes": [str(node) for node in nodes.take(np.concatenate([core, periphery])).to_pylist()],
        "nCoreShown": len(core),
        "nCore": int(in_core.sum()),
        "nPeriphery": int(np.count_nonzero(ties * ~in_core)),
        "edges": drawn.tolist(),
        "allEdges": len(drawn) == len(pairs),
    }

"""Figures of a run for a paper, drawn by Matplotlib."""

import itertools
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from dyngraph.communities.attributes import attributes_of, commonest
from dyngraph.errors import InputError, option
from dyngraph.report import evenly_spaced
from dyngraph.report.labels import window_labels
from dyngraph.runs.lives import flows_between
from dyngraph.runs.reading import CORE, RunTables

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_COLUMNS = 24  # windows in a diagram of flows; of more, evenly spaced ones are drawn
MAX_COMMUNITIES = 40  # of the largest, in one column or in the diagram of lives
_S_CURVE = (1 - np.cos(np.linspace(0, np.pi, 20))) / 2
_HALF_BLOCK = 0.07  # of the distance between two columns
_ARROW = {"arrowstyle": "->", "linewidth": 0.6, "color": "0.35", "shrinkA": 0, "shrinkB": 0}


class _Painter:
    """Colours a community by its id or, given an attribute, by that one's commonest value in its core."""

    def __init__(self, run: RunTables, attribute: str | None) -> None:
        names = [] if run.nodes is None else run.nodes.column_names[1:]
        if attribute is not None and attribute not in names:
            raise InputError(f"{option('colour_by', attribute)} is not among the nodes' attributes, {names}")
        self._attributes = None if run.nodes is None or attribute is None else run.nodes.select(["node", attribute])
        self._places: dict[Any, int] = {}

    def keys(self, cores: pa.Table) -> dict[int, Any]:
        ids, owners = np.unique(cores["community"].to_numpy(), return_inverse=True)
        if self._attributes is None:
            return {community: community for community in ids.tolist()}
        top, _ = commonest(owners, len(ids), attributes_of(cores["node"], self._attributes)).values()
        return dict(zip(ids.tolist(), top.to_pylist(), strict=True))

    def colour(self, key: Any) -> Any:
        from matplotlib import colormaps

        place = self._places.setdefault(key, len(self._places)) % 20
        return "0.6" if key is None else colormaps["tab20"](2 * place % 20 + place // 10)  # the strong ten come first

    def add_legend(self, axes: "Axes") -> None:
        from matplotlib.patches import Patch

        if self._attributes is not None:
            keys = sorted(key for key in list(self._places)[:20] if key is not None)
            legend = axes.legend(
                [Patch(color=self.colour(key)) for key in keys],
                [""] * len(keys),
                loc="upper left",
                bbox_to_anchor=(1, 1),
                frameon=False,
            )
            for text, key in zip(legend.get_texts(), keys, strict=True):
                text.set(text=str(key), parse_math=False)


def _flows(axes: "Axes", run: RunTables, windows: pa.Table, painter: _Painter) -> list[int]:
    rows = evenly_spaced(len(windows), MAX_COLUMNS)
    numbers, gap = windows["window"].take(rows).to_pylist(), 0.02 * max(windows["n_core_nodes"].to_pylist())
    before, tops, colours = None, dict[int, float](), dict[int, Any]()
    for x, cores in enumerate(run._by_window("memberships", CORE, numbers)):
        ids, counts = np.unique(cores["community"].to_numpy(), return_counts=True)
        sizes = {int(ids[at]): int(counts[at]) for at in np.argsort(-counts, kind="stable")[:MAX_COMMUNITIES]}
        moved: Any = [] if before is None else zip(*flows_between(before, cores).to_pydict().values(), strict=True)
        links = [(old, new, count) for old, new, count in moved if old in tops and new in sizes]
        pulls = defaultdict(list)
        for old, new, count in links:
            pulls[new].append((count, tops[old]))
        # Each community stands where most of its members came from, so that few ribbons cross.
        order = sorted(sizes, key=lambda community: (max(pulls[community], default=(0, np.inf))[1], community))
        new_tops = dict(zip(order, itertools.accumulate((sizes[at] + gap for at in order), initial=0.0), strict=False))
        leaving, arriving = dict(tops), dict(new_tops)
        for old, new, count in sorted(links, key=lambda link: (tops[link[0]], new_tops[link[1]])):
            edge = leaving[old] + (arriving[new] - leaving[old]) * _S_CURVE
            across = np.linspace(x - 1 + _HALF_BLOCK, x - _HALF_BLOCK, len(edge))
            axes.fill_between(across, edge, edge + count, color=colours[old], alpha=0.4, linewidth=0)
            leaving[old] += count
            arriving[new] += count
        keys = painter.keys(cores)
        before, tops, colours = cores, new_tops, {community: painter.colour(keys[community]) for community in order}
        for community in order:
            axes.bar(x, sizes[community], 2 * _HALF_BLOCK, tops[community], color=colours[community])
    axes.set(yticks=[], ylabel="Core nodes, by community")
    axes.invert_yaxis()
    return rows


def _lives(axes: "Axes", run: RunTables, windows: pa.Table, painter: _Painter) -> list[int]:
    numbers = windows["window"].to_numpy()
    sizes = run.table("communities", numbers)
    owners, counts = sizes["community"].to_numpy(), sizes["core"].to_numpy()
    places = numbers.searchsorted(sizes["window"])
    ids, codes = np.unique(owners, return_inverse=True)
    largest = ids[np.argsort(-np.bincount(codes, counts), kind="stable")[:MAX_COMMUNITIES]]
    lanes = {community: y for y, community in enumerate(sorted(largest.tolist()))}
    for community, y in lanes.items():
        own = np.zeros(len(numbers))
        own[places[owners == community]] = 0.45 * np.sqrt(counts[owners == community] / counts.max())
        at_peak = run._rows("memberships", [numbers[own.argmax()]], CORE | {"community": community})
        across, half = np.repeat(np.arange(len(own) + 1) - 0.5, 2)[1:-1], np.repeat(own, 2)
        axes.fill_between(
            across, y - half, y + half, color=painter.colour(painter.keys(at_peak)[community]), linewidth=0
        )
    for window, kind, community, other in zip(*run.table("changes", numbers).to_pydict().values(), strict=True):
        if community in lanes and other in lanes:
            source, target = (community, other) if kind == "merge" else (other, community)
            x = numbers.searchsorted(window) - 0.5
            axes.annotate("", (x + 0.2, lanes[target]), (x - 0.2, lanes[source]), arrowprops=_ARROW)
    axes.set_yticks(range(len(lanes)), list(map(str, lanes)), fontsize="small")
    axes.set_ylabel("Community")
    axes.invert_yaxis()
    return list(range(len(windows)))


def _sizes(axes: "Axes", run: RunTables, windows: pa.Table, painter: _Painter) -> list[int]:
    for column, name in (("n_edges", "Edges"), ("n_nodes", "Nodes"), ("n_communities", "Communities")):
        axes.plot(windows[column].to_numpy(), marker="." if len(windows) < 60 else "", label=name)
    axes.set_yscale("symlog", linthresh=1)
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return list(range(len(windows)))


_KINDS = {"flows": _flows, "lives": _lives, "sizes": _sizes}  # each returns the rows that stand at x = 0, 1, ...


def plot(run: RunTables, kind: str, start: Any, end: Any, colour_by: str | None, axes: "Axes | None") -> "Figure":
    from matplotlib import pyplot

    if kind not in _KINDS:
        raise InputError(f"there is no plot {kind!r}; choose from {', '.join(_KINDS)}")
    timeline, painter = run._timeline(), _Painter(run, colour_by)
    part = slice(0 if start is None else timeline.row_at(start), None if end is None else timeline.row_at(end) + 1)
    windows, labels = timeline.windows[part], window_labels(timeline)[part]
    if not len(windows):
        raise InputError(f"the end, {end}, must not be before the start, {start}")
    axes = axes or pyplot.subplots(figsize=(9, 6 if kind == "lives" else 4.5), layout="constrained")[1]
    rows = _KINDS[kind](axes, run, windows, painter)
    painter.add_legend(axes)
    ticks = range(0, len(rows), -(-len(rows) // 12))
    axes.set_xticks(ticks, [labels[rows[x]] for x in ticks], rotation=35, ha="right", rotation_mode="anchor")
    axes.set_xlabel("Start of the window" + (f" ({timeline.zone})" if timeline.zone else ""))
    axes.spines[["top", "right"]].set_visible(False)
    pauses = np.cumsum([0, *(windows["start"].to_numpy()[1:] != windows["end"].to_numpy()[:-1])])
    for x in np.flatnonzero(np.diff(pauses[rows])) if len(rows) < 200 else ():
        axes.axvline(x + 0.5, color="0.5", linestyle=":", linewidth=1)
    return axes.get_figure(root=True)  # type: ignore[return-value]

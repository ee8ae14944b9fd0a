"""A run, and the questions that can be asked of its past."""

from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.analysis.node_files import read_nodes
from dyngraph.communities.snapshot import Snapshot
from dyngraph.communities.tracker import Tracker
from dyngraph.errors import InputError, NotFound, option
from dyngraph.events.columns import ColumnSpec
from dyngraph.extras import require_extra
from dyngraph.io import PathLike, whole_file
from dyngraph.io.output import RUN_FILE, read_record
from dyngraph.report import plots
from dyngraph.report.explorer import explorer_page
from dyngraph.runs import exports, lives
from dyngraph.runs.in_memory import InMemory
from dyngraph.runs.parts import parts_of
from dyngraph.runs.reading import CORE, RunTables
from dyngraph.runs.stored_window import StoredWindow
from dyngraph.runs.writing import NODES, window_tables
from dyngraph.threads import in_threads

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SNAPSHOT_ROWS: list[tuple[str, dict[str, Any]]] = [("edges", {}), ("memberships", CORE), ("changes", {})]


class Run(RunTables):
    """A tracker's windows, as ``read_run`` and ``track`` give them. Each question reads only what it needs.

    A time may be a number, a date, or text for either. A date suits a run whose numbers are Unix times too, and one
    with no zone is in the run's. A time in a pause, during which nothing happened, stands for the window before.

    Attributes
    ----------
    record
        Its ``settings`` and, from a folder, all else in its ``run.json``.
    nodes
        The nodes' attributes, or None.

    Examples
    --------
    >>> import dyngraph as dg
    >>> calls = [(u, v, t) for t, team in enumerate(["abc", "abcd", "bcd"]) for u in team for v in team if u < v]
    >>> run = dg.track(dg.Tiles(ttl=1, window=1), calls)
    >>> run.community(1).select(["start", "joined", "left"]).to_pylist()[1:]
    [{'start': 1, 'joined': ['d'], 'left': []}, {'start': 2, 'joined': [], 'left': ['a']}]
    """

    def at(self, time: Any) -> StoredWindow:
        """The snapshot of the window that holds a time. It equals the one that the tracker gave.

        Parameters
        ----------
        time
            Any from the first window's start to the last one's end.

        Raises
        ------
        InputError
            If the time is outside the run, or the run has no edges stored.

        Examples
        --------
        >>> import dyngraph as dg
        >>> dg.track(dg.Tiles(window="1d"), [(1, 2, 1_700_000_000), (2, 3, 1_700_100_000)]).at("2023-11-14 23:00")
        <Snapshot 1699920000 to 1700006400: 2 nodes, 1 edges, 0 communities>
        """
        timeline = self._timeline()
        return self._snapshot(timeline.windows.slice(timeline.row_at(time), 1))

    def window(self, number: int) -> StoredWindow:
        """The snapshot of a window by its number.

        Parameters
        ----------
        number
            As in the tables. A negative one counts from the end.

        Examples
        --------
        >>> import dyngraph as dg
        >>> dg.track(dg.Tiles(), [(1, 2), (2, 3)]).window(-1).n_edges
        2
        """
        windows = self.table("windows")
        first, last = (windows["window"][at].as_py() for at in (0, -1))
        wanted = number + last + 1 if number < 0 else number
        if not (first <= wanted <= last and len(row := windows.filter(pc.equal(windows["window"], wanted)))):
            raise NotFound(f"there is no window {number}; this run's go from {first} to {last}")
        return self._snapshot(row)

    def snapshots(self) -> Iterator[StoredWindow]:
        """The snapshots of all windows in order, with a few in memory at a time.

        Examples
        --------
        >>> import dyngraph as dg
        >>> [day.n_edges for day in dg.track(dg.Tiles(window=10), [(1, 2, 5), (2, 3, 15)]).snapshots()]
        [1, 2]
        """
        return self._snapshots(self.table("windows"))

    def _require_edges(self) -> None:
        if not self.record["settings"].get("edges", True):
            raise InputError(f"{self.folder} was written with {option('edges', False)}, so its windows have no graphs")

    def _snapshot(self, row: pa.Table) -> StoredWindow:
        """For one window, opening the files takes as long as reading them, so that is done side by side."""
        self._require_edges()
        [window] = row.to_pylist()
        tables = in_threads(lambda asked: self._rows(asked[0], [window["window"]], asked[1]), _SNAPSHOT_ROWS, 2)
        return StoredWindow(window, *tables).with_nodes(self.nodes)

    def _snapshots(self, windows: pa.Table) -> Iterator[StoredWindow]:
        self._require_edges()
        numbers = windows["window"].to_pylist()
        rows = (self._by_window(*asked, numbers) for asked in _SNAPSHOT_ROWS)
        for window, *tables in zip(windows.to_pylist(), *rows, strict=True):
            yield StoredWindow(window, *tables).with_nodes(self.nodes)

    def trajectory(self, node: Any) -> pa.Table:
        """The communities that a node belonged to, window by window.

        Parameters
        ----------
        node
            Its id, which may be given as text.

        Returns
        -------
        pyarrow.Table
            Columns ``window``, ``start``, ``end``, ``community``, ``role`` and, for Overlap, ``strength``, in time
            order. A window in which the node had no community has no row.

        Raises
        ------
        InputError
            If no window has the node.

        Examples
        --------
        >>> import dyngraph as dg
        >>> run = dg.track(dg.Tiles(window=10), [(1, 2, 0), (2, 3, 0), (3, 1, 0), (3, 4, 0), (4, 1, 10)])
        >>> run.trajectory(4)["role"].to_pylist()
        ['periphery', 'core']
        """
        windows, own = self.table("windows"), self._as_id(node)
        numbers = windows["window"].to_numpy()
        rows = None if own is None else self._rows("memberships", numbers, {"node": own})
        if rows is None or not (
            len(rows) or any(len(piece) for end in "uv" for piece in self._pieces("edges", None, {end: own}))
        ):
            raise NotFound(f"no window of this run has the node {node!r:.80}")
        return lives.with_times(rows.drop_columns("node"), windows)

    def community(self, id: int) -> pa.Table:
        """A community's life: a row for each window in which it lived, and for the one in which it was gone.

        Parameters
        ----------
        id
            Its id.

        Returns
        -------
        pyarrow.Table
            Columns ``window``, ``start``, ``end`` and ``size``; then lists. ``members`` is its core, and ``joined`` and
            ``left`` compare that with the row before. ``parents`` has the community that it split from and those that
            merged into it. ``children`` has those that split from it, and the one that it merged into.

        Raises
        ------
        InputError
            If no window has it.

        Examples
        --------
        >>> import dyngraph as dg
        >>> run = dg.track(dg.Tiles(ttl=10, window=10), [(1, 2, 0), (2, 3, 0), (3, 1, 0), (3, 4, 10)])
        >>> run.community(1).select(["size", "left"]).to_pylist()
        [{'size': 3, 'left': []}, {'size': 0, 'left': [1, 2, 3]}]
        """
        windows = self.table("windows")
        alive = self._rows("communities", windows["window"].to_numpy(), {"community": id}) if abs(id) < 2**63 else []
        if not len(alive):
            raise NotFound(f"no window of this run has the community {id}")
        numbers = alive["window"].to_numpy()  # type: ignore[call-overload]
        changes = self._rows("changes", np.intersect1d(np.union1d(numbers, numbers + 1), windows["window"]), {})
        changes = changes.filter((pc.field("community") == id) | (pc.field("other") == id))
        return lives.with_times(
            lives.life_of(id, self._rows("memberships", numbers, CORE | {"community": id}), changes), windows
        )

    def lifetimes(self) -> pa.Table:
        """A row for each community.

        Returns
        -------
        pyarrow.Table
            ``birth`` and ``end`` are the starts of the windows in which it appeared and in which it was gone for good.
            ``origin`` is birth or split, with the ``parent``; ``cause`` is death or merge, with ``merged_into``. Those
            of the end are null if it is still there. Then come ``n_windows``, ``n_resurgences``, ``peak_size`` and
            ``stability``: the mean Jaccard index of its cores in successive windows. With nodes' attributes, it has
            their commonest values, as in ``Snapshot.communities_table``, in the window where its size is the median.

        Examples
        --------
        >>> import dyngraph as dg
        >>> run = dg.track(dg.Tiles(ttl=10, window=5), [(1, 2, 0), (2, 3, 0), (3, 1, 0), (3, 4, 10)])
        >>> run.lifetimes().select(["birth", "end", "cause", "peak_size"]).to_pylist()
        [{'birth': 0, 'end': 10, 'cause': 'death', 'peak_size': 3}]
        """
        windows = self.table("windows")
        numbers = windows["window"].to_pylist()
        sizes = lives.sizes_and_likeness(self._by_window("memberships", CORE, numbers))
        table = lives.lifetimes_of(sizes, self.table("changes", numbers), windows)
        if self.nodes is None:
            return table
        usual = lives.at_median_size(sizes)
        summary = lives.summarised(usual, self._pieces("memberships", usual["window"].to_numpy(), CORE), self.nodes)
        return pa.table({name: table[name] for name in table.column_names} | summary)

    def flows(self, before: Any, after: Any) -> pa.Table:
        """How many core nodes went from each community to each.

        Parameters
        ----------
        before, after
            Two times, which stand for their windows.

        Returns
        -------
        pyarrow.Table
            Columns ``from``, ``to`` and ``n_nodes``. A null stands for no core. A node in several counts for each pair.

        Examples
        --------
        >>> import dyngraph as dg
        >>> run = dg.track(dg.Tiles(window=10), [(1, 2, 0), (2, 3, 0), (3, 1, 0), (3, 4, 0), (4, 1, 10)])
        >>> run.flows(0, 10).to_pylist()
        [{'from': 1, 'to': 1, 'n_nodes': 3}, {'from': None, 'to': 1, 'n_nodes': 1}]
        """
        timeline = self._timeline()
        numbers = (timeline.windows["window"][timeline.row_at(time)].as_py() for time in (before, after))
        return lives.flows_between(*(self._rows("memberships", [number], CORE) for number in numbers))

    def between(self, start: Any, end: Any) -> pa.Table:
        """The graph of all edges that the windows of some time show. It serves wherever a graph is taken.

        A window shows the graph at its end, so an edge that came and went within one is missing.

        Parameters
        ----------
        start, end
            The windows that overlap ``[start, end)`` count.

        Returns
        -------
        pyarrow.Table
            Columns ``u``, ``v``, ``weight``, its greatest, and ``n_windows``, how many showed it.

        Examples
        --------
        >>> import dyngraph as dg
        >>> dg.track(dg.Tiles(ttl=10, window=10), [(1, 2, 5), (2, 3, 15), (3, 4, 25)]).between(0, 20).to_pydict()
        {'u': [1, 2], 'v': [2, 3], 'weight': [1, 1], 'n_windows': [1, 1]}
        """
        self._require_edges()
        timeline, held = self._timeline(), list[pa.Table]()

        def joined() -> pa.Table:
            edges = pa.concat_tables(held).group_by(["u", "v"]).aggregate([("weight", "max"), ("n_windows", "sum")])
            return edges.rename_columns(["u", "v", "weight", "n_windows"])

        for rows in self._pieces("edges", timeline.windows["window"][timeline.rows_between(start, end)].to_numpy(), {}):
            held.append(rows.drop_columns("window").append_column("n_windows", [np.ones(len(rows), np.int64)]))
            if sum(map(len, held)) > 4 * len(held[0]) + 2**20:  # so that memory follows the answer
                held = [joined()]
        return joined().sort_by([("u", "ascending"), ("v", "ascending")])

    def write_gexf(self, path: PathLike) -> None:
        """Write all windows as dynamic GEXF, for Gephi's timeline.

        Nodes and edges have spells, and an edge's ``weight`` changes over time. So do a node's ``communities``, the ids
        of its cores, and ``community``, the oldest of those or 0. The nodes' attributes go along.

        Parameters
        ----------
        path
            The file, which is replaced in one step.

        Examples
        --------
        >>> import dyngraph as dg, networkx as nx
        >>> dg.track(dg.Tiles(window=10), [(1, 2, 5), (2, 3, 15)]).write_gexf(path := getfixture("tmp_path") / "a.gexf")
        >>> nx.read_gexf(path).nodes["3"]["spells"]
        [(10.0, 15.0)]
        """
        timeline = self._timeline()
        exports.write_gexf(path, self._snapshots(timeline.windows), timeline, self.nodes)

    def to_cdlib(self) -> Any:
        """All windows as cdlib's ``TemporalClustering``, by their numbers. It needs cdlib.

        Its explicit matching links each community to those that it went on as, split into or merged into, with their
        Jaccard index.

        Examples
        --------
        >>> import dyngraph as dg
        >>> run = dg.track(dg.Tiles(window=10), [(1, 2, 0), (2, 3, 0), (3, 1, 0), (3, 4, 0), (4, 1, 10)])
        >>> run.to_cdlib().get_explicit_community_match()
        [('0_0', '1_0', 0.75)]
        """
        return exports.temporal_clustering(self.snapshots(), self.record["settings"])

    def plot(
        self, kind: str = "flows", *, start: Any = None, end: Any = None, colour_by: str | None = None, axes: Any = None
    ) -> "Figure":
        """A figure for a paper. It needs Matplotlib, whose ``savefig`` writes it as PDF, SVG or PNG.

        Parameters
        ----------
        kind
            ``"flows"``: how members move between the 40 largest communities of up to 24 evenly spaced windows.
            ``"lives"``: a band for each of the 40 communities with most members over time, and arrows for their merges
            and splits. ``"sizes"``: the numbers of edges, nodes and communities. A dotted line is a pause.
        start, end
            Times in the first and the last window to show. By default all are shown.
        colour_by
            An attribute of the nodes. A community then has the colour of its commonest value.
        axes
            Matplotlib's axes to draw in. By default a new figure is made.

        Examples
        --------
        >>> import dyngraph as dg
        >>> run = dg.track(dg.Leiden(ttl=1, window=1), dg.planted_stream(n_steps=6))
        >>> run.plot("flows").savefig(getfixture("tmp_path") / "flows.pdf")
        """
        with require_extra():
            return plots.plot(self, kind, start, end, colour_by, axes)

    def write_html(self, path: PathLike) -> None:
        """Write the explorer: one page that needs no network. A notebook shows the same for a run.

        Parameters
        ----------
        path
            The file, which is replaced in one step.

        Examples
        --------
        >>> import dyngraph as dg
        >>> dg.track(dg.Tiles(), [(1, 2), (2, 3), (3, 1)]).write_html(getfixture("tmp_path") / "run.html")
        """
        with whole_file(path) as file:
            file.write_text(explorer_page(self), encoding="utf-8")

    def _repr_html_(self) -> str:
        page = escape(explorer_page(self))
        return f'<iframe title="Communities" srcdoc="{page}" style="width:100%;height:900px;border:0"></iframe>'

    def __repr__(self) -> str:
        return f"<Run in {self.folder or 'memory'}>"


def read_run(folder: PathLike, nodes: Any = None) -> Run:
    """Open a run. Its tables are read when a question needs them.

    Parameters
    ----------
    folder
        What ``dyngraph run`` wrote; or the state of ``dyngraph serve``, which may be running; or an archive of that.
    nodes
        The nodes' attributes, as for ``read_nodes``. By default those that the run was given, if any.

    Raises
    ------
    InputError
        If it is no such folder, or holds no window.

    Examples
    --------
    >>> import dyngraph as dg
    >>> with dg.LiveRun(folder := getfixture("tmp_path"), dg.Tiles(window=10)) as live:
    ...     _ = live.post("ann,bo,1\\nbo,cy,12")
    >>> read_run(folder).at(5).nodes
    ['ann', 'bo']
    """
    path = Path(folder)
    if "tables" not in (record := read_record(path)):
        raise InputError(f"{folder} is not the output of 'dyngraph run': it has no {RUN_FILE} from one")
    if nodes is None and NODES in record.get("outputs", ()):
        nodes = path / NODES
    return Run(path, record, parts_of(path, record), None if nodes is None else read_nodes(nodes))


def track(
    tracker: Tracker, events: Any, columns: ColumnSpec | None = None, *, nodes: Any = None, periphery: bool = True
) -> Run:
    """Run a tracker through events, and keep its windows in memory to ask about.

    Parameters
    ----------
    tracker, events, columns
        As in ``tracker.run(events, columns)``.
    nodes
        The nodes' attributes, as for ``read_nodes``.
    periphery
        Whether to list the periphery among the memberships. It can be far larger than the cores.

    Raises
    ------
    InputError
        If there are no events, or none of their nodes has attributes.

    Examples
    --------
    >>> import dyngraph as dg
    >>> track(dg.Tiles(window=10), [(1, 2, 5), (2, 3, 15)]).table("windows")["n_edges"].to_pylist()
    [1, 2]
    """
    return kept_in_memory(
        tracker, tracker.run(events, columns), None if nodes is None else read_nodes(nodes), periphery
    )


def kept_in_memory(tracker: Tracker, snapshots: Iterable[Snapshot], nodes: pa.Table | None, periphery: bool) -> Run:
    numbered = enumerate(snapshot.with_nodes(nodes) for snapshot in snapshots)
    if not (windows := [window_tables(at, each, each.to_arrow(periphery=periphery)) for at, each in numbered]):
        raise InputError("there were no events, so there is no window to keep")
    settings = {"events": "", "method": tracker.method, **tracker.settings, "periphery": periphery}
    return Run(None, {"settings": settings}, [InMemory.of(windows)], nodes)

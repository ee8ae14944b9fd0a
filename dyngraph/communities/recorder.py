"""Turn the live state into frozen snapshots, with ids and changes."""

from typing import Literal

from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._lifecycle_kernels import match
from dyngraph.communities.clock import Time
from dyngraph.communities.journal import Delta, Journal
from dyngraph.communities.merging import Merger
from dyngraph.communities.snapshot import Snapshot
from dyngraph.events.ids import NodeIds
from dyngraph.graph._live_kernels import Graph, counters, take_changed_edges

# A glance shows provisional ids. A preview shows what a close would, and like a glance it leaves no trace.
Occasion = Literal["close", "preview", "glance"]


class Recorder:
    def __init__(self, ids: NodeIds, graph: Graph, cores: Cores, merge_overlap: float) -> None:
        self._ids, self._graph, self._cores, self._merge_overlap = ids, graph, cores, merge_overlap
        self._edge_journal, self._core_journal = Journal(), Journal()

    def take(self, occasion: Occasion, start: Time | None, end: Time | None, partial: bool) -> Snapshot:
        names, merger = self._ids.names(), None
        if occasion != "glance" and self._merge_overlap < 1:
            merger = Merger(self._cores, names, self._merge_overlap)
            merger.merge()
        rows, members, changes = match(self._cores, self._ids.state, occasion != "glance", occasion == "close")
        if merger and occasion == "preview":
            merger.undo()
            match(self._cores, self._ids.state, True, False)  # gives the restored cores their provisional ids back

        record = self._core_journal.commit if occasion == "close" else self._core_journal.preview
        cores = record(Delta(rows, members))
        edges = self._edge_journal.commit(Delta(take_changed_edges(self._graph)))
        n_nodes, n_edges = counters(self._graph)[:2]
        return Snapshot(start, end, partial, n_nodes, n_edges, names, edges, cores, changes)

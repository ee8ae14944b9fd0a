"""Turn the live state into frozen snapshots, with ids and changes."""

from typing import Literal

from dyngraph.communities import _journal_kernels as kernels
from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities.clock import Time
from dyngraph.communities.merging import Merger
from dyngraph.communities.snapshot import Snapshot
from dyngraph.events.ids import NodeIds
from dyngraph.graph._live_kernels import Graph

# A glance shows provisional ids. A preview shows what a close would, and like a glance it leaves no trace.
Occasion = Literal["close", "preview", "glance"]


class Recorder:
    def __init__(self, ids: NodeIds, graph: Graph, cores: Cores, merge_overlap: float) -> None:
        self._ids, self._cores, self._merge_overlap = ids, cores, merge_overlap
        self.journal = kernels.new_journal(ids.state, graph, cores)
        self._n_restarts = -1

    def take(self, occasion: Occasion, start: Time | None, end: Time | None, partial: bool) -> Snapshot:
        names, merger = self._ids.names(), None
        if self._merge_overlap < 1 and occasion != "glance":
            merger = Merger(self._cores, names, self._merge_overlap)
            merger.merge()
        taken = kernels.take(self.journal, occasion != "glance", occasion == "close")
        n_restarts = taken[0]
        if n_restarts != self._n_restarts:
            self._n_restarts, self._logs = n_restarts, kernels.logs(self.journal)
        if merger and occasion == "preview":
            merger.undo()
            kernels.take(self.journal, True, False)  # gives the restored cores their provisional ids back
        return Snapshot(start, end, partial, names, self._logs, *taken[1:])

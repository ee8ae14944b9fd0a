"""Turn the live state into frozen snapshots, with ids and changes."""

from dyngraph.communities import _journal_kernels as kernels
from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._reason_kernels import CLOSE, PREVIEW, QUERY, UpdateReason
from dyngraph.communities.merging import Merger
from dyngraph.communities.snapshot import Logs, Snapshot, Span
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph.ids import NodeIds
from dyngraph.jit import entry


class Recorder:
    def __init__(self, ids: NodeIds, graph: Graph, cores: Cores, merge_overlap: float) -> None:
        self._ids, self._cores, self.merge_overlap = ids, cores, merge_overlap
        self.journal = kernels.new_journal(ids.state, graph, cores)
        self._n_restarts = -1

    @property
    def n_births_shown(self) -> int:
        """How many edges have been in a snapshot of this recorder's. An edge that is born again counts again."""
        return kernels.n_births_shown(self.journal)

    def take(self, reason: UpdateReason, span: Span) -> Snapshot:
        names, merger = self._ids.names(), None
        if self.merge_overlap < 1 and reason != QUERY:
            merger = Merger(self._cores, names, self.merge_overlap)
            merger.merge()
        n_restarts, taken = entry(kernels.take)(self.journal, reason != QUERY, reason == CLOSE)
        if n_restarts != self._n_restarts:
            self._n_restarts, self._logs = n_restarts, Logs(*entry(kernels.logs)(self.journal))
        if merger and reason == PREVIEW:
            merger.undo()
            entry(kernels.take)(self.journal, True, False)  # gives the restored cores their provisional ids back
        return Snapshot(span, names, self._logs, taken)

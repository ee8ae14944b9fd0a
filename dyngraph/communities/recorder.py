"""Turn the live state into frozen snapshots, with ids and changes."""

from dyngraph.communities import _journal_kernels as kernels
from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._occasion_kernels import CLOSE, GLANCE, PREVIEW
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

    def take(self, occasion: int, span: Span) -> Snapshot:
        names, merger = self._ids.names(), None
        if self.merge_overlap < 1 and occasion != GLANCE:
            merger = Merger(self._cores, names, self.merge_overlap)
            merger.merge()
        n_restarts, taken = entry(kernels.take)(self.journal, occasion != GLANCE, occasion == CLOSE)
        if n_restarts != self._n_restarts:
            self._n_restarts, self._logs = n_restarts, Logs(*entry(kernels.logs)(self.journal))
        if merger and occasion == PREVIEW:
            merger.undo()
            entry(kernels.take)(self.journal, True, False)  # gives the restored cores their provisional ids back
        return Snapshot(span, names, self._logs, taken)

"""Turn the live state into frozen snapshots, with ids and changes."""

from dyngraph.communities import _journal_kernels as kernels
from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._reason_kernels import CLOSE, QUERY, UpdateReason
from dyngraph.communities.logs import Logs, Traits
from dyngraph.communities.memory import Memory
from dyngraph.communities.snapshot import Snapshot, Span
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph.ids import NodeIds
from dyngraph.jit import entry


class Recorder:
    def __init__(self, ids: NodeIds, graph: Graph, cores: Cores, remembers: bool) -> None:
        self._ids, self.memory = ids, Memory(ids, cores) if remembers else None
        self.journal = kernels.new_journal(ids.state, graph, cores)
        self._n_restarts = -1

    @property
    def n_births_shown(self) -> int:
        """How many edges have been in a snapshot of this recorder's. An edge that is born again counts again."""
        return kernels.n_births_shown(self.journal)

    def take(self, reason: UpdateReason, span: Span, traits: Traits, closes_at: float, remember: float) -> Snapshot:
        """The last two are in ticks, and only for the memory."""
        if self.memory and reason is not QUERY:
            self.memory.recall(closes_at, remember)
        n_restarts, taken = entry(kernels.take)(self.journal, reason is not QUERY, reason is CLOSE)
        if self.memory and reason is CLOSE:
            self.memory.note_close(closes_at, remember)
        if n_restarts != self._n_restarts:
            self._n_restarts, self._logs = n_restarts, Logs(*entry(kernels.logs)(self.journal))
        return Snapshot(span, self._ids.names(), self._logs, taken, traits)

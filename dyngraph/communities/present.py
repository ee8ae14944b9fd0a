"""Questions about a tracker's present. Each costs about as much as its answer, and closes nothing."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import pyarrow as pa

from dyngraph.communities import _query_kernels as kernels
from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._occasion_kernels import GLANCE, UNSETTLED
from dyngraph.communities.community import ROLES, Community, Listing, Role
from dyngraph.events.tables import batch_of
from dyngraph.graph._live_kernels import Graph, counters
from dyngraph.graph.ids import NodeId, NodeIds
from dyngraph.jit import entry

Method = TypeVar("Method", bound=Callable[..., Any])


class Relation(NamedTuple):
    """How two nodes stand to each other. The last five count communities."""

    weight: int  # of the edge between them; 0 for none
    degree_u: int
    degree_v: int
    common_neighbours: int
    cores_u: int
    cores_v: int
    both_core: int
    one_core: int  # and the other in the periphery
    both_periphery: int


def exclusive(method: Method) -> Method:
    """Events are applied without the GIL. A kernel that began meanwhile in another thread could read freed memory."""

    @functools.wraps(method)
    def locked(self: "Present", *arguments: Any, **options: Any) -> Any:
        with self._lock:
            return method(self, *arguments, **options)

    return cast(Method, locked)


class Present(ABC):
    _lock: AbstractContextManager[Any]
    _ids: NodeIds
    _graph: Graph
    _cores: Cores

    @abstractmethod
    def _flush(self, settle: int = UNSETTLED) -> None:
        """Apply the events that wait, and perhaps bring the cores up to date for showing."""

    @abstractmethod
    def _at_length(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Do what may take long, and still hear Ctrl-C."""

    def _find(self, node: NodeId) -> int:
        """A node's slot in the present graph. Slot 0, which has no edges, stands for the unknown."""
        ids = self._ids
        if not ids.accepts(node):
            ids.check(batch_of([node], [node]).u, ids.textual)
        return 0 if ids.textual is None else ids.find(node)

    @exclusive
    def communities(self, ids: Iterable[int] | None = None) -> list[Community]:
        """The present communities by id: all, or those among ``ids``. Until a window closes, a new id is negative."""
        self._flush(GLANCE)
        rows = kernels.live_cores(self._cores)
        if ids is not None:
            rows = rows[np.isin(rows["id"], [community for community in ids if abs(community) < 2**63])]
        members = self._at_length(kernels.live_members, self._graph, self._cores, rows)
        return Listing(self._ids.names(), rows, *members).communities()

    @exclusive
    def core_sizes(self, limit: int | None = None) -> dict[int, int]:
        """The size of each present core by community id, the largest first; or of only so many."""
        self._flush(GLANCE)
        rows = kernels.live_cores(self._cores)
        if limit is not None and 0 < limit < len(rows):
            rows = rows[rows["length"] >= np.partition(rows["length"], -limit)[-limit]]
        rows = rows[np.lexsort((rows["id"], -rows["length"]))[:limit]]
        return dict(zip(rows["id"].tolist(), rows["length"].tolist(), strict=True))

    def memberships(self, node: NodeId) -> dict[int, Role]:
        """A node's role in each community that it now belongs to. Empty for a node with no live edge."""
        with self._lock:
            self._flush(GLANCE)
            codes = entry(kernels.memberships)(self._graph, self._cores, self._find(node)).tolist()
        codes.sort()
        return {code >> 1: ROLES[code & 1] for code in codes}

    @exclusive
    def relation(self, u: NodeId, v: NodeId) -> Relation:
        """What two nodes now have in common."""
        self._flush(GLANCE)
        return Relation._make(entry(kernels.relation)(self._graph, self._cores, self._find(u), self._find(v)))

    @exclusive
    def edges_at(self, nodes: Iterable[NodeId]) -> pa.Table:
        """A row for each neighbour ``v`` of each of these nodes ``u``, with the ``weight`` of their edge."""
        self._flush(GLANCE if self._ids.textual is None else UNSETTLED)  # settling also makes room for slot 0
        u, v, weights = kernels.edges_at(self._graph, np.fromiter(map(self._find, nodes), np.int32))
        return pa.table({"u": self._ids.names().take(u), "v": self._ids.names().take(v), "weight": weights})

    @property
    def has_text_ids(self) -> bool | None:
        """None before the first edge."""
        return self._ids.textual

    @property
    @exclusive
    def n_nodes(self) -> int:
        """How many have a live edge."""
        self._flush()
        return counters(self._graph)[0]

    @property
    @exclusive
    def n_communities(self) -> int:
        self._flush(GLANCE)
        return len(kernels.live_cores(self._cores))

    @property
    @exclusive
    def n_edges(self) -> int:
        self._flush()
        return counters(self._graph)[1]

"""The graph and its communities at one moment, and their exports."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.communities._lifecycle_kernels import KINDS
from dyngraph.communities._query_kernels import frozen_peripheries
from dyngraph.communities.clock import Time
from dyngraph.communities.community import Change, Community, Groups, Listing
from dyngraph.communities.journal import Version
from dyngraph.events.ids import Names

if TYPE_CHECKING:
    import networkx as nx
    from scipy import sparse

ROLES = ("core", "periphery")


def _peripheries(edges: Version, rows: NDArray[Any], members: NDArray[np.int32], n_slots: int) -> Groups:
    return frozen_peripheries(edges.read().rows, rows, members, n_slots)


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """The live graph and its communities at the end of a window. Later events do not change it.

    Taking one costs what changed since the last; the graph and the peripheries are built when first read.
    Every export lists nodes and communities in sorted order.

    Attributes
    ----------
    start, end
        The window is ``[start, end)``. One that was cut short ends at the tracker's clock, and includes it.
    partial
        Whether the window was cut short.
    n_nodes, n_edges
        The live edges, and the nodes that have one.
    """

    start: Time | None
    end: Time | None
    partial: bool
    n_nodes: int
    n_edges: int
    _names: Names
    _edges: Version
    _cores: Version
    _changes: NDArray[Any]

    @cached_property
    def _listing(self) -> Listing:
        rows, members = self._cores.read()
        assert members is not None
        peripheries = partial(_peripheries, self._edges, rows, members, len(self._names.keys))
        return Listing(self._names, rows, members, peripheries)

    @property
    def communities(self) -> list[Community]:
        """By id."""
        return list(self._communities)

    @cached_property
    def _communities(self) -> list[Community]:
        return self._listing.communities()

    @property
    def changes(self) -> list[Change]:
        """The lifecycle since the window before, by community."""
        rows = sorted(self._changes.tolist())
        return [Change(KINDS[kind], community, other or None) for community, kind, other in rows]  # type: ignore[arg-type]

    @cached_property
    def _graph(self) -> tuple[NDArray[Any], pa.Array, NDArray[np.int64]]:
        """The edges, the sorted node ids, and each node slot's place among them."""
        edges = self._edges.read().rows
        places = np.zeros(len(self._names.keys), np.int64)
        places[edges["u"]] = places[edges["v"]] = 1
        slots = np.flatnonzero(places)
        ids = self._names.take(slots)
        order = pc.sort_indices(ids)
        places[slots[order.to_numpy()]] = np.arange(len(slots))
        return edges, ids.take(order), places

    @property
    def nodes(self) -> list[Any]:
        """The ids of the nodes that have a live edge, sorted."""
        return self._graph[1].to_pylist()

    @property
    def n_unassigned(self) -> int:
        """How many nodes are in no core and no periphery."""
        assigned = np.zeros(len(self._names.keys), bool)
        assigned[self._listing.cores[1]] = assigned[self._listing.peripheries[1]] = True
        return self.n_nodes - int(assigned.sum())

    def edges(self) -> pa.Table:
        """Columns ``u``, ``v`` (with u < v) and ``weight``, the interactions since the edge's birth."""
        edges, nodes, places = self._graph
        u, v = places[edges["u"]], places[edges["v"]]
        low, high = np.minimum(u, v), np.maximum(u, v)
        order = np.argsort(low * len(nodes) + high)
        return pa.table({"u": nodes.take(low[order]), "v": nodes.take(high[order]), "weight": edges["size"][order]})

    def _memberships(self, periphery: bool) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
        """Sorted triples: the community's place by id, the role, and the node's place."""
        listing, places = self._listing, self._graph[2]
        ranks = np.argsort(np.argsort(listing.ids))
        roles = [listing.cores, listing.peripheries] if periphery else [listing.cores]
        codes = np.concatenate(
            [np.repeat(2 * ranks + role, np.diff(offsets)) << 32 | places[slots] for role, (offsets, slots) in enumerate(roles)]
        )
        codes.sort()
        return codes >> 33, codes >> 32 & 1, codes & 0xFFFFFFFF

    def to_arrow(self, *, periphery: bool = True) -> pa.Table:
        """A row for each membership: ``community``, ``node`` and ``role`` ("core" or "periphery")."""
        communities, roles, nodes = self._memberships(periphery)
        return pa.table(
            {
                "community": np.sort(self._listing.ids)[communities],
                "node": self._graph[1].take(nodes),
                "role": pa.array(ROLES).take(roles),
            }
        )

    def membership_matrix(self, *, periphery: bool = False) -> "sparse.csr_array":
        """A sparse 0/1 matrix of core members, or of all members. Rows follow ``nodes``, columns ``communities``."""
        from scipy import sparse

        communities, _, nodes = self._memberships(periphery)
        shape = (self.n_nodes, len(self._listing.ids))
        return sparse.csr_array((np.ones(len(nodes), np.int32), (nodes, communities)), shape=shape)

    def to_networkx(self) -> "nx.Graph":
        """Edges have a ``weight``. Nodes have ``core`` and ``periphery``, lists of community ids."""
        import networkx as nx

        graph = nx.Graph()
        graph.add_nodes_from((node, {role: [] for role in ROLES}) for node in self.nodes)
        graph.add_weighted_edges_from(zip(*self.edges().to_pydict().values(), strict=True))
        for community, node, role in zip(*self.to_arrow().to_pydict().values(), strict=True):
            graph.nodes[node][role].append(community)
        return graph

    def __repr__(self) -> str:
        span = "" if self.end is None else f" {self.start} to {self.end}" + " (partial)" * self.partial
        sizes = f"{self.n_nodes:,} nodes, {self.n_edges:,} edges, {len(self._listing.ids):,} communities"
        return f"<Snapshot{span}: {sizes}>"

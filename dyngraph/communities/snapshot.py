"""The graph and its communities at one moment, and their exports."""

import itertools
from collections.abc import Callable, Iterator
from functools import cached_property, partial, wraps
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.communities._export_kernels import (
    frozen_peripheries,
    mark_members,
    membership_codes,
    neighbours_of,
    sorted_edges,
)
from dyngraph.communities._journal_kernels import current_rows
from dyngraph.communities._lifecycle_kernels import CHANGE, KINDS
from dyngraph.communities._strength_kernels import Ties, new_ties, strengths
from dyngraph.communities.clock import Time
from dyngraph.communities.community import ROLES, Change, Community, Listing, Peripheries
from dyngraph.communities.notebook import summary_html
from dyngraph.graph.ids import Names
from dyngraph.threads import LARGE_GRAPH, interruptibly

if TYPE_CHECKING:
    import networkx as nx
    from scipy import sparse

    from dyngraph.io import PathLike

_ROLE_NAMES, _KIND_NAMES = pa.array(ROLES), pa.array(KINDS)
_ROWS_PER_PIECE = 1 << 20

Method = TypeVar("Method", bound=Callable[..., Any])

Span = tuple[Time | None, Time | None, bool]  # start, end and partial


class Logs(NamedTuple):
    """See ``_journal_kernels``."""

    edges: NDArray[Any]
    cores: NDArray[Any]
    members: NDArray[np.int32]


class Traits(NamedTuple):
    """How a tracker's snapshots are to be read."""

    weight_factor: float | None = None  # for the real weights in the log of edges; None if that counts interactions
    has_strengths: bool = False

    def weights(self, stored: NDArray[np.int64]) -> NDArray[Any]:
        return stored if self.weight_factor is None else stored.view(np.float64) * self.weight_factor


_PLAIN = Traits()


class _Order(NamedTuple):
    ids: pa.Array  # sorted
    places: NDArray[np.int64]  # among them, by node slot


def _pick(values: pa.Array, places: NDArray[np.int64]) -> pa.Array:
    """``values.take``, less its wrappers, which for a small window cost more than all the rest."""
    return pc.call_function("array_take", [values, pa.array(places)])


def _long_if_large(method: Method) -> Method:
    @wraps(method)
    def read(self: "Snapshot", *arguments: Any, **options: Any) -> Any:
        work = partial(method, self, *arguments, **options)
        return interruptibly(work) if self.n_edges > LARGE_GRAPH else work()

    return cast(Method, read)


def _peripheries(edge_log: NDArray[Any], rows: NDArray[Any], members: NDArray[np.int32], n_slots: int) -> Peripheries:
    def build() -> Peripheries:
        return frozen_peripheries(current_rows(edge_log), rows, members, n_slots)

    return interruptibly(build) if len(edge_log) > LARGE_GRAPH else build()


class Snapshot:
    """The live graph and its communities at the end of a window. Later events do not change it.

    Taking one costs what changed since the last; the graph and the peripheries are built when first read.
    Every export lists nodes and communities in sorted order.
    """

    def __init__(self, span: Span, names: Names, logs: Logs, taken: tuple[Any, ...], traits: Traits = _PLAIN) -> None:
        self._span, self._names, self._logs, self._traits = span, names, logs, traits
        self._n_nodes, self._n_edges, self._churn, self._n_edge_rows, self._n_core_rows, self._changed = taken

    def __reduce__(self) -> tuple[Any, ...]:
        """Its own rows alone. The logs also hold those of other snapshots, and memory that was never written."""
        edges, cores = self._edges, current_rows(self._logs.cores[: self._n_core_rows])
        starts = cores["length"].cumsum() - cores["length"]
        members = self._logs.members[
            np.repeat(cores["start"] - starts, cores["length"]) + np.arange(cores["length"].sum())
        ]
        cores["start"] = starts
        taken = self._n_nodes, self._n_edges, self._churn, len(edges), len(cores), self._changed
        return Snapshot, (self._span, self._names, Logs(edges, cores, members), taken, self._traits)

    @property
    def start(self) -> Time | None:
        """The window is ``[start, end)``. One that was cut short ends at the tracker's clock, and includes it.

        Datetimes are in the tracker's zone. Python subtracts those as wall times, so a day on which the clocks change
        has its true length only in ``end.timestamp() - start.timestamp()``.
        """
        return self._span[0]

    @property
    def end(self) -> Time | None:
        return self._span[1]

    @property
    def partial(self) -> bool:
        """Whether the window was cut short."""
        return self._span[2]

    @property
    def n_nodes(self) -> int:
        """How many have a live edge."""
        return self._n_nodes

    @property
    def n_edges(self) -> int:
        return self._n_edges

    @property
    def churn(self) -> float:
        """Of the core memberships in this window and the one before, the share that is not in both; from 0 to 1."""
        return self._churn

    @property
    def _changes(self) -> NDArray[Any]:
        return np.zeros(0, CHANGE) if self._changed is None else self._changed

    @cached_property
    def _listing(self) -> Listing:
        edge_log, core_log, members = self._logs
        rows = current_rows(core_log[: self._n_core_rows])
        peripheries = partial(_peripheries, edge_log[: self._n_edge_rows], rows, members, len(self._names.keys))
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

    def changes_table(self) -> pa.Table:
        """``changes`` as a table: ``kind``, ``community`` and ``other``."""
        rows = self._changes[np.argsort(self._changes["community"] * len(KINDS) + self._changes["kind"])]
        other = pa.array(rows["other"], mask=rows["other"] == 0)
        return pa.table({"kind": _pick(_KIND_NAMES, rows["kind"]), "community": rows["community"], "other": other})

    @cached_property
    def _edges(self) -> NDArray[Any]:
        return current_rows(self._logs.edges[: self._n_edge_rows])

    def _sorted(self, is_wanted: NDArray[np.bool_]) -> _Order:
        slots, places = np.flatnonzero(is_wanted), np.zeros(len(is_wanted), np.int64)
        ids, order = self._names.sorted(slots)
        places[slots[order]] = np.arange(len(slots))
        return _Order(ids, places)

    @cached_property
    @_long_if_large
    def _order(self) -> _Order:
        return self._sorted(neighbours_of(self._edges, np.ones(len(self._names.keys), bool)))

    @property
    def nodes(self) -> list[Any]:
        """The ids of the nodes that have a live edge, sorted."""
        return self._order.ids.to_pylist()

    @property
    def n_unassigned(self) -> int:
        """How many nodes are in no core and no periphery."""
        # A core node is the neighbour of another.
        return self.n_nodes - int(np.count_nonzero(neighbours_of(self._edges, self._in_core)))

    @property
    def n_core_nodes(self) -> int:
        """How many nodes are in some core."""
        return int(self._in_core.sum())

    @cached_property
    def _in_core(self) -> NDArray[np.bool_]:
        in_core = np.zeros(len(self._names.keys), bool)
        mark_members(*self._listing.cores, in_core)
        return in_core

    @_long_if_large
    def sizes(self) -> pa.Table:
        """A row for each ``community``, with the sizes of its ``core`` and ``periphery``."""
        listing, order = self._listing, self._listing.ids.argsort()
        columns = listing.ids, listing.cores.sizes, listing.peripheries.sizes
        return pa.table([column[order] for column in columns], names=["community", *ROLES])

    @_long_if_large
    def edges(self) -> pa.Table:
        """Columns ``u``, ``v`` (with u < v) and ``weight``.

        Unless the tracker is weighted, that is the number of interactions since the edge's birth.
        """
        nodes, (u, v, weights) = self._order.ids, self._sorted_edges()
        return pa.Table.from_arrays([_pick(nodes, u), _pick(nodes, v), pa.array(weights)], ["u", "v", "weight"])

    def _sorted_edges(self) -> tuple[NDArray[Any], ...]:
        u, v, stored = sorted_edges(self._edges, self._order.places, self._n_nodes)
        return u, v, self._traits.weights(stored)

    def _memberships(self, periphery: bool, order: _Order, ranks: slice = slice(None)) -> tuple[NDArray[np.int64], ...]:
        """Sorted triples: the community's rank by id, the role, and the node's place. It takes these ``ranks``."""
        listing, rows = self._listing, self._listing.ids.argsort()[ranks]
        roles, keys = [listing.cores, listing.peripheries][: 1 + periphery], 2 * np.arange(len(listing.ids))[ranks]
        codes = np.concatenate(
            [
                membership_codes(keys + role, groups.starts[rows], groups.sizes[rows], groups.slots, order.places)
                for role, groups in enumerate(roles)
            ]
        )
        codes.sort()
        return codes >> 33, codes >> 32 & 1, codes & 0xFFFFFFFF

    @cached_property
    def _ties(self) -> Ties:
        u, v, weights = self._sorted_edges()
        return new_ties(u, v, np.ones(len(u)) if self._traits.weight_factor is None else weights, self._n_nodes)

    def to_arrow(self, *, periphery: bool = True, strength: bool | None = None) -> pa.Table:
        """A row for each membership: ``community``, ``node`` and ``role`` ("core" or "periphery").

        Parameters
        ----------
        periphery
            Whether to list the periphery too.
        strength
            Whether to add the column ``strength``: the share of the node's edges, or of their weight in a weighted
            tracker, that go to the community's core. By default only ``Overlap``'s snapshots have it.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> snapshot = Tiles(graph=[("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")]).observe()
        >>> snapshot.to_arrow(strength=True).to_pylist()[2]
        {'community': 1, 'node': 'c', 'role': 'core', 'strength': 0.6666666666666666}
        """
        return self._membership_table(periphery, strength, slice(None))

    def membership_pieces(self, *, periphery: bool = True, strength: bool | None = None) -> Iterator[pa.Table]:
        """The rows of ``to_arrow``, which takes the same parameters, in tables of about a million.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> [len(piece) for piece in Tiles(graph=[(1, 2), (2, 3), (3, 1)]).observe().membership_pieces()]
        [3]
        """
        listing = self._listing
        sizes = listing.cores.sizes + listing.peripheries.sizes if periphery else listing.cores.sizes
        pieces = sizes[listing.ids.argsort()].cumsum() // _ROWS_PER_PIECE
        for first, stop in itertools.pairwise([0, *np.flatnonzero(pieces[1:] != pieces[:-1]) + 1, None]):
            yield self._membership_table(periphery, strength, slice(first, stop))

    @_long_if_large
    def _membership_table(self, periphery: bool, strength: bool | None, ranks: slice) -> pa.Table:
        strength = self._traits.has_strengths if strength is None else strength
        order = self._order if periphery or strength else self._core_order
        communities, roles, nodes = self._memberships(periphery, order, ranks)
        columns = [
            pa.array(np.sort(self._listing.ids)[communities]),
            _pick(order.ids, nodes),
            _pick(_ROLE_NAMES, roles),
        ]
        columns += [pa.array(strengths(self._ties, communities, roles, nodes))] if strength else []
        return pa.Table.from_arrays(columns, ["community", "node", "role", "strength"][: len(columns)])

    @cached_property
    def _core_order(self) -> _Order:
        return self._sorted(self._in_core)

    @_long_if_large
    def membership_matrix(self, *, periphery: bool = False) -> "sparse.csr_array":
        """A sparse 0/1 matrix of core members, or of all members. Rows follow ``nodes``, columns ``communities``."""
        from scipy import sparse

        communities, _, nodes = self._memberships(periphery, self._order)
        shape = (self.n_nodes, len(self._listing.ids))
        return sparse.csr_array((np.ones(len(nodes), np.int32), (nodes, communities)), shape=shape)

    def to_networkx(self) -> "nx.Graph":
        """Edges have a ``weight``. Nodes have ``core`` and ``periphery``, lists of community ids."""
        import networkx as nx

        graph = nx.Graph()
        graph.add_nodes_from((node, {role: [] for role in ROLES}) for node in self.nodes)
        graph.add_weighted_edges_from(zip(*self.edges().to_pydict().values(), strict=True))
        for community, node, role in zip(*self.to_arrow(strength=False).to_pydict().values(), strict=True):
            graph.nodes[node][role].append(community)
        return graph

    def write_graphml(self, path: "PathLike") -> None:
        """For Cytoscape and Gephi, which take no lists: a node's ids are joined by commas.

        For colouring, ``community`` is the oldest core that holds the node (or 0), and ``role`` its closest role.
        """
        import networkx as nx

        from dyngraph.io import whole_file

        graph = self.to_networkx()
        for _, node in graph.nodes(data=True):
            node["community"] = min(node["core"], default=0)
            node["role"] = next((role for role in ROLES if node[role]), "none")
            node.update({role: ",".join(map(str, node[role])) for role in ROLES})
        with whole_file(path) as file:
            nx.write_graphml(graph, file)

    def _repr_html_(self, title: str | None = None) -> str:
        return summary_html(title or repr(self), self.communities, self.sizes()["core"].to_numpy(), self.changes)

    def __repr__(self) -> str:
        span = "" if self.end is None else f" {self.start} to {self.end}" + " (partial)" * self.partial
        sizes = f"{self.n_nodes:,} nodes, {self.n_edges:,} edges, {len(self._listing.ids):,} communities"
        return f"<Snapshot{span}: {sizes}>"

"""The graph and its communities at one moment, and their exports."""

import itertools
from collections.abc import Callable, Iterator
from functools import cached_property, partial, wraps
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.arrow_arrays import int64_array
from dyngraph.communities._export_kernels import mark_members, neighbours_of, sorted_edges
from dyngraph.communities._journal_kernels import current_rows
from dyngraph.communities._lifecycle_kernels import CHANGE, KINDS
from dyngraph.communities._listing_kernels import current_cores
from dyngraph.communities._strength_kernels import strengths
from dyngraph.communities.attributes import attributes_of, commonest, export_name
from dyngraph.communities.community import ROLES, Change, Community, Listing, Peripheries
from dyngraph.communities.logs import Logs, Traits
from dyngraph.communities.membership_rows import NO_PERIPHERIES, member_columns, role_codes, role_column
from dyngraph.communities.notebook import summary_html
from dyngraph.communities.scale import Time
from dyngraph.communities.survey import Survey
from dyngraph.errors import InputError
from dyngraph.graph.frozen import FrozenGraph
from dyngraph.graph.ids import Names
from dyngraph.jit import entry
from dyngraph.threads import LARGE_GRAPH, interruptibly

if TYPE_CHECKING:
    import networkx as nx
    from scipy import sparse

    from dyngraph.io import PathLike

_KIND_NAMES, _ALL = pa.array(KINDS), slice(None)
_ROWS_PER_PIECE = 1 << 20


type Span = tuple[Time | None, Time | None, bool]  # start, end and partial


_PLAIN = Traits()


class _Order(NamedTuple):
    ids: pa.Array  # sorted
    places: NDArray[np.int64]  # among them, by node slot


def _pick(values: pa.Array, places: NDArray[np.int64]) -> pa.Array:
    """``values.take``, less its wrappers, which for a small window cost more than all the rest."""
    return pc.call_function("array_take", [values, pa.array(places)])


def _are_equal(first: pa.Table, second: pa.Table) -> bool:
    """Empty tables are equal whatever their types, since a tracker with no edges yet has no kind of ids."""
    return first == second or len(first) == len(second) == 0


def _long_if_large[Method: Callable[..., Any]](method: Method) -> Method:
    @wraps(method)
    def read(self: Snapshot, *arguments: Any, **options: Any) -> Any:
        if self._n_edges <= LARGE_GRAPH:
            return method(self, *arguments, **options)
        return interruptibly(partial(method, self, *arguments, **options))

    return cast(Method, read)


class Snapshot:
    """The live graph and its communities at the end of a window. Later events do not change it.

    Taking one costs what changed since the last; the graph and the peripheries are built when first read.
    Every export lists nodes and communities in sorted order.

    Examples
    --------
    >>> from dyngraph import Tiles
    >>> snapshot = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)]).observe()
    >>> snapshot.n_edges, sorted(snapshot.communities[0].core)
    (4, [1, 2, 3])
    """

    _attributes: pa.Table | None = None

    def __init__(self, span: Span, names: Names, logs: Logs, taken: tuple[Any, ...], traits: Traits = _PLAIN) -> None:
        self._span, self._names, self._logs, self._traits = span, names, logs, traits
        self._n_nodes, self._n_edges, self._churn, self._n_edge_rows, self._n_core_rows, self._changed = taken

    def __reduce__(self) -> tuple[Any, ...]:
        """Its own rows alone. The logs also hold those of other snapshots, and memory that was never written."""
        edges, cores = self._edges, self._cores()[0]
        starts = cores["length"].cumsum() - cores["length"]
        members = self._logs.members[
            np.repeat(cores["start"] - starts, cores["length"]) + np.arange(cores["length"].sum())
        ]
        cores["start"] = starts
        taken = self._n_nodes, self._n_edges, self._churn, len(edges), len(cores), self._changed
        kept = {name: value for name, value in vars(self).items() if name in ("_attributes", "number")}
        return Snapshot, (self._span, self._names, Logs(edges, cores, members), taken, self._traits), kept

    def __eq__(self, other: object) -> bool:
        """Whether they have the same span, changes, edges and communities."""
        if not isinstance(other, Snapshot):
            return NotImplemented
        facts = ((each._span, each.churn, each.changes) for each in (self, other))
        rows = (lambda each: each.edges(), lambda each: each.to_arrow(periphery=False, strength=False))
        return next(facts) == next(facts) and all(_are_equal(read(self), read(other)) for read in rows)

    def __hash__(self) -> int:
        return hash((self._span, self._n_edges))

    def with_nodes(self, attributes: pa.Table | None) -> Self:
        """The same snapshot, with the nodes' attributes in its exports and summarised for each community.

        Parameters
        ----------
        attributes
            What ``read_nodes`` returns, or None for none.

        Examples
        --------
        >>> import dyngraph as dg
        >>> nodes = dg.read_nodes({"node": [1, 2, 3], "team": ["red", "red", "blue"]})
        >>> snapshot = dg.Tiles(graph=[(1, 2), (2, 3), (3, 1)]).observe().with_nodes(nodes)
        >>> snapshot.communities_table()["top_team"].to_pylist()
        ['red']
        """
        if attributes is not None and getattr(attributes, "column_names", [None])[0] != "node":
            raise InputError("the nodes' attributes must be a table whose first column is 'node'; read_nodes makes one")
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _attributes=attributes)
        return twin

    @property
    def start(self) -> Time | None:
        """The window is ``[start, end)``. One that was cut short ends at the tracker's clock, and includes it.

        Datetimes are in the tracker's zone. Python subtracts those as wall times, so a day on which the clocks change
        has its true length only in ``end.timestamp() - start.timestamp()``.
        """
        return self._span[0]

    @property
    def end(self) -> Time | None:
        """Where the window ends; see ``start``."""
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
        """How many edges are live."""
        return self._n_edges

    @property
    def churn(self) -> float:
        """Of the core memberships in this window and the one before, the share that is not in both; from 0 to 1."""
        return self._churn

    @property
    def _changes(self) -> NDArray[Any]:
        return np.zeros(0, CHANGE) if self._changed is None else self._changed

    def _cores(self) -> tuple[NDArray[Any], int]:
        """The cores' rows by id, and the sum of their sizes."""
        return entry(current_cores)(self._logs.cores[: self._n_core_rows])

    @cached_property
    def _survey(self) -> Survey:
        edge_log, n_slots = self._logs.edges[: self._n_edge_rows], len(self._names.keys)
        return Survey(edge_log, self._traits, self._cores()[0], self._logs.members, n_slots)

    @cached_property
    def _listing(self) -> Listing:
        survey = self._survey
        return Listing(self._names, survey.rows, self._logs.members, lambda: survey.findings.peripheries)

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
        """``changes`` as a table: ``kind``, ``community`` and ``other``.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> [snapshot] = Tiles().run([(1, 2), (2, 3), (3, 1)])
        >>> snapshot.changes_table().to_pylist()
        [{'kind': 'birth', 'community': 1, 'other': None}]
        """
        rows = self._changes[np.argsort(self._changes["community"] * len(KINDS) + self._changes["kind"])]
        other = pa.array(rows["other"], mask=rows["other"] == 0)
        return pa.table({"kind": _pick(_KIND_NAMES, rows["kind"]), "community": rows["community"], "other": other})

    @cached_property
    def _edges(self) -> NDArray[Any]:
        return current_rows(self._logs.edges[: self._n_edge_rows])

    @cached_property
    @_long_if_large
    def _order(self) -> _Order:
        has_edge = neighbours_of(self._edges, np.ones(len(self._names.keys), bool))
        slots, places = self._names.sorted(np.flatnonzero(has_edge)), np.zeros(len(has_edge), np.int64)
        places[slots] = np.arange(len(slots))
        return _Order(self._names.take(slots), places)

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
        """A row for each ``community``, with the sizes of its ``core`` and ``periphery``.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> snapshot = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)]).observe()
        >>> snapshot.sizes().to_pylist()
        [{'community': 1, 'core': 3, 'periphery': 1}]
        """
        listing = self._listing
        return pa.table([listing.ids, listing.cores.sizes, listing.peripheries.sizes], names=["community", *ROLES])

    @_long_if_large
    def communities_table(self) -> pa.Table:
        """A row for each community, with the sizes of ``sizes`` and the measures of its core.

        Returns
        -------
        pyarrow.Table
            ``density`` is the share of the core's pairs that have an edge. ``conductance`` is the edges that leave it,
            over the edge ends of the core or of the rest of the graph, whichever are fewer; in a weighted tracker those
            count by weight. Either is 0 where it would divide by 0. ``internal_weight`` adds up the ``weight`` of its
            edges. For each attribute of the nodes, ``top_<name>`` is its commonest value in the core, and
            ``top_<name>_share`` that value's share of the members that have one.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> snapshot = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4), (4, 5), (5, 6)]).observe()
        >>> snapshot.communities_table().select(["density", "conductance"]).to_pylist()
        [{'density': 1.0, 'conductance': 0.2}]
        """
        listing, (_, ties, total_weight) = self._listing, self._survey.findings
        sizes = listing.cores.sizes
        volume, inside, total = ties["n_all"], ties["n_inside"], 2 * self._n_edges
        if self._traits.weight_factor is not None:
            volume, inside, total = ties["weight"], ties["weight_inside"], total_weight
        smaller = np.minimum(volume, total - volume)
        columns = {"community": listing.ids, "core": sizes, "periphery": listing.peripheries.sizes}
        columns["density"] = ties["n_inside"] / np.maximum(sizes * (sizes - 1), 1)
        columns["conductance"] = (volume - inside) / np.where(smaller > 0, smaller, 1)
        columns["internal_weight"] = ties["weight_inside"] / 2
        if self._attributes is not None:
            communities, _, places = self._placed_memberships(False)
            members = attributes_of(self._order.ids, self._attributes).take(places)
            columns |= commonest(listing.ids.searchsorted(communities), len(sizes), members)
        return pa.table(columns)

    def nodes_table(self) -> pa.Table:
        """A row for each ``node`` with a live edge, sorted, with its attributes if there are any, and its ``degree``.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> Tiles(graph=[(1, 2), (2, 3)]).observe().nodes_table().to_pydict()
        {'node': [1, 2, 3], 'degree': [1, 2, 1]}
        """
        nodes = self._order.ids
        table = pa.table({}) if self._attributes is None else attributes_of(nodes, self._attributes)
        return pa.table([nodes, *table.columns, self._frozen(False).degrees], ["node", *table.column_names, "degree"])

    @_long_if_large
    def edges(self) -> pa.Table:
        """Columns ``u``, ``v`` (with u < v) and ``weight``.

        Unless the tracker is weighted, that is the number of interactions since the edge's birth.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> [snapshot] = Tiles().run([(2, 1), (1, 2)])
        >>> snapshot.edges().to_pylist()
        [{'u': 1, 'v': 2, 'weight': 2}]
        """
        nodes, (u, v, weights) = self._order.ids, self._sorted_edges()
        return pa.Table.from_arrays([_pick(nodes, u), _pick(nodes, v), pa.array(weights)], ["u", "v", "weight"])

    def _sorted_edges(self) -> tuple[NDArray[Any], ...]:
        u, v, stored = sorted_edges(self._edges, self._order.places, self._n_nodes)
        return u, v, self._traits.weights(stored)

    def _groups(self, periphery: bool, ranks: slice) -> tuple[NDArray[Any], Peripheries, int]:
        """Of the communities with these ranks by id: the cores' rows, any peripheries, and the number of members."""
        if not periphery and ranks is _ALL:
            cores, n_members = self._cores()
            return cores, NO_PERIPHERIES, n_members
        cores = self._survey.rows[ranks]
        n_members, peripheries = int(cores["length"].sum()), NO_PERIPHERIES
        if periphery:
            offsets, nodes = self._survey.findings.peripheries
            offsets = offsets[ranks.start :][: len(cores) + 1]
            n_members, peripheries = n_members + int(offsets[-1] - offsets[0]), (offsets, nodes)
        return cores, peripheries, n_members

    def _placed_memberships(self, periphery: bool, ranks: slice = _ALL) -> tuple[NDArray[np.int64], ...]:
        """The columns of ``to_arrow`` as numbers: the community, the role, and the node's place in ``nodes``."""
        cores, peripheries, n_rows = self._groups(periphery, ranks)
        names = Names(self._order.places, None)
        communities, places = member_columns(names, cores, self._logs.members, peripheries, n_rows)
        return communities, role_codes(cores, peripheries[0]), places

    def _frozen(self, is_weighted: bool) -> FrozenGraph:
        """The graph in compressed rows, as the analyses take it. It is built once."""
        return self._weighted_graph if is_weighted else self._plain_graph

    @cached_property
    @_long_if_large
    def _plain_graph(self) -> FrozenGraph:
        u, v, _ = self._sorted_edges()
        return FrozenGraph.of_edges(self._order.ids, u, v, None)

    @cached_property
    @_long_if_large
    def _weighted_graph(self) -> FrozenGraph:
        u, v, weights = self._sorted_edges()
        return FrozenGraph.of_edges(self._order.ids, u, v, weights.astype(np.float64))

    def _strengths(self, memberships: tuple[Any, ...]) -> NDArray[np.float64]:
        graph = self._frozen(self._traits.weight_factor is not None)
        weights = np.zeros(0) if graph.weights is None else graph.weights
        return strengths(graph.starts, graph.neighbours, weights, graph.strengths.astype(np.float64), memberships)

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
        return self._membership_table(periphery, strength, _ALL)

    def membership_pieces(self, *, periphery: bool = True, strength: bool | None = None) -> Iterator[pa.Table]:
        """The rows of ``to_arrow``, in tables of about a million rows, so that they need not all be in memory.

        Parameters
        ----------
        periphery, strength
            As in ``to_arrow``.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> [len(piece) for piece in Tiles(graph=[(1, 2), (2, 3), (3, 1)]).observe().membership_pieces()]
        [3]
        """
        listing = self._listing
        sizes = listing.cores.sizes + listing.peripheries.sizes if periphery else listing.cores.sizes
        pieces = sizes.cumsum() // _ROWS_PER_PIECE
        for first, stop in itertools.pairwise([0, *np.flatnonzero(pieces[1:] != pieces[:-1]) + 1, None]):
            yield self._membership_table(periphery, strength, slice(first, stop))

    @_long_if_large
    def _membership_table(self, periphery: bool, strength: bool | None, ranks: slice) -> pa.Table:
        cores, peripheries, n_rows = self._groups(periphery, ranks)
        communities, keys = member_columns(self._names, cores, self._logs.members, peripheries, n_rows)
        columns = [int64_array(communities), self._names.of_keys(keys), role_column(cores, peripheries[0], n_rows)]
        table = pa.Table.from_arrays(columns, ["community", "node", "role"])
        if self._traits.has_strengths if strength is None else strength:
            return table.append_column("strength", [self._strengths(self._placed_memberships(periphery, ranks))])
        return table

    @_long_if_large
    def membership_matrix(self, *, periphery: bool = False) -> "sparse.csr_array":
        """A sparse 0/1 matrix of the members. Rows follow ``nodes``, columns ``communities``.

        Parameters
        ----------
        periphery
            Whether peripheral members count too.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> snapshot = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)]).observe()
        >>> snapshot.membership_matrix().toarray().tolist()
        [[1], [1], [1], [0]]
        """
        from scipy import sparse

        (communities, _, nodes), ids = self._placed_memberships(periphery), self._listing.ids
        entries = np.ones(len(nodes), np.int32), (nodes, ids.searchsorted(communities))
        return sparse.csr_array(entries, shape=(self.n_nodes, len(ids)))

    def to_networkx(self) -> "nx.Graph":
        """The graph for networkx.

        Edges have a ``weight``. Nodes have ``core`` and ``periphery``, lists of community ids, and any attributes.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> snapshot = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)]).observe()
        >>> snapshot.to_networkx().nodes[4]
        {'core': [], 'periphery': [1]}
        """
        import networkx as nx

        graph = nx.Graph()
        graph.add_nodes_from((node, {role: [] for role in ROLES}) for node in self.nodes)
        if self._attributes is not None:
            for node, row in zip(graph, attributes_of(self._order.ids, self._attributes).to_pylist(), strict=True):
                graph.nodes[node].update({export_name(name): value for name, value in row.items() if value is not None})
        graph.add_weighted_edges_from(zip(*self.edges().to_pydict().values(), strict=True))
        for community, node, role in zip(*self.to_arrow(strength=False).to_pydict().values(), strict=True):
            graph.nodes[node][role].append(community)
        return graph

    def write_graphml(self, path: "PathLike") -> None:
        """For Cytoscape and Gephi, which take no lists: a node's ids are joined by commas.

        For colouring, ``community`` is the oldest core that holds the node (or 0), and ``role`` its closest role.

        Parameters
        ----------
        path
            The file, which is replaced in one step.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> snapshot = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)]).observe()
        >>> snapshot.write_graphml(getfixture("tmp_path") / "graph.graphml")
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

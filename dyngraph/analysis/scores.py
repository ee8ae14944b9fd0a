"""How well communities fit known groups, and a graph."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import entr

from dyngraph.errors import InputError
from dyngraph.events.graphs import frozen_graph
from dyngraph.graph.frozen import FrozenGraph

type Groups = list[frozenset[Any]]


def as_groups(groups: Any) -> Groups:
    """Turn groups of nodes, in any of the usual forms, into a list of sets.

    Parameters
    ----------
    groups
        A snapshot or its communities, whose cores count; collections of nodes; ``{name: nodes}``; or ``{node: label}``,
        where a label of None or NaN is no group.

    Returns
    -------
    list of frozenset
        The groups that are not empty.

    Raises
    ------
    InputError
        If ``groups`` has none of these forms.

    Examples
    --------
    >>> as_groups({1: "a", 2: "a", 3: "b", 4: None})
    [frozenset({1, 2}), frozenset({3})]
    """
    groups = getattr(groups, "communities", groups)
    if isinstance(groups, Mapping):
        if all(map(_is_group, groups.values())):
            groups = groups.values()
        else:
            by_label: dict[Hashable, list[Any]] = defaultdict(list)
            for node, label in groups.items():
                if label is not None and label == label:
                    by_label[label].append(node)
            groups = by_label.values()
    if not _is_group(groups) or not all(map(_is_group, listed := [getattr(group, "core", group) for group in groups])):
        raise InputError(
            f"{groups!r:.80} is not a set of groups; give lists of nodes, {{name: nodes}} or {{node: label}}"
        )
    return [members for group in listed if (members := frozenset(group))]


def _is_group(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _with_ids_like(nodes: Iterable[Any], groups: Groups) -> Groups:
    """A file gives ids as text. Where the other side has numbers, "7" and 7 are one node."""
    ours, theirs = next(iter(nodes), None), next(iter(groups[0])) if groups else None
    if ours is None or isinstance(ours, str) == isinstance(theirs, str):
        return groups
    convert = str if isinstance(ours, str) else _as_integer
    return [frozenset(map(convert, group)) for group in groups]


def _as_integer(node: Any) -> Any:
    return int(found[1]) if (found := re.fullmatch(r"([-+]?[0-9]{1,30})(?:\.0*)?", str(node))) else node


def _matrix(groups: Groups, places: Mapping[Any, int]) -> sparse.csr_array:
    """A row for each distinct group that has some of these nodes."""
    rows = dict.fromkeys(frozenset(places[node] for node in group if node in places) for group in groups)
    members = [sorted(row) for row in rows if row]
    starts, columns = np.cumsum([0, *map(len, members)]), np.array([at for row in members for at in row], np.int64)
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(members), len(places)))


class _Comparison(NamedTuple):
    """Over the nodes that have a known group and, if a graph is known, are in it."""

    found: NDArray[np.float64]  # sizes
    known: NDArray[np.float64]
    shared: sparse.csr_array
    n_nodes: int

    @classmethod
    def of(cls, found: Any, truth: Any, nodes: Collection[Any] | None) -> _Comparison:
        groups, nodes = as_groups(found), getattr(found, "nodes", None) if nodes is None else nodes
        example = next(iter(groups), ()) if nodes is None else nodes
        groups, known = _with_ids_like(example, groups), _with_ids_like(example, as_groups(truth))
        labelled = frozenset().union(*known)
        places = {node: at for at, node in enumerate(labelled if nodes is None else labelled.intersection(nodes))}
        ours, theirs = _matrix(groups, places), _matrix(known, places)
        return cls(ours.sum(axis=1), theirs.sum(axis=1), (ours @ theirs.T).tocsr(), len(places))

    def f1(self) -> sparse.coo_array:
        pairs = self.shared.tocoo()
        pairs.data = 2 * pairs.data / (self.found[pairs.row] + self.known[pairs.col])
        return pairs

    def best_match_f1(self) -> float:
        return float(np.mean([self.f1().max(axis=axis).toarray().mean() for axis in (0, 1)]))

    def nf1(self) -> float:
        pairs = self.f1()
        order = np.lexsort((pairs.col, self.known[pairs.col], -self.shared.tocoo().data, pairs.row))
        best = order[np.unique(pairs.row[order], return_index=True)[1]]
        n_matched = len(np.unique(pairs.col[best]))
        return float(pairs.data[best].mean() * n_matched / len(self.known) * n_matched / len(self.found))

    def overlapping_nmi(self) -> float:
        ours, theirs = self.found / self.n_nodes, self.known / self.n_nodes
        # Two groups that share nothing can still say something of each other, but only if one is large.
        large = [sparse.csr_array((sizes > 0.25)[:, None].astype(float)) for sizes in (ours, theirs)]
        everyone = [sparse.csr_array(np.ones((1, len(sizes)))) for sizes in (ours, theirs)]
        rows, columns = (self.shared + large[0] @ everyone[1] + (large[1] @ everyone[0]).T).nonzero()
        both = np.asarray(self.shared[rows, columns]) / self.n_nodes
        x, y = ours[rows], theirs[columns]
        agreeing, differing = (
            entr(np.maximum(p, 0)) + entr(np.maximum(q, 0)) for p, q in ((both, 1 - x - y + both), (x - both, y - both))
        )
        shared_information = np.where(agreeing >= differing, _entropy(x) + _entropy(y) - agreeing - differing, 0)
        explained = np.zeros(len(ours)), np.zeros(len(theirs))
        np.maximum.at(explained[0], rows, shared_information)
        np.maximum.at(explained[1], columns, shared_information)
        most = max(_entropy(ours).sum(), _entropy(theirs).sum())
        return float((explained[0].sum() + explained[1].sum()) / 2 / most) if most else 1.0

    def score(self, name: str) -> float:
        return np.nan if not self.n_nodes else getattr(self, name)() if len(self.found) else 0.0


def _entropy(share: NDArray[np.float64]) -> NDArray[np.float64]:
    return entr(share) + entr(1 - share)


def best_match_f1(found: Any, truth: Any, nodes: Collection[Any] | None = None) -> float:
    """Each group's F1 with its best match on the other side, averaged over each side and then over the two.

    Parameters
    ----------
    found, truth
        The communities and the known groups, in any form that ``as_groups`` takes.
    nodes
        Count only these nodes. By default those of ``found``, if it is a snapshot. Nodes with no known group never
        count.

    Returns
    -------
    float
        From 0 to 1, which is a perfect match. NaN if no node counts.

    Examples
    --------
    >>> round(best_match_f1([{1, 2, 3, 99}, {4}], {1: "a", 2: "a", 3: "b", 4: "b"}), 3)
    0.733
    """
    return _Comparison.of(found, truth, nodes).score("best_match_f1")


def nf1(found: Any, truth: Any, nodes: Collection[Any] | None = None) -> float:
    """The normalized F1 of Rossetti, Pappalardo and Rinzivillo (2016).

    Each community is matched to the group that it shares most with; of several, the smallest, and then the first.
    Their mean F1 is multiplied by the share of groups that were matched, and divided by the number of communities for
    each of those.

    Parameters
    ----------
    found, truth
        The communities and the known groups, in any form that ``as_groups`` takes.
    nodes
        Count only these nodes. By default those of ``found``, if it is a snapshot. Nodes with no known group never
        count.

    Returns
    -------
    float
        From 0 to 1, which is a perfect match. NaN if no node counts.

    Examples
    --------
    >>> nf1([{1, 2}], [{1, 2}, {3, 4}])
    0.5
    """
    return _Comparison.of(found, truth, nodes).score("nf1")


def overlapping_nmi(found: Any, truth: Any, nodes: Collection[Any] | None = None) -> float:
    """The normalized mutual information of McDaid, Greene and Hurley (2011), over the larger entropy.

    Parameters
    ----------
    found, truth
        The communities and the known groups, in any form that ``as_groups`` takes.
    nodes
        Count only these nodes. By default those of ``found``, if it is a snapshot. Nodes with no known group never
        count.

    Returns
    -------
    float
        From 0 to 1, which is a perfect match. NaN if no node counts.

    Examples
    --------
    >>> round(overlapping_nmi([{1, 2, 3}, {3, 4, 5, 6}], [{1, 2, 3}, {4, 5, 6}]), 3)
    0.73
    """
    return _Comparison.of(found, truth, nodes).score("overlapping_nmi")


def _on_graph(found: Any, graph: Any, weight: str | None) -> tuple[sparse.csr_array, FrozenGraph]:
    if graph is None and not hasattr(found, "edges"):
        raise InputError("this score needs the graph; give it, or a snapshot in place of the groups")
    frozen = frozen_graph(found if graph is None else graph, weight)
    places = {node: at for at, node in enumerate(frozen.nodes.to_pylist())}
    return _matrix(_with_ids_like(places, as_groups(found)), places), frozen


def modularity(found: Any, graph: Any = None, *, resolution: float = 1.0, weight: str | None = None) -> float:
    """Newman's modularity, extended to groups that overlap.

    A node in k groups counts 1/k in each (Shen and others, 2009), and a node in none counts 0.

    Parameters
    ----------
    found
        The communities, in any form that ``as_groups`` takes.
    graph
        A snapshot, a networkx graph, an edge table, pairs or an edge file. By default that of ``found``, if it is a
        snapshot.
    resolution
        The factor on the edges that chance would give. Above 1 favours smaller groups.
    weight
        The column or edge attribute with the weights. By default there are none.

    Returns
    -------
    float
        At most 1. NaN for a graph with no edge.

    Raises
    ------
    InputError
        If there is no graph, and ``found`` is not a snapshot.

    Examples
    --------
    >>> modularity([{1, 2}, {3, 4}], [(1, 2), (3, 4)])
    0.5
    """
    members, frozen = _on_graph(found, graph, weight)
    if not len(frozen.neighbours):
        return np.nan
    adjacency, shares = frozen.adjacency(), members.multiply(1 / np.maximum(members.sum(axis=0), 1)).tocsr()
    adjacency.data = adjacency.data if frozen.weights is None else frozen.weights
    total, volumes = adjacency.sum(), shares @ adjacency.sum(axis=1)
    return float((shares @ adjacency).multiply(shares).sum() / total - resolution * ((volumes / total) ** 2).sum())


def coverage(found: Any, graph: Any = None) -> float:
    """The share of the graph's nodes that are in some group.

    Parameters
    ----------
    found
        The communities, in any form that ``as_groups`` takes.
    graph
        A snapshot, a networkx graph, an edge table, pairs or an edge file. By default that of ``found``, if it is a
        snapshot.

    Returns
    -------
    float
        From 0 to 1. NaN for a graph with no node.

    Raises
    ------
    InputError
        If there is no graph, and ``found`` is not a snapshot.

    Examples
    --------
    >>> print(coverage([{1, 2, 3}], [(1, 2), (2, 3), (3, 4)]))
    0.75
    """
    members, frozen = _on_graph(found, graph, None)
    return np.count_nonzero(members.sum(axis=0)) / len(frozen) if len(frozen) else np.nan


def score(found: Any, truth: Any = None, graph: Any = None) -> dict[str, float]:
    """Every score that the arguments allow.

    Parameters
    ----------
    found, truth
        Groups, as ``as_groups`` takes them. Ids that are text, as from ``read_groups``, match the integers they spell.
    graph
        By default that of ``found``, if it is a snapshot.

    Returns
    -------
    dict
        With a truth, ``f1``, ``nf1`` and ``onmi``. With a graph, ``modularity`` and ``coverage``.

    Examples
    --------
    >>> score([{1, 2}, {3, 4}], {"a": {"1", "2"}, "b": {"3", "4"}})
    {'f1': 1.0, 'nf1': 1.0, 'onmi': 1.0}
    """
    scores, groups, nodes = {}, as_groups(found), None
    graph = found if graph is None and hasattr(found, "edges") else graph
    if graph is not None:
        graph = frozen_graph(graph)
        nodes = graph.nodes.to_pylist()
        scores = {"modularity": modularity(groups, graph), "coverage": coverage(groups, graph)}
    if truth is None:
        return scores
    comparison = _Comparison.of(groups, truth, nodes)
    names = {"f1": "best_match_f1", "nf1": "nf1", "onmi": "overlapping_nmi"}
    return {short: comparison.score(name) for short, name in names.items()} | scores

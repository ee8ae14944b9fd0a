"""The death rule: nodes left without a triangle in a core leave it, and a core that fell apart is split.

A node that leaves was in no triangle of that core, so no other node loses one by it.
"""

from dyngraph.communities._cores_kernels import bit_of, gather_shared, take_gathered, take_lowest, word_of
from dyngraph.communities._editing_kernels import dissolve, leave
from dyngraph.communities.tiles._split_kernels import is_small_beside, split_where_cut
from dyngraph.communities.tiles._state_kernels import TilesState, suspect
from dyngraph.graph._live_kernels import degree, find_common, is_adjacent
from dyngraph.jit import Int32s, hot, tiny
from dyngraph.jit._lists_kernels import contents, items, push


@hot
def _search_triangles(state: TilesState, node: int, block: int, wanted: int, partners: Int32s, adjacent: bool) -> int:
    """The ``wanted`` cores in which no triangle joins the node to one of ``partners``."""
    graph, cores = state.graph, state.cores
    for i in range(len(partners) - 1, -1, -1):  # recent edges first: their triangles last longest
        p = partners[i]
        with_p = wanted & word_of(cores, p, block)
        if not with_p or not (adjacent or is_adjacent(graph, p, node)):
            continue
        near, far = (p, node) if degree(graph, p) < degree(graph, node) else (node, p)
        thirds = items(graph.neighbours, near)
        # Among the node's own neighbours, the pairs of p with later ones were tried from their side.
        for k in range(i - 1 if adjacent and near == node else len(thirds) - 1, -1, -1):
            q = thirds[k]
            with_both = with_p & word_of(cores, q, block)
            if with_both and is_adjacent(graph, far, q):
                state.nodes[node].p, state.nodes[node].q = p, q
                wanted &= ~with_both
                with_p &= ~with_both
                if not with_p:
                    break
        if not wanted:
            break
    return wanted


@hot
def leave_unsupported(state: TilesState, node: int, block: int, wanted: int) -> int:
    """Take the node out of those ``wanted`` cores in which it has no triangle, and return them."""
    cores = state.cores
    lost, rest = 0, wanted
    while rest:
        slot, rest = take_lowest(block, rest)
        if is_small_beside(state, slot, node):
            wanted ^= bit_of(slot)
            lost |= _search_triangles(state, node, block, bit_of(slot), items(cores.members, slot), False)
    if wanted:
        lost |= _search_triangles(state, node, block, wanted, items(state.graph.neighbours, node), True)
    if lost:
        leave(cores, node, block, lost)
        state.lost[state.leavers.size] = lost
        push(state.leavers, node)
    return lost


@tiny
def _recheck(state: TilesState, node: int, block: int, damaged: int) -> int:
    """Most nodes are vouched for by the triangle that they remember."""
    cores, witness = state.cores, state.nodes[node]
    wanted = damaged & word_of(cores, node, block)
    if wanted:
        wanted &= ~(word_of(cores, witness.p, block) & word_of(cores, witness.q, block))
    return leave_unsupported(state, node, block, wanted) if wanted else 0


@tiny
def _forget_edge(state: TilesState, node: int, other: int) -> None:
    hints = state.nodes[node]
    hints.p *= (hints.p != other) & (hints.q != other)
    hints.uphill *= (hints.uphill != other) & (hints.uphill != node)


@hot
def after_death(state: TilesState, u: int, v: int) -> None:
    """Of the edge with u < v."""
    graph, cores = state.graph, state.cores
    _forget_edge(state, u, v)
    _forget_edge(state, v, u)
    gather_shared(cores, u, v)
    if cores.gathered.size == 0:  # then the edge was in no triangle either: each lies inside some core
        return
    find_common(graph, u, v)
    common = contents(graph.common)
    for z in common:
        witness = state.nodes[z]
        witness.p *= (min(witness.p, witness.q) != u) | (max(witness.p, witness.q) != v)

    while cores.gathered.size:
        block, shared = take_gathered(cores)
        state.leavers.size = 0
        damaged = shrunk = 0  # the cores that lost a triangle, and those that lost a node
        for z in common:
            damaged |= shared & word_of(cores, z, block)
            shrunk |= _recheck(state, z, block, shared)
        shrunk |= _recheck(state, u, block, damaged) | _recheck(state, v, block, damaged)

        # In a damaged core that kept its nodes, u and v are still joined through a common neighbour.
        split_where_cut(state, u, v, block, shrunk | (shared & ~damaged))
        while shrunk:
            slot, shrunk = take_lowest(block, shrunk)
            suspect(state, slot)


@hot
def dissolve_all(state: TilesState) -> None:
    """Before every edge dies, as after a long gap: no core is worth repairing."""
    for slot in range(state.cores.n_slots):
        dissolve(state.cores, slot)

"""Find out whether a core is still connected, and split it if not.

Every part holds a seed: an end of the dead edge, or a neighbour of a node that left. A search grows a side from each
seed in turn, joins sides that meet, and stops when one is left. So the cost is that of the smaller parts.
Seeds first climb towards hubs, which mostly makes the search needless.
"""

from dyngraph.communities._cores_kernels import NONE, bit_of, take_lowest, word_of
from dyngraph.communities._editing_kernels import add_core, join, leave
from dyngraph.communities.tiles._climb_kernels import climb
from dyngraph.communities.tiles._state_kernels import TilesState, suspect
from dyngraph.graph._live_kernels import PROBE_COST, degree, is_adjacent
from dyngraph.jit import hot, part, tiny
from dyngraph.jit._lists_kernels import items, pop, push

# A side scans only this many neighbours in its turn, so that a hub on one side cannot hold up the others.
_NEIGHBOURS_PER_TURN = 8


@tiny
def is_small_beside(state: TilesState, slot: int, node: int) -> bool:
    """Whether the node's neighbours in a core are found sooner from the core's members than from its own list."""
    return PROBE_COST * state.cores.members.heads[slot].length < degree(state.graph, node)


@tiny
def _side_of(state: TilesState, visit: int) -> int:
    visits = state.visits
    while visits[visit].side != visit:
        visits[visit].side = visits[visits[visit].side].side
        visit = visits[visit].side
    return visit


@tiny
def _enqueue(state: TilesState, side: int, first: int, last: int) -> None:
    queue = state.visits[side]
    if queue.first:
        state.visits[queue.last].next = first
    else:
        queue.first = first
    queue.last = last


@tiny
def _visit(state: TilesState, node: int, side: int, path: int) -> None:
    state.n_visits += 1
    state.nodes[node].visit, visit = state.n_visits, state.visits[state.n_visits]
    visit.node, visit.side, visit.path = node, side, path
    visit.next, visit.scanned, visit.first, visit.part = 0, 0, 0, NONE
    _enqueue(state, side, state.n_visits, state.n_visits)


@hot
def _seed(state: TilesState, node: int, slot: int, unchecked: int, seed_in: int) -> int:
    """Seed the node if the core holds it. Else return the cores of ``seed_in`` that do, which need their own search."""
    word = word_of(state.cores, node, slot >> 6)
    if not word & bit_of(slot):
        return word & seed_in
    node = climb(state, node, slot >> 6, word & unchecked)
    if not state.nodes[node].visit:
        _visit(state, node, state.n_visits + 1, word_of(state.cores, node, slot >> 6))
        push(state.sides, state.n_visits)
    return 0


@hot
def _add_seeds(state: TilesState, u: int, v: int, slot: int, unchecked: int) -> int:
    """Seed a core's search. Returns the other cores of its block that may have further seeds."""
    state.sides.size = 0
    unlike = _seed(state, u, slot, unchecked, -1) | _seed(state, v, slot, unchecked, -1)
    for i in range(state.leavers.size):
        leaver, lost = state.leavers.values[i], state.lost[i]
        if not lost & bit_of(slot):
            unlike |= lost
        elif is_small_beside(state, slot, leaver):
            unlike |= lost
            for node in items(state.cores.members, slot):
                if is_adjacent(state.graph, node, leaver):
                    _seed(state, node, slot, unchecked, 0)
        else:
            for node in items(state.graph.neighbours, leaver):
                unlike |= _seed(state, node, slot, unchecked, lost)
    return unlike


@hot
def _meet(state: TilesState, a: int, b: int) -> int:
    """Join the sides of two visits to adjacent nodes. Returns the cores in which they are now known to meet."""
    visits, side, other = state.visits, _side_of(state, a), _side_of(state, b)
    if side == other:
        return -1
    visits[other].side = side
    _enqueue(state, side, visits[other].first, visits[other].last)
    state.n_open -= 1
    return visits[a].path & visits[b].path


@hot
def _search(state: TilesState, slot: int) -> int:
    """Grow the sides until one is left. Returns the cores that hold all the paths by which they met."""
    visits, sides = state.visits, state.sides
    state.n_open, turn, connected = sides.size, 0, -1
    for i in range(sides.size):  # seeds are often adjacent, and then no search is needed
        for k in range(min(i, _NEIGHBOURS_PER_TURN)):
            if is_adjacent(state.graph, visits[k + 1].node, visits[i + 1].node):
                connected &= _meet(state, k + 1, i + 1)
    while state.n_open > 1:
        turn = turn + 1 if turn + 1 < sides.size else 0
        side = sides.values[turn]
        queue = visits[side]
        if queue.side != side or not queue.first:
            sides.values[turn] = pop(sides)
            continue
        visit = visits[queue.first]
        neighbours = items(state.graph.neighbours, visit.node)
        stop = min(visit.scanned + _NEIGHBOURS_PER_TURN, len(neighbours))
        for node in part(neighbours, visit.scanned, stop - visit.scanned):
            word = word_of(state.cores, node, slot >> 6)
            if not word & bit_of(slot):
                continue
            earlier = state.nodes[node].visit
            if not earlier:
                _visit(state, node, side, visit.path & word)
            elif visits[earlier].side != side:
                connected &= _meet(state, queue.first, earlier)
        visit.scanned = stop
        if stop == len(neighbours):
            queue.first = visit.next
            if not queue.first and state.n_open > 1:
                queue.part = add_core(state.cores)
                state.n_open -= 1
                connected = 0
    return connected


@hot
def _carve(state: TilesState, slot: int) -> None:
    """Move each exhausted side to its own core. The largest part goes on under the provisional id."""
    cores, largest = state.cores, slot
    for visit in range(1, state.n_visits + 1):
        node, piece = state.visits[visit].node, state.visits[_side_of(state, visit)].part
        if piece != NONE:
            leave(cores, node, slot >> 6, bit_of(slot))
            join(cores, node, piece >> 6, bit_of(piece))
            cores.slots[piece].most_shared = cores.slots[slot].most_shared
            suspect(state, piece)
            if largest == slot or cores.slots[piece].length > cores.slots[largest].length:
                largest = piece
    suspect(state, slot)
    if cores.slots[largest].length > cores.slots[slot].length:
        cores.slots[largest].parent, cores.slots[slot].parent = cores.slots[slot].parent, NONE


@hot
def split_where_cut(state: TilesState, u: int, v: int, block: int, unchecked: int) -> None:
    """Split those ``unchecked`` cores that the death of (u, v) and the going of ``state.leavers`` disconnected."""
    rest = unchecked
    while rest:  # drop the emptied cores first, since a split may reuse their slots
        slot, rest = take_lowest(block, rest)
        if state.cores.slots[slot].length == 0:
            unchecked ^= bit_of(slot)
    while unchecked:
        slot, unchecked = take_lowest(block, unchecked)
        unlike = _add_seeds(state, u, v, slot, unchecked | bit_of(slot))
        connected = _search(state, slot)
        unchecked &= ~connected | unlike  # near-equal cores mostly share both seeds and paths
        if not connected:
            _carve(state, slot)
        for visit in part(state.visits, 1, state.n_visits):
            state.nodes[visit.node].visit = 0
        state.n_visits = 0

"""Paths towards hubs. A core's nodes mostly climb to one hub, or to adjacent ones, which shows that they are joined."""

from dyngraph.communities._cores_kernels import word_of
from dyngraph.communities.tiles._state_kernels import TilesState
from dyngraph.graph._live_kernels import degree
from dyngraph.jit import part, tiny
from dyngraph.jit._lists_kernels import items

# Only this many of a node's neighbours are searched for the one of highest degree.
_MAX_SCANNED = 32
_LONGEST_CLIMB = 6
# Stands for the node itself among its neighbours. It is above every slot, so the node wins a tie of degrees.
_ITSELF = 0xFFFFFFFF


@tiny
def _highest_neighbour(state: TilesState, node: int, block: int, word: int) -> int:
    neighbours = items(state.graph.neighbours, node)
    best = int(degree(state.graph, node)) << 32 | _ITSELF
    for neighbour in part(neighbours, 0, min(len(neighbours), _MAX_SCANNED)):
        is_inside = word & ~word_of(state.cores, neighbour, block) == 0
        best = max(best, (int(degree(state.graph, neighbour)) << 32 | int(neighbour)) * int(is_inside))
    return node if best & _ITSELF == _ITSELF else best & _ITSELF


@tiny
def climb(state: TilesState, node: int, block: int, word: int) -> int:
    """Follow ever higher degrees inside all the cores of a word, and return where that ends."""
    for _ in range(_LONGEST_CLIMB):
        above = state.nodes[node].uphill
        if word & ~word_of(state.cores, above, block) or degree(state.graph, above) < degree(state.graph, node):
            above = state.nodes[node].uphill = _highest_neighbour(state, node, block, word)
        if above == node:
            break
        node = above
    return node

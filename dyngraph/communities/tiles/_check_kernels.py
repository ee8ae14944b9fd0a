"""Whether cores that were loaded keep the invariants of TILES. Their being connected is checked for every rule."""

from dyngraph.communities._cores_kernels import NONE, gather_all, gather_shared, take_gathered, word_of
from dyngraph.communities.tiles._absorb_kernels import container_of
from dyngraph.communities.tiles._death_kernels import leave_unsupported
from dyngraph.communities.tiles._state_kernels import TilesState
from dyngraph.graph._live_kernels import degree, find_common
from dyngraph.jit import hot, threaded
from dyngraph.jit._lists_kernels import contents

SOUND, NODE_WITHOUT_TRIANGLE, TRIANGLE_WITHOUT_CORE, NESTED_CORE = range(4)

# Listing all triangles can cost far more than loading. Beyond this many steps, evenly spaced edges stand for all.
_STEPS_PER_EDGE, _FREE_STEPS = 8, 1 << 22


@hot
def _has_node_without_triangle(state: TilesState) -> bool:
    cores = state.cores
    for node in range(len(state.nodes)):
        gather_all(cores, node)
        while cores.gathered.size:
            block, word = take_gathered(cores)
            if leave_unsupported(state, node, block, word):
                return True
    return False


@hot
def _are_triangles_in_cores(state: TilesState, u: int, v: int) -> bool:
    cores = state.cores
    find_common(state.graph, u, v)
    if state.graph.common.size:
        gather_shared(cores, u, v)
    blocks, n_covered = contents(cores.gathered), 0
    for z in contents(state.graph.common):
        for block in blocks:
            if cores.words[block] & word_of(cores, z, block):
                n_covered += 1
                break
    while cores.gathered.size:
        take_gathered(cores)
    return n_covered == state.graph.common.size


@threaded
def first_fault(state: TilesState) -> int:
    """Of a graph that was just loaded, and so has no dead edges. After a fault the state is of no further use."""
    graph, cores, n_steps = state.graph, state.cores, 0
    if _has_node_without_triangle(state):
        return NODE_WITHOUT_TRIANGLE
    for edge in graph.edges[1 : graph.n_slots]:
        n_steps += min(degree(graph, edge.u), degree(graph, edge.v))
    for slot in range(1, graph.n_slots, 1 + n_steps // (_STEPS_PER_EDGE * graph.n_slots + _FREE_STEPS)):
        if not _are_triangles_in_cores(state, graph.edges[slot].u, graph.edges[slot].v):
            return TRIANGLE_WITHOUT_CORE
    for slot in range(cores.n_slots):
        if cores.slots[slot].length and container_of(cores, slot) != NONE:
            return NESTED_CORE
    return SOUND

"""The birth rule: an edge that closes triangles extends every core that it reaches, or founds one."""

from dyngraph.communities._cores_kernels import bit_of, found, gather, gather_shared, join, take_gathered
from dyngraph.communities.tiles._state_kernels import TilesState
from dyngraph.graph._lists_kernels import push
from dyngraph.graph._live_kernels import find_common
from dyngraph.jit import hot, tiny


@tiny
def _admit(state: TilesState, node: int, block: int, word: int) -> None:
    n_joins = join(state.cores, node, block, word)
    state.n_joins += n_joins
    if n_joins and not state.nodes[node].has_joined:
        state.nodes[node].has_joined = True
        push(state.joiners, node)


@hot
def before_birth(state: TilesState, u: int, v: int) -> None:
    graph, cores = state.graph, state.cores
    find_common(graph, u, v)
    common = graph.common.values[: graph.common.size]
    if len(common) == 0:
        return

    gather_shared(cores, u, v)
    for z in common:
        gather_shared(cores, u, z)
        gather_shared(cores, v, z)
    if cores.gathered.size == 0:
        slot = found(cores)
        gather(cores, slot >> 6, bit_of(slot))

    while cores.gathered.size:
        block, reached = take_gathered(cores)
        _admit(state, u, block, reached)
        _admit(state, v, block, reached)
        for z in common:
            _admit(state, z, block, reached)

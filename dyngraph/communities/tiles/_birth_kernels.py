"""The birth rule: an edge that closes triangles extends every core that it reaches, or founds one."""

from dyngraph.communities._cores_kernels import (
    bit_of,
    found,
    gather_all,
    gather_shared,
    join,
    n_blocks,
    take_gathered,
    word_of,
)
from dyngraph.communities.tiles._state_kernels import TilesState
from dyngraph.graph._lists_kernels import push
from dyngraph.graph._live_kernels import find_common
from dyngraph.jit import Int32s, hot


@hot
def _admit_all(state: TilesState, u: int, v: int, common: Int32s, block: int, word: int) -> None:
    for i in range(-2, len(common)):
        node = common[i] if i >= 0 else u if i == -2 else v
        if word & ~word_of(state.cores, node, block):
            state.n_joins += join(state.cores, node, block, word)
            if not state.nodes[node].has_joined:
                state.nodes[node].has_joined = True
                push(state.joiners, node)


@hot
def before_birth(state: TilesState, u: int, v: int) -> None:
    graph, cores = state.graph, state.cores
    find_common(graph, u, v)
    common = graph.common.values[: graph.common.size]
    if len(common) == 0:
        return

    # The blocks in which a core may be reached. A hub can be in too many to go through.
    few, many = (u, v) if n_blocks(cores, u) <= n_blocks(cores, v) else (v, u)
    gather_all(cores, few)
    if n_blocks(cores, many) <= 4:
        gather_all(cores, many)
    else:
        for z in common:
            gather_shared(cores, many, z)

    any_reached = False
    while cores.gathered.size:
        block = take_gathered(cores)[0]
        with_u, with_v, with_any, with_all = word_of(cores, u, block), word_of(cores, v, block), 0, -1
        for z in common:
            with_z = word_of(cores, z, block)
            with_any |= with_z
            with_all &= with_z
        reached = (with_u & with_v) | ((with_u | with_v) & with_any)
        any_reached |= reached != 0
        if reached & ~(with_u & with_v & with_all):
            _admit_all(state, u, v, common, block, reached)
    if not any_reached:
        slot = found(cores)
        _admit_all(state, u, v, common, slot >> 6, bit_of(slot))

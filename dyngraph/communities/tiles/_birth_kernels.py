"""The birth rule: an edge that closes triangles extends every core that it reaches, or founds one."""

from dyngraph.communities._cores_kernels import (
    bit_of,
    gather_further,
    gather_further_shared,
    has_further,
    n_further,
    take_gathered,
    take_lowest,
    word_of,
)
from dyngraph.communities._editing_kernels import add_core
from dyngraph.communities.tiles._state_kernels import TilesState, admit
from dyngraph.graph._live_kernels import find_common
from dyngraph.jit import Int32s, hot, tiny
from dyngraph.jit._lists_kernels import contents, push


@hot
def _admit_all(state: TilesState, u: int, v: int, common: Int32s, block: int, word: int) -> None:
    for i in range(-2, len(common)):
        admit(state, common[i] if i >= 0 else u if i == -2 else v, block, word)
    while word and state.merge_overlap < 1:
        slot, word = take_lowest(block, word)
        push(state.grown, slot)


@tiny
def _extend_reached(state: TilesState, u: int, v: int, common: Int32s, block: int) -> int:
    """Returns the cores of the block that the edge reaches."""
    cores = state.cores
    with_u, with_v, with_any, with_all = word_of(cores, u, block), word_of(cores, v, block), 0, -1
    if not with_u | with_v:
        return 0
    for z in common:
        with_z = word_of(cores, z, block)
        with_any |= with_z
        with_all &= with_z
    reached = (with_u & with_v) | ((with_u | with_v) & with_any)
    if reached & ~(with_u & with_v & with_all):
        _admit_all(state, u, v, common, block, reached)
    return reached


@hot
def _extend_further(state: TilesState, u: int, v: int, common: Int32s) -> int:
    cores, reached = state.cores, 0
    few, many = (u, v) if n_further(cores, u) <= n_further(cores, v) else (v, u)
    gather_further(cores, few)
    if n_further(cores, many) <= 4:
        gather_further(cores, many)
    else:  # a hub can be in too many blocks to go through
        for z in common:
            gather_further_shared(cores, many, z)
    while cores.gathered.size:
        reached |= _extend_reached(state, u, v, common, take_gathered(cores)[0])
    return reached


@hot
def before_birth(state: TilesState, u: int, v: int) -> None:
    graph, cores = state.graph, state.cores
    find_common(graph, u, v)
    common = contents(graph.common)
    if len(common) == 0:
        return
    reached = _extend_further(state, u, v, common) if has_further(cores) else 0
    for block in range(cores.n_first):
        reached |= _extend_reached(state, u, v, common, block)
    if not reached:
        slot = add_core(cores)
        _admit_all(state, u, v, common, slot >> 6, bit_of(slot))

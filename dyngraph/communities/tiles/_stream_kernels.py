"""Apply events to the graph, and the TILES rules to each birth and death."""

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities.tiles._absorb_kernels import absorb
from dyngraph.communities.tiles._birth_kernels import before_birth
from dyngraph.communities.tiles._death_kernels import after_death
from dyngraph.communities.tiles._state_kernels import TilesState, reserve_nodes
from dyngraph.graph._live_kernels import find_edge, link, next_expired, sight, unlink
from dyngraph.jit import Int32s, Int64s, hot, threaded

# Absorbing costs about as much as there are cores, and each nested core left alone repeats every join.
JOINS_PER_CORE_BEFORE_ABSORBING = 32


@hot
def _apply(state: TilesState, us: Int32s, vs: Int32s, times: Int64s, ops: NDArray[np.int8], until: int) -> int:
    graph, cores = state.graph, state.cores
    i = n_expired = 0
    while True:  # a turn kills an expired edge if there is one, and else takes an event
        doomed = next_expired(graph, times[i] if i < len(times) else until)
        if doomed:
            n_expired += 1
        elif i == len(times):
            return n_expired
        else:
            u, v = us[i], vs[i]
            slot = find_edge(graph, u, v)
            if u == v:
                graph.n_self_loops += 1
            elif ops[i] < 0:
                doomed = slot
                graph.n_absent_removals += int(slot == 0)
            else:
                if not slot:
                    before_birth(state, u, v)
                    slot = link(graph, u, v)
                    if state.n_joins > JOINS_PER_CORE_BEFORE_ABSORBING * (cores.n_slots - cores.free.size + 8):
                        absorb(state)
                sight(graph, slot, times[i])
            i += 1
        if doomed:
            u, v = unlink(graph, doomed)
            after_death(state, u, v)


@threaded
def apply(
    state: TilesState,
    n_nodes: int,
    us: Int32s,
    vs: Int32s,
    times: Int64s,
    ops: NDArray[np.int8],
    start: int,
    stop: int,
    until: int,
    settle: bool,
) -> tuple[int, int, int]:
    """See ``Tracker._apply``."""
    if n_nodes > len(state.nodes):
        reserve_nodes(state, n_nodes)
    n_expired = _apply(state, us[start:stop], vs[start:stop], times[start:stop], ops[start:stop], until)
    if settle:
        absorb(state)
    edges = state.graph.edges
    return n_expired, state.graph.index.size, edges[edges[0].newer].seen

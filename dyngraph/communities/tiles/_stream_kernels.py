"""Apply events to the graph, and the TILES rules to each birth and death."""

from dyngraph.communities.tiles._absorb_kernels import absorb
from dyngraph.communities.tiles._birth_kernels import before_birth
from dyngraph.communities.tiles._death_kernels import after_death
from dyngraph.communities.tiles._state_kernels import TilesState, reserve_nodes
from dyngraph.graph._live_kernels import link, sight, unlink
from dyngraph.graph._turn_kernels import BIRTH, DEATH, DONE, EXPIRIES_PER_CALL, next_turn, status
from dyngraph.jit import Int8s, Int32s, Int64s, hot, threaded

# Absorbing costs about as much as there are cores, and each nested core left alone repeats every join.
_JOINS_PER_CORE, _LEAST_JOINS = 6, 1024


@hot
def _apply(state: TilesState, us: Int32s, vs: Int32s, times: Int64s, ops: Int8s, until: int) -> int:
    graph, cores, i = state.graph, state.cores, 0
    while True:
        turn, slot, i = next_turn(graph, us, vs, times, ops, i, until)
        if turn == DONE:
            return i
        if turn == DEATH:
            u, v = unlink(graph, slot)
            after_death(state, u, v)
            continue
        if turn == BIRTH:
            before_birth(state, us[i - 1], vs[i - 1])
            slot = link(graph, us[i - 1], vs[i - 1])
            if state.n_joins > _JOINS_PER_CORE * cores.n_cores + _LEAST_JOINS:
                absorb(state)
        sight(graph, slot, times[i - 1])


@threaded
def apply(
    state: TilesState,
    n_nodes: int,
    us: Int32s,
    vs: Int32s,
    times: Int64s,
    ops: Int8s,
    start: int,
    stop: int,
    until: int,
    settle: int,
) -> tuple[int, int, int, int]:
    """See ``Tracker._apply``."""
    if n_nodes > len(state.nodes):
        reserve_nodes(state, n_nodes)
    reached = start + _apply(state, us[start:stop], vs[start:stop], times[start:stop], ops[start:stop], until)
    if settle and state.graph.n_expired < EXPIRIES_PER_CALL:
        absorb(state)
    return status(state.graph, reached)

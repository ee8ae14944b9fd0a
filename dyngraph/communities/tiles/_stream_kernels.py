"""Apply events to the graph, and the TILES rules to each birth and death."""

from dyngraph.communities._replay_kernels import Replay, replay_with
from dyngraph.communities.tiles._absorb_kernels import absorb
from dyngraph.communities.tiles._birth_kernels import before_birth
from dyngraph.communities.tiles._death_kernels import after_death, dissolve_all
from dyngraph.communities.tiles._merge_kernels import merge
from dyngraph.communities.tiles._state_kernels import TilesState, reserve_nodes
from dyngraph.graph._live_kernels import link, unlink
from dyngraph.graph._turn_kernels import (
    BIRTH,
    DEATH,
    DONE,
    EXPIRIES_PER_CALL,
    EXTINCTION,
    Events,
    next_turn,
    sight_event,
    status,
)
from dyngraph.jit import hot, threaded

# Absorbing costs about as much as there are cores, and each nested core left alone repeats every join.
_JOINS_PER_CORE, _LEAST_JOINS = 6, 1024


@hot
def _apply(state: TilesState, events: Events, i: int, stop: int, until: int) -> int:
    graph, cores, us, vs = state.graph, state.cores, events.us, events.vs
    merges = state.merge_overlap < 1
    while True:
        if merges and state.joiners.size + state.suspects.size:
            merge(state)
        turn, slot, i = next_turn(graph, events, i, stop, until)
        if turn == DONE:
            return i
        if turn == EXTINCTION and cores.n_cores:
            dissolve_all(state)
        if turn >= DEATH:
            u, v = unlink(graph, slot)
            after_death(state, u, v)
            continue
        if turn == BIRTH:
            before_birth(state, us[i - 1], vs[i - 1])
            slot = link(graph, us[i - 1], vs[i - 1])
            if state.n_joins > _JOINS_PER_CORE * cores.n_cores + _LEAST_JOINS and not merges:
                absorb(state)
        sight_event(graph, slot, events, i - 1)


@threaded
def apply(
    state: TilesState, n_nodes: int, events: Events, start: int, stop: int, until: int, reason: int
) -> tuple[int, int, int, int]:
    """See ``Rule.apply``."""
    if n_nodes > len(state.nodes):
        reserve_nodes(state, n_nodes)
    reached = _apply(state, events, start, stop, until)
    if reason and state.graph.n_expired < EXPIRIES_PER_CALL:
        absorb(state)
    return status(state.graph, start, reached)


@threaded
def replay_rows(state: TilesState, replay: Replay, n_nodes: int) -> tuple[int, int]:
    return replay_with(apply, state, replay, n_nodes)


@threaded
def count_memberships(state: TilesState, limit: int) -> int:
    """Exactly, if they are over the limit. Below it, cores that are still to be absorbed may count."""
    if state.cores.n_memberships > limit and state.merge_overlap == 1:
        absorb(state)
    return state.cores.n_memberships

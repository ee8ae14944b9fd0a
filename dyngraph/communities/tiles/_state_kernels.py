"""What the TILES rules keep beside the graph and the cores."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._cores_kernels import reserve_nodes as reserve_core_nodes
from dyngraph.graph._lists_kernels import Stack, new_stack, push
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph._live_kernels import reserve_nodes as reserve_graph_nodes
from dyngraph.jit import Struct, array_of, grown, kernel, record, tiny

NODE = record(
    p=np.int32,  # (node, p, q) is a live triangle, or p is 0
    q=np.int32,
    uphill=np.int32,  # a neighbour of higher degree when last looked for, the node itself if none, or 0
    has_joined=np.bool_,  # a core, since the last absorbing
    lost=np.int64,  # the cores that the node has just left, in the block under repair
)
VISIT = record(
    side=np.int32,  # 0 if not visited; else leads, as in union-find, to the seed that stands for its side
    next=np.int32,  # in its side's queue
    scanned=np.int32,  # how many of its neighbours
    first=np.int32,  # of the queue, in a seed that stands for a side; 0 once the side is exhausted
    last=np.int32,
    part=np.int32,  # in such a seed: the slot of the core that its side becomes
    path=np.int64,  # the cores that hold the whole path from a seed to here
)


class TilesState(Struct):
    graph: Graph
    cores: Cores
    nodes: Annotated[NDArray[Any], array_of(NODE)]
    visits: Annotated[NDArray[Any], array_of(VISIT)]

    joiners: Stack
    n_joins: int  # since the last absorbing
    suspects: Stack
    last_tried: int  # of the first slots, for a large core

    leavers: Stack
    sides: Stack
    n_open: int  # sides that have neither met another nor been exhausted
    visited: Stack


@kernel
def new_state(graph: Graph, cores: Cores) -> TilesState:
    state = TilesState()
    state.graph, state.cores = graph, cores
    state.nodes, state.visits = np.zeros(0, NODE), np.zeros(0, VISIT)
    state.joiners, state.suspects = new_stack(), new_stack()
    state.leavers, state.sides, state.visited = new_stack(), new_stack(), new_stack()
    return state


@kernel
def reserve_nodes(state: TilesState, n_nodes: int) -> None:
    state.nodes = grown(state.nodes, n_nodes)
    state.visits = grown(state.visits, len(state.nodes))
    reserve_graph_nodes(state.graph, len(state.nodes))
    reserve_core_nodes(state.cores, len(state.nodes))


@tiny
def suspect(state: TilesState, slot: int) -> None:
    """Note that a core may now lie inside another."""
    if not state.cores.slots[slot].suspect:
        state.cores.slots[slot].suspect = True
        push(state.suspects, slot)

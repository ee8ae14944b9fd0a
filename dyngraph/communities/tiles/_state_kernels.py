"""What the TILES rules keep beside the graph and the cores."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import Cores, word_of
from dyngraph.communities._cores_kernels import reserve_nodes as reserve_core_nodes
from dyngraph.communities._editing_kernels import join
from dyngraph.graph._ids_kernels import Ids
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph._live_kernels import reserve_nodes as reserve_graph_nodes
from dyngraph.jit import Bytes, Int64s, Struct, array_of, blank, grown, kernel, record, tiny
from dyngraph.jit._lists_kernels import Stack, new_stack, push

NODE = record(
    p=np.int32,  # (node, p, q) is a live triangle, or p is 0
    q=np.int32,
    uphill=np.int32,  # a neighbour of higher degree when last looked for, the node itself if none, or 0
    visit=np.int32,  # in the search under way, or 0
)
VISIT = record(
    node=np.int32,
    side=np.int32,  # leads, as in union-find, to the visit of the seed that stands for its side
    next=np.int32,  # in its side's queue
    scanned=np.int32,  # how many of its neighbours
    first=np.int32,  # of the queue, in a seed that stands for a side; 0 once the side is exhausted
    last=np.int32,
    part=np.int32,  # in such a seed: the slot of the core that its side becomes
    path=np.int64,  # the cores that hold the whole path from a seed to here
)


class TilesState(Struct):
    ids: Ids
    graph: Graph
    cores: Cores
    nodes: Annotated[NDArray[Any], array_of(NODE)]
    visits: Annotated[NDArray[Any], array_of(VISIT)]  # from 1; it has room for every node

    joiners: Stack  # nodes that joined a core since the last absorbing
    has_joined: Bytes
    n_joins: int  # since the last absorbing
    suspects: Stack
    merge_overlap: float
    grown: Stack  # with that under 1: the cores that the joiners joined, and perhaps some more
    last_tried: int  # of the first slots, for a large core

    leavers: Stack  # nodes that have just left cores of the block under repair
    lost: Int64s  # those cores, for each
    sides: Stack
    n_open: int  # sides that have neither met another nor been exhausted
    n_visits: int


@kernel
def new_state(ids: Ids, graph: Graph, cores: Cores, merge_overlap: float) -> TilesState:
    state = TilesState()
    state.ids, state.graph, state.cores, state.merge_overlap = ids, graph, cores, merge_overlap
    state.nodes, state.visits = np.zeros(0, NODE), np.zeros(0, VISIT)
    state.joiners, state.suspects, state.grown = new_stack(), new_stack(), new_stack()
    state.leavers, state.sides = new_stack(), new_stack()
    state.has_joined, state.lost = np.zeros(0, np.uint8), np.zeros(0, np.int64)
    return state


@kernel
def reserve_nodes(state: TilesState, n_nodes: int) -> None:
    state.nodes = grown(state.nodes, n_nodes)
    state.has_joined = grown(state.has_joined, len(state.nodes))
    state.visits, state.lost = blank(state.visits, len(state.nodes)), blank(state.lost, len(state.nodes))
    reserve_graph_nodes(state.graph, len(state.nodes))
    reserve_core_nodes(state.cores, len(state.nodes))


@tiny
def suspect(state: TilesState, slot: int) -> None:
    """Note that a core may now lie inside another."""
    if not state.cores.slots[slot].suspect:
        state.cores.slots[slot].suspect = True
        push(state.suspects, slot)


@tiny
def admit(state: TilesState, node: int, block: int, word: int) -> None:
    """Put a node in the cores of a word, and note that other cores may now lie inside those."""
    if word & ~word_of(state.cores, node, block):
        state.n_joins += join(state.cores, node, block, word)
        if not state.has_joined[node]:
            state.has_joined[node] = 1
            push(state.joiners, node)

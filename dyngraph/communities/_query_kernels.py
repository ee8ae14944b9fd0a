"""Reading and rewriting the cores from Python."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import (
    FIRST_BLOCKS,
    Cores,
    first_words,
    gather,
    gather_all,
    gather_further,
    has_further,
    holds,
    published,
    take_gathered,
    take_lowest,
    word_of,
)
from dyngraph.communities._editing_kernels import tidy
from dyngraph.communities._journal_kernels import CORE_ROW
from dyngraph.communities._lifecycle_kernels import current_id
from dyngraph.communities._survey_kernels import peripheries
from dyngraph.graph._live_kernels import Graph, degree, find_common, find_edge, stored_weight
from dyngraph.jit import Bytes, Int32s, Int64s, count_bits, hot, kernel, threaded
from dyngraph.jit._lists_kernels import items, new_stack, push
from dyngraph.jit.lanes import store


@kernel
def live_cores(cores: Cores) -> NDArray[Any]:
    rows, count = np.zeros(cores.n_cores, CORE_ROW), 0
    for slot in range(cores.n_slots):
        if cores.slots[slot].length:
            row = rows[count]
            row.slot, row.id, row.length = slot, current_id(cores, slot), cores.slots[slot].length
            count += 1
    return rows


@threaded
def live_members(graph: Graph, cores: Cores, rows: NDArray[Any]) -> tuple[Int32s, tuple[Int64s, Int32s]]:
    """The members of some ``live_cores`` end to end, with their starts put in the rows; and their peripheries."""
    members = new_stack()
    for row in rows:
        tidy(cores, row.slot)
        row.start = members.size
        for node in items(cores.members, row.slot):
            push(members, node)
    return members.values, peripheries(graph.neighbours, rows, members.values, cores.marked)


@kernel
def edges_at(graph: Graph, nodes: Int32s) -> tuple[Int32s, Int32s, Int64s]:
    count = 0
    for node in nodes:
        count += degree(graph, node)
    u, v, weights, at = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.int64), 0
    for node in nodes:
        for neighbour in items(graph.neighbours, node):
            u[at], v[at], weights[at] = node, neighbour, stored_weight(graph, find_edge(graph, node, neighbour))
            at += 1
    return u, v, weights


@hot
def _gather_communities(graph: Graph, cores: Cores, node: int, n_blocks: int) -> None:
    """Those with the node in their core or periphery. Peripheries beyond the first ``n_blocks`` may be left out."""
    if n_blocks and cores.n_first:
        near = first_words(cores, node)
        for neighbour in items(graph.neighbours, node):
            near = near | first_words(cores, neighbour)
        store(cores.words, 0, near)
        for block in range(FIRST_BLOCKS):
            word, cores.words[block] = cores.words[block], 0
            gather(cores, block, word)
    if n_blocks > FIRST_BLOCKS and has_further(cores):
        for neighbour in items(graph.neighbours, node):
            gather_further(cores, neighbour)
    gather_all(cores, node)


@hot
def relation_of(graph: Graph, cores: Cores, u: int, v: int, near: Int64s) -> tuple[int, ...]:
    """See ``Relation``. The common neighbours stay in ``graph.common``. ``near`` has two words for each block."""
    # The node with fewer neighbours comes first, since its communities often show that the other's need no search.
    few, many = (u, v) if degree(graph, u) <= degree(graph, v) else (v, u)
    _gather_communities(graph, cores, few, len(cores.words))
    n_near, n_blocks, cores_few = cores.gathered.size, 0, 0
    for i in range(n_near):
        block, word = take_gathered(cores)
        near[2 * i], near[2 * i + 1], n_blocks = block, word, max(n_blocks, block + 1)
        cores_few += count_bits(word_of(cores, few, block))
    _gather_communities(graph, cores, many, n_blocks)
    both_core = one_core = both_periphery = cores_many = 0
    for i in range(n_near):
        block = near[2 * i]
        near_both = near[2 * i + 1] & cores.words[block]
        if near_both:
            with_u, with_v = word_of(cores, u, block), word_of(cores, v, block)
            both_core += count_bits(with_u & with_v)
            one_core += count_bits(near_both & (with_u ^ with_v))
            both_periphery += count_bits(near_both & ~(with_u | with_v))
    while cores.gathered.size:
        cores_many += count_bits(word_of(cores, many, take_gathered(cores)[0]))
    cores_u, cores_v = (cores_few, cores_many) if few == u else (cores_many, cores_few)
    find_common(graph, u, v)
    weight, degree_u, degree_v = stored_weight(graph, find_edge(graph, u, v)), degree(graph, u), degree(graph, v)
    return weight, degree_u, degree_v, graph.common.size, cores_u, cores_v, both_core, one_core, both_periphery


@kernel
def relation(graph: Graph, cores: Cores, u: int, v: int) -> tuple[int, ...]:
    return relation_of(graph, cores, u, v, np.empty(2 * len(cores.words), np.int64))


@kernel
def memberships(graph: Graph, cores: Cores, node: int) -> Int64s:
    """For each of a node's communities, twice its id, plus 1 if the node is only in its periphery."""
    _gather_communities(graph, cores, node, len(cores.words))
    codes, count = np.empty(64 * cores.gathered.size, np.int64), 0
    while cores.gathered.size:
        block, word = take_gathered(cores)
        while word:
            slot, word = take_lowest(block, word)
            codes[count] = 2 * current_id(cores, slot) + int(not holds(cores, slot, node))
            count += 1
    return codes[:count]


@kernel
def needed_nodes(graph: Graph, cores: Cores, n_slots: int) -> Bytes:
    """Nodes that have an edge, or that the next window's matching will meet in a published core."""
    needed = np.zeros(n_slots, np.uint8)
    for node in range(min(n_slots, len(graph.known_neighbour))):
        needed[node] = degree(graph, node) > 0
    for slot in range(cores.n_slots):
        for node in published(cores, slot):
            needed[node] = 1
    return needed

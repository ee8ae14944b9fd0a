"""A cache of the busiest nodes' neighbours as rows of bits, in which asking for one is a single read.

A row is kept true as edges come and go. When the cache is full and has missed for long enough, it starts afresh, so it
follows the stream's hubs. Row 0 stands for none; what is written to it is never read.
"""

import numpy as np

from dyngraph.jit import Int32s, Int64s, Struct, grown, hot, kernel, tiny
from dyngraph.jit._lists_kernels import Stack, new_stack, pop, push

# The cache has room for _LEAST_WORDS words, and one more for every _EDGES_PER_WORD edges.
_LEAST_WORDS, _EDGES_PER_WORD = 1 << 16, 4
_WORDS_PER_NEIGHBOUR = 8  # a row sparser than this is not worth clearing
# A full cache is reset once its misses have cost this many times what a reset does.
_MISS_COST_PER_RESET = 8


class Rows(Struct):
    words: Int64s
    width: int
    starts: Int32s  # by node, in words
    owners: Stack
    missed: int


@kernel
def new_rows() -> Rows:
    rows = Rows()
    rows.words, rows.starts, rows.owners = np.zeros(1, np.int64), np.zeros(0, np.int32), new_stack()
    return rows


@kernel
def _reset(rows: Rows, n_edges: int) -> None:
    while rows.owners.size:
        rows.starts[pop(rows.owners)] = 0
    rows.width, rows.missed = len(rows.starts) // 64 + 1, 0
    n_words = min(_LEAST_WORDS + n_edges // _EDGES_PER_WORD, rows.width * (len(rows.starts) + 1))
    if n_words > len(rows.words):
        rows.words = np.empty(n_words, np.int64)


@kernel
def reserve_rows(rows: Rows, n_nodes: int, n_edges: int) -> None:
    rows.starts = grown(rows.starts, n_nodes)
    _reset(rows, n_edges)


@tiny
def flip(rows: Rows, node: int, neighbour: int) -> None:
    start = rows.starts[node]
    rows.words[start + (neighbour >> 6) * int(start != 0)] ^= np.int64(1) << (neighbour & 63)


@tiny
def bit_at(words: Int64s, start: int, neighbour: int) -> int:
    return words[start + (neighbour >> 6)] >> (neighbour & 63) & 1


@hot
def request_row(rows: Rows, node: int, neighbours: Int32s, cost: int, n_edges: int) -> int:
    """Where the node's new row starts, or 0 if it gets none. ``cost`` is that of doing without."""
    if rows.width > _WORDS_PER_NEIGHBOUR * len(neighbours):
        return 0
    start = 1 + rows.owners.size * rows.width
    if start + rows.width > len(rows.words):
        rows.missed += cost
        if rows.missed > _MISS_COST_PER_RESET * (len(rows.words) + n_edges):
            _reset(rows, n_edges)
        return 0
    push(rows.owners, node)
    rows.starts[node] = start
    for k in range(rows.width):
        rows.words[start + k] = 0
    for neighbour in neighbours:
        flip(rows, node, neighbour)
    return start

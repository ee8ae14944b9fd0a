"""node2vec: a vector for each node, learnt from walks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.analysis._skipgram_kernels import NEGATIVES, train
from dyngraph.analysis.walks import Walks, require_counts
from dyngraph.errors import InputError
from dyngraph.io import PathLike, whole_file, write_table
from dyngraph.jit.lanes import FLOAT_LANES, aligned_zeros
from dyngraph.threads import in_threads

FIRST_RATE, LAST_RATE = 0.03, 0.0001
NOISE_POWER = 0.75
_NOISE_ENTRIES_PER_NODE = 8
_DRAWS_PER_NODE = 3200  # of negatives, over all its steps. With few steps each must draw more, or noise shows.


@dataclass(frozen=True, repr=False, eq=False)
class Embedding:
    """``vectors`` has a row for each of the sorted ``nodes``. ``embedding[node]`` is one of them."""

    nodes: list[Any]
    vectors: NDArray[np.float32]

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {node: at for at, node in enumerate(self.nodes)}

    def __getitem__(self, node: Any) -> NDArray[np.float32]:
        return self.vectors[self._places[node]]

    def to_arrow(self) -> pa.Table:
        """Columns ``node``, ``x0``, ``x1``, ..."""
        return pa.table({"node": self.nodes, **{f"x{at}": column for at, column in enumerate(self.vectors.T)}})

    def save(self, path: PathLike) -> None:
        """As a table if the name ends in ``.parquet``, ``.arrow``, ``.tsv`` or ``.csv``; else as word2vec text."""
        with whole_file(path) as file:
            if {".parquet", ".arrow", ".tsv", ".csv"} & set(Path(path).suffixes):
                write_table(file, self.to_arrow())
                return
            if odd := [node for node in self.nodes if str(node).split() != [str(node)]]:
                raise InputError(f"word2vec text cannot hold the id {odd[0]!r}, which has a space; write .parquet")
            with pa.output_stream(file) as text:
                text.write("{} {}\n".format(*self.vectors.shape).encode())
                pattern = "%s" + " %.9g" * self.vectors.shape[1] + "\n"
                for node, vector in zip(self.nodes, self.vectors, strict=True):
                    text.write((pattern % (node, *vector.tolist())).encode())

    def __repr__(self) -> str:
        return "<Embedding: {:,} nodes, {} dimensions>".format(*self.vectors.shape)


def node2vec(
    graph: Any,
    dim: int = 64,
    walk_length: int = 20,
    walks_per_node: int = 10,
    window: int = 10,
    p: float = 1,
    q: float = 1,
    seed: int = 0,
    *,
    weight: str | None = None,
    epochs: int = 1,
    threads: int | None = None,
    repeatable: bool = True,
    progress: Callable[[int], object] | None = None,
) -> Embedding:
    """Learn node vectors by skip-gram with negative sampling, over ``Walks`` (Grover and Leskovec, KDD 2016).

    Walks are made while earlier ones are learnt from, so memory is linear in the graph. A node's vector is the sum of
    its two, as a word and as a context. An isolated node keeps its small, random first one.

    Parameters
    ----------
    graph, walk_length, walks_per_node, p, q, weight
        As for ``Walks``.
    repeatable
        One thread learns, so a seed gives the same vectors with any number of ``threads``. Otherwise all of them
        learn at once, which is faster on many cores.
    progress
        Called with the number of walks just learnt from.

    Examples
    --------
    >>> node2vec([(1, 2), (2, 3)], dim=8)
    <Embedding: 3 nodes, 8 dimensions>
    """
    require_counts(1, dim=dim, window=window, epochs=epochs)
    walks = Walks(graph, walk_length, walks_per_node, p, q, seed, weight=weight, threads=threads)
    nodes, width, rng = walks.nodes, -(-dim // FLOAT_LANES) * FLOAT_LANES, np.random.default_rng(seed)
    vectors, contexts = (aligned_zeros(len(nodes) * width, np.float32) for _ in range(2))
    result = vectors.reshape(len(nodes), width)[:, :dim]
    result[:] = (2 * rng.random(result.shape, np.float32) - 1) / dim
    noise, reach = _noise_table(walks.strengths, walk_length), min(window, walk_length)
    n_drawn = int(np.clip(_DRAWS_PER_NODE // (walk_length * walks_per_node * epochs), NEGATIVES, 16))

    def numbered_blocks() -> Iterator[tuple[int, NDArray[np.int32]]]:
        first = 0
        for _ in range(epochs):
            for block in walks.blocks():
                yield first, block
                first += len(block)

    def learn(task: tuple[int, NDArray[np.int32]]) -> int:
        first, block = task
        rates = np.interp(first + np.arange(len(block)), [0, epochs * len(walks)], [FIRST_RATE, LAST_RATE])
        train(block, vectors, contexts, int(width), noise, int(reach), n_drawn, rates, ~int(seed), first)
        return len(block)

    for n_walks in in_threads(learn, numbered_blocks(), 1 if repeatable else threads):
        if progress:
            progress(n_walks)
    return Embedding(nodes, result + contexts.reshape(len(nodes), width)[:, :dim])


def _noise_table(strengths: NDArray[Any], walk_length: int) -> NDArray[np.int32]:
    """word2vec counts words first. A node's visits can be foreseen: its own starts, and its share of the steps."""
    if not strengths.any():
        return np.zeros(1, np.int32)
    odds = ((strengths > 0) + (walk_length - 1) * strengths / strengths[strengths > 0].mean()) ** NOISE_POWER
    size = max(_NOISE_ENTRIES_PER_NODE * len(odds), 1 << 14)
    return np.searchsorted(odds.cumsum(), (np.arange(size) + 0.5) * (odds.sum() / size)).astype(np.int32)

"""Skip-gram's two matrices, and how they are trained on walks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dyngraph.analysis._skipgram_kernels import NEGATIVES, train
from dyngraph.analysis.walks import Walks
from dyngraph.jit.lanes import FLOAT_LANES, aligned_zeros
from dyngraph.threads import in_threads

FIRST_RATE, LAST_RATE = 0.03, 0.0001
NOISE_POWER = 0.75
_NOISE_ENTRIES_PER_NODE = 8
_DRAWS_PER_NODE = 3200  # of negatives, over all its steps. With few steps each must draw more, or noise shows.

# The shape is (2, nodes, width): each node's vector as a word and as a context, padded with zeros to whole lanes.
type Matrices = NDArray[np.float32]


def zero_matrices(n_nodes: int, dim: int) -> Matrices:
    width = -(-dim // FLOAT_LANES) * FLOAT_LANES
    return aligned_zeros(2 * n_nodes * width, np.float32).reshape(2, n_nodes, width)


def first_words(n_nodes: int, dim: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Words start small and random, as in word2vec. Contexts start at zero."""
    return ((2 * rng.random((n_nodes, dim), np.float32) - 1) / dim).astype(np.float32, copy=False)


@dataclass(frozen=True)
class SkipGram:
    """The arguments of one call of ``node2vec`` that say how to learn."""

    dim: int
    walk_length: int
    walks_per_node: int
    window: int
    epochs: int
    seed: int
    threads: int | None
    progress: Callable[[int], object] | None

    def fresh(self, walks: Walks) -> Matrices:
        """Matrices that have learnt from these walks and nothing else."""
        matrices = zero_matrices(len(walks._graph), self.dim)
        matrices[0, :, : self.dim] = first_words(len(walks._graph), self.dim, np.random.default_rng(self.seed))
        self.train(matrices, walks)
        return matrices

    def train(self, matrices: Matrices, walks: Walks, first_rate: float = FIRST_RATE) -> None:
        """Change the matrices in place. The learning rate falls from ``first_rate`` to almost nothing."""
        words, contexts, width = matrices[0].ravel(), matrices[1].ravel(), matrices.shape[2]
        noise, reach = _noise_table(walks, self.walk_length), int(min(self.window, self.walk_length))
        steps_per_node = self.walk_length * self.walks_per_node * self.epochs
        n_drawn = int(np.clip(_DRAWS_PER_NODE // steps_per_node, NEGATIVES, 16))

        def numbered_blocks() -> Iterator[tuple[int, NDArray[np.int32]]]:
            first = 0
            for _ in range(self.epochs):
                for block in walks.blocks():
                    yield first, block
                    first += len(block)

        def learn(task: tuple[int, NDArray[np.int32]]) -> int:
            first, block = task
            rates = np.interp(first + np.arange(len(block)), [0, self.epochs * len(walks)], [first_rate, LAST_RATE])
            train(block, words, contexts, width, noise, reach, n_drawn, rates, ~int(self.seed), first)
            return len(block)

        for n_walks in in_threads(learn, numbered_blocks(), self.threads):
            if self.progress:
                self.progress(n_walks)


def _noise_table(walks: Walks, usual_length: int) -> NDArray[np.int32]:
    """word2vec counts words first. A node's visits can be foreseen: its own starts, and its share of the steps.

    Walks that start at only some nodes make those contexts more often than usual. They are drawn as negatives more
    often by the same factor, or they would be pulled towards every node that the walks pass.
    """
    strengths = walks.strengths
    if not (is_connected := strengths > 0).any():
        return np.zeros(1, np.int32)
    mean, starts = strengths[is_connected].mean(), np.bincount(walks._origins, minlength=len(strengths)) * is_connected
    usual = is_connected + (usual_length - 1) * strengths / mean
    visits = starts / starts[is_connected].mean() + (walks._length - 1) * strengths / mean
    odds = usual**NOISE_POWER * (visits / np.maximum(usual, 1))
    return in_proportion(odds, max(_NOISE_ENTRIES_PER_NODE * len(odds), 1 << 14))


def in_proportion(odds: NDArray[np.float64], size: int, offset: float = 0.5) -> NDArray[np.int32]:
    """So many places in ``odds``, in order, each within one of its share (systematic sampling)."""
    return np.searchsorted(odds.cumsum(), (np.arange(size) + offset) * (odds.sum() / size)).astype(np.int32)

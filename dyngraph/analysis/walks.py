"""node2vec's biased random walks."""

import copy
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dyngraph.analysis import _walk_kernels as kernels
from dyngraph.errors import InputError
from dyngraph.events.graphs import frozen_graph
from dyngraph.threads import in_threads

_STEPS_IN_A_BLOCK = 1 << 16


def require_counts(least: int, **counts: Any) -> None:
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or not least <= count < 2**63:
            raise InputError(f"{name} is {count!r}, but must be a whole number of at least {least}")


class Walks:
    """Second-order random walks (Grover and Leskovec, KDD 2016), made as they are asked for.

    Having come from t to v, a walk goes on to a neighbour x with odds of the edge's weight times ``1 / p`` if x is t,
    1 if x is a neighbour of t, and ``1 / q`` otherwise. Iterating gives each walk as a list of node ids, and gives the
    same walks each time. An isolated node's walk is that node alone.

    Parameters
    ----------
    graph
        A snapshot, a networkx graph, an edge table, pairs or an edge file.
    walk_length
        The number of nodes in a walk, at least 2.
    walks_per_node
        The number of walks that start at each node.
    p
        Under 1, walks tend to step back.
    q
        Under 1, walks tend to move away.
    seed
        The same seed gives the same walks, with any number of threads.
    weight
        The column or edge attribute with the weights. By default there are none.
    threads
        How many make walks. By default there is one for each core.

    Raises
    ------
    InputError
        If ``graph`` is no graph or lacks the weights, or if a number is out of its range.

    Examples
    --------
    >>> sorted(Walks([("a", "b")], walk_length=3, walks_per_node=1))
    [['a', 'b', 'a'], ['b', 'a', 'b']]
    """

    def __init__(
        self,
        graph: Any,
        walk_length: int = 20,
        walks_per_node: int = 10,
        p: float = 1,
        q: float = 1,
        seed: int = 0,
        *,
        weight: str | None = None,
        threads: int | None = None,
    ) -> None:
        require_counts(2, walk_length=walk_length)
        require_counts(1, walks_per_node=walks_per_node)
        require_counts(0, seed=seed)
        if not (1e-100 < p < math.inf and 1e-100 < q < math.inf):
            raise InputError(f"p and q are {p} and {q}, but must be finite and above 0")
        self._graph = frozen = frozen_graph(graph, weight)
        self._cumulative = (
            np.zeros(0) if frozen.weights is None else kernels.running_sums(frozen.starts, frozen.weights)
        )
        self._length, self._rounds, self._p, self._q = int(walk_length), walks_per_node, float(p), float(q)
        self._seed, self._threads = int(seed), threads
        self._origins = np.arange(len(frozen), dtype=np.int32)

    def _from(self, origins: NDArray[np.int32], length: int, seed: int) -> Self:
        """Other walks on the same graph: one from each of these places in ``nodes``."""
        walks = copy.copy(self)
        walks._origins, walks._rounds, walks._length, walks._seed = origins, 1, length, seed
        return walks

    @property
    def nodes(self) -> list[Any]:
        """The sorted ids.

        Examples
        --------
        >>> Walks([("b", "a")]).nodes
        ['a', 'b']
        """
        return self._graph.nodes.to_numpy(zero_copy_only=False).tolist()  # several times as fast as to_pylist

    @property
    def strengths(self) -> NDArray[Any]:
        """Each node's degree or total weight, to which its visits are roughly proportional.

        Examples
        --------
        >>> Walks([(1, 2), (2, 3)]).strengths.tolist()
        [1, 2, 1]
        """
        return self._graph.strengths

    def __len__(self) -> int:
        return len(self._origins) * self._rounds

    def _tasks(self) -> Iterator[tuple[int, NDArray[np.int32]]]:
        rng, size = np.random.default_rng(self._seed), max(_STEPS_IN_A_BLOCK // self._length, 1)
        for first in range(0, len(self), max(len(self._origins), 1)):
            origins = rng.permutation(self._origins)
            for at in range(0, len(origins), size):
                yield first + at, origins[at : at + size]

    def blocks(self) -> Iterator[NDArray[np.int32]]:
        """The walks as matrices of numbers, without the cost of lists of ids.

        Yields
        ------
        numpy.ndarray
            A walk in each row, as places in ``nodes``. An isolated node's row is filled with -1.

        Examples
        --------
        >>> [block.shape for block in Walks([(1, 2), (2, 3)], walk_length=5, walks_per_node=2).blocks()]
        [(3, 5), (3, 5)]
        """
        graph = self._graph.starts, self._graph.neighbours, self._cumulative
        return in_threads(
            lambda task: kernels.make_walks(*graph, self._p, self._q, self._seed, *task, self._length),
            self._tasks(),
            self._threads,
        )

    def __iter__(self) -> Iterator[list[Any]]:
        nodes = np.array(self.nodes, object)
        for block in self.blocks():
            for walk, is_alone in zip(nodes[block].tolist(), block[:, 1] == kernels.END, strict=True):
                yield walk[:1] if is_alone else walk

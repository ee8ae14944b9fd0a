"""A simple undirected graph in compressed rows, for the analyses that need no changes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.graph._frozen_kernels import compressed_rows

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True)
class FrozenGraph:
    """Node i is ``nodes[i]``, in sorted order. Its sorted neighbours are ``neighbours[starts[i] : starts[i + 1]]``."""

    nodes: pa.Array
    starts: NDArray[np.int64]
    neighbours: NDArray[np.int32]
    weights: NDArray[np.float64] | None  # beside the neighbours

    @classmethod
    def of_edges(
        cls, nodes: pa.Array, u: NDArray[np.int64], v: NDArray[np.int64], weights: NDArray[np.float64] | None
    ) -> FrozenGraph:
        """From sorted edges with u < v, whose ends are places among the nodes."""
        starts, neighbours, beside = compressed_rows(u, v, np.zeros(0) if weights is None else weights, len(nodes))
        return cls(nodes, starts, neighbours, None if weights is None else beside)

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def degrees(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    @property
    def strengths(self) -> NDArray[Any]:
        """Each node's total weight, or its degree if there are no weights."""
        return self.degrees if self.weights is None else np.bincount(self.rows, self.weights, len(self))

    @property
    def rows(self) -> NDArray[np.int64]:
        """The node to which each entry of ``neighbours`` belongs."""
        return np.repeat(np.arange(len(self)), self.degrees)

    def adjacency(self) -> "sparse.csr_array":
        from scipy import sparse

        return sparse.csr_array((np.ones(len(self.neighbours)), self.neighbours, self.starts), shape=(len(self),) * 2)

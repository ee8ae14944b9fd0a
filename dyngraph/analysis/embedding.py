"""node2vec: a vector for each node, learnt from walks."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.analysis.following import Learnt, follow
from dyngraph.analysis.skipgram import SkipGram, zero_matrices
from dyngraph.analysis.walks import Walks, require_counts
from dyngraph.errors import InputError, option
from dyngraph.events.tables import batch_of
from dyngraph.io import PathLike, whole_file, write_table


def names_a_table(path: PathLike) -> bool:
    """Whether vectors go to a file of this name as a table, and not as word2vec text."""
    return bool({".parquet", ".arrow", ".tsv", ".csv"} & set(Path(path).suffixes))


@dataclass(frozen=True, repr=False, eq=False)
class Embedding:
    """A vector for each node. ``embedding[node]`` is one of them.

    One from ``node2vec`` also holds its graph and both of skip-gram's matrices, to serve as a later call's ``start``.
    Pickling keeps those; ``save`` does not.

    Parameters
    ----------
    nodes
        The ids. ``node2vec`` gives them sorted.
    vectors
        A matrix with a row for each node.

    Examples
    --------
    >>> Embedding(["a", "b"], np.eye(2, dtype=np.float32))["b"].tolist()
    [0.0, 1.0]
    """

    nodes: list[Any]
    vectors: NDArray[np.float32]
    # It is no argument, so that a copy with other vectors, from dataclasses.replace, does not inherit it.
    _learnt: Learnt | None = field(default=None, init=False)

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {node: at for at, node in enumerate(self.nodes)}

    def __getitem__(self, node: Any) -> NDArray[np.float32]:
        return self.vectors[self._places[node]]

    def to_arrow(self) -> pa.Table:
        """The nodes and their vectors as a table.

        Returns
        -------
        pyarrow.Table
            Columns ``node``, ``x0``, ``x1``, ...

        Examples
        --------
        >>> node2vec([(1, 2)], dim=2).to_arrow().column_names
        ['node', 'x0', 'x1']
        """
        return pa.table({"node": self.nodes, **{f"x{at}": column for at, column in enumerate(self.vectors.T)}})

    def save(self, path: PathLike) -> None:
        """Write the nodes and their vectors.

        Parameters
        ----------
        path
            A name that ends in ``.parquet``, ``.arrow``, ``.tsv`` or ``.csv`` gets a table; any other, word2vec text.

        Raises
        ------
        InputError
            If word2vec text is asked for and an id has a space.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Embedding(["a"], np.ones((1, 2), np.float32)).save(f"{folder}/vectors.emb")
        ...     Path(folder, "vectors.emb").read_text().splitlines()
        ['1 2', 'a 1 1']
        """
        with whole_file(path) as file:
            if names_a_table(path):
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
    start: Embedding | None = None,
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
    dim
        The length of the vectors.
    window
        How far apart in a walk two nodes may be, to count as each other's context.
    seed
        The same seed and the same ``start`` give the same vectors.
    start
        The embedding of an earlier graph, which is left as it is. The new vectors are in its axes, and only what is
        around the changes is walked and trained. It takes a fresh run, turned to fit ``start``, if a quarter of the
        graph changed, if ``start`` was built by hand, or if it was learnt with other settings.
    epochs
        The number of passes over the walks.
    threads
        How many to use. By default there is one for each core.
    repeatable
        One thread learns, so a seed gives the same vectors with any number of ``threads``. Otherwise all of them
        learn at once, which is faster on many cores.
    progress
        Called with the number of walks just learnt from.

    Returns
    -------
    Embedding
        Of the nodes of ``graph``, sorted by id.

    Raises
    ------
    InputError
        As ``Walks`` does; or if ``start`` does not have one finite vector of length ``dim`` for each of its nodes.

    Examples
    --------
    >>> earlier = node2vec([(1, 2), (2, 3)], dim=8)
    >>> earlier
    <Embedding: 3 nodes, 8 dimensions>
    >>> node2vec([(1, 2), (2, 3), (3, 4)], dim=8, start=earlier)
    <Embedding: 4 nodes, 8 dimensions>
    """
    require_counts(1, dim=dim, window=window, epochs=epochs)
    earlier = None if start is None else _learnt_by(start, dim)
    walks = Walks(graph, walk_length, walks_per_node, p, q, seed, weight=weight, threads=threads)
    model = SkipGram(dim, walk_length, walks_per_node, window, epochs, seed, 1 if repeatable else threads, progress)
    frozen, settings = walks._graph, (walk_length, walks_per_node, window, p, q, epochs)
    if earlier is None:
        learnt = Learnt(frozen.nodes, model.fresh(walks), len(frozen), frozen, settings)
    else:
        learnt = follow(earlier, walks, model, settings)
    words, contexts = learnt.matrices[:, : len(frozen), :dim]
    embedding = Embedding(walks.nodes, words + contexts)
    object.__setattr__(embedding, "_learnt", learnt)
    return embedding


def _learnt_by(start: Embedding, dim: int) -> Learnt:
    """What ``start`` holds for a later call. Of one that was built by hand, that is only its vectors."""
    if not isinstance(start, Embedding):
        raise InputError(f"start is {start!r:.80}, but must be an Embedding; make one with Embedding(nodes, vectors)")
    try:
        vectors = np.asarray(start.vectors, np.float32)
    except (ValueError, TypeError) as error:
        raise InputError(f"the vectors of start must be a matrix of numbers: {error}") from None
    if vectors.ndim != 2 or len(vectors) != len(start.nodes):
        raise InputError(f"start has {len(start.nodes)} nodes and vectors of shape {vectors.shape}; give a row a node")
    if (length := vectors.shape[1]) != dim:
        raise InputError(f"dim is {dim}, but the vectors of start have length {length}; pass {option('dim', length)}")
    if start._learnt is not None:
        return start._learnt
    if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
        raise InputError(f"start's vector for {start.nodes[is_finite.argmin()]!r} is not finite; leave that node out")
    nodes = batch_of(start.nodes, start.nodes).u
    if repeated := [node for node, count in Counter(start.nodes).items() if count > 1]:
        raise InputError(f"start has the node {repeated[0]!r} more than once; give each node one vector")
    matrices = zero_matrices(len(nodes), dim)
    matrices[0, :, :dim] = vectors
    return Learnt(nodes, matrices, len(nodes))

"""Vectors that follow a graph: skip-gram's matrices are carried to the next graph, and trained where it differs."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.analysis.skipgram import Matrices, SkipGram, first_words, in_proportion, zero_matrices
from dyngraph.analysis.walks import Walks
from dyngraph.graph.frozen import FrozenGraph

# A change to 1% of the graph gets 4% of a fresh run's steps, since most of them fall on nodes that did not change.
EFFORT = 4
# From this share of change on, training around it would take longer than a fresh run.
MAX_CHANGED_SHARE = 1 / EFFORT
# Walks are cut to this length, or to the window if that is longer, so that their steps stay near the change.
SHORT_WALK = 10
# A fresh run's first rate would shake the settled vectors that the walks pass through.
FIRST_RATE = 0.01
# A node whose edges all changed loses this share of its vectors. Without that they lengthen with every update.
FORGOTTEN = 0.5
# A new node starts at this share of its neighbours' mean. They tend to be hubs, and it should not look like one.
INHERITED = 0.25
_ROUNDING = 1e-9  # a smaller change in a node's odds is only the error of summing them


@dataclass(frozen=True)
class Learnt:
    """What one call of ``node2vec`` leaves for the next. Nothing in it is ever changed."""

    nodes: pa.Array  # the graph's, and then absent ones, the last to have left first
    matrices: Matrices  # with a row for each of the nodes
    most_nodes: int  # that any graph so far had; no more absent nodes than this are kept
    graph: FrozenGraph | None = None  # unknown for vectors that came from elsewhere
    settings: tuple[float, ...] = ()  # those that decide what the vectors mean
    n_updates: int = 0


def follow(earlier: Learnt, walks: Walks, model: SkipGram, settings: tuple[float, ...]) -> Learnt:
    """Learn the graph of these walks, in the axes of the earlier vectors."""
    graph = walks._graph
    most_nodes = max(earlier.most_nodes, len(graph))
    nodes, places = _kept_nodes(graph.nodes, earlier.nodes, most_nodes)
    kept = zero_matrices(len(nodes), model.dim)
    if len(earlier.nodes):
        earlier.matrices.take(places, axis=1, out=kept, mode="clip")
        kept[:, places < 0] = 0
    matrices, places = kept[:, : len(graph)], places[: len(graph)]

    share = 1.0
    if earlier.graph is not None and earlier.settings == settings:
        changes = changes_by_node(earlier.graph, graph, places)
        share = float((changes * graph.degrees).sum() / max(len(graph.neighbours), 1))
    if share < MAX_CHANGED_SHARE:
        # Each update has random numbers of its own, or the same nodes could be passed over every time.
        rng = np.random.default_rng([model.seed, earlier.n_updates])
        _prepare(matrices, graph, changes, model.dim, rng)
        if share:
            model.train(matrices, _walks_around(changes, share, walks, model, rng), FIRST_RATE)
    else:
        _learn_afresh(matrices, places >= 0, walks, model)
    return Learnt(nodes, kept, most_nodes, graph, settings, earlier.n_updates + 1)


def _kept_nodes(present: pa.Array, earlier: pa.Array, most_absent: int) -> tuple[pa.Array, NDArray[np.int32]]:
    """The present nodes and then some absent ones, with each one's place among the earlier nodes, or -1."""
    if present.type != earlier.type:  # a source's integer ids become text as soon as one id is not a number
        present, earlier = present.cast(pa.large_string()), earlier.cast(pa.large_string())
    places = pc.index_in(present, earlier).fill_null(-1).to_numpy()
    is_absent = np.ones(len(earlier), bool)
    is_absent[places[places >= 0]] = False
    absent = np.flatnonzero(is_absent)[:most_absent]
    return pa.concat_arrays([present, earlier.take(absent)]), np.concatenate([places, absent])


def changes_by_node(before: FrozenGraph, after: FrozenGraph, places: NDArray[np.int32]) -> NDArray[np.float64]:
    """For each node of ``after``, the share of a walk's first steps from it that now go elsewhere.

    That is the total variation distance between its two rows of odds: 1 for a new node, and 0 for one whose weights
    were all scaled alike, or that is now isolated. ``places`` are in ``before``, or out of its range for a new node.
    """
    from scipy import sparse

    stayed = (places >= 0) & (places < len(before))
    renumbered = np.full(len(before), len(after), np.int32)  # the nodes that left share a last column
    renumbered[places[stayed]] = np.flatnonzero(stayed)
    starts = np.append(before.starts, before.starts[-1])  # the nodes that came share an empty last row
    width = len(after) + 1
    old = sparse.csr_array((_odds(before), renumbered.take(before.neighbours), starts), (len(before) + 1, width))
    new = sparse.csr_array((_odds(after), after.neighbours, after.starts), (len(after), width))
    changes = 1 - new.minimum(old[np.where(stayed, places, len(before))]).sum(axis=1)
    return np.where((changes > _ROUNDING) & (after.degrees > 0), changes, 0)


def _odds(graph: FrozenGraph) -> NDArray[np.float64]:
    """Beside each of a node's neighbours, the chance that a walk's first step goes there."""
    if graph.weights is None:
        return np.repeat(1 / np.maximum(graph.degrees, 1), graph.degrees)
    return graph.weights / np.repeat(graph.strengths, graph.degrees)


def _prepare(
    matrices: Matrices, graph: FrozenGraph, changes: NDArray[np.float64], dim: int, rng: np.random.Generator
) -> None:
    """Let changed nodes forget in proportion, and start those that have learnt nothing yet near their neighbours."""
    from scipy import sparse

    touched = np.flatnonzero(changes)
    matrices[:, touched] *= (1 - FORGOTTEN * changes[touched, None]).astype(np.float32)
    new = touched[~matrices[1, touched].any(axis=1)]  # a context is zero until a walk has passed through its node
    if len(new):
        steps = sparse.csr_array((_odds(graph).astype(np.float32), graph.neighbours, graph.starts), (len(graph),) * 2)
        for matrix in matrices:
            matrix[new] = INHERITED * (steps[new] @ matrix)
    isolated = np.flatnonzero(graph.degrees == 0)
    unplaced = np.concatenate([new, isolated[~matrices[0, isolated].any(axis=1)]])
    matrices[0, unplaced, :dim] += first_words(len(unplaced), dim, rng)


def _walks_around(
    changes: NDArray[np.float64], share: float, walks: Walks, model: SkipGram, rng: np.random.Generator
) -> Walks:
    """Short walks from the changed nodes.

    Starts in proportion to the change alone would neglect hubs, and in proportion to the changed edges would neglect
    leaves. The root of the degree lies between.
    """
    length = min(model.walk_length, max(model.window, SHORT_WALK))
    count = math.ceil(EFFORT * share * len(walks) * model.walk_length / length)
    origins = in_proportion(changes * np.sqrt(walks._graph.degrees), count, rng.random())
    return walks._from(origins, int(length), int(rng.integers(2**63)))


def _learn_afresh(matrices: Matrices, is_known: NDArray[np.bool_], walks: Walks, model: SkipGram) -> None:
    """Replace the matrices by a fresh run's, turned to lie as near to them as they can (orthogonal Procrustes).

    Turning both alike changes no length or angle, so the result is exactly as good as the fresh run.
    """
    fresh, old = model.fresh(walks)[..., : model.dim], matrices[..., : model.dim]
    is_connected = walks._graph.degrees > 0
    if (anchors := is_known & is_connected).any():
        left, _, right = np.linalg.svd(fresh[:, anchors].sum(axis=0).T @ old[:, anchors].sum(axis=0, dtype=np.float64))
        fresh = fresh @ (left @ right).astype(np.float32)
    np.copyto(old, fresh, where=(is_connected | ~is_known)[:, None])

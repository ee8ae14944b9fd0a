"""What of a community a page draws."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_CORE, MAX_PERIPHERY, MAX_CORE_EDGES = 120, 120, 1200


def drawing(edges: pa.Table, members: pa.Array) -> dict[str, Any]:
    """The best-connected nodes, and of their edges first those that keep each node attached.

    ``edges`` lists each edge that touches the core, whose nodes are ``members``.
    """
    edges = edges.select(["u", "v"]).cast(pa.schema(dict.fromkeys("uv", members.type)))
    edges = edges.filter(pc.field("u").isin(members) | pc.field("v").isin(members))
    nodes = pc.unique(pa.chunked_array([members, *edges["u"].chunks, *edges["v"].chunks]))
    in_core = np.arange(len(nodes)) < len(members)
    ends = np.array([pc.index_in(edges[end], nodes).to_numpy() for end in "uv"], np.int64)
    u, v = np.divmod(np.unique(np.hstack([ends, ends[::-1]]).T @ [len(nodes), 1]), len(nodes))
    ties = np.bincount(u[in_core[v]], minlength=len(nodes))  # to the core
    core = np.argsort(-ties * in_core, kind="stable")[: min(in_core.sum(), MAX_CORE)]
    to_shown = np.isin(v, core)
    pull = np.bincount(u[to_shown], minlength=len(nodes)) * ~in_core
    periphery = np.argsort(-pull, kind="stable")[: min(np.count_nonzero(pull), MAX_PERIPHERY)]
    places = np.full(len(nodes), -1)
    places[np.concatenate([core, periphery])] = np.arange(len(core) + len(periphery))
    pairs = np.column_stack([places[u], places[v]])[to_shown & (places[u] > places[v])]
    pairs = pairs[np.random.default_rng(0).permutation(len(pairs))]
    pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
    turn = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
    drawn = pairs[turn < np.where(pairs[:, 0] < len(core), MAX_CORE_EDGES // len(core), 3)]
    return {
        "nodes": [str(node) for node in nodes.take(np.concatenate([core, periphery])).to_pylist()],
        "nCoreShown": len(core),
        "nCore": int(in_core.sum()),
        "nPeriphery": int(np.count_nonzero(ties * ~in_core)),
        "edges": drawn.tolist(),
        "allEdges": len(drawn) == len(pairs),
    }

"""A tracker's nodes, edges and cores as the lists of an archive, and back. docs/saving.md describes the format."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.communities import _saving_kernels as kernels
from dyngraph.communities._cores_kernels import NONE, Cores
from dyngraph.communities._journal_kernels import Journal
from dyngraph.communities._saving_kernels import CLOSED, PRESENT
from dyngraph.communities.archive_checks import count, integers, require
from dyngraph.communities.clock import Clock
from dyngraph.events.batch import Batch
from dyngraph.events.tables import batch_of, times_of
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph.ids import NodeIds
from dyngraph.io import Archive

WRONG_COUNTS = "its counts do not add up"


def places_of(needed: NDArray[np.uint8]) -> NDArray[np.int32]:
    """By node slot, its place among the ``needed`` nodes, which are the ones saved."""
    return needed.cumsum(dtype=np.int32) - 1


def saved_graph(ids: NodeIds, graph: Graph, cores: Cores, clock: Clock, needed: NDArray[np.uint8]) -> Archive:
    """The ``needed`` nodes, the edges and the cores."""
    places = places_of(needed)
    u, v, seen, weights, dues = kernels.saved_edges(graph, places)
    rows, members, last_id, n_founded = kernels.saved_cores(cores)
    arrays = {"nodes": ids.names().take(np.flatnonzero(needed)), "edges.u": u, "edges.v": v, "edges.weight": weights}
    arrays |= {"cores.id": rows[:, 0], "cores.when": rows[:, 1], "cores.size": rows[:, 2]}
    arrays["cores.members"] = places[members]
    if clock.scale is not None and clock.has_ages:
        arrays["edges.seen"] = clock.scale.ticks_of(seen)
        arrays |= {"edges.due": clock.scale.ticks_of(dues)} if len(dues) else {}
    return Archive({"textual": ids.textual, "last_id": last_id, "last_provisional_id": -n_founded}, arrays)


def saved_queue(batch: Batch) -> dict[str, pa.Array]:
    table = batch.to_arrow()
    return {f"queued.{name}": table[name].combine_chunks() for name in table.column_names}


def restored_queue(archive: Archive) -> Batch | None:
    if "queued.u" not in archive.arrays:
        return None
    return batch_of(*(archive.arrays.get(f"queued.{name}") for name in ("u", "v", "t", "op", "weight")))


def restore_nodes(ids: NodeIds, archive: Archive) -> NDArray[np.int32]:
    """Returns their slots."""
    nodes, textual = batch_of(archive.arrays["nodes"], archive.arrays["nodes"]).u, archive.header["tracker"]["textual"]
    ids.textual = None if textual is None else bool(textual)
    if len(nodes) == 0:
        return np.zeros(0, np.int32)
    ids.textual = ids.check(nodes, ids.textual)
    slots = ids.slots(nodes)
    require(ids.n_slots == len(nodes) + 1, "a node is listed twice")
    return slots


def restore_edges(graph: Graph, clock: Clock, archive: Archive, slots: NDArray[np.int32]) -> list[NDArray[np.int32]]:
    """Returns the slots of their ends."""
    weights = integers(archive, "edges.weight", 1).astype(np.int64)
    u, v = (slots[integers(archive, f"edges.{end}", 0, len(slots) - 1, len(weights))] for end in "uv")
    seen, dues = _edge_times(clock, archive, len(weights))
    names = "events", "births", "deaths", "self_loops", "absent_removals"
    events, births, deaths, self_loops, absent = (count(archive.header["tracker"]["counts"][name]) for name in names)
    n_removals = 0 if clock.has_ages else deaths
    require(self_loops + absent + n_removals <= events, WRONG_COUNTS)
    is_simple = kernels.restore_edges(graph, u, v, seen, weights, dues, np.array([events, births, self_loops, absent]))
    require(is_simple, "an edge is listed twice, or is a self-loop")
    return [u, v]


def _edge_times(clock: Clock, archive: Archive, n_edges: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """As copies: Arrow's arrays are read-only, for which the kernel would be compiled again."""
    if (scale := clock.scale) is None or not clock.has_ages or not n_edges:
        return np.zeros(n_edges, np.int64), np.zeros(0, np.int64)
    if "edges.seen" not in archive.arrays and not scale.ttl:  # a weighted tracker of version 0.1
        return np.full(n_edges, scale.bits_of(clock.now)), np.zeros(0, np.int64)
    seen = times_of(archive.arrays["edges.seen"]).ticks
    dues = archive.arrays["edges.due"].to_numpy() if "edges.due" in archive.arrays else seen[:0]
    ring = seen[: n_edges - len(dues)]
    is_in_order = len(seen) == n_edges >= len(dues) and (ring[1:] >= ring[:-1]).all() and dues.dtype == seen.dtype
    require(is_in_order and (seen.dtype == np.float64) == scale.floats, "the edges' times are out of order")
    require(seen.max().item() <= clock.now, "an edge was seen later than its clock")
    is_alive = not (scale.ttl and len(ring)) or ring[0].item() + scale.ttl > clock.now
    require(is_alive and (dues > clock.now).all(), "an edge has already expired")
    return scale.bits(seen).copy(), scale.bits(dues).copy()


def restore_cores(journal: Journal, archive: Archive, slots: NDArray[np.int32]) -> NDArray[np.int64]:
    """Returns the ids of the last close."""
    header = archive.header["tracker"]
    last_id, n_founded = count(header["last_id"]), count(-header["last_provisional_id"])
    ids = integers(archive, "cores.id", -n_founded, last_id)
    when = integers(archive, "cores.when", CLOSED, CLOSED + PRESENT, len(ids))
    sizes = integers(archive, "cores.size", 1, len(slots), len(ids)).astype(np.int64)
    members = slots[integers(archive, "cores.members", 0, len(slots) - 1, int(sizes.sum()))]
    require(not kernels.repeats_a_member(sizes, members, len(slots) + 1), "a core lists a node twice")
    closed = {community: row for row, community in enumerate(ids[when != PRESENT].tolist())}
    present = ids[when != CLOSED].tolist()
    require(
        len(closed) == (when != PRESENT).sum()
        and min(closed, default=1) > 0
        and len(set(present)) == len(present)
        and all(community < 0 or community in closed for community in present),
        "its communities' ids do not fit together",
    )
    parents = np.array([closed.get(community, NONE) for community in ids.tolist()], np.int64)
    rows = np.column_stack([ids, when, sizes.cumsum() - sizes, sizes.cumsum(), parents]).astype(np.int64)
    rows = rows[np.argsort(when == PRESENT, kind="stable")]
    kernels.restore_cores(journal, rows, members, last_id, n_founded)
    return ids[when != PRESENT]

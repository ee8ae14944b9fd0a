"""A tracker's logical state as an archive, and back. docs/saving.md describes the format.

Kernels trust their input, so everything is checked here first: a checksum shows only that no byte was damaged.
"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import dyngraph
from dyngraph.communities import _saving_kernels as kernels
from dyngraph.communities._cores_kernels import NONE
from dyngraph.communities._occasion_kernels import GLANCE
from dyngraph.communities._query_kernels import needed_nodes
from dyngraph.communities._saving_kernels import CLOSED, PRESENT
from dyngraph.communities.present import exclusive
from dyngraph.errors import InputError
from dyngraph.events.batch import Times
from dyngraph.events.tables import batch_of, times_of
from dyngraph.graph._live_kernels import set_time
from dyngraph.io import CHECKPOINT, PathLike
from dyngraph.io.archive import Archive
from dyngraph.threads import LARGE_GRAPH, interruptibly

if TYPE_CHECKING:
    from dyngraph.communities.tracker import Tracker

METHODS = {"tiles": "Tiles", "leiden": "Leiden"}
_LARGEST = 2**62


def tracker_class(method: str) -> type["Tracker"]:
    _require(method in METHODS, f"the method {method!r} is not among this version's: {', '.join(METHODS)}")
    return getattr(dyngraph, METHODS[method])


def load(path: PathLike) -> "Tracker":
    """The tracker that ``save`` wrote, or that of the last checkpoint in a service's state folder."""
    file = Path(path, CHECKPOINT) if Path(path, CHECKPOINT).is_file() else path
    return interruptibly(lambda: restored(Archive.read(file), str(file)))


@exclusive
def archive_of(tracker: "Tracker") -> Archive:
    tracker._flush(GLANCE)
    needed = needed_nodes(tracker._graph, tracker._cores, tracker._ids.n_slots)
    places = needed.cumsum(dtype=np.int32) - 1
    u, v, seen, weights = tracker._at_length(kernels.saved_edges, tracker._graph, places)
    rows, members, last_id, n_founded = tracker._at_length(kernels.saved_cores, tracker._cores)
    scale = tracker._scale
    clock: dict[str, Any] | None = None
    if scale is not None:
        clock = {"dates": scale.dates, "zoned": scale.zoned, "floats": scale.floats}
        clock |= {"now": tracker._now, "window_start": tracker._start}
    header = {
        "method": tracker.method,
        "settings": tracker.settings,
        "textual": tracker._ids.textual,
        "clock": clock,
        "is_eventful": tracker._is_eventful,
        "counts": tracker.counts._asdict(),
        "last_id": last_id,
        "last_provisional_id": -n_founded,
    }
    arrays = {
        "nodes": tracker._ids.names().take(np.flatnonzero(needed)),
        "edges.u": u,
        "edges.v": v,
        "edges.weight": weights,
        "cores.id": rows[:, 0],
        "cores.when": rows[:, 1],
        "cores.size": rows[:, 2],
        "cores.members": places[members],
    }
    if scale is not None and scale.ttl is not None:
        arrays["edges.seen"] = seen.view(np.float64) if scale.floats else seen
    archive = Archive({"tracker": header}, arrays)
    tracker._save_rule(archive, np.flatnonzero(needed))
    return archive


def restored(archive: Archive, name: str, tracker: "Tracker | None" = None) -> "Tracker":
    """A new tracker, or the given blank one, in the state that an archive holds."""
    if not isinstance(archive.header, dict) or "tracker" not in archive.header:
        raise InputError(f"{name} does not hold a tracker")
    try:
        header = archive.header["tracker"]
        kind = tracker_class(header["method"])
        tracker = tracker or kind.__new__(kind)
        kind.__init__(tracker, **header["settings"])
        _restore_clock(tracker, header)
        slots = _restore_nodes(tracker, header, archive.arrays["nodes"])
        tracker._choose_packer()
        _restore_edges(tracker, header, archive, slots)
        _restore_cores(tracker, header, archive, slots)
        tracker._restore_rule(archive)
    except InputError as error:
        raise InputError(f"{name} cannot be loaded: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{name} cannot be loaded: a part is missing or malformed ({error!r})") from None
    return tracker


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise InputError(problem)


def integers(archive: Archive, name: str, least: int, most: int = _LARGEST, length: int | None = None) -> NDArray[Any]:
    column = archive.arrays[name]
    _require(pa.types.is_signed_integer(column.type) and not column.null_count, f"{name} are not all integers")
    values = column.to_numpy()
    _require(length in (None, len(values)), f"{name} has the wrong length")
    _require(len(values) == 0 or least <= values.min() <= values.max() <= most, f"{name} has a value out of range")
    return values


def count(value: Any) -> int:
    _require(type(value) is int and 0 <= value <= _LARGEST, f"{value!r} is not a count")
    return value


def _restore_clock(tracker: "Tracker", header: dict[str, Any]) -> None:
    tracker._is_eventful = bool(header["is_eventful"])
    if (clock := header["clock"]) is None:
        set_time(tracker._graph, int(tracker._rules.ttl is not None), False)
        return
    ticks = np.array([clock["now"]], np.float64 if clock["floats"] else np.int64)
    times = Times(ticks, bool(clock["dates"]), "UTC" if clock["zoned"] else None)
    _require(math.isfinite(clock["now"]) and clock["window_start"] <= clock["now"], "its clock is not a time")
    tracker._adopt(tracker._rules.admit(times, None, -math.inf), times)
    tracker._start = clock["window_start"]


def _restore_nodes(tracker: "Tracker", header: dict[str, Any], nodes: pa.Array) -> NDArray[np.int32]:
    nodes = batch_of(nodes, nodes).u
    tracker._ids.textual = None if header["textual"] is None else bool(header["textual"])
    if len(nodes) == 0:
        return np.zeros(0, np.int32)
    tracker._ids.textual = tracker._ids.check(nodes, tracker._ids.textual)
    slots = tracker._ids.slots(nodes)
    _require(tracker._ids.n_slots == len(nodes) + 1, "a node is listed twice")
    tracker._flush(GLANCE)  # makes room for the nodes
    return slots


def _restore_edges(tracker: "Tracker", header: dict[str, Any], archive: Archive, slots: NDArray[np.int32]) -> None:
    weights = integers(archive, "edges.weight", 1).astype(np.int64)
    u, v = (slots[integers(archive, f"edges.{end}", 0, len(slots) - 1, len(weights))] for end in "uv")
    seen, scale = np.zeros(len(weights), np.int64), tracker._scale
    if scale is not None and scale.ttl is not None and len(weights):
        seen = times_of(archive.arrays["edges.seen"]).ticks
        is_in_order = len(seen) == len(weights) and (seen[1:] >= seen[:-1]).all() and seen[-1].item() <= tracker._now
        _require(is_in_order and (seen.dtype == np.float64) == scale.floats, "the edges' times are out of order")
        seen = scale.bits(seen).copy()  # Arrow's is read-only, for which the kernel would be compiled again
    counts = np.array([count(header["counts"][name]) for name in ("events", "births", "self_loops", "absent_removals")])
    is_simple = kernels.restore_edges(tracker._graph, u, v, seen, weights, counts)
    tracker._is_large = len(weights) > LARGE_GRAPH
    _require(is_simple, "an edge is listed twice, or is a self-loop")


def _restore_cores(tracker: "Tracker", header: dict[str, Any], archive: Archive, slots: NDArray[np.int32]) -> None:
    last_id, n_founded = count(header["last_id"]), count(-header["last_provisional_id"])
    ids = integers(archive, "cores.id", -n_founded, last_id)
    when = integers(archive, "cores.when", CLOSED, CLOSED + PRESENT, len(ids))
    sizes = integers(archive, "cores.size", 1, len(slots), len(ids))
    members = slots[integers(archive, "cores.members", 0, len(slots) - 1, int(sizes.sum()))]
    closed = {community: row for row, community in enumerate(ids[when != PRESENT].tolist())}
    present = ids[when != CLOSED].tolist()
    _require(
        len(closed) == (when != PRESENT).sum()
        and min(closed, default=1) > 0
        and len(set(present)) == len(present)
        and all(community < 0 or community in closed for community in present),
        "its communities' ids do not fit together",
    )
    parents = np.array([closed.get(community, NONE) for community in ids.tolist()], np.int64)
    rows = np.column_stack([ids, when, sizes.cumsum() - sizes, sizes.cumsum(), parents]).astype(np.int64)
    rows = rows[np.argsort(when == PRESENT, kind="stable")]
    kernels.restore_cores(tracker._recorder.journal, rows, members, last_id, n_founded)

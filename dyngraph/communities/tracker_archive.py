"""A whole tracker as an archive, and back. Each of its parts supplies its own lists."""

import numpy as np

from dyngraph.communities import archiving
from dyngraph.communities._reason_kernels import NO_UPDATE, QUERY
from dyngraph.communities.archive_checks import require
from dyngraph.communities.stepper import Stepper
from dyngraph.io import Archive
from dyngraph.threads import LARGE_GRAPH


def archive_of(tracker: Stepper) -> Archive:
    with tracker._lock:
        tracker._shut()
        tracker._flush(QUERY)
        needed = tracker._needed_nodes()
        archive = tracker._at_length(
            archiving.saved_graph, tracker._ids, tracker._pairs, tracker._cores, tracker._clock, needed
        )
        header = {"method": tracker.method, "settings": tracker._settings(), "is_eventful": tracker._is_eventful}
        header |= {"counts": tracker._applied_counts(), **tracker._clock.saved(), **archive.header}
        archive.header, slots = {"tracker": header}, np.flatnonzero(needed)
        parts = [tracker._rule.saved(slots)]
        parts += [Archive({}, archiving.saved_queue(batch)) for batch in tracker._queued_batches()]
        if tracker._weigher:
            u, v = (slots[archive.arrays[f"edges.{end}"]].astype(np.int32) for end in "uv")
            parts.append(tracker._weigher.saved(u, v))
        if memory := tracker._recorder.memory:
            parts.append(memory.saved(archiving.places_of(needed)))
        for part in parts:
            archive.header |= part.header
            archive.arrays |= part.arrays
        return archive


def restore(tracker: Stepper, archive: Archive, is_trusted: bool) -> None:
    """Put a saved state into a new tracker. A pickle is trusted, since it could run any code."""
    header, clock = archive.header["tracker"], tracker._clock
    clock.restore(header)
    if "edges.seen" in archive.arrays or clock.has_ages or header.get("has_ages"):
        tracker._keep_ages()
    slots = archiving.restore_nodes(tracker._ids, archive)
    tracker._buffer.choose_packer()
    tracker._flush(NO_UPDATE)  # makes room for the nodes
    ends = archiving.restore_edges(tracker._pairs, clock, archive, slots)
    if tracker._weigher:
        tracker._weigher.restore(archive, clock, *ends)
    n_edges = header["counts"]["births"] - header["counts"]["deaths"]
    require(n_edges == tracker._counters()[1], archiving.WRONG_COUNTS)
    closed_ids = archiving.restore_cores(tracker._recorder.journal, archive, slots)
    if memory := tracker._recorder.memory:
        memory.restore(archive, slots, closed_ids)
    tracker._rule.restore(archive)
    if not is_trusted:
        tracker._rule.check()
    if queued := archiving.restored_queue(archive):
        tracker._check([queued])
        tracker._queued = queued, 0, len(queued)
    tracker._is_eventful, tracker._is_large = bool(header["is_eventful"]), n_edges > LARGE_GRAPH

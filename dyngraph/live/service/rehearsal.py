"""Do a little of everything before serving, so that the first events and queries wait for no kernel and no import."""

import numpy as np
import pyarrow as pa

from dyngraph.arrow_arrays import as_stream
from dyngraph.communities.methods import tracker_class
from dyngraph.communities.time_rules import TimeRules
from dyngraph.communities.tracker_archive import archive_of
from dyngraph.events.format import EventFormat
from dyngraph.events.id_cells import mended_ids
from dyngraph.live.ordering.buffer import ReorderBuffer
from dyngraph.live.ordering.entries import Progress
from dyngraph.live.ordering.screening import Screen
from dyngraph.live.ordering.watermarks import Watermarks
from dyngraph.live.sinks.feed import as_item
from dyngraph.live.sinks.results import stored_tables
from dyngraph.live.sinks.segment import GrowingSegment
from dyngraph.live.sources.posts import posted_cells
from dyngraph.runs.segments import STORED, write_pieces

_MANY = 5000  # events; enough for the readers of large batches, and for ids to be recycled


def rehearse(method: str) -> None:
    """It touches no file, so it works on a full disk too."""
    arrow = as_stream(pa.table({"u": [0], "v": [1], "t": [0]})).to_pybytes()
    for body in (arrow, b"a,b,0", b'{"u":"a","v":"b","t":0}\n' * _MANY):
        _take(body)
    mended_ids(["a"])
    for ids in ([0, 1, 2, 3], ["a", "b", "c", "d"]):
        _track(method, *ids)


def _take(body: bytes) -> None:
    cells = posted_cells(body, EventFormat(), EventFormat())
    watermarks = Watermarks(Screen(TimeRules(9, 1, None, None, None, None, None), None, None, True), False)
    entry, _ = watermarks.admit(Progress(), cells, np.zeros(len(cells.block), np.int32), [0], 0)
    assert entry.events is not None
    entry.to_bytes()
    (held := ReorderBuffer()).add(entry.events)
    held.release((0, 0))


def _track(method: str, *ids: int | str) -> None:
    tracker, (a, b, c, d) = tracker_class(method)(ttl=9, window=1), ids
    [snapshot] = tracker.update([(a, b, 0), (b, c, 0), (c, a, 0), (c, d, 1)])
    (segment := GrowingSegment(0)).add(tables := stored_tables(0, snapshot, [], periphery=True, edges=True))
    for name in STORED:
        write_pieces(pa.BufferOutputStream(), segment.pieces(name))
    as_item(tables["windows"], tables["changes"], tables["late"])
    tracker.update([(type(a)(node), a, 1, -1) for node in range(10, _MANY)])
    tracker.add_edge(a, b, 1)
    tracker.memberships(a), tracker.edges_at([a]).sort_by("v"), tracker.core_sizes(1), archive_of(tracker)
    for community in tracker.communities():
        community.to_arrow()

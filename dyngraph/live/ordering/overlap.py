"""Where history from files meets a live source that also has some of it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.communities.windows import Tick
from dyngraph.graph.ids import NodeId
from dyngraph.io import Archive
from dyngraph.live.ordering.buffer import columns_of
from dyngraph.runs.rows import without_node

BACKFILL = "backfill.dyngraph"
KEPT_EVENTS = 200_000


class BackfillOverlap:
    """The last events of a backfill, sorted by time.

    A live event among their times is a repeat only if it is one of them, so that one which the files lack still
    counts. An earlier one is a repeat if the files reach back to it.
    """

    def __init__(self, last: pa.Table, first: Tick) -> None:
        self._last, self._first, self._times = last, first, last["t"].to_numpy()

    @classmethod
    def read(cls, folder: Path) -> BackfillOverlap | None:
        if not (folder / BACKFILL).exists():
            return None
        archive = Archive.read(folder / BACKFILL)
        return cls(pa.table(archive.arrays), archive.header["first"])

    def write(self, folder: Path) -> None:
        Archive({"first": self._first}, columns_of(self._last)).write(folder / BACKFILL)

    def without(self, node: NodeId) -> BackfillOverlap:
        return BackfillOverlap(without_node(self._last, "uv", node), self._first)

    def repeats(self, events: pa.Table) -> NDArray[np.bool_]:
        times = events["t"].to_numpy()
        if not len(self._times) or times.min() > self._times[-1]:
            return np.zeros(len(times), bool)
        first, stop = self._times.searchsorted(times.min()), self._times.searchsorted(times.max(), "right")
        kind = pa.from_numpy_dtype(np.result_type(times, self._times))
        is_listed = pc.is_in(_keys(events, kind), _keys(self._last[first:stop], kind).combine_chunks())
        return is_listed.fill_null(False).to_numpy() | ((self._first <= times) & (times < self._times[0]))


def _keys(events: pa.Table, time_type: pa.DataType) -> pa.ChunkedArray:
    """As text, since the ids on one side may be integers."""
    u, v, op = (events[name].cast(pa.string()) for name in ("u", "v", "op"))
    ends = pc.min_element_wise(u, v), pc.max_element_wise(u, v)
    return pc.binary_join_element_wise(*ends, events["t"].cast(time_type, safe=False).cast(pa.string()), op, "\0")

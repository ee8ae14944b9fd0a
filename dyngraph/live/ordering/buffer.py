"""Events that wait for a watermark, in sorted runs.

Runs are in order of arrival, and each is over twice as long as the next. So there are few, and an event is sorted
again only log n times, however long it waits.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.communities.clock import Tick
from dyngraph.live.ordering.watermarks import Bound


def _values(table: pa.Table, name: str) -> NDArray[Any]:
    return table[name].to_numpy() if name in table.column_names else np.broadcast_to(np.int32(0), len(table))


def _merged(tables: list[pa.Table]) -> pa.Table:
    """By time, then partition, then arrival."""
    table = tables[0]
    if len(tables) > 1:
        table = pa.concat_tables(tables, promote_options="permissive").combine_chunks()
    times = _values(table, "t")
    if "partition" in table.column_names:
        if table["partition"].null_count:  # some came from a source with only one
            table = table.set_column(table.num_columns - 1, "partition", table["partition"].fill_null(0))
        by_partition = _values(table, "partition").argsort(kind="stable")  # leaves long sorted runs for the next
        return table.take(by_partition[times[by_partition].argsort(kind="stable")])
    return table if (times[1:] >= times[:-1]).all() else table.take(times.argsort(kind="stable"))


class ReorderBuffer:
    def __init__(self) -> None:
        self._runs: list[pa.Table] = []

    def __len__(self) -> int:
        return sum(map(len, self._runs))

    def add(self, events: pa.Table) -> None:
        parts, length = [events], len(events)
        while self._runs and len(self._runs[-1]) <= 2 * length:
            parts.insert(0, self._runs.pop())
            length += len(parts[0])
        if length:
            self._runs.append(_merged(parts))

    def release(self, bound: Bound) -> pa.Table | None:
        """Take out the events up to a time and, at that time, up to a partition."""
        ready, kept = [], []
        for run in self._runs:
            first, stop = (_values(run, "t").searchsorted(bound[0], side) for side in ("left", "right"))
            count = first + _values(run, "partition")[first:stop].searchsorted(bound[1], "right")
            ready += [run[:count]] if count else []
            kept += [run[count:]] if count < len(run) else []
        self._runs = kept
        return None if not ready else ready[0] if len(ready) == 1 else _merged(ready)

    def everything(self) -> pa.Table | None:
        return _merged(self._runs) if self._runs else None

    def time_of(self, rank: int) -> Tick:
        """That of the event with so many before it."""
        return np.partition(np.concatenate([_values(run, "t") for run in self._runs]), rank)[rank].item()

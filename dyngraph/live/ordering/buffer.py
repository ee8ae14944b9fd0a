"""Events that wait for a watermark, in sorted runs.

Runs are in order of arrival, and each is over twice as long as the next. So there are few, and an event is sorted
again only log n times, however long it waits.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.communities.windows import Tick

type Bound = tuple[Tick, int]  # a time and a partition


def columns_of(table: pa.Table) -> dict[str, pa.Array]:
    return dict(zip(table.column_names, map(in_one_piece, table.columns), strict=True))


def joined(tables: list[pa.Table]) -> pa.Table:
    """A column that only some have is null in the others, and times are floats if any is."""
    return tables[0] if len(tables) == 1 else pa.concat_tables(tables, promote_options="permissive").combine_chunks()


def _merged(tables: list[pa.Table]) -> pa.Table:
    """By time, then partition, then arrival."""
    table = joined(tables)
    times = table["t"].to_numpy()
    if "partition" in table.column_names:
        if table["partition"].null_count:  # some came from a source with only one
            table = table.set_column(
                table.column_names.index("partition"), "partition", table["partition"].fill_null(0)
            )
        by_partition = table["partition"].to_numpy().argsort(kind="stable")  # leaves long sorted runs for the next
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
            times = run["t"].to_numpy()
            count = times.searchsorted(bound[0], "right")
            if "partition" in run.column_names:
                first = times.searchsorted(bound[0], "left")
                count = first + run["partition"].to_numpy()[first:count].searchsorted(bound[1], "right")
            ready += [run[:count]] if count else []
            kept += [run[count:]] if count < len(run) else []
        self._runs = kept
        return None if not ready else ready[0] if len(ready) == 1 else _merged(ready)

    def rewrite(self, change: Callable[[pa.Table], pa.Table]) -> None:
        """The change must keep the events in their order."""
        self._runs = list(filter(len, map(change, self._runs)))

    def everything(self) -> pa.Table | None:
        return _merged(self._runs) if self._runs else None

    def time_of(self, rank: int) -> Tick:
        """That of the event with so many before it."""
        return np.partition(np.concatenate([run["t"].to_numpy() for run in self._runs]), rank)[rank].item()

"""Events in columns, checked once on the way in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.events.zones import first_instants

ADD, REMOVE = 1, -1
MAX_WEIGHT = 1e100  # so that no sum or scaling of weights can overflow
OP_SPELLINGS = {"+": ADD, "1": ADD, "+1": ADD, "-": REMOVE, "-1": REMOVE}

OP_WORDS = dict.fromkeys(("add", "added", "insert"), ADD) | dict.fromkeys(
    ("remove", "removed", "delete", "deleted", "del"), REMOVE
)
_NO_EVENTS = pa.schema(dict.fromkeys("uvt", pa.int64()) | {"op": pa.int8()}).empty_table()


@dataclass(frozen=True)
class Times:
    """Finite times: int64 or float64 numbers or, for ``dates``, int64 nanoseconds since 1970 UTC."""

    ticks: NDArray[Any]
    dates: bool = False
    zone: str | None = None  # of dates that have one: a name such as "Europe/Paris", or an offset such as "-05:00"
    unit: str | None = None  # what numbers count, if their source says

    def in_zone(self, zone: str) -> Times:
        """Dates with no zone are taken as its clocks' readings. One that those showed twice is the earlier."""
        if not self.dates or self.zone is not None:
            return Times(self.ticks, self.dates, zone if self.dates else None)
        return Times(first_instants(self.ticks, zone), True, zone)

    def to_arrow(self) -> pa.Array:
        column = pa.array(self.ticks)
        return column.view(pa.timestamp("ns", self.zone)) if self.dates else column


@dataclass(frozen=True)
class Batch:
    """Events whose ids are all int64 or all strings, with no value missing."""

    u: pa.Array
    v: pa.Array
    times: Times | None
    ops: NDArray[np.int8]
    from_intervals: bool = False  # each edge then has its own end, which a ttl would cut short
    seen: pa.Array | None = None  # in ticks, when each happened that is applied later than that; else null
    ends: pa.Array | None = None  # in ticks, the end of each that has its own in place of the ttl; else null
    weights: NDArray[np.float64] | None = None  # None if each weighs 1
    weight_error: str | None = None  # why a weighted tracker must refuse them; others may take them all the same

    def __len__(self) -> int:
        return len(self.ops)

    def __getitem__(self, rows: slice) -> Batch:
        times = self.times and replace(self.times, ticks=self.times.ticks[rows])
        seen, ends, weights = (None if own is None else own[rows] for own in (self.seen, self.ends, self.weights))
        ops, error = self.ops[rows], self.weight_error
        return Batch(self.u[rows], self.v[rows], times, ops, self.from_intervals, seen, ends, weights, error)

    def to_arrow(self) -> pa.Table:
        times = {} if self.times is None else {"t": self.times.to_arrow()}
        weights = {} if self.weights is None else {"weight": self.weights}
        return pa.table({"u": self.u, "v": self.v, **times, "op": self.ops, **weights})


class EventStream:
    """Events in time order that can be gone through many times, a batch at a time. Trackers take it as it is.

    ``read_events``, ``graph_events``, ``expression_events`` and ``planted_stream`` each return one. Its ``len`` is the
    number of events.

    Examples
    --------
    >>> import dyngraph
    >>> events = dyngraph.read_events({"u": [1, 2], "v": [2, 3], "t": [5, 15]})
    >>> len(events), dyngraph.Tiles(window=10).update(events)
    (2, [<Snapshot 0 to 10: 2 nodes, 1 edges, 0 communities>])
    """

    def __init__(self, batches: Iterable[Batch], n_events: int) -> None:
        self._batches, self._n_events = batches, n_events

    def __iter__(self) -> Iterator[Batch]:
        return iter(self._batches)

    def __len__(self) -> int:
        return self._n_events

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} events>"

    def to_arrow(self) -> pa.Table:
        """All events in one table.

        Returns
        -------
        pyarrow.Table
            Columns ``u``, ``v``, ``t`` if there are times, ``op`` (1 to add, -1 to remove), and ``weight`` if there are
            weights.

        Examples
        --------
        >>> import dyngraph
        >>> dyngraph.graph_events([[(1, 2)], [(2, 3)]]).to_arrow().to_pydict()
        {'u': [1, 1, 2], 'v': [2, 2, 3], 't': [0, 1, 1], 'op': [1, -1, 1]}
        """
        return pa.concat_tables([batch.to_arrow() for batch in self] or [_NO_EVENTS])

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.to_arrow().__arrow_c_stream__(requested_schema)


def with_text_ids(events: pa.Table) -> pa.Table:
    for end in "uv":
        events = events.set_column(events.column_names.index(end), end, events[end].cast(pa.large_string()))
    return events

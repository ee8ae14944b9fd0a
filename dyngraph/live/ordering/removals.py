"""Remember removals, so that a late event never brings back an edge that a newer one removed.

A stream in order only adds to a list. That is indexed when a late event first needs it.
"""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.communities.windows import Tick
from dyngraph.events.batch import with_text_ids
from dyngraph.graph.ids import NodeId
from dyngraph.live.ordering.buffer import joined
from dyngraph.runs.rows import without_node

# The oldest removals are forgotten once there are more than twice this many.
MAX_REMOVALS = 1_000_000


class Removals:
    """Rows of ``u``, ``v`` and ``t``. That of a whole node has no ``v``. Any thread may read ``horizon``."""

    def __init__(self, saved: pa.Table | None = None, horizon: Tick | None = None) -> None:
        self.horizon = horizon  # removals up to this time may have been forgotten while they still mattered
        self._reset(saved)

    def _reset(self, rows: pa.Table | None) -> None:
        self._parts = [] if rows is None or not len(rows) else [rows]
        self._n_rows, self._n_indexed = sum(map(len, self._parts)), 0
        self._latest: dict[tuple[Any, Any], Tick] = {}

    def _add(self, rows: pa.Table) -> None:
        self._parts.append(rows)
        self._n_rows += len(rows)
        if self._n_rows > 2 * MAX_REMOVALS:
            rows = joined(self._parts)
            forgotten = pc.max(rows["t"][:-MAX_REMOVALS]).as_py()
            self.horizon = forgotten if self.horizon is None else max(self.horizon, forgotten)
            self._reset(rows[-MAX_REMOVALS:].take(np.arange(MAX_REMOVALS)))

    def add_node(self, node: NodeId, time: Tick) -> None:
        ids = pa.array([node, None], pa.large_string() if isinstance(node, str) else pa.int64())
        self._add(pa.table({"u": ids[:1], "v": ids[1:], "t": [time]}))

    def _note(self, u: Any, v: Any, time: Tick) -> None:
        pair = (u, v) if v is None or u < v else (v, u)
        self._latest[pair] = max(time, self._latest.get(pair, time))

    def screen(self, events: pa.Table) -> pa.Table:
        """Take note of these events' removals, and leave out each late addition that one before it has overtaken."""
        is_removal, has_late = events["op"].to_numpy() < 0, "seen" in events.column_names
        if not is_removal.any() and not (has_late and self._n_rows):
            return events
        times = pc.coalesce(events["seen"], events["t"]) if has_late else events["t"]
        rows, keep = pa.table({"u": events["u"], "v": events["v"], "t": times}), np.ones(len(events), bool)
        if has_late and (is_late := events["seen"].is_valid().to_numpy() & ~is_removal).any():
            for part in self._parts[self._n_indexed :]:
                for row in zip(*part.to_pydict().values(), strict=True):
                    self._note(*row)
            self._n_indexed, get, never = len(self._parts), self._latest.get, -math.inf
            places = np.flatnonzero(is_removal | is_late)
            listed = zip(
                places.tolist(), is_removal[places].tolist(), *rows.take(places).to_pydict().values(), strict=True
            )
            for at, removes, u, v, time in listed:
                if removes:
                    self._note(u, v, time)
                elif time < max(get((u, v) if u < v else (v, u), never), get((u, None), never), get((v, None), never)):
                    keep[at] = False
        if is_removal.any():
            self._add(rows.filter(is_removal))
        return events if keep.all() else events.filter(keep)

    def since(self, time: Tick | None) -> pa.Table | None:
        """Forget those up to a time, if one is given. Returns the others."""
        if not self._parts:
            return None
        rows = joined(self._parts)
        self._reset(rows := rows if time is None else rows.filter(rows["t"].to_numpy() > time))
        return rows

    def widen_ids(self) -> None:
        self._reset(with_text_ids(joined(self._parts)) if self._parts else None)

    def erase(self, node: NodeId) -> None:
        self._reset(without_node(joined(self._parts), "uv", node) if self._parts else None)

"""Windows that hold every interaction that was alive in them. A tracker's snapshot has only those at a window's end."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

import dyngraph as dg


@dataclass(frozen=True)
class WholeWindow:
    start: Any
    end: Any
    table: pa.Table

    @property
    def n_edges(self) -> int:
        return len(self.table)

    def edges(self) -> pa.Table:
        return self.table


def whole_windows(events: dg.EventStream, window: Any) -> list[WholeWindow]:
    """Of a stream whose edges end by events of their own, as those of a dynamic network do."""
    table = events.to_arrow()
    times, windows, left = table["t"].to_numpy(), [], table.select(["u", "v"])[:0]
    for snapshot in dg.Tiles(window=window).run(events):
        first, after = times.searchsorted(pa.array([snapshot.start, snapshot.end]).to_numpy())
        inside = table[first : None if snapshot.partial else after]
        # An edge that the window before left alive counts, unless it ends at this one's very start.
        ended = inside.filter((pc.field("op") < 0) & (pc.field("t") == snapshot.start))
        for ends in (["u", "v"], ["v", "u"]):
            left = left.join(ended, ["u", "v"], ends, "left anti")
        alive = pa.concat_tables([left, inside.filter(pc.field("op") > 0).select(["u", "v"])])
        distinct = dg.graph_events([alive]).to_arrow().select(["u", "v"])
        windows.append(WholeWindow(snapshot.start, snapshot.end, distinct))
        left = snapshot.edges().select(["u", "v"]).cast(left.schema)
    return windows

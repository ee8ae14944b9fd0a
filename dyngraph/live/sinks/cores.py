"""The cores of the last closed window, which a change's members are told against."""

from typing import Any, Self

import numpy as np
import pyarrow as pa

from dyngraph.communities._saving_kernels import CLOSED
from dyngraph.communities.snapshot import Snapshot
from dyngraph.graph.ids import NodeId
from dyngraph.io import Archive
from dyngraph.runs.rows import without_node


class ClosedCores:
    """A table of ``community`` and ``node``, sorted by both."""

    def __init__(self, table: pa.Table) -> None:
        self._table, self._nodes = table, table["node"].combine_chunks()
        ids, starts, sizes = np.unique(table["community"].to_numpy(), return_index=True, return_counts=True)
        self._ids, self._starts, self._sizes = ids, starts, sizes

    @classmethod
    def of_snapshot(cls, snapshot: Snapshot) -> Self:
        return cls(snapshot.to_arrow(periphery=False).select(["community", "node"]))

    @classmethod
    def of_saved_tracker(cls, archive: Archive) -> Self:
        """A tracker keeps them for its next matching, so a sink can be added to any state."""
        ids, when, sizes, members = (
            np.asarray(archive.arrays[f"cores.{x}"]) for x in ("id", "when", "size", "members")
        )
        table = pa.table({"community": np.repeat(ids, sizes), "node": archive.arrays["nodes"].take(members)})
        closed = table.filter(np.repeat(when & CLOSED > 0, sizes))
        return cls(closed.sort_by([("community", "ascending"), ("node", "ascending")]))

    def with_ids_like(self, later: ClosedCores) -> ClosedCores:
        """Integer ids may have widened to text since."""
        if self._nodes.type == later._nodes.type:
            return self
        return ClosedCores(self._table.cast(later._table.schema))

    def without(self, node: NodeId) -> ClosedCores:
        return ClosedCores(without_node(self._table, ["node"], node))

    def at_least(self, size: int) -> set[int]:
        return set(self._ids[self._sizes >= size].tolist())

    def members(self, community: int) -> list[Any]:
        """Empty for a community that is not there."""
        at = self._ids.searchsorted(community)
        if at == len(self._ids) or self._ids[at] != community:
            return []
        return self._nodes.slice(self._starts[at], self._sizes[at]).to_pylist()

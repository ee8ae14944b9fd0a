"""``merge_overlap``: when a window closes, fold each core into a larger one that holds most of it."""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities import _query_kernels as kernels
from dyngraph.communities._cores_kernels import NONE, Cores
from dyngraph.graph.ids import Names

_NOBODY = np.zeros(0, np.int32)


class Merger:
    """One round of merging: smallest core first, into the largest that qualifies, until none does.

    Cores of one size go by their sorted node lists, and may merge with each other.
    """

    def __init__(self, cores: Cores, names: Names, share: float) -> None:
        self._cores, self._names, self._share = cores, names, share
        self._exhaustive = share <= 1 / 3  # only then can one shared node be enough
        self._queue: list[tuple[int, list[Any], int]] = []
        self._sorted_nodes: dict[int, list[Any]] = {}
        self._originals: list[NDArray[np.int32]] = []
        self._unions: set[int] = set()

    def merge(self) -> None:
        # No pair qualified after the last close, so each one that does now has a core that changed since.
        for slot in kernels.touched_slots(self._cores).tolist():
            self._enqueue_around(slot)
        while self._queue:
            _, nodes, slot = heapq.heappop(self._queue)
            if self._sorted_nodes.get(slot) is nodes:  # else the slot was rewritten while it waited
                self._merge_upwards(slot)

    def undo(self) -> None:
        for slot in self._unions:
            kernels.rewrite(self._cores, slot, _NOBODY)
        for members in self._originals:
            kernels.rewrite(self._cores, NONE, members)

    def _neighbourhood(self, slot: int) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        members, rows = kernels.overlaps(self._cores, slot, self._exhaustive)
        return members, rows[rows[:, 0] != slot].T

    def _nodes_of(self, slot: int) -> list[Any]:
        if slot not in self._sorted_nodes:
            self._sorted_nodes[slot] = sorted(self._names.list(self._neighbourhood(slot)[0]))
        return self._sorted_nodes[slot]

    def _enqueue_around(self, slot: int) -> None:
        """Queue the smaller core of each qualifying pair that this one is in."""
        members, (others, sizes, shared) = self._neighbourhood(slot)
        close = shared / np.minimum(sizes, len(members)) >= self._share
        for smaller in others[close & (sizes <= len(members))].tolist() + [slot] * bool(close.any()):
            nodes = self._nodes_of(smaller)
            heapq.heappush(self._queue, (len(nodes), nodes, smaller))

    def _merge_upwards(self, slot: int) -> None:
        members, (others, sizes, shared) = self._neighbourhood(slot)
        sizes = np.where((shared / len(members) >= self._share) & (sizes >= len(members)), sizes, 0)
        if not sizes.any():
            return
        target = min(others[sizes == sizes.max()].tolist(), key=self._nodes_of)
        parts = {slot: members, target: self._neighbourhood(target)[0]}
        for part, nodes in parts.items():
            kernels.rewrite(self._cores, part, _NOBODY)
            del self._sorted_nodes[part]
            if part in self._unions:
                self._unions.remove(part)
            else:
                self._originals.append(nodes)
        union = kernels.rewrite(self._cores, NONE, np.union1d(*parts.values()))
        self._unions.add(union)
        self._enqueue_around(union)

"""What a tracker with ``remember`` knows of its communities, so that one which comes back takes its id again."""

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities import _memory_kernels as kernels
from dyngraph.communities._cores_kernels import Cores
from dyngraph.communities._saving_kernels import repeats_a_member
from dyngraph.communities.archive_checks import count, floats, integers, require
from dyngraph.graph.ids import NodeIds
from dyngraph.io import Archive
from dyngraph.jit import entry


class Memory:
    """Times and the span for which it remembers are ticks, as floats."""

    def __init__(self, ids: NodeIds, cores: Cores) -> None:
        self._state = kernels.new_memory(ids.state, cores)

    def recall(self, now: float, span: float) -> None:
        """Before cores are matched at a close: settle those that resemble the usual members of an id."""
        if len(rows := entry(kernels.candidates)(self._state, now, span)):
            kernels.recall(self._state, rows[np.lexsort((rows["rank"], rows["community"], -rows["jaccard"]))])

    def note_close(self, now: float, span: float) -> None:
        entry(kernels.note_close)(self._state, now, span)

    def mark_needed(self, needed: NDArray[np.uint8]) -> None:
        kernels.mark_needed(self._state, needed)

    def saved(self, places: NDArray[np.int32]) -> Archive:
        """``places`` has the place of each node slot among the saved nodes."""
        entries, heads, pool, n_closes = kernels.saved(self._state)
        heads, entries = heads[entries["community"] > 0], entries[entries["community"] > 0]
        sizes = heads["length"] // 2
        at = np.repeat(heads["start"] - 2 * (sizes.cumsum() - sizes), sizes) + 2 * np.arange(sizes.sum())
        arrays = {f"memory.{name}": entries[name].copy() for name in ("community", "changed_at", "n_closes")}
        arrays |= {"memory.has_ended": entries["has_ended"].astype(np.int8), "memory.size": sizes}
        arrays |= {"memory.members": places[pool[at]], "memory.presence": pool[at + 1].view(np.float64)}
        return Archive({"memory": {"n_closes": n_closes}}, arrays)

    def restore(self, archive: Archive, slots: NDArray[np.int32], closed_ids: NDArray[np.int64]) -> None:
        """``closed_ids`` are those of the last close."""
        n_closes, last_id = count(archive.header["memory"]["n_closes"]), archive.header["tracker"]["last_id"]
        sizes = integers(archive, "memory.size", 1, len(slots)).astype(np.int64)
        entries = np.zeros(len(sizes), kernels.ENTRY)
        for name, least, most in (("community", 1, last_id), ("n_closes", 0, n_closes), ("has_ended", 0, 1)):
            entries[name] = integers(archive, f"memory.{name}", least, most, len(sizes))
        entries["changed_at"] = floats(archive, "memory.changed_at", len(sizes))
        members = slots[integers(archive, "memory.members", 0, len(slots) - 1, int(sizes.sum()))]
        ids = entries["community"]
        require(
            len(np.unique(ids)) == len(ids)
            and np.array_equal(np.sort(ids[~entries["has_ended"]]), np.sort(closed_ids))
            and not repeats_a_member(sizes, members, len(slots) + 1),
            "what it remembers does not fit its communities",
        )
        kernels.restore(
            self._state, entries, sizes, members, floats(archive, "memory.presence", len(members)), n_closes
        )

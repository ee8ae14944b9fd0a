"""The latest windows, kept as JSON for any number of readers. Each has its own place, so none can hold up the run."""

import itertools
import threading
from collections import deque
from collections.abc import Iterable

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.arrow_arrays import in_one_piece

MAX_BYTES = 8 << 20
# Arrow would convert plain strings anew for each window.
_KIND, _COMMUNITY, _OTHER, _END, _NULL, _COMMA, _NOTHING = pa.array(
    ['{"kind":"', '","community":', ',"other":', "}", "null", ",", ""]
)


def _listed(changes: pa.Table) -> msgspec.Raw:
    """They can be so many that a Python object for each would cost more than the rest of the window."""
    kind, community, other = (in_one_piece(changes[name]).cast(pa.string()) for name in ("kind", "community", "other"))
    parts = [_KIND, kind, _COMMUNITY, community, _OTHER, pc.call_function("coalesce", [other, _NULL]), _END, _NOTHING]
    objects = pa.ListArray.from_arrays(np.array([0, len(changes)], np.int32), pc.binary_join_element_wise(*parts))
    return msgspec.Raw(f"[{pc.binary_join(objects, _COMMA)[0].as_py()}]")


def as_item(window: pa.Table, changes: pa.Table, late: pa.Table) -> str:
    """A window's row with its changes, as JSON."""
    pairs = [(row["start"], row["n_events"]) for row in late.to_pylist()] if len(late) else []
    return msgspec.json.encode(window.to_pylist()[0] | {"changes": _listed(changes), "late": pairs}).decode()


class Feed:
    def __init__(self, n_windows: int, latest: Iterable[str] = ()) -> None:
        self.n_windows, self._items, self._lock = n_windows, deque(latest), threading.Lock()
        self._n_bytes = sum(map(len, self._items))

    def add(self, item: str) -> None:
        with self._lock:
            self._items.append(item)
            self.n_windows += 1
            self._n_bytes += len(item)
            while self._n_bytes > MAX_BYTES and len(self._items) > 1:
                self._n_bytes -= len(self._items.popleft())

    def since(self, window: int, limit: int | None = None) -> tuple[int, list[str]]:
        """The first window from this one on that is still kept, and the items from there."""
        with self._lock:
            oldest = self.n_windows - len(self._items)
            first = max(window, oldest)
            skipped = itertools.islice(self._items, first - oldest, None) if first < self.n_windows else ()
            return first, list(itertools.islice(skipped, limit))

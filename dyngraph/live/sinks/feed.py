"""The latest windows, kept as JSON for any number of readers. Each has its own place, so none can hold up the run."""

import itertools
import threading
from collections import deque
from collections.abc import Iterable

import msgspec
import pyarrow as pa

MAX_BYTES = 8 << 20


class _Change(msgspec.Struct, gc=False):
    """A window can have many thousands, and a dict for each would take several times as long."""

    kind: str
    community: int
    other: int | None


def as_item(window: pa.Table, changes: pa.Table, late: pa.Table) -> str:
    """A window's row with its changes, as JSON."""
    listed = list(map(_Change, *(changes[name].to_pylist() for name in _Change.__struct_fields__), strict=True))
    pairs = [(row["start"], row["n_events"]) for row in late.to_pylist()]
    return msgspec.json.encode(window.to_pylist()[0] | {"changes": listed, "late": pairs}).decode()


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

"""The latest windows, kept as JSON for any number of readers. Each has its own place, so none can hold up the run."""

import itertools
import threading
from collections import deque
from collections.abc import Iterable

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

MAX_BYTES = 8 << 20


def as_item(window: pa.Table, changes: pa.Table, late: pa.Table) -> str:
    """A window's row with its changes, as JSON. They can be so many that an object for each would cost the most."""
    kind, community, other = (changes[name].cast(pa.string()) for name in ("kind", "community", "other"))
    parts = '{"kind":"', kind, '","community":', community, ',"other":', other.fill_null("null"), "}"
    listed = msgspec.Raw(f"[{','.join(pc.binary_join_element_wise(*parts, '').to_pylist())}]")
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

"""Turn windows into results and feed items, in a thread of its own, while the tracker goes on."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from dyngraph.communities.snapshot import Snapshot
from dyngraph.live.sinks.feed import Feed, as_item
from dyngraph.live.sinks.results import Results

_BACKLOG = 64


class Publisher:
    """Steps run in the order given. Once one has failed, other than by the disk, no later one runs."""

    def __init__(self, results: Results, feed: Feed) -> None:
        self._results, self._feed, self._worker = results, feed, ThreadPoolExecutor(1, "results")
        self._backlog: deque[Future[Any]] = deque()
        self.n_written = results.n_windows
        self.trouble: str | None = None  # why results cannot be written

    def _then(self, step: Callable[[], Any]) -> Future[Any]:
        while self._backlog and (len(self._backlog) > _BACKLOG or self._backlog[0].done()):
            self._backlog[0].result()
            self._backlog.popleft()
        before = self._backlog[-1] if self._backlog else None
        self._backlog.append(self._worker.submit(lambda: (before and before.result(), step())[1]))
        return self._backlog[-1]

    def add_window(self, snapshot: Snapshot, late: list[tuple[Any, int]]) -> None:
        def step() -> None:
            tables = self._results.add_window(snapshot, late)
            self._feed.add(as_item(tables["windows"], tables["changes"]))

        self._then(step)

    def add_letters(self, letters: list[dict[str, Any]]) -> None:
        if letters:
            self._then(lambda: self._results.add_letters(letters))

    def write(self, record: dict[str, Any]) -> Future[None]:
        def step() -> None:
            try:
                self._results.write(record)
                self.trouble, self.n_written = None, self._results.n_windows
            except OSError as error:
                self.trouble = f"results cannot be written in {self._results.folder}: {error}"

        return self._then(step)

    def close(self) -> None:
        self._worker.shutdown()

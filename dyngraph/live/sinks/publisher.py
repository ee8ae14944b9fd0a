"""Turn windows into results and feed items, in a thread of its own, while the tracker goes on."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from dyngraph.communities.snapshot import Snapshot
from dyngraph.live.sinks.feed import Feed, as_item
from dyngraph.live.sinks.results import Results

_BACKLOG = 64
# A write replaces the newest segment's files, so it costs hardly more for many windows than for one. After a write,
# the next waits this many times as long as that took, unless somebody is waiting for it. While more windows are
# queued, it waits the longest pause, since they would need the same files written again.
_PAUSE_PER_WRITE = 8
_LONGEST_PAUSE = 1.0  # seconds


class _Write(Future[None]):
    """Whoever waits for it ends the pause."""

    def __init__(self, end_pause: Callable[[], None]) -> None:
        super().__init__()
        self._end_pause = end_pause
        self.set_running_or_notify_cancel()

    def result(self, timeout: float | None = None) -> None:
        if not self.done():
            self._end_pause()
        return super().result(timeout)

    def add_done_callback(self, fn: Callable[[Future[None]], object]) -> None:
        if not self.done():
            self._end_pause()
        super().add_done_callback(fn)


class Publisher:
    """Steps run in the order given. Once one has failed, other than by the disk, no later one runs."""

    def __init__(self, results: Results, feed: Feed) -> None:
        self._results, self._feed = results, feed
        self._steps: queue.Queue[Callable[[], None] | None] = queue.Queue(_BACKLOG)
        self._waiting: list[Future[None]] = []  # for the next write
        self._due = self._due_if_busy = 0.0
        self._failure: BaseException | None = None
        self.n_written = results.n_windows
        self.trouble: str | None = None  # why results cannot be written
        self._worker = threading.Thread(target=self._work, name="results", daemon=True)
        self._worker.start()

    def _work(self) -> None:
        while True:
            due = self._due if self._steps.empty() else self._due_if_busy
            pause = due - time.monotonic() if self._results.has_unwritten else 0
            if self._waiting and (pause <= 0 or self._failure):
                self._write()
            try:
                step = self._steps.get(timeout=max(0, pause) if self._waiting else None)
            except queue.Empty:
                continue
            if step is None:
                return self._write() if self._waiting else None
            try:
                step()
            except BaseException as error:
                self._failure = error

    def _write(self) -> None:
        started, has_work = time.monotonic(), self._results.has_unwritten
        try:
            if self._failure is None:
                self._results.write()
                self.trouble, self.n_written = None, self._results.n_windows
        except OSError as error:
            self.trouble = f"results cannot be written in {self._results.folder}: {error}"
        except BaseException as error:
            self._failure = error
        if has_work:
            self._due = (now := time.monotonic()) + min(_PAUSE_PER_WRITE * (now - started), _LONGEST_PAUSE)
            self._due_if_busy = now + _LONGEST_PAUSE
        waiting, self._waiting = self._waiting, []
        for written in waiting:
            written.set_result(None) if self._failure is None else written.set_exception(self._failure)

    def _end_pause(self) -> None:
        def step() -> None:
            self._due = self._due_if_busy = 0.0

        with contextlib.suppress(queue.Full):  # the caller must not block, and the pause ends by itself
            self._steps.put_nowait(step)

    def _then(self, step: Callable[[], None]) -> None:
        if self._failure is not None:
            raise self._failure
        self._steps.put(step)

    def add_window(self, snapshot: Snapshot, late: list[tuple[Any, int]]) -> None:
        def step() -> None:
            if self._failure is None:
                tables = self._results.add_window(snapshot, late)
                self._feed.add(as_item(tables["windows"], tables["changes"], tables["late"]))

        self._then(step)

    def add_letters(self, letters: list[dict[str, Any]]) -> None:
        if letters:
            self._then(lambda: self._results.add_letters(letters))

    def write(self, record: dict[str, Any]) -> Future[None]:
        """Done once all that was given before is in its files, or ``trouble`` says why not."""
        written = _Write(self._end_pause)

        def step() -> None:
            self._waiting.append(written)
            self._results.note(record)

        self._then(step)
        return written

    def close(self) -> None:
        if self._worker.is_alive():
            self._steps.put(None)
            self._worker.join()

"""The one thread that touches the engine. It applies entries and answers questions in the order in which they come."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from dyngraph.communities.tracker import Tracker
from dyngraph.live.ordering.entries import Entry
from dyngraph.live.state.engine import Engine

_BACKLOG = 2  # entries that are on disk, but not yet applied


class EngineThread:
    """A step that fails may leave the tracker half changed, so nothing runs after it. A restart mends that."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self._worker = engine, ThreadPoolExecutor(1, "dyngraph")
        self._backlog: deque[Future[None]] = deque()
        self._upkeep = self._worker.submit(lambda: None)
        self.failure: BaseException | None = None

    def asking[Result](self, question: Callable[[Tracker], Result]) -> Future[Result]:
        def answer() -> Result:
            if self.failure is not None:
                raise RuntimeError(f"the run failed ({self.failure!r}), and must be started again") from self.failure
            return question(self.engine.tracker)

        return self._worker.submit(answer)

    def submit(self, step: Callable[[], None]) -> Future[None]:
        """Unlike a question, a step may change the engine."""

        def guarded(_: Tracker) -> None:
            try:
                step()
            except BaseException as error:
                self.failure = error
                raise

        return self.asking(guarded)

    def wait_for_room(self) -> None:
        """Come before logging an entry. It raises ``OSError`` for as long as results cannot be written."""
        while len(self._backlog) >= _BACKLOG:
            self._backlog.popleft().result()
        if self.engine.publisher.trouble or self.failure:
            self.submit(self.engine.write_due).result()
            self.engine.written.result()
            if trouble := self.engine.publisher.trouble:
                raise OSError(trouble)

    def apply(self, entry: Entry, n_bytes: int) -> None:
        self._backlog.append(self.submit(lambda: self.engine.apply(entry, n_bytes)))

    def write_due(self) -> None:
        """It does not wait for that, but raises if the last call found that the run had failed."""
        if self._upkeep.done():
            self._upkeep.result()
            self._upkeep = self.submit(self.engine.write_due)

    def close(self, with_open_window: bool) -> None:
        try:
            self._worker.shutdown()
            if self.failure is None:
                self.engine.write_open_window() if with_open_window else self.engine.checkpoint()
        finally:
            self.engine.publisher.close()
            self.engine.outbox.close()

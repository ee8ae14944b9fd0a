"""One run, from files of events to a folder of tables."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dyngraph.communities.methods import tracker_class
from dyngraph.communities.snapshot import Snapshot
from dyngraph.errors import InputError
from dyngraph.events.batch import Batch, EventStream
from dyngraph.events.files import read_events
from dyngraph.io import OutputFolder
from dyngraph.runs.writing import write_run

Advance = Callable[[int], object]
Progress = Callable[..., AbstractContextManager[Advance]]  # given a label and perhaps a total


def _no_progress(*_: Any) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount: None)


@dataclass(frozen=True)
class Plan:
    """The options of ``dyngraph run``, by whom they are for."""

    method: str
    tracker: dict[str, Any]
    reading: dict[str, Any]
    format: str
    periphery: bool
    graphml: bool

    def new_tracker(self, **changes: Any) -> Any:
        return tracker_class(self.method)(**self.tracker | changes)

    def settings(self, events: str) -> dict[str, Any]:
        output = {"format": self.format, "periphery": self.periphery, "graphml": self.graphml}
        return {"events": events, "method": self.method, **self.tracker, **self.reading, **output}

    def carry_out(
        self, events: str | list[str], name: str, out: Path, progress: Progress = _no_progress
    ) -> tuple[dict[str, int], Snapshot]:
        """Returns the counts, with ``unseen_edges`` if the ttl is shorter than the window, and the last window."""
        tracker = self.new_tracker()  # before the long read, since it checks the options
        with progress("Reading") as advance:
            stream = read_events(events, **self.reading, time_unit=self.tracker["time_unit"], progress=advance)
        if len(stream) == 0:
            raise InputError(f"{name} has no events")
        if stream.is_steps and self.tracker["window"] is None:
            tracker = self.new_tracker(window=1)
        with (
            OutputFolder(out, "dyngraph run", stream.paths, self.settings(name)) as folder,
            progress("Tracking", len(stream)) as advance,
        ):
            n_windows, last = write_run(tracker.run(_counted(stream, advance)), folder, self.format, self.periphery)
            assert last is not None
            if self.graphml:
                last.write_graphml(folder / "last.graphml")
            folder.record |= {"counts": tracker.counts._asdict(), "notes": stream.notes}
        counts, n_unseen = {"windows": n_windows, **tracker.counts._asdict()}, tracker._count_unseen_edges()
        return counts | ({} if n_unseen is None else {"unseen_edges": n_unseen}), last


def _counted(stream: EventStream, advance: Advance) -> Iterator[Batch]:
    for batch in stream:
        yield batch
        advance(len(batch))

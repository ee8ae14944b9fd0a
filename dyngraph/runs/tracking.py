"""One run, from files of events to a folder of tables."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dyngraph.analysis.node_files import read_nodes
from dyngraph.communities.attributes import check_some_are_known
from dyngraph.communities.methods import tracker_class
from dyngraph.communities.snapshot import Snapshot
from dyngraph.communities.time_rules import DURATIONS
from dyngraph.communities.tracker import Tracker
from dyngraph.errors import InputError, TooManyMemberships, option
from dyngraph.events.batch import ADD, Batch
from dyngraph.events.files import read_events
from dyngraph.io import OutputFolder, write_table
from dyngraph.runs.writing import NODES, write_run

type Advance = Callable[[int], object]
type Progress = Callable[..., AbstractContextManager[Advance]]  # given a label and perhaps a total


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
    nodes: Path | None

    def new_tracker(self, **changes: Any) -> Any:
        return tracker_class(self.method)(**self.tracker | changes)

    def settings(self, events: str) -> dict[str, Any]:
        output = {"format": self.format, "periphery": self.periphery, "graphml": self.graphml}
        return {"events": events, "method": self.method, **self.tracker, **self.reading, **output}

    def carry_out(
        self, events: str | list[str], name: str, out: Path, progress: Progress = _no_progress
    ) -> tuple[dict[str, int], Snapshot]:
        """Returns the counts, with ``unseen_edges`` if edges can end between windows, and the last window."""
        settings = self.new_tracker().settings  # before the long read, since it checks the options
        attributes = None if self.nodes is None else read_nodes(self.nodes)
        with progress("Reading") as advance:
            options = {name: self.tracker[name] for name in ("time_unit", "timezone")}
            options["weight"] = settings["weighted"] and (self.reading["weight"] or True)
            needs_times = any(settings[name] is not None for name in DURATIONS)
            stream = read_events(events, **self.reading | options, needs_times=needs_times, progress=advance)
        if len(stream) == 0:
            raise InputError(f"{name} has no events")
        if attributes is not None:
            check_some_are_known((ids for batch in stream for ids in (batch.u, batch.v)), attributes)
        batches: Iterable[Batch] = stream
        declared: dict[str, Any] = (
            {} if stream.format.time_unit in (None, "mo", "y") else {"time_unit": stream.format.time_unit}
        )
        if self.tracker["window"] is None and stream.is_steps:
            declared["window"] = 1
        elif self.tracker["window"] is None and stream.format.has_intervals:
            batches = map(_until_last_birth, stream)
        tracker = self.new_tracker(**declared)
        stops: list[TooManyMemberships] = []
        with (
            OutputFolder(
                out, "dyngraph run", [*stream.paths, *filter(None, [self.nodes])], self.settings(name) | declared
            ) as folder,
            progress("Tracking", len(stream)) as advance,
        ):
            snapshots = _until_too_large(tracker, _counted(batches, advance), stops)
            if attributes is not None:
                write_table(folder / NODES, attributes)
                snapshots = (snapshot.with_nodes(attributes) for snapshot in snapshots)
            n_windows, last = write_run(snapshots, folder, self.format, self.periphery)
            assert last is not None
            if self.graphml:
                last.write_graphml(folder / "last.graphml")
            folder.record |= {"counts": tracker.counts._asdict(), "notes": stream.notes}
            folder.record["notes"] += [f"It stopped early, at {last.end}: {stop.problem}" for stop in stops]
        for stop in stops:
            raise TooManyMemberships(
                f"{stop.problem}. {out} has the {n_windows:,} window(s) up to {last.end}", stop.advice
            )
        counts = {"windows": n_windows, **tracker.counts._asdict()}
        n_unseen = tracker._count_unseen_edges(stream.format.has_intervals or stream.format.has_removals)
        return counts | ({} if n_unseen is None else {"unseen_edges": n_unseen}), last


def _until_too_large(tracker: Tracker, batches: Iterable[Batch], stops: list[TooManyMemberships]) -> Iterator[Snapshot]:
    """If the cores pass their limit, the windows that closed before are kept, and the error goes to ``stops``."""
    has_any = False
    try:
        for snapshot in tracker.run(batches):
            has_any = True
            yield snapshot
    except TooManyMemberships as error:
        if not has_any:
            raise
        stops.append(error)


def _until_last_birth(events: Batch) -> Batch:
    """The one window of intervals closes at the last start, since after the last end the graph is empty."""
    logging.getLogger("dyngraph").info(f"With no {option('window')}, this is the graph at the last interval's start")
    return events[: np.flatnonzero(events.ops == ADD)[-1] + 1]


def _counted(stream: Iterable[Batch], advance: Advance) -> Iterator[Batch]:
    for batch in stream:
        yield batch
        advance(len(batch))

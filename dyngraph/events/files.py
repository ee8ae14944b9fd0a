"""Events from files, and from tables that need the same options."""

import functools
import glob
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from dyngraph.errors import InputError, option
from dyngraph.events.batch import EventStream, with_text_ids
from dyngraph.events.columns import ColumnSpec
from dyngraph.events.durations import DurationLike
from dyngraph.events.format import EventFormat
from dyngraph.events.graph_files import open_events
from dyngraph.events.lateness import Lateness
from dyngraph.events.reading import Opener, Reading
from dyngraph.events.steps import StepEvents, graph_events, step_graphs
from dyngraph.events.tables import as_columns, open_columns
from dyngraph.io import Source


class FileEvents(EventStream):
    """The events that ``read_events`` returns, and how they were read.

    Attributes
    ----------
    paths
        The files; empty for a table.
    notes
        Sentences on what was skipped, assumed or sorted.
    is_steps
        Whether the input was a series of graphs, and the events are the changes between them.

    Examples
    --------
    >>> read_events({"Src": [1], "Dst": [2], "Sent At": ["13/01/2024"], "Size": [5]}).notes
    ["the table: took u from 'Src', v from 'Dst', t from 'Sent At'; left 'Size' unused", 'Read the times as %d/%m/%Y']
    """

    def __init__(self, events: EventStream, paths: list[str], notes: list[str], format: EventFormat) -> None:
        super().__init__(events, len(events))
        self.paths, self.notes, self.format = paths, notes, format
        self.is_steps = isinstance(events, StepEvents)


def read_events(
    path: Any,
    columns: ColumnSpec | None = None,
    *,
    time_format: str | None = None,
    time_unit: str | None = None,
    timezone: str | None = None,
    weight: str | bool | None = None,
    bipartite: bool | None = None,
    split: str | None = None,
    text_ids: bool = False,
    lateness: DurationLike | None = None,
    comments: str | None = None,
    needs_times: bool = False,
    progress: Callable[[int], object] | None = None,
) -> FileEvents:
    """Read and check a file of events, and give them in time order. Events with equal times keep their order.

    Parameters
    ----------
    path
        A file of any format in docs/event-files.md, ``-`` for standard input, or a table such as a DataFrame.
        Of several files (a list, or a pattern such as ``days/*.edges``), those with no times are steps 0, 1, 2, ...
    columns
        Roles by position (``"t,u,v"``, ``"u,v,_,t"``, ``"u,v,t,end"``), names in the order u, v, t, op, or
        ``{role: name}``. By default they are found from the header or, where that leaves no doubt, from the values.
    time_format
        A ``strptime`` format, for dates in an unusual form or with day and month in doubt.
    time_unit
        What plain-number times and durations count. It settles those that could be dates.
    timezone
        The zone of dates that name none, and the one in which all are given, such as ``"Europe/Paris"``.
    weight
        The column of weights, by its name or its number from 1. By default it is the one named weight, if any, and a
        bad weight is an error only once a weighted tracker is given the events. True makes that an error here, and
        False leaves weights unread.
    bipartite
        Whether the two columns are two kinds of node, such as users and items. Their ids then begin with ``u:`` and
        ``v:``. By default the file or its header says.
    split
        The characters between several ids in one cell. Each of those then has an event of its own.
    text_ids
        Take every id as text, just as it is typed.
    lateness
        How far an event may lag behind the latest before it. By default any for a file, and none for standard input.
    comments
        The characters that begin a comment line. By default ``#`` and ``%``, unless the line could be an event.
    needs_times
        Refuse a file in which no column is a time.
    progress
        Called with the number of rows in each block read.

    Returns
    -------
    FileEvents
        The events, which a tracker takes as they are, with ``notes`` on how they were read.

    Raises
    ------
    InputError
        For a bad row, with its file and line; or if the file could mean two things, with the option for each.

    Examples
    --------
    >>> events = read_events({"from": [1, 1], "to": [2, 2], "onset": [0, 3], "terminus": [5, 9]})
    >>> events.to_arrow().to_pydict()
    {'u': [1, 1], 'v': [2, 2], 't': [0, 9], 'op': [1, -1]}
    """
    options = {
        "time_unit": time_unit,
        "timezone": timezone,
        "weight": str(weight) if type(weight) is int else weight,
        "bipartite": bipartite,
        "split": split,
        "comments": comments,
    }
    given = EventFormat.given(columns, time_format=time_format, text_ids=text_ids, **options)
    pattern = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if (table := as_columns(path)) is not None:
        paths, openers = [], [functools.partial(open_columns, table, given)]
    elif paths := [*map(os.fspath, path)] if pattern is None else expand(pattern):
        openers = [functools.partial(open_events, Source(name), given) for name in paths]
    else:
        raise InputError("the list of files is empty")
    limit = Lateness(lateness, time_unit) if lateness is not None or paths == ["-"] else None
    is_series = bool(paths) and paths != [pattern]
    reading = Reading(needs_times, in_memory=not paths, progress=progress, lateness=limit)
    return read_all(reading, openers, paths, is_series)


def read_all(reading: Reading, openers: Sequence[Opener], paths: list[str], is_series: bool) -> FileEvents:
    events, notes = reading.read(openers).stream(), reading.notes
    if is_series and not reading.has_times:
        events = _steps(reading)
        notes.append(f"Took {len(paths)} files as steps 0 to {len(paths) - 1}, from {paths[0]} to {paths[-1]}")
    elif not (reading.spools[0].is_sorted or reading.format.has_intervals):
        name = "The table" if not paths else str(Path(paths[0]).parent) if len(paths) > 1 else Source(paths[0]).name
        notes.append(f"{name} is not in time order; its events were sorted")
    if "%" in next(iter(reading.format.readings), ""):
        notes.append(f"Read the times as {reading.format.readings[0]}")
    reading.say()
    return FileEvents(events, paths, notes, reading.format)


def expand(pattern: str) -> list[str]:
    if Path(pattern).exists() or not re.search(r"[*?[]", pattern):
        return [pattern]
    if not (paths := glob.glob(str(Path(pattern).expanduser()))):  # noqa: PTH207
        raise InputError(f"no file matches {pattern}")
    return in_natural_order(paths)


def in_natural_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))  # 2 before 10


def _steps(reading: Reading) -> StepEvents:
    """A change of weight is a death and a birth, which would not suit a tracker that ignores weights."""
    tables = [EventStream(spool, spool.n_events).to_arrow() for spool in reading.spools]
    if len({table["u"].type for table in tables}) > 1:
        tables = [with_text_ids(table) for table in tables]
    if "weight" not in (reading.format.places or {}):
        return graph_events(tables)
    if reading.format.weight:
        return graph_events(tables, weight="weight")
    problem = f"these files of steps have weights, which are read only if asked for; add {option('weight', True)}"
    return StepEvents(*step_graphs(tables, None, None), weight_error=problem)

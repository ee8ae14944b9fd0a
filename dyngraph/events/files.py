"""Events from files."""

import glob
import logging
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dyngraph.errors import InputError
from dyngraph.events.batch import Batch, EventStream, Times
from dyngraph.events.cells import read_batches, refuse_dates_as_numbers
from dyngraph.events.columns import ColumnSpec, Roles, find_roles
from dyngraph.events.durations import Duration, DurationLike, seconds_in
from dyngraph.events.spool import Spool
from dyngraph.events.steps import StepEvents, graph_events
from dyngraph.io import Block, PathLike, Table, open_table
from dyngraph.io.table import COMMENTS, EmptyFile


class FileEvents(EventStream):
    """What ``read_events`` returns. ``notes`` say what was skipped, assumed or sorted in the files at ``paths``."""

    def __init__(self, batches: Iterable[Batch], n_events: int, paths: list[str], notes: list[str]) -> None:
        super().__init__(batches, n_events)
        self.paths, self.notes = paths, notes
        self.is_steps = isinstance(batches, StepEvents)


def read_events(
    path: PathLike | Sequence[PathLike],
    columns: ColumnSpec | None = None,
    *,
    time_format: str | None = None,
    time_unit: str | None = None,
    lateness: DurationLike | None = None,
    comments: str = COMMENTS,
    progress: Callable[[int], object] | None = None,
) -> FileEvents:
    """Read and check a file of events, and give them in time order. Events with equal times keep their order.

    Parameters
    ----------
    path
        Delimited text (compressed or not), Parquet, Arrow, JSON Lines or a spreadsheet; ``-`` for standard input.
        Of several files (a list, or a pattern such as ``days/*.edges``), those with no times are steps 0, 1, 2, ...
    columns
        Roles by position (``"t,u,v"``, ``"u,v,_,t"``), names in the order u, v, t, op, or ``{role: name}``.
        By default they are found from the header or, where that leaves no doubt, from the values.
    time_format
        A ``strptime`` format, for dates in an unusual form or with day and month in doubt.
    time_unit
        What plain-number times count. It settles those that could be dates, and serves a ``lateness`` with a unit.
    lateness
        How far an event may lag behind the latest before it. By default any for a file, and none for standard input.
    comments
        The characters that begin a comment line.
    progress
        Called with the number of rows in each block read.

    Notes
    -----
    Ids are integers if every one in the file is plainly an integer, and otherwise strings, as typed.
    A sorted file is held in constant memory; beyond 32 MB, its events wait in a temporary file.
    """
    given = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    paths, notes = [*map(os.fspath, path)] if given is None else expand(given), []  # type: ignore[arg-type]
    if not paths:
        raise InputError("the list of files is empty")
    check_order = _OrderCheck(lateness, time_unit) if lateness is not None or paths == ["-"] else None
    spools: list[Spool] = []
    kinds: set[str] = set()
    for name in paths:
        spools.append(Spool())
        try:
            table = open_table(name, comments=comments)
        except EmptyFile:
            if len(paths) == 1:
                raise
            continue  # a step with no edges
        roles = _roles_in(table, columns, len(paths) > 1, time_format is None and time_unit is None)
        for block, batch in read_batches(table, roles, time_format):
            _check_kind(block, batch, kinds)
            if check_order and batch.times is not None:
                check_order(block, batch.times)
            spools[0 if "t" in roles else -1].add(batch)
            if progress:
                progress(len(batch))
        notes += table.notes + (_how_read(table, roles) if columns is None and name == paths[0] else [])

    stream: Iterable[Batch] = spools[0]
    n_events = spools[0].n_events
    if paths != [given] and kinds == {"no times"}:
        stream = steps = graph_events(_step_tables(spools))
        n_events = len(steps)
        notes.append(f"Took {len(paths)} files as steps 0 to {len(paths) - 1}, from {paths[0]} to {paths[-1]}")
    elif not spools[0].is_sorted:
        name = "standard input" if given == "-" else given or str(Path(paths[0]).parent)
        notes.append(f"{name} is not in time order; its events were sorted")
    for note in notes:
        logging.getLogger("dyngraph").info(note)
    return FileEvents(stream, n_events, paths, notes)


def _roles_in(table: Table, columns: ColumnSpec | None, is_one_of_many: bool, may_be_dates: bool) -> Roles:
    roles = find_roles(table, columns)
    if is_one_of_many and columns is None and table.header is None and "t" in roles:
        raise InputError(
            f"{table.name} begins {table.head[0]}; add --columns u,v if each file is the graph at one step, "
            "or --columns u,v,t (or as fits) if the files are parts of one stream"
        )
    if "t" in roles and may_be_dates:
        refuse_dates_as_numbers(table, roles["t"])
    return roles


def _check_kind(block: Block, batch: Batch, kinds: set[str]) -> None:
    kinds.add("no times" if batch.times is None else "dates" if batch.times.dates else "numbers as times")
    if len(kinds) > 1:
        raise block.error(0, f"the rows so far do not agree: some have {' and some '.join(sorted(kinds))}")


def expand(pattern: str) -> list[str]:
    if Path(pattern).exists() or not re.search(r"[*?[]", pattern):
        return [pattern]
    if not (paths := glob.glob(str(Path(pattern).expanduser()))):  # noqa: PTH207
        raise InputError(f"no file matches {pattern}")
    return in_natural_order(paths)


def in_natural_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))  # 2 before 10


def _step_tables(spools: list[Spool]) -> list[pa.Table]:
    tables = [EventStream(spool, spool.n_events).to_arrow().select(["u", "v"]) for spool in spools]
    if len({table.schema for table in tables}) > 1:
        return [table.cast(pa.schema(dict.fromkeys("uv", pa.large_string()))) for table in tables]
    return tables


def _how_read(table: Table, roles: Roles) -> list[str]:
    by_place = {at: role for role, at in roles.items()}
    if table.header is not None:
        taken = ", ".join(f"{role} from {table.header[at]!r}" for role, at in roles.items() if table.header[at] != role)
        untimed = "; no column is a time" if "t" not in roles and table.width > 2 else ""
        return [f"{table.name}: took {taken or 'u and v'}{untimed}"] if taken or untimed else []
    return [f"{table.name}: took the columns as {','.join(by_place.get(at, '_') for at in range(max(by_place) + 1))}"]


class _OrderCheck:
    def __init__(self, lateness: DurationLike | None, time_unit: str | None) -> None:
        self._given, self._unit = lateness, None if time_unit is None else seconds_in(time_unit)
        self._lateness = Duration.parse_optional(lateness, "lateness")
        self._latest: Any = None

    def __call__(self, block: Block, times: Times) -> None:
        latest = np.maximum.accumulate(times.ticks)
        if self._latest is not None:
            latest = np.maximum(latest, self._latest)
        self._latest = latest[-1]
        allowed = self._lateness.in_ticks("lateness", times.dates, self._unit) if self._lateness else 0
        late = latest - times.ticks > (int(allowed) if allowed == int(allowed) else float(allowed))
        if late.any():
            row = int(late.argmax())
            time, before = replace(times, ticks=np.array([times.ticks[row], latest[row]])).to_arrow().cast(pa.string())
            way_out = f"that is more than the --lateness of {self._given}" if self._lateness else "add --lateness"
            raise block.error(row, f"the time {time} comes after {before}; {way_out}, or pass a file, which is sorted")

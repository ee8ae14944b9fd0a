"""A live run's output: segments of windows, the dead letters and ``run.json``.

After a crash the journal gives the windows since the checkpoint again. Those that ``written.json`` counts are passed
over, wherever their files are by now. So nothing is written twice or taken back.
"""

import contextlib
import json
import logging
import shutil
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

import dyngraph
from dyngraph.communities.snapshot import Snapshot
from dyngraph.errors import InputError
from dyngraph.events.durations import Duration
from dyngraph.graph.ids import NodeId
from dyngraph.io.output import RUN_FILE, SERVICE, UNFINISHED, read_record, staging_area, sync, whole_file
from dyngraph.live.sinks.letters import DEAD_LETTERS, DeadLetters, erase_letters
from dyngraph.live.sinks.retention import SEGMENT_SHARE, Retention
from dyngraph.live.sinks.segment import GrowingSegment
from dyngraph.live.sinks.text_tables import TEXT_TABLES, delete_text_tables, erase_from_text_tables, taken_over
from dyngraph.live.sinks.written import Counts, Written
from dyngraph.runs.rows import ID_COLUMNS, without_node
from dyngraph.runs.segments import (
    OPEN_WINDOW,
    RESULTS,
    STORED,
    WRITTEN,
    check_ending,
    read_stored,
    segment_path,
    segments_in,
    table_path,
    write_stored,
)
from dyngraph.runs.whole_tables import WholeTables, check_length
from dyngraph.runs.writing import window_tables

FILES = (RESULTS, WRITTEN, DEAD_LETTERS, *TEXT_TABLES)
# The prefix of a staging folder. Its name ends with how many windows will be written once its files are in place.
_STAGED = ".staged-"


def stored_tables(
    window: int, snapshot: Snapshot, late: list[tuple[Any, int]], periphery: bool, edges: bool
) -> dict[str, pa.Table]:
    """A window's rows in each of a segment's tables."""
    tables = window_tables(window, snapshot, snapshot.to_arrow(periphery=periphery), edges)
    times = tables["windows"].select(["window", "start"])
    if not late:
        return tables | {"late": times.append_column("n_events", times["window"])[:0]}
    starts, counts = zip(*late, strict=True)
    columns = [[window] * len(late), pa.array(starts, times["start"].type), list(counts)]
    return tables | {"late": pa.table(columns, ["window", "start", "n_events"])}


class Results:
    """What cannot be written waits in memory, and ``write`` raises until it can."""

    def __init__(self, folder: Path, saved: dict[str, Any], keep: Duration | None) -> None:
        self.folder, self._keep = folder, keep
        self.options: dict[str, bool] = saved["options"]
        self.n_windows: int = saved.get("n_windows", 0)
        self._written = Written.read(folder) or Written(
            folder,
            taken_over(folder, saved) if "lengths" in saved else Counts(**saved.get("written", {})),
            is_saved="lengths" not in saved,
        )
        self._letters = DeadLetters(folder, self._written, saved.get("written", {}).get("n_letters", 0))
        self._record = self._described = read_record(folder)
        self._text_types = self._record.get("tables") or saved.get("types", {})
        self._segments: list[GrowingSegment] = []  # all but the last are full, and wait to be written
        self._n_written = self._find_end()
        self._latest: Any = None  # the end of the latest window, until older results have been deleted
        self._delete(folder / RESULTS / OPEN_WINDOW)

    def _find_end(self) -> int:
        """Check the results, and take up their newest segment. Returns how many windows have been written."""
        counts, paths = self._written.counts, segments_in(self.folder)
        for name, length in counts.lengths.items():
            with contextlib.suppress(FileNotFoundError):
                check_length(self.folder / name, length)
        for file in self.folder.glob(f"{RESULTS}/[0-9]*/*.parquet"):
            with contextlib.suppress(FileNotFoundError):  # it is being archived
                check_ending(file)
        is_cut_off = table_path(self.folder / f"{_STAGED}{counts.n_windows}", "windows").exists()
        n_written = max(self.n_windows, counts.n_before if is_cut_off else counts.n_windows)
        if paths and int(paths[-1].name) >= counts.segment:
            newest = GrowingSegment.read(paths[-1])
            if newest.windows.stop >= self.n_windows:
                self._segments, n_written = [newest], newest.windows.stop
        return n_written

    def add_window(self, snapshot: Snapshot, late: list[tuple[Any, int]]) -> dict[str, pa.Table]:
        """``late`` has the start of each earlier window, and how many events came for it while this one was open."""
        tables, number = stored_tables(self.n_windows, snapshot, late, **self.options), self.n_windows
        self.n_windows += 1
        if number >= self._n_written:
            if not (self._segments and self._segments[-1].takes(tables) and not self._spans_enough(snapshot)):
                with contextlib.suppress(OSError):  # the entry's last write reports it
                    self._write_files()
                self._segments.append(GrowingSegment(number))
            self._segments[-1].add(tables)
            self._latest = snapshot.end
        return tables

    @property
    def _retention(self) -> Retention | None:
        return Retention(self._keep, self._record.get("settings", {}).get("time_unit")) if self._keep else None

    def _spans_enough(self, snapshot: Snapshot) -> bool:
        if (retention := self._retention) is None or snapshot.start is None:
            return False
        return retention.share(self._segments[-1].start, snapshot.start) >= SEGMENT_SHARE

    def add_letters(self, letters: list[dict[str, Any]]) -> None:
        self._letters.add(letters)

    def note(self, record: dict[str, Any]) -> None:
        """Take the record for ``run.json``. Its ``late`` is that of the window that is open now."""
        self._record = {"command": SERVICE, "version": dyngraph.__version__, "live": True, **record}
        self._record |= {"open_window": self.n_windows, "outputs": FILES, "tables": self._text_types}

    @property
    def has_unwritten(self) -> bool:
        return self.n_windows > self._n_written or bool(self._letters.unwritten)

    def write(self, record: dict[str, Any] | None = None) -> None:
        """With no record, the one last noted serves."""
        if record is not None:
            self.note(record)
        is_first = self.n_windows > 0 and self._described.get("open_window") == 0
        if is_first or "outputs" not in self._described:
            self._describe()
        self._write_files()
        self._written.save()

    def _describe(self) -> None:
        with whole_file(self.folder / RUN_FILE) as file:
            file.write_text(json.dumps(self._record, indent=2, default=datetime.isoformat) + "\n", encoding="utf-8")
        self._described = self._record

    def _write_files(self) -> None:
        self._letters.write()
        for segment in self._segments:
            while segment.windows.stop > self._n_written:
                self._publish(segment)
        del self._segments[:-1]
        if self._latest is not None and (retention := self._retention):
            self._delete_old(retention)
        self._latest = None

    def _publish(self, segment: GrowingSegment) -> None:
        """Stage the files, count their windows, and move them in. While the last is staged, the count is void."""
        path, n_windows = segment_path(self.folder, segment.windows.start), segment.windows.stop
        if segment.windows.start < self._n_written and not table_path(path, "windows").exists():  # it was archived
            segment.drop_before(self._n_written)
            return
        staged = self.folder / f"{_STAGED}{n_windows}"
        for leftover in self.folder.glob(f"{_STAGED}*"):
            if leftover.name != f"{_STAGED}{self._written.counts.n_windows}":
                shutil.rmtree(leftover)
        segment.write(staged)
        self._written.save(n_windows=n_windows, n_before=self._n_written, segment=segment.windows.start)
        if segment.windows.start == self._n_written:
            path.parent.mkdir(exist_ok=True)
            staged.rename(path)
            self._n_written = n_windows
            sync(path.parent)
            if self._keep and self._letters.path.exists():
                self._letters.path.rename(path / DEAD_LETTERS)  # to be deleted with it
        else:
            with contextlib.suppress(FileNotFoundError):  # it is being archived, which the next attempt sees
                for name in STORED:
                    table_path(staged, name).replace(table_path(path, name))
                self._n_written = n_windows
                sync(path)
        for leftover in self.folder.glob(f"{_STAGED}*") if self._n_written == n_windows else ():
            shutil.rmtree(leftover)

    def _delete_old(self, retention: Retention) -> None:
        try:
            if (self.folder / TEXT_TABLES[0]).exists():
                pieces = WholeTables(self.folder, self._record).pieces("windows", None)
                if any(retention.share(rows["end"][-1].as_py(), self._latest) < 1 for rows in pieces if len(rows)):
                    return
                delete_text_tables(self.folder)
            for path in segments_in(self.folder)[:-1]:
                if retention.share(read_stored(path, "windows")["end"][-1].as_py(), self._latest) < 1:
                    return
                self._delete(path)
        except InputError as error:
            logging.getLogger("dyngraph").warning(f"Old results cannot be deleted: {error}")

    def _delete(self, segment: Path) -> None:
        """Readers see all of it or nothing, and what a kill leaves goes with other unfinished files."""
        hidden = self.folder / f"{UNFINISHED}deleted"
        shutil.rmtree(hidden, ignore_errors=True)
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(segment.rename(hidden), ignore_errors=True)

    def write_open_window(self, snapshot: Snapshot) -> None:
        """Show the window that is still open as the last one, until a service next opens the folder."""
        segment, path = GrowingSegment(self.n_windows), self.folder / RESULTS / OPEN_WINDOW
        segment.add(stored_tables(self.n_windows, snapshot, [], **self.options))
        with staging_area(self.folder) as staging:
            segment.write(staging / OPEN_WINDOW)
            self._delete(path)
            path.parent.mkdir(exist_ok=True)
            (staging / OPEN_WINDOW).rename(path)

    def erase(self, node: NodeId) -> None:
        """Delete the node's rows, and the letters that mention it, file by file. Counts and sizes stay as they were."""
        for leftover in self.folder.glob(f"{_STAGED}*"):
            shutil.rmtree(leftover)
        erase_from_text_tables(WholeTables(self.folder, self._record), node, self._written)
        for name, columns in ID_COLUMNS.items():
            for file in self.folder.glob(f"{RESULTS}/*/{name}.parquet"):
                rows = read_stored(file.parent, name)
                if len(kept := without_node(rows, columns, node)) < len(rows):
                    with staging_area(self.folder) as staging:
                        write_stored(staging, name, [kept])
                        table_path(staging, name).replace(file)
                    sync(file.parent)
        for file in [*self.folder.glob(DEAD_LETTERS), *self.folder.glob(f"{RESULTS}/*/{DEAD_LETTERS}")]:
            erase_letters(file, node, self.folder)
        self._segments = []  # the one in memory still has the node
        self._find_end()

    def settle(self, record: dict[str, Any]) -> dict[str, Any]:
        """Put everything on disk. Returns what a checkpoint must hold."""
        self.write(record)
        self._describe()
        return self.saved

    @property
    def saved(self) -> dict[str, Any]:
        return {"options": self.options, "n_windows": self.n_windows, "written": asdict(self._written.counts)}

    def check_caught_up(self) -> None:
        """Once the journal has been applied, everything that was ever written must have been given again."""
        if self._n_written > self.n_windows or self._letters.is_ahead:
            names = ", ".join(name for name in FILES if (self.folder / name).exists())
            raise InputError(
                f"{self.folder} holds more than this state accounts for, so its journal or its checkpoint is not the "
                f"latest; restore those, or move away {names} and start again"
            )

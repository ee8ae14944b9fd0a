"""A file that grows, and that may be rotated: renamed, or copied and emptied; perhaps compressed; even during a stop.

A writer may stay on a rotated file, so the last few are still read, and the position holds a place in each.
"""

import contextlib
import os
import re
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from dyngraph import io
from dyngraph.events.format import EventFormat
from dyngraph.live.sources.base import Delivery, Source
from dyngraph.live.sources.lines import BYTES_PER_LINE, Taken
from dyngraph.live.sources.open_file import OpenFile, head_of

N_ROTATED = 3
# A rotated file that has not changed for this long is taken as finished, so its last line needs no line end.
FINISHED_SECONDS = 60
_READ_ERRORS = (OSError, EOFError, zlib.error)
_SECOND = 10**9


class GrowingFile(Source):
    def __init__(self, path: io.PathLike, follow: bool, from_end: bool = False) -> None:
        self._path, self._follow, self._from_end = io.Source(path).path.absolute(), follow, from_end
        self.name = str(self._path)
        self._current: OpenFile | None = None
        self._rotated: list[OpenFile] = []
        self._losses: list[tuple[str, str]] = []
        self._since = 0  # Rotated files that changed after this, and are not open, are still to be read.
        self._is_start_due = False
        self._lag = 0

    def position_in(self, positions: Mapping[str, Any]) -> Any:
        """The folder may have been moved, so a position under another path counts if the content bears it out."""
        found = [
            position
            for name, position in positions.items()
            if name == self.name or (name.endswith(os.sep + self._path.name) and self._holds(position))
        ]
        return max(found, key=lambda at: [at.get(key, 0) for key in ("changed", "offset", "delivered")], default=None)

    def _holds(self, position: Any) -> bool:
        if file := self._find(position, EventFormat()):
            file.close()
        return file is not None

    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        self._given = layout
        if position is not None:
            found = (self._find(old, layout, old["changed"] - _SECOND) for old in position.get("rotated", ()))
            self._rotated, self._since = list(filter(None, found)), position["changed"]
            self._go_on_from(position)
            return
        self._current, self._is_start_due = OpenFile(self._path, layout), self._follow
        while self._from_end and (skipped := self._current.read(1 << 22, False)) and skipped[1]:
            pass
        self._since = self._current.changed

    def _position(self) -> dict[str, Any]:
        assert self._current is not None
        return self._current.position() | {
            "changed": self._since,
            "rotated": [file.position() for file in self._rotated],
        }

    def _relatives(self) -> list[tuple[Path, os.stat_result]]:
        """The rotated files, oldest first, then the file itself. One that is being compressed counts once."""
        stem, suffix, number = re.escape(self._path.stem), re.escape(self._path.suffix), r"[-._]\d[-._:T\d]*"
        pattern = rf"{stem}({suffix}{number}|{number}{suffix}|{suffix}\.tmp)(\.gz)?" if self._follow else "$^"
        names = {path.name for path in self._path.parent.iterdir() if re.fullmatch(pattern, path.name)}
        rotated = [self._path.with_name(name) for name in names if not (name.endswith(".gz") and name[:-3] in names)]
        by_age = sorted(((path, path.stat()) for path in rotated), key=lambda found: found[1].st_mtime_ns)
        return by_age + ([(self._path, self._path.stat())] if self._path.exists() else [])

    def _between_rotations[Chosen: OpenFile | None](self, choose: Callable[[], Chosen]) -> Chosen:
        """A rotation between listing and opening puts another file under a name, so then the choice is made again."""

        def inodes() -> dict[Path, int]:
            return {path: status.st_ino for path, status in self._relatives()}

        while True:
            before, file = inodes(), choose()
            with contextlib.ExitStack() as unless_kept:
                if file is not None:
                    unless_kept.callback(file.close)
                if inodes() == before:
                    unless_kept.pop_all()
                    return file

    def _find(self, position: dict[str, Any], given: EventFormat, since: int = 0) -> OpenFile | None:
        """The file that a position is in. One at the very start would fit any."""

        def choose() -> OpenFile | None:
            relatives = [found for found in self._relatives() if position["offset"] and found[1].st_mtime_ns >= since]
            relatives.sort(key=lambda found: (found[1].st_ino != position["inode"], -found[1].st_mtime_ns))
            return next(filter(None, (OpenFile.at(path, given, position) for path, _ in relatives)), None)

        return self._between_rotations(choose)

    def _unread(self) -> Iterator[Path]:
        """The files that have something and came after those that are open, oldest first."""
        known = [*self._rotated, *filter(None, [self._current])]
        inodes = {file.status.st_ino for file in known if not file.was_emptied()}

        def is_new(path: Path) -> bool:
            head = head_of(path)
            return bool(head[1]) and (path == self._path or not any(file.has_copy(head) for file in known))

        return (
            path
            for path, status in self._relatives()
            if (path == self._path or status.st_mtime_ns > self._since) and status.st_ino not in inodes and is_new(path)
        )

    def _open_next(self, earlier: EventFormat | None) -> OpenFile:
        return self._between_rotations(lambda: OpenFile(next(self._unread(), self._path), self._given, earlier))

    def _go_on_from(self, position: dict[str, Any]) -> None:
        """After a stop, or when the file was emptied: in that file or its copy, or else in the next one."""
        file = self._find(position, self._given)
        if file is None:
            file = self._open_next(position["layout"] and EventFormat.from_plain(position["layout"]))
            reason = f"the file that was read up to line {position['line']} was emptied or removed"
            self._losses += [(f"{reason}; later lines are lost, if it had any", "")] * bool(position["offset"])
        if self._current is not None:
            self._current.close()
        self._current = file

    def _is_at_path(self, file: OpenFile) -> bool:
        with contextlib.suppress(FileNotFoundError):
            return not self._follow or self._path.stat().st_ino == file.status.st_ino
        return False

    def read(self, limit: int, seconds: float) -> Delivery | None:
        try:
            delivery, self.trouble = self._read(limit * BYTES_PER_LINE), None
        except _READ_ERRORS as error:  # as in the middle of a rotation
            if not self._follow:
                raise OSError(f"{self.name} cannot be read: {error}") from None
            delivery, self.trouble = None, str(error)
        return delivery

    def _read(self, n_bytes: int) -> Delivery | None:
        current = self._current
        assert current is not None
        if self._is_start_due:
            self._is_start_due = False
            return self._delivery_from(current, Taken(), True)
        is_at_path = self._is_at_path(current)
        if is_at_path and len(self._rotated) > N_ROTATED and not self._rotated[0].n_unread:
            return self._drop_oldest()
        later = [] if is_at_path else list(self._unread())  # Listed first, so that no line can slip in between.
        idle_since = time.time_ns() - FINISHED_SECONDS * _SECOND
        n_later = sum(path.stat().st_size for path in later)
        for file in [*self._rotated, current]:
            is_finished = not self._follow or (file is not current and file.changed < idle_since)
            if (result := file.read(n_bytes, is_finished)) is None and file is current:
                self._go_on_from(current.position())
                return None
            taken, n_read = result or (Taken(), 0)
            if file is current and is_at_path:
                self._since = max(self._since, file.changed)
            self._lag = n_later + sum(other.n_unread for other in [*self._rotated, current])
            self.has_ended = not (n_read or self._follow)
            if taken.is_progress:
                return self._delivery_from(file, taken, n_read == n_bytes or bool(later) or file is not current)
            if n_read:
                return None
            if file is not current and (result is None or (is_finished and not file.status.st_nlink)):
                self._replace_by_copy(file)
        if not later:
            return None
        self._current = self._open_next(current.layout or current.earlier)
        current.pass_on_to(self._current)
        self._rotated.append(current)
        return self._read(n_bytes)

    def _replace_by_copy(self, file: OpenFile) -> None:
        """A removed file takes up the disk while it is open. Its copy must still be known, or it would be read."""
        at, copy = self._rotated.index(file), self._find(file.position(), self._given, file.changed - _SECOND)
        self._rotated[at : at + 1] = [copy] if copy else []
        file.close()

    def _drop_oldest(self) -> Delivery:
        with contextlib.closing(self._rotated.pop(0)) as file:
            taken, _ = file.read(0, True) or (Taken(), 0)
        self._since = max(self._since, file.changed)
        return self._delivery_from(file, taken, True)

    def _delivery_from(self, file: OpenFile, taken: Taken, has_more: bool) -> Delivery:
        losses, self._losses, name = [*self._losses, *taken.losses], [], file.path.name
        layout = file.layout or self._given
        return Delivery(
            taken.lines, lambda at: f"{name}, line {taken.first + at}", self._position(), layout, has_more, None, losses
        )

    def read_to_end(self) -> Collection[int]:
        if self._current is None or self.trouble:
            return ()
        try:
            is_behind = any(file.n_unread for file in [*self._rotated, self._current]) or (
                not self._is_at_path(self._current) and any(self._unread())
            )
        except _READ_ERRORS:
            return ()
        return () if is_behind else self.partitions

    def lag(self) -> dict[int, int]:
        return {0: self._lag}

    def close(self) -> None:
        for file in filter(None, [*self._rotated, self._current]):
            file.close()

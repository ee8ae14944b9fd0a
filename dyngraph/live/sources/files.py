"""A file that grows, and that may be rotated: renamed, or copied and emptied; perhaps compressed; even during a stop.

Names and inodes are reused, so a file is known by its content: the position holds a checksum of the last bytes read.
"""

import gzip
import os
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

from dyngraph import io
from dyngraph.events.format import EventFormat
from dyngraph.live.sources.base import Delivery
from dyngraph.live.sources.lines import BYTES_PER_LINE, Lines

_TAIL_BYTES = 1024


def _open(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb", buffering=0)  # type: ignore[return-value]


class GrowingFile(Lines):
    def __init__(self, path: io.PathLike, follow: bool) -> None:
        self._file, self._follow = io.Source(path), follow
        self._path = self._file.path.absolute()
        self.name = str(self._path)
        self._stream: IO[bytes] | None = None
        self._offset, self._tail = 0, b""  # of what was delivered
        self._last_change = 0
        self._losses: list[tuple[str, str]] = []

    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        self._given = layout
        if position is None:
            self._begin(self._path)
        else:
            self._n_lines, self._is_in_long_line = position["line"], position["in_long_line"]
            self._layout = position["layout"] and EventFormat.from_plain(position["layout"])
            self._find_again(position)

    def _position(self) -> dict[str, Any]:
        assert self._stream is not None
        status = os.fstat(self._stream.fileno())
        known_by = {"checksum": zlib.crc32(self._tail), "inode": status.st_ino, "changed": status.st_mtime_ns}
        return self._state() | {"offset": self._offset} | known_by

    def _begin(self, path: Path) -> None:
        stream = _open(path)
        self.close()
        self._stream, self._shown = stream, path
        self._offset, self._tail, self._rest, self._n_lines, self._is_in_long_line = 0, b"", b"", 0, False
        self._earlier, self._layout = self._layout or self._earlier, None

    def _go_on_from(self, offset: int, n_lines: int, layout: EventFormat) -> None:
        self._begin(self._path)
        assert self._stream is not None
        self._offset, self._n_lines, self._layout = offset, n_lines, layout
        self._tail = os.pread(self._stream.fileno(), min(offset, _TAIL_BYTES), max(offset - _TAIL_BYTES, 0))

    def _relatives(self) -> list[tuple[Path, os.stat_result]]:
        """The rotated files, oldest first, then the file itself. One that is being compressed counts once."""
        stem, suffix, number = re.escape(self._path.stem), re.escape(self._path.suffix), r"[-._]\d[-._:T\d]*"
        pattern = rf"{stem}({suffix}{number}|{number}{suffix})(\.gz)?" if self._follow else "$^"
        names = {path.name for path in self._path.parent.iterdir() if re.fullmatch(pattern, path.name)}
        rotated = [self._path.with_name(name) for name in names if not (name.endswith(".gz") and name[:-3] in names)]
        by_age = sorted(((path, path.stat()) for path in rotated), key=lambda found: found[1].st_mtime_ns)
        return by_age + ([(self._path, self._path.stat())] if self._path.exists() else [])

    def _opened_at(self, path: Path, position: dict[str, Any]) -> tuple[IO[bytes], bytes] | None:
        """The file, if it is the one that the position is in, and the bytes before that."""
        stream, count = _open(path), min(position["offset"], _TAIL_BYTES)
        stream.seek(position["offset"] - count)
        if len(tail := stream.read(count)) == count and zlib.crc32(tail) == position["checksum"]:
            return stream, tail
        stream.close()
        return None

    def _find_again(self, position: dict[str, Any]) -> None:
        relatives = self._relatives()
        for path, _ in sorted(
            relatives, key=lambda found: (found[1].st_ino != position["inode"], -found[1].st_mtime_ns)
        ):
            if found := self._opened_at(path, position):
                self.close()
                (self._stream, self._tail), self._shown, self._offset, self._rest = found, path, position["offset"], b""
                return
        self._begin(next((path for path, status in relatives if status.st_mtime_ns > position["changed"]), self._path))
        reason = f"the file that was read up to line {position['line']} was emptied or removed; later lines are lost"
        self._losses.append((f"{reason}, if it had any", ""))

    def _was_emptied(self) -> bool:
        assert self._stream is not None
        expected = (self._tail + self._rest)[-_TAIL_BYTES:]
        at = self._offset + len(self._rest) - len(expected)
        return self._shown.suffix != ".gz" and os.pread(self._stream.fileno(), len(expected), at) != expected

    def _successor(self) -> Path | None:
        """The next file, once it has something: until then, the writer may still be on this one."""
        position = self._position()
        if self._path.exists() and self._path.stat().st_ino == position["inode"]:
            return None
        for path, status in self._relatives():
            is_later = path == self._path or status.st_mtime_ns > position["changed"]
            if is_later and status.st_size and status.st_ino != position["inode"]:
                if path.suffix != ".gz" or not self._offset or not (twin := self._opened_at(path, position)):
                    return path
                twin[0].close()
        return None

    def read(self, limit: int, seconds: float) -> Delivery | None:
        try:
            delivery, self.trouble = self._read(limit * BYTES_PER_LINE), None
        except (OSError, EOFError, zlib.error) as error:  # as in the middle of a rotation
            if not self._follow:
                raise OSError(f"{self.name} cannot be read: {error}") from None
            delivery, self.trouble = None, str(error)
        return delivery

    def _read(self, n_bytes: int) -> Delivery | None:
        assert self._stream is not None
        self._stream.seek(self._offset + len(self._rest))
        successor = self._successor() if self._follow else None  # first, so that no last line can slip in between
        data = self._stream.read(n_bytes)
        if self._was_emptied():
            self._find_again(self._position() | {"changed": self._last_change})
            return None
        if successor and not data and not self._rest:
            self._begin(successor)
            return self._read(n_bytes)
        self._last_change = self._position()["changed"]
        self.has_ended = not data and not self._follow
        messages, first, used, losses = self._take(data, not data and (self.has_ended or successor is not None))
        self._offset, self._tail = self._offset + len(used), (self._tail + used[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        if not used:
            return None
        losses, self._losses, name = self._losses + losses, [], self._shown.name
        has_more = len(data) == n_bytes or successor is not None
        layout = self._layout or self._given
        return Delivery(
            messages, lambda at: f"{name}, line {first + at}", self._position(), layout, has_more, None, losses
        )

    def read_to_end(self) -> Collection[int]:
        assert self._stream is not None
        is_read = os.fstat(self._stream.fileno()).st_size == self._offset + len(self._rest)
        try:
            return self.partitions if is_read and not self.trouble and self._successor() is None else ()
        except OSError:
            return ()

    def close(self) -> None:
        if self._stream is not None:
            self._stream.close()

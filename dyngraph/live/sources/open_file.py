"""One file of lines, and how far it is read.

Names and inodes are reused, so a file is known by its content: the position holds a checksum of the last bytes read.
"""

import contextlib
import gzip
import os
import zlib
from pathlib import Path
from typing import IO, Any

from dyngraph.events.format import EventFormat
from dyngraph.live.sources.lines import Lines, Taken

_TAIL_BYTES = 1024
_HEAD_BYTES = 1 << 16


def _open(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb", buffering=0)  # type: ignore[return-value]


def head_of(path: Path) -> tuple[int, bytes]:
    """The length of the hole at the start of a file, and the first bytes after it."""
    with _open(path) as stream:
        return _head(stream)


def _head(stream: IO[bytes]) -> tuple[int, bytes]:
    """A writer without append mode keeps its offset when its file is emptied, and so leaves a hole of NULs."""
    stream.seek(0)
    if not isinstance(stream, gzip.GzipFile):
        with contextlib.suppress(OSError):  # It has no data, or the file system does not say where.
            stream.seek(0, os.SEEK_DATA)
    while piece := stream.read(_HEAD_BYTES):
        if data := piece.lstrip(b"\0"):
            return stream.seek(stream.tell() - len(data)), stream.read(_HEAD_BYTES)
    return 0, b""


class OpenFile(Lines):
    def __init__(self, path: Path, given: EventFormat, earlier: EventFormat | None = None) -> None:
        super().__init__(str(path), given, earlier)
        self.path, self._stream = path, _open(path)
        self._end, self._seen = 0, b""  # how far it is read, and the bytes just before that
        self._hole, self._head = 0, b""
        self.changed = self.status.st_mtime_ns  # when it was last read

    @classmethod
    def at(cls, path: Path, given: EventFormat, position: dict[str, Any]) -> OpenFile | None:
        """The file, if it is the one that the position is in."""
        file = cls(path, given)
        file.go_to(position["offset"], position)
        if len(file._seen) == min(file._end, _TAIL_BYTES) and zlib.crc32(file._seen) == position["checksum"]:
            return file
        file.close()
        return None

    def go_to(self, offset: int, state: dict[str, Any]) -> None:
        self._restore(state)
        self._hole, self._head = _head(self._stream)
        self._stream.seek(max(offset - _TAIL_BYTES, 0))
        self._end, self._seen = offset, self._stream.read(min(offset, _TAIL_BYTES))

    @property
    def status(self) -> os.stat_result:
        return os.fstat(self._stream.fileno())

    @property
    def n_unread(self) -> int:
        """Of a compressed file it is not known."""
        return 0 if self.path.suffix == ".gz" else max(self.status.st_size - self._end, 0)

    def position(self) -> dict[str, Any]:
        tail = self._seen[: max(len(self._seen) - len(self._rest), 0)][-_TAIL_BYTES:]
        known_by = {"checksum": zlib.crc32(tail), "inode": self.status.st_ino, "changed": self.changed}
        return self._state() | {"offset": self._end - len(self._rest)} | known_by

    def has_copy(self, head: tuple[int, bytes]) -> bool:
        """Whether a file that begins so is a copy of this one, though perhaps not yet a whole one."""
        return head[0] == self._hole and self._head.startswith(head[1])

    def pass_on_to(self, later: OpenFile) -> None:
        """If the later file's hole ends where this file does, its first bytes finish this one's last line."""
        if self._end and _head(later._stream)[0] == self._end:
            later.go_to(self._end, self._state() | {"layout": None})
            later._rest, later._seen, self._rest = self._rest, bytes(len(self._seen)), b""

    def was_emptied(self) -> bool:
        expected = self._seen[-_TAIL_BYTES:]
        found = os.pread(self._stream.fileno(), len(expected), self._end - len(expected))
        return self.path.suffix != ".gz" and found != expected

    def read(self, n_bytes: int, is_finished: bool) -> tuple[Taken, int] | None:
        """The next lines and the number of bytes read, or None if the file was emptied.

        At the end of a file that ``is_finished``, a last line counts without its line end.
        """
        changed = self.status.st_mtime_ns
        if not self._end:
            self._end = self._hole = _head(self._stream)[0]
            self._seen = bytes(min(self._end, _TAIL_BYTES))
        self._stream.seek(self._end)
        data = self._stream.read(n_bytes)
        if self.was_emptied():
            return None
        if self._end == self._hole + len(self._head):
            self._head += data[: _HEAD_BYTES - len(self._head)]
        elif data and self._end < self._hole + _HEAD_BYTES:
            self._hole, self._head = _head(self._stream)
        taken = self._take(data, is_finished and not data)
        n_kept = _TAIL_BYTES + len(self._rest)
        self._end, self._seen, self.changed = self._end + len(data), (self._seen + data[-n_kept:])[-n_kept:], changed
        return taken, len(data)

    def close(self) -> None:
        self._stream.close()

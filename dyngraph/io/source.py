"""Where bytes come from: a file, a member of a zip archive or standard input; decompressed and decoded."""

import codecs
import contextlib
import itertools
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, TypeAlias

import pyarrow as pa

from dyngraph.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

CHUNK_BYTES = 1 << 20
MAX_LINE_BYTES = 16 << 20
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


class Source:
    """A path, ``-`` for standard input, or ``archive.zip/member``. An archive with one file stands for that file."""

    def __init__(self, path: PathLike) -> None:
        self.name = os.fspath(path)
        given = Path(path).expanduser()
        archives = [parent for parent in given.parents if parent.suffix.lower() == ".zip" and parent.is_file()]
        self.path = archives[0] if archives else given
        self._member = given.relative_to(self.path).as_posix() if archives else None
        if self.is_stdin:
            self.name = "standard input"
        elif self.path.is_dir():
            raise InputError(f"{self.name} is a folder, not a file")
        elif not self.path.exists():
            raise InputError(f"{self.name}: no such file")
        elif self.path.suffix.lower() == ".zip":
            self._member = self._choose_member()
        inner = Path(self._member or self.path.name.lower())
        self.suffix = (inner.with_suffix("") if inner.suffix in _CODECS else inner).suffix.lower()

    @property
    def is_stdin(self) -> bool:
        return str(self.path) == "-"

    def _choose_member(self) -> str:
        with self.naming_errors(), zipfile.ZipFile(self.path) as archive:
            files = [PurePosixPath(entry.filename) for entry in archive.infolist() if not entry.is_dir()]
        names = [str(file) for file in files if not file.name.startswith(".")]  # macOS adds hidden twins
        if self._member in names or (self._member is None and len(names) == 1):
            return self._member or names[0]
        raise InputError(
            f"{self.path} holds {names}; name one of them, as in '{self.path}/{names[0] if names else 'file'}'"
        )

    @contextlib.contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
            raise InputError(f"{self.name} cannot be read: {error}") from None

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.naming_errors(), contextlib.ExitStack() as stack:
            if self.is_stdin:
                yield sys.stdin.buffer
            elif self._member:
                yield stack.enter_context(stack.enter_context(zipfile.ZipFile(self.path)).open(self._member))
            else:
                file = stack.enter_context(self.path.open("rb"))
                codec = _CODECS.get(self.path.suffix.lower())
                yield pa.CompressedInputStream(file, codec) if codec else file

    def chunks(self, growing: bool = False) -> Iterator[bytes]:
        """The text in UTF-8, about a megabyte of whole lines at a time."""
        rest = b""
        for data in self._decoded():
            if b'"' in rest or rest.endswith(b"\r"):
                rest, data = b"", rest + data
            if cut := _last_row_end(data):
                yield b"".join((rest, memoryview(data)[:cut]))
                rest = b""
            if len(rest := rest + data[cut:]) > MAX_LINE_BYTES:
                raise InputError(f"{self.name} has a line of over {MAX_LINE_BYTES >> 20} MB, which is the limit")
        if rest and not growing:
            yield rest

    def _decoded(self) -> Iterator[bytes]:
        with self.open() as stream:
            pieces = iter(lambda: stream.read(CHUNK_BYTES), b"")
            first = next(pieces, b"")
            encoding = "utf_8" if first.isascii() and b"\0" not in first else self._encoding(first)
            if encoding == "utf_8":
                yield from itertools.chain([first.removeprefix(codecs.BOM_UTF8)], pieces)
                return
            try:
                yield from (text.encode() for text in codecs.iterdecode(itertools.chain([first], pieces), encoding))
            except UnicodeError as error:
                raise InputError(f"{self.name} cannot be read as text ({error}); save it as UTF-8") from None

    def _encoding(self, start: bytes) -> str:
        import charset_normalizer

        # Only what spreadsheets save in. A free guess among all code pages would garble ids.
        whole_lines = start if len(start) < CHUNK_BYTES or b"\0" in start else start[: _last_row_end(start)]
        guesses = charset_normalizer.from_bytes(whole_lines, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
        found = {name for guess in guesses if "\0" not in str(guess) for name in guess.could_be_from_charset}
        for encoding in ("utf_8", "cp1252", "utf_16"):
            if encoding in found:
                return encoding
        raise InputError(f"{self.name} is not text; if it is compressed, Parquet or Excel, give it the usual ending")


def _last_row_end(data: bytes) -> int:
    """Where to cut: after a line end that is not half of a CRLF, nor inside a quoted cell."""
    end = cut = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
    n_quotes = data.count(b'"', 0, cut) if b'"' in data else 0
    for _ in range(100):  # beyond that, the odd quote is a stray one
        if n_quotes % 2 == 0:
            return cut or end
        cut, before = data.rfind(b"\n", 0, max(cut - 1, 0)) + 1, cut
        n_quotes -= data.count(b'"', cut, before)
    return end

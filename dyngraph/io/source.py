"""Where bytes come from: a file, a member of a zip archive or standard input; decompressed and decoded."""

import codecs
import contextlib
import functools
import io
import itertools
import lzma
import os
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from dyngraph.errors import InputError
from dyngraph.io.rows import last_row_end

type PathLike = str | os.PathLike[str]

CHUNK_BYTES = 1 << 20
MAX_LINE_BYTES = 16 << 20
_CODECS = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh\d(?:1AY|\x17rE))|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<lz4>\x04\x22M\x18)|(?P<xz>\xfd7zXZ)"
)
_SHEET_PARTS = {"[Content_Types].xml", "mimetype"}  # a zip archive with one of these is a spreadsheet


class Source:
    """A path, ``-`` for standard input, or ``archive.zip/member``. An archive with one file stands for that file.

    It can be read many times: what comes through a pipe is kept in a temporary file. Of a plain text file, only the
    first ``n_bytes`` count, if that is given.
    """

    def __init__(self, path: PathLike, n_bytes: int | None = None) -> None:
        self.name, self._n_bytes = os.fspath(path), n_bytes
        given = Path(path).expanduser()
        parents = () if given.exists() else given.parents
        archives = [parent for parent in parents if parent.is_file() and zipfile.is_zipfile(parent)]
        self.path = archives[0] if archives else given
        self._member = given.relative_to(self.path).as_posix() if archives else None
        if self.is_stdin:
            self.name = "standard input"
        elif self.path.is_dir():
            raise InputError(f"{self.name} is a folder, not a file")
        elif not self.path.exists():
            raise InputError(f"{self.name}: no such file")

    @property
    def is_stdin(self) -> bool:
        return str(self.path) == "-"

    @functools.cached_property
    def stored(self) -> Path:
        """The file that holds its bytes."""
        if self.path.is_file() and not self.is_stdin:
            return self.path
        descriptor, copy = tempfile.mkstemp()
        weakref.finalize(self, os.remove, copy)
        pipe: Any = contextlib.nullcontext(sys.stdin.buffer) if self.is_stdin else self.path.open("rb")
        with os.fdopen(descriptor, "wb") as file, pipe as stream:
            shutil.copyfileobj(stream, file, CHUNK_BYTES)
        return Path(copy)

    def _choose_member(self, archive: zipfile.ZipFile) -> str:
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
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException) as error:
            raise InputError(f"{self.name} cannot be read: {error}") from None

    @contextlib.contextmanager
    def open(self, seekable: bool = False) -> Iterator[IO[bytes]]:
        with self.naming_errors(), contextlib.ExitStack() as stack:
            stream: Any = stack.enter_context(self.stored.open("rb"))
            if stream.peek(4).startswith(b"PK\3\4"):
                archive = stack.enter_context(zipfile.ZipFile(self.stored))
                if _SHEET_PARTS.isdisjoint(archive.namelist()):
                    stream = stack.enter_context(archive.open(self._choose_member(archive)))
            if codec := _CODECS.match(stream.peek(8)):
                by_arrow = functools.partial(pa.CompressedInputStream, compression=codec.lastgroup)
                stream = stack.enter_context((lzma.open if codec.lastgroup == "xz" else by_arrow)(stream))
            yield io.BytesIO(stream.read()) if seekable and codec else stream

    def chunks(self) -> Iterator[bytes]:
        """The text in UTF-8, about a megabyte of whole lines at a time."""
        return self._chunks(self._pieces(), growing=False)

    def start_and_chunks(self, growing: bool = False) -> tuple[bytes, Iterator[bytes]]:
        """The first bytes once unpacked, which tell the kind of file, and ``chunks`` in case that is text."""
        first = next(pieces := self._pieces(), b"")
        return first[:1024], self._chunks(itertools.chain([first], pieces), growing)

    def _chunks(self, pieces: Iterator[bytes], growing: bool) -> Iterator[bytes]:
        rest = b""
        for data in self._decoded(pieces):
            if b'"' in rest or rest.endswith(b"\r"):
                rest, data = b"", rest + data
            if cut := last_row_end(data):
                yield b"".join((rest, memoryview(data)[:cut])) if rest or cut < len(data) else data
                rest = b""
            if len(rest := rest + data[cut:]) > MAX_LINE_BYTES:
                raise InputError(f"{self.name} has a line of over {MAX_LINE_BYTES >> 20} MB, which is the limit")
        if rest and not growing:
            yield rest

    def _pieces(self) -> Iterator[bytes]:
        left = sys.maxsize if self._n_bytes is None else self._n_bytes
        with self.open() as stream:
            while left and (piece := stream.read(min(_piece_size(stream), left))):
                left -= len(piece)
                yield piece

    def _decoded(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        # ASCII is the same in every encoding but UTF-16, so the first piece that has more decides.
        for first in pieces:
            if not first.isascii() or b"\0" in first[:100]:
                break
            yield first
        else:
            return
        if (encoding := self._encoding(first)) == "utf_8":
            yield from itertools.chain([first.removeprefix(codecs.BOM_UTF8)], pieces)
            return
        try:
            yield from (text.encode() for text in codecs.iterdecode(itertools.chain([first], pieces), encoding))
        except UnicodeError as error:
            raise InputError(f"{self.name} cannot be read as text ({error}); save it as UTF-8") from None

    def _encoding(self, start: bytes) -> str:
        import charset_normalizer

        # Only what spreadsheets save in. A free guess among all code pages would garble ids.
        whole_lines = start if len(start) < CHUNK_BYTES or b"\0" in start else start[: start.rfind(b"\n") + 1 or None]
        guesses = charset_normalizer.from_bytes(whole_lines, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
        found = {name for guess in guesses if "\0" not in str(guess) for name in guess.could_be_from_charset}
        for encoding in ("utf_8", "cp1252", "utf_16"):
            if encoding in found:
                return encoding
        raise InputError(f"{self.name} is not text, nor Parquet, Arrow or a spreadsheet")


def _piece_size(stream: IO[bytes]) -> int:
    """A piece of a plain file runs on to the end of its last line, and so is a chunk without being copied."""
    if not isinstance(stream, io.BufferedReader):
        return CHUNK_BYTES
    start = stream.tell()
    stream.seek(start + CHUNK_BYTES)
    ahead = stream.read(4096)
    stream.seek(start)
    return CHUNK_BYTES + (0 if b"\0" in ahead else ahead.find(b"\n") + 1)  # in UTF-16 that could halve a character

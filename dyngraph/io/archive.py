"""The container for stored state: a JSON header and named arrays, behind a version and a checksum. It holds no code.

Bytes: ``DYNGRAPH``, the format (u32), the CRC-32 (u32) and the length (u64) of the rest, all little-endian; then an
Arrow IPC stream with one row, in which each array is a list, and the header is the schema's metadata.
"""

import json
import struct
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from dyngraph.arrow_arrays import as_stream
from dyngraph.errors import InputError
from dyngraph.io.output import whole_file
from dyngraph.io.source import PathLike

FORMAT = 1
_MAGIC = b"DYNGRAPH"
_PREFIX = struct.Struct("<8sIIQ")


def _as_one_list(array: pa.Array) -> pa.Array:
    offsets = pa.py_buffer(struct.pack("=qq", 0, len(array)))
    return pa.Array.from_buffers(pa.large_list(array.type), 1, [None, offsets], children=[array])


@dataclass
class Archive:
    header: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Any] = field(default_factory=dict)  # Arrow's, or NumPy's on the way out

    def _parts(self) -> tuple[bytes, pa.Buffer]:
        arrays = {name: a if isinstance(a, pa.Array) else pa.array(a) for name, a in self.arrays.items()}
        lists = {name: _as_one_list(array) for name, array in arrays.items()}
        batch = pa.RecordBatch.from_pydict(lists, metadata={"header": json.dumps(self.header, allow_nan=False)})
        body = as_stream(batch)
        return _PREFIX.pack(_MAGIC, FORMAT, zlib.crc32(body), len(body)), body

    def to_bytes(self) -> bytes:
        return b"".join(self._parts())

    def write(self, path: PathLike) -> None:
        with whole_file(path) as staged, staged.open("wb") as file:
            file.writelines(self._parts())

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> Self:
        if not data or not _MAGIC.startswith(data[: len(_MAGIC)]):
            raise InputError(f"{name} is {'not a file that dyngraph saved' if data else 'empty'}")
        if len(data) < _PREFIX.size:
            raise InputError(f"{name} is cut short: it has only {len(data)} bytes")
        _, version, checksum, length = _PREFIX.unpack_from(data)
        body = memoryview(data)[_PREFIX.size :]
        if version > FORMAT:
            raise InputError(f"{name} has format {version}, newer than this version reads ({FORMAT}); upgrade dyngraph")
        if len(body) < length:
            raise InputError(f"{name} is cut short: {length - len(body):,} bytes are missing from its end")
        if version == 0 or len(body) > length or zlib.crc32(body) != checksum:
            raise InputError(f"{name} is damaged: its contents do not match its checksum")
        try:
            batch = pa.ipc.open_stream(pa.py_buffer(body)).read_next_batch()
            batch.validate(full=True)
            arrays = {name: batch[name].values for name in batch.schema.names}
            return cls(json.loads(batch.schema.metadata[b"header"]), arrays)
        except (pa.ArrowException, OSError, StopIteration, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{name} is damaged: {error}") from None

    @classmethod
    def read(cls, path: PathLike) -> Self:
        file = Path(path).expanduser()
        if not file.is_file():
            raise InputError(f"{path} is a folder, not a file" if file.is_dir() else f"{path}: no such file")
        with file.open("rb") as stream:  # so that a huge file of another kind is refused unread
            is_ours = (start := stream.read(len(_MAGIC))) == _MAGIC
        return cls.from_bytes(file.read_bytes() if is_ours else start, str(path))

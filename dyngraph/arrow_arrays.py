"""What several parts need of Arrow's arrays, and Arrow has no one call for."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

TEXT_TYPES = pa.string(), pa.large_string(), pa.string_view()
_INT64 = pa.int64()


def in_one_piece(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):  # Arrow would copy even a single chunk
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def int64_array(values: NDArray[np.int64]) -> pa.Array:
    """``pa.array`` of contiguous values, in half its time."""
    return pa.Array.from_buffers(_INT64, len(values), [None, pa.py_buffer(values)])


def value_type(column: pa.Array | pa.ChunkedArray) -> pa.DataType:
    return column.type.value_type if pa.types.is_dictionary(column.type) else column.type


def as_large_strings(column: pa.Array | pa.ChunkedArray) -> Any:
    if column.type == TEXT_TYPES[1]:
        return column
    if pa.types.is_dictionary(column.type):  # Arrow cannot decode a dictionary of string views directly
        column = column.cast(pa.dictionary(column.type.index_type, pa.large_string()))
    return column.cast(pa.large_string())


def text_buffers(cells: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """The offsets and the bytes of large strings."""
    _, offsets, text = cells.buffers()
    return np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset), np.frombuffer(text or b"", np.uint8)


def text_bytes(cells: pa.Array) -> bytes:
    """Large strings end to end. Python finds one byte in them far sooner than any other way would."""
    offsets, codes = text_buffers(cells)
    return codes[offsets[0] : offsets[-1]].tobytes()


def as_stream(rows: pa.Table | pa.RecordBatch) -> pa.Buffer:
    """In Arrow's IPC format."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write(rows)
    return sink.getvalue()

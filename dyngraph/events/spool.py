"""Hold a file's events once read, and give them back in time order.

Only the whole file tells whether its ids are integers and whether it is sorted. So it is read to the end first, which
also means that a bad row is refused before any event is applied. What does not fit in memory waits on disk.
"""

import itertools
import math
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.errors import InputError
from dyngraph.events.batch import Batch, Times
from dyngraph.events.time_cells import EXACT_IN_FLOAT

MEMORY_BYTES = 32 << 20
_BATCH_ROWS = 1 << 17


class _Stored(NamedTuple):
    """Where a piece is in the temporary file."""

    offset: int
    n_bytes: int
    schema: pa.Schema


def _ticks(table: pa.Table | pa.RecordBatch) -> NDArray[Any]:
    return in_one_piece(table["t"]).to_numpy()


class Spool:
    """``zone`` is that of the first dates that had one, unless it is set."""

    def __init__(self, in_memory: bool = False) -> None:
        self.n_events, self.is_sorted, self.zone = 0, True, cast(str | None, None)
        self.weight_error: str | None = None  # see ``Batch``
        self._pieces: list[pa.RecordBatch | _Stored] = []
        self._earliest: list[Any] = []  # the least time in each piece
        self._latest: Any = None
        self._times: Times | None = None  # with no ticks: what kind they are
        self._types: dict[str, pa.DataType] = {}  # the widest so far
        self._has_large_integers = False
        self._n_bytes = -math.inf if in_memory else 0
        self._file: Any = None

    def add(self, batch: Batch, ends: pa.Array | None) -> None:
        columns = {"u": batch.u, "v": batch.v, "op": batch.ops, "end": ends, "weight": batch.weights}
        columns = {name: column for name, column in columns.items() if column is not None}
        if batch.times is not None:
            columns["t"] = ticks = batch.times.ticks
            self.is_sorted &= bool(
                (ticks[1:] >= ticks[:-1]).all() and (self._latest is None or ticks[0] >= self._latest)
            )
            self._earliest.append(ticks[0] if self.is_sorted else ticks.min())
            self._latest, self.zone = ticks[-1], self.zone or batch.times.zone
            self._times = replace(batch.times, ticks=np.zeros(0))
            self._has_large_integers |= ticks.dtype == np.int64 and ticks[-1] > EXACT_IN_FLOAT
        piece = pa.record_batch(columns)
        for field in piece.schema:
            if self._types.get(field.name, pa.int64()) == pa.int64():
                self._types[field.name] = field.type
        if self._has_large_integers and self._types["t"] != pa.int64():
            raise InputError("a time has a fraction, beside others that are too large for one; use whole numbers")
        self.n_events += len(batch)
        self._n_bytes += piece.nbytes
        self._pieces.append(piece if self._n_bytes <= MEMORY_BYTES else self._store(piece))

    def _store(self, piece: pa.RecordBatch) -> _Stored:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = self._file.seek(-self._file.tell() % mmap.ALLOCATIONGRANULARITY, os.SEEK_CUR)
        n_bytes = self._file.write(piece.serialize())  # a write for each column would take half as long again
        self._file.flush()
        return _Stored(start, n_bytes, piece.schema)

    def _as_added(self) -> Iterator[pa.RecordBatch]:
        schema = pa.schema(self._types)
        for piece in self._pieces:
            if isinstance(piece, _Stored):
                # Mapped a piece at a time, so that pages leave this process once they are used.
                mapped = mmap.mmap(self._file.fileno(), piece.n_bytes, offset=piece.offset, access=mmap.ACCESS_READ)
                piece = pa.ipc.read_record_batch(pa.py_buffer(mapped), piece.schema)
            if "weight" in self._types and "weight" not in piece.column_names:
                piece = piece.append_column("weight", pa.array(np.full(len(piece), np.nan)))
            yield piece if piece.schema == schema else piece.select(schema.names).cast(schema, safe=False)

    def _in_time_order(self) -> Iterator[pa.RecordBatch]:
        """Let go of the events that nothing later precedes. Memory follows how far the file is out of order."""
        floors = np.minimum.accumulate(np.array(self._earliest)[::-1])[::-1]
        held: list[pa.RecordBatch] = []
        n_held = n_at_last_count = 0
        for piece, floor in itertools.zip_longest(self._as_added(), floors[1:]):
            held.append(piece)
            n_held += len(piece)
            if floor is None or n_held >= 2 * n_at_last_count:  # so that counting again and again stays linear
                n_ready = n_held if floor is None else sum(int(np.count_nonzero(_ticks(own) <= floor)) for own in held)
                if 4 * n_ready >= n_held:  # a sort that lets fewer go is not worth its time
                    piece = pa.concat_batches(held)
                    piece = pc.take(piece, _ticks(piece).argsort(kind="stable"), boundscheck=False)
                    yield piece[:n_ready]
                    held, n_held = [piece[n_ready:]], n_held - n_ready
                n_at_last_count = n_held

    def __iter__(self) -> Iterator[Batch]:
        for piece in self._as_added() if self.is_sorted else self._in_time_order():
            for start in range(0, len(piece), _BATCH_ROWS):
                yield self._batch(piece[start : start + _BATCH_ROWS])

    def _batch(self, table: pa.Table | pa.RecordBatch) -> Batch:
        times = self._times and replace(self._times, ticks=_ticks(table), zone=self.zone)
        u, v, ops = (in_one_piece(table[name]) for name in ("u", "v", "op"))
        weights = in_one_piece(table["weight"]).to_numpy() if "weight" in self._types else None
        return Batch(u, v, times, ops.to_numpy(), weights=weights, weight_error=self.weight_error)

    def whole(self) -> tuple[Batch, Any]:
        """All events in the order in which they came, and their ends if they are intervals."""
        table = pa.Table.from_batches(self._as_added())
        return self._batch(table), in_one_piece(table["end"]) if "end" in self._types else None

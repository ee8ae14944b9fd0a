"""Hold a file's events once read, and give them back in time order.

Only the whole file tells whether its ids are integers and whether it is sorted. So it is read to the end first, which
also means that a bad row is refused before any event is applied. What does not fit in memory waits on disk.
"""

import math
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.errors import InputError
from dyngraph.events.batch import Batch, Times
from dyngraph.events.time_cells import EXACT_IN_FLOAT

MEMORY_BYTES = 32 << 20


def _ticks(table: pa.Table | pa.RecordBatch) -> NDArray[Any]:
    return in_one_piece(table["t"]).to_numpy()


class Spool:
    """``zone`` is that of the first dates that had one, unless it is set."""

    def __init__(self, in_memory: bool = False) -> None:
        self.n_events, self.is_sorted, self.zone = 0, True, cast(str | None, None)
        self.weight_error: str | None = None  # see ``Batch``
        self._pieces: list[pa.Table | tuple[int, int]] = []  # in memory, or an offset and a length on disk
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
        table = pa.table(columns)
        for field in table.schema:
            if self._types.get(field.name, pa.int64()) == pa.int64():
                self._types[field.name] = field.type
        if self._has_large_integers and self._types["t"] != pa.int64():
            raise InputError("a time has a fraction, beside others that are too large for one; use whole numbers")
        self.n_events += len(batch)
        self._n_bytes += table.nbytes
        self._pieces.append(table if self._n_bytes <= MEMORY_BYTES else self._store(table))

    def _store(self, table: pa.Table) -> tuple[int, int]:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = self._file.seek(-self._file.tell() % mmap.ALLOCATIONGRANULARITY, os.SEEK_CUR)
        with pa.ipc.new_stream(self._file, table.schema) as writer:
            writer.write_table(table)
        return start, self._file.tell() - start

    def _tables(self) -> Iterator[pa.Table]:
        schema = pa.schema(self._types)
        for piece in self._pieces:
            if isinstance(piece, tuple):
                # Mapped a piece at a time, so that pages leave this process once they are used.
                mapped = mmap.mmap(self._file.fileno(), piece[1], offset=piece[0], access=mmap.ACCESS_READ)
                piece = pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()
            if "weight" in self._types and "weight" not in piece.column_names:
                piece = piece.append_column("weight", [np.full(len(piece), np.nan)])
            yield piece if piece.schema == schema else piece.select(schema.names).cast(schema, safe=False)

    def _sorted_tables(self) -> Iterator[pa.Table]:
        """Let go of the events that nothing later precedes. Memory follows how far the file is out of order."""
        floors = np.minimum.accumulate(np.array(self._earliest)[::-1])[::-1]
        held: list[pa.Table] = []
        n_held = n_at_last_sort = 0
        for at, table in enumerate(self._tables(), start=1):
            held.append(table)
            n_held += len(table)
            if n_held >= 2 * n_at_last_sort or at == len(floors):  # so that sorting again and again stays n log n
                table = pa.concat_tables(held).combine_chunks()
                table = table.take(_ticks(table).argsort(kind="stable"))
                n_ready = _ticks(table).searchsorted(floors[at], "right") if at < len(floors) else n_held
                yield table[:n_ready]
                held = [table[n_ready:]]
                n_held = n_at_last_sort = n_held - n_ready

    def __iter__(self) -> Iterator[Batch]:
        for table in self._tables() if self.is_sorted else self._sorted_tables():
            for piece in table.to_batches(1 << 17):
                if len(piece):
                    yield self._batch(piece)

    def _batch(self, table: pa.Table | pa.RecordBatch) -> Batch:
        times = self._times and replace(self._times, ticks=_ticks(table), zone=self.zone)
        u, v, ops = (in_one_piece(table[name]) for name in ("u", "v", "op"))
        weights = in_one_piece(table["weight"]).to_numpy() if "weight" in self._types else None
        return Batch(u, v, times, ops.to_numpy(), weights=weights, weight_error=self.weight_error)

    def whole(self) -> tuple[Batch, Any]:
        """All events in the order in which they came, and their ends if they are intervals."""
        table = pa.concat_tables(self._tables())
        return self._batch(table), in_one_piece(table["end"]) if "end" in self._types else None

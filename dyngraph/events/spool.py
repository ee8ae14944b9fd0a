"""Hold a file's events once read, and give them back in time order.

Only the whole file tells whether its ids are integers and whether it is sorted. So it is read to the end first, which
also means that a bad row is refused before any event is applied. What does not fit in memory waits on disk.
"""

import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from dyngraph.events.batch import Batch
from dyngraph.events.tables import times_of

MEMORY_BYTES = 32 << 20


class Spool:
    def __init__(self) -> None:
        self.n_events = 0
        self.is_sorted = True
        self._pieces: list[pa.Table | tuple[int, int]] = []  # in memory, or an offset and a length on disk
        self._earliest: list[Any] = []  # the least time in each piece
        self._latest: Any = None
        self._types: dict[str, pa.DataType] = {}  # the widest so far
        self._n_bytes = 0
        self._file: Any = None

    def add(self, batch: Batch) -> None:
        table = batch.to_arrow()
        for field in table.schema:
            if self._types.get(field.name, pa.int64()) == pa.int64():
                self._types[field.name] = field.type
        if batch.times is not None:
            ticks = batch.times.ticks
            self.is_sorted &= bool(
                (ticks[1:] >= ticks[:-1]).all() and (self._latest is None or ticks[0] >= self._latest)
            )
            self._earliest.append(ticks[0] if self.is_sorted else ticks.min())
            self._latest = ticks[-1]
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
            yield piece if piece.schema == schema else piece.cast(schema, safe=False)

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
                table = table.take(times_of(table["t"]).ticks.argsort(kind="stable"))
                n_ready = times_of(table["t"]).ticks.searchsorted(floors[at], "right") if at < len(floors) else n_held
                yield table[:n_ready]
                held = [table[n_ready:]]
                n_held = n_at_last_sort = n_held - n_ready

    def __iter__(self) -> Iterator[Batch]:
        for table in self._tables() if self.is_sorted else self._sorted_tables():
            for piece in table.to_batches(1 << 17):
                if len(piece):
                    times = times_of(piece["t"]) if "t" in self._types else None
                    yield Batch(piece["u"], piece["v"], times, piece["op"].to_numpy())

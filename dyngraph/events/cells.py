"""Turn the cells of an event file into batches: ids as typed, times as numbers or dates."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.arrow_arrays import TEXT_TYPES, text_buffers
from dyngraph.errors import InputError
from dyngraph.events.batch import ADD, Batch, spelled_ops
from dyngraph.events.columns import ROLES, Roles
from dyngraph.events.tables import batch_of, times_of
from dyngraph.io import Block, Table, is_number, plain_name, to_numbers
from dyngraph.io.block import has_empty
from dyngraph.io.dates import DateReader, formats_of
from dyngraph.io.text import TextTable

_ZERO = ord("0")


def exact_integers(cells: pa.Array) -> pa.Array | None:
    """The cells as integers, if each would be written back just as it is: not ``007``, ``+7``, ``-0`` or ``0x7``."""
    if cells.type == pa.int64():
        return cells
    if not cells[0].as_py().lstrip("-").isdigit():  # a failing cast is slow
        return None
    try:
        integers = cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    offsets, codes = text_buffers(cells)
    odd = np.flatnonzero(codes.take(offsets[:-1]) <= _ZERO)
    return integers if len(odd) == 0 or integers.take(odd).cast(cells.type).equals(cells.take(odd)) else None


def node_ids(block: Block) -> tuple[pa.Array, pa.Array]:
    """The first two columns: integers if both plainly are, and otherwise text as typed."""
    u, v = block.columns[:2]
    for end in (u, v):
        if end.null_count or (is_text(end) and block.from_text and has_empty(end)):
            block.require(pc.not_equal(end.cast(pa.large_string()), ""), end, "a node id is missing")
    if block.from_text and (first := exact_integers(u)) and (second := exact_integers(v)):
        return first, second
    return (u, v) if is_text(u) == is_text(v) else (block.text(0), block.text(1))


def is_text(column: pa.Array) -> bool:
    return column.type in TEXT_TYPES


def refuse_dates_as_numbers(table: Table, column: int) -> None:
    """Dates that look like plain numbers would be taken for seconds, and every ttl and window would be wrong."""
    cells = table.sample(column)
    title = plain_name(table.header[column]) if table.header else ""
    if not cells or not all(map(is_number, cells)):
        return
    if all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])", cell) for cell in cells):
        raise InputError(
            f"{table.name}: times such as {cells[0]} may be dates or counts; add --time-format %Y%m%d, or --time-unit s"
        )
    is_dated = "date" in title or (title == "timestamp" and not all(map(str.isdigit, cells)))
    if is_dated and all(re.fullmatch(r"[2-5]\d{4}([.,]\d+)?", cell) for cell in cells):
        raise InputError(
            f"{table.name}: times such as {cells[0]} look like a spreadsheet's day numbers; "
            "add --time-unit d if they are, or --time-unit s if not"
        )


class _Converter:
    def __init__(self, table: Table, roles: Roles, time_format: str | None) -> None:
        self.places = {role: at for at, role in enumerate(role for role in ROLES if role in roles)}
        sample = list(filter(None, table.sample(roles["t"])[:20])) if "t" in roles else []
        formats = [time_format] if time_format else []
        if sample and not formats and not any(map(is_number, sample)):
            formats = next(filter(None, map(formats_of, sample)), [])
            if not formats:
                raise InputError(
                    f"{table.name}: the time {sample[0]!r} is neither a number nor a date in a form that we know; "
                    "check --columns, or add --time-format, such as '%d.%m.%Y %H:%M'"
                )
        self.dates = DateReader(formats) if formats else None

    def convert(self, block: Block) -> tuple[Block, Batch]:
        """All but dates in text, which must be read in order."""
        u, v = node_ids(block)
        times, ops = self._times(block), self._ops(block)
        try:
            return block, replace(batch_of(u, v, times), ops=ops)
        except InputError as error:
            raise block.error(0, f"in this row or a later one, {error}") from None

    def _times(self, block: Block) -> pa.Array | None:
        if "t" not in self.places:
            return None
        column = block.columns[at := self.places["t"]]
        if not is_text(column) and (pa.types.is_temporal(column.type) or not self.dates):
            if column.null_count or pa.types.is_floating(column.type):
                ok = pc.is_finite(column) if pa.types.is_floating(column.type) else column.is_valid()
                block.require(ok, column, "the time is {}, not a finite number or a date")
            return column
        if self.dates:
            return None
        cells = block.text(at)
        if cells[0].as_py().lstrip("-").isdigit():
            try:
                return cells.cast(pa.int64())
            except pa.ArrowInvalid:
                pass
        return pa.array(to_numbers(block, [at], "the time")[:, 0])

    def _ops(self, block: Block) -> np.ndarray:
        if "op" not in self.places:
            return np.full(len(block), ADD, np.int8)
        cells = block.text(self.places["op"])
        ops = spelled_ops(cells)
        block.require(pa.array(ops != 0), cells, "the op is {}; use + or 1 to add an edge, and - or -1 to remove it")
        return ops


def read_batches(table: Table, roles: Roles, time_format: str | None) -> Iterator[tuple[Block, Batch]]:
    converter = _Converter(table, roles, time_format)
    undecided: list[tuple[Block, Batch]] = []  # until some date shows which is the day and which the month
    textual = False
    columns = [roles[role] for role in converter.places]
    counts = [roles["t"]] if "t" in roles and converter.dates is None else []
    for block, batch in table.map(converter.convert, columns, ids=columns[:2], counts=counts):
        textual |= batch.u.type != pa.int64()
        if batch.times is not None or converter.dates is None:
            yield block, batch
            continue
        undecided.append((block, batch))
        if (latest := converter.dates.read(block, block.text(2))) is not None:
            earlier = [converter.dates.read(block, block.text(2)) for block, _ in undecided[:-1]]
            if all(dates is not None for dates in earlier):
                for (block, batch), dates in zip(undecided, [*earlier, latest], strict=True):
                    yield block, replace(batch, times=times_of(dates))
                undecided.clear()
    if undecided and converter.dates:
        block = undecided[0][0]
        raise block.error(0, converter.dates.doubt(block.text(2)[0].as_py()))
    if textual and "t" in roles and roles["t"] > 0 and isinstance(table, TextTable):
        for line, cells in table.commented_rows:
            if is_number(cells[roles["t"]]) or formats_of(cells[roles["t"]]):
                raise InputError(
                    f"{table.name}, line {line}: {cells[0]!r} may begin a comment or be a node id; "
                    "add --comments '' if it is an id, or put a space after the mark if it is a comment"
                )

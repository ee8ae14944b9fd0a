"""Some rows of a table, which can say where in their file each one stood."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.errors import InputError


@dataclass(frozen=True)
class Block:
    """Columns from a text file are trimmed strings, never null. Those from Parquet, Arrow or JSON keep their types."""

    columns: list[pa.Array]
    place: Callable[[int], str]  # of a row, as in "ppi.tsv, line 212"
    from_text: bool = True
    faults: Mapping[int, str] = field(default_factory=dict)  # why a row could not be cut; its cells are empty
    marked: Sequence[int] = ()  # the rows that begin with a comment's mark, but have the table's width
    original: Callable[[int], str] | None = None  # the text of a row, if it had one

    def __len__(self) -> int:
        return len(self.columns[0])

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.place(row)}: {problem}")

    def require(self, ok: pa.Array, column: pa.Array, problem: str) -> None:
        """Raise for the first row that is not ``ok``. Its cell in ``column`` replaces ``{}`` in the problem."""
        row = pc.index(pc.fill_null(ok, False), False).as_py()
        if row >= 0:
            raise self.error(row, problem.replace("{}", repr(column[row].as_py())[:80]))

    def text(self, column: int) -> pa.Array:
        """A column as strings, with empty ones for nulls."""
        values = self.columns[column]
        is_ready = self.from_text and values.type == pa.large_string()
        return values if is_ready else values.cast(pa.large_string()).fill_null("")

    def row_text(self, row: int, names: Sequence[str]) -> str:
        """A row as it was written or, if it was never text, as a JSON object with these keys."""
        if self.original:
            return self.original(row)
        cells: list[Any] = [column[row : row + 1] for column in self.columns]
        plain = [(cell.cast(pa.string()) if pa.types.is_temporal(cell.type) else cell)[0].as_py() for cell in cells]
        return msgspec.json.encode(dict(zip(names, plain, strict=True))).decode()

"""Some rows of a table, which can say where in their file each one stood."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.arrow_arrays import text_buffers
from dyngraph.errors import InputError


def has_empty(cells: pa.Array) -> bool:
    """Of large strings."""
    offsets, _ = text_buffers(cells)
    return bool((offsets[1:] == offsets[:-1]).any())


@dataclass(frozen=True)
class Block:
    """Columns from a text file are trimmed strings, never null. Those from Parquet, Arrow or JSON keep their types."""

    columns: list[pa.Array]
    place: Callable[[int], str]  # of a row, as in "ppi.tsv, line 212"
    from_text: bool = True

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
        return (
            values
            if self.from_text and values.type == pa.large_string()
            else values.cast(pa.large_string()).fill_null("")
        )

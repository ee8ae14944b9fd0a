"""Which rows of a block stand, and the first thing found wrong with each of the others."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

type Reason = Callable[[int], Any]  # given a row, text or an InputError; most are never asked for

# A file stops at a malformed row. It leaves out, and counts, those with no partner and those that were commented out.
MALFORMED, NO_PARTNER, COMMENTED_OUT, COMMENT = "malformed", "no partner", "commented out", "comment"


class Refusal(NamedTuple):
    rows: NDArray[np.int64]
    cause: str
    reason: Reason


class Verdicts:
    def __init__(self, n_rows: int) -> None:
        self.ok = np.ones(n_rows, bool)
        self.refusals: list[Refusal] = []

    def refuse(self, rows: Any, reason: Reason, cause: str = MALFORMED) -> None:
        """``rows`` is a mask, in which a null counts as false."""
        if isinstance(rows, pa.Array):
            rows = rows.fill_null(False).to_numpy(zero_copy_only=False)
        if np.count_nonzero(rows) and len(found := np.flatnonzero(rows & self.ok)):
            self.refusals.append(Refusal(found, cause, reason))
            self.ok[found] = False

    def excuse(self, rows: NDArray[np.bool_], cause: str) -> None:
        """Give these rows, where they were refused, another cause."""
        parts = [(refusal, rows[refusal.rows]) for refusal in self.refusals]
        self.refusals = [refusal._replace(rows=refusal.rows[~theirs]) for refusal, theirs in parts if not theirs.all()]
        self.refusals += [
            Refusal(refusal.rows[theirs], cause, refusal.reason) for refusal, theirs in parts if theirs.any()
        ]

    def mask(self, rows: Any) -> NDArray[np.bool_]:
        chosen = np.zeros(len(self.ok), bool)
        chosen[rows] = True
        return chosen


def shown(column: pa.Array, row: int) -> str:
    """A cell, for a message."""
    cell = column[row : row + 1]
    return f"{(cell.cast(pa.string()) if pa.types.is_temporal(cell.type) else cell)[0].as_py()!r:.80}"

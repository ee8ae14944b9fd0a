"""What the parser makes of a block."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.events.batch import Batch, Times
from dyngraph.events.format import EventFormat
from dyngraph.events.verdicts import Verdicts


@dataclass
class Parsed:
    """A would-be event for each row of a block, or for each pair of ids where cells were split."""

    format: EventFormat  # with what these rows showed
    verdicts: Verdicts
    u: pa.Array
    v: pa.Array
    ops: NDArray[np.int8]
    rows: NDArray[np.int64] | None = None  # of the block, if cells were split
    times: Times | None = None
    is_untimed: NDArray[np.bool_] | None = None
    offsets: NDArray[np.int32] | None = None  # from UTC, of dates in text that had one
    doubt: tuple[int, InputError] | None = None  # a row on which the readings that are left disagree
    ends: pa.Array | None = None  # like the ticks, and null for an interval that has not ended
    weights: NDArray[np.float64] | None = None
    weight_fault: tuple[int, str] | None = None  # the first bad weight and why, for a tracker that uses weights

    def row(self, at: int) -> int:
        return at if self.rows is None else int(self.rows[at])

    def among(self, rows: Iterable[int]) -> NDArray[np.bool_]:
        """Which events come from these rows of the block."""
        return self.verdicts.mask(list(rows)) if self.rows is None else np.isin(self.rows, list(rows))

    def batch(self) -> Batch:
        """The events that stand."""
        if not self.verdicts.refusals:
            return Batch(self.u, self.v, self.times, self.ops, weights=self.weights)
        ok = self.verdicts.ok
        times = self.times and replace(self.times, ticks=self.times.ticks[ok])
        weights = None if self.weights is None else self.weights[ok]
        return Batch(self.u.filter(ok), self.v.filter(ok), times, self.ops[ok], weights=weights)

"""Frozen versions of a changing table, at the cost of what changed.

A table's rows live in numbered slots. A version is a list of deltas, each of which overwrites some slots; a row of
``size`` 0 empties its slot. Successive versions share their deltas, and are worked out only when read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_DELTA_OVERHEAD = 32  # what holding one costs, in rows


class Delta(NamedTuple):
    rows: NDArray[Any]
    members: NDArray[np.int32] | None = None  # ``size`` of them for each row, end to end

    @property
    def cost(self) -> int:
        return _DELTA_OVERHEAD + len(self.rows) + (0 if self.members is None else len(self.members))


def _squash(deltas: Sequence[Delta]) -> Delta:
    kind = deltas[0].rows.dtype
    rows = np.concatenate([delta.rows.view(np.uint8) for delta in deltas]).view(kind)  # bytes copy far faster
    slots, sizes, order = rows["slot"], rows["size"], np.arange(len(rows))
    latest = np.zeros(slots.max(initial=0) + 1, np.int64)
    np.maximum.at(latest, slots, order)
    current = (latest[slots] == order) & (sizes > 0)
    members = [delta.members for delta in deltas if delta.members is not None]
    return Delta(rows.compress(current), np.concatenate(members)[np.repeat(current, sizes)] if members else None)


@dataclass(frozen=True)
class Version:
    _shared: list[Delta]  # only ever appended to
    _length: int
    _own: tuple[Delta, ...]

    def read(self) -> Delta:
        return _squash([*self._shared[: self._length], *self._own])


class Journal:
    def __init__(self) -> None:
        self._deltas: list[Delta] = []
        self._cost = self._budget = 0

    def commit(self, delta: Delta) -> Version:
        """The next version. History is squashed once it outweighs the table, which keeps memory in step with it."""
        if self._cost > self._budget:
            base = _squash(self._deltas)
            self._deltas, self._cost, self._budget = [base], base.cost, 3 * base.cost + 8192
        self._deltas.append(delta)
        self._cost += delta.cost
        return self.preview()

    def preview(self, *deltas: Delta) -> Version:
        """The latest version with further deltas, which the journal does not keep."""
        return Version(self._deltas, len(self._deltas), deltas)

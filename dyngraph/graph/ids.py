"""Node ids: all integers or all strings outside, dense slots inside."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.arrow_arrays import int64_array, text_buffers
from dyngraph.errors import InputError
from dyngraph.graph import _ids_kernels as kernels
from dyngraph.graph._sorting_kernels import sort_slots
from dyngraph.graph._turn_kernels import Events
from dyngraph.graph._waiting_kernels import unpack
from dyngraph.jit import entry

type NodeId = int | str

_INTEGER_TYPES = frozenset({int, *(np.dtype(code).type for code in np.typecodes["AllInteger"])})
_LEAST, _MOST, _SURELY_SHORT = -(2**63), 2**63 - 1, kernels.MAX_LENGTH // 4
MAX_ID_BYTES = kernels.MAX_LENGTH
_NO_TEXT = np.zeros(0, np.uint8)
ID_RULE = "node ids must be all integers (of 64 bits) or all strings"


@dataclass(frozen=True)
class Names:
    """The ids of the slots that were in use at one moment. Later events do not change it."""

    keys: NDArray[np.int64]
    text: NDArray[np.uint8] | None

    @classmethod
    def of(cls, ids: pa.Array) -> Names:
        """Slot i has the i-th of these."""
        if ids.type == pa.int64():
            return cls(np.array(ids), None)
        offsets, text = text_buffers(ids.cast(pa.large_string()))
        return cls(offsets[:-1] << kernels.LENGTH_BITS | np.diff(offsets), np.append(text, np.zeros(8, np.uint8)))

    @property
    def bytes(self) -> NDArray[np.uint8]:
        """The text as kernels take it: empty for integers."""
        return _NO_TEXT if self.text is None else self.text

    def of_keys(self, keys: NDArray[np.int64]) -> pa.Array:
        """The ids that have these keys, which must be contiguous."""
        if self.text is None:
            return int64_array(keys)
        offsets, text = entry(kernels.gather_text)(keys, self.text)
        return pa.LargeStringArray.from_buffers(len(keys), pa.py_buffer(offsets), pa.py_buffer(text))

    def take(self, slots: NDArray[Any]) -> pa.Array:
        return self.of_keys(self.keys[slots])

    def sorted(self, slots: NDArray[Any]) -> NDArray[np.int32]:
        """These distinct slots in the order of their ids."""
        ordered = slots.astype(np.int32)
        entry(sort_slots)(ordered, self.keys, self.bytes)
        return ordered

    def to_list(self, slots: NDArray[Any]) -> list[Any]:
        return self.keys[slots].tolist() if self.text is None else self.take(slots).to_pylist()


class NodeIds:
    """Gives each id a slot, and takes back the slots that are no longer needed."""

    def __init__(self) -> None:
        self.state = kernels.new_ids()
        self.textual: bool | None = None
        self.n_slots = 1
        self._n_known = self._n_kept = 0
        self.has_doubled = False  # enough ids came since the last ``keep_only`` to pay for another
        self._names: Names | None = None

    def accepts(self, node: Any) -> bool:
        """A quick yes for an id that is plainly valid here. A no leaves it to the checks of a batch."""
        if self.textual:
            return isinstance(node, str) and len(node) < _SURELY_SHORT and node.isprintable()
        return type(node) in _INTEGER_TYPES and _LEAST <= node <= _MOST and self.textual is not None

    def find(self, node: Any) -> int:
        """The slot of a checked id, or 0."""
        find = entry(kernels.find)
        slot = find(self.state, 0, node.encode()) if self.textual else find(self.state, int(node), b"")
        return slot if slot < self.n_slots else 0  # Ctrl-C can leave ids that the graph has no room for yet

    def unpack(self, packed: bytes, count: int, events: Events) -> None:
        """Put packed events in ``events``, with slots for their ids."""
        self._note(*entry(unpack)(self.state, packed, count, self.textual, events))

    def check(self, column: pa.Array, textual: bool | None) -> bool:
        """Whether these ids are strings. They must be of the same kind as those before, if ``textual`` is known."""
        found = column.type != pa.int64()
        if textual is not None and found != textual:
            so_far = "strings" if textual else "integers"
            raise InputError(f"{ID_RULE}: so far they were {so_far}, but now comes {column[0].as_py()!r}")
        return found

    def slots(self, ids: pa.Array) -> NDArray[np.int32]:
        """Slots for checked ids."""
        textual = ids.type != pa.int64()
        values, text = text_buffers(ids) if textual else (ids.to_numpy(), _NO_TEXT)
        slots, n_slots, n_known = entry(kernels.look_up)(self.state, values, text, textual)
        self._note(n_slots, n_known)
        return slots

    def _note(self, n_slots: int, n_known: int) -> None:
        if n_known != self._n_known:
            self.n_slots, self._n_known, self._names = n_slots, n_known, None
            self.has_doubled = n_known > self._n_kept + max(self._n_kept, n_slots // 4, 4096)

    def keep_only(self, needed: NDArray[np.uint8]) -> None:
        self._n_kept, self.has_doubled = int(np.count_nonzero(needed)), False
        if self._n_kept < 0.75 * self._n_known:  # else too few would go to be worth it
            self._n_known, self._names = kernels.keep_only(self.state, needed), None

    def names(self) -> Names:
        if self._names is None:
            keys, text = entry(kernels.tables)(self.state)
            self._names = Names(keys, text if self.textual else None)
        return self._names

"""The arrays that kernels hold, and how they grow."""

from typing import Annotated, Any

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from dyngraph.jit.compiling import kernel

Bytes = Annotated[NDArray[np.uint8], types.uint8[::1]]
Int8s = Annotated[NDArray[np.int8], types.int8[::1]]
Int32s = Annotated[NDArray[np.int32], types.int32[::1]]
Int64s = Annotated[NDArray[np.int64], types.int64[::1]]


def record(*, aligned: bool = True, **fields: type) -> np.dtype[Any]:
    """A dtype whose fields read as attributes, compiled or not. Avoid the names of NumPy's own, such as ``size``."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=aligned)))


def array_of(dtype: np.dtype[Any]) -> Any:
    """The Numba type of a struct field that holds records."""
    return numba.from_dtype(dtype)[::1]


@kernel
def stretched(array: NDArray[Any], size: int) -> NDArray[Any]:
    """A copy of ``array`` at least twice as long, with room for ``size`` items. The room takes no memory until written."""
    longer = np.empty(max(size, 2 * len(array) + 8), array.dtype)
    for i in range(len(array)):  # slice assignment takes seconds to compile
        longer[i] = array[i]
    return longer


_DOUBLING_LIMIT = 1 << 16  # beyond about this many items, spare room costs more than copying


@kernel
def grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    """A longer copy of ``array``, zero-filled, with room for at least ``size`` items."""
    longer = np.zeros(max(size, len(array) + min(len(array), len(array) // 4 + _DOUBLING_LIMIT) + 8), array.dtype)
    for i in range(len(array)):
        longer[i] = array[i]
    return longer


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Arrow's arrays are read-only. Passing every input so spares a second compilation for the writable ones."""
    if array.flags.writeable or not array.flags.aligned:
        array = np.require(array, requirements=["C", "A"]).view()
        array.setflags(write=False)
    return array

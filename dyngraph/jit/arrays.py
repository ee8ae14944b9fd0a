"""The arrays that kernels hold, and how they grow."""

import sys
from typing import Annotated, Any

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from dyngraph.jit.allocation import clear, copy_into
from dyngraph.jit.compiling import hot, kernel, view

Bytes = Annotated[NDArray[np.uint8], types.uint8[::1]]
Floats = Annotated[NDArray[np.float64], types.float64[::1]]
Int8s = Annotated[NDArray[np.int8], types.int8[::1]]
Int32s = Annotated[NDArray[np.int32], types.int32[::1]]
Int64s = Annotated[NDArray[np.int64], types.int64[::1]]


def record(*, aligned: bool = True, **fields: type) -> np.dtype[Any]:
    """A dtype whose fields read as attributes, compiled or not. Avoid the names of NumPy's own, such as ``size``."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=aligned)))


def array_of(dtype: np.dtype[Any]) -> Any:
    """The Numba type of a struct field that holds records."""
    return numba.from_dtype(dtype)[::1]


@view
def part(array: NDArray[Any], start: int, length: int) -> NDArray[Any]:
    return array[start : start + length]


_HUGE_PAGE, _MADV_HUGEPAGE = 1 << 21, 14
_HAS_HUGE_PAGES = sys.platform == "linux" and not numba.config.DISABLE_JIT
_madvise = types.ExternalFunction("madvise", types.intc(types.intp, types.intp, types.intc))


@hot
def _ask_for_huge_pages(address: int, n_bytes: int) -> None:
    """As NumPy does. With small pages, most reads of a large graph would first miss the table of addresses."""
    if n_bytes >= 2 * _HUGE_PAGE:
        start = (address + _HUGE_PAGE - 1) & -_HUGE_PAGE
        _madvise(start, (address + n_bytes - start) & -_HUGE_PAGE, _MADV_HUGEPAGE)


@kernel
def blank(like: NDArray[Any], size: int) -> NDArray[Any]:
    """An array of the same type, not filled. It takes no memory until written."""
    array = np.empty(size, like.dtype)
    if _HAS_HUGE_PAGES:
        _ask_for_huge_pages(array.ctypes.data, size * array.itemsize)
    return array


@kernel
def stretched(array: NDArray[Any], size: int) -> NDArray[Any]:
    """A copy of ``array`` with ``blank`` room for ``size`` items, and for twice as many as it had."""
    longer = blank(array, max(size, 2 * len(array) + 8))
    copy_into(longer, array)
    return longer


_DOUBLING_LIMIT = 1 << 12  # beyond about this many items, spare room costs more than copying


@kernel
def grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    """A longer copy of ``array``, zero-filled, with room for at least ``size`` items."""
    size = max(size, len(array) + min(len(array), len(array) // 4 + _DOUBLING_LIMIT) + 8)
    longer = blank(array, size)
    copy_into(longer, array)
    clear(longer[len(array) :])
    return longer

"""Checked reads of an archive. Kernels trust their input, and a checksum shows only that no byte was damaged."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.io import Archive

_LARGEST = 2**62


@contextlib.contextmanager
def refusing_malformed(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name} cannot be loaded: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{name} cannot be loaded: a part is missing or malformed ({error!r})") from None


def require(holds: Any, problem: str) -> None:
    if not holds:
        raise InputError(problem)


def integers(archive: Archive, name: str, least: int, most: int = _LARGEST, length: int | None = None) -> NDArray[Any]:
    column = archive.arrays[name]
    require(pa.types.is_signed_integer(column.type) and not column.null_count, f"{name} are not all integers")
    values = column.to_numpy()
    require(length in (None, len(values)), f"{name} has the wrong length")
    require(len(values) == 0 or least <= values.min() <= values.max() <= most, f"{name} has a value out of range")
    return values


def floats(archive: Archive, name: str, length: int) -> NDArray[np.float64]:
    values = np.array(archive.arrays[name].to_numpy(zero_copy_only=False), np.float64)
    require(len(values) == length and np.isfinite(values).all(), f"{name} are not {length} finite numbers")
    return values


def count(value: Any) -> int:
    require(type(value) is int and 0 <= value <= _LARGEST, f"{value!r} is not a count")
    return value

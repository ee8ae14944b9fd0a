"""Sixteen floats, or four 64-bit words, as one value, which the compiler keeps in vector registers.

Left to itself, it guards each short loop against overlapping arrays, and the guards cost as much as the loops.
Uncompiled, lanes are plain NumPy arrays.
"""

import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

type Lanes = Any
FLOAT_LANES, WORD_LANES = 16, 4
_INDEX = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.width = dtype, _width(dtype.name)
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.width))


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    parts = context.make_array(array_type)(context, builder, array)
    if numba.config.BOUNDSCHECK:
        for end in (at, builder.add(at, at.type(_Lanes(array_type.dtype).width - 1))):
            cgutils.do_boundscheck(context, builder, end, parts.nitems)
    return builder.bitcast(builder.gep(parts.data, [at]), context.get_value_type(_Lanes(array_type.dtype)).as_pointer())


def _shuffle(builder: Any, lanes: Any, order: Any) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.Constant(ir.VectorType(_INDEX, len(order)), list(order)))


@intrinsic
def _load(typing_context: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return _Lanes(array.dtype)(array, types.int64), generate


@intrinsic
def _store(typing_context: Any, array: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)
        return context.get_dummy_value()

    return types.none(array, types.int64, _Lanes(array.dtype)), generate


@intrinsic
def _spread(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(context.get_value_type(signature.return_type)(None), args[0], _INDEX(0))
        return _shuffle(builder, first, [0] * signature.return_type.width)

    kind = types.int64 if isinstance(value, types.Integer) else value
    return _Lanes(kind)(kind), generate


@intrinsic
def _total(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        while half := value.type.count // 2:
            value = builder.fadd(*(_shuffle(builder, value, range(start, start + half)) for start in (0, half)))
        return builder.extract_element(value, _INDEX(0))

    return lanes.dtype(lanes), generate


def _define(operation: Any, for_words: str, for_floats: str | None = None) -> None:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(signature.return_type.dtype, types.Integer):
            return getattr(builder, for_words)(*args)
        return getattr(builder, str(for_floats))(*args, flags=["contract"])

    type_callable(operation)(lambda context: lambda a, b: a if isinstance(a, _Lanes) and a == b else None)
    lower_builtin(operation, _Lanes, _Lanes)(generate)


_define(operator.add, "add", "fadd")
_define(operator.mul, "mul", "fmul")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "ashr")


def _width(dtype: Any) -> int:
    return WORD_LANES if np.dtype(dtype).kind == "i" else FLOAT_LANES


def load(array: NDArray[Any], at: int) -> Any:
    return array[at : at + _width(array.dtype)].copy()


def store(array: NDArray[Any], at: int, lanes: Any) -> None:
    array[at : at + _width(array.dtype)] = lanes


def spread(value: Any) -> Any:
    return np.full(_width(type(value)), value)


def total(lanes: Any) -> Any:
    return lanes.sum()


if not numba.config.DISABLE_JIT:
    load, store, spread, total = _load, _store, _spread, _total


def aligned_zeros(size: int, dtype: type) -> NDArray[Any]:
    """So that no load straddles two cache lines."""
    spare: NDArray[Any] = np.zeros(size + 64, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:size]

"""Make, clear and copy arrays with a few instructions in place.

For each dtype, Numba would first compile several functions of its own, which took a third of a first run.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils, compiler_machinery, ir
from numba.extending import intrinsic
from numpy.typing import NDArray


def _bytes_of(context: Any, builder: Any, kind: Any, array: Any) -> tuple[Any, Any]:
    """Where they begin, and how many there are."""
    assert kind.layout == "C", "only a contiguous array is one run of bytes"
    fields = context.make_array(kind)(context, builder, array)
    return fields.data, builder.mul(fields.nitems, fields.itemsize)


@intrinsic
def _memset(typing_context: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.memset(builder, *_bytes_of(context, builder, array, args[0]), 0)

    return types.none(array), generate


@intrinsic
def _memcpy(typing_context: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start, _ = _bytes_of(context, builder, target, args[0])
        cgutils.raw_memcpy(builder, start, *_bytes_of(context, builder, source, args[1]), 1)

    return (types.none(target, source), generate) if target.dtype == source.dtype else None


def clear(array: NDArray[Any]) -> None:
    """Fill with zeros, even if the items are records."""
    array.view(np.uint8).fill(0)


def copy_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    """The target has the same dtype, and at least as many items."""
    target[: len(source)] = source


if not numba.config.DISABLE_JIT:
    clear, copy_into = _memset, _memcpy


def _allocator(is_zeroed: bool) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        from numba.np import arrayobj  # it is slow to import, and only compiling needs it

        kind, shape = arrayobj._parse_empty_args(context, builder, signature, args)
        array = arrayobj._empty_nd_impl(context, builder, kind, shape)._getvalue()
        if is_zeroed:
            cgutils.memset(builder, *_bytes_of(context, builder, kind, array), 0)
        return array

    def typed(typing_context: Any, shape: Any, dtype: Any = None) -> Any:
        item, ndim = getattr(dtype, "dtype", types.float64), len(shape) if isinstance(shape, types.BaseTuple) else 1
        return types.Array(item, ndim, "C")(shape, dtype or types.none), generate

    return intrinsic(typed)


_ALLOCATORS = {"empty": _allocator(False), "zeros": _allocator(True)}


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class AllocateInPlace(compiler_machinery.FunctionPass):
    """In a kernel, only NumPy may have an attribute with one of these names."""

    _name = "dyngraph_allocate_in_place"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                value = assignment.value
                if getattr(value, "op", None) == "getattr" and value.attr in _ALLOCATORS:
                    assignment.value = ir.Global(value.attr, _ALLOCATORS[value.attr], value.loc)
        return True

"""Machine instructions that Python cannot spell. Each has its meaning in plain Python, for ``NUMBA_DISABLE_JIT=1``."""

import inspect
from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from dyngraph.jit.arrays import Int32s

SPAN = 32  # the items that ``places_of`` compares at once
_I32, _I64 = ir.IntType(32), ir.IntType(64)


def _compiled_as[Function: Callable[..., Any]](generate: Callable[..., Any]) -> Callable[[Function], Function]:
    """For a function of an array, an index and any more integers. ``generate`` gets the item's address and those."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return generate(builder, builder.gep(data, [args[1]]), *args[2:])

    def typed(typing_context: Any, array: Any, *integers: Any) -> Any:
        return types.int64(array, *[types.int64] * len(integers)), lower

    def compile_(plain: Function) -> Function:
        context = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        signature = inspect.Signature([context, *inspect.signature(plain).parameters.values()])
        vars(typed).update(__signature__=signature)
        return plain if numba.config.DISABLE_JIT else cast(Function, intrinsic(typed))

    return compile_


def _compare_span(builder: Any, address: Any, value: Any) -> Any:
    span = ir.VectorType(_I32, SPAN)
    values = builder.load(builder.bitcast(address, span.as_pointer()), align=4)
    first = builder.insert_element(ir.Constant(span, None), builder.trunc(value, _I32), _I32(0))
    are_equal = builder.icmp_signed("==", values, builder.shuffle_vector(first, first, ir.Constant(span, None)))
    return builder.zext(builder.bitcast(are_equal, ir.IntType(SPAN)), _I64)


@_compiled_as(_compare_span)
def places_of(values: Int32s, at: int, value: int) -> int:
    """Bit k is set if ``values[at + k]`` is the value. All ``SPAN`` items must exist."""
    return sum(1 << k for k in range(SPAN) if values[at + k] == value)


def _prefetch(builder: Any, address: Any) -> Any:
    address = builder.bitcast(address, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
    call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(call, [address, _I32(0), _I32(3), _I32(1)])  # for reading, into all levels of the data cache
    return _I64(0)


@_compiled_as(_prefetch)
def prefetch(array: NDArray[Any], at: int) -> int:
    """Start to bring an item into the cache. It need not exist."""
    return 0

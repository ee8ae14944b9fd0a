"""Four 64-bit words in one vector register, with ``&``, ``|``, ``^``, ``+`` and shifts. Uncompiled, a NumPy array."""

import operator
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import datamodel
from numba.extending import intrinsic, lower_builtin, type_callable

from dyngraph.jit.arrays import Int64s

Quad: TypeAlias = Any
_VECTOR = ir.VectorType(ir.IntType(64), 4)
_INSTRUCTIONS = {"and_": "and_", "or_": "or_", "xor": "xor", "add": "add", "lshift": "shl", "rshift": "ashr"}


class _QuadType(types.Type):
    pass


_QUAD = _QuadType("Quad")
datamodel.default_manager.register(_QuadType, lambda models, kind: datamodel.PrimitiveModel(models, kind, _VECTOR))


def quad_of(word: int) -> Quad:
    return np.full(4, word, np.int64)


def quad_at(words: Int64s, at: int) -> Quad:
    return words[at : at + 4].copy()


def put_quad(words: Int64s, at: int, quad: Quad) -> None:
    words[at : at + 4] = quad


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


@intrinsic
def _quad_of(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.Constant(_VECTOR, None)
        for k in range(4):
            vector = builder.insert_element(vector, args[0], ir.IntType(32)(k))
        return vector

    return _QUAD(types.int64), generate


@intrinsic
def _quad_at(typing_context: Any, words: Any, at: Any) -> Any:
    return _QUAD(words, types.int64), lambda *given: given[1].load(_address(*given), align=8)


@intrinsic
def _put_quad(typing_context: Any, words: Any, at: Any, quad: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    return types.none(words, types.int64, _QUAD), generate


def _define(function: Any, instruction: str) -> None:
    type_callable(function)(lambda context: lambda a, b: _QUAD if a == b == _QUAD else None)
    lower_builtin(function, _QUAD, _QUAD)(lambda context, builder, _, args: getattr(builder, instruction)(*args))


if not numba.config.DISABLE_JIT:
    quad_of, quad_at, put_quad = _quad_of, _quad_at, _put_quad
    for _function, _instruction in _INSTRUCTIONS.items():
        _define(getattr(operator, _function), _instruction)

"""Mutable state that kernels share, with named fields."""

import inspect
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, datamodel, imputils
from numba.experimental import structref
from numba.extending import lower_getattr_generic, lower_setattr_generic, overload

from dyngraph.jit.hints import mark_access


class _StructType(types.StructRef):
    def __init__(self, name: str, fields: list[tuple[str, Any]]) -> None:
        super().__init__(fields)
        self.name = name  # the default spells out every nested field, in every symbol


datamodel.default_manager.register(_StructType, datamodel.models.StructRefModel)
structref.define_attributes(_StructType)
structref.define_boxing(_StructType, structref.StructRefProxy)


def _address(context: Any, builder: Any, struct_type: _StructType, struct: Any, name: str) -> Any:
    """Reach a struct's field without Numba's runtime, which its own accessors insist on."""
    meminfo = builder.extract_value(struct, 0)
    payload = context.data_model_manager[struct_type.get_data_type()]
    words = builder.bitcast(meminfo, payload.get_value_type().as_pointer().as_pointer())
    data = builder.load(builder.gep(words, [ir.IntType(32)(3)]))  # after the count, the destructor and its argument
    mark_access(data, "a struct's place")
    return cgutils.gep_inbounds(builder, data, 0, payload.get_field_position(name))


class _BorrowingStructType(_StructType):
    """A subclass, so that the accessors below take precedence over Numba's."""


datamodel.default_manager.register(_BorrowingStructType, datamodel.models.StructRefModel)


@lower_getattr_generic(_BorrowingStructType)
def _get_field(context: Any, builder: Any, struct_type: _StructType, struct: Any, name: str) -> Any:
    field_type = struct_type.field_dict[name]
    value = builder.load(_address(context, builder, struct_type, struct, name))
    mark_access(value, f"{struct_type.name}.{name}")
    if isinstance(field_type, types.Array):  # loops would multiply by a stride that they have to read
        step = context.get_constant(types.intp, context.get_abi_sizeof(context.get_data_type(field_type.dtype)))
        value = builder.insert_value(
            value, step, [context.data_model_manager[field_type].get_field_position("strides"), 0]
        )
    return imputils.impl_ret_borrowed(context, builder, field_type, value)


@lower_setattr_generic(_BorrowingStructType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    struct_type, value_type = signature.args
    address, field_type = _address(context, builder, struct_type, args[0], name), struct_type.field_dict[name]
    value = context.cast(builder, args[1], value_type, field_type)
    if context.data_model_manager[field_type].contains_nrt_meminfo():  # fails to compile in hot code, as it should
        context.nrt.incref(builder, field_type, value)
        context.nrt.decref(builder, field_type, builder.load(address))
    mark_access(builder.store(value, address), f"{struct_type.name}.{name}")


_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


def numba_type(annotation: Any) -> Any:
    """Of a number, bytes, an annotated array or a struct."""
    if hasattr(annotation, "__metadata__"):
        return annotation.__metadata__[0]
    if annotation is bytes:
        return types.Bytes(types.uint8, 1, "C", readonly=True)
    return _SCALARS.get(annotation) or annotation._numba_type


class Struct:
    """Mutable kernel state with annotated fields. Kernels create it, zeroed, by calling the class.

    Python code gets an opaque handle, which it can only pass back to kernels.
    """

    _numba_type: Any

    def __init_subclass__(cls) -> None:
        fields = []
        for name, annotation in inspect.get_annotations(cls).items():
            if annotation in _SCALARS:
                setattr(cls, name, annotation())
            fields.append((name, numba_type(annotation)))
        struct_type = cls._numba_type = _BorrowingStructType(f"{cls.__module__}.{cls.__name__}", fields)
        overload(cls, jit_options={"_nrt": True, "no_cfunc_wrapper": True})(lambda: lambda: structref.new(struct_type))

"""How the project compiles: a few decorators and a mutable struct. All use of Numba's internals is in this file.

``@kernel`` code may allocate. ``@hot`` code may not, and in return counts no references: Numba would otherwise pay
two atomic operations for each array read from a struct, several times the work of the loops themselves. So in
``@hot`` code an array is only borrowed. Never keep one across a call that may regrow it.
"""

import contextlib
import functools
import hashlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import (
    caching,
    cgutils,
    compiler,
    compiler_machinery,
    datamodel,
    imputils,
    registry,
    runtime,
    typed_passes,
)
from numba.core import ir as numba_ir
from numba.experimental import structref
from numba.extending import intrinsic, lower_getattr_generic, lower_setattr_generic, overload
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

Bytes = Annotated[NDArray[np.uint8], types.uint8[::1]]
Int32s = Annotated[NDArray[np.int32], types.int32[::1]]
Int64s = Annotated[NDArray[np.int64], types.int64[::1]]


def record(**fields: type) -> np.dtype[Any]:
    """A dtype whose fields read as attributes, compiled or not. Avoid the names of NumPy's own, such as ``size``."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def array_of(dtype: np.dtype[Any]) -> Any:
    """The Numba type of a struct field that holds records."""
    return numba.from_dtype(dtype)[::1]


@functools.cache
def _kernel_sources_digest() -> str:
    sources = [Path(__file__), *sorted(Path(__file__).parent.rglob("*_kernels.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("dyngraph").info("Compiling for this machine. This happens once, and takes up to a minute.")


class _Cache(caching.FunctionCache):
    """Numba watches only a kernel's own file, but ours inline helpers from other files."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _kernel_sources_digest(), numba.config.BOUNDSCHECK

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Numba would first import all that it needs for compiling, SciPy included: a third of our start-up."""
        runtime.rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        _announce_compiling()
        super().save_overload(signature, compiled)


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):
    """Numba tests every signed index for being negative. In our kernels only a constant one may be."""

    _name = "dyngraph_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            is_indexing = isinstance(node, numba_ir.SetItem) or getattr(node, "op", None) == "getitem"
            if (
                is_indexing
                and signature
                and isinstance(signature.args[0], types.Array)
                and signature.args[1] == types.intp
            ):
                del state.calltypes[node]
                state.calltypes[node] = signature.replace(args=(signature.args[0], types.uintp, *signature.args[2:]))
        return True


class _Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_UnsignedIndices, typed_passes.NoPythonSupportedFeatureValidation)
        pipeline.finalize()
        return [pipeline]


class _Dispatcher(registry.CPUDispatcher):
    """Compiles a helper once, rather than once for each integer width and constant that callers pass."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        widened = [types.int64 if isinstance(arg, types.Integer) else types.unliteral(arg) for arg in args]
        return super().get_call_template(widened, kws)


def _compile(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    options |= {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = _Dispatcher(function, locals={}, targetoptions=options, pipeline_class=_Compiler)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. ``NUMBA_DISABLE_JIT=1`` leaves plain Python."""
    return _compile(function, _nrt=True)


def threaded(function: Function) -> Function:
    """A ``kernel`` that lets other threads run meanwhile."""
    return _compile(function, _nrt=True, nogil=True)


def hot(function: Function) -> Function:
    """Compile a helper that only kernels call and that allocates nothing itself."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def tiny(function: Function) -> Function:
    """A ``hot`` helper of a few instructions, always inlined."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def view(function: Function) -> Function:
    """A helper that returns a borrowed slice, which Numba allows only if its source is pasted into the caller."""
    return _compile(function, inline="always")


class _StructType(types.StructRef):
    def __init__(self, name: str, fields: list[tuple[str, Any]]) -> None:
        super().__init__(fields)
        self.name = name  # the default spells out every nested field, in every symbol


datamodel.default_manager.register(_StructType, datamodel.models.StructRefModel)
structref.define_attributes(_StructType)
structref.define_boxing(_StructType, structref.StructRefProxy)


def _fields(context: Any, builder: Any, struct_type: _StructType, value: Any) -> Any:
    """Reach a struct's fields without Numba's runtime, which its own accessors insist on."""
    meminfo = cgutils.create_struct_proxy(struct_type)(context, builder, value=value).meminfo
    payload = struct_type.get_data_type()
    pointer = context.data_model_manager[payload].get_value_type().as_pointer()
    words = builder.bitcast(meminfo, pointer.as_pointer())
    data = builder.load(builder.gep(words, [ir.IntType(32)(3)]))  # after the count, the destructor and its argument
    return cgutils.create_struct_proxy(payload)(context, builder, ref=data)


class _BorrowingStructType(_StructType):
    """A subclass, so that the accessors below take precedence over Numba's."""


datamodel.default_manager.register(_BorrowingStructType, datamodel.models.StructRefModel)


@lower_getattr_generic(_BorrowingStructType)
def _get_field(context: Any, builder: Any, struct_type: _StructType, struct: Any, name: str) -> Any:
    value = getattr(_fields(context, builder, struct_type, struct), name)
    return imputils.impl_ret_borrowed(context, builder, struct_type.field_dict[name], value)


@lower_setattr_generic(_BorrowingStructType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    struct_type, value_type = signature.args
    fields, field_type = _fields(context, builder, struct_type, args[0]), struct_type.field_dict[name]
    value = context.cast(builder, args[1], value_type, field_type)
    if context.data_model_manager[field_type].contains_nrt_meminfo():  # fails to compile in hot code, as it should
        context.nrt.incref(builder, field_type, value)
        context.nrt.decref(builder, field_type, getattr(fields, name))
    setattr(fields, name, value)


_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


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
                fields.append((name, _SCALARS[annotation]))
            elif hasattr(annotation, "__metadata__"):
                fields.append((name, annotation.__metadata__[0]))
            else:
                fields.append((name, annotation._numba_type))
        struct_type = cls._numba_type = _BorrowingStructType(f"{cls.__module__}.{cls.__name__}", fields)
        overload(cls, jit_options={"_nrt": True})(lambda: lambda: structref.new(struct_type))


@intrinsic
def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.cttz(args[0], cgutils.true_bit)


@tiny
def _lowest_bit(word: int) -> int:
    return _trailing_zeros(word)


def _lowest_bit_uncompiled(word: int) -> int:
    return (int(word) & -int(word)).bit_length() - 1


@intrinsic
def _load_word(typing_context: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(data)(context, builder, args[0]).data, [args[1]])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(data, types.int64), generate


@tiny
def _word_at(data: Bytes, at: int, count: int) -> Any:
    """From one to eight bytes as a little-endian word."""
    if at + 8 <= len(data):
        return _load_word(data, at) & (~np.uint64(0) >> np.uint64(64 - 8 * count))
    word = np.uint64(0)
    for k in range(count):
        word |= np.uint64(data[at + k]) << np.uint64(8 * k)
    return word


def _word_at_uncompiled(data: Bytes, at: int, count: int) -> Any:
    return np.uint64(int.from_bytes(data[at : at + count].tobytes(), "little"))


lowest_bit = _lowest_bit_uncompiled if numba.config.DISABLE_JIT else _lowest_bit
word_at = _word_at_uncompiled if numba.config.DISABLE_JIT else _word_at


_DOUBLING_LIMIT = 1 << 18  # beyond about this many items, spare room costs more than copying


@kernel
def grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    """A longer copy of ``array``, zero-filled, with room for at least ``size`` items."""
    longer = np.zeros(max(size, len(array) + min(len(array), len(array) // 4 + _DOUBLING_LIMIT) + 8), array.dtype)
    for i in range(len(array)):  # slice assignment takes seconds to compile
        longer[i] = array[i]
    return longer


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Arrow's arrays are read-only. Passing every input so spares a second compilation for the writable ones."""
    if array.flags.writeable or not array.flags.aligned:
        array = np.require(array, requirements=["C", "A"]).view()
        array.setflags(write=False)
    return array

"""The decorators that compile a function, and the cache that keeps the result."""

import contextlib
import functools
import hashlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import numba
from numba import types
from numba.core import (
    caching,
    codegen,
    compiler,
    compiler_machinery,
    ir,
    registry,
    runtime,
    typed_passes,
    untyped_passes,
)

from dyngraph.jit.allocation import AllocateInPlace
from dyngraph.jit.hints import add_hints
from dyngraph.jit.structs import numba_type


@functools.cache
def _kernel_sources_digest() -> str:
    here = Path(__file__).parent
    sources = sorted([*here.glob("*.py"), *here.parent.rglob("*_kernels.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@functools.cache
def _announce_compiling() -> None:
    """As a warning, which Python shows even where logging is not set up."""
    logging.getLogger("dyngraph").warning(
        "dyngraph is compiling. Each part does so once on a machine, in up to half a minute."
    )


class _SelfContained(compiler.CompileResult):
    def _find_referenced_environments(self) -> list[Any]:
        """Only code that handles Python objects reads them, and loading them would import much of Numba and SciPy."""
        return []


class _Cache(caching.FunctionCache):
    """Numba watches only a kernel's own file, but ours inline helpers from other files."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # The version is checked before the rest is unpickled, which may name types that an upgrade has removed.
        self._cache_file._version += _kernel_sources_digest()

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), numba.config.BOUNDSCHECK

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Numba would first import all that it needs for compiling, SciPy included: a third of our start-up."""
        runtime.rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if loaded := self._load_overload(signature, target_context):
                return loaded
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        super().save_overload(signature, _SelfContained(*compiled))


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):
    """Numba tests every signed index for being negative. In our kernels only a constant one may be."""

    _name = "dyngraph_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            is_indexing = isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem"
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
        pipeline.add_pass_after(AllocateInPlace, untyped_passes.ReconstructSSA)
        pipeline.finalize()
        return [pipeline]


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    """Code that is optimised and turned into instructions only as part of a kernel. That halves the time to compile."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def add_ir_module(self, module: Any) -> None:
        add_hints(module)
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _HelperCompiler(_Compiler):
    def define_pipelines(self) -> list[Any]:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), "helper")
        return super().define_pipelines()


class _Helper(registry.CPUDispatcher):
    """A function as kernels call it: compiled once, rather than for each integer width and constant that they pass."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        widened = [types.int64 if isinstance(arg, types.Integer) else types.unliteral(arg) for arg in args]
        return super().get_call_template(widened, kws)

    def __call__(self, *arguments: Any) -> None:
        raise TypeError(f"only kernels can call {self.__name__}")


def _interruptible(call: Callable[..., Any]) -> Callable[..., Any]:
    """Numba runs Python code to hand back an array or a struct, and so a signal's handler may raise there.

    It then returns as if nothing had happened, which Python reports as a SystemError. This raises the real exception.
    """

    def checked(*arguments: Any) -> Any:
        try:
            return call(*arguments)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None

    return checked


class _Kernel(registry.CPUDispatcher):
    """A function as Python calls it. Other kernels see its ``helper``."""

    helper: _Helper

    @property
    def _numba_type_(self) -> Any:
        return self.helper._numba_type_

    __call__ = _interruptible(registry.CPUDispatcher.__call__)


# Where ``forceinline`` is not given, Numba takes it from the first caller. All that a ``tiny`` helper reaches would
# then be pasted into every place that uses it, and a kernel could take minutes to compile.
_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": False}


def _as_helper[Function: Callable[..., Any]](function: Function, **options: Any) -> Any:
    if numba.config.DISABLE_JIT:
        return function
    options = _OPTIONS | {"no_cpython_wrapper": True} | options
    return _Helper(function, locals={}, targetoptions=options, pipeline_class=_HelperCompiler)


def _as_kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = _Kernel(
        function, locals={}, targetoptions=options | _OPTIONS | {"_nrt": True}, pipeline_class=_Compiler
    )
    dispatcher.helper = _as_helper(function, _nrt=True)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call and cache on disk. ``NUMBA_DISABLE_JIT=1`` leaves plain Python."""
    return _as_kernel(function)


def threaded[Function: Callable[..., Any]](function: Function) -> Function:
    """A ``kernel`` that lets other threads run meanwhile."""
    return _as_kernel(function, nogil=True)


def hot[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper that only kernels call and that allocates nothing itself."""
    return _as_helper(function, _nrt=False)


def tiny[Function: Callable[..., Any]](function: Function) -> Function:
    """A ``hot`` helper of a few instructions, always inlined."""
    return _as_helper(function, _nrt=False, forceinline=True)


def view[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper that returns a borrowed slice, which Numba allows only if its source is pasted into the caller."""
    return _as_helper(function, inline="always")


def awaits_caching(function: Callable[..., Any]) -> bool:
    """Whether a kernel has a cache on disk, with nothing in it yet."""
    cache = getattr(function, "_cache", None)
    return isinstance(cache, _Cache) and not cache._cache_file._load_index()


@functools.cache
def entry[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel for the types that its annotations name. A call skips their check, which costs a microsecond."""
    if not isinstance(function, _Kernel):
        return function
    parameters = inspect.signature(function.py_func).parameters.values()
    signature = tuple(numba_type(parameter.annotation) for parameter in parameters)
    compiled = function.compile(signature)
    result = function.overloads[signature].signature.return_type
    parts = result if isinstance(result, types.BaseTuple) else [result]
    is_plain = all(isinstance(part, types.Number) for part in parts)
    return cast(Function, compiled if is_plain else _interruptible(compiled))

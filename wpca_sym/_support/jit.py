"""Compile a kernel with Numba, with a cache on disk that is safe to rely on.

Two things here use parts of Numba that it does not publish: a quicker compilation of stages, and a cache that
survives damaged files. Neither changes a result, and where a release lacks those parts, plain Numba is used.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numba

if TYPE_CHECKING:
    from numba.core.compiler import CompileResult
    from numba.core.dispatcher import Dispatcher

Function = TypeVar("Function", bound=Callable[..., object])

# Threads come from a pool, not from parallel=True, which kills forked children.
_OPTIONS = {"nogil": True, "error_model": "numpy"}
_MISSING_HOOK = ImportError, AttributeError, TypeError


def _without_c_wrapper() -> dict[str, object]:
    """A wrapper for callers in C would hold a second copy of each function."""
    with suppress(*_MISSING_HOOK):
        from numba.core.cpu import CPUTargetOptions

        if hasattr(CPUTargetOptions, "no_cfunc_wrapper"):
            return {"no_cfunc_wrapper": True}
    return {}


def _without_machine_code() -> dict[str, object]:
    """A stage only ever runs inside a kernel, so it needs no optimising or machine code of its own."""
    if not _without_c_wrapper():  # the wrapper would call that code, and LLVM aborts if it is missing
        return {}
    try:
        from numba.core.codegen import JITCodeLibrary
        from numba.core.compiler import Compiler
    except ImportError:
        return {}

    class StageLibrary(JITCodeLibrary):
        def _optimize_final_module(self) -> None:
            with suppress(*_MISSING_HOOK):
                for function in self.get_defined_functions():
                    if any(b"alwaysinline" in attribute for attribute in function.attributes):
                        function.linkage = "available_externally"

    class StageCompiler(Compiler):
        def compile_extra(self, function: Callable[..., object]) -> "CompileResult":
            with suppress(*_MISSING_HOOK):
                self.state.library = StageLibrary(self.state.targetctx.codegen(), function.__name__)
            return super().compile_extra(function)

    return {"pipeline_class": StageCompiler}


STAGE_OPTIONS = {**_OPTIONS, "forceinline": True, **_without_c_wrapper(), **_without_machine_code()}


def stage(function: Function) -> Function:
    """A step of a kernel, which is always inlined."""
    return numba.extending.register_jitable(**STAGE_OPTIONS)(function)


def kernel(function: Callable[..., object]) -> "Dispatcher":
    """An entry point, which releases the GIL and is compiled once for each machine.

    Numba notices edits to the kernel's own file and to the values in its closure, and no others. A kernel
    that calls code in other files must therefore close over a fingerprint of them.
    """
    if numba.config.DISABLE_JIT:
        raise ImportError("this needs Numba's compiler, which NUMBA_DISABLE_JIT turns off: unset it")
    njit = partial(numba.njit, function, **_OPTIONS, **_without_c_wrapper())
    try:
        compiled = njit(cache=True)
    except RuntimeError:  # neither the package nor the user's cache folder is writable
        return njit()
    with suppress(*_MISSING_HOOK):
        cache = compiled._cache
        cache.load_overload = partial(_forgiving, cache.load_overload, cache.flush)
        cache.save_overload = partial(_forgiving, cache.save_overload, cache.flush)
    return compiled


def _forgiving(step: Callable[..., object], flush: Callable[[], None], *arguments: object) -> object:
    """Load or save, so that trouble with the files costs a compilation and nothing else."""
    try:
        return step(*arguments)
    except Exception:  # a damaged file can raise anything
        with suppress(OSError):
            flush()  # after a failed write too: the index may point to an older kernel's file
        return None

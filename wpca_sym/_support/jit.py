"""Compile a kernel with Numba, with a cache on disk that is safe to rely on."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# Threads come from a pool, not from parallel=True, which kills forked children.
# A wrapper for callers in C would hold a second copy of each function.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _StageLibrary(JITCodeLibrary):
    """A stage only ever runs inside a kernel, so it needs no optimising or machine code of its own."""

    def _optimize_final_module(self) -> None:
        for function in self.get_defined_functions():
            if any(b"alwaysinline" in attribute for attribute in function.attributes):
                function.linkage = "available_externally"


class _StageCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _StageLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


STAGE_OPTIONS = {**_OPTIONS, "forceinline": True, "pipeline_class": _StageCompiler}


class _ForgivingCache(FunctionCache):
    """Trouble with the files costs a compilation, and nothing else."""

    def load_overload(self, *arguments: Any) -> Any:
        return self._attempt(super().load_overload, *arguments)

    def save_overload(self, *arguments: Any) -> None:
        self._attempt(super().save_overload, *arguments)

    def _attempt(self, step: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return step(*arguments)
        except Exception:  # a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # after a failed write too: the index may point to an older kernel's file
            return None


def kernel(function: Callable[..., Any]) -> Any:
    """An entry point, which releases the GIL and is compiled once for each machine.

    Numba notices edits to the kernel's own file and to the values in its closure, and no others. A kernel
    that calls code in other files must therefore close over a fingerprint of them.
    """
    if numba.config.DISABLE_JIT:
        raise ImportError("this needs Numba's compiler, which NUMBA_DISABLE_JIT turns off: unset it")
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
        compiled._cache = _ForgivingCache(function)
    return compiled


def stage(function: Callable[..., Any]) -> Any:
    """A step of a kernel, which is always inlined."""
    return numba.extending.register_jitable(**STAGE_OPTIONS)(function)

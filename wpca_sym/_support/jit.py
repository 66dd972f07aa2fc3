"""Compile a kernel with Numba, with a cache on disk that is safe to rely on."""

from collections.abc import Callable
from typing import Any

import numba

# Threads come from a pool, not from parallel=True, which kills forked children.
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """An entry point, which releases the GIL and is compiled once for each machine.

    Numba notices edits to the kernel's own file and to the values in its closure, and no others. A kernel
    that calls code in other files must therefore close over a fingerprint of them.
    """
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package nor the user's cache folder is writable
        return numba.njit(**_OPTIONS)(function)


def stage(function: Callable[..., Any]) -> Any:
    """A step of a kernel, which is always inlined."""
    return numba.extending.register_jitable(forceinline=True, error_model="numpy")(function)

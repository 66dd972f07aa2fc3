"""Share work among the cores, and keep the BLAS library's own threads out of its way."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

Part = TypeVar("Part")

_LOCK = threading.Lock()
_HOLDERS: list[int] = []
"""The thread of each open `one_blas_thread` block."""
_SHARED_LIMITS: dict[Any, Any] = {}
"""By set of libraries: what restores their process-wide limits."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ranges(work: Callable[[int, int], Part], length: int, step: int) -> list[Part]:
    """`work(start, stop)` on consecutive ranges of `step`, which together cover `length`."""
    bounds = [*range(0, length, step), length]
    if len(bounds) <= 2:
        return [work(0, length)]
    # A pool for each call leaves no threads behind for a forked child to miss.
    with thread_pool(cores()) as pool:
        return list(pool.map(work, bounds[:-1], bounds[1:]))


class Threads(NamedTuple):
    """The calling thread, and the others in a pool."""

    size: int = 1
    pool: ThreadPoolExecutor | None = None

    def run(self, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        if self.pool is None:
            return [task() for task in tasks]
        others = [self.pool.submit(task) for task in tasks[1:]]
        return [tasks[0](), *(other.result() for other in others)]


def thread_pool(size: int) -> ThreadPoolExecutor:
    """Inside `one_blas_thread`, the pool's threads keep to it too. Close the pool before that block ends."""
    is_limited = threading.get_ident() in _HOLDERS
    return ThreadPoolExecutor(size, initializer=partial(_blas().limit, limits=1) if is_limited else None)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently on each number of threads, and small products gain nothing from more.

    Some libraries have one limit for the process, which the last of overlapping blocks must restore. Others
    have one for each thread, which each block must restore. A passing thread can change only the first kind.
    """
    blas = _blas()
    with _LOCK:
        if blas not in _SHARED_LIMITS:
            _SHARED_LIMITS[blas] = _in_passing_thread(partial(blas.limit, limits=1))
        _HOLDERS.append(threading.get_ident())
    try:
        with blas.limit(limits=1):
            yield
    finally:
        with _LOCK:
            _HOLDERS.remove(threading.get_ident())
            while _SHARED_LIMITS and not _HOLDERS:
                _in_passing_thread(_SHARED_LIMITS.popitem()[1].restore_original_limits)


@contextmanager
def borrowed_threads() -> Iterator[Threads]:
    """Hold BLAS to one thread, and give as many threads as it had. They scale better on skinny products."""
    size = min((library.num_threads for library in _blas().lib_controllers), default=1)
    with one_blas_thread(), thread_pool(max(size - 1, 1)) as pool:
        yield Threads(size, pool if size > 1 else None)


def _in_passing_thread(task: Callable[[], Part]) -> Part:
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(task).result()


def _blas() -> Any:
    return _loaded_blas("scipy.linalg" in sys.modules)  # SciPy may bring a library of its own


@cache
def _loaded_blas(with_scipy: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")

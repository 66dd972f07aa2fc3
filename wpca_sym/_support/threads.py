"""Share work among the cores, and keep the BLAS library's own threads out of its way."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, NamedTuple, TypeVar

Part = TypeVar("Part")

_BORROWED = threading.Lock()


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ranges(work: Callable[[int, int], Part], length: int, step: int) -> list[Part]:
    """`work(start, stop)` on consecutive ranges of `step`, which together cover `length`."""
    bounds = [*range(0, length, step), length]
    if len(bounds) <= 2:
        return [work(0, length)]
    # A pool for each call leaves no threads behind for a forked child to miss.
    with ThreadPoolExecutor(cores()) as pool:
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


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS rounds differently on each number of threads, and small products gain nothing from more."""
    return _blas().limit(limits=1)


@contextmanager
def borrowed_threads() -> Iterator[Threads]:
    """Hold BLAS to one thread, and give as many threads as it had. They scale better on skinny products."""
    # The limit is process-wide: two fits that overlapped would restore each other's.
    if not _BORROWED.acquire(blocking=False):
        yield Threads()
        return
    try:
        size = min((library.num_threads for library in _blas().lib_controllers), default=1)
        with one_blas_thread(), ThreadPoolExecutor(max(size - 1, 1)) as pool:
            yield Threads(size, pool)
    finally:
        _BORROWED.release()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")

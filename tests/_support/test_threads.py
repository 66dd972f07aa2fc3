"""BLAS limits come back, whether a library has one for the process or one for each thread."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from wpca_sym._support import threads


class Library:
    """It stands for threadpoolctl's controller too."""

    def __init__(self, state):
        self.state, self.lib_controllers = state, [self]

    @property
    def num_threads(self):
        return getattr(self.state, "limit", 4)

    def limit(self, limits):
        limiter = ExitStack()
        limiter.callback(setattr, self.state, "limit", self.num_threads)
        limiter.restore_original_limits, self.state.limit = limiter.close, limits
        return limiter


@pytest.fixture(params=[SimpleNamespace, threading.local])
def library(request, monkeypatch):
    blas = Library(request.param())
    monkeypatch.setattr(threads, "_blas", lambda: blas)
    return blas


def test_overlapping_limits(library):
    library.limit(3)
    first, second = threads.one_blas_thread(), threads.one_blas_thread()
    with ThreadPoolExecutor(1) as pool:

        def elsewhere(task=lambda: library.num_threads, *arguments):
            return pool.submit(task, *arguments).result()

        before = elsewhere()
        first.__enter__()
        elsewhere(second.__enter__)
        assert (library.num_threads, elsewhere()) == (1, 1)
        first.__exit__(None, None, None)
        assert elsewhere() == 1
        elsewhere(second.__exit__, None, None, None)
        assert (library.num_threads, elsewhere()) == (3, before)


def test_pool_threads_keep_to_the_limit(library):
    def limit(*_):
        return library.num_threads

    with threads.borrowed_threads() as borrowed:
        assert borrowed.size == 4
        assert borrowed.run([limit] * 4) == threads.map_ranges(limit, 4, 1) == [1] * 4
    assert threads.map_ranges(limit, 4, 1) == [limit()] * 4 == [4] * 4

"""Nothing that happens to the cache on disk stops a kernel, or changes its answer."""

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from wpca_sym._support import jit


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def doubling():
    compiled = jit.kernel(lambda x: 2 * x)
    compiled.compile("int64(int64)")
    return compiled


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_damaged_cache_is_replaced(tmp_path, ending, share):
    doubling()
    (path,) = tmp_path.rglob(f"*.{ending}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert doubling()(4) == 8
    assert doubling().stats.cache_hits


@pytest.mark.parametrize("step", ["_save_index", "_save_data"])
def test_a_cache_that_cannot_be_written_costs_one_compilation(monkeypatch, step):
    def fail(*arguments):
        attempts.append(bool(arguments[1]))  # an empty index is no attempt
        raise OSError("the disk is full")

    attempts = []
    monkeypatch.setattr(IndexDataCacheFile, step, fail)
    assert (doubling()(4), sum(attempts)) == (8, 1)


def test_a_fault_in_the_kernel_is_raised():
    with pytest.raises(numba.TypingError):
        jit.kernel(lambda x: x.nothing)(1.0)

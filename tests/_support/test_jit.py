"""Nothing that happens to the cache on disk stops a kernel, or changes its answer.

Nor does a release of Numba that lacks the private parts which `jit` uses.
"""

import runpy
from types import SimpleNamespace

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


@pytest.mark.parametrize(
    ("hook", "options"),
    [
        ("numba.core.codegen.JITCodeLibrary", {"pipeline_class"}),
        ("numba.core.compiler.Compiler", {"pipeline_class"}),
        ("numba.core.cpu.CPUTargetOptions", {"no_cfunc_wrapper", "pipeline_class"}),
    ],
)
def test_stages_compile_plainly_without_a_private_class(monkeypatch, hook, options):
    with monkeypatch.context() as newer_numba:  # this release needs the class itself, so it is put back
        newer_numba.delattr(hook)
        plain = runpy.run_path(jit.__file__)
    assert set(jit.STAGE_OPTIONS) - set(plain["STAGE_OPTIONS"]) == options
    square = plain["stage"](lambda x: x * x)
    assert numba.njit(lambda x: square(x) + 1)(3) == 10


@pytest.mark.parametrize("changes", [{"get_defined_functions": None}, {"__init__": lambda self: None}])
def test_stages_compile_with_a_library_that_has_changed(monkeypatch, changes):
    changed = type("Changed", (numba.core.codegen.JITCodeLibrary,), changes)
    monkeypatch.setattr(numba.core.codegen, "JITCodeLibrary", changed)
    square = runpy.run_path(jit.__file__)["stage"](lambda x: x * x)
    assert numba.njit(lambda x: square(x) + 1)(3) == 10


def test_a_kernel_has_the_plain_cache_without_the_private_one(monkeypatch):
    def without_private_names(function, njit=numba.njit, **options):
        compiled = njit(function, **options)
        return SimpleNamespace(compile=compiled.compile, public=compiled)

    monkeypatch.setattr(numba, "njit", without_private_names)
    assert doubling().public(4) == 8
    assert doubling().public.stats.cache_hits

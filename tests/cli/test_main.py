"""How the command ends when something outside the user's input goes wrong."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from wpca_sym import testing

COMMAND = [sys.executable, "-m", "wpca_sym.cli"]
VECTORS = os.path.join(os.path.dirname(__file__), "stored_vectors", "results.csv")


@pytest.mark.parametrize("fault", [EOFError, KeyError, RuntimeError, AssertionError])
def test_an_internal_error_is_not_a_failed_check(cli, monkeypatch, fault):
    def fail(*arguments, **options):
        raise fault

    monkeypatch.setattr(testing, "check_file", fail)
    done = cli("check", VECTORS)
    assert (done.status, fault.__name__ in done.err, "a fault in wpca-sym" in done.err) == (3, True, True)


def test_a_closed_pipe_is_not_a_failed_check():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "vectors"], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_a_disabled_compiler_is_named():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([*COMMAND, "check", VECTORS], env=environment, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: this needs Numba's compiler, which NUMBA_DISABLE_JIT turns off")


def test_workers_end_with_the_command():
    model = "--samples-per-dimension 1 --proportions 1 --noise-variances 1 --signal-variance 4"
    arguments = f"simulate {model} --trials 1e6 --workers 2".split()
    with psutil.Popen([*COMMAND, *arguments], stderr=subprocess.DEVNULL) as command:
        while len(children := command.children()) < 3:  # one of them tracks the semaphores
            assert command.poll() is None
            time.sleep(0.05)
        command.terminate()
    deadline = time.monotonic() + 60
    while (left := list(filter(is_running, children))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for child in left:
        child.kill()
    assert not left


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

import subprocess
import sys

import pytest

from wpca_sym._support.files import replacing


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("old")
    path.chmod(0o600)
    with replacing(path) as scratch:
        scratch.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_failed_write_leaves_only_the_old_file(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as scratch:
        scratch.write_text("half")
        raise OSError("the disk is full")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be caught there")
def test_sigterm_leaves_nothing_behind(tmp_path):
    script = """
import signal, sys
from wpca_sym._support.files import replacing
with replacing(sys.argv[1]) as scratch:
    scratch.write_text("half")
    signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "scores.csv"]).returncode == 143
    assert not list(tmp_path.iterdir())

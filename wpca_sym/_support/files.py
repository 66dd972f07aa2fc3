"""Write a file whole or not at all."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path of the same name, which takes the place of `path` if the block succeeds."""
    given = Path(path)
    if given.is_dir():
        raise IsADirectoryError(f"cannot write {given}: it is a folder")
    if given.exists() and not given.is_file():  # a pipe or a device must be written to, not replaced
        yield given
        return
    target = given.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {given}: there is no folder {given.parent}")
    with (
        _unwinding_on_sigterm(),
        tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder,
    ):
        scratch = Path(folder, given.name)
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)  # a private file stays private
        scratch.replace(target)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """By default, SIGTERM ends Python with no cleaning up. A program's own handler is left alone."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM):
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

"""Write a file whole or not at all."""

import os
import shutil
import tempfile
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
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder:
        scratch = Path(folder, given.name)
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)  # a private file stays private
        scratch.replace(target)

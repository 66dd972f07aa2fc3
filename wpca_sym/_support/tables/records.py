"""Stream a file's lines, and find where each row starts and how many cells it has."""

import csv
import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TextIO

WHITESPACE = " "
"""The separator that stands for any run of spaces."""

is_blank = re.compile(r'[\s,;|"]*').fullmatch
is_marked = re.compile(r"\s*(#(?!N/A|NUM!|DIV/0!|VALUE!)|%)").match
"""Whether a line starts as a comment does. A spreadsheet's error value is a cell."""

_is_blank_or_marked = re.compile(r'[\s,;|"]*+(?:[#%]|$)').match
_CHUNK_CHARACTERS = 2**17
_MOST_LINES_IN_A_ROW = 200

Record = tuple[int, str, int]
"""The line that a row starts on, from 1, its text, and its number of cells.

pandas tells neither the line nor the number: it pads a short row in silence.
"""


class NotText(ValueError):
    """The file is binary, or in an encoding such as UTF-16."""


@contextmanager
def open_lines(
    path: str | os.PathLike[str], progress: Callable[[int, int], None] | None = None
) -> Iterator[Iterator[str]]:
    """Give the lines of a UTF-8 file, which may be gzipped.

    Other bytes become escapes, so that different labels stay different.
    """

    def chunks(file: TextIO) -> Iterator[list[str]]:
        while lines := file.readlines(_CHUNK_CHARACTERS):
            if "\0" in "".join(lines):
                raise NotText("the file is not UTF-8 text; save it as CSV in UTF-8")
            yield lines
            if progress and file.seekable() and (size := os.path.getsize(path)):  # a pipe has no size
                progress(os.lseek(file.fileno(), 0, os.SEEK_CUR), size)

    opener = gzip.open if os.fspath(path).lower().endswith(".gz") else open
    with opener(path, "rt", encoding="utf-8-sig", errors="backslashreplace") as file:
        try:
            yield chain.from_iterable(chunks(file))
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"the file is not a whole gzip file: {error}") from None


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Say which file a ValueError is about."""
    try:
        yield
    except ValueError as problem:
        raise ValueError(f"{path}: {problem}") from None


def read_records(
    lines: Iterable[str],
    separator: str,
    skip: Callable[[int, str], bool] = lambda _, line: bool(is_blank(line)),
) -> Iterator[Record]:
    """The records, less the blank or marked lines that `skip` picks. A quoted cell may span lines."""
    if separator == WHITESPACE:
        lines = (" ".join(line.split()) + "\n" for line in lines)
    quoted_cells = re.compile(re.escape(separator) + r' *"((?:[^"]++|"")*+)("?)').findall
    numbered = enumerate(lines, 1)
    for number, text in numbered:
        if _is_blank_or_marked(text) and skip(number, text):
            continue
        separators = text.count(separator)
        if '"' in text:
            while (quoted := quoted_cells(separator + text)) and not quoted[-1][1]:  # it is still open
                last, line = next(numbered, (number, ""))
                if not line or last - number > _MOST_LINES_IN_A_ROW:
                    raise _stray_quote(number)
                text += line
            separators = text.count(separator) - sum(cell.count(separator) for cell, _ in quoted)
            # Two stray quotes, such as ditto marks, have a whole row between them.
            if any("\n" in cell and cell.count(separator) >= separators > 0 for cell, _ in quoted):
                raise _stray_quote(number)
        yield number, text, separators + 1


def cut(text: str, separator: str) -> list[str]:
    """The cells of one record."""
    try:
        return list(map(str.strip, next(csv.reader([text], delimiter=separator, skipinitialspace=True))))
    except csv.Error as error:
        raise ValueError(f"the file is not a table: {error}") from None


def _stray_quote(line: int) -> ValueError:
    return ValueError(
        f"the quote on line {line} is never closed, or takes in the rows below; "
        'in a quoted cell, write a quote as ""'
    )

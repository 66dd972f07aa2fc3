"""Stream a file's lines, and turn them into records that have no quotes."""

import csv
import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, filterfalse, islice, tee
from typing import TextIO

WHITESPACE = " "
"""The separator that stands for any run of spaces."""

is_blank = re.compile(r'[\s,;|"]*').fullmatch
is_marked = re.compile(r"\s*(#(?!N/A|NUM!|DIV/0!|VALUE!)|%)").match
"""Whether a line starts as a comment does. A spreadsheet's error value is a cell."""

_is_blank_or_marked = re.compile(r'[\s,;|"]*+(?:[#%]|$)').match
_CHUNK_CHARACTERS = 2**17

Record = tuple[int, str]
"""The line that a row starts on, from 1, and its cells between separators.

A separator inside a cell is held as NUL, which no file may contain. Rows stay whole, because making a
string of each cell would take longer than reading its number.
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


def peek(lines: Iterator[str], count: int) -> tuple[list[str], Iterator[str]]:
    """The first lines that are not blank, and all the lines. The file may be a pipe, which is read once."""
    ahead, lines = tee(lines)
    return list(islice(filterfalse(is_blank, ahead), count)), lines


def read_records(
    lines: Iterable[str],
    separator: str,
    first_line: int = 1,
    skip: Callable[[int, str], bool] = lambda _, line: bool(is_blank(line)),
) -> Iterator[Record]:
    """The records, less the blank or marked lines that `skip` picks. A quoted cell may span lines."""
    if separator == WHITESPACE:
        lines = (single_spaced(line) + "\n" for line in lines)
    numbered = enumerate(lines, first_line)
    for number, line in numbered:
        if _is_blank_or_marked(line) and skip(number, line):
            continue
        try:
            yield number, _unquoted(line, separator, numbered) if '"' in line else line
        except csv.Error:  # also past the module's limit of 131,072 characters in a cell
            raise ValueError(
                f"the quote on line {number} is never closed, or takes in the rows below; "
                'in a quoted cell, write a quote as ""'
            ) from None


def cut(text: str, separator: str) -> list[str]:
    """The cells of a record, or of several that are joined by the separator. They may have outer spaces."""
    cells = text.split(separator)
    return [cell.replace("\0", separator) for cell in cells] if "\0" in text else cells


def single_spaced(text: str) -> str:
    text = text.strip()
    is_plain = text.isascii() and "  " not in text and "\t" not in text and "\n" not in text
    return text if is_plain else " ".join(text.split())


def _unquoted(line: str, separator: str, following: Iterator[tuple[int, str]]) -> str:
    """The csv module is slow, so it gets only the cells from the first quote to the last."""
    start = line.rfind(separator, 0, line.index('"')) + 1
    stop = (line + separator).index(separator, line.rindex('"'))

    def pieces() -> Iterator[str]:
        yield from (line[start:stop], line[stop:])
        yield from (later for _, later in following)
        raise csv.Error  # at a plain end, the reader would close the quote in silence

    reader = csv.reader(pieces(), delimiter=separator, skipinitialspace=True)
    cells = next(reader)
    quoted = separator.join([cell.replace(separator, "\0") for cell in cells])
    if reader.line_num == 1:
        return line[:start] + quoted + line[stop:]
    record = line[:start] + quoted
    if 0 < record.count(separator) <= max(cell.count(separator) * ("\n" in cell) for cell in cells):
        raise csv.Error  # two stray quotes, such as ditto marks, with a whole row between them
    return record

"""Read chosen columns of a delimited file, naming the line and column of any bad cell."""

import csv
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wpca_sym.arrays import first_index
from wpca_sym.scalars import describe
from wpca_sym.tables import cells, layout

_SAMPLE_LINES = (12, 40)
_SAMPLE_CHARACTERS = 20_000
_BLOCK_CELLS = 200_000
_BLANK = re.compile(r'[\s,;|"]*')
_TOTALS = ("total", "totals", "sum", "grandtotal")


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """The rows of a file, still as text. Rows and columns count from 0 here, and from 1 in messages.

    Attributes:
        header: the column names, or None.
        line_numbers: the line of the file that each row starts on.
        number_columns: the columns that look like numbers.
        text_columns: the columns that look like labels, which includes an unnamed index under a header.
            A column with no name and no content is in neither list.
    """

    path: Path
    header: list[str] | None
    width: int
    number_columns: list[int]
    text_columns: list[int]
    records: list[str]
    line_numbers: NDArray[np.int64]
    separator: str
    decimal_comma: bool

    def find(self, name: str) -> int | None:
        """The column of this name, whatever its letter case and punctuation, or None."""
        names = self.header or []
        found = [at for at, title in enumerate(names) if cells.name_key(title) == cells.name_key(name)]
        found = [at for at in found if names[at] == name] if len(found) > 1 and name in names else found
        if len(found) > 1:
            raise ValueError(f"{self.path}: columns {found[0] + 1} and {found[1] + 1} are both named {name}")
        return found[0] if found else None

    def column(self, name: str) -> int:
        """The column that a user means by a name, or by a number that counts from 1."""
        if (found := self.find(name)) is not None:
            return found
        if name.isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        known = f"its columns are {describe(', '.join(self.header))}" if self.header else "it has no header"
        raise ValueError(f"{self.path} has no column {describe(name)}; {known}")

    def read(
        self,
        numbers: Sequence[int],
        texts: Sequence[int] = (),
        *,
        finite: bool = True,
        progress: Callable[[int, int], None] | None = None,
    ) -> tuple[NDArray[np.float64], NDArray[Any]]:
        """Two arrays with a row for each row: floats for the columns `numbers`, and strings for `texts`.

        Missing and infinite numbers are errors, unless `finite` is False. Then missing ones are NaN.
        """
        rows = len(self.records)
        values, strings = np.empty((rows, len(numbers))), np.empty((rows, len(texts)), dtype=object)
        for block, block_values, block_strings in self.blocks(numbers, texts):
            values[block], strings[block] = block_values, block_strings
            if finite and not np.isfinite(block_values).all():
                row, at = first_index(~np.isfinite(block_values))
                problem = "is missing" if np.isnan(block_values[row, at]) else "is not finite"
                raise self.error(block.start + row, numbers[at], problem)
            if progress:
                progress(block.stop, rows)
        return values, strings

    def blocks(
        self, numbers: Sequence[int], texts: Sequence[int]
    ) -> Iterator[tuple[slice, NDArray[np.float64], NDArray[Any]]]:
        """The same arrays for a slice of rows at a time, with NaN for missing numbers."""
        rows, block_rows = len(self.records), max(1, _BLOCK_CELLS // self.width)
        for start in range(0, rows, block_rows):
            block = slice(start, min(start + block_rows, rows))
            readers = self._read_plain, self._read_clean, self._read_by_cell
            yield block, *next(filter(None, (read(block, numbers, texts) for read in readers)))

    def error(self, row: int, column: int, problem: str) -> ValueError:
        """An error that quotes a cell and says where it is."""
        cell = self._cells(row)[column]
        name = f" ({describe(self.header[column])[1:-1]})" if self.header and self.header[column] else ""
        place = f"{self.path}, line {self.line_numbers[row]}, column {column + 1}{name}"
        return ValueError(f"{place}: {describe(cell) if cell else 'the value'} {problem}")

    def _read_plain(
        self, block: slice, numbers: Sequence[int], texts: Sequence[int]
    ) -> tuple[Any, Any] | None:
        """For full rows of nothing but numbers."""
        records, separator = self.records[block], self.separator
        if texts or self.text_columns or self.decimal_comma:
            return None
        if set(map(str.count, records, repeat(separator))) != {self.width - 1}:
            return None
        values = cells.read_plain_numbers(separator.join(records), separator)
        if values is None or len(values) != len(records) * self.width:
            return None
        return values.reshape(-1, self.width)[:, numbers], np.empty((len(records), 0))

    def _read_clean(
        self, block: slice, numbers: Sequence[int], texts: Sequence[int]
    ) -> tuple[Any, Any] | None:
        """NumPy's reader is several times faster than Python's, but it is strict and locates no errors."""
        quoted = (record for record in self.records[block] if '"' in record)
        padded = any(record[0] == " " or f'{self.separator} "' in record for record in quoted)
        if padded or {*numbers} & {*texts}:
            return None
        kinds = {**dict.fromkeys(numbers, "f8"), **dict.fromkeys(texts, "O")}
        runs = groupby(kinds.get(column, "U1") for column in range(self.width))
        fields = [(str(at), kind, (len(list(run)),)) for at, (kind, run) in enumerate(runs)]
        delimiter = None if self.separator == cells.WHITESPACE else self.separator
        load = partial(np.loadtxt, self.records[block], fields, None, delimiter, quotechar='"', ndmin=1)
        careful = dict.fromkeys(numbers, lambda cell: cells.read_number(cell, self.decimal_comma))
        for converters in [careful] if self.decimal_comma else [None, careful]:
            with suppress(ValueError):
                parsed: Any = load(converters=converters)
                break
        else:
            return None

        def gather(kind: str, columns: Sequence[int]) -> NDArray[Any]:
            parts = [parsed[name] for name, field_kind, _ in fields if field_kind == kind]
            joined = np.hstack(parts) if parts else np.empty((len(parsed), 0))
            return joined[:, np.searchsorted(np.unique(columns), columns)]

        return gather("f8", numbers), np.frompyfunc(str.strip, 1, 1)(gather("O", texts))

    def _read_by_cell(self, block: slice, numbers: Sequence[int], texts: Sequence[int]) -> tuple[Any, Any]:
        values, strings = [], []
        for row in range(block.start, block.stop):
            found, read = self._cells(row), []
            try:
                for column in numbers:
                    read.append(cells.read_number(found[column], self.decimal_comma))
            except ValueError as problem:
                raise self.error(row, column, str(problem)) from None
            values.append(read)
            strings.append([found[column] for column in texts])
        return np.array(values), np.array(strings, dtype=object)

    def _cells(self, row: int) -> list[str]:
        try:
            found = next(cells.split([self.records[row]], self.separator))
        except cells.SplitError as problem:
            raise ValueError(f"{self.path}, line {self.line_numbers[row]}: {problem}") from None
        used = max(self.number_columns[-1:] + self.text_columns[-1:]) + 1
        if len(found) < used or any(found[self.width :]):
            raise ValueError(
                f"{self.path}, line {self.line_numbers[row]} has {len(found)} cells, "
                f"but the {'header' if self.header else 'first row'} has {used}"
            )
        return found + [""] * (self.width - len(found))


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    """The lines of a UTF-8 file. Other bytes become escapes, so that different labels stay different."""
    with open(path, encoding="utf-8-sig", errors="backslashreplace") as file:
        lines = file.readlines()
    if any("\0" in line for line in lines[:2]):
        raise ValueError(f"{path} is not UTF-8 text; save it as CSV in UTF-8")
    return lines


def read_table(
    path: str | os.PathLike[str],
    *,
    header: bool | None = None,
    names: Collection[str] = (),
    lines: list[str] | None = None,
) -> Table:
    """Find the layout of a file that is separated by commas, semicolons, tabs, bars or spaces.

    Titles, comments above the table and empty rows are skipped. Numbers may have decimal commas.

    Args:
        path: the file.
        header: whether a row of column names comes first. By default that is read off the content.
        names: column names that the caller expects. A row that holds them all is the header.
        lines: the file's lines, if the caller has read them already.
    """
    lines = read_lines(path) if lines is None else lines
    try:
        return _arrange(Path(path), lines, header, names)
    except (ValueError, cells.SplitError) as problem:
        raise ValueError(f"{path}: {problem}") from None


def _arrange(path: Path, lines: list[str], header: bool | None, names: Collection[str]) -> Table:
    hint = layout.hinted_separator(lines[0]) if lines else None
    filled = [at for at, line in enumerate(lines) if line[0].isalnum() or not _BLANK.fullmatch(line)]
    del filled[: bool(hint)]
    comments = next((count for count, at in enumerate(filled) if not lines[at].startswith("# ")), len(filled))
    del filled[:comments]
    if not filled:
        raise ValueError("the file is empty")
    sample_lines = int(np.clip(_SAMPLE_CHARACTERS // len(lines[filled[len(filled) // 2]]), *_SAMPLE_LINES))
    separator = hint or layout.find_separator([lines[at] for at in filled[:sample_lines]])
    records, starts = _join_quoted_lines(lines, filled, separator)
    top = list(cells.split(records[:sample_lines], separator))
    header_row, first = layout.find_header(top, names, header)
    titles = None if header_row is None else top[header_row]
    records, starts = records[first:], starts[first:]
    if not records:
        raise ValueError("there are no rows of numbers")
    spread = records[:: max(1, len(records) // sample_lines)]
    *sample, last = cells.split([*spread, records[-1]], separator)
    if cells.name_key(last[0]) in _TOTALS and all(row[0] != last[0] for row in sample[:-1]):
        raise ValueError(f"line {starts[-1] + 1} is a row of totals, not of data; delete it")
    width = len(titles or sample[0])
    numbers, texts = _classify(titles, (layout.holds_numbers(sample) + [None] * width)[:width])
    return Table(
        path,
        titles,
        width,
        numbers,
        texts,
        records,
        np.array(starts) + 1,
        separator,
        decimal_comma=any(
            cells.has_decimal_comma(row[at]) for row in sample for at in numbers if at < len(row)
        ),
    )


def _join_quoted_lines(lines: list[str], filled: list[int], separator: str) -> tuple[list[str], list[int]]:
    """The records and the lines that they start on. A quoted cell may run over several lines."""
    unclosed = [at for at in filled if '"' in lines[at] and lines[at].count('"') % 2]
    joined: dict[int, str] = {}
    continued: set[int] = set()
    for start in (at for at in unclosed if at not in continued):
        rest = chain(map(lines.__getitem__, range(start, len(lines))), ["end of the file"])
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
        try:
            next(reader)
        except cells.SplitError:
            raise ValueError(f"the quote on line {start + 1} is never closed") from None
        if start + reader.line_num > len(lines):
            raise ValueError(f"the quote on line {start + 1} is never closed")
        joined[start] = "".join(lines[start : start + reader.line_num])
        continued.update(range(start + 1, start + reader.line_num))
    if not joined:
        return [lines[at] for at in filled], filled
    starts = [at for at in filled if at not in continued]
    return [joined.get(at, lines[at]) for at in starts], starts


def _classify(titles: list[str] | None, holds_numbers: list[bool | None]) -> tuple[list[int], list[int]]:
    """The columns of numbers and of text."""
    numbers, texts = [], []
    for column, numeric in enumerate(holds_numbers):
        named = bool(titles and titles[column])
        if numeric is False or (numeric and column == 0 and titles and not named):
            texts.append(column)
        elif numeric or named:
            numbers.append(column)
    return numbers, texts

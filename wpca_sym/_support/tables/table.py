"""Read a delimited file a block of rows at a time, naming the line and column of any bad cell."""

import math
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, cycle, islice, repeat

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.scalars import describe
from wpca_sym._support.tables import layout
from wpca_sym._support.tables.cells import BadCell, is_number, name_key, read_numbers, uses_decimal_commas
from wpca_sym._support.tables.records import Record, cut

_SAMPLE_ROWS = (12, 40)
_SAMPLE_CELLS = 2000
_HEAD_CELLS = 100_000
# A block's text and floats stay in the cache.
_BLOCK_CELLS = 10_000
_SUMMARIES = ("total", "totals", "sum", "grandtotal", "average", "mean", "median", "std", "stdev")
SUMMARY_ROWS = 10
"""How far from the end of a table its totals and means are looked for."""
SUMMARY_ADVICE = "delete it and the like, or move it up if it is a sample"
_ESCAPED_BYTE = re.compile(r"\\x[89a-f][\da-f]")


@dataclass(frozen=True, repr=False, eq=False)
class Columns:
    """A table's columns. They count from 0, and from 1 in messages.

    Attributes:
        header: the column names, or None.
        number_columns: the columns that look like numbers.
        text_columns: the columns that look like labels.
        index_columns: those that the file marks as an index. A blank column is in none of the three.
    """

    header: list[str] | None
    width: int
    number_columns: list[int]
    text_columns: list[int]
    index_columns: list[int]

    def name(self, column: int) -> str:
        return (self.header and self.header[column]) or f"column_{column + 1}"

    def find(self, name: str) -> int | None:
        """The column of this name, whatever its letter case and punctuation, or None."""
        names = self.header or []
        found = [at for at, title in enumerate(names) if name_key(title) == name_key(name)]
        found = [at for at in found if names[at] == name] if len(found) > 1 and name in names else found
        if len(found) > 1:
            raise ValueError(f"columns {found[0] + 1} and {found[1] + 1} are both named {name}")
        return found[0] if found else None

    def column(self, name: str) -> int:
        """The column that a user means by a name, or by a number that counts from 1."""
        if (found := self.find(name)) is not None:
            return found
        if name.isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        names = ", ".join(self.header or [])
        known = f"its columns are {describe(names)}" if names else f"use a number from 1 to {self.width}"
        raise ValueError(f"the file has no column {describe(name)}; {known}{_encoding_note(names)}")

    def cell_error(self, row: str, column: int, cell: str, problem: str) -> ValueError:
        """An error that quotes a cell and says where it is."""
        title = self.header[column] if self.header else ""
        place = f"{row}, column {column + 1}" + (f" ({describe(title)[1:-1]})" if title else "")
        shown = describe(cell) if cell else "the value"
        return ValueError(f"{place}: {shown} {problem}{_encoding_note(title + cell)}")


def _encoding_note(text: str) -> str:
    return " (the file's encoding is not UTF-8; save it as UTF-8)" if _ESCAPED_BYTE.search(text) else ""


@dataclass(frozen=True, repr=False, eq=False)
class Table(Columns):
    """A delimited file's layout, and its rows, which can be read once.

    Attributes:
        empty_lines: the lines passed so far whose cells are all empty. They are in no block.
    """

    separator: str
    decimal_comma: bool
    empty_lines: list[int]
    _records: Iterator[Record]

    def blocks(self) -> Iterator["Rows"]:
        """Consecutive rows, to the end of the file."""
        last: deque[Record] = deque(maxlen=_SAMPLE_ROWS[1])
        size = 1 + _BLOCK_CELLS // self.width
        following = list(islice(self._records, size))
        while records := following:
            last.extend(records)
            if not (following := list(islice(self._records, size))):
                self._refuse_summaries(last)
            lines, texts = zip(*records, strict=True)
            if set(map(str.count, texts, repeat(self.separator))) != {self.width - 1}:
                texts = tuple(map(self._fitted, lines, texts))
            yield Rows(self, lines, texts)

    def _refuse_summaries(self, last: Sequence[Record]) -> None:
        labels = [name_key(text.lstrip(self.separator).partition(self.separator)[0]) for _, text in last]
        are_numbered = len(last) > SUMMARY_ROWS and all(map(str.isdecimal, labels[:-SUMMARY_ROWS]))
        for (line, _), label in list(zip(last, labels, strict=True))[-SUMMARY_ROWS:]:
            ends_index = are_numbered and 0 not in self.number_columns and label.isalpha()
            if (label in _SUMMARIES or (ends_index and not is_number(label))) and labels.count(label) == 1:
                raise ValueError(f"line {line} is a row of totals or means, by its label; {SUMMARY_ADVICE}")

    def _fitted(self, line: int, text: str) -> str:
        """A row may end in more blank cells than the first, or in fewer."""
        cells = text.count(self.separator) + 1
        used = 1 + max(self.number_columns[-1:] + self.text_columns[-1:], default=0)
        kept, *extra = text.rsplit(self.separator, max(0, cells - self.width))
        if cells < used or "".join(extra).strip():
            first = "header" if self.header else "first row"
            raise ValueError(f"line {line} has {cells} cells, but the {first} has {used}")
        return kept + self.separator * (self.width - cells)


@dataclass(frozen=True, repr=False, eq=False)
class Rows:
    """Some rows of a table: the line that each starts on, and its record, which has every column."""

    table: Table
    lines: Sequence[int]
    records: Sequence[str]

    @cached_property
    def cells(self) -> list[str]:
        """All of them, row after row."""
        return cut(self.table.separator.join(self.records), self.table.separator)

    def texts(self, column: int) -> list[str]:
        """One column. Only the cells between it and the nearer end of the row are cut."""
        separator, back = self.table.separator, self.table.width - column
        if column < back:
            cells = [record.split(separator, column + 1)[column] for record in self.records]
        else:
            cells = [record.rsplit(separator, back)[-back] for record in self.records]
        return [cell.replace("\0", separator).strip() for cell in cells]

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """The numbers in some columns, which are in rising order. A missing one is NaN."""
        try:
            values = read_numbers(self._joined(columns), self.table.separator, self.table.decimal_comma)
        except BadCell as bad:
            row, place = divmod(bad.position, len(columns))
            raise self.error(row, columns[place], str(bad)) from None
        return values.reshape(len(self.lines), -1)

    def error(self, row: int, column: int, problem: str) -> ValueError:
        return self.table.cell_error(f"line {self.lines[row]}", column, self.texts(column)[row], problem)

    def _joined(self, columns: Sequence[int]) -> str:
        separator, before, after = self.table.separator, columns[0], self.table.width - 1 - columns[-1]
        spans = [record.split(separator, before)[-1] for record in self.records] if before else self.records
        spans = [span.rsplit(separator, after)[0] for span in spans] if after else spans
        text = separator.join(spans)
        if len(columns) > columns[-1] - before:
            return text
        chosen = np.isin(np.arange(before, columns[-1] + 1), columns).tolist()
        return separator.join(compress(text.split(separator), cycle(chosen)))


def read_table(lines: Iterator[str], *, header: bool | None = None, names: Collection[str] = ()) -> Table:
    """Find the layout of a file that is separated by commas, semicolons, tabs, bars or spaces.

    Titles, comments and empty rows are skipped. Numbers may have decimal commas.

    Args:
        lines: from `open_lines`.
        header: whether a row of column names comes first. By default that is read off the content.
        names: column names that the caller expects. A row that holds them all is the header.
    """
    keys = set(map(name_key, names)) - {""}
    records, separator, empty_lines = layout.find_records(lines, keys)

    def cells(sample: list[Record]) -> list[list[str]]:
        return [list(map(str.strip, cut(text, separator))) for _, text in sample]

    head = list(islice(records, _SAMPLE_ROWS[0]))
    widest = 1 + max((text.count(separator) for _, text in head), default=0)
    head += islice(records, max(_SAMPLE_ROWS[1], _HEAD_CELLS // widest))
    sample_rows = int(np.clip(_SAMPLE_CELLS // widest, *_SAMPLE_ROWS))
    top = cells(head[:sample_rows]) or [[""]]
    header_row, first = layout.find_header(top, keys, header)
    titles, body = None if header_row is None else top[header_row], head[first:]
    if not body:
        raise ValueError("there are no rows of numbers")
    sample = cells(body[:: math.ceil(len(body) / sample_rows)])
    if titles and layout.has_row_numbers(titles, sample, separator):
        titles = ["", *titles]
    numbers, texts, index = layout.classify(titles, sample)
    columns = ([row[at] for row in sample if at < len(row)] for at in numbers)
    decimal_comma = any(uses_decimal_commas(column, separator) for column in columns)
    width = len(titles or sample[0])
    rows = chain(body, records)
    return Table(titles, width, numbers, texts, index, separator, decimal_comma, empty_lines, rows)

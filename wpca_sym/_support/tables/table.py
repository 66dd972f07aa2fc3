"""Read a delimited file a block of rows at a time, naming the line and column of any bad cell."""

import math
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, cycle, islice, repeat

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.scalars import describe
from wpca_sym._support.tables import layout
from wpca_sym._support.tables.cells import BadCell, name_key, read_numbers, uses_decimal_commas
from wpca_sym._support.tables.records import Record, cut

_SAMPLE_ROWS = (12, 40)
_SAMPLE_CELLS = 2000
_HEAD_CELLS = 100_000
# A block's text and floats stay in the cache.
_BLOCK_CELLS = 10_000
_TOTALS = ("total", "totals", "sum", "grandtotal", "average", "mean")


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """A file's layout, and its rows, which can be read once. Columns count from 0, and from 1 in messages.

    Attributes:
        header: the column names, or None.
        number_columns: the columns that look like numbers.
        text_columns: the columns that look like labels. An unnamed index and a blank column are in neither.
    """

    header: list[str] | None
    width: int
    number_columns: list[int]
    text_columns: list[int]
    separator: str
    decimal_comma: bool
    _records: Iterator[Record]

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
        known = f"its columns are {describe(', '.join(self.header))}" if self.header else "it has no header"
        raise ValueError(f"the file has no column {describe(name)}; {known}")

    def blocks(self) -> Iterator["Rows"]:
        """Consecutive rows, to the end of the file."""
        last: deque[Record] = deque(maxlen=_SAMPLE_ROWS[1])
        while records := list(islice(self._records, 1 + _BLOCK_CELLS // self.width)):
            lines, texts = zip(*records, strict=True)
            if set(map(str.count, texts, repeat(self.separator))) != {self.width - 1}:
                texts = tuple(map(self._fitted, lines, texts))
            yield Rows(self, lines, texts)
            last.extend(records)
        *others, label = (name_key(text.partition(self.separator)[0]) for _, text in last)
        if label in _TOTALS and label not in others:
            raise ValueError(f"line {last[-1][0]} is a row of totals or means, not of data; delete it")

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
        """The finite numbers that some columns must hold. The columns are in rising order."""
        try:
            values = read_numbers(self._joined(columns), self.table.separator, self.table.decimal_comma)
            for at in np.flatnonzero(~np.isfinite(values))[:1]:
                raise BadCell(at, "is missing" if np.isnan(values[at]) else "is not finite")
        except BadCell as bad:
            row, place = divmod(bad.position, len(columns))
            raise self.error(row, columns[place], str(bad)) from None
        return values.reshape(len(self.lines), -1)

    def refuse(self, faulty: Sequence[bool] | NDArray[np.bool_], column: int, problem: str) -> None:
        """Raise the error of the first faulty row, if there is one."""
        if any(faulty):
            raise self.error(int(np.argmax(faulty)), column, problem)

    def error(self, row: int, column: int, problem: str) -> ValueError:
        """An error that quotes a cell and says where it is."""
        cell, header = self.texts(column)[row], self.table.header
        name = f" ({describe(header[column])[1:-1]})" if header and header[column] else ""
        place = f"line {self.lines[row]}, column {column + 1}{name}"
        return ValueError(f"{place}: {describe(cell) if cell else 'the value'} {problem}")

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

    Titles, comments above the table and empty rows are skipped. Numbers may have decimal commas.

    Args:
        lines: from `open_lines`.
        header: whether a row of column names comes first. By default that is read off the content.
        names: column names that the caller expects. A row that holds them all is the header.
    """
    keys = set(map(name_key, names)) - {""}
    records, separator = layout.find_records(lines, keys)

    def cells(sample: list[Record]) -> list[list[str]]:
        return [list(map(str.strip, cut(text, separator))) for _, text in sample]

    head = list(islice(records, _SAMPLE_ROWS[0]))
    widest = 1 + max(text.count(separator) for _, text in head)
    head += islice(records, max(_SAMPLE_ROWS[1], _HEAD_CELLS // widest))
    sample_rows = int(np.clip(_SAMPLE_CELLS // widest, *_SAMPLE_ROWS))
    top = cells(head[:sample_rows])
    header_row, first = layout.find_header(top, keys, header)
    titles, body = None if header_row is None else top[header_row], head[first:]
    if not body:
        raise ValueError("there are no rows of numbers")
    sample = cells(body[:: math.ceil(len(body) / sample_rows)])
    if titles and layout.has_row_numbers(titles, sample, separator):
        titles = ["", *titles]
    if titles and titles[0] == "Unnamed: 0":  # an index that pandas has read and saved again
        titles[0] = ""
    numbers, texts = layout.classify(titles, sample)
    columns = ([row[at] for row in sample if at < len(row)] for at in numbers)
    decimal_comma = any(uses_decimal_commas(column, separator) for column in columns)
    width = len(titles or sample[0])
    return Table(titles, width, numbers, texts, separator, decimal_comma, chain(body, records))

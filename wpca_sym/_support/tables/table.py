"""A table from any format: its columns by name, and errors that say which cell is at fault."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wpca_sym._support.scalars import describe
from wpca_sym._support.tables.cells import MISSING, BadCell, Words, as_text, name_key, read_numbers

_ESCAPED_BYTE = re.compile(r"\\x[89a-f][\da-f]")


@dataclass(repr=False, eq=False)
class Table:
    """Columns count from 0, and from 1 in messages.

    Attributes:
        header: the column names, or None.
        cells: an array for each column, of numbers or of objects. A gap is NaN.
        text_columns: the columns that look like labels.
        index_columns: those that the file marks as an index.
        blank_columns: those with no name, and nothing in the first rows.
        lines: the line that each row starts on, if the file has lines.
        empty_lines: the lines whose cells are all empty. They are not among the rows.
        decimal, decimal_is_given: the decimal mark, and whether the user named it.
    """

    header: list[str] | None
    cells: list[np.ndarray] | np.ndarray
    text_columns: Sequence[int] = ()
    index_columns: Sequence[int] = ()
    blank_columns: Sequence[int] = ()
    lines: np.ndarray | None = None
    empty_lines: list[int] = field(default_factory=list)
    decimal: str = "."
    decimal_is_given: bool = False

    @property
    def width(self) -> int:
        return len(self.cells)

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

    def texts(self, column: int, rows: slice = slice(None)) -> list[str]:
        return list(map(as_text, self.cells[column][rows].tolist()))

    def numbers(self, column: int, words: Words = MISSING) -> np.ndarray:
        if self.cells[column].dtype != object:
            return self.cells[column]
        cells = self.cells[column].tolist()
        if self.lines is None and str in (types := list(map(type, cells))):  # the format has types of its own
            raise self.error(types.index(str), column, "is not stored as a number")
        try:
            return read_numbers(cells, words, self.decimal, self.decimal_is_given)
        except BadCell as bad:
            raise self.error(bad.position, column, str(bad)) from None

    def matrix(self, columns: Sequence[int], words: Words = MISSING) -> np.ndarray:
        if isinstance(self.cells, list):
            return np.array([self.numbers(column, words) for column in columns]).T.copy(order="C")
        is_run = bool(np.all(np.diff(columns) == 1))  # which stays on the disk
        return self.cells.T[:, slice(columns[0], columns[-1] + 1) if is_run else list(columns)]

    def place(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def title(self, column: int) -> str:
        """A column's number, and its name if it has one."""
        name = self.header[column] if self.header else ""
        return f"{column + 1} ({describe(name)[1:-1]})" if name else str(column + 1)

    def error(self, row: int, column: int, problem: str) -> ValueError:
        """An error that quotes a cell and says where it is."""
        cell, title = self.texts(column, slice(row, row + 1))[0], self.title(column)
        shown = describe(cell) if cell else "the value"
        note = _encoding_note(self.name(column) + cell)
        return ValueError(f"{self.place(row)}, column {title}: {shown} {problem}{note}")


def _encoding_note(text: str) -> str:
    return " (the file's encoding is not UTF-8; save it as UTF-8)" if _ESCAPED_BYTE.search(text) else ""

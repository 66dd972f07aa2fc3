"""Find the layout of delimited text from its first rows, and have pandas parse all of them."""

import io
import math
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from wpca_sym._support.tables import layout
from wpca_sym._support.tables.cells import GAPS, name_key, uses_decimal_commas
from wpca_sym._support.tables.records import Record, cut
from wpca_sym._support.tables.table import Table

_SAMPLE_ROWS = (12, 40)
_SAMPLE_CELLS = 2000
_HEAD_CELLS = 100_000
_FED_CELLS = 10_000
_WIDE = 1000


class Hints(NamedTuple):
    """What the caller knows of a file. Whatever is None is read off the content."""

    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    skip_rows: int = 0
    sheet: str | None = None
    missing: Collection[str] = ()
    """Numbers and words that stand for a gap."""
    names: Collection[str] = ()
    """Column names to expect. A row that holds them all is the header."""
    labels: Collection[str] = ()
    """Columns to keep as they are written, by name or number."""


def read_delimited(lines: Iterator[str], hints: Hints, block_rows: int | None = None) -> Iterator[Table]:
    """The whole table, or its blocks. Titles, comments and empty rows are skipped."""
    import pandas as pd

    keys = set(map(name_key, hints.names)) - {""}
    skipped = ["\n" for _ in islice(lines, hints.skip_rows)]  # which still count as lines
    records, separator, empty_lines = layout.find_records(chain(skipped, lines), keys, hints.separator)
    table, head = _find_layout(records, separator, keys, hints)
    labels = {*table.text_columns, *table.index_columns, *map(table.column, hints.labels)}
    gaps = dict.fromkeys({*range(table.width)} - labels, GAPS)  # a label may be NA
    rows = _Rows(chain(head, records), separator, table)
    frames = pd.read_csv(
        rows,
        sep=separator,
        decimal=table.decimal,
        header=None,
        names=range(table.width),
        dtype=dict.fromkeys(labels, object),
        na_values=gaps if labels else GAPS,  # one list is quicker
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=table.width < _WIDE,  # pandas pays for each column in each of its chunks
        iterator=True,
        chunksize=block_rows,
    )
    while True:
        # A column that mixes numbers and text is read cell by cell, when it is asked for.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = next(frames, None)
        if frame is None:
            return
        cells = [
            column.to_numpy(float if column.dtype.kind in "iuf" else object) for _, column in frame.items()
        ]
        numbered = np.array(rows.lines[: len(frame)])
        del rows.lines[: len(frame)]
        yield replace(table, cells=cells, lines=numbered, empty_lines=empty_lines)


def _find_layout(
    records: Iterator[Record], separator: str, keys: set[str], hints: Hints
) -> tuple[Table, list[Record]]:
    """A table with no rows yet, and the rows of data that were read to find it."""
    head = list(islice(records, _SAMPLE_ROWS[0]))
    widest = max((width for _, _, width in head), default=1)
    head += islice(records, max(_SAMPLE_ROWS[1], _HEAD_CELLS // widest))
    sample_rows = int(np.clip(_SAMPLE_CELLS // widest, *_SAMPLE_ROWS))
    top = [cut(text, separator) for _, text, _ in head[:sample_rows]] or [[""]]
    header_row, first = layout.find_header(top, keys, hints.header)
    titles, body = None if header_row is None else top[header_row], head[first:]
    if not body:
        raise ValueError("there are no rows of numbers")
    sample = [cut(text, separator) for _, text, _ in body[:: math.ceil(len(body) / sample_rows)]]
    if titles and layout.has_row_numbers(titles, sample, separator):
        titles = ["", *titles]
    numbers, texts, index = layout.classify(titles, sample)
    width = len(titles or sample[0])
    values = [[row[at] if at < len(row) else "" for at in numbers] for row in sample]
    values = [["NA" if cell in hints.missing else cell for cell in row] for row in values]
    if titles and len(values) > 1 and layout.is_second_header([titles[at] for at in numbers], values):
        line = body[0][0]
        raise ValueError(
            f"line {line} looks like a row of units or a second row of column names; delete it, "
            f"or fit the rows below it with --no-header --skip-rows {line}"
        )
    has_commas = any(uses_decimal_commas(column, separator) for column in zip(*values, strict=True))
    table = Table(
        titles, [np.empty(0)] * width, texts, index, sorted({*range(width)} - {*numbers, *texts, *index})
    )
    table.decimal, table.decimal_is_given = hints.decimal or ".,"[has_commas], bool(hints.decimal)
    return table, body


class _Rows(io.TextIOBase):
    """The rows of data as a file for pandas, each as wide as the table. `lines` takes in their numbers."""

    def __init__(self, records: Iterator[Record], separator: str, table: Table) -> None:
        self.records, self.separator, self.table = records, separator, table
        self.used = 1 + max({*range(table.width)} - {*table.blank_columns}, default=0)
        self.lines: list[int] = []

    def read(self, size: int | None = None) -> str:
        texts, wanted = [], self.table.width
        for line, text, width in islice(self.records, 1 + _FED_CELLS // wanted):
            self.lines.append(line)
            texts.append(text if width == wanted else self._fitted(line, text, width))
        return "".join(texts)

    def _fitted(self, line: int, text: str, width: int) -> str:
        """A row may end in more blank cells than the first, or in fewer."""
        kept, *extra = text.rstrip("\n").rsplit(self.separator, max(0, width - self.table.width))
        if width < self.used or "".join(extra).replace('""', "").strip():
            first = "header" if self.table.header else "first row"
            raise ValueError(f"line {line} has {width} cells, but the {first} has {self.used}")
        return kept + self.separator * (self.table.width - width) + "\n"

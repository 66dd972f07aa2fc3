"""Find the layout of delimited text from its first rows, and parse the rest in batches."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from wpca_sym._support.tables import layout
from wpca_sym._support.tables.cells import name_key, read_numerals, uses_decimal_commas
from wpca_sym._support.tables.records import Record, cut, cut_all
from wpca_sym._support.tables.table import Table

_SAMPLE_ROWS = (12, 40)
_SAMPLE_CELLS = 2000
_HEAD_CELLS = 100_000
_BATCH_CELLS = 10_000
"""How many are parsed at once. As Python objects, these still fit in the cache."""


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
    keys = set(map(name_key, hints.names)) - {""}
    skipped = ["\n" for _ in islice(lines, hints.skip_rows)]  # which still count as lines
    records, separator, empty_lines = layout.find_records(chain(skipped, lines), keys, hints.separator)
    table, head = _find_layout(records, separator, keys, hints)
    as_written = {*table.text_columns, *table.index_columns, *map(table.column, hints.labels)}
    rows = chain(head, records)
    for first in rows:
        block = chain([first], islice(rows, block_rows and block_rows - 1))
        yield _filled(replace(table, empty_lines=empty_lines), block, separator, as_written)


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


def _filled(table: Table, records: Iterator[Record], separator: str, as_written: set[int]) -> Table:
    """The table with these rows. A column joins those kept `as_written` once it holds more than numerals."""
    batches, lines = [], []
    texts: dict[int, list[str]] = defaultdict(list)
    while batch := list(islice(records, 1 + _BATCH_CELLS // table.width)):
        starts, rows, widths = zip(*batch, strict=True)
        if set(widths) != {table.width}:
            rows = tuple(_fitted(batch, table, separator))
        numbers, written = _parse(rows, table, separator, as_written)
        as_written.update(written)
        for column, cells in written.items():
            texts[column] += cells
        batches.append(numbers)
        lines.append(np.array(starts))
    array = np.concatenate(batches)
    columns = list(array.T)
    for column, cells in texts.items():
        columns[column] = array[:, column].astype(object)
        columns[column][-len(cells) :] = cells
    return replace(table, cells=columns, array=array, lines=np.concatenate(lines))


def _parse(
    rows: Sequence[str], table: Table, separator: str, as_written: set[int]
) -> tuple[np.ndarray, dict[int, list[str]]]:
    """The rows as numbers, and the columns that stay text. Those are 0 among the numbers."""
    count, written = len(rows), {}
    # A row need only be cut as far as its last text.
    pieces, width = _pieces(rows, separator, max(as_written, default=-1) + 2, table.width)
    for column in as_written:
        written[column], pieces[column::width] = pieces[column::width], ["0"] * count
    with suppress(ValueError):
        numbers = read_numerals(separator.join(pieces), count * table.width, separator, table.decimal)
        return numbers.reshape(count, table.width), written
    pieces, width = _pieces(rows, separator, table.width, table.width)
    numbers = np.zeros((count, width))
    for column in set(range(width)) - as_written:
        try:
            numbers[:, column] = read_numerals(";".join(pieces[column::width]), count, ";", table.decimal)
        except ValueError:
            written[column] = pieces[column::width]
    return numbers, written


def _pieces(rows: Sequence[str], separator: str, wanted: int, width: int) -> tuple[list[str], int]:
    """The rows cut into at least `wanted` pieces or all their cells, end to end, and the pieces in each."""
    if '"' in "".join(rows):
        return cut_all(rows, separator), width
    if wanted >= width:
        return separator.join(rows).split(separator), width
    if wanted == 1:
        return list(rows), 1
    return list(chain.from_iterable(row.split(separator, wanted - 1) for row in rows)), wanted


def _fitted(records: list[Record], table: Table, separator: str) -> Iterator[str]:
    """Each row, as wide as the table. It may end in more blank cells than the first, or in fewer."""
    used = 1 + max({*range(table.width)} - {*table.blank_columns}, default=0)
    for line, text, width in records:
        kept, *extra = text.rstrip("\n").rsplit(separator, max(0, width - table.width))
        if width < used or "".join(extra).replace('""', "").strip():
            first = "header" if table.header else "first row"
            raise ValueError(f"line {line} has {width} cells, but the {first} has {used}")
        yield kept + separator * (table.width - width)

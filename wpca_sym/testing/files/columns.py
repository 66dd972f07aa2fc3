"""Parse a vectors file, in CSV or JSON Lines, into arrays by column name, a block of rows at a time."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, filterfalse, islice, repeat, tee
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from wpca_sym._support.scalars import describe
from wpca_sym._support.tables.cells import MISSING, BadCell, name_key, read_numbers
from wpca_sym._support.tables.delimited import Hints, read_delimited
from wpca_sym._support.tables.records import is_blank
from wpca_sym.testing.files.vectors import CASE, DTYPE, REGION, TOTAL
from wpca_sym.testing.harness.options import REAL_TYPES
from wpca_sym.testing.inputs.batches import GROUPED_INPUTS, INPUTS
from wpca_sym.testing.inputs.regions import REGIONS
from wpca_sym.testing.limits.reference import FLAG
from wpca_sym.weights import WEIGHTINGS

LINE, WEIGHTING = "line", "weighting"
LABELS = {REGION: REGIONS, WEIGHTING: WEIGHTINGS, DTYPE: REAL_TYPES}

# Small blocks stay in cache, and their objects die before the garbage collector has to follow them.
_JSON_BLOCK_LINES = 100
_TABLE_BLOCK_ROWS = 20_000
_WORDS = {FLAG: {**MISSING, "true": 1, "t": 1, "yes": 1, "false": 0, "f": 0, "no": 0}}

ColumnBlock = dict[str, Any]
"""By column: an array, or `Lists`. A label is its position in LABELS, and NaN if it is not there."""


class Lists(NamedTuple):
    """One list of numbers for each row, end to end."""

    lengths: NDArray[np.int64]
    numbers: NDArray[np.float64]


def read_blocks(lines: Iterator[str], outputs: Sequence[str]) -> Iterator[ColumnBlock]:
    """Every block has the inputs and the line of each row, and any other known column that it holds."""
    ahead, lines = tee(lines)  # the file may be a pipe, which is read once
    top = list(islice(filterfalse(is_blank, ahead), 3))
    if re.match(r"\s*\[\s*\{", "".join(top)):
        raise ValueError("the file holds one JSON array; write one object on each line instead")
    read = _json_blocks if any(line.lstrip().startswith("{") for line in top) else _table_blocks
    return read(lines, [*INPUTS, CASE, TOTAL, REGION, DTYPE, *outputs])


def _table_blocks(lines: Iterator[str], names: list[str]) -> Iterator[ColumnBlock]:
    for table in read_delimited(lines, Hints(names=INPUTS), _TABLE_BLOCK_ROWS):
        columns = {name: column for name in names if (column := table.find(name)) is not None}
        _require_inputs(columns)
        block: ColumnBlock = {LINE: table.lines}
        for name, column in columns.items():
            try:
                block |= _read_column(name, table.cells[column].tolist(), table.decimal)
            except BadCell as bad:
                raise table.error(bad.position, column, str(bad)) from None
        yield block


def _json_blocks(lines: Iterator[str], names: list[str]) -> Iterator[ColumnBlock]:
    known = {name_key(name): name for name in names}
    name_of = cache(lambda key: known.get(name_key(key)))
    filled = ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())
    while numbered := dict(islice(filled, _JSON_BLOCK_LINES)):
        records = list(map(_json_object, numbered, numbered.values()))
        found = [(name, key) for key in sorted(set().union(*records)) if (name := name_of(key))]
        _require_inputs(dict(found))
        block: ColumnBlock = {LINE: np.array(list(numbered))}
        for name, key in found:
            if name in block:
                raise ValueError(f"the file spells {name} in two ways, near line {block[LINE][0]}")
            values = list(map(dict.get, records, repeat(key)))
            if name not in GROUPED_INPUTS and list in map(type, values):  # R writes an array of one
                values = [value[0] if type(value) is list and len(value) == 1 else value for value in values]
            try:
                block |= _read_column(name, values)
            except BadCell as bad:
                shown = "the value" if values[bad.position] is None else describe(values[bad.position])
                raise ValueError(f"line {block[LINE][bad.position]}, {name}: {shown} {bad}") from None
        yield block


def _json_object(number: int, line: str) -> dict[str, Any]:
    try:
        record = orjson.loads(line)
    except ValueError:
        try:
            record = json.loads(line)  # four times slower, but it takes the NaN that many programs write
        except (ValueError, RecursionError):
            record = None
    if not isinstance(record, dict):
        raise ValueError(f"line {number} is not one whole JSON object")
    return record


def _require_inputs(columns: ColumnBlock) -> None:
    if missing := ", ".join(name for name in INPUTS if name not in columns):
        raise ValueError(f"the file lacks the inputs {missing}; keep the columns that vectors writes")


def _read_column(name: str, values: list[Any], decimal: str = ".") -> ColumnBlock:
    if name in LABELS:
        return {name: _labels(name, values)}
    if name not in GROUPED_INPUTS:
        return {name: read_numbers(values, _WORDS.get(name, MISSING), decimal)}
    lists = [value if type(value) is list else _entries(value, decimal) for value in values]
    if name != "weights":
        return {name: _joined(lists)}
    # A weighting's name gives way to a stand-in.
    labels = _labels(WEIGHTING, ["".join(x) if _is_name(x) else "" for x in lists])
    lists = [
        entries if math.isnan(label) else [1] for entries, label in zip(lists, labels.tolist(), strict=True)
    ]
    return {WEIGHTING: labels, name: _joined(lists)}


def _entries(cell: object, decimal: str) -> list[Any]:
    """A spreadsheet gives its own decimal mark to a lone number, and leaves a list as it came."""
    if not isinstance(cell, str):  # MATLAB writes an array of one as a number
        return [] if cell is None or cell != cell else [cell]
    entries = cell.replace(decimal, ".").split()
    try:
        return entries if "_" in cell else list(map(float, entries))
    except ValueError:
        return entries


def _is_name(entries: list[Any]) -> bool:
    return bool(entries) and all(type(entry) is str for entry in entries)


def _labels(name: str, values: list[Any]) -> NDArray[np.float64]:
    known = {name_key(label): number for number, label in enumerate(LABELS[name])}
    texts = list(map(str, values))
    numbers = {text: known.get(name_key(text), np.nan) for text in set(texts)}
    return np.fromiter(map(numbers.__getitem__, texts), np.float64)


def _joined(lists: list[list[Any]]) -> Lists:
    lengths = list(map(len, lists))
    if 0 in lengths:
        raise BadCell(lengths.index(0), "is missing")
    try:
        return Lists(np.array(lengths), read_numbers(list(chain.from_iterable(lists))))
    except BadCell as bad:
        row = int(np.searchsorted(np.cumsum(lengths), bad.position, side="right"))
        raise BadCell(row, f"is not a list of numbers separated by spaces: an entry {bad}") from None

"""Parse a vectors file, in CSV or JSON Lines, into arrays by column name, a block of rows at a time."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from wpca_sym._support import tables
from wpca_sym._support.scalars import describe
from wpca_sym._support.tables import MISSING, BadCell, name_key, read_numbers, read_values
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
_WORDS = {FLAG: {**MISSING, "true": 1, "t": 1, "yes": 1, "false": 0, "f": 0, "no": 0}}
_NOT_NUMERIC = re.compile(r"[a-df-zA-DF-Z]")

ColumnBlock = dict[str, Any]
"""By column: an array, or `Lists`. A label is its position in LABELS, and NaN if it is not there."""


class Lists(NamedTuple):
    """One list of numbers for each row, end to end."""

    lengths: NDArray[np.int64]
    numbers: NDArray[np.float64]


def read_blocks(lines: Iterator[str], outputs: Sequence[str]) -> Iterator[ColumnBlock]:
    """Every block has the inputs and the line of each row, and any other known column that it holds."""
    top, lines = tables.peek(lines, 3)
    if re.match(r"\s*\[\s*\{", "".join(top)):
        raise ValueError("the file holds one JSON array; write one object on each line instead")
    read = _json_blocks if any(line.lstrip().startswith("{") for line in top) else _table_blocks
    return read(lines, [*INPUTS, CASE, TOTAL, REGION, DTYPE, *outputs])


def _table_blocks(lines: Iterator[str], names: list[str]) -> Iterator[ColumnBlock]:
    table = tables.read_table(lines, names=INPUTS)
    columns = {name: column for name in names if (column := table.find(name)) is not None}
    _require_inputs(columns)
    for rows in table.blocks():
        block: ColumnBlock = {LINE: np.array(rows.lines)}
        for name, column in columns.items():
            cells = rows.cells[column :: table.width]
            if name == "weights" and _NOT_NUMERIC.search("".join(cells)):
                block[WEIGHTING], cells = _named_weights(cells)
            try:
                block[name] = _from_text(name, cells, table.decimal_comma)
            except BadCell as bad:
                raise rows.error(bad.position, column, str(bad)) from None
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
            if name == "weights" and any(
                type(value) is not list or (value and type(value[0]) is str) for value in values
            ):
                block[WEIGHTING], values = _named_weights(values)
            try:
                block[name] = _from_json(name, values)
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


def _from_text(name: str, cells: list[str], decimal_comma: bool) -> Any:
    if name in LABELS:
        return _labels(name, cells)
    if name in GROUPED_INPUTS:
        cells = list(map(str.strip, cells))
        if (text := " ".join(cells)) != tables.single_spaced(text):
            cells, text = list(map(tables.single_spaced, cells)), tables.single_spaced(text)
        lengths = [cell.count(" ") + 1 if cell else 0 for cell in cells]
        # A spreadsheet gives its own decimal mark to a lone number, and leaves a list as it came.
        text = text.replace(",", ".") if decimal_comma else text
        return _lists(lengths, partial(read_numbers, text, " ", False))
    return read_numbers("\0".join(cells), "\0", decimal_comma, _WORDS.get(name, MISSING))


def _from_json(name: str, values: list[Any]) -> Any:
    if name in LABELS:
        return _labels(name, values)
    if name in GROUPED_INPUTS:  # MATLAB writes an array of one as a number
        lists = [
            value if type(value) is list else [] if value is None else str(value).split() for value in values
        ]
        return _lists(list(map(len, lists)), partial(read_values, list(chain.from_iterable(lists))))
    return read_values(values, _WORDS.get(name, MISSING))


def _labels(name: str, values: list[Any]) -> NDArray[np.float64]:
    known = {name_key(label): number for number, label in enumerate(LABELS[name])}
    texts = [str(value[0] if type(value) is list and len(value) == 1 else value) for value in values]
    numbers = {text: known.get(name_key(text), np.nan) for text in set(texts)}
    return np.fromiter(map(numbers.__getitem__, texts), np.float64)


def _named_weights(values: list[Any]) -> tuple[NDArray[np.float64], list[Any]]:
    """Each row's weighting, and the values with a stand-in for each name."""
    labels = _labels(WEIGHTING, values)
    return labels, [value if np.isnan(label) else "1" for value, label in zip(values, labels, strict=True)]


def _lists(lengths: list[int], read_entries: Callable[[], NDArray[np.float64]]) -> Lists:
    if 0 in lengths:
        raise BadCell(lengths.index(0), "is missing")
    try:
        return Lists(np.array(lengths), read_entries())
    except BadCell as bad:
        row = int(np.searchsorted(np.cumsum(lengths), bad.position, side="right"))
        raise BadCell(row, f"is not a list of numbers separated by spaces: an entry {bad}") from None

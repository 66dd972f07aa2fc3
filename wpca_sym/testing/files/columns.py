"""Parse a vectors file, in CSV or JSON Lines, into columns by name, a block of rows at a time."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, compress, count, filterfalse, islice, repeat, tee

import numpy as np
import orjson
from numpy.typing import NDArray

from wpca_sym._support.arrays import Floats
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

_BLOCK_ROWS = 20_000
# A few JSON objects stay in cache, and die before the garbage collector has to follow them.
_PARSED_LINES = 100
_LABELS = {REGION: REGIONS, DTYPE: REAL_TYPES}
_WORDS = {FLAG: {**MISSING, "true": 1, "t": 1, "yes": 1, "false": 0, "f": 0, "no": 0}}

_key = lru_cache(name_key)


@dataclass
class Block:
    """Some rows of a file. It has the inputs, and any other known column that the rows hold.

    Attributes:
        lines: where each row stands in the file.
        numbers: by column. The lists of a grouped input are laid end to end.
        lengths: those of the lists, for each grouped input.
        labels: each row's region, dtype and, under "weights", its weighting. An unknown one is "".
    """

    lines: NDArray[np.int64]
    numbers: dict[str, Floats] = field(default_factory=dict)
    lengths: dict[str, NDArray[np.int64]] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)

    def add(self, name: str, cells: Sequence[object], decimal: str = ".") -> None:
        """Read one column, or raise BadCell."""
        if name in _LABELS:
            self.labels[name] = _labels(cells, _LABELS[name])
        elif name in GROUPED_INPUTS:
            self._add_lists(name, cells, decimal)
        else:
            self.numbers[name] = read_numbers(cells, _WORDS.get(name, MISSING), decimal)

    def _add_lists(self, name: str, cells: Sequence[object], decimal: str) -> None:
        if name == "weights":
            self.labels[name] = _labels(_words(cells), WEIGHTINGS)
            cells = list(cells)
            # A weighting's values are worked out later. Until then they are ones.
            for row in compress(count(), self.labels[name]):
                cells[row] = " ".join("1" * int(self.lengths["proportions"][row]))
        self.lengths[name], self.numbers[name] = _read_lists(cells, decimal)


def read_blocks(lines: Iterator[str], outputs: Sequence[str]) -> Iterator[Block]:
    ahead, lines = tee(lines)  # the file may be a pipe, which is read once
    top = list(islice(filterfalse(is_blank, ahead), 3))
    if re.match(r"\s*\[\s*\{", "".join(top)):
        raise ValueError("the file holds one JSON array; write one object on each line instead")
    read = _json_blocks if any(line.lstrip().startswith("{") for line in top) else _table_blocks
    return read(lines, [*INPUTS, CASE, TOTAL, REGION, DTYPE, *outputs])


def _table_blocks(lines: Iterator[str], names: list[str]) -> Iterator[Block]:
    for table in read_delimited(lines, Hints(names=INPUTS), _BLOCK_ROWS):
        columns = {name: column for name in names if (column := table.find(name)) is not None}
        _require_inputs(columns)
        block = Block(np.asarray(table.lines))
        for name, column in columns.items():
            cells = table.cells[column]
            try:
                if cells.dtype == float and name not in (*_LABELS, *GROUPED_INPUTS):
                    block.numbers[name] = cells.copy()
                else:
                    block.add(name, cells.tolist(), table.decimal)
            except BadCell as bad:
                raise table.error(bad.position, column, str(bad)) from None
        yield block


def _json_blocks(lines: Iterator[str], names: list[str]) -> Iterator[Block]:
    """Small pieces, joined. A key may be absent from any stretch of a file."""
    pieces = _json_pieces(lines, names)
    while joined := list(islice(pieces, _BLOCK_ROWS // _PARSED_LINES)):
        block = Block(np.concatenate([piece.lines for piece in joined]))
        for name in {name for piece in joined for name in piece.numbers}:
            parts = [piece.numbers.get(name, piece.lines * np.nan) for piece in joined]
            block.numbers[name] = np.concatenate(parts)
        for name in GROUPED_INPUTS:
            block.lengths[name] = np.concatenate([piece.lengths[name] for piece in joined])
        for name in (*_LABELS, "weights"):
            block.labels[name] = list(chain(*(x.labels.get(name, [""] * len(x.lines)) for x in joined)))
        yield block


def _json_pieces(lines: Iterator[str], names: list[str]) -> Iterator[Block]:
    known = {_key(name): name for name in names}
    filled = ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())
    while numbered := dict(islice(filled, _PARSED_LINES)):
        block = Block(np.array(list(numbered)))
        records = list(map(_json_object, numbered, numbered.values()))
        found = [(known[_key(key)], key) for key in set().union(*records) if _key(key) in known]
        _require_inputs(dict(found))
        for name, key in sorted(found, key=lambda pair: names.index(pair[0])):
            if name in block.numbers or name in block.labels:
                raise ValueError(f"the file spells {name} in two ways, near line {block.lines[0]}")
            cells = list(map(dict.get, records, repeat(key)))
            if name not in GROUPED_INPUTS and list in map(type, cells):  # R writes an array of one
                cells = [cell[0] if type(cell) is list and len(cell) == 1 else cell for cell in cells]
            try:
                block.add(name, cells)
            except BadCell as bad:
                shown = "the value" if cells[bad.position] is None else describe(cells[bad.position])
                raise ValueError(f"line {block.lines[bad.position]}, {name}: {shown} {bad}") from None
        yield block


def _json_object(number: int, line: str) -> dict[str, object]:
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


def _require_inputs(columns: Collection[str]) -> None:
    if missing := ", ".join(name for name in INPUTS if name not in columns):
        raise ValueError(f"the file lacks the inputs {missing}; keep the columns that vectors writes")


def _read_lists(cells: Sequence[object], decimal: str) -> tuple[NDArray[np.int64], Floats]:
    """The length of each list, and their numbers end to end."""
    lists = [cell if type(cell) is list else _entries(cell, decimal) for cell in cells]
    lengths = np.fromiter(map(len, lists), int)
    if not lengths.all():
        raise BadCell(int(lengths.argmin()), "is missing")
    try:
        return lengths, read_numbers(list(chain.from_iterable(lists)))
    except BadCell as bad:
        row = int(np.searchsorted(np.cumsum(lengths), bad.position, side="right"))
        raise BadCell(row, f"is not a list of numbers separated by spaces: an entry {bad}") from None


def _entries(cell: object, decimal: str) -> Sequence[object]:
    """A spreadsheet gives its own decimal mark to a lone number, and leaves a list as it came."""
    if not isinstance(cell, str):  # MATLAB writes an array of one as a number
        return [] if cell is None or cell != cell else [cell]
    entries = cell.replace(decimal, ".").split()
    try:
        return entries if "_" in cell else list(map(float, entries))
    except ValueError:
        return entries


def _words(cells: Sequence[object]) -> list[str]:
    """Each cell's text, unless it starts with a digit. R writes a text as an array of one."""
    cells = [cell[0] if type(cell) is list and len(cell) == 1 else cell for cell in cells]
    return [cell if type(cell) is str and not cell[:1].isdigit() else "" for cell in cells]


def _labels(cells: Sequence[object], labels: Collection[str]) -> list[str]:
    known, texts = {_key(label): label for label in labels}, list(map(str, cells))
    meanings = {text: known.get(_key(text), "") for text in set(texts)}
    return [meanings[text] for text in texts]

"""Parse a vectors file, in CSV or JSON Lines, into arrays by column name, a block of rows at a time."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from wpca_sym.scalars import describe
from wpca_sym.tables import name_key, read_lines, read_number, read_plain_numbers, read_table
from wpca_sym.testing.batches import GROUPED_INPUTS, INPUTS
from wpca_sym.testing.reference import FLAG
from wpca_sym.testing.regions import REGIONS
from wpca_sym.testing.vectors import CASE, REGION, TOTAL

LINE = "line"
OTHER_REGION = "other"

# Small blocks stay in cache, and their objects die before the garbage collector has to follow them.
_JSON_BLOCK_LINES = 200
_END_MARK = -7
_WORDS = {"true": 1, "t": 1, "yes": 1, "false": 0, "f": 0, "no": 0}
_REGION_NUMBERS = {name_key(name): number for number, name in enumerate(REGIONS)}

Block = dict[str, Any]
"""By column: an array, or `Lists`. A region is its position in REGIONS, and any other is past the end."""
Complain = Callable[[int, str], ValueError]
"""Makes the error for a row of the block and a problem."""


class Lists(NamedTuple):
    """One list of numbers for each row, end to end."""

    lengths: NDArray[np.int64]
    numbers: NDArray[np.float64]


def read_blocks(path: str | os.PathLike[str], outputs: Sequence[str]) -> Iterator[tuple[Block, int]]:
    """Each block, with the number of rows in the file. Every block has the inputs."""
    lines = read_lines(path)
    top = "".join(islice((line for line in lines if not line.isspace()), 3))
    if re.match(r"\s*\[\s*\{", top):
        raise ValueError(f"{path} holds one JSON array; write one object on each line instead")
    names = [*INPUTS, CASE, TOTAL, REGION, *outputs]
    if re.search(r"^\s*\{", top, re.MULTILINE):
        return _json_blocks(path, np.array(lines, dtype=object), names)
    return _table_blocks(path, lines, names)


def _table_blocks(
    path: str | os.PathLike[str], lines: list[str], names: list[str]
) -> Iterator[tuple[Block, int]]:
    table = read_table(path, names=INPUTS, lines=lines)
    columns = {name: column for name in names if (column := table.find(name)) is not None}
    _require_inputs(path, list(columns))
    texts = [name for name in columns if name in (*GROUPED_INPUTS, REGION, FLAG)]
    numbers = [name for name in columns if name not in texts]
    for rows, values, strings in table.blocks(
        [columns[name] for name in numbers], [columns[name] for name in texts]
    ):

        def complain(name: str, row: int, problem: str, start: int = rows.start) -> ValueError:
            return table.error(start + row, columns[name], problem)

        block: Block = {LINE: table.line_numbers[rows], **dict(zip(numbers, values.T, strict=True))}
        for name, cells in zip(texts, strings.T.tolist(), strict=True):
            block[name] = _convert(name, cells, partial(complain, name))
        yield block, len(table.records)


def _json_blocks(
    path: str | os.PathLike[str], lines: NDArray[Any], names: list[str]
) -> Iterator[tuple[Block, int]]:
    """The lines are an array, because the garbage collector would walk a list again and again."""
    filled = np.flatnonzero(~np.fromiter(map(str.isspace, lines), bool))
    known = {name_key(name): name for name in names}
    name_of = cache(lambda key: known.get(name_key(key)))
    for start in range(0, len(filled), _JSON_BLOCK_LINES):
        places = filled[start : start + _JSON_BLOCK_LINES]
        records = _objects(lines[places].tolist())
        if records is None:
            at = next(at for at in places if _objects([lines[at]]) is None)
            raise ValueError(f"{path}, line {at + 1} is not one whole JSON object")
        found = [(name, key) for key in sorted(set().union(*records)) if (name := name_of(key))]
        _require_inputs(path, [name for name, _ in found])
        block: Block = {LINE: places + 1}
        for name, key in found:
            if name in block:
                raise ValueError(f"{path} spells {name} in two ways, near line {places[0] + 1}")
            values = list(map(dict.get, records, repeat(key)))
            block[name] = _convert(name, values, partial(_json_error, path, block[LINE], name, values))
        yield block, len(filled)


def _objects(lines: list[str]) -> list[dict[str, Any]] | None:
    """One object for each line, or None. A single call is quicker, because it shares the keys."""
    text = f"[{','.join(lines)}]"
    try:
        records = orjson.loads(text)
    except ValueError:
        try:
            records = json.loads(text)  # three times slower, but it takes the NaN that many programs write
        except (ValueError, RecursionError):
            return None
    return records if len(records) == len(lines) and set(map(type, records)) == {dict} else None


def _json_error(path: Any, lines: Any, name: str, values: list[Any], row: int, problem: str) -> ValueError:
    shown = "the value" if values[row] is None else describe(values[row])
    return ValueError(f"{path}, line {lines[row]}, {name}: {shown} {problem}")


def _require_inputs(path: str | os.PathLike[str], present: list[str]) -> None:
    if missing := [name for name in INPUTS if name not in present]:
        raise ValueError(
            f"{path} lacks the inputs {', '.join(missing)}; keep the columns that vectors writes"
        )


def _convert(name: str, cells: list[Any], complain: Complain) -> Any:
    """Cells are text or JSON values. Each kind of column has a quick way for the clean form."""
    if name == REGION:
        labels = list(map(str, cells))
        numbers = {label: _REGION_NUMBERS.get(name_key(label), len(REGIONS)) for label in set(labels)}
        return np.fromiter(map(numbers.__getitem__, labels), np.int64)
    try:
        return _clean_lists(cells) if name in GROUPED_INPUTS else np.fromiter(cells, np.float64)
    except (ValueError, TypeError, OverflowError):
        pass
    read = []
    try:
        for cell in cells:
            read.append(
                _numbers(cell) if name in GROUPED_INPUTS else _number(cell, _WORDS if name == FLAG else {})
            )
    except ValueError as problem:
        raise complain(len(read), str(problem)) from None
    return _clean_lists(read) if name in GROUPED_INPUTS else np.array(read, dtype=np.float64)


def _clean_lists(cells: list[Any]) -> Lists:
    if isinstance(cells[0], list):
        lengths = np.fromiter(map(list.__len__, cells), np.int64, len(cells))
        numbers = np.fromiter(chain.from_iterable(cells), np.float64)
    else:
        # One call reads the whole column, in which a number that no input can be ends each cell.
        text = f" {_END_MARK} ".join([*cells, ""]).rstrip()
        marked = read_plain_numbers(text, " ")
        if marked is None:
            marked = np.loadtxt([text], comments=None, delimiter=" ")
        is_end = marked == _END_MARK
        lengths, numbers = np.diff(np.flatnonzero(is_end), prepend=-1) - 1, marked[~is_end]
    if len(lengths) != len(cells) or not lengths.all():
        raise ValueError("the cells are not plain lists")
    return Lists(lengths, numbers)


def _numbers(cell: Any) -> list[float]:
    entries = cell.split() if isinstance(cell, str) else cell if isinstance(cell, list) else [cell]
    if cell is None or not entries:
        raise ValueError("is missing")
    try:
        return [
            _number(entry.replace(",", ".") if isinstance(entry, str) else entry, {}) for entry in entries
        ]
    except ValueError:
        raise ValueError("is not a list of numbers separated by spaces") from None


def _number(cell: Any, words: dict[str, int]) -> float:
    if isinstance(cell, list) and len(cell) == 1:  # R writes a number as an array of one
        cell = cell[0]
    text = str(cell).strip()
    return words[text.lower()] if text.lower() in words else read_number(text, False)

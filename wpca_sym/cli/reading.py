"""Read samples, and what is known of their noise, from a file. Rows and columns count from 1."""

import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wpca_sym._support.tables import Rows, Table
from wpca_sym._support.tables.bookkeeping import row_counters, summary_row
from wpca_sym._support.tables.formats import TypedTable, open_table
from wpca_sym._support.tables.table import SUMMARY_ADVICE

Progress = Callable[[int, int], None]
Faults = dict[str, Callable[[np.ndarray], np.ndarray]]
"""What can be wrong with a number, and the test for it."""

_COUNTER = "numbers the rows"
_INFINITE: Faults = {"is not finite": np.isinf}
_NEGATIVE: Faults = {"is negative, and a variance cannot be": lambda variances: variances < 0}
_CHECKED_CELLS = 2**20


class DataFile(NamedTuple):
    """Samples, in which NaN is a missing cell, and what the file says of them."""

    samples: np.ndarray
    names: list[str]
    left_out: list[tuple[str, str]]
    """The name of each column that is not among the samples, and the reason."""
    noise_variance: np.ndarray | None = None
    noise_groups: np.ndarray | None = None
    """For each sample, a position in `labels`."""
    labels: Sequence[str] = ()


def read_data(
    path: Path,
    *,
    noise_groups: str | None = None,
    noise_variance: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    sheet: str | None = None,
    header: bool | None = None,
    progress: Progress | None = None,
) -> DataFile:
    """Columns go by name or number. The others hold the samples, unless they number the rows."""
    if noise_groups is not None and noise_variance is not None:
        raise ValueError("give --noise-groups or --noise-variance, not both")
    noise = noise_variance if noise_groups is None else noise_groups
    names = [name for name in (noise, *ignore, *keep) if name and not name.isdecimal()]
    with open_table(path, header=header, names=names, sheet=sheet, progress=progress) as table:
        kept = set(map(table.column, keep))
        reasons = {column: "index" for column in table.index_columns if column not in kept}
        reasons |= dict.fromkeys(map(table.column, ignore), "ignored")
        if (at := None if noise is None else table.column(noise)) is not None:
            reasons[at] = "noise groups" if noise_variance is None else "noise variance"
        columns = _measured_columns(table, set(reasons))
        labels: dict[str, int] = {}
        described = []

        def read(rows: Rows | TypedTable) -> np.ndarray:
            if at is not None and noise_variance is None:
                described.append(_groups(rows, at, labels))
            elif at is not None:
                described.append(_numbers(rows, [at], {"is missing": np.isnan} | _INFINITE | _NEGATIVE).real)
            return _numbers(rows, columns, _INFINITE)

        samples, lines = _gathered(table, read, with_empty_rows=at is None)
        if path.suffix.lower() != ".npy":  # an array is fitted as it stands, and stays on the disk
            reasons |= _bookkeeping(table, samples, columns, lines, kept)
        if not (fitted := [place for place, column in enumerate(columns) if column not in reasons]):
            raise ValueError(f"every column left {_COUNTER} or is empty; --keep fits a column all the same")
    data = DataFile(
        samples if len(fitted) == len(columns) else samples.take(fitted, axis=1),
        [table.name(columns[place]) for place in fitted],
        [(table.name(column), reason) for column, reason in sorted(reasons.items()) if reason],
    )
    if at is None:
        return data
    if noise_variance is not None:
        return data._replace(noise_variance=np.concatenate(described)[:, 0])
    groups, spellings = _in_one_spelling(list(labels))
    return data._replace(noise_groups=groups[np.concatenate(described)], labels=spellings)


def read_variances(
    path: Path,
    data: DataFile,
    *,
    sheet: str | None = None,
    header: bool | None = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """A noise variance for each cell of the samples. It is infinite, for no weight, where both are missing.

    Columns go by the samples' names if the file has them all, and else by their order.
    """
    with open_table(path, header=header, sheet=sheet, progress=progress) as table:
        columns = _matching_columns(table, data)
        rising = sorted(columns)
        variances, lines = _gathered(table, lambda rows: _numbers(rows, rising, _NEGATIVE))
        if variances.shape != data.samples.shape or variances.dtype.kind == "c":
            raise ValueError(
                "the file must hold a real variance for each of the samples' {:,} × {:,} cells, "
                "but it has {:,} × {:,}".format(*data.samples.shape, *variances.shape)
            )
        if columns != rising:
            variances = variances.take(np.searchsorted(rising, columns), axis=1)
        if not np.isnan(variances.min()):
            return variances
        for row, place in np.argwhere(np.isnan(variances) & ~np.isnan(data.samples))[:1]:
            problem = "is missing, but its sample has a value; write inf to give that no weight"
            raise table.cell_error(_place(lines, row), columns[place], "", problem)
        return np.where(np.isnan(variances), np.inf, variances)


def _measured_columns(table: Table | TypedTable, others: set[int]) -> list[int]:
    if labels := [column for column in table.text_columns if column not in others]:
        try:
            for rows in table.blocks():  # this stops at the first label, and says where it is
                rows.numbers(labels)
        except ValueError as error:
            raise ValueError(
                f"{error}; save measurements as plain numbers, "
                "and name a column of labels with --noise-groups or --ignore"
            ) from None
    if not (columns := [column for column in range(table.width) if column not in others]):
        raise ValueError("the file has no columns of numbers left to fit")
    return columns


def _matching_columns(table: Table | TypedTable, data: DataFile) -> list[int]:
    named = {table.name(column).casefold(): column for column in range(table.width)}
    names = [name.casefold() for name in data.names]
    if len(set(names) & set(named)) == len(data.names) and (
        table.header or len(data.names) + len(data.left_out) == table.width
    ):
        return [named[name] for name in names]
    others = {named.get(name.casefold()) for name, _ in data.left_out} if table.header else set()
    others |= {*table.index_columns, *table.text_columns}
    columns = [column for column in range(table.width) if column not in others]
    if len(columns) > len(data.names):
        columns = [column for column in columns if column in table.number_columns]
    for name, column in zip(data.names, columns, strict=False):
        if table.header and named.get(name.casefold(), column) != column:
            raise ValueError(f"the samples' columns are in another order here, and not all are named: {name}")
    if not columns:
        raise ValueError("the file has no columns of numbers")
    return columns


def _gathered(
    table: Table | TypedTable, read: Callable[[Rows | TypedTable], np.ndarray], with_empty_rows: bool = True
) -> tuple[np.ndarray, np.ndarray | None]:
    """What `read` gives for each block, joined, and the line of each row of a text file."""
    if isinstance(table, TypedTable):
        return read(table), None
    numbers, numbered = bytearray(), []  # a bytearray grows in place, where joining arrays would copy them
    for rows in table.blocks():
        numbers += read(rows).data
        numbered.append(np.array(rows.lines))
    lines = np.concatenate(numbered)
    cells = np.frombuffer(numbers).reshape(len(lines), -1)
    # Among rows with gaps, an empty one is a sample, so that results line up. Elsewhere it is a spacer.
    empty = [line for line in table.empty_lines if lines[0] < line < lines[-1]]
    if with_empty_rows and empty and (np.isnan(cells).any(axis=0) & ~np.isnan(cells).all(axis=0)).any():
        places = np.searchsorted(lines, empty)
        return np.insert(cells, places, np.nan, axis=0), np.insert(lines, places, empty)
    return cells, lines


def _bookkeeping(
    table: Table | TypedTable, cells: np.ndarray, columns: list[int], lines: np.ndarray | None, kept: set[int]
) -> dict[int, str]:
    """The columns that hold no measurements, and why. A blank one needs no reason. Totals are refused."""
    reasons = {}
    with np.errstate(all="ignore"):
        is_counter = row_counters(cells, list(map(table.name, columns)))
        for place in np.flatnonzero(is_counter | np.isnan(cells[0])):
            column, is_known = columns[place], ~np.isnan(cells[:, place])
            is_named = table.header and table.header[column]
            if is_counter[place] and column not in kept:
                reasons[column] = _COUNTER
            elif not is_known.any() and is_named:
                raise ValueError(f"column {column + 1} ({is_named}) is empty; leave it out with --ignore")
            elif not is_known.any():
                reasons[column] = ""
            elif table.header and not is_named and column not in {*table.number_columns, *kept}:
                problem = "is in a column that is mostly empty and has no name; use --ignore or --keep"
                raise table.cell_error(_place(lines, int(is_known.argmax())), column, "", problem)
        measured = [place for place, column in enumerate(columns) if column not in reasons]
        if found := summary_row(cells, measured):
            raise ValueError(
                f"{_place(lines, found[0])} is the {found[1]} of the rows above; {SUMMARY_ADVICE}"
            )
    return reasons


def _place(lines: np.ndarray | None, row: int) -> str:
    return f"row {row + 1}" if lines is None else f"line {lines[row]}"


def _numbers(rows: Rows | TypedTable, columns: list[int], faults: Faults) -> np.ndarray:
    numbers, step = rows.numbers(columns), 1 + _CHECKED_CELLS // len(columns)
    for start in range(0, len(numbers), step):
        for problem, test in faults.items():
            if (is_faulty := test(numbers[start : start + step])).any():
                row, place = np.argwhere(is_faulty)[0]
                raise rows.error(start + row, columns[place], problem)
    return numbers


def _groups(rows: Rows | TypedTable, column: int, labels: dict[str, int]) -> np.ndarray:
    """Each row's position in `labels`, which takes in any new ones."""
    texts = rows.texts(column)
    if "" in texts:
        raise rows.error(texts.index(""), column, "is missing")
    return np.array([labels.setdefault(text, len(labels)) for text in texts])


def _in_one_spelling(labels: list[str]) -> tuple[np.ndarray, list[str]]:
    """Each label's group, and each group's first label. Case, Unicode form and a full stop are ignored."""
    keys = [unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in labels]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    groups = np.array([numbers[key] for key in keys])
    return groups, [labels[first] for first in np.unique(groups, return_index=True)[1]]

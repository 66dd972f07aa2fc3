"""Read samples, and what is known of their noise, from a file. Rows and columns count from 1."""

import string
import sys
import unicodedata
from collections.abc import Callable, Collection, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wpca_sym._support.tables import bookkeeping
from wpca_sym._support.tables.cells import FORMULA, MISSING, UNSAVED, as_number, as_text
from wpca_sym._support.tables.delimited import Hints
from wpca_sym._support.tables.formats import read_table
from wpca_sym._support.tables.records import naming
from wpca_sym._support.tables.table import Table

Progress = Callable[[int, int], None]
Faults = dict[str, Callable[[np.ndarray], np.ndarray]]
"""What can be wrong with a number, and the test for it."""

_COUNTER = "numbers the rows"
_INFINITE: Faults = {"is not finite": np.isinf}
_NEGATIVE: Faults = {"is negative, and a variance cannot be": lambda variances: variances < 0}
_SUMMARY_ADVICE = "delete it and the like, or move it up if it is a sample"
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_NO_HINTS = Hints()
_CHECKED_CELLS = 2**20
_SEARCHED_CELLS = 2**24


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
    ids: Sequence[str] = ()
    """What tells each sample's place in the file, if that was asked for."""
    skipped_lines: Sequence[int] = ()
    """The rows of empty cells that stand between samples."""


def read_hints(
    header: bool | None,
    separator: str | None,
    decimal: str | None,
    skip_rows: int,
    sheet: str | None,
    missing: Sequence[str],
) -> Hints:
    """The options that describe a file, checked."""
    separator = separator and _SEPARATORS.get(separator.lower(), separator)
    if separator is not None and separator not in set(string.punctuation + " \t") - set('".+-'):
        raise ValueError("--separator must be tab, space or one mark such as ; that is not part of a number")
    if decimal not in (None, ".", ","):
        raise ValueError("--decimal must be . or ,")
    return Hints(header, separator, decimal, min(skip_rows, sys.maxsize), sheet, missing)


def read_data(
    path: Path,
    hints: Hints = _NO_HINTS,
    *,
    noise_groups: str | None = None,
    noise_variance: str | None = None,
    row_id: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    keep_values: Collection[float] = (),
    progress: Progress | None = None,
) -> DataFile:
    """Columns go by name or number. The others hold the samples, unless they number the rows."""
    if noise_groups is not None and noise_variance is not None:
        raise ValueError("give --noise-groups or --noise-variance, not both")
    labels = [name for name in (noise_groups, None if row_id == "line" else row_id) if name]
    names = [name for name in (*labels, noise_variance, *ignore, *keep) if name and not name.isdecimal()]
    with naming(path):
        table = read_table(path, hints._replace(names=names, labels=labels), progress)
        if table.lines is not None and (row := bookkeeping.labelled_summary(table)) is not None:
            raise ValueError(
                f"{table.place(row)} is a row of totals or means, by its label; {_SUMMARY_ADVICE}"
            )
        kept = set(map(table.column, keep))
        reasons = {column: "index" for column in table.index_columns if column not in kept}
        reasons |= dict.fromkeys(map(table.column, ignore), "ignored")
        ids = _ids(table, row_id, reasons) if row_id else []
        variances, groups = None, None
        spellings: list[str] = []
        if noise_groups is not None:
            reasons[table.column(noise_groups)] = "noise groups"
            groups, spellings = _groups(table, table.column(noise_groups))
        if noise_variance is not None:
            reasons[table.column(noise_variance)] = "noise variance"
            faults = {"is missing": np.isnan} | _INFINITE | _NEGATIVE
            variances = _numbers(table, [table.column(noise_variance)], hints, faults)[:, 0].real
        columns = _measured_columns(table, hints, set(reasons))
        samples = _numbers(table, columns, hints, _INFINITE)
        if path.suffix.lower() != ".npy":  # an array is fitted as it stands, and stays on the disk
            reasons |= _bookkeeping(table, samples, columns, kept)
        if not (fitted := [place for place, column in enumerate(columns) if column not in reasons]):
            raise ValueError(f"every column left {_COUNTER} or is empty; --keep fits a column all the same")
        samples = samples if len(fitted) == len(columns) else samples.take(fitted, axis=1)
        columns = [columns[place] for place in fitted]
        _refuse_fill_values(table, samples, columns, keep_values)
    places, empty = _empty_rows(table)
    # Among rows with gaps, an empty one is a sample, so that results line up. Elsewhere it is a spacer.
    if empty and groups is None and variances is None and np.isnan(samples).any():
        samples = np.insert(samples, places, np.nan, axis=0)
        if ids:
            ids = np.insert(
                np.array(ids, object), places, list(map(str, empty)) if row_id == "line" else ""
            ).tolist()
        empty = []
    left_out = [(table.name(column), reason) for column, reason in sorted(reasons.items()) if reason]
    return DataFile(
        samples, list(map(table.name, columns)), left_out, variances, groups, spellings, ids, empty
    )


def read_variances(
    path: Path, data: DataFile, hints: Hints = _NO_HINTS, progress: Progress | None = None
) -> np.ndarray:
    """A noise variance for each cell of the samples. It is infinite, for no weight, where both are missing.

    Columns go by the samples' names if the file has them all, and else by their order.
    """
    with naming(path):
        table = read_table(path, hints, progress)
        columns = _matching_columns(table, data)
        variances = _numbers(table, columns, hints, _NEGATIVE)
        places, empty = _empty_rows(table)
        if empty and table.lines is not None and len(variances) < len(data.samples):
            variances = np.insert(variances.astype(float), places, np.nan, axis=0)
            table.cells = [np.insert(cells.astype(object), places, "") for cells in table.cells]
            table.lines = np.insert(table.lines, places, empty)
        if variances.shape != data.samples.shape or variances.dtype.kind == "c":
            raise ValueError(
                "the file must hold a real variance for each of the samples' {:,} × {:,} cells, "
                "but it has {:,} × {:,}".format(*data.samples.shape, *variances.shape)
            )
        if not np.isnan(variances.min()):
            return variances
        for row, place in np.argwhere(np.isnan(variances) & ~np.isnan(data.samples))[:1]:
            problem = "is missing, but its sample has a value; write inf to give that no weight"
            raise table.error(row, columns[place], problem)
        return np.where(np.isnan(variances), np.inf, variances)


def _measured_columns(table: Table, hints: Hints, others: set[int]) -> list[int]:
    try:
        for column in sorted(set(table.text_columns) - others):
            _numbers(table, [column], hints, {})  # this stops at the first label, and says where it is
    except ValueError as error:
        raise ValueError(
            f"{error}; save measurements as plain numbers, "
            "and name a column of labels with --noise-groups or --ignore"
        ) from None
    if not (columns := [column for column in range(table.width) if column not in others]):
        raise ValueError("the file has no columns of numbers left to fit")
    return columns


def _matching_columns(table: Table, data: DataFile) -> list[int]:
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
        columns = [column for column in columns if column not in table.blank_columns]
    for name, column in zip(data.names, columns, strict=False):
        if table.header and named.get(name.casefold(), column) != column:
            raise ValueError(f"the samples' columns are in another order here, and not all are named: {name}")
    if not columns:
        raise ValueError("the file has no columns of numbers")
    return columns


def _numbers(table: Table, columns: list[int], hints: Hints, faults: Faults) -> np.ndarray:
    numbers = table.matrix(columns, {**MISSING, **{word.lower(): np.nan for word in hints.missing}})
    for value in map(as_number, hints.missing):
        if value is not None:
            numbers = np.where(numbers == value, np.nan, numbers)
    step = 1 + _CHECKED_CELLS // len(columns)
    for start in range(0, len(numbers), step):
        for problem, test in faults.items():
            if (is_faulty := test(numbers[start : start + step])).any():
                row, place = np.argwhere(is_faulty)[0]
                raise table.error(start + row, columns[place], problem)
    return numbers


def _bookkeeping(table: Table, cells: np.ndarray, columns: list[int], kept: set[int]) -> dict[int, str]:
    """The columns that hold no measurements, and why. A blank one needs no reason. Doubts are errors."""
    reasons, empty = {}, []
    for place in np.flatnonzero(np.isnan(cells[0])):
        column, is_known = columns[place], ~np.isnan(cells[:, place])
        if not is_known.any():
            reasons[column] = ""
            empty += [column] if table.header and table.header[column] else []
        elif table.header and column in table.blank_columns and column not in kept:
            problem = "is in a column that is mostly empty and has no name; use --ignore or --keep"
            raise table.error(int(is_known.argmax()), column, problem)
    if empty:
        raise ValueError(f"{_subject(table, empty)} empty; use --ignore {_numbered(empty)}")
    with np.errstate(all="ignore"):
        counts, is_doubtful = bookkeeping.ordered_columns(cells, list(map(table.name, columns)))
        reasons = {at: _COUNTER for at in compress(columns, counts) if at not in kept} | reasons
        measured = [place for place, column in enumerate(columns) if column not in reasons]
        if found := bookkeeping.summary_row(cells, measured):
            raise ValueError(
                f"{table.place(found[0])} is the {found[1]} of the rows above; {_SUMMARY_ADVICE}"
            )
    if doubtful := [column for column in compress(columns, is_doubtful) if column not in kept]:
        raise ValueError(
            f"{_subject(table, doubtful)} in order or in equal steps, as a serial number or a setting is; "
            f"choose --ignore {_numbered(doubtful)} or, to fit the values, --keep {_numbered(doubtful)}"
        )
    return reasons


def _subject(table: Table, columns: list[int]) -> str:
    titles = ", ".join(map(table.title, columns))
    return f"column {titles} is" if len(columns) == 1 else f"columns {titles} are"


def _numbered(columns: list[int]) -> str:
    return ",".join(str(column + 1) for column in columns)


@np.errstate(all="ignore")
def _refuse_fill_values(
    table: Table, samples: np.ndarray, columns: list[int], kept: Collection[float]
) -> None:
    step = 1 + samples.size // _SEARCHED_CELLS if isinstance(samples, np.memmap) else 1
    if samples.dtype.kind in "iuf" and (value := bookkeeping.fill_value(samples[::step], kept)) is not None:
        row, place = np.argwhere(samples[::step] == value)[0]
        text = as_text(float(str(value)))  # the short form of a float32
        raise ValueError(
            f"{table.place(row * step)}, column {table.title(columns[place])}: {text} repeats far outside "
            f"the rest; give --missing-value={text} if it marks a gap, or --keep-value={text} to fit it"
        )


def _empty_rows(table: Table) -> tuple[np.ndarray, list[int]]:
    """For each row of empty cells between others, the position of the next row, and its own line."""
    lines = np.zeros(1) if table.lines is None else table.lines
    empty = [line for line in table.empty_lines if lines[0] < line < lines[-1]]
    return np.searchsorted(lines, empty), empty


def _ids(table: Table, name: str, reasons: dict[int, str]) -> list[str]:
    if name == "line":
        return list(map(str, range(1, len(table.cells[0]) + 1) if table.lines is None else table.lines))
    reasons[table.column(name)] = "id"
    return table.texts(table.column(name))


def _groups(table: Table, column: int) -> tuple[np.ndarray, list[str]]:
    """Each row's group, and each group's first label. Case, Unicode form and a full stop are ignored."""
    labels = table.texts(column)
    for label, problem in ("", "is missing"), (FORMULA, UNSAVED):
        if label in labels:
            raise table.error(labels.index(label), column, problem)
    keys = {x: unicodedata.normalize("NFKC", x).casefold().rstrip(".") for x in dict.fromkeys(labels)}
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys.values()))}
    groups = np.array([numbers[keys[label]] for label in labels])
    return groups, [labels[first] for first in np.unique(groups, return_index=True)[1]]

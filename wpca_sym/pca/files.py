"""Read samples from a delimited or .npy file, and write matrices to one. Rows and columns count from 1."""

import csv
import re
import sys
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wpca_sym.pca.arguments import read_samples, spot_unusable
from wpca_sym.pca.products import Array
from wpca_sym.scalars import describe
from wpca_sym.tables import Rows, Table, naming, open_lines, read_table

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA = re.compile(r"(?![+-][\d.]+$)\s*[=+@-]")
_NO_COLUMNS = "the file has no columns of numbers left to fit"


class DataFile(NamedTuple):
    """Samples, with the names of their columns, and the column that describes their noise if there is one."""

    samples: Array
    names: list[str]
    noise: Array | None


def read_data(
    path: Path,
    *,
    noise_groups: str | None = None,
    noise_variance: str | None = None,
    ignore: Sequence[str] = (),
    header: bool | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> DataFile:
    """Columns go by name or number. All that are not named here hold the samples."""
    if noise_groups is not None and noise_variance is not None:
        raise ValueError("give --noise-groups or --noise-variance, not both")
    noise = noise_variance if noise_groups is None else noise_groups
    names = [name for name in (noise, *ignore) if name and not name.isdecimal()]
    with naming(path):
        if path.suffix.lower() == ".npy":
            return _read_npy(path, noise, noise_variance is not None, ignore)
        with open_lines(path, progress) as lines:
            table = read_table(lines, header=header, names=names)
            return _read_text(table, noise, noise_variance is not None, ignore)


def check_format(path: Path) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, ".npy"):
        raise ValueError(f"cannot write {path}: its name must end in .csv, .tsv or .npy")


def write_matrix(path: Path, matrix: Array, names: Sequence[str]) -> None:
    """Text gets a header of `names`, and every digit of the numbers."""
    check_format(path)
    if path.suffix.lower() == ".npy":
        with path.open("wb") as binary:
            np.save(binary, matrix)
        return
    if matrix.dtype.kind == "c":
        raise ValueError(f"cannot write {path.name}: complex numbers need a .npy file")
    with path.open("w", encoding="utf-8", newline="") as text:
        writer = csv.writer(text, delimiter=_SEPARATORS[path.suffix.lower()], lineterminator="\n")
        # A leading apostrophe keeps a spreadsheet from running a name as a formula.
        writer.writerow(f"'{name}" if _FORMULA.match(name) else name for name in names)
        writer.writerows(row.tolist() for row in matrix)


def _read_text(table: Table, noise: str | None, is_variance: bool, ignore: Sequence[str]) -> DataFile:
    at = None if noise is None else table.column(noise)
    others = {at, *map(table.column, ignore)}
    columns = _sample_columns(table, others)
    blank = sorted(set(range(bool(table.header), table.width)) - others - set(columns))  # not an index
    numbers, described = bytearray(), []  # a bytearray grows in place, where joining arrays would copy them
    for rows in table.blocks():
        numbers += rows.numbers(columns).data
        for column in blank:
            filled = [bool(cell.strip()) for cell in rows.cells[column :: table.width]]
            rows.refuse(filled, column, "is in a column that is mostly empty; leave it out with --ignore")
        if at is not None:
            described += _variances(rows, at) if is_variance else _labels(rows, at)
    samples = np.frombuffer(numbers).reshape(-1, len(columns))
    titles = [table.header[column] if table.header else _default_name(column) for column in columns]
    if at is None:
        return DataFile(samples, titles, None)
    return DataFile(samples, titles, np.array(described) if is_variance else _in_one_spelling(described))


def _default_name(column: int) -> str:
    return f"column_{column + 1}"


def _sample_columns(table: Table, others: set[int | None]) -> list[int]:
    if labels := [column for column in table.text_columns if column not in others]:
        try:
            for rows in table.blocks():  # this stops at the first label, and says where it is
                rows.numbers(labels)
        except ValueError as error:
            raise ValueError(f"{error}; name a column of labels with --noise-groups or --ignore") from None
    columns = [column for column in table.number_columns if column not in others]
    if not columns:
        raise ValueError(_NO_COLUMNS)
    return columns


def _labels(rows: Rows, column: int) -> list[Any]:
    labels = rows.texts(column)
    rows.refuse([not label for label in labels], column, "is missing")
    return list(map(sys.intern, labels))


def _variances(rows: Rows, column: int) -> list[Any]:
    variances = rows.numbers([column])[:, 0]
    rows.refuse(variances < 0, column, "is negative, and a variance cannot be")
    return variances.tolist()


def _in_one_spelling(labels: list[str]) -> Array:
    """Labels that differ only in letter case, Unicode form or a full stop name one group."""
    firsts: dict[str, str] = {}
    spellings = {
        label: firsts.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        for label in dict.fromkeys(labels)
    }
    return np.array([spellings[label] for label in labels], object)


def _read_npy(path: Path, noise: str | None, is_variance: bool, ignore: Sequence[str]) -> DataFile:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"the file is not a .npy file of numbers: {error}") from None
    if array.ndim != 2 or array.dtype.kind not in "biufc" or not array.size:
        raise ValueError(f"the file holds {array.dtype} of shape {array.shape}, not a table of numbers")

    def position(name: str) -> int:
        if not (name.isdecimal() and 1 <= int(name) <= array.shape[1]):
            raise ValueError(
                f"the file has no column {describe(name)}; use a number from 1 to {array.shape[1]}"
            )
        return int(name) - 1

    others = [position(name) for name in (noise, *ignore) if name is not None]
    columns = np.delete(np.arange(array.shape[1]), others)
    if not len(columns):
        raise ValueError(_NO_COLUMNS)
    # A run of columns stays on the disk.
    samples = array[:, columns[0] : columns[-1] + 1] if np.ptp(columns) < len(columns) else array[:, columns]
    _check_cells(samples, columns)
    if noise is not None:
        _check_cells(array[:, others[:1]], others)
    values = None if noise is None else array[:, others[0]].real
    if values is not None and is_variance and (values < 0).any():
        raise ValueError(f"row {np.argmax(values < 0) + 1}, column {noise}: the variance is negative")
    return DataFile(samples, list(map(_default_name, columns.tolist())), values)


def _check_cells(cells: Array, columns: Array | list[int]) -> None:
    if spot := spot_unusable(read_samples(cells)):
        row, column, fault = spot
        raise ValueError(f"row {row + 1}, column {columns[column] + 1}: the value {fault}")

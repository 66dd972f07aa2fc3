"""Read samples from a delimited or .npy file. Rows and columns count from 1."""

import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wpca_sym._support.scalars import describe
from wpca_sym._support.tables import Rows, Table, naming, open_lines, read_table
from wpca_sym.pca.arguments import read_samples, spot_unusable
from wpca_sym.pca.products import Array

_NO_COLUMNS = "the file has no columns of numbers left to fit"


class DataFile(NamedTuple):
    """Samples, the names of their columns, and what the file says of their noise."""

    samples: Array
    names: list[str]
    noise_variance: Array | None = None
    noise_groups: Array | None = None
    """For each sample, a position in `labels`."""
    labels: Sequence[str] = ()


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


def _read_text(table: Table, noise: str | None, is_variance: bool, ignore: Sequence[str]) -> DataFile:
    at = None if noise is None else table.column(noise)
    others = {at, *map(table.column, ignore)}
    columns = _sample_columns(table, others)
    blank = sorted(set(range(bool(table.header), table.width)) - others - set(columns))  # not an index
    numbers, described = bytearray(), []  # a bytearray grows in place, where joining arrays would copy them
    labels: dict[str, int] = {}
    for rows in table.blocks():
        numbers += rows.numbers(columns).data
        for column in blank:
            filled = [bool(cell.strip()) for cell in rows.cells[column :: table.width]]
            rows.refuse(filled, column, "is in a column that is mostly empty; leave it out with --ignore")
        if at is not None:
            described.append(_variances(rows, at) if is_variance else _groups(rows, at, labels))
    samples = np.frombuffer(numbers).reshape(-1, len(columns))
    if _ends_in_totals(samples):
        raise ValueError(
            f"line {rows.lines[-1]} is the sum of the rows above; delete it, or move it up if it is a sample"
        )
    titles = [table.header[column] if table.header else _default_name(column) for column in columns]
    if at is None:
        return DataFile(samples, titles)
    if is_variance:
        return DataFile(samples, titles, np.concatenate(described))
    groups, spellings = _in_one_spelling(list(labels))
    return DataFile(samples, titles, None, groups[np.concatenate(described)], spellings)


def _ends_in_totals(samples: Array) -> bool:
    """A spreadsheet's totals may have no label, and are rounded. In a tiny table they could be chance."""
    with np.errstate(all="ignore"):
        totals = samples[:-1].sum(axis=0)
        is_close = np.abs(samples[-1] - totals).max() < 0.005 * np.abs(totals).max()
    return bool(is_close) and min(samples.shape) > 2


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


def _groups(rows: Rows, column: int, labels: dict[str, int]) -> Array:
    """Each row's position in `labels`, which takes in any new ones."""
    texts = rows.texts(column)
    if "" in texts:
        raise rows.error(texts.index(""), column, "is missing")
    return np.array([labels.setdefault(text, len(labels)) for text in texts])


def _variances(rows: Rows, column: int) -> Array:
    variances = rows.numbers([column])[:, 0]
    rows.refuse(variances < 0, column, "is negative, and a variance cannot be")
    return variances


def _in_one_spelling(labels: list[str]) -> tuple[Array, list[str]]:
    """Each label's group, and each group's first label. Case, Unicode form and a full stop are ignored."""
    keys = [unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in labels]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    groups = np.array([numbers[key] for key in keys])
    return groups, [labels[first] for first in np.unique(groups, return_index=True)[1]]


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
    titles = list(map(_default_name, columns.tolist()))
    if noise is None:
        return DataFile(samples, titles)
    _check_cells(array[:, others[:1]], others)
    values = array[:, others[0]].real
    if not is_variance:
        labels, groups = np.unique(values, return_inverse=True)
        return DataFile(samples, titles, None, groups, [str(label).removesuffix(".0") for label in labels])
    if (values < 0).any():
        raise ValueError(f"row {np.argmax(values < 0) + 1}, column {noise}: the variance is negative")
    return DataFile(samples, titles, values)


def _check_cells(cells: Array, columns: Array | list[int]) -> None:
    if spot := spot_unusable(read_samples(cells)):
        row, column, fault = spot
        raise ValueError(f"row {row + 1}, column {columns[column] + 1}: the value {fault}")

"""Tell a table's bookkeeping from its measurements: it follows a rule, and noise follows none."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from wpca_sym._support.tables.cells import is_number, name_key
from wpca_sym._support.tables.table import Table

_ID = re.compile(r"(.*[\W_])?(?i:id)|.*[a-z](Id|ID)")
_CLOCK = re.compile(r"(?i)(t|time|timestamp|seconds|minutes|hours?|days?|year|date|index|frame)([\W_].*)?")
_SUMMARIES = ("total", "totals", "sum", "grandtotal", "average", "mean", "median", "std", "stdev")
_SUMMARY_ROWS = 10
"""How far from the end of a table its totals and means are looked for."""
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 1000, 32
_FEWEST_SUMMED_ROWS = 3
_UNLIKELY_STEPS = 10
_FILL_DISTANCE, _FEWEST_ORDINARY_CELLS = 10, 8


def ordered_columns(cells: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Which columns number the rows beyond doubt, and which others are too orderly to be noisy measurements.

    The first are whole numbers that count in ones or are called an id, and clocks that tick evenly.
    The others take one step far more often than chance allows, or move only one way, unlike most columns.
    """
    top = cells[:_SAMPLED_ROWS].astype(float, copy=False)
    steps = np.diff(top, axis=0, prepend=np.nan)
    usual = np.sort(steps, axis=0)[(len(steps) - 1) // 2]
    is_even = _beyond_chance(np.abs(steps - usual) < 1e-3 * np.abs(usual))
    counts = is_even & [bool(_CLOCK.fullmatch(name)) for name in names]
    for column in np.flatnonzero(~(top > np.floor(top)).any(axis=0)).tolist():
        in_ones = is_even[column] and abs(usual[column]) == 1
        is_called_id = bool(_ID.fullmatch(names[column]))
        counts[column] |= in_ones or is_called_id or _beyond_chance(np.diff(np.sort(cells[:, column])) == 1)
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    is_one_way = np.minimum(rises, falls) == 0
    are_few = 2 * (is_one_way & ~counts).sum() <= (~counts).sum()
    stands_out = is_one_way & (rises + falls >= _UNLIKELY_STEPS) & are_few
    return counts, (is_even | stands_out) & ~counts


def fill_value(cells: np.ndarray, kept: Collection[float]) -> np.generic | None:
    """A value other than 0 that repeats, mostly as a least or greatest, and far outside some column.

    In a long tail of counts some extremes repeat by chance, but no more than the values around them.
    """
    ends = np.stack([np.fmin.reduce(cells), np.fmax.reduce(cells)])
    values, which = np.unique(ends, return_inverse=True)
    at_ends = np.bincount(which.ravel(), np.ravel([(cells == end).sum(axis=0) for end in ends]))
    is_kept = np.isin(values, np.array([0, *kept], np.result_type(cells, 1.0)))
    for at in np.flatnonzero((at_ends > 1) & ~is_kept):
        value = values[at]
        around = at_ends[np.abs(values - float(value)) <= abs(float(value)) / 4].sum()
        if 2 * at_ends[at] <= around:
            continue
        columns = np.flatnonzero((ends == value).any(axis=0))
        is_far = any(_is_far(value, cells[:, column]) for column in columns)
        if is_far and 2 * at_ends[at] > (cells == value).sum():
            return value
    return None


def _is_far(value: float, column: np.ndarray) -> bool:
    """The gap must exceed the range of the rest, and be ten times its deviation and its finest step."""
    rest = column[(column > np.nanmin(column)) & (column < np.nanmax(column))].astype(float)
    if len(rest) < _FEWEST_ORDINARY_CELLS or not np.ptp(rest):
        return False
    gap = np.abs(rest - value).min()
    if gap < max(np.ptp(rest), _FILL_DISTANCE * rest.std()):
        return False
    return gap >= _FILL_DISTANCE * np.diff(np.unique(rest)).min()


def labelled_summary(table: Table) -> int | None:
    """The first of the last rows that is labelled like a total, or has a word in a numbered index."""
    first = next((column for column in range(table.width) if column not in table.blank_columns), 0)
    columns = [table.texts(at, slice(-4 * _SUMMARY_ROWS, None)) for at in range(min(first + 3, table.width))]
    labels = [name_key(next(filter(None, cells), "")) for cells in zip(*columns, strict=True)]
    above, last = labels[:-_SUMMARY_ROWS], labels[-_SUMMARY_ROWS:]
    is_numbered = bool(above) and all(map(str.isdecimal, above)) and 0 in table.index_columns
    for row, label in enumerate(last, len(table.cells[0]) - len(last)):
        ends_index = is_numbered and label.isalpha() and not is_number(label)
        if (label in _SUMMARIES or ends_index) and labels.count(label) == 1:
            return row
    return None


def summary_row(cells: np.ndarray, columns: list[int]) -> tuple[int, str] | None:
    """The first of the last rows that is the sum or the mean of those above, and which of the two it is.

    It may be rounded, so it need only be a hundred times closer to that than the samples come.
    """
    if len(columns) < 3:  # it could be chance
        return None
    some = cells[:, columns[:: 1 + len(columns) // _SAMPLED_COLUMNS]].astype(float, copy=False)
    is_known = ~np.isnan(some)
    some[~is_known] = 0
    start = max(len(some) - _SUMMARY_ROWS, _FEWEST_SUMMED_ROWS)
    sums, counts = some[:start].sum(axis=0), is_known[:start].sum(axis=0)
    for row in range(start, len(some)):
        others = some[: min(row, _SAMPLED_ROWS)]
        for name, summary in ("sum", sums), ("mean", sums / np.maximum(counts, 1)):
            nearest = np.abs(others - summary).max(axis=1).min()
            if is_known[row].all() and 100 * np.abs(some[row] - summary).max() < nearest:
                return row, name
        sums, counts = sums + some[row], counts + is_known[row]
    return None


def _beyond_chance(is_usual: np.ndarray) -> np.ndarray:
    """In noise, at most half of the steps are alike. This is three standard deviations more."""
    return is_usual.sum(axis=0) >= len(is_usual) / 2 + 1.5 * max(len(is_usual), 1) ** 0.5

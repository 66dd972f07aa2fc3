"""Tell a table's bookkeeping from its measurements: it follows a rule, and noise follows none."""

import re
from collections.abc import Sequence

import numpy as np

from wpca_sym._support.tables.table import SUMMARY_ROWS

_ID = re.compile(r"(.*[\W_])?(?i:id)|.*[a-z](Id|ID)")
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 1000, 32
_FEWEST_SUMMED_ROWS = 3


def row_counters(cells: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Which columns number the rows, as a counter or a clock does.

    They take one step far more often than chance allows: down the file or, if they are whole, once sorted.
    Whole numbers that are called an id count too.
    """
    top = cells[:_SAMPLED_ROWS].astype(float)
    steps = np.diff(top, axis=0, prepend=np.nan)
    usual = np.sort(steps, axis=0)[(len(steps) - 1) // 2]
    counters = _beyond_chance(np.abs(steps - usual) < 1e-3 * np.abs(usual))
    for column in np.flatnonzero((top == top.round()).all(axis=0) & ~counters).tolist():
        is_called_id = bool(_ID.fullmatch(names[column]))
        counters[column] = is_called_id or _beyond_chance(np.diff(np.sort(cells[:, column])) == 1)
    return counters


def summary_row(cells: np.ndarray, columns: list[int]) -> tuple[int, str] | None:
    """The first of the last rows that is the sum or the mean of those above, and which of the two it is.

    It may be rounded, so it need only be a hundred times closer to that than the samples come.
    """
    if len(columns) < 3:  # it could be chance
        return None
    some = cells.take(columns[:: 1 + len(columns) // _SAMPLED_COLUMNS], axis=1).astype(float, copy=False)
    is_known, some = ~np.isnan(some), np.nan_to_num(some, copy=False)
    start = max(len(some) - SUMMARY_ROWS, _FEWEST_SUMMED_ROWS)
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

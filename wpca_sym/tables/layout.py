"""Work out a table's separator, header and kinds of column from a sample of its lines."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest

import numpy as np

from wpca_sym.tables.cells import WHITESPACE, SplitError, is_missing, is_number, name_key, read_number, split

# A comma comes last, because it may be the decimal mark.
_SEPARATORS = ("\t", ";", "|", ",")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
_FEWEST_NUMBERED_COLUMNS = 3

Rows = Sequence[Sequence[str]]


def hinted_separator(line: str) -> str | None:
    hint = _EXCEL_HINT.fullmatch(line)
    return hint[1] if hint else None


def find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def agreeing_lines(separator: str) -> int:
        try:
            widths = Counter(len(cells) for cells in split(lines, separator) if len(cells) > 1)
        except SplitError:
            return 0
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreeing_lines)
    return best if 2 * agreeing_lines(best) >= min(agreeing_lines(WHITESPACE), len(lines)) else WHITESPACE


def holds_numbers(rows: Rows) -> list[bool | None]:
    """For each column, whether at least half of its values are numbers, or None if it is empty."""

    def holds(column: Sequence[str]) -> bool | None:
        values = [cell for cell in column if not is_missing(cell)]
        return 2 * sum(map(is_number, values)) >= len(values) if any(column) else None

    return list(map(holds, zip_longest(*rows, fillvalue="")))


def find_header(rows: Rows, names: Collection[str], header: bool | None) -> tuple[int | None, int]:
    """The positions of the header, if there is one, and of the first row of data. Titles come before both."""
    keys = set(map(name_key, names)) - {""}
    if keys and header is not False:
        for position, cells in enumerate(rows):
            if keys <= set(map(name_key, cells)):
                return position, position + 1
    body = rows[len(rows) // 2 :]
    numeric = [column for column, kind in enumerate(holds_numbers(body)) if kind]
    numbers = [[cells[at] for at in numeric if at < len(cells) and is_number(cells[at])] for cells in rows]
    width = _filled(body[-1])
    with_numbers = [position for position, found in enumerate(numbers) if found] or [len(rows)]
    # A short line such as "Exported,2024" is a title if a header follows it, and else a faulty row.
    full = next((at for at in with_numbers if at == len(rows) or 2 * _filled(rows[at]) > width), 0)
    texts = [position for position in range(full) if not numbers[position]]
    fullest = max(texts, key=lambda position: _filled(rows[position]), default=None)
    if fullest is not None and _filled(rows[fullest]) >= min(2, width):
        return (None, fullest) if header is False else (fullest, fullest + 1)
    start = with_numbers[0]
    if start < len(rows) and (header or (header is None and _are_numbered_columns(numbers[start:]))):
        return start, start + 1
    return None, start


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def _are_numbered_columns(rows: Rows) -> bool:
    """Whether the first row names the columns with numbers, as pandas does by default."""
    values = [np.array([read_number(cell.replace(",", "."), False) for cell in cells]) for cells in rows]
    if len(values) < 2 or len(values[0]) < _FEWEST_NUMBERED_COLUMNS:
        return False
    first, *others = values
    if not _rises_evenly(first) or any(map(_rises_evenly, others)):
        return False
    if first[0] == 0 and first[1] == 1 and any(np.any(row[np.isfinite(row)] % 1) for row in others):
        return True
    if len(first) > _FEWEST_NUMBERED_COLUMNS + 1:
        raise ValueError(
            f"the first row ({', '.join(rows[0][:3])}, ...) could be column names or data; "
            "say whether the file has a header, or put a letter in each name"
        )
    return False


def _rises_evenly(values: np.ndarray) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return bool(len(steps) and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01, atol=0))

"""Work out a table's separator, header and kinds of column from its first lines."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, filterfalse, zip_longest

import numpy as np

from wpca_sym.tables.cells import is_missing, is_number, name_key, read_values
from wpca_sym.tables.records import WHITESPACE, Record, is_blank, peek, read_records

# A comma comes last, because it may be the decimal mark.
_SEPARATORS = ("\t", ";", "|", ",")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
_FEWEST_NUMBERED_COLUMNS = 3
_SEPARATOR_LINES = 40

Sample = Sequence[Sequence[str]]


def find_records(lines: Iterator[str]) -> tuple[Iterator[Record], str]:
    """The records that follow any comments, and the separator that Excel's hint or their content shows."""
    hint = None
    for number, line in enumerate(lines, 1):
        if number == 1 and (hint := _EXCEL_HINT.fullmatch(line)):
            continue
        if not (is_blank(line) or line.startswith("# ")):
            top, rest = peek(chain([line], lines), _SEPARATOR_LINES)
            separator = hint[1] if hint else _find_separator(top)
            return read_records(rest, separator, number), separator
    raise ValueError("the file is empty")


def _find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def agreeing_lines(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(ValueError):  # a quote may close further down, or under another separator
            widths.update(text.count(separator) for _, text in read_records(lines, separator))
        return max((count for separators, count in widths.items() if separators), default=0)

    best = max(_SEPARATORS, key=agreeing_lines)
    return best if 2 * agreeing_lines(best) >= agreeing_lines(WHITESPACE) else WHITESPACE


def find_header(rows: Sample, names: Collection[str], header: bool | None) -> tuple[int | None, int]:
    """The positions of the header, if there is one, and of the first row of data. Titles come before both."""
    keys = set(map(name_key, names)) - {""}
    if keys and header is not False:
        for position, cells in enumerate(rows):
            if keys <= set(map(name_key, cells)):
                return position, position + 1
    body = rows[len(rows) // 2 :]
    numeric = [column for column, kind in enumerate(_holds_numbers(body)) if kind]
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


def has_row_numbers(titles: Sequence[str], rows: Sample) -> bool:
    """Whether the rows start with numbers from 1 that the header has no cell for, as R writes them."""
    return rows[0][0] == "1" and all(
        len(cells) == len(titles) + 1 and cells[0].isdecimal() and cells[-1] for cells in rows
    )


def classify(titles: Sequence[str] | None, rows: Sample) -> tuple[list[int], list[int]]:
    """The columns of numbers and of text. An index and a blank column, which have no name, are neither."""
    names = titles or [""] * len(rows[0])
    kinds = (_holds_numbers(rows) + [None] * len(names))[: len(names)]
    columns = [at for at, name in enumerate(names) if name or (kinds[at] is not None and (at or not titles))]
    return [at for at in columns if kinds[at] is not False], [at for at in columns if kinds[at] is False]


def _holds_numbers(rows: Sample) -> list[bool | None]:
    """For each column, whether at least half of its values are numbers, or None if it is empty."""

    def holds(column: Sequence[str]) -> bool | None:
        values = list(filterfalse(is_missing, column))
        return 2 * sum(map(is_number, values)) >= len(values) if any(column) else None

    return list(map(holds, zip_longest(*rows, fillvalue="")))


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def _are_numbered_columns(rows: Sample) -> bool:
    """Whether the first row names the columns with numbers, as pandas does by default."""
    if len(rows) < 2 or len(rows[0]) < _FEWEST_NUMBERED_COLUMNS or not _rises_evenly(first := _read(rows[0])):
        return False
    others = list(map(_read, rows[1:]))
    if any(map(_rises_evenly, others)):
        return False
    if first[0] == 0 and first[1] == 1 and any(np.any(row[np.isfinite(row)] % 1) for row in others):
        return True
    if len(first) > _FEWEST_NUMBERED_COLUMNS + 1:
        raise ValueError(
            f"the first row ({', '.join(rows[0][:3])}, ...) could be column names or data; "
            "say whether the file has a header, or put a letter in each name"
        )
    return False


def _read(cells: Sequence[str]) -> np.ndarray:
    return read_values([cell.replace(",", ".") for cell in cells])


def _rises_evenly(values: np.ndarray) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return bool(len(steps) and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01, atol=0))

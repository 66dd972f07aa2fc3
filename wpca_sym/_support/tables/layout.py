"""Work out a table's separator, header and kinds of column from its first lines."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from copy import copy
from itertools import accumulate, chain, filterfalse, islice, takewhile, tee, zip_longest
from statistics import mode

import numpy as np

from wpca_sym._support.tables.cells import COMMA_NUMBER, as_number, is_missing, is_number, name_key
from wpca_sym._support.tables.records import WHITESPACE, Record, is_blank, is_marked, read_records

# A comma comes last, because it may be the decimal mark.
_SEPARATORS = ("\t", ";", "|", ",")
_EXCEL_HINT = re.compile(r'"?sep=([\t -!#-~])"?\W*', re.IGNORECASE)
_WORD_BREAK = re.compile(r"[\s,;|]")
_UNNAMED = re.compile(r"(Unnamed: [\d.]+)?")  # pandas calls an index this when it reads one back
_FEWEST_NUMBERED_COLUMNS = 3
_UNLIKELY_STEPS = 9
_SEPARATOR_LINES = 40

Sample = Sequence[Sequence[str]]


def find_records(
    lines: Iterator[str], keys: Set[str], given: str | None
) -> tuple[Iterator[Record], str, list[int]]:
    """The records, their separator, and a list that takes in the lines of empty cells as they are passed.

    A line that starts with # or % is a comment, unless it is cut like a row, as with a label such as #1.
    A comment that holds all the `keys` is the header, as NumPy writes it, unless the next row holds them.
    """

    def has_keys(line: str) -> bool:
        return bool(keys) and keys <= set(map(name_key, _WORD_BREAK.split(line)))

    def skip(number: int, line: str) -> bool:
        is_cut_like_a_row = separator != WHITESPACE and line.count(separator) >= separators
        if not is_blank(line):
            return bool(is_marked(line)) and (line.lstrip().startswith("# ") or not is_cut_like_a_row)
        if is_cut_like_a_row:
            empty_lines.append(number)
        return True

    first = next(lines, "")
    hint = _EXCEL_HINT.fullmatch(first)
    lines, ahead = tee(chain(["\n" if hint else first], lines))
    above = list(takewhile(lambda line: is_blank(line) or is_marked(line), copy(ahead)))
    top = list(islice(filterfalse(is_marked, filterfalse(is_blank, ahead)), _SEPARATOR_LINES))
    if not (sample := top or list(filterfalse(is_blank, above))[-_SEPARATOR_LINES:]):
        raise ValueError("the file is empty")
    separator = given or (hint[1] if hint else _find_separator(sample))
    separators = mode(line.count(separator) for line in reversed(sample))
    if top and not has_keys(top[0]):
        for at in [at for at, line in enumerate(above) if has_keys(line) and skip(at, line)][-1:]:
            above[at] = above[at].lstrip("#% ")
    empty_lines: list[int] = []
    lines = chain(above, islice(lines, len(above), None))
    return read_records(lines, separator, skip=skip), separator, empty_lines


def _find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def agreeing_lines(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(ValueError):  # a quote may close further down, or under another separator
            widths.update(width for _, _, width in read_records(lines, separator))
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_SEPARATORS, key=agreeing_lines)
    with_commas = (word.strip('"') for line in lines for word in line.split() if "," in word)
    if best == "," and len(lines[-1].split()) > 1 and all(map(COMMA_NUMBER.fullmatch, with_commas)):
        return WHITESPACE  # as in 1,5 2,5
    return best if 2 * agreeing_lines(best) >= agreeing_lines(WHITESPACE) else WHITESPACE


def find_header(rows: Sample, keys: Set[str], header: bool | None) -> tuple[int | None, int]:
    """The positions of the header, if there is one, and of the first row of data. Titles come before both."""
    if keys and header is not False:
        for position, cells in enumerate(rows):
            if keys <= set(map(name_key, cells)):
                return position, position + 1
    body = rows[len(rows) // 2 :]
    numeric = [column for column, kind in enumerate(_holds_numbers(body)) if kind]
    numbers = [_numbers_among([cells[at] for at in numeric if at < len(cells)]) for cells in rows]
    width = _filled(body[-1])
    with_numbers = [position for position, found in enumerate(numbers) if found] or [len(rows)]
    # A short line such as "Exported,2024" is a title if a header follows it, and else a faulty row.
    first_full = next((at for at in with_numbers if at == len(rows) or 2 * _filled(rows[at]) > width), 0)
    texts = [position for position in range(first_full) if not numbers[position]]
    fullest = max(texts, key=lambda position: _filled(rows[position]), default=None)
    # Above numbered columns, a line that names only some of them is a title.
    least = width - 1 if first_full < len(rows) and _orderliness(_read(numbers[first_full])) else 0
    if fullest is not None and _filled(rows[fullest]) >= max(least, min(2, width)):
        return (None, fullest) if header is False else (fullest, fullest + 1)
    start = with_numbers[0]
    if start < len(rows) and (header or (header is None and _are_numbered_columns(numbers[start:]))):
        return start, start + 1
    return None, start


def has_row_numbers(titles: Sequence[str], rows: Sample, separator: str) -> bool:
    """Whether the rows start with numbers that the header has no cell for, as R writes them."""
    firsts = [cells[0] for cells in rows]
    # Between commas, the extra cell may also come from a decimal comma.
    could_count = len(set(firsts)) == len(firsts) and (separator != "," or firsts[0] == "1")
    return could_count and all(
        len(cells) == len(titles) + 1 and cells[0].isdecimal() and cells[-1] for cells in rows
    )


def classify(titles: Sequence[str] | None, rows: Sample) -> tuple[list[int], list[int], list[int]]:
    """The columns of numbers, of text, and of an index: those before the first name. Others are blank."""
    names = titles or [""] * len(rows[0])
    kinds = (_holds_numbers(rows) + [None] * len(names))[: len(names)]
    start = len(list(takewhile(_UNNAMED.fullmatch, titles or [])))
    columns = [at for at in range(start, len(names)) if names[at] or kinds[at] is not None]
    texts = [at for at in columns if kinds[at] is False]
    return [at for at in columns if kinds[at] is not False], texts, list(range(start))


def _holds_numbers(rows: Sample) -> list[bool | None]:
    """For each column, whether at least half of its values are numbers, or None if it is empty."""

    def holds(column: Sequence[str]) -> bool | None:
        values = list(filterfalse(is_missing, column))
        return 2 * sum(map(is_number, values)) >= len(values) if any(column) else None

    return list(map(holds, zip_longest(*rows, fillvalue="")))


def _numbers_among(cells: Sequence[str]) -> list[str]:
    """Beside other names alone, Na and None are names too."""
    numbers = list(filter(is_number, cells))
    could_be_names = len(set(numbers)) == len(numbers) < _filled(cells)
    return [] if could_be_names and all(map(is_missing, numbers)) else numbers


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def _are_numbered_columns(rows: Sample) -> bool:
    """Whether the first row names the columns with numbers, as pandas and spectrometers do."""
    if not _starts_with_axis(rows):
        return False
    if _alone_is_whole(rows) and np.array_equal(_read(rows[0]), range(len(rows[0]))):
        return True
    if _alone_is_whole(rows) or len(rows[0]) > _FEWEST_NUMBERED_COLUMNS + 1:
        raise ValueError(
            f"the first row ({', '.join(rows[0][:3])}, ...) could be column names or data; "
            "say whether the file has a header, or put a letter in each name"
        )
    return False


def is_second_header(titles: Sequence[str], rows: Sample) -> bool:
    """Whether the first of some rows of numbers is a row of units, or a second level of column names."""
    first = rows[0]
    if not all(map(is_number, filter(None, first))):
        return all(as_number(cell) is None for cell in first)
    fewest = _FEWEST_NUMBERED_COLUMNS + 1 if _alone_is_whole(rows) else _UNLIKELY_STEPS
    if len(first) > fewest and _starts_with_axis(rows):
        return True
    # Two levels name each column once, but the upper one repeats or, in a sheet, spans columns.
    upper = list(accumulate(titles, lambda before, title: title or before, initial=""))[1:]
    if not all(first) or not len(set(upper)) < len(set(zip(upper, first, strict=True))) == len(first):
        return False
    return _alone_is_whole(rows) or 2 * len(set(first)) <= len(first)


def _starts_with_axis(rows: Sample) -> bool:
    """Whether the first row is more orderly than any other."""
    order = _orderliness(_read(rows[0])) if len(rows) > 1 else 0
    return order > 0 and all(_orderliness(_read(row)) < order for row in rows[1:])


def _alone_is_whole(rows: Sample) -> bool:
    return not _has_fractions(_read(rows[0])) and any(_has_fractions(_read(row)) for row in rows[1:])


def _has_fractions(values: np.ndarray) -> bool:
    return bool(np.any(values[np.isfinite(values)] % 1))


def _read(cells: Sequence[str]) -> np.ndarray:
    return np.array(list(map(as_number, cells)), float)


def _orderliness(values: np.ndarray) -> int:
    """2 for equal steps, 1 for more steps in one direction than chance gives, and else 0."""
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) + 1 < _FEWEST_NUMBERED_COLUMNS or not (np.all(steps > 0) or np.all(steps < 0)):
        return 0
    return 2 if np.allclose(steps, steps[0], rtol=0.01, atol=0) else int(len(steps) >= _UNLIKELY_STEPS)

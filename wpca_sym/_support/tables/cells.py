"""Read cells as numbers, and compare names."""

import math
import re
import struct
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from wpca_sym._support.tables.records import cut

Words = Mapping[str, float]
"""The values of some texts that are not numerals, in lower case."""

MISSING: Words = dict.fromkeys(
    [
        "",
        "na",
        "n/a",
        "null",
        "none",
        "missing",
        "nan(ind)",
        "-nan(ind)",
        "#n/a",
        "#num!",
        "#div/0!",
        "#value!",
    ],
    math.nan,
)
_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+−-]?[1-9]\d{0,2}([.,'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
COMMA_NUMBER = re.compile(r"[+−-]?\d*([.'’\s]\d{3})*,\d+([eE][+-]?\d+)?")
_NO_NUMERAL = re.compile(r",(?! ?-?\d)([^,]*)")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


class BadCell(ValueError):
    """What is wrong with the cell at some position. The caller knows where in the file that is."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(problem)
        self.position = position


def name_key(name: str) -> str:
    """What column names are compared by, so that 'Signal Variance' finds signal_variance."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", name)).casefold()


def read_numbers(
    text: str, separator: str, decimal_comma: bool, words: Words = MISSING
) -> NDArray[np.float64]:
    """The nearest floats to the cells between the separators.

    Most files spell numbers as JSON does. orjson reads those ten times as fast as a loop, to the same values.
    """
    other_mark = "." if decimal_comma else ","
    if other_mark == separator or other_mark not in text:
        listed = text if separator == "," else text.replace(",", ".").replace(separator, ",")
        if "t" not in text and "f" not in text:
            with suppress(orjson.JSONDecodeError, struct.error):
                return _as_floats(orjson.loads(f"[{listed}]") or [None])  # a blank is a cell too
        with suppress(ValueError):
            return _read_around_words(listed, words)
    return _read_each(cut(text, separator), decimal_comma, words)


def read_values(values: Sequence[Any], words: Words = MISSING) -> NDArray[np.float64]:
    """The same for values from JSON, which may be numbers, texts or None."""
    with suppress(struct.error):
        return _as_floats(values)
    # R writes a number as an array of one.
    texts = [str(value[0] if type(value) is list and len(value) == 1 else value) for value in values]
    return _read_each(texts, False, words)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether a cell belongs in a column of numbers. NA does, and an empty cell says nothing."""
    return as_number(cell) is not None or (bool(cell) and is_missing(cell))


def uses_decimal_commas(cells: Sequence[str], separator: str) -> bool:
    """Semicolons suggest it too, if whole numbers stand beside points that could all separate thousands."""
    if any("," in cell and COMMA_NUMBER.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells):
        return True
    with_points = [cell for cell in cells if "." in cell] if separator == ";" else []
    return 0 < len(with_points) < len(cells) and all(map(_THOUSANDS.fullmatch, with_points))


def _as_floats(numbers: Sequence[Any]) -> NDArray[np.float64]:
    """Unlike NumPy, struct refuses None and text. It is also twice as fast."""
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))


def as_number(cell: str) -> float | None:
    try:
        return None if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))  # 2024_01 is a label
    except ValueError:
        grouped = _GROUPED.fullmatch(cell)  # as in 1,234.5
        return as_number(cell.replace(grouped[1], "")) if grouped else None


def _read_around_words(listed: str, words: Words) -> NDArray[np.float64]:
    """Gaps and words are taken out, so that orjson can still read the numerals between them."""
    parts = _NO_NUMERAL.split(f",{listed}")
    numbers = np.array(orjson.loads(f"[{',null'.join(parts[::2])[1:]}]"), float)
    spellings = list(set(parts[1::2]))
    values = dict(zip(spellings, _read_each(spellings, False, words).tolist(), strict=True))
    numbers[np.isnan(numbers)] = list(map(values.get, parts[1::2]))
    return numbers


def _read_each(cells: list[str], decimal_comma: bool, words: Words) -> NDArray[np.float64]:
    other_mark, numbers = "." if decimal_comma else ",", []
    for position, cell in enumerate(map(str.strip, cells)):
        if other_mark in cell and _THOUSANDS.fullmatch(cell):
            problem = "could have a decimal mark or a thousands separator; save it with a decimal point only"
            raise BadCell(position, problem)
        if (number := words.get(cell.lower())) is None and (number := as_number(cell)) is None:
            raise BadCell(position, "is not a number")
        numbers.append(number)
    return _as_floats(numbers)

"""Split lines into cells, and read one cell."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np
import orjson
from numpy.typing import NDArray

WHITESPACE = " "
"""The separator that stands for any run of spaces."""

_MISSING = frozenset(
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
    ]
)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_COMMA_NUMBER = re.compile(r"[+−-]?\d*,\d+([eE][+-]?\d+)?")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")

# The csv module refuses cells of more than 131,072 characters, which is also this reader's limit.
SplitError = csv.Error


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each record, without quotes and outer spaces."""
    for cells in csv.reader(
        (line.strip(" \n") for line in lines), delimiter=separator, skipinitialspace=True
    ):
        yield list(map(str.strip, cells))


def name_key(name: str) -> str:
    """What column names are compared by, so that 'Signal Variance' finds signal_variance."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", name)).casefold()


def read_number(cell: str, decimal_comma: bool) -> float:
    """A cell's value, or NaN if it is missing. Errors say what is wrong, and the caller adds where."""
    if ("." if decimal_comma else ",") in cell and _THOUSANDS.fullmatch(cell.strip()):
        raise ValueError(
            "could have a decimal mark or a thousands separator; save it with a decimal point only"
        )
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        if is_missing(cell):
            return math.nan
        raise ValueError("is not a number") from None


def read_plain_numbers(text: str, separator: str) -> NDArray[np.float64] | None:
    """The numbers between the separators, or None unless all are spelt as in JSON, which is the usual way.

    orjson rounds correctly, as Python does, and is several times faster on numbers with many digits.
    """
    if any(mark in text for mark in '"[{tfn') or (separator != "," and "," in text):
        return None
    try:
        numbers = orjson.loads(f"[{text.replace(separator, ',')}]")
    except ValueError:
        return None
    return np.fromiter(numbers, np.float64, len(numbers))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether a cell belongs in a column of numbers. NA does, and an empty cell says nothing."""
    try:
        read_number(cell.replace(",", "."), False)
    except ValueError:
        return False
    return bool(cell)


def has_decimal_comma(cell: str) -> bool:
    return "," in cell and bool(_COMMA_NUMBER.fullmatch(cell)) and not _THOUSANDS.fullmatch(cell)

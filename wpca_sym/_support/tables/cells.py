"""Read the cells that pandas left as text, and compare names."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

Words = Mapping[str, float]
"""The values of some texts that are not numerals, in lower case."""

GAPS = ("", "NA", "NaN", "nan", "N/A", "null", "None", "missing", "nan(ind)", "-nan(ind)")
_SPREADSHEET_ERRORS = ("#N/A", "#NUM!", "#DIV/0!", "#VALUE!")
MISSING: Words = dict.fromkeys(map(str.lower, GAPS + _SPREADSHEET_ERRORS), math.nan)
FORMULA = "=..."
"""What stands in a sheet for a formula that was never calculated."""
UNSAVED = "is a formula with no saved value; recalculate the workbook in a spreadsheet program and save it"

COMMA_NUMBER = re.compile(r"[+−-]?\d*([.'’\s]\d{3})*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+−-]?[1-9]\d{0,2}([.,'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_AMBIGUOUS = "could have a decimal mark or a thousands separator; use points only, or --decimal for a fit"


class BadCell(ValueError):
    """What is wrong with the cell at some position. The caller knows where in the file that is."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(problem)
        self.position = position


def name_key(name: str) -> str:
    """What column names are compared by, so that 'Signal Variance' finds signal_variance."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def read_numbers(
    cells: Sequence[object], words: Words = MISSING, decimal: str = ".", is_certain: bool = False
) -> NDArray[np.float64]:
    """The nearest floats. 1,250 has a thousands separator only if the decimal point `is_certain`."""
    if set(map(type, cells)) <= {float, int}:
        with suppress(OverflowError):
            return np.array(cells, float)
    other_mark = "," if decimal == "." else "."
    numbers = np.empty(len(cells))
    for position, cell in enumerate(cells):
        text = str(cell).strip()
        if isinstance(cell, str) and other_mark in text and _THOUSANDS.fullmatch(text):
            if not is_certain:
                raise BadCell(position, _AMBIGUOUS)
            text = text.replace(other_mark, "")
        number = words.get(text.lower(), as_number(text))
        if number is None:
            raise BadCell(position, UNSAVED if text == FORMULA else "is not a number")
        numbers[position] = number
    return numbers


def as_number(cell: str) -> float | None:
    try:
        return None if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))  # 2024_01 is a label
    except ValueError:
        grouped = _GROUPED.fullmatch(cell)  # as in 1,234.5
        return as_number(cell.replace(grouped[1], "")) if grouped else None


def as_text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return str(cell).strip()


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether a cell belongs in a column of numbers. NA does, and an empty cell says nothing."""
    return as_number(cell) is not None or cell == FORMULA or (bool(cell) and is_missing(cell))


def uses_decimal_commas(cells: Sequence[str], separator: str) -> bool:
    """Semicolons suggest it too, if whole numbers stand beside points that could all separate thousands."""
    if any("," in cell and COMMA_NUMBER.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells):
        return True
    with_points = [cell for cell in cells if "." in cell] if separator == ";" else []
    return 0 < len(with_points) < len(cells) and all(map(_THOUSANDS.fullmatch, with_points))

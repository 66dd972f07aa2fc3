"""How results print, in a terminal and in Jupyter."""

import copy
import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import accumulate
from typing import Any, Self

import numpy as np

_MAX_SHOWN_BITS = 5000


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """Named values that compare by content, and print as a table in a terminal and in Jupyter."""

    _digits = 12

    def as_dict(self) -> dict[str, Any]:
        """The fields by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def showing(self, digits: int) -> Self:
        """The same values, printed with this many significant digits."""
        shown = copy.copy(self)
        shown.__dict__["_digits"] = digits
        return shown

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            np.array_equal(value, getattr(other, name)) for name, value in self.as_dict().items()
        )

    def __repr__(self) -> str:
        width = max(map(len, self.as_dict()))
        indent = "\n" + " " * (width + 4)
        lines = ["  " + name.ljust(width + 2) + text.replace("\n", indent) for name, text in self._rows()]
        return "\n".join([type(self).__name__, *lines])

    def _repr_html_(self) -> str:
        cell = 'style="text-align:left; white-space:pre-wrap; overflow-wrap:anywhere"'
        rows = (
            f"<tr><th {cell}>{name}</th><td {cell}>{html.escape(text)}</td></tr>"
            for name, text in self._rows()
        )
        return f"<table>{''.join(rows)}</table>"

    def _rows(self) -> Iterator[tuple[str, str]]:
        for name, value in self.as_dict().items():
            if value is not None and (text := format_value(value, self._digits, brief=True)):
                yield name, text


def format_value(value: Any, digits: int, *, brief: bool = False) -> str:
    """A float or an mpmath number to `digits` significant digits, and anything exact in full.

    With `brief`, an exact number that would fill pages is rounded too.
    """
    if isinstance(value, np.ndarray):
        formatter: Any = {"all": lambda entry: format_value(entry, digits, brief=brief)}
        return np.array2string(value, separator=", ", formatter=formatter, threshold=50)
    if isinstance(value, dict):
        return ", ".join(
            f"{name} {format_value(entry, digits, brief=brief)}" for name, entry in value.items()
        )
    if isinstance(value, float):
        return f"{value:.{min(digits, 17)}g}"
    if hasattr(value, "to_text"):
        return value.to_text(digits)
    if hasattr(value, "man_exp"):
        import mpmath

        return mpmath.nstr(value, digits).replace(".0e", "e").removesuffix(".0")
    if brief and getattr(value, "is_number", False) and _is_long(value):
        return f"{value.evalf(digits)} (exact, but too long to show)"
    return str(value)


def aligned(rows: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    """The lines of a table whose first `text_columns` align left, and the rest right."""
    from rich.cells import cell_len  # Rich's own tables take longer to import than `predict` takes to run

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(position: int, cell: str) -> str:
        space = " " * (widths[position] - cell_len(cell))
        return cell + space if position < text_columns else space + cell

    return ["  ".join(padded(*entry) for entry in enumerate(row)) for row in rows]


def _is_long(number: object) -> bool:
    import sympy

    rationals = (part for part in sympy.preorder_traversal(number) if part.is_Rational)
    lengths = accumulate(part.p.bit_length() + part.q.bit_length() for part in rationals)
    return any(length > _MAX_SHOWN_BITS for length in lengths)

"""SymPy's text and LaTeX printers, with sums in the order in which people write them."""

from typing import Any

from sympy import Expr, Symbol
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from wpca_sym.exact.forms import Form

_LINE_WIDTH = 100


class PositiveTermsFirst:
    """Prints x - a and 1 - a*b, where SymPy prints -a + x and -a*b + 1."""

    def _as_ordered_terms(self, expression: Expr, order: Any = None) -> list[Expr]:
        return sorted(expression.as_ordered_terms(), key=lambda term: bool(term.as_coeff_Mul()[0] < 0))


class _Text(PositiveTermsFirst, StrPrinter):
    pass


class _Latex(PositiveTermsFirst, LatexPrinter):
    pass


def text(expression: Any) -> str:
    return _Text().doprint(expression)


def lines(form: Form, label: str) -> list[str]:
    """The definitions and then the result, as text."""
    definitions = (
        ",  ".join(f"{name} = {text(value)}" for name, value in row) for row in rows(form.definitions)
    )
    branches = "" if form.margin == 1 else f"  if {text(form.condition)}, else {text(form.otherwise)}"
    return [*definitions, f"{label} = {text(form.result)}{branches}"]


def rows(definitions: dict[Symbol, Expr]) -> list[list[tuple[Symbol, Expr]]]:
    """Short definitions share a row, unless one uses another."""
    packed: list[list[tuple[Symbol, Expr]]] = []
    room = 0
    for symbol, value in definitions.items():
        width = len(f"{symbol} = {text(value)},  ")
        if width > room or not value.free_symbols.isdisjoint(dict(packed[-1])):
            packed.append([])
            room = _LINE_WIDTH
        packed[-1].append((symbol, value))
        room -= width
    return packed


def latex(expression: Any, names: dict[Symbol, str]) -> str:
    return _Latex({"symbol_names": names}).doprint(expression)

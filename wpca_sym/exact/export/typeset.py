"""SymPy's text and LaTeX printers, with sums in the order in which people write them."""

from collections.abc import Sequence

import sympy
from sympy import Expr, Symbol
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from wpca_sym.exact.export.latex_names import latex_name, latex_names
from wpca_sym.exact.symbolic.forms import Form

_LINE_WIDTH = 100


class PositiveTermsFirst:
    """Prints x - a and 1 - a*b, where SymPy prints -a + x and -a*b + 1."""

    def _print_Add(self, expression: Expr, order: str | None = None) -> str:
        terms = sorted(expression.as_ordered_terms(), key=lambda term: bool(term.as_coeff_Mul()[0] < 0))
        return super()._print_Add(sympy.Add(*terms, evaluate=False), order="none")  # type: ignore[misc]


class _Text(PositiveTermsFirst, StrPrinter):
    pass


class _Latex(PositiveTermsFirst, LatexPrinter):
    """No name reaches LaTeX unescaped."""

    def __init__(self, names: dict[Symbol, str]) -> None:
        has_words = any(r"\mathit" in name for name in names.values())  # which would run together
        super().__init__({"mul_symbol": r"\," if has_words else None})
        self.names = names

    def _print_Symbol(self, symbol: Symbol) -> str:
        return self.names.get(symbol) or latex_name(symbol.name)

    def _print_AppliedUndef(self, call: Expr, exp: str | None = None) -> str:
        text = rf"{latex_name(call.name)}\left({', '.join(map(self._print, call.args))}\right)"
        return f"{text}^{{{exp}}}" if exp else text


def text(expression: sympy.Basic) -> str:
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


def latex(form: Form, output: str, parameters: Sequence[Symbol], positive: Sequence[Expr]) -> str:
    """The whole form as an `aligned` block, for display mathematics with amsmath."""
    symbols = [*parameters, *form.definitions]
    *names, root = latex_names([*(symbol.name for symbol in symbols), output])
    show = _Latex(dict(zip(symbols, names, strict=True))).doprint
    body = [
        r", \quad ".join(f"{show(symbol)} = {show(value)}" for symbol, value in row)
        for row in rows(form.definitions)
    ]
    result = show(form.result)
    if form.margin != 1:
        result = (
            rf"\begin{{cases}} \displaystyle {result} & \text{{if }} {show(form.condition)} \\[2ex] "
            rf"\displaystyle {show(form.otherwise)} & \text{{otherwise}} \end{{cases}}"
        )
    label = root if output in ("alpha", "beta") else rf"\text{{{output.replace('_', ' ')}}}"
    body.append(f"{label} = {result}")
    if positive:
        body.append(r"\text{for positive } " + r",\ ".join(map(show, positive)))
    return "\\begin{aligned}\n" + " \\\\\n".join(f"& {row}" for row in body) + "\n\\end{aligned}\n"

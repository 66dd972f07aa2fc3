"""A closed form as a reader wants it: a few definitions, a result and its conditions."""

from dataclasses import dataclass
from typing import Any

from sympy import Expr, Symbol

from wpca_sym._support.scalars import read_choice
from wpca_sym.exact.export import code, typeset
from wpca_sym.exact.symbolic.forms import Form, derive
from wpca_sym.exact.symbolic_case import SymbolicCase

FORMATS = ("text", "latex", *code.LANGUAGES)


@dataclass(frozen=True, repr=False)
class ClosedForm:
    """One output as `definitions`, and a `result` that holds under `condition`, with `otherwise` elsewhere.

    The formulas need the entries in `positive` to be positive. Exported code also takes zeros.
    """

    case: SymbolicCase
    output: str

    @property
    def parameters(self) -> tuple[Symbol, ...]:
        """The model's symbols, in the order in which exported functions take them."""
        return self.case.symbols()

    @property
    def definitions(self) -> dict[Symbol, Expr]:
        """Each may use the ones before it."""
        return dict(self._form.definitions)

    @property
    def result(self) -> Expr:
        return self._form.result

    @property
    def condition(self) -> Any:
        """That the signal is above the threshold, or true for an output that does not depend on that."""
        return self._form.condition

    @property
    def otherwise(self) -> Expr:
        return self._form.otherwise

    @property
    def positive(self) -> tuple[Expr, ...]:
        """The model's entries that have symbols."""
        entries = self.case.relevant_to(self.output).entries()
        return tuple(dict.fromkeys(entry for entry in entries if entry.free_symbols))

    def expression(self) -> Expr:
        """One plain SymPy expression, with the definitions written out."""
        return self._form.expression()

    def export(self, format: str, *, name: str | None = None) -> str:
        """The form as "text" or "latex", or a "python", "c", "julia" or "matlab" function.

        The function takes `parameters`, and is named after the output unless `name` is given.
        """
        read_choice(format, "format", FORMATS)
        if format == "text":
            return f"{self}\n"
        if format == "latex":
            return typeset.latex(self._form, self.output, self.parameters, self.positive)
        if name is None:
            name = self.output
            while name in {symbol.name for symbol in self.parameters}:
                name += "_limit"
        return code.function(self.case, self.output, format, name)

    def __repr__(self) -> str:
        domain = [f"for positive {', '.join(map(typeset.text, self.positive))}"] if self.positive else []
        return "\n".join([*typeset.lines(self._form, self.output), *domain])

    def _repr_latex_(self) -> str:
        return f"$${self.export('latex')}$$"

    @property
    def _form(self) -> Form:
        return derive(self.case, self.output)

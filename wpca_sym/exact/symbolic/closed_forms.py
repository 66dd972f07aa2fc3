"""A closed form as a reader wants it: a few definitions, a result and its conditions."""

from dataclasses import dataclass

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean
from sympy.printing.printer import Printer

from wpca_sym._algebra.conversion import exact_floats
from wpca_sym._support.scalars import read_choice
from wpca_sym.exact.export import code, typeset
from wpca_sym.exact.export.names import identifiers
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
    def condition(self) -> Boolean:
        """That the signal is above the threshold, or true for an output that does not depend on that."""
        return self._form.condition

    @property
    def otherwise(self) -> Expr:
        return self._form.otherwise

    @property
    def positive(self) -> tuple[Expr, ...]:
        """The model's entries that have symbols."""
        return self.case.relevant_to(self.output).positive()

    def expression(self) -> Expr:
        """One plain SymPy expression, with the definitions written out."""
        return self._form.expression()

    def subs(self, *substitutions: object, **options: object) -> "ClosedForm":
        """The closed form, derived afresh, for the model with these substitutions, written as for SymPy."""
        case = SymbolicCase.from_tuple(
            exact_floats(self.case.as_tuple().subs(*map(_exact, substitutions), **options))
        )
        case.check()
        return ClosedForm(case, self.output)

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
            while identifiers([name], format, taken=map(str, self.parameters)) != [name]:
                name += "_limit"
        return code.function(self.case, self.output, format, name)

    def __repr__(self) -> str:
        domain = [f"for positive {', '.join(map(typeset.text, self.positive))}"] if self.positive else []
        return "\n".join([*typeset.lines(self._form, self.output), *domain])

    def _latex(self, printer: Printer) -> str:
        return self.export("latex").rstrip()

    def _repr_latex_(self) -> str:
        return f"$${self.export('latex')}$$"

    @property
    def _form(self) -> Form:
        return derive(self.case, self.output)


def _exact(value: object) -> object:
    """With each float as its decimal, before SymPy can round it in a sum such as 1 − q."""
    if isinstance(value, dict):
        return {old: _exact(new) for old, new in value.items()}
    if isinstance(value, list | tuple | zip):
        return tuple(map(_exact, value))
    return value if isinstance(value, str) else exact_floats(sympy.sympify(value, strict=True))

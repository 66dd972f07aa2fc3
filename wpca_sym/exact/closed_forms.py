"""A closed form as a reader wants it: a few definitions, a result and its conditions."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import sympy
from sympy import Expr, Symbol

from wpca_sym.exact.export import code, typeset
from wpca_sym.exact.export.names import latex_names
from wpca_sym.exact.forms import Form, derive
from wpca_sym.exact.problem import Problem
from wpca_sym.scalars import describe

FORMATS = ("text", "latex", *code.LANGUAGES)


@dataclass(frozen=True, repr=False)
class ClosedForm:
    """One output as `definitions`, and a `result` that holds under `condition`, with `otherwise` elsewhere.

    The formulas need the entries in `positive` to be positive. Exported code also takes zeros.
    """

    problem: Problem
    output: str

    @property
    def parameters(self) -> tuple[Symbol, ...]:
        """The model's symbols, in the order in which exported functions take them."""
        return self.problem.symbols()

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
        entries = self.problem.relevant_to(self.output).entries()
        return tuple(dict.fromkeys(entry for entry in entries if entry.free_symbols))

    def expression(self) -> Expr:
        """One plain SymPy expression, with the definitions written out."""
        return self._form.expression()

    def export(self, format: str, *, name: str | None = None) -> str:
        """The form as "text" or "latex", or a "python", "c", "julia" or "matlab" function.

        The function takes `parameters`, and is named after the output unless `name` is given.
        """
        if format not in FORMATS:
            raise ValueError(f"format: {describe(format)} is not one of {', '.join(FORMATS)}")
        if format == "text":
            return f"{self}\n"
        if format == "latex":
            return self._latex()
        if name is None:
            name = self.output
            while name in {symbol.name for symbol in self.parameters}:
                name += "_limit"
        return code.function(self.problem, self.output, format, name)

    def __repr__(self) -> str:
        domain = [f"for positive {', '.join(map(typeset.text, self.positive))}"] if self.positive else []
        return "\n".join([*typeset.lines(self._form, self.output), *domain])

    def _repr_latex_(self) -> str:
        return f"$${self._latex()}$$"

    @property
    def _form(self) -> Form:
        return derive(self.problem, self.output)

    def _latex(self) -> str:
        symbols = [*self.parameters, *self.definitions]
        is_root = self.output in ("alpha", "beta")
        *names, root = latex_names([*(symbol.name for symbol in symbols), self.output])
        show = partial(typeset.latex, names=dict(zip(symbols, names, strict=True)))
        rows = [
            r", \quad ".join(f"{show(symbol)} = {show(value)}" for symbol, value in row)
            for row in typeset.rows(self.definitions)
        ]
        result = show(self.result)
        if self.condition != sympy.true:
            result = (
                rf"\begin{{cases}} \displaystyle {result} & \text{{if }} {show(self.condition)} \\ "
                rf"\displaystyle {show(self.otherwise)} & \text{{otherwise}} \end{{cases}}"
            )
        label = root if is_root else rf"\text{{{self.output.replace('_', ' ')}}}"
        rows = [f"& {row}" for row in (*rows, f"{label} = {result}")]
        if self.positive:
            listed = r",\ ".join(map(show, self.positive))
            rows.append(rf"& \text{{for positive }} {listed}")
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}\n"

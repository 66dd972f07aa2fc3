"""Show a chain of equal expressions as on paper, in plain text or in LaTeX."""

from collections.abc import Sequence
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.pretty.pretty_symbology import pretty_symbol
from sympy.printing.str import StrPrinter

from wpca_sym.exact import GroupSum

# A git host may take a bare < for the start of a tag.
_LATEX_SIGNS = {">": r"\gt", "≥": r"\ge", "<": r"\lt"}


class _PaperOrder:
    """Positive terms come first. A sum over groups comes last in its product, without brackets."""

    sum_sign: str
    brackets: str
    doprint: Any

    def term(self, term: sympy.Expr) -> str:
        factor, total = term.as_independent(GroupSum, as_Add=False)
        if not isinstance(total, GroupSum):
            return self.doprint(term)
        if _is_minus(factor):
            return "-" + self.term(-term)
        prefix = "" if factor == 1 else self.coefficient(factor) + " "
        return f"{prefix}{self.sum_sign} {self.operand(total.summand)}"

    def operand(self, factor: sympy.Expr) -> str:
        return self.brackets % self.doprint(factor) if factor.is_Add else self.doprint(factor)

    coefficient = operand

    def _print_Add(self, expression: sympy.Add, order: Any = None) -> str:
        terms = sorted(expression.as_ordered_terms(), key=_place)
        signed = (
            f"- {self._subtracted(-term)}" if _is_minus(term) else f"+ {self.term(term)}" for term in terms
        )
        return " ".join(signed).removeprefix("+ ")

    def _subtracted(self, term: sympy.Expr) -> str:
        return self.operand(term) if term.is_Add else self.term(term)


class _Text(_PaperOrder, StrPrinter):
    printmethod = "_paper"
    sum_sign, brackets = "Σ", "(%s)"

    def _print_GroupSum(self, total: GroupSum) -> str:
        return self.brackets % self.term(total)

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        # Unicode lacks most letters as subscripts.
        stem, _, subscript = symbol.name.partition("_")
        is_word = subscript.isalpha()
        return f"{pretty_symbol(stem)}_{pretty_symbol(subscript)}" if is_word else pretty_symbol(symbol.name)

    def _print_Pow(self, power: sympy.Pow, rational: bool = False) -> str:
        if power.exp.is_Integer and power.exp < -1:
            return f"1/{self.doprint(1 / power)}"
        return super()._print_Pow(power, rational)

    def coefficient(self, factor: sympy.Expr) -> str:
        text = self.operand(factor)
        return self.brackets % text if "/" in text and not factor.is_Add else text

    def _print_AppliedUndef(self, call: Any) -> str:
        return f"{self.doprint(sympy.Symbol(call.name))}({self.stringify(call.args, ', ')})"

    def _print_Derivative(self, derivative: sympy.Derivative) -> str:
        return f"d/d{self.doprint(derivative.variables[0])} [{self.doprint(derivative.expr)}]"


class _Latex(_PaperOrder, LatexPrinter):
    sum_sign, brackets = r"\sum", r"\left(%s\right)"

    def _print_AppliedUndef(self, call: Any, exp: str | None = None) -> str:
        # SymPy would write \operatorname, which GitHub refuses.
        arguments = self.brackets % ", ".join(map(self.doprint, call.args))
        return f"{self.doprint(sympy.Symbol(call.name))}{{{arguments}}}" + (f"^{{{exp}}}" if exp else "")


def _is_minus(term: sympy.Expr) -> bool:
    return bool(term.as_coeff_Mul()[0] < 0)


def _place(term: sympy.Expr) -> tuple[bool, ...]:
    return _is_minus(term), term.has(GroupSum), not term.is_Number


def as_text(sides: Sequence[sympy.Expr], sign: str | None) -> str:
    text = " = ".join(map(_Text().term, sides)).replace("**", "^").replace("*", " ").replace("sqrt", "√")
    return f"{text} {sign} 0" if sign else text


def as_latex(sides: Sequence[sympy.Expr], sign: str | None) -> str:
    text = " = ".join(map(_Latex().term, sides))
    return f"{text} {_LATEX_SIGNS[sign]} 0" if sign else text

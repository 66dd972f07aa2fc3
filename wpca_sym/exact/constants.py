"""Every output for a case in constants such as √2 or π."""

from functools import lru_cache
from typing import Any

import sympy
from sympy import Expr, Float

from wpca_sym.balls import to_ball
from wpca_sym.exact.algebraic import Algebraic, is_safe_to_round
from wpca_sym.exact.evaluation import tightening_balls, to_float, unsettled
from wpca_sym.exact.forms import derive
from wpca_sym.exact.functions import is_tie
from wpca_sym.exact.number_fields import MAX_DEGREE, NumberField
from wpca_sym.exact.problem import Problem

_TIDY_DEGREE = 24
"""A formula that mixes constants is seldom shortened by a larger number field, which takes seconds."""


class Guarded(Expr):
    """A constant that cancels too much for `sympy.N`. It prints as its formula, and evaluates with proof."""

    is_commutative = True
    is_number = True
    is_real = True

    def ball(self) -> Any:
        return to_ball(self.args[0])

    def _eval_evalf(self, prec: int) -> Float:
        return to_float(self.args[0], prec)

    def _sympystr(self, printer: Any) -> str:
        return f"({printer._print(self.args[0])})"

    _pythoncode = _numpycode = _sympystr

    def _latex(self, printer: Any) -> str:
        return rf"\left({printer._print(self.args[0])}\right)"


@lru_cache(maxsize=16)
def threshold_side(problem: Problem) -> int:
    """1 above the threshold, 0 exactly on it, and −1 below it."""
    if problem.signal_variance == 0:
        return 0 if all(level.pole == 0 for level in problem.levels()) else -1
    gap = _formula(problem, "beta") - _formula(problem, "alpha")
    for attempt, enclosure in enumerate(tightening_balls(gap)):
        if enclosure > 0 or enclosure < 0:
            return 1 if enclosure > 0 else -1
        if attempt == 0 and is_tie(problem.case()):
            return 0
    raise unsettled(gap)


def value(problem: Problem, output: str, above_threshold: bool) -> Expr:
    return simplest(_formula(problem, output, above_threshold))


def algebraic(problem: Problem, output: str) -> Algebraic:
    """Raises `OutOfReach` unless the output is known to be algebraic, and of modest degree."""
    NumberField(problem.relevant_to(output).entries())
    return _as_algebraic(_formula(problem, output, threshold_side(problem) > 0), MAX_DEGREE)


def simplest(constant: Expr) -> Expr:
    """The same number in a short form, which `sympy.N` evaluates correctly."""
    if constant.is_Rational or isinstance(constant, sympy.CRootOf):
        return constant
    is_safe = is_safe_to_round(next(tightening_balls(constant)))
    try:
        number = _as_algebraic(constant, _TIDY_DEGREE if is_safe else MAX_DEGREE)
        if not is_safe or number.has_low_degree or (constant.has(sympy.CRootOf) and number.is_short):
            return number.to_sympy()
    except ValueError:  # not algebraic, or past a size limit
        pass
    return constant if is_safe else Guarded(constant)


def _formula(problem: Problem, output: str, above_threshold: bool = True) -> Expr:
    form = derive(problem, output).inlined()
    return form.result if above_threshold or form.margin == 1 else form.otherwise


def _as_algebraic(constant: Expr, max_degree: int) -> Algebraic:
    field = NumberField([constant], max_degree)
    return field.algebraic(field.element(constant))

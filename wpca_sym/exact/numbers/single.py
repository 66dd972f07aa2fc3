"""Single results for a case without symbols, from whichever engine its numbers need."""

from functools import lru_cache

from sympy import Expr

from wpca_sym.exact.numbers import in_constants, in_rationals
from wpca_sym.exact.symbolic_case import SymbolicCase
from wpca_sym.results import ALL_OUTPUTS


def output(case: SymbolicCase, name: str) -> Expr:
    if case.is_rational:
        return _solution(case).value(name).to_sympy()
    return in_constants.value(case, name, not ALL_OUTPUTS[name].has_threshold or is_above_threshold(case))


def is_above_threshold(case: SymbolicCase) -> bool:
    return _solution(case).above_threshold if case.is_rational else in_constants.threshold_side(case) > 0


_solution = lru_cache(maxsize=16)(in_rationals.Solution)

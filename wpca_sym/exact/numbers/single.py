"""Single results for a problem without symbols, from whichever engine its numbers need."""

from functools import lru_cache

from sympy import Expr

from wpca_sym.exact.numbers import in_constants, in_rationals
from wpca_sym.exact.problem import NOISE_OUTPUTS, THRESHOLD_OUTPUTS, Problem


def output(problem: Problem, name: str) -> Expr:
    if _is_rational(problem):
        return getattr(_solution(problem, name in THRESHOLD_OUTPUTS), name).to_sympy()
    problem.checked_case()
    return in_constants.value(problem, name, name in (*NOISE_OUTPUTS, "beta") or is_above_threshold(problem))


def is_above_threshold(problem: Problem) -> bool:
    if _is_rational(problem):
        return _solution(problem, False).above_threshold
    problem.checked_case()
    return in_constants.threshold_side(problem) > 0


def _is_rational(problem: Problem) -> bool:
    return all(entry.is_Rational for entry in problem.entries())


@lru_cache(maxsize=16)
def _solution(problem: Problem, unit_signal: bool) -> in_rationals.Solution:
    case = problem.checked_case()
    return in_rationals.Solution(case.with_unit_signal() if unit_signal else case)

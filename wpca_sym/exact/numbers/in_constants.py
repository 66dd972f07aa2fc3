"""Every output for a case in constants such as √2 or π.

The symbolic engine's formula is filled in with the constants, and balls or an exact test pick its branch.
`simplest` then gives the result the first of these forms that fits:

1. exactly 0;
2. a rational, a square root or one `CRootOf`, if the result lies in a modest number field;
3. the formula itself, if `sympy.N` can be trusted with it;
4. the formula inside `Guarded`, which evaluates it with proof.
"""

from functools import lru_cache

import sympy
from sympy import Expr

from wpca_sym._algebra.algebraic import Algebraic, is_safe_to_round
from wpca_sym._algebra.balls import precision, to_ball
from wpca_sym._algebra.evaluation import Guarded
from wpca_sym._algebra.number_fields import MAX_DEGREE, NumberField
from wpca_sym._algebra.zeros import is_zero, sign
from wpca_sym.exact.functions import is_tie
from wpca_sym.exact.symbolic.forms import derive
from wpca_sym.exact.symbolic_case import SymbolicCase, is_long


@lru_cache(maxsize=16)
def threshold_side(case: SymbolicCase) -> int:
    """1 above the threshold, 0 exactly on it, and −1 below it."""
    if case.signal_variance == 0:
        return 0 if all(level.pole == 0 for level in case.levels()) else -1
    gap = _formula(case, "beta") - _formula(case, "alpha")
    return sign(gap, lambda _: is_tie(case))


def value(case: SymbolicCase, output: str, above_threshold: bool) -> Expr:
    return simplest(_formula(case, output, above_threshold))


def algebraic(case: SymbolicCase, output: str) -> Algebraic:
    """Raises `OutOfReach` unless the output is known to be algebraic, and of modest degree."""
    NumberField(case.relevant_to(output).entries())
    return _as_algebraic(_formula(case, output, threshold_side(case) > 0), MAX_DEGREE)


def simplest(constant: Expr) -> Expr:
    """The same number in a short form, which `sympy.N` evaluates correctly and quickly."""
    if constant.is_Rational or isinstance(constant, sympy.CRootOf):
        return constant
    with precision(256):
        is_safe = is_safe_to_round(to_ball(constant))
    vanishes = not is_safe and is_zero(constant)
    if vanishes:
        return sympy.S.Zero
    try:
        # Only what may be exactly 0 is worth a large field.
        number = _as_algebraic(constant, MAX_DEGREE if vanishes is None else _tidy_degree(constant))
        is_awkward = constant.has(sympy.CRootOf) or not is_safe
        if number.has_low_degree or (is_awkward and number.is_short):
            return number.to_sympy()
    except ValueError:  # not algebraic, or past a size limit
        pass
    return constant if is_safe and not is_long(constant) else Guarded(constant)


def _tidy_degree(constant: Expr) -> int:
    """A larger number field seldom shortens a formula, and takes seconds, the more so with long fractions."""
    longest = max((max(abs(part.p), part.q) for part in constant.atoms(sympy.Rational)), default=0)
    return 24 if longest < 2**100 else 8


def _formula(case: SymbolicCase, output: str, above_threshold: bool = True) -> Expr:
    form = derive(case, output).inlined()
    return form.result if above_threshold or form.margin == 1 else form.otherwise


def _as_algebraic(constant: Expr, max_degree: int) -> Algebraic:
    field = NumberField([constant], max_degree)
    return field.algebraic(field.element(constant))

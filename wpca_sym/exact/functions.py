"""A, B and C as SymPy rational functions, the numerators of A and B, and the exact test for α = β."""

import math
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

import gmpy2
from sympy import Expr, Poly, Symbol

from wpca_sym import formulas
from wpca_sym._algebra.balls import Unsettled, sign_of
from wpca_sym._algebra.conversion import to_sympy
from wpca_sym._algebra.evaluation import settle
from wpca_sym._algebra.number_fields import OutOfReach
from wpca_sym._algebra.poles import merge_poles
from wpca_sym._algebra.real_root import X
from wpca_sym._algebra.secular_polynomials import numerator
from wpca_sym._algebra.zeros import is_zero
from wpca_sym.cases import Case, single_case
from wpca_sym.exact.numbers.ties import roots_coincide
from wpca_sym.exact.symbolic.forms import derive
from wpca_sym.exact.symbolic_case import MAX_POLES, SymbolicCase
from wpca_sym.model import Model
from wpca_sym.weights import Weights

MAX_DIGITS = 150_000
"""In the poles and signal masses together. With more poles it falls, as their number's square root."""


class RationalFunctions(NamedTuple):
    """The theory's three functions of x."""

    A: Expr
    B: Expr
    C: Expr


class Polynomials(NamedTuple):
    """The monic numerators of A and B in lowest terms. Their largest real roots are α and β."""

    A: Poly
    B: Poly


def rational_functions(model: Model, weights: Weights, x: Symbol = X) -> RationalFunctions:
    """A, B and C as sums of partial fractions in `x`, with equal poles merged.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=3)
    >>> rational_functions(model, "uniform").B
    1 - 6/(x - 1)
    """
    case = _case_free_of(x, model, weights)
    scale = case.weight_scale(to_sympy)
    terms = merged_terms(case.with_weights(scale * weight for weight in case.weights))
    point = formulas.Point(x, terms, case.samples_per_dimension)
    return RationalFunctions(point.A, point.B, point.C)


def polynomials(model: Model, weights: Weights, x: Symbol = X) -> Polynomials:
    """The polynomials in `x` that have the same roots as A and B.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=3)
    >>> polynomials(model, "uniform").A.as_expr()
    x**2 - 2*x - 1
    """
    case = _case_free_of(x, model, weights)
    terms, scale = merged_terms(case), case.weight_scale(to_sympy)
    poles = [term.pole for term in terms]
    return Polynomials(
        numerator([term.edge_mass for term in terms], poles, 2, x, scale),
        numerator([term.signal_mass for term in terms], poles, 1, x, scale),
    )


def merged_terms(case: Case, *, unit_signal: bool = False) -> list[formulas.Term]:
    """One term for each distinct pole."""
    terms = merge_poles(case.terms(to_sympy, unit_signal=unit_signal))
    check_poles(len(terms))
    return list(map(formulas.Term._make, terms))


def check_poles(count: int) -> None:
    if count > MAX_POLES:
        raise ValueError(
            f"exact arithmetic takes at most {MAX_POLES} groups with distinct weight × noise variance; "
            "wpca_sym.precise and wpca_sym.fast take any number"
        )


def rational_terms(case: Case) -> list[formulas.Term]:
    """The merged terms of a rational case, if they are short enough to solve within about a minute."""
    # Merging adds up the weights, which for very many groups would take minutes to get too long.
    for denominator in accumulate((w.denominator for *_, w in case.weighted_groups()), gmpy2.lcm):
        _check_length(denominator.bit_length(), MAX_DIGITS)
    terms = merged_terms(case)
    numbers = (number for term in terms for number in (term.pole, term.signal_mass))
    bits = sum(number.p.bit_length() + number.q.bit_length() for number in numbers)
    _check_length(bits, round(MAX_DIGITS / math.sqrt(len(terms))))
    return terms


def _check_length(bits: int, limit: int) -> None:
    digits = bits * 3 // 10
    if digits > limit:
        raise ValueError(
            f"this model's fractions have at least {digits:,} digits in all, and the size limit for exact "
            f"results with its groups is {limit:,}; use shorter numbers, or wpca_sym.precise"
        )


def is_tie(case: Case) -> bool:
    """Whether α = β exactly, for a case in numbers with a positive signal. Either answer is proved.

    The margin below is 0 just at a tie. If `is_zero` cannot decide it, a common root of A and B may, or else
    more bits may show that it is not 0.
    """
    if not case.has_noise():
        return False
    signal = to_sympy(case.signal_variance)
    if case.is_optimal:
        margin = signal**2 * case.optimal_detectability(to_sympy) - 1
    elif case.is_rational:
        return roots_coincide(merged_terms(case))
    else:
        merged_terms(case)  # refuses too many poles
        fixed = SymbolicCase(**vars(case.with_weights(case.weights))).map(to_sympy)
        # The formula that `threshold` gives, so that its result cancels at sight.
        margin = signal - derive(fixed, "critical_signal_variance").expression()
    if (verdict := is_zero(margin)) is not None:
        return verdict
    try:
        return roots_coincide(merged_terms(case))
    except OutOfReach as reason:
        with suppress(Unsettled):
            settle(margin, sign_of)
            return False
        raise ValueError(
            f"this case seems to be exactly on the threshold, but that cannot be proved: {reason}. "
            "Write equal constants alike, or take the signal variance from exact.threshold"
        ) from None


def _case_free_of(x: Symbol, model: Model, weights: Weights) -> Case:
    case = single_case(model, weights)
    numbers = (number for term in case.terms(to_sympy) for number in term)
    if any(symbol.name == x.name for number in numbers for symbol in number.free_symbols):
        raise ValueError(f"x: the model already has a symbol named {x}; pass another symbol as x")
    return case

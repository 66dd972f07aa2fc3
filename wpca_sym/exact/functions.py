"""A, B and C as SymPy rational functions, and the polynomials that A and B reduce to."""

import math
from typing import Any, NamedTuple

import sympy
from sympy import Expr, Poly, Symbol

from wpca_sym import formulas
from wpca_sym._algebra.conversion import to_sympy
from wpca_sym._algebra.evaluation import tightening_balls
from wpca_sym._algebra.number_fields import OutOfReach
from wpca_sym._algebra.real_root import X
from wpca_sym._algebra.secular_polynomials import numerator
from wpca_sym._algebra.zeros import is_zero
from wpca_sym.cases import Case, single_case
from wpca_sym.exact.numbers.ties import roots_coincide
from wpca_sym.exact.problem import MAX_POLES, Problem
from wpca_sym.exact.symbolic.forms import derive
from wpca_sym.model import Model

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


def rational_functions(model: Model, weights: Any, x: Symbol = X) -> RationalFunctions:
    """A, B and C as sums of partial fractions in `x`, with equal poles merged."""
    case = _case_free_of(x, model, weights)
    scale = weight_scale(case)
    terms = merged_terms(case._replace(weights=[scale * weight for weight in case.weights]))
    distances = [x - term.pole for term in terms]
    return RationalFunctions(
        *(function(terms, distances) for function in (formulas.A, formulas.B, formulas.C))
    )


def polynomials(model: Model, weights: Any, x: Symbol = X) -> Polynomials:
    """The polynomials in `x` that have the same roots as A and B."""
    case = _case_free_of(x, model, weights)
    terms, scale = merged_terms(case), weight_scale(case)
    poles = [term.pole for term in terms]
    return Polynomials(
        numerator([term.edge_mass for term in terms], poles, 2, x, scale),
        numerator([term.signal_mass for term in terms], poles, 1, x, scale),
    )


def weight_scale(case: Case) -> Expr:
    """What the case's weights, α, β and the eigenvalue must be multiplied by."""
    return 1 / to_sympy(sum(p * w for p, _, w in case.weighted_groups())) if case.normalise else sympy.S.One


def merged_terms(case: Case) -> list[formulas.Term]:
    """One term for each distinct pole."""
    by_pole: dict[Expr, list[formulas.Term]] = {}
    for term in case.terms(to_sympy):
        by_pole.setdefault(term.pole, []).append(term)
        if len(by_pole) > MAX_POLES:
            raise ValueError(
                f"exact arithmetic takes at most {MAX_POLES} groups with distinct weight × noise variance; "
                "wpca_sym.precise and wpca_sym.fast take any number"
            )
    return [
        formulas.Term(pole, *(sympy.Add(*masses) for masses in list(zip(*terms, strict=True))[1:]))
        for pole, terms in by_pole.items()
    ]


def rational_terms(case: Case) -> list[formulas.Term]:
    """The merged terms of a rational case, if they are short enough to solve within about a minute."""
    terms = merged_terms(case)
    numbers = (number for term in terms for number in (term.pole, term.signal_mass))
    digits = sum(number.p.bit_length() + number.q.bit_length() for number in numbers) * 3 // 10
    if digits > (limit := round(MAX_DIGITS / math.sqrt(len(terms)))):
        raise ValueError(
            f"this model's fractions have about {digits:,} digits in all, and the size limit for exact "
            f"results with its groups is {limit:,}; use shorter numbers, or wpca_sym.precise"
        )
    return terms


def is_tie(case: Case) -> bool:
    """Whether α = β exactly, for a case in numbers with a positive signal. Either answer is proved."""
    if not case.has_noise():
        return False
    signal = to_sympy(case.signal_variance)
    if case.optimal:
        margin = signal**2 * case.optimal_detectability(to_sympy) - 1
    else:
        merged_terms(case)  # refuses too many poles
        problem = Problem._make(case[:5]).map(to_sympy)
        # The formula that `threshold` gives, so that its result cancels at sight.
        margin = signal - derive(problem, "critical_signal_variance").expression()
    if (verdict := is_zero(margin)) is not None:
        return verdict
    try:
        return roots_coincide(merged_terms(case))
    except OutOfReach as reason:
        if any(abs(ball) > 0 for ball in tightening_balls(margin)):
            return False
        raise ValueError(
            f"this case seems to be exactly on the threshold, but that cannot be proved: {reason}. "
            "Write equal constants alike, or take the signal variance from exact.threshold"
        ) from None


def _case_free_of(x: Symbol, model: Model, weights: Any) -> Case:
    case = single_case(model, weights)
    numbers = (number for term in case.terms(to_sympy) for number in term)
    if any(symbol.name == x.name for number in numbers for symbol in number.free_symbols):
        raise ValueError(f"x: the model already has a symbol named {x}; pass another symbol as x")
    return case

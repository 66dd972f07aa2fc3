"""The values of c at which the recovery under fixed weights equals a target R, exactly.

Take β itself as the variable. With A₁ and B₁ the functions for c = 1, B(β) = 0 gives c = 1/(1 − B₁(β)),
which rises from 0 at the largest pole. The recovery is then at least R exactly where

    G(β) = A₁(β) − B₁(β) − R β B₁′(β) ≥ 0.

G starts negative at the largest pole and ends positive, but it can change sign many times between.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from flint import arb, fmpq_poly

from wpca_sym import formulas
from wpca_sym._algebra.algebraic import Algebraic
from wpca_sym._algebra.balls import are_tight, refine, to_flint
from wpca_sym._algebra.rational_functions import Ratio
from wpca_sym._algebra.real_root import roots_of
from wpca_sym.cases import Case
from wpca_sym.exact.functions import rational_terms


def crossings(case: Case, target: Fraction) -> list[Algebraic]:
    """In ascending order, for a rational case."""
    if case.signal_variance == 0 or target == 1 or not case.has_noise():
        return []
    terms = rational_terms(case.replace(samples_per_dimension=Fraction(1)))
    top_pole = max(term.pole for term in terms)

    def at(x: Any, convert: Callable[[Any], Any]) -> tuple[list[formulas.Term], list[Any]]:
        converted = [formulas.Term(*map(convert, term)) for term in terms]
        return converted, [x - term.pole for term in converted]

    def samples(x: Any, convert: Callable[[Any], Any]) -> Any:
        return 1 / (1 - formulas.B(*at(x, convert)))

    x = Ratio(fmpq_poly([0, 1]))
    sums = at(x, to_flint)
    surplus = formulas.A(*sums) - formulas.B(*sums) - x * formulas.B_slope(*sums) * to_flint(target)
    found = []
    for factor, _ in surplus.numerator.numer().factor()[1]:
        for place in reversed(range(len(roots_of(factor, 256)))):
            if not Algebraic(factor, lambda x, convert: x - convert(top_pole), place).is_positive():
                break
            found.append(Algebraic(factor, samples, place))
    return sorted(found, key=_estimate)


def _estimate(number: Algebraic) -> arb:
    return refine(lambda bits: number.ball(bits).mid() if are_tight([number.ball(bits)], 200) else None, 224)

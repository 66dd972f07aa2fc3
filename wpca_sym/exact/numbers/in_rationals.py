"""Every output for a case in rational numbers, as an algebraic number.

α and β are the largest roots of the numerators of A and B, and each output is a formula in one of them.

- A and B each have one root right of the largest pole. So of a numerator's irreducible factors, the one that
  holds it is the only one that is negative at that pole.
- A rises through 0 at α. So the case is above the threshold if A(β) > 0, and on it if β's factor divides A.
"""

from collections.abc import Callable
from functools import cached_property

import sympy
from flint import fmpq_poly, fmpz_poly
from sympy import Expr

from wpca_sym._algebra.algebraic import Algebraic
from wpca_sym._algebra.balls import to_flint
from wpca_sym._algebra.conversion import to_sympy
from wpca_sym._algebra.minimal_polynomials import primitive
from wpca_sym._algebra.secular_polynomials import integer_numerator
from wpca_sym.cases import Case, object_array
from wpca_sym.exact.functions import merged_terms, rational_terms
from wpca_sym.formulas import Number, Point, Term
from wpca_sym.results import ALL_OUTPUTS, OUTPUTS, THRESHOLD_OUTPUTS, Prediction, Threshold

ZERO = Algebraic.rational(sympy.S.Zero)


class Solution:
    """The outputs of one case, each worked out only when it is asked for."""

    def __init__(self, case: Case) -> None:
        self.terms = rational_terms(case)
        self.scale = case.weight_scale(to_sympy)
        self.weights = object_array([self.scale * weight for weight in case.weights])
        self._case = case
        self._has_signal = case.signal_variance != 0
        self._poles = [term.pole for term in self.terms]
        self._top_pole = max(self._poles)

    @cached_property
    def above_threshold(self) -> bool:
        if not self._has_signal or (self._A % self._beta_factor).is_zero():
            return False
        return Algebraic(self._beta_factor, lambda x, convert: self._point(x, convert).A).is_positive()

    def value(self, name: str) -> Algebraic:
        output = ALL_OUTPUTS[name]
        root = output.root(not output.has_threshold or self.above_threshold)
        if root is None or (root == "alpha" and not self._top_pole):
            return ZERO
        if root == "beta" and not self._has_signal:
            return Algebraic.rational(self._top_pole * self.scale)
        if name == "critical_signal_variance" and self._case.is_optimal:
            square = 1 / self._case.optimal_detectability(to_flint)
            _, factors = primitive(fmpq_poly([-square, 0, 1])).factor()
            return Algebraic.root(next(factor for factor, _ in factors if factor[0] < 0))
        terms = self._unit_signal_terms if output.is_of_noise else self.terms
        return Algebraic(
            self._alpha_factor if root == "alpha" else self._beta_factor,
            lambda x, convert: output.at(self._point(x, convert, terms), convert(self.scale)),
        )

    def _point(self, x: Number, convert: Callable[[Expr], Number], terms: list[Term] | None = None) -> Point:
        """In x's own number type."""
        converted = [Term(*map(convert, term)) for term in terms or self.terms]
        return Point(x, converted, convert(to_sympy(self._case.samples_per_dimension)))

    @cached_property
    def _unit_signal_terms(self) -> list[Term]:
        return merged_terms(self._case, unit_signal=True)

    @cached_property
    def _A(self) -> fmpz_poly:
        return integer_numerator([term.edge_mass for term in self.terms], self._poles, 2)

    @cached_property
    def _alpha_factor(self) -> fmpz_poly:
        return self._factor_of_largest_root(self._A)

    @cached_property
    def _beta_factor(self) -> fmpz_poly:
        B = integer_numerator([term.signal_mass for term in self.terms], self._poles, 1)
        return self._factor_of_largest_root(B)

    def _factor_of_largest_root(self, polynomial: fmpz_poly) -> fmpz_poly:
        _, factors = polynomial.factor()
        return next(factor for factor, _ in factors if factor(to_flint(self._top_pole)) < 0)


def predict(case: Case) -> Prediction:
    solution = Solution(case)
    numbers = {name: solution.value(name).to_sympy() for name in OUTPUTS}
    return Prediction(**numbers, above_threshold=solution.above_threshold, weights=solution.weights)


def threshold(case: Case) -> Threshold:
    solution = Solution(case)
    numbers = {name: solution.value(name).to_sympy() for name in THRESHOLD_OUTPUTS}
    return Threshold(**numbers, weights=solution.weights)

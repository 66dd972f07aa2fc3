"""Every output for a case in rational numbers, as an algebraic number."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import sympy
from flint import fmpq_poly, fmpz_poly
from sympy import Expr

from wpca_sym._algebra.algebraic import Algebraic
from wpca_sym._algebra.balls import to_flint
from wpca_sym._algebra.conversion import to_sympy
from wpca_sym._algebra.minimal_polynomials import primitive
from wpca_sym._algebra.rational_functions import Ratio
from wpca_sym.cases import Case, object_array
from wpca_sym.exact.functions import merged_terms, rational_terms
from wpca_sym.formulas import Point, Term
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
        self._top_pole = max(term.pole for term in self.terms)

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
            return Algebraic(next(factor for factor, _ in factors if factor[0] < 0), lambda root, _: root)
        terms = self._unit_signal_terms if output.is_of_noise else self.terms
        return Algebraic(
            self._alpha_factor if root == "alpha" else self._beta_factor,
            lambda x, convert: output.at(self._point(x, convert, terms), convert(self.scale)),
        )

    def _point(self, x: Any, convert: Callable[[Expr], Any], terms: list[Term] | None = None) -> Point:
        """In x's own number type."""
        converted = [Term(*map(convert, term)) for term in terms or self.terms]
        return Point(x, converted, convert(to_sympy(self._case.samples_per_dimension)))

    def _numerator(self, function: str) -> fmpz_poly:
        return primitive(getattr(self._point(Ratio(fmpq_poly([0, 1])), to_flint), function).numerator)

    @cached_property
    def _unit_signal_terms(self) -> list[Term]:
        return merged_terms(self._case, unit_signal=True)

    @cached_property
    def _A(self) -> fmpz_poly:
        return self._numerator("A")

    @cached_property
    def _alpha_factor(self) -> fmpz_poly:
        return self._factor_of_largest_root(self._A)

    @cached_property
    def _beta_factor(self) -> fmpz_poly:
        return self._factor_of_largest_root(self._numerator("B"))

    def _factor_of_largest_root(self, polynomial: fmpz_poly) -> fmpz_poly:
        """There is one root right of the largest pole, so only its factor is negative at that pole."""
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

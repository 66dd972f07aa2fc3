"""Every output for a case in rational numbers, as an algebraic number."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import sympy
from flint import fmpq_poly, fmpz_poly
from sympy import Expr

from wpca_sym import formulas
from wpca_sym._algebra.algebraic import Algebraic
from wpca_sym._algebra.balls import to_flint
from wpca_sym._algebra.conversion import to_sympy
from wpca_sym._algebra.minimal_polynomials import Quotient, primitive
from wpca_sym.cases import Case, object_array
from wpca_sym.exact.functions import rational_terms, weight_scale
from wpca_sym.results import OUTPUTS, Prediction, Threshold

ZERO = Algebraic.rational(sympy.S.Zero)


class Point:
    """The theory's quantities at a point x, in x's own number type."""

    def __init__(self, solution: "Solution", x: Any, convert: Callable[[Expr], Any]) -> None:
        self.x = x
        self.terms = [formulas.Term(*map(convert, term)) for term in solution.terms]
        self.distances = [x - term.pole for term in self.terms]
        self.scale = convert(solution.scale)
        self.samples_per_dimension = convert(solution.samples_per_dimension)

    def root(self) -> Any:
        return self.x * self.scale

    def A(self) -> Any:
        return formulas.A(self.terms, self.distances)

    def B(self) -> Any:
        return formulas.B(self.terms, self.distances)

    def component_recovery(self) -> Any:
        return formulas.component_recovery(self.A(), self.x, formulas.B_slope(self.terms, self.distances))

    def score_recovery(self) -> Any:
        total_mass = sum(term.signal_mass for term in self.terms)
        C, B_slope = formulas.C(self.terms, self.distances), formulas.B_slope(self.terms, self.distances)
        return formulas.score_recovery(self.A(), total_mass, C, B_slope)

    def eigenvalue(self) -> Any:
        C = formulas.C(self.terms, self.distances)
        return formulas.eigenvalue(self.x, C, self.samples_per_dimension) * self.scale

    def critical_signal_variance(self) -> Any:
        return formulas.critical_signal_variance(self.terms, self.distances)


class Solution:
    """The outputs of one case, each worked out only when it is asked for."""

    def __init__(self, case: Case) -> None:
        self.terms = rational_terms(case)
        self.scale = weight_scale(case)
        self.samples_per_dimension = to_sympy(case.samples_per_dimension)
        self.weights = object_array([self.scale * weight for weight in case.weights])
        self._case = case
        self._has_signal = case.signal_variance != 0
        self._top_pole = max(term.pole for term in self.terms)

    @cached_property
    def above_threshold(self) -> bool:
        if not self._has_signal or (self._A % self._beta_factor).is_zero():
            return False
        return self._at_beta(Point.A).is_positive()

    @property
    def alpha(self) -> Algebraic:
        return self._at_alpha(Point.root)

    @property
    def beta(self) -> Algebraic:
        return (
            self._at_beta(Point.root) if self._has_signal else Algebraic.rational(self._top_pole * self.scale)
        )

    @property
    def component_recovery(self) -> Algebraic:
        return self._at_beta(Point.component_recovery) if self.above_threshold else ZERO

    @property
    def score_recovery(self) -> Algebraic:
        return self._at_beta(Point.score_recovery) if self.above_threshold else ZERO

    @property
    def eigenvalue(self) -> Algebraic:
        return self._at_beta(Point.eigenvalue) if self.above_threshold else self.bulk_edge

    @property
    def bulk_edge(self) -> Algebraic:
        return self._at_alpha(Point.eigenvalue)

    @property
    def critical_signal_variance(self) -> Algebraic:
        """For a case with unit signal."""
        if self._case.optimal and self._top_pole:
            square = 1 / self._case.optimal_detectability(to_flint)
            _, factors = primitive(fmpq_poly([-square, 0, 1])).factor()
            return Algebraic(next(factor for factor, _ in factors if factor[0] < 0), lambda root, _: root)
        return self._at_alpha(Point.critical_signal_variance)

    def _at_alpha(self, quantity: Callable[[Point], Any]) -> Algebraic:
        return self._at(self._alpha_factor, quantity) if self._top_pole else ZERO

    def _at_beta(self, quantity: Callable[[Point], Any]) -> Algebraic:
        return self._at(self._beta_factor, quantity)

    def _at(self, factor: fmpz_poly, quantity: Callable[[Point], Any]) -> Algebraic:
        return Algebraic(factor, lambda root, convert: quantity(Point(self, root, convert)))

    def _numerator(self, function: Callable[[Point], Any]) -> fmpz_poly:
        return primitive(function(Point(self, Quotient([0, 1]), to_flint)).in_lowest_terms()[0])

    @cached_property
    def _A(self) -> fmpz_poly:
        return self._numerator(Point.A)

    @cached_property
    def _alpha_factor(self) -> fmpz_poly:
        return self._factor_of_largest_root(self._A)

    @cached_property
    def _beta_factor(self) -> fmpz_poly:
        return self._factor_of_largest_root(self._numerator(Point.B))

    def _factor_of_largest_root(self, polynomial: fmpz_poly) -> fmpz_poly:
        """There is one root right of the largest pole, so only its factor is negative at that pole."""
        _, factors = polynomial.factor()
        return next(factor for factor, _ in factors if factor(to_flint(self._top_pole)) < 0)


def predict(case: Case) -> Prediction:
    solution = Solution(case)
    numbers = {name: getattr(solution, name).to_sympy() for name in OUTPUTS}
    return Prediction(**numbers, above_threshold=solution.above_threshold, weights=solution.weights)


def threshold(case: Case) -> Threshold:
    solution = Solution(case.with_unit_signal())
    return Threshold(
        solution.critical_signal_variance.to_sympy(), solution.bulk_edge.to_sympy(), solution.weights
    )

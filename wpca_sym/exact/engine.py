"""The exact engine's entry points."""

from fractions import Fraction
from typing import Any

from sympy import Poly, Symbol

from wpca_sym._algebra.real_root import X, to_poly
from wpca_sym.cases import Case, map_cases, single_case
from wpca_sym.exact.numbers import in_constants, in_rationals
from wpca_sym.exact.problem import THRESHOLD_OUTPUTS, Problem, check_output
from wpca_sym.exact.symbolic import expressions
from wpca_sym.exact.symbolic.closed_forms import ClosedForm
from wpca_sym.exact.symbolic.differentiation import Derivatives
from wpca_sym.model import Model
from wpca_sym.results import Prediction, Threshold


def predict(model: Model, weights: Any) -> Prediction:
    """The prediction in exact SymPy numbers: rationals or square roots if possible, else `CRootOf`.

    With symbols in the model, each field is an expression that carries its threshold condition. `subs`
    turns it into the exact value for any valid numbers, and `doit()` into a plain SymPy formula.
    """

    def solve(case: Case) -> Prediction:
        return (
            in_rationals.predict(case)
            if _is_rational(case)
            else expressions.predict(Problem.of(case, weights))
        )

    return map_cases(solve, Prediction, model, weights)


def threshold(model: Model, weights: Any) -> Threshold:
    """The critical signal variance and the bulk edge, in numbers or symbols as for `predict`."""

    def solve(case: Case) -> Threshold:
        return (
            in_rationals.threshold(case)
            if _is_rational(case)
            else expressions.threshold(Problem.of(case, weights))
        )

    return map_cases(solve, Threshold, model, weights)


def closed_form(model: Model, weights: Any, output: str = "component_recovery") -> ClosedForm:
    """One field of a `Prediction` or a `Threshold` as a few readable lines, which can be exported."""
    check_output(output)
    return ClosedForm(Problem.of(single_case(model, weights), weights), output)


def derivatives(model: Model, weights: Any, output: str = "component_recovery") -> Derivatives:
    """The exact derivative of one output with respect to each parameter, for numbers or symbols."""
    check_output(output)
    return map_cases(
        lambda case: expressions.derivatives(Problem.of(case, weights), output), Derivatives, model, weights
    )


def minimal_polynomial(model: Model, weights: Any, output: str, x: Symbol = X) -> Poly:
    """The irreducible integer polynomial of one output, such as "component_recovery", for algebraic input."""
    check_output(output)
    case = single_case(model, weights)
    if _is_rational(case):
        number = getattr(
            in_rationals.Solution(case.with_unit_signal() if output in THRESHOLD_OUTPUTS else case), output
        )
    else:
        problem = Problem.of(case, weights)
        if symbols := problem.symbols():
            raise TypeError(f"a minimal polynomial needs numbers, and the model has the symbol {symbols[0]}")
        number = in_constants.algebraic(problem, output)
    return to_poly(number.minimal_polynomial, x)


def _is_rational(case: Case) -> bool:
    numbers = (case.samples_per_dimension, *case.proportions, *case.noise_variances, case.signal_variance)
    return all(isinstance(number, Fraction) for number in (*numbers, *case.weights))

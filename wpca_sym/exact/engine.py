"""The exact engine's entry points."""

import numpy as np
from sympy import Poly, Symbol

from wpca_sym._algebra.real_root import X, to_poly
from wpca_sym._support.scalars import read_choice
from wpca_sym.cases import Case, map_cases, single_case
from wpca_sym.exact.functions import check_poles
from wpca_sym.exact.numbers import in_constants, in_rationals
from wpca_sym.exact.symbolic import expressions, transition
from wpca_sym.exact.symbolic.closed_forms import ClosedForm
from wpca_sym.exact.symbolic.differentiation import Derivatives
from wpca_sym.exact.symbolic_case import MAX_POLES, SymbolicCase
from wpca_sym.model import Model
from wpca_sym.results import ALL_OUTPUTS, Prediction, Threshold
from wpca_sym.weights import Weights, read_weights


def predict(model: Model, weights: Weights) -> Prediction:
    """The prediction in exact SymPy numbers: rationals or square roots if possible, else `CRootOf`.

    With symbols in the model, each field is an expression that carries its threshold condition. `subs`
    turns it into the exact value for any valid numbers, and `doit()` into a plain SymPy formula.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=2)
    >>> predict(model, "uniform").component_recovery
    7/10
    """

    def solve(case: Case) -> Prediction:
        return in_rationals.predict(case) if case.is_rational else expressions.predict(SymbolicCase.of(case))

    _check_size(model, weights)
    return map_cases(solve, Prediction, model, weights)


def threshold(model: Model, weights: Weights) -> Threshold:
    """The critical signal variance and the bulk edge, in numbers or symbols as for `predict`.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=2)
    >>> threshold(model, "uniform").critical_signal_variance
    sqrt(2)/2
    """

    def solve(case: Case) -> Threshold:
        return (
            in_rationals.threshold(case) if case.is_rational else expressions.threshold(SymbolicCase.of(case))
        )

    _check_size(model, weights)
    return map_cases(solve, Threshold, model, weights)


def closed_form(model: Model, weights: Weights, output: str = "component_recovery") -> ClosedForm:
    """One field of a `Prediction` or a `Threshold` as a few readable lines, which can be exported.

    >>> s = Symbol("s")
    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=s)
    >>> closed_form(model, "uniform", "beta")
    beta = 2*s + 1
    for positive s
    """
    read_choice(output, "output", ALL_OUTPUTS)
    return ClosedForm(SymbolicCase.of(single_case(model, weights)), output)


def derivatives(model: Model, weights: Weights, output: str = "component_recovery") -> Derivatives:
    """The exact derivative of one output with respect to each parameter, for numbers or symbols.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=2)
    >>> derivatives(model, "uniform").signal_variance
    17/100
    """
    read_choice(output, "output", ALL_OUTPUTS)
    return map_cases(
        lambda case: expressions.derivatives(SymbolicCase.of(case), output), Derivatives, model, weights
    )


def minimal_polynomial(model: Model, weights: Weights, output: str, x: Symbol = X) -> Poly:
    """The irreducible integer polynomial of one output, such as "component_recovery", for algebraic input.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=2)
    >>> minimal_polynomial(model, "uniform", "alpha").as_expr()
    x**2 - 2*x - 1
    """
    read_choice(output, "output", ALL_OUTPUTS)
    case = single_case(model, weights)
    if case.is_rational:
        number = in_rationals.Solution(case).value(output)
    else:
        case = SymbolicCase.of(case)
        if symbols := case.symbols():
            raise TypeError(f"a minimal polynomial needs numbers, and the model has the symbol {symbols[0]}")
        number = in_constants.algebraic(case, output)
    return to_poly(number.minimal_polynomial, x)


def threshold_polynomial(model: Model, weights: Weights) -> Poly:
    """The phase transition, as a polynomial in the model's symbols that is 0 wherever α = β.

    Each of its factors is 0 on the threshold of some model with positive entries. A factor may have other
    zeros too, where smaller roots of A and B meet. It is 1 if no such model is on the threshold.

    >>> c, s = Symbol("c"), Symbol("s")
    >>> model = Model(samples_per_dimension=c, proportions=[1], noise_variances=[3], signal_variance=s)
    >>> threshold_polynomial(model, "uniform").as_expr()
    c*s**2 - 9
    """
    return transition.threshold_polynomial(SymbolicCase.of(single_case(model, weights)))


def _check_size(model: Model, weights: Weights) -> None:
    """Refuse at once what floats show to have too many poles: exact fractions of so many take seconds."""
    weighting, shape = read_weights(model, weights)
    if model.groups > MAX_POLES and not shape:
        try:
            _, proportions, variances, signal = model.floats()
            used = weighting.in_floats(proportions, variances, signal)
        except (TypeError, ValueError):  # symbols, or numbers that no float holds
            return
        with np.errstate(all="ignore"):
            poles = np.sort((used * variances)[proportions > 0])
            check_poles(int(np.sum(np.diff(poles) > 1e-6 * poles[1:])))

"""The exact engine's entry points."""

from typing import Any

from sympy import Poly, Symbol

from wpca_sym.cases import map_cases, single_case
from wpca_sym.exact import rational
from wpca_sym.exact.functions import X
from wpca_sym.exact.real_root import to_poly
from wpca_sym.model import Model
from wpca_sym.results import OUTPUTS, Prediction, Threshold
from wpca_sym.scalars import describe


def predict(model: Model, weights: Any) -> Prediction:
    """The prediction in exact SymPy numbers: rationals or square roots if possible, else `CRootOf`."""
    return map_cases(rational.predict, Prediction, model, weights)


def threshold(model: Model, weights: Any) -> Threshold:
    """The critical signal variance and the bulk edge, for the weights that `predict` would use."""
    return map_cases(rational.threshold, Threshold, model, weights)


def minimal_polynomial(model: Model, weights: Any, output: str, x: Symbol = X) -> Poly:
    """The irreducible integer polynomial of one output, such as "component_recovery"."""
    if output not in OUTPUTS:
        raise ValueError(f"output: {describe(output)} is not one of {', '.join(OUTPUTS)}")
    return to_poly(getattr(rational.Solution(single_case(model, weights)), output).minimal_polynomial, x)

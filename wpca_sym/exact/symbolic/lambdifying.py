"""What `lambdify` writes for a result: a call to the engines, since no one formula holds everywhere."""

from typing import Any

from sympy import Expr, Piecewise, Symbol

from wpca_sym._algebra.jets import Jet
from wpca_sym.exact.symbolic_case import SymbolicCase
from wpca_sym.weights import OfVariance

_MODULE = "wpca_sym.engines.lambdified"


def code_for_engines(
    printer: Any, function: str, case: SymbolicCase, field: str | int, *steps: Symbol
) -> str:
    """Each entry is passed as its derivatives with respect to the steps, its value first."""
    printer.module_imports[_MODULE].update([function, "sum_of_terms"])

    def number(value: Expr) -> str:
        if value.is_Add:
            return f"sum_of_terms({', '.join(map(printer._print, value.args))})"
        return printer._print(value)

    def entry(value: Expr) -> str:
        return f"[{', '.join(map(number, Jet.of(value, steps).coefficients))}]"

    def entries(values: tuple[Expr, ...]) -> str:
        return f"[{', '.join(map(entry, values))}]"

    if isinstance(case.weighting, OfVariance):
        case = case.with_weights(_weights_everywhere(case))
    weights = entries(case.given_weights) if case.given_weights else repr(case.weighting.name)
    parameters = (
        entries((case.samples_per_dimension, case.signal_variance)),
        entries(case.proportions),
        entries(case.noise_variances),
    )
    return f"{function}({field!r}, {', '.join(parameters)}, {weights})"


def _weights_everywhere(case: SymbolicCase) -> list[Expr]:
    """A function's scaled weights, with its limit where a group turns out to be free of noise."""
    weighting, weights = case.weighting, case.weights
    if weighting.prefers_noise_free:
        clean = [Piecewise((0, v > 0), (1, True)) for v in case.noise_variances]
        has_clean = sum(p * flag for p, flag in zip(case.proportions, clean, strict=True)) > 0
        weights = [
            Piecewise(
                (flag, has_clean),
                (weighting.weight(abs(v) + flag, case.signal_variance), True),
            )
            for v, flag in zip(case.noise_variances, clean, strict=True)
        ]
    total = sum(p * w for p, w in zip(case.proportions, weights, strict=True))
    return [weight / total for weight in weights]

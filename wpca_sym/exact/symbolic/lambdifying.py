"""What `lambdify` writes for a result: a call to the engines, since no one formula holds everywhere."""

from collections.abc import Sequence

import sympy
from sympy import Expr, Piecewise, Symbol
from sympy.printing.printer import Printer

from wpca_sym._algebra.jets import Jet
from wpca_sym.exact.symbolic_case import SymbolicCase
from wpca_sym.weights import OfVariance

_MODULE = "wpca_sym.engines.lambdified"


def code_for_engines(
    printer: Printer, function: str, case: SymbolicCase, field: str | int, *steps: Symbol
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
        case = case.with_weights(_weights_everywhere(case, steps))
    weights = entries(case.given_weights) if case.given_weights else repr(case.weighting.name)
    parameters = (
        entries((case.samples_per_dimension, case.signal_variance)),
        entries(case.proportions),
        entries(case.noise_variances),
    )
    return f"{function}({field!r}, {', '.join(parameters)}, {weights})"


def _weights_everywhere(case: SymbolicCase, steps: Sequence[Symbol]) -> list[Expr]:
    """A function's scaled weights, with its limit where a group turns out to be free of noise."""
    variances = list(case.noise_variances)
    if not case.weighting.prefers_noise_free:
        weights = _without_overflow(case, variances, steps)
    else:
        is_clean = [Piecewise((0, v > 0), (1, True)) for v in variances]
        has_clean = sum(p * flag for p, flag in zip(case.proportions, is_clean, strict=True)) > 0
        # NumPy evaluates both pieces, so a variance of 0 is replaced by 1 in the one that is not used.
        noisy = _without_overflow(
            case, [abs(v) + flag for v, flag in zip(variances, is_clean, strict=True)], steps
        )
        weights = [Piecewise((flag, has_clean), (w, True)) for flag, w in zip(is_clean, noisy, strict=True)]
    total = sum(p * w for p, w in zip(case.proportions, weights, strict=True))
    return [weight / total for weight in weights]


def _without_overflow(case: SymbolicCase, variances: list[Expr], steps: Sequence[Symbol]) -> list[Expr]:
    """The function's weights, up to a factor. For a power vᵉ that factor makes the largest of them 1."""
    v = sympy.Dummy(positive=True)
    base, exponent = sympy.S(case.weighting.weight(v, case.signal_variance)).as_base_exp()
    if base != v:
        return [case.weighting.weight(variance, case.signal_variance) for variance in variances]
    smallest, largest = (extreme(*variances, evaluate=False) for extreme in (sympy.Min, sympy.Max))
    unit = Piecewise((smallest, exponent < 0), (largest, True)).xreplace(dict.fromkeys(steps, 0))
    return [sympy.Pow(variance / unit, exponent, evaluate=False) for variance in variances]

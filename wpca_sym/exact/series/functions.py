"""The series for weights that are a function f of the noise variance, where ε moves the variances.

The function enters through its Taylor coefficients f_j alone. Up to a factor that all groups share,

    "low_noise":      f(ε v) = vᵐ (1 + f₁ ε v + f₂ (ε v)² + …),
    "similar_noise":  f(v₀ (1 + ε z)) = 1 + f₁ ε z + f₂ (ε z)² + ….
"""

from collections.abc import Callable

import sympy
from sympy import Expr

from wpca_sym.exact.series import regimes
from wpca_sym.exact.series.regimes import GeneralSeries, mean

_x = sympy.Dummy("v", positive=True)


def function_series(regime: str, order: int, function: Callable[[Expr], Expr]) -> GeneralSeries:
    formula = function(_x)
    if formula.rewrite(sympy.Piecewise).has(sympy.Piecewise, sympy.floor, sympy.ceiling):
        raise ValueError(
            f"weights: {regime!r} needs a smooth function, without cases; give the one that applies"
        )
    names = regimes.taylor_names(order)
    if regime == "low_noise":
        power, terms = _about_zero(formula, order)
        series = regimes.low_noise_function(order, power)
    else:
        terms = [(_x**j * formula.diff(_x, j) / formula).subs(_x, mean) / sympy.factorial(j) for j in names]
        series = regimes.similar_noise(order, "function")
    return series._replace(taylor=tuple(zip(names.values(), map(sympy.factor, terms), strict=True)))


def _about_zero(formula: Expr, order: int) -> tuple[Expr, list[Expr]]:
    """m, and f₁, f₂ and so on."""
    try:
        factor, power = formula.leadterm(_x)
        series = sympy.series(formula / (factor * _x**power), _x, 0, order + 1).removeO().expand()
        is_regular = not factor.has(_x) and series.is_polynomial(_x)
    except (ValueError, NotImplementedError, sympy.PoleError):
        is_regular = False
    if not is_regular:
        raise ValueError(
            "weights: 'low_noise' needs a function that is a power of v times a power series in v"
        )
    if factor.is_negative:
        raise ValueError("weights: the function is negative for small noise variances")
    return power, [series.coeff(_x, j) for j in range(1, order + 1)]

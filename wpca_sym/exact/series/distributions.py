"""The series and the equation of the optimal recovery, when the noise variances follow a distribution."""

from dataclasses import replace

import sympy
from sympy import Expr

from wpca_sym import formulas
from wpca_sym._algebra.conversion import exact_floats
from wpca_sym.exact.identities.expectations import expect_sums, random_variable, support
from wpca_sym.exact.identities.sums import GroupSum, read_expression, varies
from wpca_sym.exact.series.regimes import SeriesSymbol, alpha, c, p, signal, v
from wpca_sym.exact.series.result import RecoverySeries


def optimal_recovery_equation(
    recovery: Expr, samples_per_dimension: Expr, signal_variance: Expr, noise_variance: Expr | None = None
) -> sympy.Eq:
    """The equation whose root between 0 and 1 is the recovery under optimal weights. Without one that is 0.

    Args:
        recovery: a number or a symbol, like the next two. Positive symbols give the shortest result.
        samples_per_dimension: c.
        signal_variance: λ.
        noise_variance: a `sympy.stats` variable that the noise variances follow. By default the equation
            is in a `GroupSum`, and holds for any groups.

    >>> from sympy.stats import Uniform
    >>> R = sympy.Symbol("R", positive=True)
    >>> equation = optimal_recovery_equation(R, 2, 9, Uniform("V", 1, 4))
    >>> sympy.nsolve(equation, R, 0.5)
    0.86771...
    """
    arguments = {
        "recovery": recovery,
        "samples_per_dimension": samples_per_dimension,
        "signal_variance": signal_variance,
    }
    R, samples, variance = (exact_floats(read_expression(value, name)) for name, value in arguments.items())
    total = samples * GroupSum(sympy.factor(p * formulas.sample_value(v / variance, R)))
    if noise_variance is not None:
        total = expect_sums(total, {v: _read_variance(noise_variance)})
    return sympy.Eq(total, 1, evaluate=False)


def under_distribution(series: RecoverySeries, weight: Expr, noise_variance: Expr) -> RecoverySeries:
    """A general series with its sums as expectations. The conditions gain whatever those need."""
    variance, conditions = _read_variance(noise_variance), []

    def provided(*pieces: sympy.Tuple) -> Expr:
        if pieces[-1].cond is sympy.true:
            return sympy.Piecewise(*pieces)
        conditions.extend(sympy.And.make_args(pieces[0].cond))
        return pieces[0].expr

    def expected(expression: Expr) -> Expr:
        return expect_sums(expression, {v: variance}).replace(sympy.Piecewise, provided)

    poles = _at_ends(weight * v, variance)
    if any(pole.has(sympy.oo, sympy.Limit) for pole in poles):
        if series.regime == "near_threshold":
            raise ValueError(
                "'near_threshold' needs a bound on weight × noise variance, and none can be proved here. "
                "Without one the threshold grows with the data: Model.from_distribution gives it at your size"
            )
        # β exceeds c λ if Σ p w = 1. No sample's pole may overtake it.
        conditions.append(SeriesSymbol("largest_pole", positive=True) < c * signal)
    definitions = {name: expected(value) for name, value in series.definitions.items()}
    for condition in series.conditions:
        if varies(condition):  # α lies right of every pole
            conditions += [alpha > pole for pole in poles]
        else:
            conditions.append(condition.func(*map(expected, condition.args)))
    kept = tuple(dict.fromkeys(condition for condition in conditions if condition is not sympy.true))
    return replace(series, definitions=definitions, conditions=kept)


def _read_variance(noise_variance: Expr) -> Expr:
    variance = exact_floats(read_expression(noise_variance, "noise_variance"))
    if any(end.is_extended_negative for end in _at_ends(v, variance)):
        raise ValueError(f"noise_variance: {variance} can be negative")
    return variance


def _at_ends(function: Expr, variance: Expr) -> list[Expr]:
    """The limits of a function of v at the ends of its distribution."""
    variable, x = random_variable(variance, "noise_variance"), sympy.Dummy(positive=True)
    function = function.xreplace({v: variance}).xreplace({variable: x})

    def limit(end: Expr, side: str) -> Expr:
        try:
            return sympy.limit(function, x, end, side)
        except NotImplementedError:  # it depends on a symbol's sign
            return sympy.Limit(function, x, end, side)

    return [limit(end, side) for end, side in zip(support(variable), "+-", strict=True)]

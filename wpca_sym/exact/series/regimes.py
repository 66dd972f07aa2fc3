"""The general series of each regime, in named sums over the groups."""

from functools import cache
from typing import Literal, NamedTuple

import sympy

from wpca_sym import formulas
from wpca_sym._algebra.rational_functions import Field, Ratio
from wpca_sym.exact.identities.sums import GroupSum, per_group
from wpca_sym.exact.series.moments import EPSILON, Moments
from wpca_sym.exact.series.truncated import Truncated, find_root


class SeriesSymbol(sympy.Symbol):
    """A symbol that a series defines. It never equals a user's symbol of the same name."""

    __slots__ = ()


c, signal = sympy.symbols("c lambda", positive=True)
k = sympy.Symbol("k", real=True)
p, v, w = per_group("p v w", positive=True)
alpha, critical, mean = sympy.symbols("alpha lambda_c v_0", cls=SeriesSymbol, positive=True)


class GeneralSeries(NamedTuple):
    """A series before any values are put in."""

    field: Field
    coefficients: list[Ratio]
    epsilon: sympy.Expr
    definitions: dict[sympy.Symbol, sympy.Expr]
    """Each may use those before it."""
    conditions: tuple[sympy.Basic, ...] = ()
    taylor: tuple[tuple[sympy.Symbol, sympy.Expr], ...] = ()
    """A weight function's Taylor coefficients. Unlike the definitions, they may hold the user's symbols."""


def taylor_names(order: int) -> dict[int, sympy.Symbol]:
    return {j: SeriesSymbol(f"f_{j}") for j in range(1, order + 1)}


@cache
def many_samples(order: int) -> GeneralSeries:
    """ε = 1/c. The weights are scaled by ε, which changes no recovery and keeps β finite."""
    moments, definitions = _weighted_moments(order, order + 1)
    term = formulas.term(1 / EPSILON, p, v, signal, EPSILON * w)
    return GeneralSeries(moments.field, moments.recovery(term, signal), 1 / c, definitions)


@cache
def low_noise(order: int) -> GeneralSeries:
    """The noise variances are ε v."""
    moments, definitions = _weighted_moments(order, order)
    term = formulas.term(c, p, EPSILON * v, signal, w)
    return GeneralSeries(moments.field, moments.recovery(term, c * signal), sympy.S.One, definitions)


@cache
def low_noise_optimal(order: int) -> GeneralSeries:
    """The same, with weights that are optimal at each ε."""
    names = {p / v: SeriesSymbol("h"), **{p * v**j: SeriesSymbol(f"s_{j}") for j in range(1, order)}}
    moments = Moments(order, {p: 1, **names}, [c, signal])
    weight = EPSILON * formulas.optimal_weight(EPSILON * v, 1, signal) / (signal + 1)
    term = formulas.term(c, p, EPSILON * v, signal, weight)
    definitions = {name: GroupSum(product) for product, name in names.items()}
    return GeneralSeries(moments.field, moments.recovery(term, c * names[p / v]), sympy.S.One, definitions)


@cache
def low_noise_function(order: int, power: sympy.Expr) -> GeneralSeries:
    """The same, with the weights v^power (1 + Σ f_j (ε v)ʲ)."""
    leading = v**power if power.is_Integer else w  # whole powers make many of the sums coincide
    products = (p * leading**i * v**j for j in range(order + 1) for i in range(1, j + 2))
    names = {product: SeriesSymbol(f"s_{n}") for n, product in enumerate(dict.fromkeys(products))}
    taylor = taylor_names(order)
    moments = Moments(order, names, [c, signal, v, *taylor.values()])
    weight = leading * (1 + sum(name * (EPSILON * v) ** j for j, name in taylor.items()))
    term = formulas.term(c, p, EPSILON * v, signal, weight)
    definitions = {name: GroupSum(product.subs(w, v**power)) for product, name in names.items()}
    recovery = moments.recovery(term, c * signal * names[p * leading])
    return GeneralSeries(moments.field, recovery, sympy.S.One, definitions)


@cache
def near_threshold(order: int) -> GeneralSeries:
    """λ = λ_c (1 + ε). In units of α, a group lies at a distance 1/y from it.

    Its shares of the sums in A(α) and B(α) are `edge` and `bump`. Both add up to 1 at the threshold.
    """
    edge, bump, y = per_group("edge bump y")
    distance = alpha - w * v
    definitions = {critical: 1 / (c * GroupSum(p * w / distance))}
    sums = {edge: 1, bump: 1}
    for j in range(1, order + 2):
        sums[bump * y**j] = name = SeriesSymbol(f"b_{j}")
        definitions[name] = c * critical * alpha**j * GroupSum(p * w / distance ** (j + 1))
    for j in range(1, order + 1):
        sums[edge * y**j] = name = SeriesSymbol(f"e_{j}")
        definitions[name] = c * alpha**j * GroupSum(p * (w * v) ** 2 / distance ** (j + 2))
    moments = Moments(order, sums, [])
    term = formulas.Term(1 - 1 / y, edge / y**2, (1 + EPSILON) * bump / y, 0)
    conditions = sympy.Eq(c * GroupSum(p * (w * v / distance) ** 2), 1, evaluate=False), alpha > w * v
    return GeneralSeries(
        moments.field, moments.recovery(term, 1), signal / critical - 1, definitions, conditions
    )


@cache
def near_threshold_optimal(order: int) -> GeneralSeries:
    """The same, with weights that are optimal at each λ.

    The recovery R solves Σ c p × `sample_value`(v/λ, R) = 1. Here t = λ_c/v, and `share` is c p t².
    """
    share, t = per_group("share t")
    names = {j: SeriesSymbol(f"t_{j}") for j in range(1, order + 1)}
    moments = Moments(order, {share: 1, **{share * t**j: name for j, name in names.items()}}, [t])
    samples, noise_to_signal = map(moments.expand, (share / t**2, 1 / (t * (1 + EPSILON))))

    def residual(R: Truncated) -> Truncated:
        return 1 - moments.total(samples * formulas.sample_value(noise_to_signal, R))

    recovery = find_root(residual, moments.read(0), moments.length)
    definitions = {critical: 1 / sympy.sqrt(c * GroupSum(p / v**2))}
    definitions |= {name: c * critical ** (j + 2) * GroupSum(p / v ** (j + 2)) for j, name in names.items()}
    return GeneralSeries(moments.field, recovery.terms, signal / critical - 1, definitions)


@cache
def similar_noise(order: int, weights: Literal["optimal", "power", "function"]) -> GeneralSeries:
    """The noise variances are v_0 (1 + ε z), where v_0 is their mean.

    The weights are optimal, the power v^(−k), or the function 1 + Σ f_j (ε z)ʲ.
    """
    z = per_group("z")
    taylor = taylor_names(order if weights == "function" else 0)
    names = {j: SeriesSymbol(f"z_{j}") for j in range(2, order + 1)}
    sums = {p: 1, p * z: 0, **{p * z**j: name for j, name in names.items()}}
    moments = Moments(order, sums, [c, signal, k, mean, *taylor.values()])
    variance = mean * (1 + EPSILON * z)
    if weights == "optimal":
        weight = moments.expand(formulas.optimal_weight(variance, mean, signal))
    elif weights == "function":
        weight = moments.expand(1 + sum(name * (EPSILON * z) ** j for j, name in taylor.items()))
    else:
        weight = Truncated(
            moments.read(sympy.ff(-k, j) * z**j / sympy.factorial(j)) for j in range(order + 1)
        )
    term = formulas.term(*map(moments.expand, (c, p, variance, signal)), weight)  # type: ignore[call-arg]
    definitions = {mean: GroupSum(p * v)} | {
        name: GroupSum(p * (v / mean - 1) ** j) for j, name in names.items()
    }
    recovery = moments.recovery(term, mean + c * signal)
    return GeneralSeries(moments.field, recovery, sympy.S.One, definitions, (c * signal**2 > mean**2,))


def _weighted_moments(order: int, highest_pole_power: int) -> tuple[Moments, dict[sympy.Symbol, sympy.Expr]]:
    """The moments of the poles, for weights that are scaled to Σ p w = 1."""
    total = SeriesSymbol("W", positive=True)
    names = {p * w * (w * v) ** j: SeriesSymbol(f"m_{j}") for j in range(1, order + 1)}
    names |= {p * (w * v) ** j: SeriesSymbol(f"n_{j}") for j in range(2, highest_pole_power + 1)}
    definitions = {total: GroupSum(p * w)}
    definitions |= {name: GroupSum(term) / total ** term.as_powers_dict()[w] for term, name in names.items()}
    return Moments(order, {p * w: 1, **names}, [c, signal, v]), definitions

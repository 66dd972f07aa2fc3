"""The first part of an exported program: from a model's entries to its poles a = w v.

A symbol may be 0 at run time, so the program itself tests for empty groups and for groups without noise.
"""

from typing import NamedTuple

import sympy
from sympy import Expr

from wpca_sym import formulas
from wpca_sym._algebra.poles import merge_poles
from wpca_sym._algebra.zeros import extreme
from wpca_sym.exact.export.statements import ONE, ZERO, Builder, dot, greater
from wpca_sym.exact.symbolic_case import SymbolicCase
from wpca_sym.weights import CLEANEST, INVERSE_VARIANCE, OPTIMAL, OfVariance, Weighting


class Poles(NamedTuple):
    """Each list has an entry for each pole. A pole without weight may hold any finite values."""

    top: Expr
    """The largest pole."""
    values: list[Expr]
    gaps: list[Expr]
    """top − a"""
    shares: list[Expr]
    """Σ p, over the groups that share the pole."""
    weights: list[Expr]
    """Σ p w"""


def write_poles(code: Builder, case: SymbolicCase, signal: Expr) -> Poles:
    p, v = code.let_each("p", case.proportions), code.let_each("v", case.noise_variances)
    if case.weighting in (INVERSE_VARIANCE, OPTIMAL, CLEANEST):
        return _for_named_weighting(code, p, v, signal, case.weighting)
    if isinstance(case.weighting, OfVariance):
        return _for_weights(code, p, v, _weights_of_variance(code, p, v, case.weighting))
    return _for_weights(code, p, v, code.let_each("w", case.weights))


def _for_weights(code: Builder, p: list[Expr], v: list[Expr], w: list[Expr]) -> Poles:
    groups = ((w * v, p, p * w) for p, v, w in zip(p, v, w, strict=True) if 0 not in (p, w))
    values, shares, weights = map(list, zip(*merge_poles(groups), strict=True))
    shares = code.let_each("share", shares)
    values = [  # an empty group must not give the largest pole
        code.let(f"a{n}", value, greater(share) if len(shares) > 1 else sympy.true)
        for n, (value, share) in enumerate(zip(values, shares, strict=True), 1)
    ]
    top = code.let("top", extreme(sympy.Max, values))
    gaps = code.let_each("gap", (top - value for value in values))
    return Poles(top, values, gaps, shares, code.let_each("pw", weights))


def _for_named_weighting(
    code: Builder, p: list[Expr], v: list[Expr], signal: Expr, weighting: Weighting
) -> Poles:
    """The cleanest non-empty group gets the weight 1, which makes its variance v₀ the largest pole.

    Cleanest-only and inverse-variance weights have no other pole. Optimal weights are the inverse-variance
    ones times (λ + v₀)/(λ + v), so their gaps are v₀ (v − v₀)/(λ + v), which has no cancellation.
    """
    top = _least_variance(code, p, v)
    groups = [(share, variance) for share, variance in zip(p, v, strict=True) if share != 0]
    shares, weights, values, gaps = [], [], [], []
    for n, (share, variance) in enumerate(groups, 1):
        is_noisier = greater(variance, top) if variance != 0 else sympy.false
        if weighting == CLEANEST:
            share *= code.let(f"w{n}", ZERO, is_noisier, ONE)
            weight = ONE
        else:
            weight = code.let(f"u{n}", formulas.inverse_variance_weight(variance, top), is_noisier, ONE)
        if weighting == OPTIMAL:
            ratio = code.let(f"ratio{n}", (signal + top) / (signal + variance), is_noisier, ONE)
            weight *= ratio
            values.append(top * ratio)
            gaps.append(top * code.let(f"drop{n}", (variance - top) / (signal + variance), is_noisier))
        shares.append(share)
        weights.append(share * weight)
    if weighting != OPTIMAL:
        values, gaps, shares, weights = [top], [ZERO], [sympy.Add(*shares)], [sympy.Add(*weights)]
    return Poles(top, *map(code.let_each, ("a", "gap", "share", "pw"), (values, gaps, shares, weights)))


def _least_variance(code: Builder, p: list[Expr], v: list[Expr]) -> Expr:
    """Of the non-empty groups."""
    groups = [(n, *group) for n, group in enumerate(zip(p, v, strict=True), 1) if group[0] != 0]
    present = [code.let(f"present{n}", v, greater(p), sympy.oo) for n, p, v in groups]
    return code.let("v_least", extreme(sympy.Min, present) if len(groups) > 1 else groups[0][2])


def _weights_of_variance(code: Builder, p: list[Expr], v: list[Expr], weighting: OfVariance) -> list[Expr]:
    """A weighting's own formula, or its limit if a group turns out to be free of noise."""
    weights = _relative_weights(code, p, v, weighting)
    if not weighting.prefers_noise_free:
        return weights
    all_noisy = greater(_least_variance(code, p, v))
    limits = [code.let(f"clean{n}", ZERO, greater(x), ONE) for n, x in enumerate(v, 1)]
    pairs = enumerate(zip(weights, limits, strict=True), 1)
    return [code.let(f"w{n}", weight, all_noisy, limit) for n, (weight, limit) in pairs]


def _relative_weights(code: Builder, p: list[Expr], v: list[Expr], weighting: OfVariance) -> list[Expr]:
    """Each weight over the largest, factor by factor: (v/v₀)⁻ᵏ is in range where v⁻ᵏ is not.

    The weight is written as exp(rate) Π baseʲ, where only the rate and the bases depend on v. A first pass
    finds the heaviest group by its logarithm, and a second divides by that group's factors.
    """
    x = sympy.Dummy()
    factors = [factor.as_base_exp() for factor in sympy.Mul.make_args(weighting.function(x))]
    powers = [(base, exponent) for base, exponent in factors if not exponent.has(x)]
    growth = sympy.Add(*(exponent * sympy.log(base) for base, exponent in factors if exponent.has(x)))

    groups = []
    heaviest = [-sympy.oo, ZERO, *[ONE] * len(powers)]  # its logarithm, rate and bases
    for n, (share, variance) in enumerate(zip(p, v, strict=True), 1):
        if weighting.prefers_noise_free:
            share = code.let(f"noisy{n}", share, greater(variance))
        is_used = greater(share)
        rate = code.let(f"rate{n}", growth.subs(x, variance), is_used)
        bases = [code.let(f"base{n}", base.subs(x, variance), is_used, ONE) for base, _ in powers]
        units = [code.let(f"unit{n}", base, greater(base), ONE) for base in bases]
        logarithm = rate + dot(map(sympy.log, units), (exponent for _, exponent in powers))
        size = code.let(f"log_w{n}", logarithm, is_used, -sympy.oo)
        is_heavier = sympy.Gt(size, heaviest[0], evaluate=not (size - heaviest[0]).free_symbols)
        pairs = zip([size, rate, *units], heaviest, strict=True)
        heaviest = [code.let("heaviest", new, is_heavier, old) for new, old in pairs]
        groups.append((is_used, rate, bases))

    _, top_rate, *top_units = heaviest
    weights = []
    for n, (is_used, rate, bases) in enumerate(groups, 1):
        weight = sympy.exp(rate - top_rate)
        for base, unit, (_, exponent) in zip(bases, top_units, powers, strict=True):
            side = -1 if exponent.is_negative else 1  # SymPy would print 1/x²⁰, which overflows first
            weight *= code.let(f"relative{n}", (base / unit) ** side) ** (side * exponent)
        weights.append(code.let(f"f{n}", weight, is_used))
    return weights

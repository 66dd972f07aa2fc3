"""Choose the general series for a regime and a weighting, and put a model's values into it."""

import sympy
from flint import fmpz_poly
from sympy import Expr, Symbol

from wpca_sym._algebra.balls import to_flint
from wpca_sym._algebra.largest_root import LargestRoot
from wpca_sym._algebra.rational_functions import Ratio, as_radical
from wpca_sym._algebra.real_root import RealRoot
from wpca_sym._algebra.zeros import sign
from wpca_sym._support.scalars import as_exact, describe, read_choice, read_whole
from wpca_sym.cases import Case, single_case
from wpca_sym.exact.functions import merged_terms
from wpca_sym.exact.identities.sums import GroupSum, read_expression, varies, write_out_sums
from wpca_sym.exact.series import regimes
from wpca_sym.exact.series.distributions import under_distribution
from wpca_sym.exact.series.functions import function_series
from wpca_sym.exact.series.regimes import GeneralSeries, alpha, c, k, mean, p, signal, v, w
from wpca_sym.exact.series.result import RecoverySeries
from wpca_sym.exact.symbolic.definitions import needed_by, write_out_names
from wpca_sym.model import Model
from wpca_sym.weights import CLEANEST, OPTIMAL, UNIFORM, OfVariance, Weighting, Weights, read_weighting

REGIMES = ("many_samples", "low_noise", "near_threshold", "similar_noise")
MAX_ORDER = 12
MAX_DIGITS = 200_000
"""A bound on the order times the digits of a model's numbers, which is about how long the results get."""

_MAX_RADICAND_BITS = 200


def recovery_series(
    regime: str,
    model: Model | None = None,
    weights: Weights | None = None,
    *,
    order: int = 2,
    weight_exponent: Expr | float | None = None,
    noise_variance: Expr | None = None,
) -> RecoverySeries:
    """The component recovery in powers of a small number ε, up to and including ε**order.

    Args:
        regime: "many_samples" has c = 1/ε, "low_noise" multiplies each noise variance by ε, "near_threshold"
            has λ = λ_c (1 + ε), and "similar_noise" multiplies by ε each variance's distance from their mean.
        model: one set of parameters, which may be symbols. Without it the series holds for any groups.
        weights: as for `predict`. A name or a function follows the parameters as ε changes, and numbers stay
            fixed. Without a model, the default is any weights w, or v**-k for "similar_noise".
        order: from 0 to 12.
        weight_exponent: a number or symbol k, to use the weights v**-k in place of `weights`.
        noise_variance: in place of a model, a `sympy.stats` variable that the noise variances follow.

    >>> from sympy.stats import Uniform
    >>> series = recovery_series("low_noise", weights="optimal", order=1, noise_variance=Uniform("V", 1, 4))
    >>> series.polynomial(sympy.Symbol("e"))
    1 - 3*e/(c*lambda*log(4))
    """
    read_choice(regime, "regime", REGIMES)
    order = read_whole(order, "order", 0, MAX_ORDER)
    weighting = None if weights is None else read_weighting(weights)
    exponent = _read_exponent(weighting, weight_exponent)
    is_known = weighting in (None, OPTIMAL) or exponent is not None or isinstance(weighting, OfVariance)
    if not is_known and regime == "similar_noise":
        raise ValueError(
            f"weights: {regime!r} needs weights that become equal with the variances; "
            "use 'uniform', 'inverse_variance', 'optimal' or a function of the variance"
        )
    if model is None:
        if not is_known:
            raise ValueError(
                "weights: without a model, use 'uniform', 'inverse_variance', 'optimal', a function or None"
            )
        if function := _function_to_expand(regime, weighting, exponent):
            expansion = function_series(regime, order, function.in_symbols([]).function)
            # The function's own poles move with ε, so those of equal weights decide on the conditions.
            return _general(regime, expansion, UNIFORM, None, noise_variance)
        expansion = _expansion(regime, order, weighting == OPTIMAL)
        return _general(regime, expansion, weighting, exponent, noise_variance)
    if noise_variance is not None:
        raise TypeError("give either a model or noise_variance, not both")
    if not isinstance(model, Model):
        raise TypeError(f"model: {describe(model)} is not a Model")
    if weighting is None and exponent is None:
        raise TypeError("a model needs weights or weight_exponent")
    return _for_model(regime, order, model, weighting, exponent)


def _read_exponent(weighting: Weighting | None, weight_exponent: Expr | float | None) -> Expr | None:
    """The k for which the weights are v**-k, if there is one."""
    if weight_exponent is None:
        if weighting is None or weighting == CLEANEST or not weighting.is_scaled:
            return None
        variance = sympy.Dummy(positive=True)
        try:
            weight = sympy.S(weighting.weight(variance, signal))
        except TypeError:  # a function that takes only numbers
            return None
        exponent = sympy.cancel(-variance * weight.diff(variance) / weight)
        return None if exponent.has(variance) else exponent
    if weighting is not None:
        raise TypeError("give either weights or weight_exponent, not both")
    exponent = read_expression(weight_exponent, "weight_exponent")
    if exponent.is_real is False or exponent is sympy.nan:
        raise ValueError(f"weight_exponent: {describe(weight_exponent)} is not a finite real number")
    if varies(exponent):
        raise ValueError(f"weight_exponent: {describe(weight_exponent)} must be the same in all groups")
    exponent = sympy.S(as_exact(float(exponent))) if exponent.is_Float else exponent
    if exponent.is_Rational and max(abs(exponent.p), exponent.q) > 1000:
        raise ValueError(
            f"weight_exponent: {describe(weight_exponent)} has a numerator or denominator past 1000; "
            "round it, or give a fraction such as sympy.Rational(1, 3)"
        )
    return exponent


def _function_to_expand(regime: str, weighting: Weighting | None, exponent: Expr | None) -> OfVariance | None:
    """A function whose weights change with ε, by more than a common factor."""
    if isinstance(weighting, OfVariance) and exponent is None and regime in ("low_noise", "similar_noise"):
        return weighting
    return None


def _expansion(regime: str, order: int, optimal: bool) -> GeneralSeries:
    if regime == "many_samples":
        return regimes.many_samples(order)
    if regime == "low_noise":
        return (regimes.low_noise_optimal if optimal else regimes.low_noise)(order)
    if regime == "near_threshold":
        return (regimes.near_threshold_optimal if optimal else regimes.near_threshold)(order)
    return regimes.similar_noise(order, "optimal" if optimal else "power")


def _general(
    regime: str,
    expansion: GeneralSeries,
    weighting: Weighting | None,
    exponent: Expr | None,
    noise_variance: Expr | None,
) -> RecoverySeries:
    values = {} if exponent is None else {k: exponent, w: v**-exponent}
    if weighting is not None and exponent is None:
        values[w] = weighting.weight(v, signal)
    if regime == "similar_noise" or (regime, weighting) == ("low_noise", OPTIMAL):
        expansion = expansion._replace(conditions=(*expansion.conditions, sympy.Eq(GroupSum(p), 1)))
    definitions = {name: value.xreplace(values) for name, value in expansion.definitions.items()}
    series = _result(regime, expansion, values, definitions)
    if noise_variance is None:
        return series
    if w not in values and regime != "similar_noise":
        raise TypeError("noise_variance needs weights or weight_exponent")
    return under_distribution(series, values.get(w, v**-k), noise_variance)


def _for_model(
    regime: str, order: int, model: Model, weighting: Weighting | None, exponent: Expr | None
) -> RecoverySeries:
    # In "similar_noise" the weights are a function of ε, and every non-empty group counts.
    case = single_case(model, "uniform" if weighting is None or regime == "similar_noise" else weighting)
    function = _function_to_expand(regime, weighting, exponent)
    if function and regime == "low_noise":
        # A weight that is 0 at ε = 1 need not stay so. Only noise-free groups can shut the others out.
        case = single_case(model, "inverse_variance" if function.prefers_noise_free else "uniform")
    if weighting is None and regime != "similar_noise":
        case = case.with_weights(_power_weights(case, exponent))
    columns = zip(*case.weighted_groups(), strict=True)
    groups = {symbol: list(map(sympy.S, column)) for symbol, column in zip((p, v, w), columns, strict=True)}
    values = {c: sympy.S(case.samples_per_dimension), signal: sympy.S(case.signal_variance)}
    _check_size(order, [*values.values(), *groups[p], *groups[v], *groups[w]])

    noisy = any(variance != 0 for variance in groups[v])
    if not noisy and regime in ("near_threshold", "similar_noise"):
        raise ValueError(f"{regime!r} needs noise, but the weighted groups have none")
    if function and noisy:
        expansion = function_series(regime, order, function.in_symbols(case.noise_variances).function)
    else:
        expansion = _expansion(regime, order, noisy and weighting == OPTIMAL)
    if regime in ("low_noise", "similar_noise"):
        # These series take Σ p = 1 exactly, and only the products c p matter.
        total = sympy.cancel(sympy.Add(*groups[p]))
        groups[p], values[c] = [share / total for share in groups[p]], values[c] * total

    definitions: dict[Symbol, Expr] = {}
    if regime != "near_threshold":
        expansion = expansion._replace(
            conditions=(*expansion.conditions, sympy.Gt(signal, 0, evaluate=False))
        )
    elif expansion.conditions:  # they only say what α is
        expansion = expansion._replace(conditions=())
        terms = merged_terms(case)
        root = LargestRoot([term.edge_mass for term in terms], [term.pole for term in terms], 2)
        (values if root.is_Rational else definitions)[alpha] = root
    for name, definition in expansion.definitions.items():
        if any(map(as_radical, definition.atoms(sympy.Pow))):
            value = _square_root(write_out_sums((definition**2).xreplace(values), groups))
        else:
            value = write_out_sums(definition.xreplace(values), groups)
        (values if value.is_Rational else definitions)[name] = value
    return _result(regime, expansion, values if exponent is None else {**values, k: exponent}, definitions)


def _square_root(square: Expr) -> Expr:
    # SymPy looks for square factors, which is slow for long numbers and can overflow.
    if square.is_Rational and (square.p * square.q).bit_length() > _MAX_RADICAND_BITS:
        root, is_exact = sympy.integer_nthroot(square.p * square.q, 2)
        if is_exact:
            return sympy.Rational(root, square.q)
        return RealRoot.of(fmpz_poly([-square.p, 0, square.q]), 1)
    return sympy.sqrt(square)


def _power_weights(case: Case, exponent: Expr) -> list[Expr]:
    groups = list(zip(case.proportions, case.noise_variances, strict=True))
    if any(share != 0 and variance == 0 for share, variance in groups):
        raise ValueError("weight_exponent needs positive noise_variances; give weights instead")
    return [sympy.S(variance) ** -exponent if share != 0 else sympy.S.Zero for share, variance in groups]


def _check_size(order: int, numbers: list[Expr]) -> None:
    rationals = sympy.Tuple(1, *numbers).atoms(sympy.Rational)
    bits = sum(q.bit_length() for q in {x.q for x in rationals}) + max(x.p.bit_length() for x in rationals)
    if (digits := (order + 1) * bits * 3 // 10) > MAX_DIGITS:
        raise ValueError(
            f"the exact coefficients would have about {digits:,} digits, and the limit is {MAX_DIGITS:,}; "
            "use a lower order, fewer groups or shorter numbers"
        )


def _result(
    regime: str, expansion: GeneralSeries, values: dict[Symbol, Expr], definitions: dict[Symbol, Expr]
) -> RecoverySeries:
    if regime == "similar_noise":
        on_threshold = sympy.Eq(*expansion.conditions[0].args)
        if _decided(on_threshold, values, definitions) is sympy.true:
            raise ValueError(
                "'similar_noise' has no power series here: equal variances would lie on the threshold"
            )
    for name, term in expansion.taylor:
        value = term.xreplace({mean: values.get(mean, mean)})
        if write_out_names(value, definitions).has(sympy.zoo, sympy.nan):
            raise ValueError("weights: the function must be positive and smooth at the mean noise variance")
        (values if value.is_Rational else definitions)[name] = value
    conditions = [_decided(condition, values, definitions) for condition in expansion.conditions]
    if sympy.false in conditions:
        coefficients, conditions = [sympy.S.Zero] * len(expansion.coefficients), []
    else:
        coefficients = _substituted(expansion, values)
    conditions = [condition for condition in conditions if condition is not sympy.true]
    epsilon = expansion.epsilon.xreplace(values)
    definitions = needed_by(sympy.Tuple(*coefficients, epsilon), definitions)
    return RecoverySeries(regime, tuple(coefficients), definitions, tuple(conditions), epsilon)


def _decided(
    condition: sympy.Basic, values: dict[Symbol, Expr], definitions: dict[Symbol, Expr]
) -> sympy.Basic:
    """The condition for these values, or true or false if it has no symbols."""
    left, right = (write_out_names(side.xreplace(values), definitions) for side in condition.args)
    if not (left - right).is_number:
        return condition.func(left, right)
    return condition.func(sign(left - right), 0)


def _substituted(expansion: GeneralSeries, values: dict[Symbol, Expr]) -> list[Expr]:
    # FLINT puts rational numbers in far faster than SymPy would.
    known = {index: values[g] for index, g in enumerate(expansion.field.generators) if g in values}
    numbers = {index: to_flint(x) for index, x in known.items() if x.is_Rational}
    ratios = (Ratio(x.numerator.subs(numbers), x.denominator.subs(numbers)) for x in expansion.coefficients)
    return [expansion.field.write(ratio).xreplace(values) for ratio in ratios]

"""Series for weights that are a function of the noise variance."""

from fractions import Fraction as F

import pytest
import sympy
from sympy.stats import Uniform

from tests.exact.test_series import MODEL, THREE_GROUPS, assert_error_has_the_next_order, fraction
from wpca_sym import precise
from wpca_sym.exact import recovery_series, write_out_sums
from wpca_sym.exact.series import REGIMES

t = sympy.Symbol("t", positive=True)


def decimals(series, values):
    return [float(series.written_out(term).subs(values).evalf(30)) for term in series.coefficients]


@pytest.mark.parametrize(
    "function", [lambda v: 1 / (v + 3), lambda v: 1 / v + 1 / v**2, lambda v: v / (1 + v)]
)
@pytest.mark.parametrize("regime", REGIMES)
def test_the_error_shrinks_with_the_next_power(regime, function):
    series = recovery_series(regime, MODEL, function, order=4)
    if regime == "near_threshold":
        weights = list(map(function, THREE_GROUPS["noise_variances"]))
        assert_error_has_the_next_order(series, THREE_GROUPS, weights)
    else:
        assert_error_has_the_next_order(series, THREE_GROUPS, lambda v: list(map(function, v)))


@pytest.mark.parametrize(
    ("function", "variances"),
    [
        (lambda v: v**-0.5 / (v + 0.5), [1, 2, 3]),
        (lambda v: sympy.exp(-v), [0, 2, 3]),
        (lambda v: (v - 2) ** 2, [1, 2, 3]),
        (lambda v: 1 / v + 1, [0, 2, 3]),
    ],
)
@pytest.mark.parametrize("regime", ["low_noise", "similar_noise"])
def test_precise_agrees_at_a_small_epsilon(regime, function, variances):
    model, epsilon = MODEL.replace(noise_variances=variances), F(1, 10**8)
    terms = recovery_series(regime, model, function, order=3).evalf(50)
    shares = THREE_GROUPS["proportions"]
    centre = 0 if regime == "low_noise" else sum(p * v for p, v in zip(shares, variances, strict=True))
    moved = model.replace(noise_variances=[centre + epsilon * (v - centre) for v in variances])
    recovery = fraction(precise.predict(moved, function, digits=50).component_recovery)
    assert abs(recovery - sum(F(str(term)) * epsilon**n for n, term in enumerate(terms))) < 1e4 * epsilon**4


@pytest.mark.parametrize("regime", REGIMES)
def test_a_symbol_stands_for_its_values(regime):
    series = recovery_series(regime, MODEL, lambda v: 1 / (v + t))
    number = recovery_series(regime, MODEL, lambda v: 1 / (v + 3))
    assert decimals(series, {t: 3}) == pytest.approx(decimals(number, {}), rel=1e-12)


@pytest.mark.parametrize("regime", ["many_samples", "low_noise", "similar_noise"])
def test_the_optimal_weights_as_a_function(regime):
    own = sympy.Symbol("c", positive=True)  # named like the series' own symbol
    series = recovery_series(regime, MODEL, lambda v: 1 / (v * (v + own)), order=3)
    named = recovery_series(regime, MODEL, "optimal", order=3)
    assert tuple(series.written_out(term).subs(own, 5) for term in series.coefficients) == named.coefficients


@pytest.mark.parametrize("regime", ["low_noise", "similar_noise"])
def test_without_a_model(regime):
    general = recovery_series(regime, weights=lambda v: 1 / (v + t))
    names, (c, p, v, signal) = general.symbols, THREE_GROUPS.values()
    term = write_out_sums(general.written_out(general.coefficients[2]), {names["p"]: p, names["v"]: v})
    expected = recovery_series(regime, MODEL, lambda v: 1 / (v + 3)).coefficients[2]
    assert term.subs({names["c"]: c, names["lambda"]: signal, t: 3}) == expected

    function, named = (
        recovery_series(regime, weights=weights, noise_variance=Uniform("V", 1, 4)).polynomial(1)
        for weights in (lambda v: 1 / (v * (v + 5)), "optimal")
    )
    values = {names["c"]: 2, names["lambda"]: 5}
    assert float(function.subs(values)) == pytest.approx(float(named.subs(values)), rel=1e-12)


@pytest.mark.parametrize(
    ("regime", "function", "message"),
    [
        ("low_noise", lambda v: 1 / (1 + sympy.sqrt(v)), "power series"),
        ("low_noise", lambda v: sympy.log(1 + 1 / v), "power series"),
        ("low_noise", lambda v: sympy.exp(-1 / v), "power series"),
        ("low_noise", lambda v: v - F(1, 4), "negative"),
        ("similar_noise", lambda v: 1 / sympy.Max(1, v), "smooth"),
        ("similar_noise", lambda v: (v - F(28, 15)) ** 2, "at the mean"),
        ("similar_noise", lambda v: 1 if v < 1 else 2, "takes a symbol"),
    ],
)
def test_a_function_without_a_series_is_refused(regime, function, message):
    with pytest.raises((ValueError, TypeError), match=message):
        recovery_series(regime, MODEL, function)

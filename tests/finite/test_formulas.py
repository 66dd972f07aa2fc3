"""The formulas in floats, to digits and exactly."""

import itertools
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import integrate, stats

from tests.finite.reference import long_form
from wpca_sym import Model, finite, precise

FIELDS = ("component_recovery", "component_recovery_std", "eigenvalue", "eigenvalue_std", "overlaps")
TALK = Model(
    samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=[25, 16]
)
CASES = [
    (2, [1], [1], 2, [1]),
    (1, [0.2, 0.8], [1, 4], 16, [1, 0.2]),
    (0.3, [0.3, 0.3, 0.4], [1, 2, 7], 12, [2, 1, 0.1]),
    (5, [0.5, 0.5], [0, 1e-9], 3, [1, 7]),
]


def model_of(c, p, v, signal):
    return Model(samples_per_dimension=c, proportions=p, noise_variances=v, signal_variance=signal)


@pytest.mark.parametrize(("distribution", "parts"), [("gaussian", 1), ("complex_gaussian", 2)])
@pytest.mark.parametrize(("c", "p", "v", "signal", "w"), CASES)
def test_digits_are_those_of_the_long_form(c, p, v, signal, w, distribution, parts):
    at = finite.predict(
        model_of(c, p, v, [signal, 3 * signal]), w, dimension=10**6, distribution=distribution, digits=30
    )
    eigenvalue_variance, recovery_variance, leak = long_form(c, p, v, signal, w, 3 * signal)
    with mpmath.workdps(40):
        n = round(c * 10**6)
        limit = precise.predict(model_of(c, p, v, signal), w)
        pairs = [
            (at.eigenvalue[0], limit.eigenvalue),
            (at.eigenvalue_std[0] ** 2, eigenvalue_variance / n / parts),
            (at.overlaps[0, 1], leak / n),
            (at.component_recovery[0], limit.component_recovery - leak / n),
            (at.component_recovery_std[0] ** 2, (recovery_variance / n + 2 * (leak / n) ** 2) / parts),
        ]
        assert max(abs(found / expected - 1) for found, expected in pairs) < 1e-29


@st.composite
def problems(draw):
    def spread(low, high):
        return st.floats(low, high).map(lambda exponent: 10**exponent)

    groups, unit = draw(st.integers(1, 5)), draw(spread(-100, 100))
    columns = {"min_size": groups, "max_size": groups}
    sizes = np.array(draw(st.lists(spread(-5, 0), **columns)))
    variances = unit * np.array(
        draw(st.lists(spread(-12, 2) | st.sampled_from([0, 1, 1 + 1e-12]), **columns))
    )
    given_weights = st.lists(spread(-6, 6), **columns)
    weights = draw(st.sampled_from(["uniform", "optimal", "inverse_variance", "cleanest"]) | given_weights)
    model = model_of(draw(spread(-2, 4)), sizes / sizes.sum(), variances, 1)
    floor = max(float(precise.threshold(model, weights).critical_signal_variance), unit * 1e-9)
    steps = draw(st.lists(spread(-3, 6), min_size=1, max_size=3))
    return model.replace(signal_variance=floor * np.cumprod(1 + np.array(steps))), weights


@given(problems())
def test_floats_are_held_to_the_digits(problem):
    try:
        proven = finite.predict(*problem, dimension=10**18, digits=20)
    except ValueError as error:
        assume("formulas do not hold" not in str(error))
        raise
    floats = finite.predict(*problem, dimension=10**18)
    for name in FIELDS:
        assert getattr(floats, name) == pytest.approx(getattr(proven, name).astype(float), rel=1e-9, abs=0)
    low, high = floats.quantile([0.001, 0.999])
    mean, reach = floats.component_recovery, 10 * floats.component_recovery_std + 1e-15
    assert np.all((mean - reach <= low) & (low <= high) & (high <= mean + reach))


@pytest.mark.parametrize(
    ("model", "weights"),
    [
        (TALK, "optimal"),
        (TALK, [3, 1]),
        (model_of(3, ["1/3"] * 3, [0, 1, 2], [20, 5]), "uniform"),
        (model_of(2, ["1/2"] * 2, [1, sympy.sqrt(2)], 9), "optimal"),
        (model_of(2, ["1/2"] * 2, [1, 3], 3 * sympy.pi), "uniform"),
        (model_of(2, [1], [0], 5), "uniform"),
    ],
)
def test_exact_numbers_have_the_proven_digits(model, weights):
    exact = finite.predict(model, weights, dimension=5000, exact=True)
    proven = finite.predict(model, weights, dimension=5000, digits=30)
    for name in FIELDS:
        for number, digits in zip(getattr(exact, name).flat, getattr(proven, name).flat, strict=True):
            assert not number.has(sympy.Float)
            assert abs(number.evalf(40) - sympy.Float(digits, 40)) <= 1e-29 * number.evalf()
    assert np.array_equal(exact.quantile(0.3), finite.predict(model, weights, dimension=5000).quantile(0.3))


def test_one_noise_level_gives_the_variance_of_paul():
    at = finite.predict(model_of(2, [1], [1], 2), "uniform", dimension=5000, exact=True)
    assert 10_000 * at.eigenvalue_std[0] ** 2 == Fraction(63, 4)
    c, signal, d = sympy.symbols("c lambda d", positive=True)
    at = finite.predict(model_of(c, [1], [1], signal), "uniform", dimension=d, exact=True)
    paul = 2 * (1 + signal) ** 2 * (1 - 1 / (c * signal**2))
    assert sympy.simplify(c * d * at.eigenvalue_std[0].doit().args[0].expr ** 2 - paul) == 0
    assert at.eigenvalue_std[0].subs({c: 1, signal: sympy.S.Half}) is sympy.nan
    with pytest.raises(TypeError, match="quantiles need numbers"):
        at.quantile(0.5)


def test_a_full_substitution_is_refused_where_the_numbers_would_be():
    s, t, d = sympy.symbols("s t d", positive=True)

    def recovery(signals, dimension):
        model = model_of(1, [1], [1], signals)
        return finite.predict(model, "uniform", dimension=dimension, exact=True).component_recovery[0]

    formula = recovery([s, t], d)
    assert formula.subs({s: 10, t: 2, d: 5000}) == recovery([10, 2], 5000)
    for steps in itertools.permutations([(s, 10), (t, 10.1), (d, 1000)]):
        with pytest.raises(ValueError, match="too close to the other signal variances"):
            formula.subs(steps)
    with pytest.raises(ValueError, match="formulas do not hold"):
        recovery([10], d).subs(d, 5)
    with pytest.raises(ValueError, match="dimension"):
        recovery([10], d).subs(d, 1000.5)


def test_a_closed_form_for_two_groups_takes_numbers():
    signal = sympy.Symbol("lambda", positive=True)
    at = finite.predict(TALK.replace(signal_variance=[signal, 16]), "uniform", dimension=1000, exact=True)
    floats = finite.predict(TALK, "uniform", dimension=1000)
    for name in FIELDS:
        values = [float(formula.subs(signal, 25)) for formula in getattr(at, name).flat]
        assert values == pytest.approx(getattr(floats, name).ravel(), rel=1e-12)


@pytest.mark.parametrize(("distribution", "parts"), [("gaussian", 1), ("complex_gaussian", 2)])
def test_without_noise_the_loss_is_a_chi_squared_leak(distribution, parts):
    at = finite.predict(model_of(1, [1], [0], [4, 1]), "uniform", dimension=1000, distribution=distribution)
    assert at.overlaps[0, 1] == pytest.approx(4 / 9 / 1000)
    shares = np.array([0.05, 0.25, 0.5, 0.75])
    losses = (1 - at.quantile(shares)[:, 0]) / at.overlaps[0, 1]
    assert stats.chi2(parts).sf(parts * losses) == pytest.approx(shares, rel=0.04)


def test_quantiles_are_those_of_a_gaussian_error_less_a_leak():
    at = finite.predict(TALK, "uniform", dimension=2000)
    leak = at.overlaps[1, 0]
    error = stats.norm(
        at.component_recovery[1] + leak, np.sqrt(at.component_recovery_std[1] ** 2 - 2 * leak**2)
    )
    for share in (0.25, 0.5, 0.75):
        level = at.quantile(share)[1]
        below, _ = integrate.quad(lambda z, x=level: stats.norm.pdf(z) * error.cdf(x + leak * z * z), -9, 9)
        assert below == pytest.approx(share, abs=0.01)
    assert at.quantile(0.975, "eigenvalue") == pytest.approx(at.eigenvalue + 1.959964 * at.eigenvalue_std)


def test_shapes_follow_the_components_and_the_sweep():
    sweep = finite.predict(TALK, ["optimal", [1, 1], lambda v: 1 / v], dimension=5000)
    assert (sweep.eigenvalue.shape, sweep.overlaps.shape, sweep.quantile([0.1, 0.9]).shape) == (
        (3, 2),
        (3, 2, 2),
        (2, 3, 2),
    )
    rows = finite.predict(TALK, [[1, 1], [2.5, 0.625]], dimension=5000)
    assert rows.eigenvalue_std == pytest.approx(sweep.eigenvalue_std[1:])
    swapped = finite.predict(TALK.replace(signal_variance=[16, 25]), "optimal", dimension=5000)
    assert np.array_equal(swapped.overlaps[::-1, ::-1], sweep.overlaps[0])
    assert finite.predict(TALK.replace(signal_variance=16), "optimal", dimension=5000).eigenvalue.shape == (
        1,
    )
    assert np.array_equal(pickle.loads(pickle.dumps(sweep)).quantile(0.1), sweep.quantile(0.1))


def test_empty_groups_change_nothing():
    padded = TALK.replace(proportions=[0.2, 0, 0.8], noise_variances=[1, 1e300, 4])
    assert finite.predict(padded, "uniform", dimension=1000) == finite.predict(
        TALK, "uniform", dimension=1000
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dimension": 0}, "dimension: 0 is not a whole number"),
        ({"dimension": 10.5}, "dimension: 10.5 is not a whole number"),
        ({"dimension": 1}, "more than the dimension"),
        ({"weights": "best"}, "not a known weighting"),
        ({"weights": [1, 2, 3]}, "weights has length 3"),
        ({"weights": [0, 0]}, "no weight on any"),
        ({"weights": [1, -1]}, r"weights \(group 1\)"),
        ({"weights": np.ones((1, 1, 2))}, "a sweep has one or more rows"),
        ({"weights": [1e308, 1e308]}, "outside the range of float64"),
        ({"distribution": "uniform"}, "use gaussian, complex_gaussian, or simulate"),
        ({"digits": 5, "exact": True}, "not both"),
        ({"digits": 0}, "digits: 0"),
        ({"model": TALK.replace(samples_per_dimension=[1, 2])}, "not a batch"),
        ({"model": TALK.replace(signal_variance=np.arange(1001.0))}, "from 1 to 1,000 components"),
        ({"model": model_of(1, ["1/13"] * 13, list(range(13)), 99), "exact": True}, "at most 12 groups"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        finite.predict(**{"model": TALK, "weights": "uniform", "dimension": 1000} | changes)


def test_bad_quantiles_are_named():
    at = finite.predict(TALK, "uniform", dimension=1000)
    with pytest.raises(ValueError, match="not between 0 and 1"):
        at.quantile(95)
    with pytest.raises(ValueError, match="quantity"):
        at.quantile(0.5, "score_recovery")

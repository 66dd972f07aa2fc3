import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

from tests import reference
from tests.known import relative_error
from wpca_sym import Model, exact, fast, planning, precise
from wpca_sym.results import OUTPUTS
from wpca_sym.simulation import simulate
from wpca_sym.weights import NAMED

PROPORTIONS = [Fraction(1, 5), Fraction(4, 5)]
MODEL = Model(samples_per_dimension=1, proportions=PROPORTIONS, noise_variances=[2, 4], signal_variance=16)
ENGINES = [exact, precise, fast]
v = sympy.Symbol("v")


def scaled(weights):
    total = sum(p * Fraction(w) for p, w in zip(PROPORTIONS, weights, strict=True))
    return [Fraction(w) / total for w in weights]


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize(
    ("proportions", "variances"),
    [([1, 2, 1], [3, 1, 8]), ([1, 2, 1], [0, 1, 0]), ([0, 2, 2], [0, 1, 8]), ([0, 1, 3], [1, 2, 2])],
)
def test_named_weights_in_floats(name, proportions, variances):
    shares, variances = [Fraction(n, 4) for n in proportions], list(map(Fraction, variances))
    true = [reference.named_weights(name, shares, variances, signal) for signal in (0, 5)]
    got = NAMED[name].in_floats(np.array(shares, float), np.array(variances, float), [0.0, 5.0])
    assert got == pytest.approx(np.array(true, float), rel=1e-15)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "function",
    [lambda v: v**-2, lambda v: np.exp(-v), lambda v: math.log(1 + v), lambda v: 1 if v < 3 else 0.25],
)
def test_a_function_is_a_weighting(engine, function):
    true = reference.predict(1, PROPORTIONS, [2, 4], 16, scaled([function(2.0), function(4.0)]))
    got = engine.predict(MODEL, function)
    for name in OUTPUTS:
        assert float(getattr(got, name)) == pytest.approx(float(true[name]), rel=1e-14)


def test_a_fractional_power_keeps_every_digit():
    with mpmath.workdps(80):
        root = Fraction(mpmath.nstr(mpmath.sqrt(2), 80))
    true = reference.predict(1, PROPORTIONS, [2, 4], 16, [root, 1], digits=60)["component_recovery"]
    assert relative_error(precise.predict(MODEL, lambda v: v**-0.5).component_recovery, true) < 1e-50


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("proportions", [[0.5, 0.25, 0.25], [0, 0.5, 0.5]])
def test_a_function_takes_its_limit_without_noise(engine, proportions):
    model = MODEL.replace(proportions=proportions, noise_variances=[0, 1, 4])
    got, named = (engine.predict(model, weights) for weights in (lambda v: 1 / v, "inverse_variance"))
    assert np.array(got.weights, float) == pytest.approx(np.array(named.weights, float))
    finite = engine.predict(model, lambda v: 1 / (1 + v)).weights
    assert float(finite[0] / finite[2]) == pytest.approx(5)


def test_a_function_follows_symbols_into_subs_derivatives_and_code():
    model = MODEL.replace(noise_variances=[v, 4])
    recovery = exact.predict(model, lambda v: v**-2).component_recovery
    namespace = {}
    exec(exact.closed_form(model, lambda v: v**-2).export("python"), namespace)
    for variance, weights in [(2, [4, 1]), (0, [1, 0])]:
        true = reference.predict(1, PROPORTIONS, [variance, 4], 16, weights)["component_recovery"]
        assert relative_error(recovery.subs(v, variance).evalf(45), true) < 1e-35
        assert namespace["component_recovery"](variance) == pytest.approx(float(true), rel=1e-14)
    slopes = (exact.derivatives(MODEL, w).noise_variances for w in (lambda v: 1 / v, "inverse_variance"))
    assert np.array_equal(*slopes)


@pytest.mark.parametrize("regime", ["many_samples", "low_noise", "similar_noise"])
def test_a_power_is_a_weight_exponent_in_series(regime):
    by_function = exact.recovery_series(regime, MODEL, lambda v: v**-2)
    assert by_function.coefficients == exact.recovery_series(regime, MODEL, weight_exponent=2).coefficients


@pytest.mark.parametrize("target", [0.9, [0.9]])
def test_a_step_at_a_variance_means_the_same_in_planning(target):
    model = MODEL.replace(noise_variances=[0.3, 2])
    got, true = (
        planning.samples_needed(model, weights, target=target).samples_per_dimension
        for weights in (lambda v: 1 if v <= 0.3 else 0.5, [1, 0.5])
    )
    assert got == pytest.approx(true, rel=1e-14)


def test_a_function_in_planning_and_simulation():
    def square(v):
        return v**-2

    for target in (0.9, [0.9]):
        got, true = (planning.samples_needed(MODEL, w, target=target) for w in (square, [4, 1]))
        assert got.samples_per_dimension == pytest.approx(true.samples_per_dimension, rel=1e-14)
    run = simulate(MODEL, [square, "uniform"], dimension=100, trials=1, seed=0)
    assert run.weights[:, 0] == pytest.approx(np.array([[2.5, 0.625], [1, 1]]))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda v: 3 - v, "gives -1.* for the noise variance 4.*negative"),
        (lambda v: math.nan, "not finite"),
        (lambda v: 1 / (v - 2), "noise variance 2.*not finite"),
        (lambda v: 0, "no weight on any non-empty group"),
    ],
)
def test_bad_functions(engine, function, message):
    with pytest.raises(ValueError, match=f"weights: .*{message}"):
        engine.predict(MODEL, function)


@pytest.mark.parametrize("function", [lambda v: math.exp(-v), lambda v: 1 if v == 4 else 2])
def test_formulas_refuse_a_function_that_a_symbol_cannot_follow(function):
    with pytest.raises(TypeError, match="takes a symbol"):
        exact.predict(MODEL.replace(signal_variance=v), function)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("variances", "function", "ratio"),
    [
        ([0.3, 2], lambda v: 1 if v <= 0.3 else 0.5, 0.5),
        ([0.1, 2], lambda v: 1 if v < 0.1 else 0.5, 1),
        ([0.1, 2], {0.1: 1, 2: 3}.get, 3),
        ([1, 2], lambda v: sympy.exp(-v), math.exp(-1)),
        ([1, 4], lambda v: 1 / v.clip(2, 3), 2 / 3),
        ([2, 0], lambda v: np.exp(-1 / v), 0),
    ],
)
def test_a_function_means_the_same_in_each_engine(engine, variances, function, ratio):
    first, second = map(float, engine.predict(MODEL.replace(noise_variances=variances), function).weights)
    assert second / first == pytest.approx(ratio, rel=1e-14)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda v: np.max(v) / (1 + v), "whatever the others are"),
        (lambda v: np.tanh(v) / v, "gives nan for the noise variance 0"),
        (lambda v: [1, 2], "a list"),
        (lambda v: 1 + 1j * v, "complex"),
    ],
)
def test_a_function_that_has_no_one_meaning(engine, function, message):
    with pytest.raises(ValueError, match=f"weights: .*{message}"):
        engine.predict(MODEL.replace(noise_variances=[0, 2]), function)


def test_a_function_with_a_symbol_of_its_own():
    t = sympy.Symbol("t")
    recovery = exact.predict(MODEL, lambda v: 1 / (v * (v + t))).component_recovery
    assert recovery.diff(t).subs(t, 16) == 0  # the optimal weights
    assert recovery.diff(t).subs(t, 1) > 0


@pytest.mark.parametrize("variances", [[1, 4], [0, 4]])
def test_a_sum_of_terms_that_are_infinite_without_noise_has_a_formula(variances):
    signal = sympy.Symbol("s", positive=True)
    model = Model(
        samples_per_dimension=2, proportions=[0.5, 0.5], noise_variances=variances, signal_variance=signal
    )
    weights = [2, Fraction(5, 16)] if variances[0] else [1, 0]
    found, expected = (
        exact.predict(model, each).component_recovery.subs(signal, 3)
        for each in (lambda v: 1 / v + 1 / v**2, weights)
    )
    assert found == expected
    assert "beta" in str(exact.closed_form(model, lambda v: 1 / v + 1 / v**2, "beta"))

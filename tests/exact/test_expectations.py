import numpy as np
import pytest
import sympy
from scipy import stats
from sympy import stats as symbolic

from wpca_sym import Model, fast
from wpca_sym.exact.identities import GroupSum, expect_sums, per_group
from wpca_sym.exact.series import optimal_recovery_equation, recovery_series

p, v, w = per_group("p v w", positive=True)
q, k, R = sympy.symbols("q k R", positive=True)
UNIFORM, GAMMA = symbolic.Uniform("V", 1, 4), symbolic.Gamma("V", 6, 0.5)
WITH_CLOSED_FORMS = [
    (UNIFORM, stats.uniform(1, 3)),
    (GAMMA, stats.gamma(6, scale=0.5)),
    (1 + symbolic.Exponential("V", 2), stats.expon(1, 0.5)),
    (symbolic.ChiSquared("V", 7), stats.chi2(7)),
    (3 * symbolic.Beta("V", 4, 2), stats.beta(4, 2, scale=3)),
    (symbolic.Die("V", 3), stats.randint(1, 4)),
]
WITH_KNOWN_POWERS = [
    (symbolic.LogNormal("V", 0.25, 0.5), stats.lognorm(0.5, scale=np.exp(0.25))),
    (symbolic.GammaInverse("V", 5, 2), stats.invgamma(5, scale=2)),
    (symbolic.Pareto("V", 2, 5), stats.pareto(5, scale=2)),
    (symbolic.Beta("V", 4.5, 2.5), stats.beta(4.5, 2.5)),
    (symbolic.Weibull("V", 2, 4), stats.weibull_min(4, scale=2)),
]


@pytest.mark.parametrize(("variable", "law"), WITH_CLOSED_FORMS + WITH_KNOWN_POWERS)
@pytest.mark.parametrize(
    "function", [v**3 + v**-2, 1 / (v * (2 * v + q) ** 3), v**k, sympy.sqrt(v) / (v + q)]
)
def test_means_match_quadrature(variable, law, function):
    values = {q: sympy.Rational(3, 2), k: sympy.Rational(1, 3)}
    mean = expect_sums(GroupSum(p * function), {v: variable})
    expected = law.expect(sympy.lambdify(v, function.subs(values)))
    assert float(mean.subs(values).evalf(10)) == pytest.approx(expected, rel=1e-6)
    if function == v**3 + v**-2 or ((variable, law) in WITH_CLOSED_FORMS and function.is_rational_function()):
        assert not mean.has(sympy.Integral)


def test_sums_inside_sums_and_several_symbols():
    spread = GroupSum(p * (v - GroupSum(p * v)) ** 2)
    assert expect_sums(spread, {v: symbolic.Gamma("V", k, q)}).simplify() == k * q**2
    mixed = expect_sums(GroupSum(p / (v + GroupSum(p * w))), {v: UNIFORM, w: 1 / UNIFORM})
    assert float(mixed) == pytest.approx(stats.uniform(1, 3).expect(lambda x: 1 / (x + np.log(4) / 3)))


def test_a_mean_carries_its_condition():
    assert expect_sums(GroupSum(p / v), {v: symbolic.Gamma("V", k, 1)}) == sympy.Piecewise(
        (1 / (k - 1), k > 1)
    )
    mean = expect_sums(GroupSum(p / (q - v)), {v: UNIFORM})
    assert [mean.subs(q, x).evalf(6) for x in (0.5, 2, 7)] == [
        pytest.approx(-np.log(7) / 3, rel=1e-5),
        sympy.nan,
        pytest.approx(np.log(2) / 3, rel=1e-5),
    ]


def fine_model(law, c, signal):
    return Model.from_distribution(
        dimension=10**5 / c, samples=10**5, noise_variance=law, signal_variance=signal
    )


@pytest.mark.parametrize(("variable", "law"), WITH_CLOSED_FORMS[:2])
def test_the_equation_gives_the_optimal_recovery(variable, law):
    expected = fast.predict(fine_model(law, 2, 9), "optimal").component_recovery
    equation = optimal_recovery_equation(R, 2, 9, variable)
    assert float(sympy.nsolve(equation, R, 0.5)) == pytest.approx(expected, abs=1e-5)
    assert expect_sums(optimal_recovery_equation(R, 2, 9).lhs, {v: variable}) == equation.lhs


@pytest.mark.parametrize(("variable", "law"), WITH_CLOSED_FORMS[:2])
@pytest.mark.parametrize("weights", ["uniform", "inverse_variance", "optimal"])
@pytest.mark.parametrize("regime", ["many_samples", "low_noise"])
def test_series_give_the_recovery_of_a_fine_model(regime, weights, variable, law):
    c, signal = (200, 9) if regime == "many_samples" else (2, 400)
    series = recovery_series(regime, weights=weights, order=3, noise_variance=variable)
    values = {series.symbols["c"]: c, series.symbols["lambda"]: signal}
    loss = 1 - fast.predict(fine_model(law, c, signal), weights).component_recovery
    assert float(1 - series.polynomial(series.epsilon).subs(values)) == pytest.approx(loss, rel=1e-4)
    assert ("largest_pole" in series.symbols) == (variable == GAMMA and weights == "uniform")


def test_series_near_the_threshold_and_for_similar_noise():
    series = recovery_series("near_threshold", weights="optimal", order=3, noise_variance=UNIFORM)
    # E 1/v² is 1/4, so c = 4 puts the threshold at λ = 1.
    expected = fast.predict(fine_model(stats.uniform(1, 3), 4, 1.01), "optimal").component_recovery
    assert float(series.polynomial(0.01).subs(series.symbols["c"], 4)) == pytest.approx(expected, rel=1e-5)

    series = recovery_series("near_threshold", weights="uniform", order=3, noise_variance=UNIFORM)
    model = fine_model(stats.uniform(1, 3), 4, 1)
    model = model.replace(signal_variance=1.01 * fast.threshold(model, "uniform").critical_signal_variance)
    expected = fast.predict(model, "uniform")
    values = {series.symbols["c"]: 4, series.symbols["alpha"]: expected.alpha}
    assert float(series.polynomial(0.01).subs(values)) == pytest.approx(expected.component_recovery, rel=1e-5)

    series = recovery_series("similar_noise", weights="uniform", order=4, noise_variance=UNIFORM)
    expected = fast.predict(fine_model(stats.uniform(2.35, 0.3), 4, 3), "uniform").component_recovery
    values = {series.symbols["c"]: 4, series.symbols["lambda"]: 3}
    assert float(series.polynomial(0.1).subs(values)) == pytest.approx(expected, rel=1e-8)


def test_a_series_lists_what_its_means_need():
    series = recovery_series(
        "near_threshold", weights="optimal", order=1, noise_variance=symbolic.Gamma("V", k, 1)
    )
    assert set(series.conditions) == {k > 2, k > 3}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: expect_sums(GroupSum(p / v), {v: symbolic.Exponential("V", 1)}), "1/v has no finite mean"),
        (lambda: expect_sums(GroupSum(p / (v - 2) ** 2), {v: UNIFORM}), "no finite mean"),
        (lambda: expect_sums(GroupSum(p**2 * v), {v: UNIFORM}), "is no mean"),
        (lambda: expect_sums(GroupSum(v), {v: UNIFORM}), "is no mean"),
        (lambda: expect_sums(GroupSum(p * v * w), {v: UNIFORM}), "all but one of p, w"),
        (lambda: expect_sums(GroupSum(p * v), {v: 3}), "needs one sympy.stats variable"),
        (lambda: expect_sums(GroupSum(p * v), {v: "Uniform(1, 4)"}), "SymPy expression"),
        (lambda: expect_sums(GroupSum(p * v), {v: symbolic.Normal("V", 0, 1)}), "can be negative"),
        (lambda: optimal_recovery_equation(R, 2, 9, UNIFORM - 2), "can be negative"),
        (lambda: recovery_series("low_noise", noise_variance=UNIFORM), "needs weights"),
        (lambda: recovery_series("near_threshold", weights="uniform", noise_variance=GAMMA), "needs a bound"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()

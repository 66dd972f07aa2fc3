import pickle
from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational

from tests.known import relative_error
from wpca_sym import Model, exact, precise, testing
from wpca_sym.results import OUTPUTS
from wpca_sym.weights import WEIGHTINGS

TALK = Model(samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=25)
x, c, q, signal, v1, v2, w1, w2 = sympy.symbols("x"), *sympy.symbols("c q lambda v1 v2 w1 w2", positive=True)


def ladder(groups, signal_variance):
    counts, variances = [1 + group % 3 for group in range(groups)], list(range(1, groups + 1))
    return Model.from_counts(
        dimension=7, counts=counts, noise_variances=variances, signal_variance=signal_variance
    )


def assert_matches_precise(solve, model, weights):
    result, expected = getattr(exact, solve)(model, weights), getattr(precise, solve)(model, weights)
    for name, value in result.as_dict().items():
        if name == "above_threshold":
            assert value is expected.above_threshold
        elif name != "weights":
            assert relative_error(sympy.N(value), getattr(expected, name)) < 1e-14, name
            assert relative_error(sympy.N(value, 45), getattr(expected, name)) < 1e-44, name


def test_rational_functions_and_their_polynomials():
    A, B, C = exact.rational_functions(TALK, "uniform")
    assert 1 - Rational(1, 5) / (x - 1) ** 2 - Rational(64, 5) / (x - 4) ** 2 == A
    assert 1 - 5 / (x - 1) - 20 / (x - 4) == B
    assert sympy.cancel(sympy.diff(x * C, x) - A) == 0
    polynomials = exact.polynomials(TALK, "uniform")
    assert polynomials.B.as_expr() == x**2 - 30 * x + 44
    assert polynomials.A.as_expr() == sympy.cancel(A * (x - 1) ** 2 * (x - 4) ** 2)


def test_equal_poles_merge():
    A, B = exact.polynomials(TALK, "inverse_variance")
    assert (A.as_expr(), B.as_expr()) == (x**2 - 5 * x, x - Rational(55, 2))


def test_numbers_take_their_simplest_form():
    assert exact.predict(TALK.replace(signal_variance=16), "inverse_variance").component_recovery == Rational(
        27, 32
    )
    assert exact.predict(TALK, "uniform").beta == 15 + sympy.sqrt(181)
    prediction = exact.predict(ladder(12, 40), "optimal")
    assert prediction.eigenvalue.is_Rational
    assert prediction.beta.has(sympy.CRootOf)
    assert pickle.loads(pickle.dumps(prediction)) == prediction


@pytest.mark.parametrize("region", [region for region in testing.REGIONS if "many" not in region])
@given(data=st.data())
def test_agrees_with_precise(region, data):
    case = data.draw(testing.cases(region, rational=True, groups=(2, 4)))
    weights = data.draw(st.just(case.weights) | st.sampled_from(WEIGHTINGS))
    assert_matches_precise(
        data.draw(st.sampled_from(["predict", "predict", "threshold"])), case.model, weights
    )


@pytest.mark.parametrize("groups", [2, 3, 8])
@pytest.mark.parametrize("exponent", [10, 13, 40, 150])
def test_evaluates_just_above_the_threshold(groups, exponent):
    critical = precise.threshold(ladder(groups, 1), "uniform", digits=exponent + 5).critical_signal_variance
    model = ladder(
        groups, Fraction(critical.man) * Fraction(2) ** critical.exp * (1 + Fraction(1, 10**exponent))
    )
    assert exact.predict(model, "uniform").above_threshold
    assert_matches_precise("predict", model, "uniform")


@pytest.mark.parametrize("exponent", range(30, 40))
def test_a_radicand_with_two_close_factors(exponent):
    samples = (10**exponent + 7) * (10**exponent + 13)
    model = Model(samples_per_dimension=samples, proportions=[1], noise_variances=[1], signal_variance=1)
    assert_matches_precise("predict", model, "uniform")


@pytest.mark.parametrize("name", OUTPUTS)
def test_minimal_polynomials_match_sympy(name):
    value = getattr(exact.predict(TALK, [2, 1]), name).replace(sympy.CRootOf, sympy.CRootOf)
    expected = sympy.minimal_polynomial(value, x, polys=True)
    assert exact.minimal_polynomial(TALK, [2, 1], name).all_coeffs() == expected.all_coeffs()


def test_minimal_polynomial_of_twenty_groups():
    polynomial = exact.minimal_polynomial(ladder(20, 40), "uniform", "component_recovery")
    value = Rational(sympy.Float(precise.predict(ladder(20, 40), "uniform").component_recovery, 50))
    assert polynomial.degree() == 20
    assert polynomial.eval(value - Rational(1, 10**45)) * polynomial.eval(value + Rational(1, 10**45)) < 0


def test_a_number_that_would_fill_pages_prints_as_a_decimal():
    model = ladder(20, 40)
    expected = f"{float(precise.predict(model, 'optimal').beta):.12g} (exact, but too long to show)"
    assert expected in repr(exact.predict(model, "optimal"))


def test_refusals_name_their_cause():
    with pytest.raises(ValueError, match="at most 100 groups"):
        exact.predict(ladder(5000, 1), "optimal")
    with pytest.raises(ValueError, match="size limit"):
        exact.minimal_polynomial(ladder(100, "1e-12"), "optimal", "eigenvalue")
    with pytest.raises(ValueError, match="digits in all"):
        exact.predict(TALK.replace(noise_variances=[1, "1." + "37" * 20_000]), "optimal")
    with pytest.raises(ValueError, match="output: 'gamma'"):
        exact.minimal_polynomial(TALK, "uniform", "gamma")
    with pytest.raises(ValueError, match="not a batch"):
        exact.polynomials(TALK.replace(signal_variance=[1, 2]), "uniform")


def test_inverse_variance_symbolically():
    model = Model(
        samples_per_dimension=c, proportions=[q, 1 - q], noise_variances=[v1, v2], signal_variance=signal
    )
    mean = 1 / (q / v1 + (1 - q) / v2)
    A, B, C = exact.rational_functions(model, "inverse_variance")
    alpha, beta = mean * (1 + sympy.sqrt(c)), mean + c * signal
    recovery = (c - mean**2 / signal**2) / (c + mean / signal)
    eigenvalue = signal * (1 + mean / (c * signal)) * (1 + mean / signal)
    prediction = exact.predict(model, "inverse_variance")
    differences = [
        A.subs(x, alpha),
        B.subs(x, beta),
        (A / (x * B.diff(x))).subs(x, beta) - recovery,
        (x * C / c).subs(x, beta) - eigenvalue,
        prediction.alpha - alpha,
        prediction.beta - beta,
    ]
    assert [sympy.simplify(difference) for difference in differences] == [0] * 6


def test_no_noise_symbolically():
    model = Model(
        samples_per_dimension=c, proportions=["1/3", "2/3"], noise_variances=[0, 0], signal_variance=signal
    )
    total = (w1 + 2 * w2) / 3
    A, _, C = exact.rational_functions(model, [w1, w2])
    prediction = exact.predict(model, [w1, w2])
    assert (A, C, prediction.alpha) == (1, 1, 0)
    assert sympy.simplify(prediction.component_recovery) == 1
    assert sympy.simplify(prediction.beta - c * signal * total) == 0
    assert sympy.simplify(prediction.eigenvalue - signal * total) == 0


def test_too_many_poles_are_refused_before_any_fraction_is_formed(monkeypatch):
    monkeypatch.setattr("wpca_sym.cases.as_exact", None)
    groups = {"proportions": [1e-5] * 10**5, "noise_variances": [1 + n / 1000 for n in range(10**5)]}
    with pytest.raises(ValueError, match="at most 100 groups"):
        exact.predict(Model(samples_per_dimension=1, **groups, signal_variance=1), "optimal")


def test_long_weights_on_one_pole_are_refused_before_they_are_added_up(monkeypatch):
    monkeypatch.setattr("wpca_sym.exact.functions.merge_poles", None)
    groups = {"proportions": [5e-5] * 20_000, "noise_variances": [2 ** (n / 20_000) for n in range(20_000)]}
    with pytest.raises(ValueError, match="size limit for exact"):
        exact.predict(Model(samples_per_dimension=1, **groups, signal_variance=1), "inverse_variance")

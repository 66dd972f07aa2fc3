"""Symbolic results in SymPy's own tools: series, limits, derivatives, integrals, plots and lambdify."""

import operator
import random
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from sympy import Integral, Limit, O, Rational, limit, oo, series, sqrt

from tests import reference
from tests.exact.models import WEIGHTINGS, c, draw, general, model_at, q, signal, v, values_for
from tests.known import relative_error
from wpca_sym import exact, precise
from wpca_sym.exact.symbolic.arithmetic import in_results
from wpca_sym.results import ALL_OUTPUTS, OUTPUTS

e, x = sympy.symbols("e x")
HALVES, SHARES = [Rational(1, 2)] * 2, [Rational(1, 5), Rational(3, 10), Rational(1, 2)]


def result(*point, name="component_recovery", engine=exact, **options):
    solve = engine.predict if name in OUTPUTS else engine.threshold
    return getattr(solve(model_at(point), point[4] if point[4:] else "uniform", **options), name)


ONE_GROUP = result(1, [1], [v], 2)
GAIN = result(1, HALVES, [1, 1 + e], 2, "optimal") - result(1, HALVES, [1, 1 + e], 2, "inverse_variance")
THREE = result(1, SHARES, [1, 2, 4], signal)


def test_series_and_limits_of_differences():
    assert series(1 - ONE_GROUP, v, 0, 3).removeO() == v / 2
    assert series(GAIN, e, 0, 3) == e**2 / 48 + O(e**3)
    assert limit(GAIN / e**2, e, 0, "+-") == Limit(GAIN / e**2, e, 0).doit() == Rational(1, 48)
    assert limit((1 - ONE_GROUP) / v, v, 0) == Rational(1, 2)
    scaled = c * (1 - result(c, [1], [1], 2))
    assert limit(scaled, c, oo) == Limit(scaled, c, oo).doit() == Rational(3, 4)


@pytest.mark.parametrize(
    ("variances", "name"), [([1, 4], "beta"), ([1, 2, v], "beta"), ([1, 4], "bulk_edge")], ids=str
)
def test_a_difference_quotient_in_symbols(variances, name):
    formula = result(c, [Rational(1, len(variances))] * len(variances), variances, 8, name=name)
    quotient = limit((formula.subs(c, c + e) - formula) / e, e, 0)
    assert relative_error(*(slope.subs({c: 2, v: 5}).n(30) for slope in (quotient, formula.diff(c)))) < 1e-25


def test_two_results_in_symbols_that_meet():
    plain, best = (
        result(c, HALVES, [v, v + e], 1, weights, name="critical_signal_variance")
        for weights in ("uniform", "optimal")
    )
    got = limit((plain - best) / e**2, e, 0).subs({c: 4, v: 3})
    assert got == limit((plain - best).subs({c: 4, v: 3}) / e**2, e, 0) > 0


def test_a_difference_quotient_in_long_numbers():
    formula = result(1, [Rational(1, 8)] * 8, [1.1, 2.3, 4.7, 5, 6.123, 7, 8, 9.77], 30 + x)
    quotient = limit((formula - formula.subs(x, 0)) / x, x, 0)
    assert relative_error(quotient.n(20), formula.diff(x).subs(x, 0).n(20)) < 1e-15


def test_each_side_of_the_threshold():
    critical = result(1, SHARES, [1, 2, 4], 1, name="critical_signal_variance")
    slope = exact.recovery_series(
        "near_threshold", model_at((1, SHARES, [1, 2, 4], 1)), "uniform", order=1
    ).polynomial(1)
    assert relative_error(limit(THREE / (signal / critical - 1), signal, critical).n(30), slope.n(30)) < 1e-25
    assert limit(THREE / (signal - critical), signal, critical, "-") == 0
    assert (limit(ONE_GROUP / (2 - v), v, 2, "-"), limit(ONE_GROUP / (2 - v), v, 2)) == (Rational(1, 2), 0)


def test_series_in_symbols_agree_with_the_general_ones():
    model = model_at((c, [q, 1 - q], [v, x], signal))
    for weights in ("optimal", [1, e]):
        got = series(exact.predict(model, weights).component_recovery, c, oo, 3).removeO()
        known = exact.recovery_series("many_samples", model, weights).polynomial(1 / c)
        assert (got - known).subs({c: 13, q: Rational(2, 7), v: 3, x: 5, signal: 11, e: 17}) == 0


def test_other_symbols_may_decide_the_side():
    recovery = result(c, HALVES, [v, v + e], 2, "optimal")
    terms = series(recovery, e, 0, 2).removeO()
    for samples in (Rational(1, 10), 1):
        assert terms.subs({c: samples, v: 1}) == series(recovery.subs({c: samples, v: 1}), e, 0, 2).removeO()
    with pytest.raises(NotImplementedError, match=r"depends on whether 4\*c - v\*\*2 > 0.*limit_of"):
        limit(recovery, e, 0)
    cases = exact.limit_of(recovery, e, 0)
    assert [cases.subs({c: samples, v: 1}) for samples in (Rational(1, 10), 1)] == [0, Rational(1, 2)]


@pytest.mark.parametrize("name", ALL_OUTPUTS)
@pytest.mark.parametrize(
    "point",
    [
        lambda e: (1, [e, 1 - e], [4, 1], 2),
        lambda e: (1, [e, 1 - e], [4, 1], 20),
        lambda e: (1, [e, 1 - e], [Rational(11, 10), 1], 2),
        lambda e: (e, SHARES, [1, 2, 4], 3),
        lambda e: (1 / e, SHARES, [1, 2, 4], 3, "optimal"),
        lambda e: (1, SHARES, [e, 2, 4], 3, "optimal"),
        lambda e: (1, SHARES, [1, 2, 1 / e], 3, "inverse_variance"),
        lambda e: (1, SHARES, [1, 1 + e, 1 - e], e),
        lambda e: (sympy.pi, HALVES, [1, sympy.exp(e)], 3, [1, e]),
    ],
)
def test_singular_points(point, name):
    step = Rational(1, 10**20)
    terms = series(result(*point(e), name=name), e, 0, 2).removeO()
    true = result(*point(step), name=name, engine=precise, digits=120)
    assert abs(terms.subs(e, step).n(120) - sympy.Float(true, 120)) < 1e-36


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: limit(ONE_GROUP, v, 0, "-"), "not valid on that side"),
        (lambda: series(THREE, signal, 8, 100), "more than 24 orders"),
        (
            lambda: series(result(1, HALVES, [1, -1 / sympy.log(e)], 2), e, 0, 2),
            "no series in rational powers",
        ),
        (lambda: limit(THREE - result(1, SHARES, [1, 2, 4], signal, [2, 2, 2]), signal, 8), "identically 0"),
    ],
)
def test_what_cannot_be_done_says_why(call, message):
    with pytest.raises(NotImplementedError, match=message):
        call()


def test_a_largest_root_has_series():
    root = exact.LargestRoot([x, 1, 2], [5, 2, 1], 1)
    assert series(root, x, 0, 2) == 5 + 6 * x + O(x**2)
    assert limit(root - x, x, oo) == 8


@settings(max_examples=settings().max_examples // 2)
@given(
    st.integers(0, 2**32),
    st.integers(1, 3),
    st.sampled_from([operator.add, operator.sub, operator.truediv]),
    st.sampled_from(list(OUTPUTS)),
    st.sampled_from([1, -1]),
)
@example(63825, 3, operator.truediv, "score_recovery", 1)
@example(4190964651, 3, operator.add, "alpha", -1)
@example(3429845049, 1, operator.add, "component_recovery", 1)
def test_combinations_of_results_match_precise(seed, groups, combine, name, side):
    """Both results move along one random line through a model, under two weightings."""
    rng = random.Random(seed)
    samples, shares, variances, strength, given_weights = draw(rng, groups, decades=0, zeros=0)
    rates = [Rational(rng.randint(-3, 3), 4) for _ in range(groups + 1)]
    weightings = rng.sample([given_weights, *WEIGHTINGS[1:]], 2)

    def both(t, **options):
        moved = [variance * (1 + rate * t) for variance, rate in zip(variances, rates[1:], strict=True)]
        point = (samples * (1 + rates[0] * t), shares, moved, strength * (1 + t))
        return [result(*point, weights, name=name, **options) for weights in weightings]

    def true(t):
        return combine(*(Rational(sympy.Float(value, 100)) for value in both(t, engine=precise, digits=100)))

    step = Rational(side, 10**20)
    near = [true(step * n) for n in (0, 1, 2)]
    assume(near[0].is_finite and near[1] != near[0] and all(part.has(x) for part in both(x)))
    assume(abs(near[1] - near[0]) > 1e-60 and (combine is not operator.truediv or near[0] != 0))
    slope, curvature = (near[1] - near[0]) / step, (near[2] - 2 * near[1] + near[0]) / step**2
    formula, direction = combine(*both(x)), "+" if side > 0 else "-"

    def assert_close(got, expected, tolerance=1e-12):
        assert abs(sympy.N(got, 40) - expected) < tolerance * (1 + abs(expected) + abs(curvature))

    terms = series(formula, x, 0, 3, direction).removeO().n(40).expand()
    for power, expected in enumerate([near[0], slope, curvature / 2]):
        assert_close(terms.coeff(x, power), expected)
    assert_close(limit((formula - combine(*both(0))) / x, x, 0, direction), slope)
    if abs((near[0] - true(-step)) / step - slope) < 1e-6:
        assert_close(formula.diff(x).subs(x, 0), slope)
    else:  # a kink, exactly on the threshold
        assert formula.diff(x).subs(x, 0) is sympy.nan
    if (far := true(Rational(side, 4))).is_finite:
        assert_close(sympy.lambdify(x, formula)(0.25 * side), far)


def test_a_second_derivative_through_a_cubic():
    step = Fraction(1, 10**12)
    low, middle, high = (
        reference.predict(1, ["0.2", "0.3", "0.5"], [1, 2, 4], 8 + n * step, "uniform")["component_recovery"]
        for n in (-1, 0, 1)
    )
    with mpmath.workdps(40):
        expected = (low - 2 * middle + high) * 10**24
    curvature = THREE.diff(signal, 2)
    assert relative_error(curvature.subs(signal, 8).n(20), expected) < 1e-13
    assert relative_error(sympy.lambdify(signal, curvature)(8), expected) < 1e-13
    assert relative_error(sympy.lambdify(signal, curvature, "mpmath")(8), expected) < 1e-13


@given(st.integers(0, 2**32), st.integers(1, 3), st.sampled_from(WEIGHTINGS), st.sampled_from(list(OUTPUTS)))
def test_lambdify_is_right_with_zeros_and_equal_poles(seed, groups, weighting, name):
    point = draw(random.Random(seed), groups, weighting)
    model, weights = general(groups, weighting)
    values, expected = values_for(model, weights, point), reference.predict(*point)[name]
    formula = getattr(exact.predict(model, weights), name)
    got = sympy.lambdify(list(values), formula)(*map(float, values.values()))
    assert got == pytest.approx(float(expected), rel=1e-12, abs=1e-15)


@pytest.mark.parametrize("modules", ["numpy", "math", "mpmath"])
def test_lambdify_at_an_empty_group(modules):
    prediction = exact.predict(model_at((1, [q, 1 - q], [1, 4], 2)), "uniform")
    function = sympy.lambdify(q, [prediction.component_recovery, prediction.above_threshold], modules)
    assert (function(1), function(0)) == ([0.5, True], [0, False])
    assert mpmath.isnan(function(2)[0])
    weight = exact.predict(model_at((1, HALVES, [v, 4], 2)), lambda v: v**-2).weights[0]
    assert [sympy.lambdify(v, weight, modules)(value) for value in (0, 4)] == [2, 1]


def test_lambdify_takes_rounding_for_an_empty_group():
    alpha = result(1, [q, x, 1 - q - x], [1, 1, 9], 2, name="alpha")
    assert sympy.lambdify([q, x], alpha)(np.array([0.9, 0.7]), np.array([0.1, 0.3])).tolist() == [2, 2]


def test_plots_and_integrals():
    def true(at):
        return reference.predict(1, ["0.2", "0.3", "0.5"], [1, 2, 4], float(at), "uniform", 15)[
            "component_recovery"
        ]

    points, values = sympy.plot(THREE, (signal, 0, 10), show=False)[0].get_data()
    assert values[::111] == pytest.approx([float(true(at)) for at in points[::111]], rel=1e-12)
    critical = float(result(1, SHARES, [1, 2, 4], 1, name="critical_signal_variance"))
    for low, start in [(5, 5), (0, critical)]:
        expected = mpmath.quad(true, [start, 10], method="gauss-legendre", maxdegree=3)
        assert relative_error(Integral(THREE, (signal, low, 10)).evalf(8), expected) < 1e-7
    assert sympy.integrate(ONE_GROUP, (v, 0, 1)) == Rational(3, 4)
    assert isinstance(sympy.integrate(result(1, HALVES, [1, 4], signal), signal), Integral)
    with pytest.raises(ValueError, match="does not settle"):
        Integral(THREE, (signal, 5, oo)).evalf(8)


@pytest.mark.parametrize(("values", "message"), [({q: 2}, "-1 is negative"), ({c: 0}, "0 is not positive")])
def test_a_partial_substitution_is_checked(values, message):
    model = model_at((c, [q, 1 - q], [1, 4], signal))
    prediction = exact.predict(model, "cleanest")
    for formula in (
        prediction.beta,
        prediction.beta.diff(signal),
        prediction.above_threshold,
        exact.closed_form(model, "uniform"),
    ):
        with pytest.raises(ValueError, match=message):
            formula.subs(values)


@pytest.mark.parametrize("variances", [[1, 1, 1], [1, 1, 4], [1, 2, 4], [1, sqrt(2), sympy.pi]], ids=str)
def test_exact_results_lie_in_their_enclosures(variances):
    model = model_at((1, SHARES, variances, 8))
    numbers, bounds = exact.predict(model, "uniform"), precise.enclose(model, "uniform")
    for name in OUTPUTS:
        assert getattr(numbers, name) in getattr(bounds, name)
        assert getattr(numbers, name) + Rational(1, 10**45) not in getattr(bounds, name)


def test_srepr_reads_back():
    alpha = result(1, ["1/5", "4/5"], [1, 4], 16, name="alpha")
    for formula in (alpha, THREE, exact.LargestRoot([x, 1, 2], [5, 2, 1], 1)):
        assert sympy.sympify(sympy.srepr(formula)) == formula
    assert sympy.latex(alpha) == r"\operatorname{CRootOf} {\left(5 x^{3} - 50 x^{2} + 100 x - 64, 0\right)}"


@pytest.mark.parametrize("s", [x, sympy.Symbol("x", positive=True)])
@pytest.mark.parametrize(
    ("function", "slope"),
    [(sympy.exp, 1), (sympy.sin, 1), (lambda r: sympy.log(1 - r), -1), (lambda r: 1 / (1 - r), 1)],
)
def test_functions_of_a_result_on_each_side_of_the_threshold(s, function, slope):
    # The recovery leaves 0 as (s − 4)/4 in the signal variance, and as (4 − s)/16 in a quarter of the noise.
    rising, falling = result(1, [1], [4], s), result(1, [Rational(1, 4), Rational(3, 4)], [s, 4], 4)
    for recovery, sides in (rising, [Rational(1, 4), 0]), (falling, [0, Rational(-1, 16)]):
        quotient = (function(recovery) - function(sympy.S.Zero)) / (s - 4)
        assert [limit(quotient, s, 4, side) for side in "+-"] == [slope * value for value in sides]


def test_a_root_of_a_result_from_the_left():
    s = sympy.Symbol("s", positive=True)
    assert limit(sqrt(result(1, [1], [s], 4)) / (s - 4), s, 4, "-") == -oo


def test_limits_that_leading_terms_do_not_settle():
    assert limit(sympy.log(1 - THREE) / sympy.log(signal), signal, oo) == -1
    assert limit(sympy.sin(THREE), signal, oo) == sympy.sin(1)
    assert limit(result(c, [1], [4], 4, "optimal") - result(c, [1], [4], 4), c, 4) == 0


def test_series_where_a_result_is_constant():
    assert series(1 / (1 - THREE), signal, 1, 2).removeO() == 1
    assert series(sqrt(1 - THREE), signal, 1, 2).removeO() == 1


def test_common_subexpressions_leave_steps_and_names_alone():
    x0 = sympy.Symbol("x0")
    recovery = result(1, HALVES, [1, x0], signal, lambda v: 1 / (1 + v))
    formulas = [
        recovery,
        recovery.diff(signal),
        recovery.diff(signal, 2),
        (signal + 1) ** 2 * sqrt(signal + 1),
    ]
    got = sympy.lambdify((x0, signal), formulas, cse=True)(3, 8)
    assert got == pytest.approx([float(f.subs({x0: 3, signal: 8})) for f in formulas], rel=1e-12)


def test_integrals_over_the_kink_of_one_group():
    recovery = result(1, [1], [4], signal)  # 1 − 4/λ from λ = 4 on
    assert Integral(recovery, (signal, 0, 10)).evalf(10) == pytest.approx(6 - 4 * np.log(2.5), rel=1e-9)
    assert Integral(recovery**2, (signal, 0, 10)).evalf(10) == pytest.approx(8.4 - 8 * np.log(2.5), rel=1e-9)


@pytest.mark.parametrize("function", [sympy.exp, sympy.sin, sympy.atan])
def test_a_function_of_a_result_that_jumps_where_a_group_vanishes(function):
    alpha = result(1, [q, 1 - q], [9, 1], 2, name="alpha")
    assert alpha.subs(q, 0) == 2  # but any share of the noisy group keeps α above its pole
    assert limit(2 * alpha, q, 0) == 18
    assert exact.limit_of(sympy.cos(sqrt(q)) * function(alpha), q, 0) == function(9)
    assert_only_our_own_take(function(alpha), q, function(9))


@pytest.mark.parametrize("share", [sympy.Symbol("share"), sympy.Symbol("share", positive=True)])
@pytest.mark.parametrize("function", [sympy.sin, sympy.atan])
def test_a_function_of_a_root_that_jumps_where_a_mass_vanishes(function, share):
    root = exact.LargestRoot([81 * share, 1 - share], [9, 1], 2)
    assert root.subs(share, 0) == 2
    assert_only_our_own_take(function(root), share, function(9))
    assert_only_our_own_take(function(2 * root), share, function(18))
    assert exact.limit_of(function(root.subs(share, 1 / x)), x, oo) == function(9)


def assert_only_our_own_take(formula, symbol, expected):
    assert exact.limit_of(formula, symbol, 0) == expected
    assert exact.series_of(formula, symbol, 0, 1).removeO().subs(symbol, 0) == expected
    refusal = r"jump.*limit_of or exact\.series_of"
    with pytest.raises(NotImplementedError, match=refusal):
        limit(formula, symbol, 0)
    if isinstance(formula, sympy.exp):  # which asks for its argument's series, not for its value
        assert series(formula, symbol, 0, 1).removeO().subs(symbol, 0) == expected
    else:
        with pytest.raises(NotImplementedError, match=refusal):
            series(formula, symbol, 0, 1)


def test_a_limit_in_an_exponent():
    recovery = result(2, [0.2, 0.8], [1, 4], 3, lambda variance: variance**-x)
    assert exact.limit_of(recovery, x, oo) == exact.limit_of(2 * recovery, x, oo) / 2 == Rational(13, 33)
    assert limit(result(2, [0.2, 0.8], [1, 4], 3, [1, e]), e, 0) == Rational(13, 33)
    with pytest.raises(NotImplementedError, match=r"no series in rational powers.*limit_of"):
        limit(recovery, x, oo)
    with pytest.raises(NotImplementedError, match="no series in rational powers"):
        exact.limit_of(x * (recovery - Rational(13, 33)), x, oo)


def test_powers_of_a_result_that_is_zero_all_around():
    for formula in (THREE**2, THREE * ONE_GROUP.subs(v, signal), sqrt(THREE), sympy.sin(THREE) ** 2):
        assert exact.series_of(formula, signal, 1, 3) == 0
    assert series(THREE**2, signal, 1, 3) == 0


def test_equal_leading_terms_of_different_form_cancel():
    def beta(weights):
        return result(1, SHARES, [1, 2, 4], 8 + x, weights, name="beta")

    quotient = (2 * beta([1, 1, 1]) - beta([2, 2, 2]).subs(x, 2 * x)) / x
    slope = beta([1, 1, 1]).diff(x).subs(x, 0).n(30)
    for tool in (limit, exact.limit_of):
        assert relative_error(tool(quotient, x, 0).n(30), -2 * slope) < 1e-25
    assert exact.limit_of(THREE - result(1, SHARES, [1, 2, 4], signal, [2, 2, 2]), signal, 8) == 0


def test_an_unevaluated_limit_keeps_its_side():
    quotient = ONE_GROUP / (2 - v)  # the recovery is 1 − v/2 below v = 2
    assert [Limit(quotient, v, 2, side).doit() for side in "-+"] == [Rational(1, 2), 0]
    with pytest.raises(ValueError, match="does not exist"):
        exact.limit_of(quotient, v, 2, "+-")


def test_a_result_that_does_not_move_is_a_constant():
    assert limit(x * ONE_GROUP + ONE_GROUP, x, 0) == ONE_GROUP


def test_a_constant_cancels_only_against_the_same_root():
    root = exact.LargestRoot([1 + x, 1, 2], [5, 2, 1], 1)
    largest = root.subs(x, 0)
    smallest = type(largest)(largest.poly, 0)
    assert exact.limit_of(root - largest, x, 0) == 0
    assert relative_error(exact.limit_of(root - smallest, x, 0).n(20), (largest - smallest).n(20)) < 1e-18


def test_a_limit_from_the_left_in_a_positive_symbol():
    share = sympy.Symbol("share", positive=True)
    assert limit(result(1, [share, 1 - share], [1, 2], 4), share, 1, "-") == Rational(3, 4)


def test_functions_without_a_power_series():
    # 1 − recovery is 14/(5 λ) to first order.
    assert exact.limit_of(sympy.log(1 - THREE) + sympy.log(signal), signal, oo) == sympy.log(Rational(14, 5))
    assert exact.limit_of(THREE**signal, signal, oo) == sympy.exp(Rational(-14, 5))
    terms = exact.series_of(sympy.log(1 - THREE), signal, oo, 1).removeO()
    assert sympy.expand_log(terms - sympy.log(14 / (5 * signal)), force=True) == 0


@pytest.mark.parametrize("function", [sympy.exp, sympy.sin, sympy.log, sqrt, sympy.Abs])
@pytest.mark.parametrize("side", "+-")
def test_series_of_a_function_of_a_result(function, side):
    at = 8 + Rational(1 if side == "+" else -1, 10**8)
    terms = exact.series_of(function(THREE), signal, 8, 3, side).removeO()
    true = reference.predict(1, ["0.2", "0.3", "0.5"], [1, 2, 4], str(at.n(12)), "uniform")
    assert abs(terms.subs(signal, at).n(40) - function(sympy.Float(true["component_recovery"], 40))) < 1e-23


def test_arithmetic_on_results_gives_the_plain_expression_back():
    formula = (2 * THREE - ONE_GROUP) / c
    assert in_results(formula).xreplace({THREE: x, ONE_GROUP: e}) == (2 * x - e) / c
    assert in_results(formula).is_Mul
    assert (THREE + 1) - THREE == 1
    assert str(c / (1 - ONE_GROUP)) == f"c/(1 - {ONE_GROUP})"


@pytest.mark.parametrize("module", ["numpy", "math"])
@pytest.mark.parametrize("variance", [1e-18, 1e18])
def test_a_lambdified_power_of_the_variance_does_not_overflow(module, variance):
    recovery = result(2, HALVES, [v, 2 * v], 3 * v, lambda variance: variance**-x)
    true = reference.predict(2, ["0.5", "0.5"], [1, 2], 3, [2**20, 1])["component_recovery"]
    assert sympy.lambdify((v, x), recovery, module)(variance, 20) == pytest.approx(float(true), rel=1e-13)


@pytest.mark.parametrize(
    ("signal_variance", "ends", "expected"),
    [  # the recovery is 1 − 1/λ where λ > 1
        (2 / (1 + (x - 20) ** 2), (0, 100), 2 / 3),
        (2 / (1 + 10**8 * (x - 20) ** 2), (oo, -oo), -2e-4 / 3),
        (sympy.pi / (sympy.pi - 1 + (x - 20) ** 2), (0, 100), 4 / 3 / np.pi),
        (2 / sympy.cosh(x - 20), (0, 100), 2 * np.arccosh(2) - np.sqrt(3)),
    ],
)
def test_an_integral_finds_a_narrow_stretch_above_the_threshold(signal_variance, ends, expected):
    recovery = result(1, [1], [1], signal_variance)
    assert Integral(recovery, (x, *ends)).evalf(10) == pytest.approx(expected, rel=1e-9)
    assert Integral(2 * recovery, (x, *ends)).evalf(10) == pytest.approx(2 * expected, rel=1e-9)


NARROW = result(1, [1], [1], 1.0001 - (x - 0.37) ** 2)  # positive only within 0.01 of 0.37


@pytest.mark.parametrize("name", ["sin", "atan", "sqrt", "asin", "tanh"])
def test_our_own_integral_takes_any_function_of_a_result(name):
    expected = mpmath.quad(lambda t: getattr(mpmath, name)(max(0, 1 - 1 / (1.0001 - t**2))), [-0.01, 0.01])
    found = exact.integral_of(getattr(sympy, name)(NARROW), (x, 0, 1)).evalf(6)
    assert relative_error(found, expected) < 1e-5


@pytest.mark.parametrize("function", [sympy.sin, sympy.exp, sqrt, lambda r: x * sympy.log(1 + r)])
def test_sympys_quadrature_is_refused_below_the_threshold(function):
    with pytest.raises(ValueError, match=r"exact\.integral_of"):
        Integral(function(NARROW), (x, 0, 1)).evalf(6)
    assert float(function(NARROW).evalf(subs={x: 0.5})) == pytest.approx(float(function(0).subs(x, 0.5)))


def test_sympys_quadrature_works_above_the_threshold():
    found = Integral(sympy.log(result(1, [1], [1], x)), (x, 2, 3)).evalf(6)  # of log(1 − 1/x)
    assert found == pytest.approx(np.log(16 / 27), rel=1e-5)


def test_an_integral_over_an_exponent_of_the_weights():
    def true(power):
        weights = [1, Fraction(4 ** -float(power))]
        shares = [Fraction(1, 5), Fraction(4, 5)]
        return reference.predict(2, shares, [1, 4], 3, weights)["component_recovery"]

    found = Integral(result(2, [0.2, 0.8], [1, 4], 3, lambda variance: variance**-x), (x, 1, 2)).evalf(8)
    assert relative_error(found, mpmath.quad(true, [1, 2], method="gauss-legendre", maxdegree=3)) < 1e-7


@pytest.mark.parametrize("module", ["numpy", "mpmath"])
@pytest.mark.parametrize("value", [mpmath.iv.mpf([5, 6]), flint.arb(5, 1), "5"])
def test_a_lambdified_result_names_a_type_that_it_cannot_take(module, value):
    with pytest.raises(TypeError, match=f"takes floats.*not {type(value).__name__}"):
        sympy.lambdify(signal, THREE, module)(value)


def test_solvers_do_not_recurse_through_a_root():
    beta = exact.LargestRoot([x, 1, 2], [5, 2, 1], 1)
    formula = sympy.Piecewise((x, beta > 7), (0, True))
    assert formula.is_constant() is False
    with pytest.raises(NotImplementedError, match="use nsolve"):
        sympy.solveset(formula - 3, x, sympy.Reals)
    with pytest.raises(NotImplementedError, match="use nsolve"):
        sympy.decompogen(THREE, signal)


def test_the_plain_formula_prints_and_runs_as_a_piecewise():
    formula = (2 * result(c, [1], [1], signal) + 1).doit()
    plain = sympy.Piecewise(*formula.args)
    for printer in (str, sympy.latex, sympy.pretty, sympy.ccode, sympy.octave_code, sympy.pycode):
        assert printer(formula) == printer(plain)
    assert sympy.lambdify((c, signal), formula, "numpy")(2, 3) == pytest.approx(55 / 21)
    assert sympy.sympify(sympy.srepr(formula)) == formula

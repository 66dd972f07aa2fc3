import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import flint
import mpmath
import pytest
import sympy
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

from tests import reference
from tests.known import relative_error
from wpca_sym import Model, exact, precise, testing
from wpca_sym._algebra import secular
from wpca_sym._algebra.balls import precision
from wpca_sym.model import PARAMETERS
from wpca_sym.results import OUTPUTS
from wpca_sym.weights import WEIGHTINGS

TALK = Model(samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=16)
CUBIC_TIE = Model(
    samples_per_dimension="5/12",
    proportions=["4/5", "7/40", "1/40"],
    noise_variances=["1/3", "7/24", "1/8"],
    signal_variance=1,
)
TIE_WEIGHTS = [3, "96/7", 96]


def from_reference(model, weights, digits):
    return reference.predict(*(getattr(model, name) for name in PARAMETERS), weights, digits)


@pytest.mark.parametrize("region", [region for region in testing.REGIONS if "many" not in region])
@given(data=st.data(), digits=st.integers(1, 60))
def test_digits_and_enclosures_agree_with_the_reference(region, data, digits):
    case = data.draw(testing.cases(region, rational=True))
    weights = data.draw(st.sampled_from([case.weights, *WEIGHTINGS]))
    expected = from_reference(case.model, weights, digits + 30)
    values, bounds = (
        solve(case.model, weights, digits=digits) for solve in (precise.predict, precise.enclose)
    )
    assert values.above_threshold is bounds.above_threshold is expected["above_threshold"]
    for name in OUTPUTS:
        enclosure = getattr(bounds, name)
        assert relative_error(getattr(values, name), expected[name]) < 10.0**-digits
        assert relative_error(enclosure.lower, enclosure.upper) < 10.0**-digits
        if enclosure.lower == enclosure.upper:  # exact, which the reference's own rounding can miss
            assert relative_error(enclosure.lower, expected[name]) < 10.0 ** -(digits + 30)
        else:
            assert expected[name] in enclosure


@pytest.mark.parametrize("exponent", [20, 150, 1000])
def test_both_sides_of_a_tie(exponent):
    nudge = Fraction(1, 10**exponent)
    above, on, below = (
        precise.predict(CUBIC_TIE.replace(signal_variance=1 + side * nudge), TIE_WEIGHTS)
        for side in (1, 0, -1)
    )
    assert (above.above_threshold, on.above_threshold, below.above_threshold) == (True, False, False)
    assert on.component_recovery == on.score_recovery == below.component_recovery == 0
    assert on.alpha == on.beta
    expected = from_reference(CUBIC_TIE.replace(signal_variance=1 + nudge), TIE_WEIGHTS, 60)
    assert relative_error(above.component_recovery, expected["component_recovery"]) < 1e-50


def test_thousands_of_digits_match_a_closed_form():
    recovery = precise.predict(TALK.replace(signal_variance=25), "uniform", digits=20_000).component_recovery
    with mpmath.workdps(20_020):
        assert abs(recovery - (1810 + 154 * mpmath.sqrt(181)) / 4525) < mpmath.mpf(10) ** -20_000


@pytest.mark.parametrize("weights", [TIE_WEIGHTS, *WEIGHTINGS])
@pytest.mark.parametrize("signal", [0, "1/9", 1, "50/7"])
def test_long_numbers_agree_with_the_reference(weights, signal):
    model = CUBIC_TIE.replace(signal_variance=signal)
    values, expected = precise.predict(model, weights, digits=1300), from_reference(model, weights, 1330)
    assert values.above_threshold is expected["above_threshold"]
    for name in OUTPUTS:
        assert relative_error(getattr(values, name), expected[name]) < mpmath.mpf(10) ** -1300
    long, short = (precise.threshold(model, weights, digits=digits) for digits in (1300, 40))
    assert relative_error(long.bulk_edge, short.bulk_edge) < 1e-40
    assert relative_error(long.critical_signal_variance, short.critical_signal_variance) < 1e-40
    assert max(map(relative_error, long.weights, short.weights)) < 1e-40


def test_the_ends_of_the_exponent_range():
    """One noise level gives (c − s²)/(c + s), and the vanishing group's pole is far below it."""
    model = Model(
        samples_per_dimension=4,
        proportions=[1, "1e-9000"],
        noise_variances=["1e9000", "1e-9000"],
        signal_variance="1e9000",
    )
    assert relative_error(precise.predict(model, [1, 1]).component_recovery, "0.6") < 1e-50


def test_a_vanishing_group_exactly_at_the_others_root():
    """Newton alone would need 10,000 steps here. β solves t² = 10^-6000 (1 + t)."""
    model = Model(
        samples_per_dimension=1, proportions=[1, "1e-6000"], noise_variances=[1, 2], signal_variance=1
    )
    beta = precise.predict(model, [1, 1], digits=3100).beta
    assert relative_error(mpmath.fsub(beta, 2, exact=True), "1e-3000") < 1e-90


def test_constants():
    model = Model(
        samples_per_dimension=sympy.pi,
        proportions=[1],
        noise_variances=[sympy.sqrt(2)],
        signal_variance=sympy.E,
    )
    ratio = sympy.sqrt(2) / sympy.E
    expected = sympy.N((sympy.pi - ratio**2) / (sympy.pi + ratio), 120)
    assert relative_error(precise.predict(model, "optimal", digits=100).component_recovery, expected) < 1e-100


@pytest.mark.parametrize("variance", [1, sympy.sqrt(3), sympy.pi])
def test_a_tie_in_constants(variance):
    model = Model(
        samples_per_dimension=2,
        proportions=[1],
        noise_variances=[variance],
        signal_variance=variance / sympy.sqrt(2),
    )
    assert precise.predict(model, "uniform").component_recovery == 0


def test_constants_that_nearly_agree_are_no_tie():
    tiny = sympy.Rational(1, 10**100)
    model = Model(
        samples_per_dimension=1,
        proportions=[1],
        noise_variances=[sympy.cos(2 * tiny)],
        signal_variance=sympy.cos(tiny),
    )
    assert relative_error(precise.predict(model, "uniform").component_recovery, "1.5e-200") < 1e-50


def test_an_exact_result_in_transcendental_constants_is_a_valid_input():
    model = TALK.replace(samples_per_dimension=sympy.pi)
    critical = exact.threshold(model, "uniform").critical_signal_variance
    digits = precise.threshold(model, "uniform", digits=70).critical_signal_variance
    beta, expected = (
        precise.predict(model.replace(signal_variance=signal, samples_per_dimension=9), "uniform").beta
        for signal in (critical, digits)
    )
    assert relative_error(beta, expected) < 1e-50


def test_the_exact_critical_signal_is_a_tie():
    critical = exact.threshold(TALK, "uniform").critical_signal_variance
    assert precise.predict(TALK.replace(signal_variance=critical), "uniform").component_recovery == 0


def test_the_proof_rejects_a_wrong_guess():
    equation = secular.Equation([arb(1), arb(3)], [arb(0), arb(4)], power=1)  # its root is 2
    with precision(100):
        assert secular._prove(equation, 2 + arb(2) ** -45, 40, 100, 32).contains(2)
        assert secular._prove(equation, 2 + arb(2) ** -35, 40, 100, 32).is_nan()
        assert secular._prove(equation, arb(-2), 40, 100, 32).is_nan()  # a root, but not the largest


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("side", [-1, 1])
def test_the_proof_allows_for_the_slope_changing_within_its_region(power, side):
    equation = secular.Equation([arb(1)], [arb(0)], power)  # its root is 1
    with precision(100):
        assert secular._prove(equation, 1 + side * arb(7) / 2**13, 10, 100, 32).contains(1)


def test_the_callers_precision_is_neither_used_nor_changed():
    expected = precise.predict(TALK, "optimal", digits=200)
    flint_bits = flint.ctx.prec
    with mpmath.workdps(5):
        assert precise.predict(TALK, "optimal", digits=200) == expected
        assert (mpmath.mp.dps, flint.ctx.prec) == (5, flint_bits)


def test_threads_at_different_precisions():
    digits = [5, 500, 30, 2000] * 50
    expected = {count: precise.predict(TALK, "optimal", digits=count) for count in set(digits)}
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(lambda count: precise.predict(TALK, "optimal", digits=count), digits))
    finally:
        sys.setswitchinterval(interval)
    assert results == [expected[count] for count in digits]


@pytest.mark.parametrize("solve", [precise.predict, precise.enclose, precise.threshold])
def test_results_pickle_without_loss(solve):
    result = solve(TALK.replace(signal_variance=[25, 16]), "optimal", digits=5000)
    restored = pickle.loads(pickle.dumps(result))
    assert restored == result
    assert repr(restored) == repr(result)


def test_printed_bounds_are_rounded_outwards():
    bounds = precise.enclose(TALK.replace(signal_variance=5), "inverse_variance", digits=5)
    assert Fraction(1, 2) in bounds.component_recovery
    assert Fraction(500_001, 1_000_000) not in bounds.component_recovery
    assert bounds.component_recovery.to_text(5) == "[0.49999, 0.50001]"


@pytest.mark.parametrize("digits", [0, -1, 10**9, 2.5, "nine", True, None, [9]])
def test_bad_digits(digits):
    with pytest.raises((ValueError, TypeError), match="digits"):
        precise.predict(TALK, "optimal", digits=digits)


@pytest.mark.parametrize("digits", [1e2, "100", Fraction(100)])
def test_digits_may_be_written_as_any_number(digits):
    assert precise.predict(TALK, "optimal", digits=digits) == precise.predict(TALK, "optimal", digits=100)


@pytest.mark.parametrize(
    ("variances", "kept"),
    [
        ([1, sympy.cos(sympy.Rational(1, 10**100))], [0, 2]),
        ([sympy.sqrt(2), sympy.sqrt(2 + sympy.Rational(1, 10**500))], [2, 0]),
        ([sympy.log(4), 2 * sympy.log(2)], [1, 1]),
    ],
)
def test_the_cleanest_of_constants_that_nearly_agree(variances, kept):
    model = Model(
        samples_per_dimension=9, proportions=[0.5, 0.5], noise_variances=variances, signal_variance=9
    )
    assert precise.predict(model, "cleanest").weights.tolist() == kept

"""Models with constants such as √2 and π."""

import pickle
from fractions import Fraction

import pytest
import sympy
from sympy import Rational, pi, sqrt

from tests import reference
from tests.exact.models import model_at
from tests.known import relative_error
from wpca_sym import Model, exact, precise
from wpca_sym._algebra.zeros import is_zero
from wpca_sym.cases import single_case
from wpca_sym.exact.functions import is_tie
from wpca_sym.results import OUTPUTS

THIRDS = [Rational(1, 3)] * 3
ALGEBRAIC = [
    (sqrt(2), [1], [1], 3, "uniform"),
    (1, [Rational(1, 5), Rational(4, 5)], [sqrt(2), 4], 16, "optimal"),
    (1, [sqrt(2) / 2, 1 - sqrt(2) / 2], [1, 4], sqrt(3), [2, 1]),
    (2, THIRDS, [1, sqrt(2), 3], 5 + sqrt(2), "uniform"),
    (2, THIRDS, [1, 2 ** Rational(2, 3), 0], sympy.GoldenRatio, [1, 1, 1]),
    (2, THIRDS, [(1 + sqrt(2)) ** 2, 3 + 2 * sqrt(2), 1], 9, "uniform"),
    (3, THIRDS, [sqrt(1 + sqrt(2)), 2, 1], Rational(1, 10), "inverse_variance"),
    (3, THIRDS, [sqrt(2), 2, 1], 0, "optimal"),
    (sqrt(2), THIRDS, [0, 0, 0], 2, [1, 2, 3]),
]
OTHERS = [
    (pi, THIRDS, [1, sympy.E, sqrt(2)], 4, "optimal"),
    (1, THIRDS, [sympy.log(2), 2, 3], sqrt(pi) / 10, "uniform"),
    (sqrt(2), THIRDS, [sqrt(3), sqrt(5), sqrt(7)], sqrt(11) + sqrt(13) + sqrt(17), "uniform"),
    (sqrt(2) / 10**60, THIRDS, [1, 2, 3], pi * 10**40, "uniform"),
]


def rounded(entry):
    if isinstance(entry, list):
        return list(map(rounded, entry))
    return entry if isinstance(entry, str) else Fraction(str(Rational(sympy.N(entry, 120))))


@pytest.mark.parametrize("point", ALGEBRAIC + OTHERS, ids=str)
def test_predictions_match_the_reference(point):
    prediction, expected = exact.predict(model_at(point), point[4]), reference.predict(*map(rounded, point))
    assert prediction.above_threshold is expected["above_threshold"]
    for name in OUTPUTS:
        assert relative_error(sympy.N(getattr(prediction, name)), expected[name]) < 1e-14, name
        assert relative_error(sympy.N(getattr(prediction, name), 40), expected[name]) < 1e-38, name


@pytest.mark.parametrize("point", ALGEBRAIC, ids=str)
def test_minimal_polynomials(point):
    expected = reference.predict(*map(rounded, point), digits=100)
    for name in OUTPUTS:
        polynomial = exact.minimal_polynomial(model_at(point), point[4], name)
        value = Rational(sympy.Float(expected[name], 100))
        margin = (value or 1) / Rational(10**80)
        assert polynomial.is_irreducible
        assert polynomial.eval(value - margin) * polynomial.eval(value + margin) < 0


@pytest.mark.parametrize(
    ("point", "message"),
    [(OTHERS[0], "pi is not known to be algebraic"), (OTHERS[2], "the limit is 64")],
    ids=["transcendental", "large"],
)
def test_minimal_polynomials_out_of_reach(point, message):
    with pytest.raises(ValueError, match=message):
        exact.minimal_polynomial(model_at(point), point[4], "beta")


def test_roots_survive_sympy_and_pickling():
    point = (2, THIRDS, [1, 2, 4], 5, "uniform")
    beta = exact.predict(model_at(point), "uniform").beta
    assert (
        sympy.minimal_polynomial(beta.replace(sympy.CRootOf, sympy.CRootOf), polys=True).all_coeffs()
        == exact.minimal_polynomial(model_at(point), "uniform", "beta").all_coeffs()
    )
    assert sympy.Eq(beta, sympy.CRootOf(beta.poly, beta.index)) is sympy.true
    assert sympy.Eq(sympy.CRootOf(beta.poly, beta.index - 1), beta) is sympy.false
    assert type(beta.func(*beta.args)) is type(pickle.loads(pickle.dumps(beta))) is type(beta)


def test_a_rational_result_is_a_rational():
    point = (1, THIRDS, [sqrt(2), 2 * sqrt(2), 2 * sqrt(2)], 3 * sqrt(2), "inverse_variance")
    assert exact.predict(model_at(point), point[4]).component_recovery == Rational(1, 2)


@pytest.mark.parametrize(
    "variances", [[1], [1, 3], [1, 2, 5, 10, 17], [1, sqrt(2)], [1, sqrt(2), 3]], ids=str
)
@pytest.mark.parametrize("scale", [1, sqrt(3), pi], ids=str)
def test_the_critical_signal_variance_is_a_tie(variances, scale):
    model = model_at((2, [Rational(1, len(variances))] * len(variances), variances, 1))
    critical = scale * exact.threshold(model, "uniform").critical_signal_variance
    model = model.replace(noise_variances=[scale * v for v in variances], signal_variance=critical)
    assert is_tie(single_case(model, "uniform"))
    assert precise.predict(model, "uniform").component_recovery == 0
    assert not is_tie(single_case(model.replace(signal_variance=critical + Rational(1, 10**80)), "uniform"))


def test_a_rational_tie_with_many_groups():
    variances = [Rational(k + 3, 7) for k in range(60)]
    model = model_at((60 / sum(v**-2 for v in variances), [Rational(1, 60)] * 60, variances, 1))
    assert is_tie(single_case(model, "optimal"))
    assert not is_tie(single_case(model, "uniform"))


def test_a_shared_root_left_of_the_largest_pole_is_no_tie():
    case = single_case(model_at((1, [Rational(1, 2)] * 2, [0, 1], 1)), "uniform")
    root = 1 - sqrt(Rational(1, 2))
    signal = 2 / (3 / root + 1 / (root - 1))
    case = case.replace(signal_variance=signal).with_weights([3, 1])
    A, B = exact.polynomials(model_at((1, [Rational(1, 2)] * 2, [0, 1], signal)), [3, 1])
    assert sympy.gcd(A, B).degree() == 1
    assert not is_tie(case)


def test_a_tie_with_pi_in_it():
    model = model_at((1, THIRDS, [1, 2, pi], 1))
    critical = exact.threshold(model, "uniform").critical_signal_variance
    assert exact.predict(model.replace(signal_variance=critical), "uniform").component_recovery == 0


def test_just_above_a_threshold_with_pi():
    model = model_at((1 / pi**2, [1], [1], pi + Rational(1, 10**400)))
    recovery = exact.predict(model, "uniform").component_recovery
    assert relative_error(sympy.N(recovery), precise.predict(model, "uniform").component_recovery) < 1e-14


@pytest.mark.parametrize("weights", ["uniform", "inverse_variance", "optimal", [1, 2, 3, pi]], ids=str)
def test_ties_with_several_constants(weights):
    model = model_at((sympy.E, [Rational(1, 4)] * 4, [pi, sympy.E, sympy.log(2), sqrt(2)], 1))
    critical = exact.threshold(model, weights).critical_signal_variance
    assert is_tie(single_case(model.replace(signal_variance=critical), weights))
    assert not is_tie(single_case(model.replace(signal_variance=critical + Rational(1, 10**2000)), weights))


def test_fixed_optimal_weights_tie_with_pi():
    model = model_at((2, THIRDS, [pi, 2, 3], 1))
    signal = exact.threshold(model, "optimal").critical_signal_variance
    weights = [1 / (v * (v + signal)) for v in model.noise_variances]
    assert is_tie(single_case(model.replace(signal_variance=signal), weights))


def test_a_fraction_near_pi_makes_no_tie():
    near = Rational(
        45471447111470790535029367847622171888609469393170824240876140954762689963525,
        14474011154664524427946373126085988481573677491474835889066354349131199152128,
    )
    excess = (near - pi) / 10**100
    recovery = precise.predict(model_at((1, [1], [1], 1 + excess)), "uniform").component_recovery
    assert relative_error(recovery, sympy.N(excess, 20)) < 1e-15


@pytest.mark.parametrize("engine", [exact, precise])
def test_a_tie_that_cannot_be_proved_is_refused(engine):
    with pytest.raises(ValueError, match="seems to be exactly on the threshold, but that cannot be proved"):
        engine.predict(model_at((1, [1], [1], sympy.sin(1) ** 2 + sympy.cos(1) ** 2)), "uniform")


@pytest.mark.parametrize(
    "zero",
    [
        (pi + 1) ** 2 - pi**2 - 2 * pi - 1,
        sqrt(pi**2 - 8 * pi + 16) + pi - 4,
        sqrt(pi + 1) * sqrt(pi + 2) - sqrt(pi**2 + 3 * pi + 2),
        (sqrt(2) + pi) * (sqrt(3) + pi) - sqrt(6) - pi * (pi + sqrt(5 + 2 * sqrt(6))),
        exact.LargestRoot([pi, pi, pi], [0, pi, 2 * pi], 1) - pi * exact.LargestRoot([1, 1, 1], [0, 1, 2], 1),
    ],
    ids=range(5),
)
def test_zeros_are_proved_and_near_misses_are_not(zero):
    assert is_zero(zero)
    for miss in (1, pi - 3, sqrt(pi + 1) - 2):
        assert not is_zero(zero + miss / sympy.S(10) ** 2000)


def test_a_root_is_not_taken_for_its_conjugate():
    tiny = pi - Rational(pi.evalf(2000)) + Rational(1, 10**1990)
    assert not is_zero(sqrt(sympy.expand(tiny**2)) + tiny)


def test_optimal_weights_are_stationary_with_pi():
    model = model_at((1, [Rational(1, 2)] * 2, [1, pi], 5))
    assert list(exact.derivatives(model, "optimal").weights) == [0, 0]


def test_constants_that_nearly_agree_are_compared_with_proof():
    under = sympy.cos(Rational(1, 10**100))
    model = model_at((1, [Rational(1, 2)] * 2, [1, 3], 2 * under))
    assert exact.recovery_series("similar_noise", model, "uniform").coefficients == (0, 0, 0)
    with pytest.raises(ValueError, match="epsilon is negative"):
        exact.recovery_series("near_threshold", model, "uniform").polynomial(under - 1)
    for variance, top in [(under, 1), (1 / under, 1 / under)]:
        assert exact.predict(model_at((1, [Rational(1, 2)] * 2, [1, variance], 0)), "uniform").beta == top


def test_a_constant_that_sympy_cannot_show_to_be_finite():
    proportions = [Rational(1000, 241029), Rational(29, 241029), Rational(80000, 80343)]
    variances = [Rational(185, 4), 13 * (1 + sqrt(5)) / 4, 185 * 2 ** Rational(1, 3) / 4]
    model = model_at((13 * (1 + sqrt(5)) / 400, proportions, variances, 1))
    critical = exact.threshold(model, "uniform").critical_signal_variance
    prediction = exact.predict(model.replace(signal_variance=critical), "uniform")
    assert prediction.component_recovery == 0
    assert relative_error(sympy.N(prediction.beta, 30), sympy.N(prediction.alpha, 30)) < 1e-28


def test_a_tie_with_one_noisy_pole_and_many_radicals():
    proportions = [Rational(count, 1423) for count in (258, 65, 1100)]
    model = model_at((3 * 2 ** Rational(1, 3) / 80, proportions, [0, 27 * sqrt(2) / 800, 0], 1))
    weights = [Rational(27, 8), Rational(3, 200), Rational(3, 8)]
    critical = exact.threshold(model, weights).critical_signal_variance
    assert is_tie(single_case(model.replace(signal_variance=critical), weights))


def test_a_long_derivative_evaluates_and_prints():
    point = [
        Rational(1, 8),
        [Rational(38, 47), Rational(9, 47)],
        [185 * sqrt(2) / 4, 3 * pi / 8],
        46,
        "optimal",
    ]
    derivatives, step = exact.derivatives(model_at(point), "optimal", "score_recovery"), Fraction(1, 10**20)
    above, below = (
        reference.predict(*map(rounded, point[:3]), 46 + side * step, "optimal")["score_recovery"]
        for side in (1, -1)
    )
    slope = derivatives.signal_variance
    for got in (sympy.N(slope), sympy.lambdify([], slope)()):
        assert relative_error(got, (above - below) * 10**20 / 2) < 1e-14
    assert "too long to show" in str(derivatives)


@pytest.mark.parametrize("exponent", [12, 100])
def test_a_recovery_just_above_an_irrational_threshold(exponent):
    model = Model(
        samples_per_dimension=2,
        proportions=["1/2", "1/2"],
        noise_variances=[1, sympy.sqrt(3)],
        signal_variance=1,
    )
    critical = exact.threshold(model, [1, 1]).critical_signal_variance
    signal = critical * (1 + sympy.Rational(1, 10**exponent))
    recovery = exact.predict(model.replace(signal_variance=signal), [1, 1]).component_recovery
    root_of_three, signal = (Fraction(str(sympy.N(number, 150))) for number in (sympy.sqrt(3), signal))
    expected = reference.predict(2, [Fraction(1, 2)] * 2, [1, root_of_three], signal, [1, 1], digits=150)
    assert float(recovery) == pytest.approx(float(expected["component_recovery"]), rel=1e-14, abs=0)

import math
from fractions import Fraction as F

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from tests import reference
from wpca_sym import Model
from wpca_sym.exact import GroupSum, check_identity, recovery_series, write_out_sums
from wpca_sym.exact.series import MAX_ORDER, REGIMES

THREE_GROUPS = {
    "samples_per_dimension": F(3, 2),
    "proportions": [F(1, 5), F(3, 10), F(1, 2)],
    "noise_variances": [F(1, 2), F(2), F(7, 3)],
    "signal_variance": F(5),
}
MODEL = Model(**THREE_GROUPS)
FIXED = [F(3), F(1, 4), F(1)]
WEIGHTS = [
    (regime, weights)
    for regime in REGIMES
    for weights in [
        "uniform",
        "inverse_variance",
        "optimal",
        *([] if regime == "similar_noise" else ["cleanest", FIXED]),
    ]
]


def fraction(number):
    mantissa, exponent = number.man_exp
    return int(mantissa) * F(2) ** int(exponent)


def true_recovery(regime, parameters, weights, epsilon, digits):
    """From the reference alone. `weights` may be a function of the noise variances."""
    c, p, v, signal = parameters.values()
    if regime == "many_samples":
        c = 1 / epsilon
    elif regime == "low_noise":
        v = [epsilon * each for each in v]
    elif regime == "similar_noise":
        mean = sum(share * each for share, each in zip(p, v, strict=True)) / sum(p)
        v = [mean + epsilon * (each - mean) for each in v]
    weights = weights(v) if callable(weights) else weights
    if regime == "near_threshold":
        signal = (1 + epsilon) * critical_signal(c, p, v, weights, digits)
    return fraction(reference.predict(c, p, v, signal, weights, digits)["component_recovery"])


def critical_signal(c, p, v, weights, digits):
    if weights == "optimal":
        square = 1 / (c * sum(share / each**2 for share, each in zip(p, v, strict=True) if share))
        return F(math.isqrt(math.floor(square * 100**digits)), 10**digits)
    weights = reference.named_weights(weights, p, v, 1) if isinstance(weights, str) else weights
    alpha = fraction(reference.predict(c, p, v, 1, weights, digits)["alpha"])
    total = c * sum(share * w / (alpha - w * each) for share, each, w in zip(p, v, weights, strict=True))
    return F(math.floor(10**digits / total), 10**digits)


def assert_error_has_the_next_order(series, parameters, weights):
    """A wrong last term would leave an error that shrinks by one power less."""
    order = len(series.coefficients) - 1
    digits = 16 * (order + 2) + 20
    coefficients = [F(str(each)) for each in series.evalf(digits)]
    coarse, fine = (
        abs(
            true_recovery(series.regime, parameters, weights, epsilon, digits)
            - sum(each * epsilon**n for n, each in enumerate(coefficients))
        )
        for epsilon in (F(1, 10**12), F(1, 10**16))
    )
    assert fine <= 2 * coarse / 10 ** (4 * (order + 1)) + F(1, 10 ** (digits - 5))


@pytest.mark.parametrize("order", [0, 1, 2, 5])
@pytest.mark.parametrize(("regime", "weights"), WEIGHTS, ids=str)
def test_the_error_shrinks_with_the_next_power(regime, weights, order):
    series = recovery_series(regime, MODEL, weights, order=order)
    assert len(series.coefficients) == order + 1
    assert_error_has_the_next_order(series, THREE_GROUPS, weights)


@pytest.mark.parametrize("weights", ["uniform", "optimal"])
@pytest.mark.parametrize("regime", REGIMES)
def test_the_highest_order(regime, weights):
    series = recovery_series(regime, MODEL, weights, order=MAX_ORDER)
    assert_error_has_the_next_order(series, THREE_GROUPS, weights)


@pytest.mark.parametrize("regime", REGIMES)
def test_the_check_notices_a_slightly_wrong_last_term(regime):
    series = recovery_series(regime, MODEL, "uniform")
    *first, last = series.coefficients
    wrong = type(series)(**{**series.as_dict(), "coefficients": (*first, last * F(1000001, 1000000))})
    with pytest.raises(AssertionError):
        assert_error_has_the_next_order(wrong, THREE_GROUPS, "uniform")


@pytest.mark.parametrize("exponent", [2, -1, 3])
@pytest.mark.parametrize("regime", REGIMES)
def test_power_weights(regime, exponent):
    series = recovery_series(regime, MODEL, weight_exponent=exponent, order=3)
    assert_error_has_the_next_order(series, THREE_GROUPS, lambda v: [each**-exponent for each in v])


def test_a_float_exponent_is_the_decimal_it_prints_as():
    k = sympy.Symbol("k")
    general = recovery_series("similar_noise", MODEL, weight_exponent=k).coefficients[2]
    assert recovery_series("similar_noise", MODEL, weight_exponent=1.3).coefficients[2] == general.subs(
        k, F(13, 10)
    )


NUMBERS = st.builds(F, st.integers(1, 30), st.integers(1, 9))


@given(
    st.sampled_from(REGIMES),
    st.sampled_from(["uniform", "inverse_variance", "optimal"]),
    st.lists(st.tuples(st.integers(1, 9), NUMBERS), min_size=1, max_size=4),
    NUMBERS,
    NUMBERS,
)
def test_random_models(regime, weights, groups, c, signal):
    counts, variances = zip(*groups, strict=True)
    # The irregular factor keeps the model off the threshold, and the proportions are used as given.
    proportions = [F(count, sum(counts)) * F(10**7 + 1, 10**7) for count in counts]
    parameters = dict(zip(THREE_GROUPS, (c, proportions, list(variances), signal), strict=True))
    assert_error_has_the_next_order(
        recovery_series(regime, Model(**parameters), weights), parameters, weights
    )


@pytest.mark.parametrize(
    ("regime", "weights", "changes"),
    [
        *(
            (regime, "optimal", {"proportions": [0, F(1, 2), F(1, 2)], "noise_variances": [0, 1, F(3)]})
            for regime in REGIMES
        ),
        *((regime, "uniform", {"noise_variances": [0, 1, F(3)]}) for regime in REGIMES),
        ("many_samples", "optimal", {"noise_variances": [0, 1, F(3)]}),
        ("low_noise", "optimal", {"noise_variances": [0, 1, F(3)]}),
        ("similar_noise", "optimal", {"noise_variances": [0, 1, F(3)]}),
        ("near_threshold", [1, 0, 2], {}),
        ("near_threshold", "optimal", {"signal_variance": 0}),
        ("many_samples", "uniform", {"signal_variance": 0}),
        ("low_noise", "optimal", {"signal_variance": 0}),
        ("similar_noise", "optimal", {"signal_variance": F(1, 10)}),
    ],
)
def test_empty_noiseless_and_hidden_cases(regime, weights, changes):
    parameters = THREE_GROUPS | changes
    parameters["noise_variances"] = list(map(F, parameters["noise_variances"]))
    assert_error_has_the_next_order(
        recovery_series(regime, Model(**parameters), weights), parameters, weights
    )


@pytest.mark.parametrize("weights", [None, "uniform", "inverse_variance", "optimal"])
@pytest.mark.parametrize("regime", REGIMES)
def test_the_general_series_holds_for_a_model(regime, weights):
    general = recovery_series(regime, weights=weights, order=3)
    c, p, v, signal = THREE_GROUPS.values()
    if weights is None:
        weights = FIXED if regime != "similar_noise" else lambda v: [each**-3 for each in v]
    values = {"c": c, "lambda": signal, "k": 3}
    if "alpha" in general.symbols:
        raw = {"uniform": [1, 1, 1], "inverse_variance": [1 / each for each in v]}.get(str(weights), FIXED)
        values["alpha"] = fraction(reference.predict(c, p, v, signal, raw, 150)["alpha"])
    names = general.symbols
    groups = {names[name]: column for name, column in {"p": p, "v": v, "w": FIXED}.items() if name in names}
    constants = {names[name]: sympy.S(value) for name, value in values.items() if name in names}
    coefficients = [
        write_out_sums(general.written_out(each).xreplace(constants), groups) for each in general.coefficients
    ]
    series = type(general)(regime, tuple(coefficients), {}, (), 1)
    assert_error_has_the_next_order(series, THREE_GROUPS, weights)


@pytest.mark.parametrize("weights", ["uniform", "inverse_variance", "optimal"])
@pytest.mark.parametrize("regime", REGIMES)
def test_symbols_may_share_names_with_the_general_series(regime, weights):
    # Each is also the name of something else there.
    c, signal, m, k = sympy.symbols("lambda c m_1 k", positive=True)
    model = Model(
        samples_per_dimension=c, proportions=[k, 1 - k], noise_variances=[m, 2], signal_variance=signal
    )
    values = {c: 3, signal: 5, m: F(1, 2), k: F(1, 4)}
    numbers = Model(
        samples_per_dimension=3, proportions=["1/4", "3/4"], noise_variances=["1/2", 2], signal_variance=5
    )
    symbolic = recovery_series(regime, model, weights).polynomial(F(1, 7)).subs(values)
    expected = recovery_series(regime, numbers, weights).polynomial(F(1, 7))
    assert abs(sympy.N(symbolic, 30) - sympy.N(expected, 30)) < 1e-25


def test_a_symbolic_model_keeps_its_threshold_condition():
    signal = sympy.Symbol("s", positive=True)
    (condition,) = recovery_series(
        "similar_noise", MODEL.replace(signal_variance=signal), "uniform"
    ).conditions
    assert [bool(condition.subs(signal, value)) for value in (1, 2)] == [False, True]


def test_conditions_can_be_given_to_the_checker():
    series = recovery_series("near_threshold", weights="uniform", order=1)
    c, p, v, alpha = (series.symbols[name] for name in ("c", "p", "v", "alpha"))
    e_1 = series.written_out(series.symbols["e_1"])
    assert check_identity(e_1, 1 + c * GroupSum(p * v**3 / (alpha - v) ** 3), given=series.conditions)


@pytest.mark.parametrize("regime", ["many_samples", "low_noise", "similar_noise", "near_threshold"])
def test_epsilon_locates_the_model(regime):
    parameters = THREE_GROUPS | {
        "samples_per_dimension": F(100),
        "noise_variances": [F(9, 10), F(1), F(11, 10)],
    }
    parameters["signal_variance"] = F(103, 1000) if regime == "near_threshold" else F(5)
    series = recovery_series(regime, Model(**parameters), "optimal", order=8)
    expected = reference.predict(*parameters.values(), "optimal")["component_recovery"]
    assert float(series.polynomial(series.epsilon)) == pytest.approx(float(expected), abs=1e-10)


def test_printing():
    assert repr(recovery_series("low_noise", order=1)).splitlines() == [
        "RecoverySeries",
        "  regime        low_noise",
        "  epsilon**0    1",
        "  epsilon**1    -m_1/(c*lambda)",
        "  W             GroupSum(p*w)",
        "  m_1           GroupSum(p*v*w**2)/W**2",
        "  at epsilon    1",
    ]


ON_THRESHOLD = Model(
    samples_per_dimension=4, proportions=[0.5, 0.5], noise_variances=[1, 3], signal_variance=1
)
LONG = MODEL.replace(noise_variances=[F(7**20000 + 1, 7**20000), 1, 2])


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        (("large_c",), {}, ValueError, "not one of many_samples"),
        ((MODEL, "uniform"), {}, ValueError, "regime"),
        *(
            (("low_noise",), {"order": order}, ValueError, "limit of 12")
            for order in (13, -1, 2.5, True, "two")
        ),
        (("low_noise", "uniform"), {}, TypeError, "not a Model"),
        (("low_noise", MODEL), {}, TypeError, "needs weights"),
        (("low_noise", MODEL, "best"), {}, ValueError, "not a known weighting"),
        (("low_noise", None, "cleanest"), {}, ValueError, "without a model"),
        (("low_noise", None, [1, 2]), {}, ValueError, "without a model"),
        (("low_noise", MODEL, "uniform"), {"weight_exponent": 1}, TypeError, "not both"),
        (("low_noise",), {"weight_exponent": "k"}, TypeError, "weight_exponent"),
        (("low_noise",), {"weight_exponent": math.inf}, ValueError, "finite real"),
        (("low_noise", MODEL), {"weight_exponent": 10**9}, ValueError, "past 1000"),
        (
            ("low_noise", MODEL.replace(noise_variances=[0, 1, 2])),
            {"weight_exponent": 1},
            ValueError,
            "positive",
        ),
        (("low_noise", MODEL.replace(signal_variance=[1, 2]), "uniform"), {}, ValueError, "not a batch"),
        (("similar_noise", MODEL, FIXED), {}, ValueError, "become equal"),
        (("similar_noise", ON_THRESHOLD, "uniform"), {}, ValueError, "on the threshold"),
        (
            ("near_threshold", MODEL.replace(noise_variances=[0, 1, 2]), "optimal"),
            {},
            ValueError,
            "needs noise",
        ),
        (("many_samples", LONG, "optimal"), {"order": 12}, ValueError, "the limit is 200,000"),
    ],
)
def test_bad_input_names_its_cause(arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        recovery_series(*arguments, **keywords)


def test_the_series_from_the_threshold_is_not_continued_below_it():
    series = recovery_series("near_threshold", MODEL.replace(signal_variance=F(1, 10)), "uniform")
    with pytest.raises(ValueError, match="the recovery is 0"):
        series.polynomial(series.epsilon)


def test_algebraic_inputs_and_a_hidden_zero():
    model = MODEL.replace(samples_per_dimension=1, noise_variances=[sympy.sqrt(2), 1, 2])
    mean = 1 / (0.2 / math.sqrt(2) + 0.3 + 0.25)
    terms = recovery_series("low_noise", model, "inverse_variance").evalf()
    assert list(map(float, terms)) == [1, pytest.approx(-mean / 5), 0]


@pytest.mark.parametrize("regime", ["many_samples", "near_threshold"])
def test_many_groups_with_long_numbers(regime):
    variances = [1 + F(index**3, 10**15 + 37) + F(index, 50) for index in range(30)]
    model = MODEL.replace(proportions=[F(1, 30)] * 30, noise_variances=variances)
    series = recovery_series(regime, model, "optimal")
    assert_error_has_the_next_order(
        series, THREE_GROUPS | {"proportions": [F(1, 30)] * 30, "noise_variances": variances}, "optimal"
    )
    assert "(rounded)" in repr(series)


def test_a_general_series_has_no_decimal_value():
    with pytest.raises(TypeError, match="has symbols"):
        recovery_series("low_noise").evalf()

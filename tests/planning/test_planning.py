import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from tests import reference
from wpca_sym import Model, planning, plot, precise, testing
from wpca_sym.weights import WEIGHTINGS

TALK = Model(samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=16)
COMES_AND_GOES = Model(
    samples_per_dimension=1,
    proportions=["1/100", "99/100"],
    noise_variances=["3/2000", 1],
    signal_variance="1/20",
)


def recovery(model, weights, **changes):
    (c,), p, v, (signal,) = map(as_typed, model.replace(**changes).floats())
    weights = weights if isinstance(weights, str) else as_typed(weights)
    return float(reference.predict(c, p, v, signal, weights, digits=20)["component_recovery"])


@pytest.mark.parametrize("precision", [{}, {"digits": 30}, {"exact": True}])
@pytest.mark.parametrize("weights", [*WEIGHTINGS, [5, 1]])
def test_detection(precision, weights):
    found = planning.detection(TALK, weights, **precision)
    critical = float(found.critical_signal_variance)
    assert recovery(TALK, weights, signal_variance=critical * (1 - 1e-14)) == 0
    assert recovery(TALK, weights, signal_variance=critical * (1 + 1e-14)) > 0
    noise_alone = reference.predict(1, [0.2, 0.8], [1, 4], 0, [float(weight) for weight in found.weights])
    assert float(found.bulk_edge) == pytest.approx(float(noise_alone["eigenvalue"]), rel=1e-14)


def test_optimal_weights_follow_the_signal_down():
    fixed = precise.predict(TALK, "optimal").weights
    assert planning.detection(TALK, exact=True).critical_signal_variance == 2
    assert planning.detection(TALK, fixed).critical_signal_variance > 2.2


def test_three_crossings():
    crossings = planning.critical_samples(COMES_AND_GOES, [1000, 1])
    assert [round(float(value), 3) for value in crossings] == [0.174, 0.371, 1.155]
    for value, rises in zip(crossings, [True, False, True], strict=True):
        sides = [
            recovery(COMES_AND_GOES, [1000, 1], samples_per_dimension=float(value) * f)
            for f in (0.9999, 1.0001)
        ]
        assert [side > 0 for side in sides] == [not rises, rises]
    for target in (0, [0]):  # one set is solved in long numbers, and a batch in floats
        needed = planning.samples_needed(COMES_AND_GOES, [1000, 1], target=target).samples_per_dimension
        assert needed == pytest.approx(float(crossings[-1]), rel=1e-14)


def test_a_target_that_is_met_and_then_lost_again():
    target = recovery(COMES_AND_GOES, [1000, 1], samples_per_dimension=0.25)
    crossings = planning.critical_samples(COMES_AND_GOES, [1000, 1], target=target)
    needed = planning.samples_needed(COMES_AND_GOES, [1000, 1], target=[target]).samples_per_dimension
    assert len(crossings) == 3
    assert needed == pytest.approx(float(crossings[-1]), rel=1e-13)
    assert needed > 1


def test_exact_samples_in_closed_form():
    assert planning.critical_samples(TALK, "inverse_variance", target="27/32") == [1]
    assert planning.critical_samples(TALK, "optimal") == [sympy.Rational(1, 64)]


def assert_least(model, weights, target, needed, margin=1e-9):
    if needed == 0:
        assert recovery(model, weights, samples_per_dimension=1e-9) == 1
    elif needed < math.inf:
        assert recovery(model, weights, samples_per_dimension=needed * (1 - margin)) <= target
        for factor in (1 + margin, 1.5, 10):
            assert recovery(model, weights, samples_per_dimension=needed * factor) > target
    else:
        assert model.signal_variance == 0


def as_typed(floats):
    return [Fraction(repr(number)) for number in np.ravel(floats).tolist()]


@given(
    testing.cases(["ordinary", "wide_range", "clustered_poles", "zero_weights", "noise_free"], groups=(2, 8)),
    st.sampled_from([None, *WEIGHTINGS]),
    st.sampled_from([0, 0.01, 0.5, 0.9, 0.999]),
)
def test_the_target_is_met_from_there_on_and_not_before(case, name, target):
    weights = name or case.weights
    (in_batch,) = planning.samples_needed(case.model, weights, target=[target]).samples_per_dimension
    assert_least(case.model, weights, target, in_batch)

    needed = planning.samples_needed(case.model, weights, target=target).samples_per_dimension
    if not 0 < needed < math.inf:
        assert needed == in_batch
        return
    _, p, v, (signal,) = map(as_typed, case.model.floats())
    below, above = (
        reference.predict(needed * factor, p, v, signal, name or as_typed(weights), digits=20)
        for factor in (1 - 1e-12, 1 + 1e-12)
    )
    assert below["component_recovery"] <= target < above["component_recovery"]


@pytest.mark.parametrize("seed", range(40))
def test_floats_find_the_last_exact_crossing(seed):
    rng = np.random.default_rng(seed)
    model = COMES_AND_GOES.replace(noise_variances=[0.0015, 1] * 10 ** rng.uniform(-0.3, 0.3, 2))
    weights, target = [10 ** rng.uniform(0, 3.5), 1], rng.choice([0, 0.001, 0.02, 0.5, 0.9999])
    last = planning.critical_samples(model, weights, target=target)[-1]
    assert planning.samples_needed(model, weights, target=target).samples_per_dimension == float(
        last.evalf(30)
    )
    (in_batch,) = planning.samples_needed(model, weights, target=[target]).samples_per_dimension
    assert in_batch == pytest.approx(float(last), rel=1e-12)


def test_a_tiny_answer_in_a_batch_keeps_its_digits():
    model = TALK.replace(proportions=[0.25] * 4, noise_variances=[1, 1, 1, 1e-4], signal_variance=1e4)
    (needed,) = planning.samples_needed(model, "inverse_variance", target=[0]).samples_per_dimension
    assert needed == pytest.approx((4 / 10_003 / 1e4) ** 2, rel=1e-14, abs=0)


@pytest.mark.parametrize("groups", [3, 40])
@pytest.mark.parametrize("signal", [1e6, 1e17])
@pytest.mark.parametrize("name", ["inverse_variance", "optimal", None])
def test_tiny_answers_beside_equal_and_nearly_equal_poles(groups, signal, name):
    rng = np.random.default_rng(groups)
    variances = 10 ** rng.uniform(-1, 1, groups)
    model = TALK.replace(
        proportions=rng.dirichlet(np.ones(groups)), noise_variances=variances, signal_variance=signal
    )
    weights = name or 1 / variances
    (needed,) = planning.samples_needed(model, weights, target=[0]).samples_per_dimension
    assert_least(model, weights, 0, needed, margin=1e-12)


@pytest.mark.parametrize("weights", ["uniform", "inverse_variance", "optimal", [1e-200, 1e200]])
@pytest.mark.parametrize(
    "changes",
    [
        {"noise_variances": [1e300, 4e300], "signal_variance": 1e299},
        {"noise_variances": [1e-310, 4e-310], "signal_variance": 1e-300},
        {"noise_variances": [1e-170, 1], "proportions": [1e-300, 1], "signal_variance": 1},
    ],
)
def test_inputs_whose_products_leave_the_floats(changes, weights):
    model = TALK.replace(**changes)
    needed = planning.samples_needed(model, weights, target=0.5).samples_per_dimension
    assert planning.samples_needed(model, weights, target=[0.5]).samples_per_dimension == [needed]
    assert recovery(model, weights, samples_per_dimension=needed) == pytest.approx(0.5, rel=1e-12)


def test_a_dip_that_only_just_reaches_the_target():
    """Bisect the target down to the two floats between which the last crossing jumps."""

    model = COMES_AND_GOES.replace(signal_variance=0.055)

    def needed(target):
        return planning.samples_needed(model, [1000, 1], target=target).samples_per_dimension

    low, high = 0.005, 0.02
    assert needed(low) < 0.4 < needed(high)
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if needed(middle) < 0.4 else (low, middle)
    assert needed(high) > 1.5 * needed(low)
    for target, in_batch in zip([low, high], needed([low, high]), strict=True):
        last = planning.critical_samples(model, [1000, 1], target=target)[-1]
        assert [needed(target), in_batch] == pytest.approx([float(last)] * 2, rel=1e-13)


def test_one_variance_for_each_of_many_samples():
    variances = np.random.default_rng(0).uniform(1, 9, 5000)
    model = TALK.replace(proportions=np.full(5000, 1 / 5000), noise_variances=variances)
    needed = planning.samples_needed(model, "uniform", target=0.9).samples_per_dimension
    reached = precise.predict(model.replace(samples_per_dimension=needed), "uniform", digits=16)
    assert float(reached.component_recovery) == pytest.approx(0.9, rel=1e-13)


@pytest.mark.parametrize("weights", ["uniform", "optimal"])
def test_whole_samples(weights):
    one_level = Model(samples_per_dimension=1, proportions=[1], noise_variances=[1], signal_variance=1)
    assert planning.samples_needed(one_level, weights, target=0.9, dimension=30).samples == 19 * 30
    assert planning.samples_needed(one_level, weights, target=0, dimension=30).samples == 31
    assert planning.samples_needed(one_level, weights, target=0.9999, dimension=1).samples == 19_999


@pytest.mark.parametrize("weights", ["uniform", "optimal"])
def test_unreachable_targets_say_what_would_do(weights):
    perfect = planning.samples_needed(TALK, weights, target=1, dimension=10)
    silent = planning.samples_needed(TALK.replace(signal_variance=[0, 16]), weights, target=0.5)
    assert (perfect.reachable, perfect.samples_per_dimension, perfect.samples) == (False, math.inf, None)
    assert "Any lower target" in perfect.advice
    assert silent.reachable.tolist() == [False, True]
    assert "Any positive signal" in silent.advice
    faint = planning.samples_needed(TALK.replace(signal_variance=1e-200), weights, target=0.5)
    assert "Check the units" in faint.advice
    with pytest.raises(ValueError, match=r"target: 90\.0 is above 1"):
        planning.samples_needed(TALK, weights, target=90)


@pytest.mark.parametrize("variance", [0.5, 4, 30])
def test_extra_data(variance):
    answer = planning.extra_data(TALK, extra_samples_per_dimension=1, extra_noise_variance=variance)
    larger = Model(
        samples_per_dimension=2,
        proportions=[0.1, 0.4, 0.5],
        noise_variances=[1, 4, variance],
        signal_variance=16,
    )
    for name in WEIGHTINGS:
        assert answer.change[name] == pytest.approx(recovery(larger, name) - recovery(TALK, name), abs=1e-14)
    clean = Fraction(answer.clean_equivalent)
    instead = Model.from_counts(
        dimension=5, counts=[1 + 5 * clean, 4], noise_variances=[1, 4], signal_variance=16
    )
    assert recovery(instead, "optimal") == pytest.approx(answer.after["optimal"], rel=1e-14)


def test_extra_data_with_noise_free_groups():
    models = TALK.replace(noise_variances=[[[1, 4]], [[0, 4]]])
    answer = planning.extra_data(models, extra_samples_per_dimension=2, extra_noise_variance=[0, 1])
    assert answer.clean_equivalent.tolist() == [[math.inf, 2], [2, 0]]


def test_wrong_guess():
    answer = planning.wrong_guess(TALK, guessed_noise_variances=[1, 2], guessed_signal_variance=[3, 1e300])
    best = recovery(TALK, "optimal")
    expected = [best - recovery(TALK, [1 / 4, 1 / 10]), best - recovery(TALK, [1, 1 / 2])]
    assert answer.loss == pytest.approx(expected, rel=1e-12)
    assert (
        planning.wrong_guess(TALK, guessed_noise_variances=[3, 12], guessed_signal_variance=48).loss < 1e-15
    )
    with pytest.raises(ValueError, match="guessed_noise_variances has length 3"):
        planning.wrong_guess(TALK, guessed_noise_variances=[1, 2, 3])
    with pytest.raises(ValueError, match=r"guessed_signal_variance \(3,\)"):
        planning.wrong_guess(TALK.replace(signal_variance=[1, 2]), guessed_signal_variance=[1, 2, 3])


def test_the_plot_of_wrong_guesses():
    from matplotlib.figure import Figure

    signal, _, second = plot.wrong_guess_loss(Figure().subplots(), TALK, factor=4).get_lines()
    best = recovery(TALK, "optimal")
    assert signal.get_ydata()[100] == pytest.approx(0, abs=1e-15)
    assert second.get_ydata()[0] == pytest.approx(best - recovery(TALK, "uniform"))

"""The talk's conclusions, on the models that its figures are drawn from."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wpca_sym import Model, fast
from wpca_sym.plot import sweep_weights, talk
from wpca_sym.simulation import simulate


def recovery(model, weights):
    return fast.predict(model, weights).component_recovery


def measured(model, weights):
    return simulate(model, weights, dimension=1e10, trials=1, seed=0).component_recovery.item()


both_ways = pytest.mark.parametrize("find", [recovery, measured])


def test_simulation_concentrates_on_the_theory_as_the_size_grows():
    weights = sweep_weights(talk.EXAMPLE, 5)
    small, large = (
        simulate(talk.EXAMPLE, weights, dimension=dimension, trials=150, seed=0).summary()
        for dimension in talk.TRIALS
    )
    assert np.all(
        2 * (large.upper_quartile - large.lower_quartile) < small.upper_quartile - small.lower_quartile
    )
    assert np.all(np.abs(large.mean - large.prediction) < np.abs(small.mean - small.prediction))
    assert large.mean == pytest.approx(large.prediction, abs=0.005)


def test_optimal_weights_beat_every_other_on_the_same_data():
    sweep = ["optimal", "inverse_variance", *sweep_weights(talk.EXAMPLE)]
    found = simulate(talk.EXAMPLE, sweep, dimension=1e10, trials=1, seed=0).component_recovery[0]
    assert np.all(found[0] > found[1:])


@both_ways
def test_clean_data_alone_is_near_optimal_in_the_first_case_study_and_not_in_the_second(find):
    first, second = (find(model, "optimal") - find(model, "cleanest") for model in talk.CASE_STUDIES)
    assert 0 < first < 0.001
    assert second > 0.05
    assert find(talk.CASE_STUDIES[1], "optimal") - find(talk.CASE_STUDIES[1], "uniform") > 0.03


def test_the_case_studies_have_the_same_optimal_weights():
    first, second = (fast.predict(model, "optimal").weights for model in talk.CASE_STUDIES)
    assert first / first[0] == pytest.approx(second / second[0])


def test_weighting_resists_contamination_and_optimal_weights_resist_it_longest():
    model = talk.contaminated(np.linspace(0.01, 0.99, 99))
    uniform, inverse, optimal = (recovery(model, name) for name in ("uniform", "inverse_variance", "optimal"))
    assert np.all((uniform < inverse) & (inverse < optimal))
    assert inverse[49] - uniform[49] > 0.7
    assert (optimal - inverse)[49] < 0.005 < 0.1 < (optimal - inverse)[97]


@both_ways
@pytest.mark.parametrize("variances", [(0.3, 2.5), (2.5, 0.3), (0.5, 2), (2, 0.5)])
@pytest.mark.parametrize(
    ("weights", "matters"), [("uniform", np.argmax), ("inverse_variance", np.argmin), ("optimal", np.argmin)]
)
def test_unweighted_pca_is_most_sensitive_to_the_largest_variance_and_weighted_to_the_smallest(
    find, variances, weights, matters
):
    raised = [
        find(talk.NOISE_MAP.replace(noise_variances=row), weights) for row in variances + 0.05 * np.eye(2)
    ]
    assert np.argmin(raised) == matters(variances)


@both_ways
def test_adding_noisy_data_can_hurt_unweighted_pca(find):
    before, after = talk.with_noisy_data(0), talk.with_noisy_data(20)
    assert find(after, "uniform") < find(before, "uniform") - 0.4
    assert find(after, "optimal") > find(before, "optimal") + 0.01


magnitudes = st.floats(-3, 3).map(lambda power: 10**power)


@given(st.lists(st.tuples(magnitudes, magnitudes), min_size=1, max_size=4), magnitudes, magnitudes)
def test_adding_noisy_data_never_hurts_optimal_weights(groups, noise_variance, signal_variance):
    sizes, variances = zip(*groups, strict=True)
    counts = np.array([[*sizes, added] for added in [0, *np.geomspace(1e-4, 1e4, 30)]])
    model = Model(
        samples_per_dimension=counts.sum(axis=1),
        proportions=counts / counts.sum(axis=1, keepdims=True),
        noise_variances=[*variances, noise_variance],
        signal_variance=signal_variance,
    )
    assert np.diff(recovery(model, "optimal")).min() > -1e-14  # the proportions are rounded

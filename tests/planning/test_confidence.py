"""Plans for data of a given size."""

import numpy as np
import pytest
from scipy import stats

from tests.finite.reference import dense_trials
from wpca_sym import Model, finite, planning
from wpca_sym.planning.sequential import least_simulated_count
from wpca_sym.simulation import simulate

MODEL = Model(samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=16)


def with_samples(model, samples, dimension):
    return model.replace(samples_per_dimension=samples / dimension)


@pytest.mark.parametrize(
    ("signal", "weights", "target", "dimension", "confidence", "distribution", "simulated"),
    [
        (16, "optimal", 0.9, 1000, 0.95, "gaussian", False),
        (16, "uniform", 0.7, 500, 0.8, "complex_gaussian", False),
        ([25, 16], "optimal", 0.95, 300, 0.95, "gaussian", False),
        (16, "uniform", 0.95, 10, 0.9, "gaussian", True),
    ],
)
def test_the_planned_share_of_data_sets_reaches_the_target(
    signal, weights, target, dimension, confidence, distribution, simulated
):
    model, size = (
        MODEL.replace(signal_variance=signal),
        {"dimension": dimension, "distribution": distribution},
    )
    plan = planning.samples_needed(model, weights, target=target, confidence=confidence, **size)
    assert np.all(plan.simulated == simulated)
    for component, samples in enumerate(np.atleast_1d(plan.samples)):
        run = simulate(with_samples(model, samples, dimension), weights, trials=4000, seed=11, **size)
        assert np.mean(run.component_recovery[:, component] >= target) == pytest.approx(confidence, abs=0.02)


def test_the_answer_is_the_least_number_of_samples():
    plan = planning.samples_needed(MODEL, target=[0.8, 0.99], dimension=2000, confidence=0.9)
    for target, samples in zip([0.8, 0.99], plan.samples, strict=True):
        fewer, enough = (
            finite.predict(with_samples(MODEL, n, 2000), "optimal", dimension=2000).quantile(0.1)[0]
            for n in (samples - 1, samples)
        )
        assert fewer < target <= enough
    assert plan.samples_per_dimension == pytest.approx(plan.samples / 2000)


def test_a_target_of_zero_asks_for_detection():
    weak = MODEL.replace(signal_variance=2)
    samples = planning.samples_needed(weak, target=0, dimension=10**5, confidence=0.9).samples
    fewer, enough = (
        planning.detection(with_samples(weak, n, 10**5), dimension=10**5) for n in (samples - 1, samples)
    )
    assert fewer.chance < 0.9 <= enough.chance
    assert 10**5 < samples < 1.3 * 10**5


def test_each_of_two_close_components_is_detected_as_often_as_planned():
    model = Model(samples_per_dimension=1, proportions=[1], noise_variances=[1], signal_variance=[1.05, 1])
    reports = []
    size = {"dimension": 60, "confidence": 0.95, "progress": lambda *report: reports.append(report)}
    plan = planning.samples_needed(model, target=0, **size)
    assert plan.simulated.all()
    assert len(reports) > 4 and reports == sorted(reports) and reports[-1] == (200, 200)
    for component, samples in enumerate(plan.samples):
        cutoff = planning.detection(with_samples(model, samples, 60), dimension=60).cutoff[component]
        _, eigenvalues = dense_trials(60, [samples], [1], [1.05, 1], [1], 2000)
        assert np.mean(eigenvalues[:, component] > cutoff) == pytest.approx(0.95, abs=0.02)


def test_distant_components_are_detected_by_formula_as_often_as_planned():
    model = Model(samples_per_dimension=1, proportions=[1], noise_variances=[1], signal_variance=[9, 4, 1])
    plan = planning.samples_needed(model, target=0, dimension=400, confidence=0.7)
    assert not plan.simulated[2]
    sized = with_samples(model, plan.samples[2], 400)
    run = simulate(sized, "uniform", dimension=400, trials=2000, seed=11, rough=True)
    cutoff = planning.detection(sized, dimension=400).cutoff[2]
    assert np.mean(run.eigenvalue[:, 2] > cutoff) == pytest.approx(0.7, abs=0.04)


def test_in_large_data_other_components_hardly_change_a_detection():
    ask = {"target": 0, "dimension": 10**6, "confidence": 0.95}
    together = planning.samples_needed(MODEL.replace(signal_variance=[8, 4]), "uniform", **ask)
    alone = [planning.samples_needed(MODEL.replace(signal_variance=s), "uniform", **ask) for s in (8, 4)]
    assert not together.simulated.any()
    assert together.samples == pytest.approx([plan.samples for plan in alone], rel=1e-3)


@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("start", [30, 900, 40_000])
def test_the_sequential_search_finds_a_known_crossing_in_few_trials(confidence, start):
    rng, spent = np.random.default_rng(start), []

    def chance(samples):
        return stats.norm.cdf(stats.norm.ppf(confidence) + 3 * np.log(samples / 1000))

    def tallies(samples):
        successes = 0
        for trials in range(100, 10_001, 100):
            successes += rng.binomial(100, chance(samples))
            spent.append(100)
            yield successes / trials, trials, 10_000

    samples = least_simulated_count(tallies, confidence, start, 1)
    standard_error = (confidence * (1 - confidence) / 10_000) ** 0.5
    assert chance(samples) == pytest.approx(confidence, abs=4 * standard_error)
    assert sum(spent) < 30_000


def test_unreachable_targets_keep_their_advice():
    plan = planning.samples_needed(
        MODEL.replace(signal_variance=0), target=0.5, dimension=100, confidence=0.9
    )
    assert (plan.samples, plan.reachable) == (None, False) and "Without a signal" in plan.advice
    clean = MODEL.replace(noise_variances=[0, 4], signal_variance=[4, 1])
    assert not planning.samples_needed(clean, target=1, dimension=100, confidence=0.9).reachable.any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dimension": None}, "confidence needs a dimension"),
        ({"confidence": 95}, "not a percentage"),
        ({"confidence": 1}, "from 0.5 to 0.999"),
        ({"confidence": [0.9, 0.95]}, "one number"),
        ({"weights": [[1, 1], [1, 2]]}, "one weighting"),
        ({"model": MODEL.replace(noise_variances=[[1, 2], [1, 3]])}, "not a batch"),
        ({"distribution": "student_t"}, "simulate"),
    ],
)
def test_bad_plans_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        planning.samples_needed(
            **{"model": MODEL, "target": 0.9, "dimension": 1000, "confidence": 0.9} | changes
        )


@pytest.mark.parametrize(
    ("distribution", "false_alarm", "level"),
    [("gaussian", 0.01, 2.0234), ("gaussian", 0.05, 0.9793), ("complex_gaussian", 0.01, 0.4776)],
)
def test_the_cutoff_of_white_noise_is_at_the_tracy_widom_quantile(distribution, false_alarm, level):
    n, d = 4000, 1000
    white = Model.from_counts(dimension=d, counts=[n], noise_variances=[1], signal_variance=0)
    found = planning.detection(white, dimension=d, false_alarm=false_alarm, distribution=distribution)
    half = 0.5 if distribution == "gaussian" else 0
    centre = ((n - half) ** 0.5 + (d - half) ** 0.5) ** 2
    width = (n**0.5 + d**0.5) * (n**-0.5 + d**-0.5) ** (1 / 3)
    assert (n * found.cutoff - centre) / width == pytest.approx(level, abs=1e-3)
    assert found.chance == pytest.approx(false_alarm, rel=1e-3)


@pytest.mark.parametrize("distribution", ["gaussian", "complex_gaussian"])
def test_the_chance_of_detection_is_that_of_simulated_data(distribution):
    model, size = MODEL.replace(samples_per_dimension=8), {"dimension": 200, "distribution": distribution}
    found = planning.detection(model.replace(signal_variance=[0.9, 1]), **size)
    assert not found.simulated.any()
    for signal, cutoff, chance in zip([0.9, 1], found.cutoff, found.chance, strict=True):
        run = simulate(model.replace(signal_variance=signal), "optimal", trials=1500, seed=2, **size)
        assert 0.1 < chance < 0.95
        assert np.mean(run.eigenvalue > cutoff) == pytest.approx(chance, abs=0.035)


def test_the_chance_for_small_data_is_simulated():
    model = Model.from_counts(dimension=8, counts=[5, 10], noise_variances=[1, 3], signal_variance=5)
    found = planning.detection(model, [2, 1], dimension=8, false_alarm=0.05)
    noise, signal = (dense_trials(8, [5, 10], [1, 3], [variance], [2, 1], 5000)[1] for variance in (0, 5))
    assert found.simulated
    assert np.mean(noise > found.cutoff) == pytest.approx(0.05, abs=0.012)
    assert np.mean(signal > found.cutoff) == pytest.approx(found.chance, abs=0.025)
    with pytest.raises(ValueError, match="too few for a false_alarm"):
        planning.detection(model, dimension=8, false_alarm=1e-4)
    with pytest.raises(ValueError, match="at most 20"):
        planning.detection(model.replace(signal_variance=np.arange(50)), dimension=8)


def test_detection_ignores_units_and_is_certain_without_noise():
    weak = MODEL.replace(signal_variance=2.2)
    scaled = weak.replace(noise_variances=[1e200, 4e200], signal_variance=2.2e200)
    plain, large = (planning.detection(model, dimension=10**4) for model in (weak, scaled))
    assert (large.cutoff / 1e200, large.chance) == pytest.approx((plain.cutoff, plain.chance))
    clean = planning.detection(weak.replace(noise_variances=[0, 4], signal_variance=[0, 1]), dimension=50)
    assert (clean.cutoff.tolist(), clean.chance.tolist()) == ([0, 0], [0, 1])


def test_a_slow_search_is_refused_before_its_first_simulation(monkeypatch):
    monkeypatch.delattr("wpca_sym.planning.confidence.simulate")
    with pytest.raises(ValueError, match="would be slow"):
        planning.samples_needed(
            MODEL.replace(signal_variance=5), target=0.01, dimension=500_000, confidence=0.95
        )


def test_components_leak_into_each_other_without_noise():
    model = MODEL.replace(noise_variances=[0, 4], signal_variance=[9, 1])
    samples = planning.samples_needed(model, target=0.9, dimension=100, confidence=0.9).samples[0]
    scores = np.random.default_rng(0).normal(size=(20_000, round(samples / 5), 2)) * [3, 1]
    recoveries = np.linalg.svd(scores, full_matrices=False)[2][:, 0, 0] ** 2
    assert np.mean(recoveries >= 0.9) == pytest.approx(0.9, abs=0.04)

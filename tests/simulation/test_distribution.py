"""The simulator against plain dense draws, which share no code with it, and against the theory."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

from wpca_sym import Model, precise
from wpca_sym.simulation import StudentT, simulate

# A right simulator fails one of the several hundred comparisons for about one seed in a thousand.
SIGNIFICANCE = 2e-6
EXAMPLE = Model(
    samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=[25, 16]
)


class Case(NamedTuple):
    dimension: int
    counts: tuple
    noise: tuple
    signals: tuple
    sweep: tuple
    distribution: str = "gaussian"
    trials: int = 4000


CASES = {
    "real": Case(50, (15, 45), (1, 4), (40, 20), ((1, 0.25),), trials=2500),
    "complex": Case(30, (10, 20), (1, 4), (40, 20), ((1, 0.25),), "complex_gaussian", 2000),
    "sweep": Case(36, (20, 40), (0.5, 2), (12,), ((1, 0.1), (1, 1), (0.2, 1)), trials=2500),
    "zero weight": Case(12, (30, 20), (1, 4), (6, 3), ((1, 0), (0, 1))),
    "noise-free group": Case(12, (20, 25), (0, 2), (6, 3), ((1, 1), (1, 0))),
    "groups of a few samples": Case(25, (1, 2, 3), (0.2, 1, 3), (30, 20), ((3, 1, 0.5),), trials=16000),
    "complex, few samples": Case(7, (1, 3), (0.2, 1), (9, 4), ((2, 1),), "complex_gaussian", 14000),
    "two dimensions": Case(2, (15, 15), (1, 4), (3, 1), ((2, 1),), trials=8000),
    "ties, out of order": Case(10, (20, 20), (1, 3), (4, 9, 4), ((2, 1),)),
    "complex ties": Case(6, (8, 8), (1, 3), (5, 5), ((2, 1),), "complex_gaussian"),
    "below the threshold": Case(10, (4, 6), (1, 4), (1.7,), ((4, 1),), trials=50000),
    "rademacher": Case(12, (10, 20), (1, 4), (9, 4), ((1, 1), (4, 1)), "rademacher", 2500),
}


def model_of(case):
    return Model.from_counts(
        dimension=case.dimension, counts=case.counts, noise_variances=case.noise, signal_variance=case.signals
    )


def dense_trials(case, signal_factor, seed):
    """Textbook weighted PCA, with samples in columns. The results have shape (trials, sweep, components)."""
    rng = np.random.default_rng(seed)

    def entries(*shape):
        shape = (case.trials, *shape)
        if case.distribution == "rademacher":
            return rng.choice([-1.0, 1.0], shape)
        if case.distribution == "complex_gaussian":
            return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)
        return rng.standard_normal(shape)

    d, n, k = case.dimension, sum(case.counts), len(case.signals)
    signals = np.array(case.signals) * signal_factor
    truth = np.linalg.qr(rng.standard_normal((case.trials, d, k))).Q
    scores = entries(k, n)
    data = truth * np.sqrt(signals) @ scores + entries(d, n) * np.sqrt(np.repeat(case.noise, case.counts))
    places = [-1 - sorted(range(k), key=lambda j: -signals[j]).index(i) for i in range(k)]
    found = {"component_recovery": [], "score_recovery": [], "eigenvalue": [], "overlaps": []}
    for weights in case.sweep:
        roots = np.sqrt(np.repeat(weights, case.counts))
        weighted = data * roots
        values, vectors = np.linalg.eigh(weighted @ weighted.conj().mT / n)
        estimates = vectors[..., places].conj().mT
        overlaps = np.abs(estimates @ truth) ** 2
        fitted = estimates @ weighted
        fitted /= np.linalg.norm(fitted, axis=-1, keepdims=True)
        component, score = np.empty((2, case.trials, k))
        for i in range(k):
            tied = signals == signals[i]
            component[:, i] = overlaps[:, i, tied].sum(axis=-1)
            span = np.linalg.qr((scores[:, tied] * roots).conj().mT).Q
            score[:, i] = np.sum(np.abs(fitted[:, [i]] @ span) ** 2, axis=(1, 2))
        for name, value in zip(found, (component, score, values[:, places], overlaps), strict=True):
            found[name].append(value)
    return {name: np.stack(value, axis=1) for name, value in found.items()}


@cache
def simulated(name):
    case = CASES[name]
    return simulate(
        model_of(case),
        case.sweep,
        dimension=case.dimension,
        trials=case.trials,
        seed=1,
        distribution=case.distribution,
    )


def least_p_value(simulation, reference):
    """Compare each measurement's distribution and mean, and its changes along the sweep."""
    p_values = []
    for name, theirs in reference.items():
        ours = getattr(simulation, name)
        columns = [np.hstack([x, np.diff(x, axis=1)]).reshape(len(x), -1).round(9).T for x in (ours, theirs)]
        for first, second in zip(*columns, strict=True):
            p_values.append(stats.ks_2samp(first, second, method="asymp").pvalue)
            if first.std() > 1e-9:
                p_values.append(stats.ttest_ind(first, second).pvalue)
    return np.min(p_values)


@pytest.mark.parametrize("name", CASES)
def test_matches_dense_draws_in_distribution(name):
    assert least_p_value(simulated(name), dense_trials(CASES[name], 1, seed=2)) > SIGNIFICANCE


@pytest.mark.parametrize("name", CASES)
def test_the_same_comparison_detects_a_five_percent_error_in_the_signal(name):
    assert least_p_value(simulated(name), dense_trials(CASES[name], 1.05, seed=3)) < SIGNIFICANCE


def test_the_weak_case_is_below_the_threshold():
    case = CASES["below the threshold"]
    assert not precise.predict(model_of(case), case.sweep[0]).above_threshold.any()


@pytest.mark.parametrize("distribution", ["gaussian", "complex_gaussian"])
@pytest.mark.parametrize("weights", ["uniform", "inverse_variance", "optimal", "cleanest", [0, 1], [1, 0.6]])
def test_matches_the_theory_to_five_digits_at_dimension_1e12(weights, distribution):
    result = simulate(EXAMPLE, weights, dimension=1e12, trials=8, seed=4, distribution=distribution)
    theory = precise.predict(EXAMPLE, weights)
    for name in ("component_recovery", "score_recovery", "eigenvalue"):
        assert result.summary(name).mean == pytest.approx(getattr(theory, name).astype(float), rel=5e-6)
    assert result.overlaps[:, [0, 1], [1, 0]].max() < 1e-9


@pytest.mark.parametrize("seed", range(12))
def test_random_models_match_the_theory(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(1, 7)
    model = Model(
        samples_per_dimension=10 ** rng.uniform(-2, 2),
        proportions=rng.dirichlet(np.full(groups, 3)),
        noise_variances=10 ** rng.uniform(-2, 2, groups),
        signal_variance=1,
    )
    weights = 10 ** rng.uniform(-1, 1, groups)
    critical = float(precise.threshold(model, weights).critical_signal_variance)
    model = model.replace(signal_variance=critical * 10 ** rng.uniform(0.3, 2, 3))
    result = simulate(model, weights, dimension=1e16, trials=1, seed=seed)
    for name in ("component_recovery", "score_recovery", "eigenvalue"):
        assert getattr(result, name)[0] == pytest.approx(getattr(result.prediction, name), rel=1e-6)


def test_tied_components_are_measured_against_their_whole_eigenspace():
    model = EXAMPLE.replace(signal_variance=[16, 25, 16])
    result = simulate(model, "optimal", dimension=1e12, trials=20, seed=5)
    for name in ("component_recovery", "score_recovery"):
        assert np.abs(getattr(result, name) - getattr(result.prediction, name)).max() < 1e-5
    assert np.ptp(result.overlaps[:, 0, 0]) > 0.5


def test_below_the_threshold_recovery_vanishes_and_the_eigenvalue_sticks_to_the_bulk():
    model = EXAMPLE.replace(signal_variance=[25, 1])
    result = simulate(model, "uniform", dimension=30_000, trials=4, seed=6)
    assert result.component_recovery[:, 1].max() < 1e-3
    assert result.eigenvalue[:, 1] == pytest.approx(
        float(precise.threshold(model, "uniform").bulk_edge[1]), rel=5e-3
    )


@pytest.mark.parametrize("dimension", [10**6, 10**12, 10**16])
def test_one_wild_sample_takes_the_first_component_although_the_search_starts_at_the_truth(dimension):
    """At c = 1, variance v gives the eigenvalue (1 + v)²/v to the signal, and v²/(v − 1) to one sample.

    These are 6.25 and 6.44 here, and the second one's overlap with the truth is only about 1/d.
    """
    model = Model.from_counts(
        dimension=dimension, counts=[dimension, 1], noise_variances=[1, 5.2], signal_variance=4
    )
    result = simulate(model, "uniform", dimension=dimension, trials=1, seed=7)
    assert result.eigenvalue[0, 0] == pytest.approx(5.2**2 / 4.2, rel=0.005)
    assert result.component_recovery[0, 0] < 0.1


@pytest.mark.parametrize("distribution", ["rademacher", "uniform", StudentT(10)])
def test_the_theory_holds_for_other_distributions(distribution):
    model = EXAMPLE.replace(signal_variance=9)  # at this size, two components would still mix
    result = simulate(model, "optimal", dimension=300, trials=150, seed=8, distribution=distribution)
    for name in ("component_recovery", "score_recovery", "eigenvalue"):
        summary = result.summary(name)
        assert summary.mean == pytest.approx(summary.prediction, rel=0.03)

"""The answers against data, on both sides of the formulas' boundary."""

import numpy as np
import pytest

from tests.finite.reference import dense_trials
from wpca_sym import Model, finite
from wpca_sym.finite import simulated
from wpca_sym.simulation import simulate

QUARTILES = [0.25, 0.5, 0.75]
TALK = Model(
    samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=[25, 16]
)


def counted(dimension, counts, variances, signals):
    return Model.from_counts(
        dimension=dimension, counts=counts, noise_variances=variances, signal_variance=signals
    )


def assert_agrees(at, recoveries, eigenvalues, *, within=0.01):
    assert at.component_recovery == pytest.approx(recoveries.mean(axis=0), abs=within)
    assert at.quantile(QUARTILES) == pytest.approx(np.quantile(recoveries, QUARTILES, axis=0), abs=within)
    assert at.component_recovery_std == pytest.approx(recoveries.std(axis=0), rel=0.15)
    assert at.eigenvalue == pytest.approx(eigenvalues.mean(axis=0), rel=within)
    assert at.eigenvalue_std == pytest.approx(eigenvalues.std(axis=0), rel=0.15)


@pytest.mark.parametrize("distribution", ["gaussian", "complex_gaussian"])
def test_the_formulas_agree_with_whole_matrices(distribution):
    at = finite.predict(
        counted(100, [300, 500], [1, 3], [12, 4]), [3, 1], dimension=100, distribution=distribution
    )
    assert not at.simulated.any()
    assert_agrees(
        at,
        *dense_trials(100, [300, 500], [1, 3], [12, 4], [3, 1], 500, is_complex=distribution != "gaussian"),
    )


def test_the_simulator_agrees_with_whole_matrices_where_the_formulas_fail():
    at = finite.predict(counted(12, [10, 20], [1, 3], [9, 1]), [3, 1], dimension=12)
    assert at.simulated.all() and "simulated" in repr(at)
    assert_agrees(at, *dense_trials(12, [10, 20], [1, 3], [9, 1], [3, 1], 10_000), within=0.015)


def test_the_talk_is_answered_for_every_weighting():
    sweep = ["uniform", "inverse_variance", "optimal", "cleanest"]
    at, run = (
        finite.predict(TALK, sweep, dimension=1000),
        simulate(TALK, sweep, dimension=1000, trials=3000, seed=7),
    )
    assert at.simulated.tolist() == [[False, False]] * 3 + [[True, True]]
    assert_agrees(at, run.component_recovery, run.eigenvalue)
    assert at.overlaps == pytest.approx(run.overlaps.mean(axis=0), rel=0.12)
    assert (run.component_recovery < at.quantile(0.05)).mean(axis=0) == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize(
    ("model", "dimension", "reason"),
    [
        (counted(10**4, [10**4], [1], 0.5), 10**4, "near or below the threshold"),
        (counted(10**4, [10**4], [1], 1.2), 10**4, "near or below the threshold"),
        (counted(10**4, [10**4], [1], [9, 0]), 10**4, "variance 0 is near or below"),
        (counted(10**4, [10**6, 1], [0.01, 80], 0.86), 10**4, "wildest samples"),
        (counted(1000, [200], [1], 1000), 1000, "too few samples"),
        (counted(20, [10**4], [1], 1), 20, "too few dimensions"),
        (counted(1000, [1000], [1], [20, 16]), 1000, "too close"),
        (counted(1000, [10**9], [1], [16, 16]), 1000, "too close"),
        (counted(1000, [2000], [1], 10.0 ** np.arange(1, 20)), 1000, "too close"),
        (counted(100, [10**9], [1], 2.0 ** np.arange(20)), 100, "too many components"),
    ],
)
def test_digits_are_refused_beyond_the_boundary(model, dimension, reason):
    with pytest.raises(ValueError, match=f"{reason}.*simulate"):
        finite.predict(model, "uniform", dimension=dimension, digits=10)


def test_only_the_components_in_doubt_are_simulated(monkeypatch):
    monkeypatch.setattr(simulated, "MAX_TRIALS", 1000)
    model = TALK.replace(signal_variance=[4.2, 200])
    at, run = (
        finite.predict(model, "optimal", dimension=600),
        simulate(model, "optimal", dimension=600, trials=1000, seed=3),
    )
    assert at.trials.tolist() == [1000, 0]
    assert_agrees(at, run.component_recovery, run.eigenvalue)


def test_tied_components_are_measured_against_their_span(monkeypatch):
    monkeypatch.setattr(simulated, "MAX_TRIALS", 1000)
    at = finite.predict(counted(10**9, [2 * 10**9], [1], [2, 2]), "uniform", dimension=10**9)
    assert at.component_recovery == pytest.approx(0.7, abs=1e-4)
    assert at.overlaps == pytest.approx(0.35, abs=0.03)


@pytest.mark.parametrize(
    ("model", "dimension"),
    [
        (TALK.replace(signal_variance=2), 10**6),
        (TALK.replace(signal_variance=[1, 0.5]), 10**6),
        (TALK.replace(signal_variance=np.linspace(10, 20, 300)), 1000),
    ],
)
def test_a_slow_simulation_is_refused_before_it_starts(model, dimension, monkeypatch):
    monkeypatch.delattr(simulated, "simulate")
    with pytest.raises(ValueError, match="run simulate"):
        finite.predict(model, "optimal", dimension=dimension)


def test_a_hidden_component_at_a_large_dimension():
    white = Model(samples_per_dimension=1, proportions=[1], noise_variances=[1], signal_variance=[9, 0.5])
    at = finite.predict(white, "uniform", dimension=10**6)
    assert not at.simulated.any()
    assert at.component_recovery[0] == pytest.approx(8 / 9, rel=1e-5)
    # An eigenvector at the edge has the overlap (1 + λ)/(d (1 − λ)²), times a χ² variable.
    assert at.overlaps[1] * 10**6 == pytest.approx([10 / 64, 6])
    assert at.quantile(0.5)[1] == pytest.approx(6e-6 * 0.454936, rel=1e-5)
    width = 2 ** (4 / 3) / 10**4  # times the mean and the deviation of Tracy and Widom's law
    assert (at.eigenvalue[1] - 4) / width == pytest.approx(-1.2065, abs=0.01)
    assert at.eigenvalue_std[1] / width == pytest.approx(1.2680, abs=0.01)

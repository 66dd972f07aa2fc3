"""A model remembers its distribution. The references are dense trials in plain NumPy."""

import pickle

import numpy as np
import pytest
from scipy import stats

from wpca_sym import Model, fast, finite, planning
from wpca_sym.simulation import draw, simulate

LOG_NORMAL = stats.lognorm(1)


def model(samples, dimension=200, noise=LOG_NORMAL, signal=5):
    return Model.from_distribution(
        dimension=dimension, samples=samples, noise_variance=noise, signal_variance=signal
    )


def test_copies_keep_the_distribution_and_new_groups_drop_it():
    small = model(40)
    assert pickle.loads(pickle.dumps(small)).replace(samples_per_dimension=3) == model(600)
    assert small.replace(signal_variance=2) == model(40, noise=stats.lognorm(1), signal=2)
    assert small.resized(dimension=1000) == model(200, 1000)
    assert small.replace(noise_variances=small.noise_variances) != small
    assert model(1) != model(1, noise=stats.lognorm(2))


def test_what_cannot_follow_the_size_is_refused():
    with pytest.raises(ValueError, match="one size, not a batch"):
        model(40).replace(samples_per_dimension=[1, 2])
    with pytest.raises(ValueError, match="a name or a function"):
        simulate(model(40), np.ones(40), dimension=400)
    with pytest.raises(ValueError, match="use samples_needed"):
        planning.critical_samples(model(4))


def test_samples_needed_do_not_depend_on_the_samples_of_the_model():
    ask = {"target": 0.9, "dimension": 200}
    assert planning.samples_needed(model(4000), **ask, confidence=0.95).samples == pytest.approx(
        330, rel=0.05
    )
    [plain] = {planning.samples_needed(model(n), "uniform", **ask).samples for n in (40, 4000)}
    fewer, enough = (fast.predict(model(n), "uniform").component_recovery for n in (plain - 1, plain))
    assert fewer < 0.9 <= enough


def test_the_noisiest_of_many_samples_takes_over():
    assert finite.predict(model(2000), "uniform", dimension=200_000).component_recovery < 1e-4


def test_another_dimension_gives_the_model_built_at_that_size():
    moved, built = (finite.predict(m, "optimal", dimension=2000) for m in (model(400), model(4000, 2000)))
    assert moved.component_recovery == built.component_recovery


def test_draws_have_random_variances():
    first, second = (draw(model(10, 5), dimension=500, seed=seed).noise_variances for seed in (0, 1))
    assert len(first) == 1000
    assert not np.isin(first, second).any()
    assert stats.kstest(first, LOG_NORMAL.cdf).pvalue > 0.01


def test_error_bars_include_the_scatter_of_the_variances():
    rng, found = np.random.default_rng(0), []
    for _ in range(800):
        variances = LOG_NORMAL.rvs(400, random_state=rng)
        data = rng.standard_normal((400, 100)) * np.sqrt(variances)[:, None]
        data[:, 0] += np.sqrt(5) * rng.standard_normal(400)
        weights = 1 / (variances * (variances + 5))
        values, vectors = np.linalg.eigh(data.T * weights / weights.sum() @ data)
        found.append((vectors[0, -1] ** 2, values[-1]))
    at = finite.predict(model(400, 100), "optimal", dimension=100)
    assert [*at.component_recovery_std, *at.eigenvalue_std] == pytest.approx(np.std(found, axis=0), rel=0.1)

import numpy as np
import pytest
from scipy import stats

from wpca_sym import Model
from wpca_sym.simulation import simulate


def log_normal(dimension, samples):
    return Model.from_distribution(
        dimension=dimension, samples=samples, noise_variance=stats.lognorm(1), signal_variance=9
    )


@pytest.mark.parametrize("weights", ["uniform", "optimal"])
def test_a_group_for_each_sample_gives_what_dense_draws_give(weights):
    model, rng, trials = log_normal(40, 160), np.random.default_rng(0), 600
    run = simulate(model, weights, dimension=40, trials=trials, seed=0)
    variances = rng.lognormal(size=(trials, 160, 1))
    data = rng.standard_normal((trials, 160, 40)) * np.sqrt(variances)
    data[..., 0] += 3 * rng.standard_normal((trials, 160))
    weighted = data if weights == "uniform" else data / (variances * (variances + 9))
    dense = np.linalg.eigh(data.mT @ weighted).eigenvectors[:, 0, -1] ** 2
    assert stats.ks_2samp(run.component_recovery[:, 0], dense).pvalue > 0.01


def test_a_large_model_meets_its_prediction():
    run = simulate(log_normal(10_000, 50_000), "optimal", dimension=10_000, trials=3, seed=0)
    assert run.component_recovery.mean() == pytest.approx(run.prediction.component_recovery[0], abs=1e-3)


def test_a_dimension_that_would_round_to_another_model_is_refused():
    fixed = log_normal(500, 2000).replace(noise_variances=np.linspace(1, 2, 2000))
    with pytest.raises(ValueError, match="round to 2,000 samples, but the model has 2,800"):
        simulate(fixed, "optimal", dimension=700)
    assert simulate(fixed, "optimal", dimension=1000, trials=1).counts.sum() == 4000

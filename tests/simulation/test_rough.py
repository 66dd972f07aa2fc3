"""The eigensolver's early stop."""

import pytest
from scipy import stats

from tests.finite.reference import dense_trials
from wpca_sym import Model
from wpca_sym.simulation import simulate


@pytest.mark.parametrize(
    ("counts", "variances", "signals"),
    [([60], [1], [1.05, 1]), ([99, 1], [1, 8], [2]), ([5], [1e-8], [1])],
    ids=["near the threshold", "one wild sample", "faint noise"],
)
def test_rough_trials_have_the_distribution_of_dense_ones(counts, variances, signals):
    model = Model.from_counts(dimension=40, counts=counts, noise_variances=variances, signal_variance=signals)
    run = simulate(model, "uniform", dimension=40, trials=1500, seed=0, rough=True)
    dense = dense_trials(40, counts, variances, signals, [1] * len(counts), 1500)
    for found, expected in zip((run.component_recovery, run.eigenvalue), dense, strict=True):
        assert stats.ks_2samp(found, expected).pvalue.min() > 0.001

import numpy as np
import pytest
from flint import arb
from scipy.linalg import eigvalsh_tridiagonal

from wpca_sym import Model, finite, planning

WHITE = Model(samples_per_dimension=1, proportions=[1], noise_variances=[1], signal_variance=9)


@pytest.mark.parametrize(("distribution", "parts"), [("gaussian", 1), ("complex_gaussian", 2)])
def test_false_alarms_are_within_a_tenth_of_the_level(distribution, parts):
    """A Gaussian matrix has the singular values of a bidiagonal one with χ entries."""
    rng, freedom = np.random.default_rng(0), parts * np.arange(100, 0, -1)
    diagonals, beside = (rng.chisquare(k, (30_000, len(k))) / parts / 100 for k in (freedom, freedom[1:]))
    tops = [
        eigvalsh_tridiagonal(a + np.r_[0, b], np.sqrt(a[:-1] * b), select="i", select_range=(99, 99))
        for a, b in zip(diagonals, beside, strict=True)
    ]
    found = planning.detection(WHITE, dimension=100, false_alarm=0.05, distribution=distribution)
    assert np.mean(np.array(tops) > found.cutoff) == pytest.approx(0.05, rel=0.1)


def test_an_array_of_names_is_a_sweep():
    names = ["uniform", "optimal"]
    listed, array = (finite.predict(WHITE, sweep, dimension=1000) for sweep in (names, np.array(names)))
    assert array.component_recovery.tolist() == listed.component_recovery.tolist()


@pytest.mark.parametrize("changes", [{"signal_variance": arb(2)}, {"noise_variances": [arb(1, 0.1)]}])
def test_an_interval_is_refused_by_name(changes):
    with pytest.raises(TypeError, match="is an interval"):
        WHITE.replace(**changes)

"""Outside the engines, a float is the decimal that it prints as."""

import gmpy2
import numpy as np
import pytest

from wpca_sym import Model, engines, exact, planning
from wpca_sym.simulation import simulate

KINDS = [float, str, np.float32]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sources", [1, 40])
def test_a_budget_on_the_threshold_is_not_enough(kind, sources):
    market = {"noise_variances": [kind(1)] * sources, "costs": [1] * sources}
    assert not planning.allocate(signal_variance=kind(0.1), **market, budget=100).enough
    assert planning.allocate(signal_variance=kind(0.1), **market, budget=100.00001).enough


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("groups", [1, 50])
@pytest.mark.parametrize("weights", ["uniform", "optimal"])
def test_one_side_of_the_threshold(kind, groups, weights):
    model = Model(
        samples_per_dimension=100,
        proportions=[1 / groups] * groups,
        noise_variances=[1] * groups,
        signal_variance=np.array([kind(0.1), kind(0.2)]),
    )
    batch = engines.predict(model, weights)
    assert batch.above_threshold.tolist() == [False, True]
    assert batch.component_recovery.tolist() == [0, pytest.approx(75 / 105, rel=1e-15)]
    single = engines.predict(model.replace(signal_variance=kind(0.1)), weights)
    assert (single.above_threshold, type(single.alpha)) == (False, float)


def test_gmpy2_floats_are_numbers():
    model = Model(
        samples_per_dimension=1, proportions=[1], noise_variances=[gmpy2.mpfr(0.5)], signal_variance=1
    )
    assert exact.predict(model, "uniform").component_recovery == exact.predict(model, [2]).component_recovery
    assert model.noise_variances[0] == 0.5
    with pytest.raises(ValueError, match="not finite"):
        model.replace(signal_variance=gmpy2.mpfr("inf"))
    with pytest.raises(ValueError, match="negative"):
        model.replace(signal_variance=gmpy2.mpfr(-1))


def test_a_simulation_reads_narrow_floats_as_they_print():
    def run(kind):
        numbers = {"noise_variances": np.array([1.1], kind), "signal_variance": kind(3.3)}
        model = Model(samples_per_dimension=2, proportions=[1], **numbers)
        return simulate(model, np.array([0.7], kind), dimension=50, trials=2, seed=0).eigenvalue

    assert np.array_equal(run(np.float32), run(np.float64))

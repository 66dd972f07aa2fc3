"""`check_simulator` catches and names planted bugs, and the rates that it states are true."""

import re
from functools import cache, partial

import numpy as np
import pytest
from hypothesis import settings

from tests.testing.simulators.scripts import BUGS, by_covariance, by_svd
from wpca_sym import testing
from wpca_sym.testing.simulators.comparison import chance, least_shift
from wpca_sym.testing.simulators.settings import Setting

HUNTING = settings.default.max_examples > 1000
simulate = cache(Setting.simulate)


@pytest.fixture(autouse=True)
def remembered_references(monkeypatch):
    """Most tests share a seed, so draw its references once."""
    monkeypatch.setattr(Setting, "simulate", simulate)


def failure(function, **options):
    with pytest.raises(AssertionError) as raised:
        testing.check_simulator(function, **{"trials": 100} | options)
    return str(raised.value)


def only(quantity, **changes):
    return lambda **inputs: {quantity: by_covariance(**inputs | changes)[quantity]}


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught_and_named(bug):
    message = failure(partial(by_covariance, bug=bug), trials=100 if BUGS[bug] else 400)
    causes = re.findall("Likely cause: (.*)", message)
    assert "at most 1 seed in 1,000" in message
    assert len(causes) == bool(BUGS[bug])
    assert all(re.search(BUGS[bug], cause) for cause in causes)


@pytest.mark.parametrize("bug", ["variance for deviation", "weights squared", "sizes swapped"])
def test_the_recovery_alone_names_a_mistake(bug):
    assert re.search(BUGS[bug], failure(only("component_recovery", bug=bug)))


@pytest.mark.parametrize("seed", range(20 if HUNTING else 2))
def test_sound_scripts_raise_no_false_alarm(seed):
    for function in (by_svd, by_covariance):
        report = testing.check_simulator(function, seed=seed, trials=1000 if HUNTING else 100)
        assert report.false_alarm_rate <= 1e-3


@pytest.mark.parametrize("quantity", ["component_recovery", "eigenvalue"])
def test_the_smallest_error_that_is_stated_is_seen(quantity):
    report = testing.check_simulator(only(quantity), trials=300)
    assert list(report.smallest_shift) == [quantity]
    assert report.smallest_noise_error * (300 / 1000) ** 0.5 < 0.07  # at the default effort

    def noisier(error):
        return lambda noise_variances, **x: only(quantity)(noise_variances=noise_variances * (1 + error), **x)

    assert "wrong distribution" in failure(noisier(1.2 * report.smallest_noise_error), trials=300)
    testing.check_simulator(noisier(0.1 * report.smallest_noise_error), trials=300)


def test_the_test_has_its_level_and_its_power():
    rng = np.random.default_rng(0)
    shift = least_shift(rng.normal(size=900), 300, 0.01)
    rates = [
        np.mean([chance(rng.normal(moved, size=300), rng.normal(size=900)) < 0.01 for _ in range(300)])
        for moved in (0, shift / 2, shift)
    ]
    assert rates[0] <= 0.02
    assert rates[1] < 0.6
    assert rates[2] >= 0.87


def test_the_distribution_is_an_option():
    def complex_trial(*, dimension, counts, noise_variances, signal_variance, weights, rng):
        Y = rng.normal(size=(counts.sum(), dimension + 1, 2)) @ [0.5**0.5, 0.5**0.5 * 1j]
        scores, Y = Y[:, 0], Y[:, 1:] * np.sqrt(noise_variances.repeat(counts))[:, None]
        Y[:, 0] += np.sqrt(signal_variance) * scores
        return {"eigenvalue": np.linalg.eigvalsh(Y.T * weights.repeat(counts) @ Y.conj())[-1] / len(Y)}

    testing.check_simulator(complex_trial, distribution="complex_gaussian", trials=100)
    assert "wrong distribution" in failure(complex_trial, trials=400)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda **_: 1 / 0, "raised ZeroDivisionError"),
        (lambda **_: 0.5, "not a mapping with any of component_recovery, eigenvalue"),
        (lambda **_: {"recovery": 0.5}, "unknown field 'recovery'"),
        (lambda **_: {"eigenvalue": np.nan}, "returned nan for eigenvalue"),
        (lambda **_: {"eigenvalue": [1, 2]}, "not a real number"),
        (lambda **x: {name: y for name, y in by_svd(**x).items() if y > 0.5}, "but earlier"),
    ],
)
def test_unusable_results_fail(function, words):
    assert words in failure(function)


@pytest.mark.parametrize("options", [{"trials": 5}, {"seed": -1}, {"distribution": "cauchy"}], ids=str)
def test_bad_options_are_errors_and_not_passes(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        testing.check_simulator(by_svd, **options)

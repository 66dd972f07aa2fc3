"""Name a simulator's mistake, if our own trials with it cannot be told from the user's in any setting."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym.testing.harness.search import explain
from wpca_sym.testing.simulators.comparison import chance
from wpca_sym.testing.simulators.settings import NOISE_SETTINGS, SETTINGS, Setting, Trials, steadiest

Mistake = Callable[[Setting], Setting]
Repair = tuple[str, Callable[[Setting, Floats], Floats]]
"""A quantity, and what undoes a mistake in its trials."""

_LEAST_TRIALS = 600
_AGREES = 1e-4
_LARGEST_FACTOR = 1e4


def _raised(power: float, *names: str) -> Mistake:
    def mistake(setting: Setting) -> Setting:
        for name in names:
            setting = setting.changed(name, power=power)
        return setting

    return mistake


def _transposed(setting: Setting) -> Setting:
    counts = tuple(max(round(count * setting.dimension / setting.samples), 1) for count in setting.counts)
    return replace(setting, dimension=setting.samples, counts=counts)


_NOISE = "the noise scale is wrong: "
_V, _SIGNAL, _W = "noise_variances", "signal_variance", "weights"
_MISTAKES: dict[str, Mistake] = {
    "": lambda setting: setting,
    _NOISE + "noise_variances is used as a standard deviation": _raised(2, _V),
    _NOISE + "standard deviations are used where noise_variances is meant": _raised(0.5, _V),
    _NOISE + "its variance is divided by d, but it is that of one coordinate": lambda setting: (
        setting.changed(_V, factor=1 / setting.dimension)
    ),
    _NOISE + "its variance is divided by n, but it is that of one coordinate": lambda setting: (
        setting.changed(_V, factor=1 / setting.samples)
    ),
    "signal_variance is used as a standard deviation": _raised(2, _SIGNAL),
    "a standard deviation is used where signal_variance is meant": _raised(0.5, _SIGNAL),
    "noise_variances and signal_variance are used as standard deviations": _raised(2, _V, _SIGNAL),
    "the weights are squared, but they are the paper's w^2 already: rows take sqrt(weights)": _raised(2, _W),
    "the weights' square roots are used: w where w^2 is meant": _raised(0.5, _W),
    "the weights are inverted, but they multiply the samples' outer products": _raised(-1, _W),
    "the weights are ignored": lambda setting: replace(setting, weights=(1.0,) * len(setting.weights)),
    "the variances and the weights are all squared, as if they were the paper's sigma, theta and w": (
        _raised(2, _V, _SIGNAL, _W)
    ),
    "d/n is used for n/d: the dimension and the number of samples are swapped": _transposed,
}


def _eigenvalue_times(factor: Callable[[Setting], float]) -> Repair:
    return "eigenvalue", lambda setting, got: got * factor(setting)


def _squared(quantity: str) -> Repair:
    return quantity, lambda setting, got: got * abs(got)


_REPAIRS: dict[str, Repair] = {
    "": _eigenvalue_times(lambda setting: 1),
    "the recovery is given as a cosine, but it is the squared cosine": _squared("component_recovery"),
    "the eigenvalue is given as an amplitude, but it is the squared amplitude": _squared("eigenvalue"),
    "the covariance is divided by d where n is meant, so the eigenvalue is off by n/d": _eigenvalue_times(
        lambda setting: setting.dimension / setting.samples
    ),
    "the covariance is divided by sum(w) where n is meant": _eigenvalue_times(
        lambda setting: float(np.average(setting.weights, weights=setting.counts))
    ),
    "the covariance is divided by n - 1 where n is meant": _eigenvalue_times(lambda s: 1 - 1 / s.samples),
    "the covariance is not divided by n": _eigenvalue_times(lambda setting: 1 / setting.samples),
}


def diagnose(got: dict[str, Trials], distribution: str, seed: int) -> list[str]:
    """`got` has the trials of every setting, by its name. A difference may be too faint to have a cause."""
    if all(np.ptp(values) == 0 for trials in got.values() for values in trials.values()):
        return ["every trial gives the same result: take the random numbers from rng"]
    count = max(_LEAST_TRIALS, *map(len, got["large"].values()))
    simulate = cache(partial(Setting.simulate, trials=count, distribution=distribution, seed=seed))

    def predict(name: str, mistakes: list[Mistake]) -> Trials:
        return simulate(mistakes[0](SETTINGS[name]))

    def agrees(name: str, repair: Repair, expected: Trials) -> bool:
        repaired, undo = repair
        return all(
            chance(undo(SETTINGS[name], values) if quantity == repaired else values, expected[quantity])
            > _AGREES
            for quantity, values in got[name].items()
        )

    candidates = ([mistake] for mistake in chain(_MISTAKES.items(), _fitted_factors(got, simulate)))
    return explain(list(got), candidates, predict, _REPAIRS, agrees) or []


def _fitted_factors(
    got: dict[str, Trials], simulate: Callable[[Setting], Trials]
) -> Iterator[tuple[str, Mistake]]:
    """The noise, and then the signal, off by the factor that matches the mean in one setting."""
    from scipy.optimize import brentq

    quantity = steadiest(got["large"])

    def excess(log_factor: float, parameter: str, name: str) -> float:
        scaled = SETTINGS[name].changed(parameter, factor=math.exp(log_factor))
        return simulate(scaled)[quantity].mean() - got[name][quantity].mean()

    noise_cause = _NOISE + "its variance is about {:.3g} times noise_variances"
    if quantity == "component_recovery":  # it depends only on the ratio of the two
        noise_cause += ", or the signal's is divided by that"
    signal_cause = "the signal's variance is about {:.3g} times signal_variance"
    limit = math.log(_LARGEST_FACTOR)
    for parameter, name, cause in (
        (_V, NOISE_SETTINGS[quantity], noise_cause),
        (_SIGNAL, "large", signal_cause),
    ):
        with suppress(ValueError):  # no factor fits
            factor = math.exp(brentq(excess, -limit, limit, (parameter, name), xtol=1e-3))
            yield cause.format(factor), partial(Setting.changed, name=parameter, factor=factor)

"""Name a simulator's slip, if our own simulation with that slip cannot be told from it in any setting."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from wpca_sym.testing.simulators.comparison import chance
from wpca_sym.testing.simulators.settings import SETTINGS, Setting, Trials

Slip = Callable[[Setting], Setting]
Correction = Callable[[Setting, Trials], Trials]

_LEAST_TRIALS = 600
_AGREES = 1e-4
_LARGEST_FACTOR = 1e4


def _changed(setting: Setting, name: str, change: Callable[[float], float]) -> Setting:
    """Zeros stay."""
    old = getattr(setting, name)
    new: Any = tuple(x and change(x) for x in old) if isinstance(old, tuple) else change(old)
    return replace(setting, **{name: new})


def _powers(**powers: float) -> Slip:
    def slip(setting: Setting) -> Setting:
        for name, power in powers.items():
            setting = _changed(setting, name, partial(pow, exp=power))
        return setting

    return slip


def _times(name: str, factor: Callable[[Setting], float]) -> Slip:
    return lambda setting: _changed(setting, name, lambda value: value * factor(setting))


def _transposed(setting: Setting) -> Setting:
    samples = sum(setting.counts)
    counts = tuple(max(round(count * setting.dimension / samples), 1) for count in setting.counts)
    return replace(setting, dimension=samples, counts=counts)


_NOISE = "the noise scale is wrong: "
_SLIPS: dict[str, Slip] = {
    "": lambda setting: setting,
    _NOISE + "noise_variances is used as a standard deviation": _powers(noise_variances=2),
    _NOISE + "standard deviations are used where noise_variances is meant": _powers(noise_variances=0.5),
    _NOISE + "its variance is divided by d, but it is that of one coordinate": _times(
        "noise_variances", lambda setting: 1 / setting.dimension
    ),
    _NOISE + "its variance is divided by n, but it is that of one coordinate": _times(
        "noise_variances", lambda setting: 1 / sum(setting.counts)
    ),
    "signal_variance is used as a standard deviation": _powers(signal_variance=2),
    "a standard deviation is used where signal_variance is meant": _powers(signal_variance=0.5),
    "noise_variances and signal_variance are used as standard deviations": _powers(
        noise_variances=2, signal_variance=2
    ),
    "the weights are squared, but they are the paper's w^2 already: rows take sqrt(weights)": _powers(
        weights=2
    ),
    "the weights' square roots are used: w where w^2 is meant": _powers(weights=0.5),
    "the weights are inverted, but they multiply the samples' outer products": _powers(weights=-1),
    "the weights are ignored": lambda setting: replace(setting, weights=(1.0,) * len(setting.weights)),
    "the variances and the weights are all squared, as if they were the paper's sigma, theta and w": _powers(
        noise_variances=2, signal_variance=2, weights=2
    ),
    "d/n is used for n/d: the dimension and the number of samples are swapped": _transposed,
}


def _eigenvalue_times(factor: Callable[[Setting], float]) -> Correction:
    return lambda setting, got: {
        name: values * (factor(setting) if name == "eigenvalue" else 1) for name, values in got.items()
    }


def _squared(quantity: str) -> Correction:
    return lambda setting, got: {name: x * abs(x) if name == quantity else x for name, x in got.items()}


_REPAIRS: dict[str, Correction] = {
    "": lambda setting, got: got,
    "the recovery is given as a cosine, but it is the squared cosine": _squared("component_recovery"),
    "the eigenvalue is given as an amplitude, but it is the squared amplitude": _squared("eigenvalue"),
    "the covariance is divided by d where n is meant, so the eigenvalue is off by n/d": _eigenvalue_times(
        lambda setting: setting.dimension / sum(setting.counts)
    ),
    "the covariance is divided by sum(w) where n is meant": _eigenvalue_times(
        lambda setting: float(np.average(setting.weights, weights=setting.counts))
    ),
    "the covariance is divided by n - 1 where n is meant": _eigenvalue_times(
        lambda setting: 1 - 1 / sum(setting.counts)
    ),
    "the covariance is not divided by n": _eigenvalue_times(lambda setting: 1 / sum(setting.counts)),
}


def diagnose(got: dict[str, Trials], distribution: str, seed: int) -> list[str]:
    """`got` has the trials of every setting, by its name."""
    if all(np.ptp(values) == 0 for trials in got.values() for values in trials.values()):
        return ["every trial gives the same result: take the random numbers from rng"]
    count = max(_LEAST_TRIALS, *map(len, got["large"].values()))
    simulate = cache(partial(Setting.simulate, trials=count, distribution=distribution, seed=seed))
    for cause, slip in _slips(got, simulate):
        repairs = _REPAIRS
        for name, trials in got.items():
            expected = simulate(slip(SETTINGS[name]))
            repairs = {
                text: fix for text, fix in repairs.items() if _agree(fix(SETTINGS[name], trials), expected)
            }
            if not repairs:
                break
        if repairs:  # with neither a slip nor a repair, the difference is too faint to tell slips apart
            return [cause, next(iter(repairs))]
    return []


def _agree(got: Trials, expected: Trials) -> bool:
    return all(chance(values, expected[name]) > _AGREES for name, values in got.items())


def _slips(got: dict[str, Trials], simulate: Callable[[Setting], Trials]) -> Iterator[tuple[str, Slip]]:
    """The fixed slips, and then the noise or the signal off by the factor that fits best."""
    from scipy.optimize import brentq

    yield from _SLIPS.items()
    quantity = max(got["large"])  # the eigenvalue if there is one, since it scatters less
    noise_setting, noise_cause = (
        "below_threshold",
        _NOISE + "its variance is about {:.3g} times noise_variances",
    )
    if quantity != "eigenvalue":
        noise_setting, noise_cause = "large", noise_cause + ", or the signal's is divided by that"
    for parameter, name, cause in (
        ("noise_variances", noise_setting, noise_cause),
        ("signal_variance", "large", "the signal's variance is about {:.3g} times signal_variance"),
    ):

        def scaled(log_factor: float, parameter: str = parameter) -> Slip:
            return _times(parameter, lambda _: float(np.exp(log_factor)))

        def excess(log_factor: float, name: str = name) -> float:
            return simulate(scaled(log_factor)(SETTINGS[name]))[quantity].mean() - got[name][quantity].mean()

        with suppress(ValueError):  # no factor fits
            best = brentq(excess, -np.log(_LARGEST_FACTOR), np.log(_LARGEST_FACTOR), xtol=1e-3)
            yield cause.format(np.exp(best)), scaled(best)

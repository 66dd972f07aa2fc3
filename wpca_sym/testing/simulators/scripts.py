"""Compare a simulator's trials with the exact distribution, which `simulate` draws from.

Each quantity in each setting gets a two-sample Kolmogorov–Smirnov test against three times as many
trials of our own. The tests share the false-alarm rate equally (Bonferroni).
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym._support.display import Result
from wpca_sym._support.scalars import read_whole
from wpca_sym._support.threads import one_blas_thread
from wpca_sym.testing.harness.calls import Fault, Function, call, check_callable, read_fields, read_finite
from wpca_sym.testing.harness.loop import draw_cases
from wpca_sym.testing.harness.options import Progress, region_stream
from wpca_sym.testing.harness.report import Failure, assertion, likely
from wpca_sym.testing.simulators.comparison import chance, least_shift
from wpca_sym.testing.simulators.diagnosis import diagnose
from wpca_sym.testing.simulators.settings import (
    NOISE_SETTINGS,
    QUANTITIES,
    SETTINGS,
    Setting,
    Trials,
    steadiest,
)

FALSE_ALARM_RATE = 1e-3

_TRIALS = (100, 10_000)
_REFERENCE_MULTIPLE = 3
_NOISE_STEP = 0.1


@dataclass(frozen=True, repr=False, eq=False)
class SimulatorReport(Result):
    """What a pass of `check_simulator` means.

    Attributes:
        trials: the number of calls, over all settings.
        false_alarm_rate: a bound on the share of seeds for which a right simulator fails.
        smallest_noise_error: a relative error in the noise variances that fails at least 9 times in 10.
        smallest_shift: the same for a constant error in each quantity returned. It is absolute for the
            recovery, and relative for the eigenvalue.
    """

    _digits = 2

    trials: int
    false_alarm_rate: float
    smallest_noise_error: float
    smallest_shift: dict[str, float]


def check_simulator(
    function: Function,
    *,
    distribution: str = "gaussian",
    trials: int = 1000,
    seed: int = 0,
    progress: Progress = None,
) -> SimulatorReport:
    """Raise AssertionError unless a simulator's trials have the right distribution. Say what a pass means.

    Args:
        function: runs one trial with one component, and does not centre. It takes the keywords `dimension`,
            `counts`, `noise_variances`, `signal_variance`, `weights` and `rng`, with an entry for each group
            in the arrays. It returns a mapping with `component_recovery`, `eigenvalue` or both. The
            eigenvalue is the largest of (1/n) Σ w y yᴴ.
        distribution: that of its scores and noise, as for `simulate`.
        trials: the calls in each of six settings, from 100 to 10,000. The errors seen shrink as 1/√trials.
        seed: the same seed gives the same `rng`.
        progress: called with the trials done and their total.

    >>> def one_trial(*, dimension, counts, noise_variances, signal_variance, weights, rng):
    ...     n = counts.sum()
    ...     Y = rng.normal(size=(n, dimension)) * np.sqrt(noise_variances).repeat(counts)[:, None]
    ...     Y[:, 0] += np.sqrt(signal_variance) * rng.normal(size=n)
    ...     return {"eigenvalue": np.linalg.eigvalsh(Y.T * weights.repeat(counts) @ Y / n)[-1]}
    >>> check_simulator(one_trial, trials=100).false_alarm_rate
    0.001
    """
    __tracebackhide__ = True
    check_callable(function)
    trials = read_whole(trials, "trials", *_TRIALS)
    own_seed = int(region_stream(seed, "reference").integers(2**53))

    def reference(setting: Setting) -> Trials:
        return setting.simulate(_REFERENCE_MULTIPLE * trials, distribution, own_seed)

    expected = {name: reference(setting) for name, setting in SETTINGS.items()}
    with one_blas_thread():  # on matrices this small, more threads only wait for each other
        got = _run(function, trials, seed, progress)
    quantities = list(got["large"])
    level = FALSE_ALARM_RATE / (len(SETTINGS) * len(quantities))
    problems = {name: list(_problems(got[name], expected[name], level)) for name in SETTINGS}
    if failing := [name for name in SETTINGS if problems[name]]:
        headline = (
            f"The trials have the wrong distribution in {len(failing)} of {len(SETTINGS)} settings: "
            f"{', '.join(failing)}. "
            f"A right simulator fails for at most 1 seed in {1 / FALSE_ALARM_RATE:,.0f}."
        )
        causes = diagnose(got, distribution, own_seed + 1)
        raise assertion(function, headline, _failure(failing[0], problems[failing[0]]), likely(causes))

    def least_error(quantity: str, values: Floats) -> float:
        return least_shift(values, trials, level) / (np.median(values) if quantity == "eigenvalue" else 1)

    shifts = {x: float(min(least_error(x, each[x]) for each in expected.values())) for x in quantities}
    # A small change of the noise mostly shifts a distribution, in proportion to its size.
    quantity = steadiest(got["large"])
    name = NOISE_SETTINGS[quantity]
    noisier = reference(SETTINGS[name].changed("noise_variances", factor=1 + _NOISE_STEP))
    slope = abs(np.median(noisier[quantity]) - np.median(expected[name][quantity])) / _NOISE_STEP
    noise_error = float(least_shift(expected[name][quantity], trials, level) / slope)
    return SimulatorReport(trials * len(SETTINGS), FALSE_ALARM_RATE, noise_error, shifts)


def _run(function: Function, trials: int, seed: int, progress: Progress) -> dict[str, Trials]:
    """The trials of each setting, which share one generator."""
    __tracebackhide__ = True

    def sample(name: str, count: int, rng: np.random.Generator) -> list[tuple[str, np.random.Generator]]:
        return [(name, rng)] * count

    quantities: list[str] = []
    results = defaultdict(list)
    for name, rng in draw_cases({name: partial(sample, name) for name in SETTINGS}, trials, seed, progress):
        try:
            fields = read_fields(call(function, SETTINGS[name].arguments(rng)), QUANTITIES)
            results[name].append(read_finite(fields, QUANTITIES, quantities))
        except Fault as fault:
            failure = _failure(name, [str(fault)])
            raise assertion(function, "A trial gave no usable result.", failure, []) from None
    return {
        name: {x: np.array([row[x] for row in rows]) for x in quantities} for name, rows in results.items()
    }


def _failure(setting: str, problems: list[str]) -> Failure:
    return Failure(setting, SETTINGS[setting].arguments(np.random.default_rng(0)), problems)


def _problems(got: Trials, expected: Trials, level: float) -> Iterator[str]:
    for quantity, values in got.items():
        if chance(values, expected[quantity]) < level:
            found, wanted = _quartiles(values), _quartiles(expected[quantity])
            yield f"{quantity}: got the quartiles {found} in {len(values):,} trials, expected {wanted}"


def _quartiles(values: Floats) -> str:
    return ", ".join(f"{value:.4g}" for value in np.quantile(values, [0.25, 0.5, 0.75]))

"""Compare a simulator's trials with the exact distribution, which `simulate` draws from."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wpca_sym._support.display import Result
from wpca_sym._support.scalars import describe, read_whole
from wpca_sym.testing.harness.calls import Fault, Function, call, check_callable, read_fields, read_reals
from wpca_sym.testing.harness.options import Progress, region_stream
from wpca_sym.testing.harness.report import Failure, assertion, likely
from wpca_sym.testing.simulators.comparison import chance, least_shift
from wpca_sym.testing.simulators.diagnosis import diagnose
from wpca_sym.testing.simulators.settings import QUANTITIES, SETTINGS, Setting, Trials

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


class _Comparison(NamedTuple):
    setting: str
    quantity: str
    got: np.ndarray
    expected: np.ndarray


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
    got = _run(function, trials, seed, progress)
    comparisons = [
        _Comparison(name, quantity, values, expected[name][quantity])
        for name in SETTINGS
        for quantity, values in got[name].items()
    ]
    level = FALSE_ALARM_RATE / len(comparisons)
    if failing := [each for each in comparisons if chance(each.got, each.expected) < level]:
        names = list(dict.fromkeys(each.setting for each in failing))
        headline = (
            f"The trials have the wrong distribution in {len(names)} of {len(SETTINGS)} settings: "
            f"{', '.join(names)}. A right simulator fails for at most 1 seed in {1 / FALSE_ALARM_RATE:,.0f}."
        )
        problems = [_problem(each) for each in failing if each.setting == names[0]]
        causes = diagnose(got, distribution, own_seed + 1)
        raise assertion(function, headline, _failure(names[0], problems), likely(causes))

    noisier = {
        name: reference(
            replace(setting, noise_variances=tuple((1 + _NOISE_STEP) * v for v in setting.noise_variances))
        )
        for name, setting in SETTINGS.items()
    }
    return _report(comparisons, noisier, trials, level)


def _run(function: Function, trials: int, seed: int, progress: Progress) -> dict[str, Trials]:
    __tracebackhide__ = True
    got: dict[str, Trials] = {}
    quantities: list[str] = []
    for name, setting in SETTINGS.items():
        rng, rows = region_stream(seed, name), []
        for _ in range(trials):
            try:
                result = _trial(function, setting, rng)
                quantities = quantities or list(result)
                if list(result) != quantities:
                    raise Fault(f"returned {' and '.join(result)}, but earlier {' and '.join(quantities)}")
            except Fault as fault:
                headline = "A trial gave no usable result."
                raise assertion(function, headline, _failure(name, [str(fault)]), []) from None
            rows.append(list(result.values()))
            if progress:
                progress(len(got) * trials + len(rows), len(SETTINGS) * trials)
        got[name] = dict(zip(quantities, np.transpose(rows), strict=True))
    return got


def _trial(function: Function, setting: Setting, rng: np.random.Generator) -> dict[str, float]:
    fields = read_fields(call(function, setting.arguments(rng)), QUANTITIES)
    result = {name: float(read_reals(fields[name], name)) for name in QUANTITIES if name in fields}
    for name, value in result.items():
        if not np.isfinite(value):
            raise Fault(f"returned {describe(value)} for {name}")
    return result


def _failure(setting: str, problems: list[str]) -> Failure:
    return Failure(setting, SETTINGS[setting].arguments(np.random.default_rng(0)), problems)


def _problem(comparison: _Comparison) -> str:
    got, expected = (
        ", ".join(f"{value:.4g}" for value in np.quantile(sample, [0.25, 0.5, 0.75]))
        for sample in (comparison.got, comparison.expected)
    )
    trials = len(comparison.got)
    return f"{comparison.quantity}: got the quartiles {got} in {trials:,} trials, expected {expected}"


def _report(
    comparisons: list[_Comparison], noisier: dict[str, Trials], trials: int, level: float
) -> SimulatorReport:
    """A small change of the noise mostly shifts a distribution, in proportion to its size."""
    shifts: dict[str, float] = {}
    noise_errors = []
    for setting, quantity, _, expected in comparisons:
        shift = least_shift(expected, trials, level)
        unit = float(np.median(expected)) if quantity == "eigenvalue" else 1
        shifts[quantity] = min(shifts.get(quantity, np.inf), shift / unit)
        noise_errors.append(
            _NOISE_STEP * shift / abs(np.median(noisier[setting][quantity]) - np.median(expected))
        )
    return SimulatorReport(trials * len(SETTINGS), FALSE_ALARM_RATE, float(min(noise_errors)), shifts)

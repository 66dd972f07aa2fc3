"""The number of samples with which a stated share of data sets reaches a target.

The formulas of `finite` give a first answer, whether or not they hold. If they hold at that size, it stands.
Otherwise a search by simulation starts from it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from wpca_sym import engines
from wpca_sym._support.arrays import Floats
from wpca_sym.finite import simulated
from wpca_sym.finite.detection import detect_component, noise_alone
from wpca_sym.finite.floats import LIMITS, Breakdown, SmallParameters, by_formula
from wpca_sym.finite.prediction import explain
from wpca_sym.model import Model
from wpca_sym.planning.common import FALSE_ALARM
from wpca_sym.planning.search import MOST_SAMPLES, least_count
from wpca_sym.planning.sequential import Tallies, least_simulated_count
from wpca_sym.simulation import Simulation, simulate
from wpca_sym.weights import Weighting

_NO_LIMITS = SmallParameters._make(math.inf for _ in LIMITS)
_FIRST_BATCH = 128
_RUNS = 2  # a search costs about this many full runs
_ROUNDING = 1e-14  # a simulated recovery without noise is 1 only within this


@dataclass
class Goal:
    """One component's target. A target of 0 is met if its eigenvalue passes the cutoff of `detection`.

    Attributes:
        progress: is told roughly what share of the work is done.
    """

    model: Model
    weighting: Weighting
    component: int
    target: float
    confidence: float
    dimension: int
    distribution: str
    progress: Callable[[float], None]
    _runs_done: float = 0

    def least_samples(self, in_the_limit: float) -> tuple[float, bool]:
        """The samples, and whether the simulator decided them. The search starts from those of the limit."""
        _, proportions, variances, signals = self.model.floats()
        if in_the_limit > MOST_SAMPLES or (self.target == 1 and signals.size > 1):  # a leak is never 0
            return math.inf, False
        signal = signals.flat[self.component]
        weighted = proportions[self.weighting.in_floats(proportions, variances, signal) > 0].sum()
        # With fewer, the simulator would find a group empty or, in some trial, the rank too low.
        rank = signals.size + (signals.size > 1)
        filled = 0.5 / proportions[proportions > 0].min() if self.model.noise_distribution is None else 1
        fewest = math.ceil(max(filled, rank / weighted))

        least = fewest if self.target == 0 else 1
        start = max(least, math.ceil(in_the_limit))
        if np.count_nonzero(signals == signal) == 1:  # there are no formulas for equal variances
            guess = least_count(cache(self._surplus), start, least)
            if guess < math.inf:
                start = int(guess)
                if not (self._breakdown(start) or self._breakdown(max(start - 1, least))):
                    return start, False
        return least_simulated_count(self._tallies, self.confidence, max(start, fewest), fewest), True

    @property
    def _parts(self) -> int:
        return simulated.GAUSSIANS[self.distribution]

    def _at(self, samples: int) -> tuple[Model, Weighting, int, int, int]:
        """The arguments of the formulas, for this many samples."""
        sized = self.model.resized(dimension=self.dimension, samples_per_dimension=samples / self.dimension)
        sized = engines.read(sized, self.weighting)[0]
        return sized, self.weighting, self.dimension, self._parts, self.component

    @np.errstate(all="ignore")
    def _surplus(self, samples: int) -> float:
        """By the formulas, even where they do not hold."""
        if self.target == 0:
            return detect_component(*self._at(samples), FALSE_ALARM).chance - self.confidence
        entry = by_formula(*self._at(samples), _NO_LIMITS)
        if isinstance(entry, Breakdown):
            return math.nan
        assert entry.quantiles
        recovery = entry.quantiles(np.array(1 - self.confidence), "component_recovery")
        return float(recovery) - self.target + _ROUNDING

    def _breakdown(self, samples: int) -> Breakdown | None:
        if self.target == 0:
            return detect_component(*self._at(samples), FALSE_ALARM).breakdown
        entry = by_formula(*self._at(samples))
        return entry if isinstance(entry, Breakdown) else None

    def _tallies(self, samples: int) -> Tallies:
        model, *_ = self._at(samples)
        weighting = simulated.own_weights(model, self.weighting, self.component)
        breakdown = self._breakdown(samples) or Breakdown("at the end of their range")
        reason = explain(model, self.component, breakdown, self.dimension)
        # Only a search that has not begun is refused for its whole cost.
        runs = 1 if self._runs_done else _RUNS
        most = simulated.count_trials(model, weighting, self.dimension, self.distribution, reason, runs)
        outcomes = np.empty(0)
        level_for = self._level(model, weighting)
        while (done := len(outcomes)) < most:
            batch = self._run(model, weighting, min(max(done // 2, _FIRST_BATCH), most - done), seed=done)
            measured = batch.component_recovery if self.target > 0 else batch.eigenvalue
            outcomes = np.append(outcomes, measured[:, self.component])
            self._runs_done += len(measured) / most
            self.progress(-math.expm1(-self._runs_done / _RUNS))
            yield float(np.mean(outcomes >= level_for(outcomes))), len(outcomes), most

    def _level(self, model: Model, weighting: Weighting) -> Callable[[Floats], float]:
        """What the outcomes must reach. A simulated cutoff gets more trials as there are more of them."""
        if self.target > 0:
            return lambda _: self.target - _ROUNDING
        cutoff = detect_component(
            model, weighting, self.dimension, self._parts, self.component, FALSE_ALARM
        ).cutoff
        if cutoff is not None:
            return lambda _: cutoff
        noise = np.empty(0)

        def simulated_cutoff(outcomes: Floats) -> float:
            nonlocal noise
            # Neyman's allocation: trials in proportion to the error of each, which is doubled in a 1% tail.
            share = min(1, 2 * np.ptp(noise) / np.ptp(outcomes)) if noise.size else 1
            if (missing := int(share * len(outcomes)) - len(noise)) > 0:
                alone = noise_alone(model, weighting, self.component)
                batch = self._run(*alone, missing, seed=simulated.MAX_TRIALS + len(noise))
                noise = np.append(noise, batch.eigenvalue)
            return float(np.quantile(noise, 1 - FALSE_ALARM, method="weibull"))

        return simulated_cutoff

    def _run(self, model: Model, weighting: Weighting, trials: int, seed: int) -> Simulation:
        return simulate(
            model,
            weighting,
            dimension=self.dimension,
            trials=trials,
            seed=seed,
            distribution=self.distribution,
            rough=True,
        )

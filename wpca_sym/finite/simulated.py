"""Figures from the matrix-free simulator, for the components that the expansion does not reach."""

import math
from typing import NamedTuple

import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym.finite.floats import expansion_at
from wpca_sym.finite.result import QUANTITIES, Answer
from wpca_sym.model import Model
from wpca_sym.simulation import Simulation, simulate
from wpca_sym.weights import Given, Weighting

GAUSSIANS = {"gaussian": 1, "complex_gaussian": 2}
"""How many real parts each number has."""

MIN_TRIALS, MAX_TRIALS = 1_000, 10_000
# A core does about 1.5e9 units of `trial_work` a second. A clock would make results unrepeatable.
_USUAL_WORK, _MOST_WORK = 2e9, 4e10
_LONE_TRIAL_WORK = 3e6  # the overhead of a trial that has its own variances, and so shares no batch


class CannotSimulate(ValueError):
    """The formulas do not hold, and the simulator cannot stand in for them."""


class Draws(NamedTuple):
    component_recovery: Floats
    eigenvalue: Floats

    def quantile(self, shares: Floats, quantity: str) -> Floats:
        return np.quantile(getattr(self, quantity), shares)


def run(model: Model, weighting: Weighting, dimension: int, distribution: str, reason: str) -> Simulation:
    """As many trials as are quick, with a fixed seed. `reason` says why."""
    trials = count_trials(model, weighting, dimension, distribution, reason)
    return simulate(model, weighting, dimension=dimension, trials=trials, seed=0, distribution=distribution)


def count_trials(
    model: Model, weighting: Weighting, dimension: int, distribution: str, reason: str, runs: int = 1
) -> int:
    """How many trials are quick. It raises if so many `runs` of the fewest trials would be slow."""
    work = trial_work(model, weighting, dimension) * GAUSSIANS[distribution]
    if model.noise_distribution is not None:
        work += _LONE_TRIAL_WORK
    if runs * work * MIN_TRIALS > _MOST_WORK:
        raise CannotSimulate(
            f"{reason}, and {MIN_TRIALS:,} simulated trials would be slow; run simulate with fewer trials"
        )
    return int(np.clip(round(_USUAL_WORK / max(work, 1), -3), MIN_TRIALS, MAX_TRIALS))


def own_weights(model: Model, weighting: Weighting, place: int) -> Weighting:
    """One component's weights for all, which spares solving for the others' own."""
    if model.noise_distribution is not None:  # each trial has its own variances
        return weighting
    _, proportions, variances, signals = model.floats()
    return Given(weighting.in_floats(proportions, variances, signals.flat[place]))


def answer_from(simulation: Simulation, component: int) -> Answer:
    recoveries, eigenvalues = (getattr(simulation, name)[:, component].copy() for name in QUANTITIES)
    unit = eigenvalues.max()  # squares of extreme units overflow
    return Answer(
        component_recovery=recoveries.mean(),
        component_recovery_std=recoveries.std(ddof=1),
        eigenvalue=(eigenvalues / unit).mean() * unit,
        eigenvalue_std=(eigenvalues / unit).std(ddof=1) * unit,
        overlaps=simulation.overlaps[:, component].mean(axis=0),
        trials=len(recoveries),
        quantiles=Draws(recoveries, eigenvalues).quantile,
    )


def trial_work(model: Model, weighting: Weighting, dimension: int) -> float:
    """The cost of one trial, from the size of the matrix that it reveals. It is right within 3 times."""
    ratio, proportions, _, signals = model.floats()
    counts = ratio * dimension * proportions
    in_bulk = 7 * min(dimension, counts.sum()) ** (1 / 3)
    axes = 0.0
    for signal in np.atleast_1d(signals).tolist():
        point = expansion_at(model, weighting, signal)
        # Above the threshold, each step leaves √(1 − A) of the error.
        axes += min(in_bulk, 36 / -math.log1p(-min(point[0].A, 0.9999))) if point else in_bulk
    weightings = signals.size if weighting.follows_signal and model.groups > 1 else 1
    axes = min(axes * weightings**0.75, dimension)
    return float(axes * np.minimum(counts, axes).sum() * (200 + axes * weightings ** (1 / 3)))

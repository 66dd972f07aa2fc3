"""The number of samples with which a stated share of data sets reaches a target."""

import math
from functools import cache

import numpy as np

from wpca_sym import engines
from wpca_sym.finite import simulated
from wpca_sym.finite.detection import detect
from wpca_sym.finite.floats import Breakdown, by_formula
from wpca_sym.finite.prediction import from_simulator
from wpca_sym.model import Model
from wpca_sym.planning.common import FALSE_ALARM
from wpca_sym.planning.search import FIRST_STEP, MOST_SAMPLES, least_count
from wpca_sym.weights import Weighting

_SIMULATIONS = 5  # a search takes about this many, and its first is refused if they would be slow together
_ROUNDING = 1e-14  # a simulated recovery without noise is 1 only within this


def samples_for_confidence(
    model: Model,
    weighting: Weighting,
    *,
    component: int,
    target: float,
    confidence: float,
    dimension: int,
    distribution: str,
    in_the_limit: float,
) -> tuple[float, bool]:
    """The samples, and whether the simulator decided them. The search starts from those of the limit."""
    _, proportions, variances, signals = model.floats()
    signal, parts = signals.flat[component], simulated.GAUSSIANS[distribution]
    if in_the_limit > MOST_SAMPLES or (target == 1 and signals.size > 1):  # a leak is never 0
        return math.inf, False
    weighted = proportions[weighting.in_floats(proportions, variances, signal) > 0].sum()
    # With fewer, the simulator would find a group empty or, in some trial, the rank too low.
    rank = signals.size + (signals.size > 1)
    filled = 0.5 / proportions[proportions > 0].min() if model.noise_distribution is None else 1
    fewest = math.ceil(max(filled, rank / weighted))
    start = max(1, math.ceil(in_the_limit))
    to_come = iter([_SIMULATIONS])

    def with_samples(samples: int) -> Model:
        sized = model.resized(dimension=dimension, samples_per_dimension=samples / dimension)
        return engines.read(sized, weighting)[0]

    @cache
    def found(samples: int) -> tuple[float, bool]:
        alone = with_samples(samples).replace(signal_variance=signal)
        _, chance, is_simulated = detect(alone, weighting, dimension, FALSE_ALARM, distribution)
        return float(chance) - confidence, bool(is_simulated)

    @cache
    def surplus(samples: int, may_simulate: bool) -> float:
        sized = with_samples(samples)
        entry = by_formula(sized, weighting, dimension, parts, component)
        if isinstance(entry, Breakdown):
            if not may_simulate:
                return math.nan
            [entry] = from_simulator(
                sized, weighting, dimension, distribution, {component: entry}, next(to_come, 1)
            )
        assert entry.quantiles
        return float(entry.quantiles(np.array(1 - confidence), "component_recovery")) - target + _ROUNDING

    if target == 0:
        samples = least_count(lambda n: found(n)[0], max(start, fewest), fewest, lambda n: found(n)[1])
        return samples, samples < math.inf and found(int(samples))[1]
    samples = least_count(lambda n: surplus(n, False), start, 1, lambda _: False)
    if samples == 1 or (samples < math.inf and surplus(int(samples) - 1, False) < 0):
        return samples, False
    # The search was stopped by the end of the formulas' reach, so the answer lies beyond it.
    start = max(fewest, int(min(samples, FIRST_STEP * start)))
    return least_count(lambda n: surplus(n, True), start, fewest, lambda _: True), True

"""How often a lone component's eigenvalue stands above what noise alone gives.

The cutoff is a quantile of the noise's largest eigenvalue, from `edge`. The chance is that of the law in
`edge_law`, whose parameter w is −√((eigenvalue − edge)/width) above the threshold. Below it, w is the
positive root of the same expression at β. For data too small for these laws, both are simulated.

Other components in the same data repel the eigenvalue, which to first order only shifts its law.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym._support.arrays import Floats
from wpca_sym.finite import edge_law, simulated
from wpca_sym.finite.edge import eigenvalue_at, noise_edge
from wpca_sym.finite.expansion import expand
from wpca_sym.finite.floats import CLOSE, Breakdown, expansion_at
from wpca_sym.finite.simulated import GAUSSIANS, CannotSimulate
from wpca_sym.model import Model
from wpca_sym.weights import Given, OfVariance, Weighting

MAX_WINDOW = 0.4
"""The edge's law needs the range over which α scatters to be a small share of its distance from a pole."""
MAX_REPULSION = 0.2
"""The most by which other components may move an eigenvalue, in its standard deviations."""

# The law's first error is a shift, in proportion to that share. These factors are fitted to simulations.
_SHIFT = {1: 0.9, 2: 0.35}
_GAUSSIAN_W = -2.5  # from here on the law hardly changes its shape
_MAX_SIMULATED_ROWS = 20
_LEAST_ALARMS = 10  # simulated ones, from which a cutoff can be read


class Detectable(NamedTuple):
    """The formulas' cutoff, or None if it must be simulated; their chance; and why that is off, if it is."""

    cutoff: float | None
    chance: float
    breakdown: Breakdown | None


def detect(
    model: Model, weighting: Weighting, dimension: int, false_alarm: float, distribution: str
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """For each row of a batch: the cutoff, the chance to exceed it, and whether they were simulated."""
    ratio, proportions, variances, signal = model.floats()
    weights = weighting.in_floats(proportions, variances, signal)
    samples, proportions, variances, weights, signals = np.broadcast_arrays(
        ratio[..., None] * proportions, proportions, variances, weights, signal[..., None]
    )
    ratio, parts = np.broadcast_to(ratio, signals.shape[:-1]), GAUSSIANS[distribution]
    weights = np.where(samples > 0, weights, 0)
    cutoff, chance, window = _at_the_edge(
        ratio, samples, variances, weights, signals, dimension, false_alarm, parts
    )
    # Random variances move the edge by more than its own width, which the edge's law leaves out.
    is_drawn = model.noise_distribution is not None
    is_simulated = np.asarray(~(window <= MAX_WINDOW) | is_drawn)
    if is_simulated.sum() > _MAX_SIMULATED_ROWS:
        raise CannotSimulate(
            f"at dimension {dimension:,}, {is_simulated.sum():,} rows are too small for the formulas, "
            f"and at most {_MAX_SIMULATED_ROWS} are simulated at once; give fewer, or run simulate"
        )
    for row in map(tuple, np.argwhere(is_simulated)):
        alone, own = model.replace(signal_variance=signals[row][0]), weighting
        if not is_drawn:
            groups = {"proportions": proportions[row], "noise_variances": variances[row]}
            alone, own = alone.replace(samples_per_dimension=ratio[row], **groups), Given(weights[row])
        cutoff[row], chance[row] = _simulate(alone, own, dimension, false_alarm, distribution)
    return cutoff, chance, is_simulated


def detect_component(
    model: Model, weighting: Weighting, dimension: int, parts: int, place: int, false_alarm: float
) -> Detectable:
    """For one component of a data set: the k-th strongest is found if the k-th eigenvalue passes."""
    ratio, proportions, variances, signals = model.floats()
    others = signals.ravel().tolist()
    signal = others.pop(place)
    weights = np.where(proportions > 0, weighting.in_floats(proportions, variances, signal), 0)
    shift, repulsion = _repulsion(model, weighting, dimension, parts, signal, others)
    cutoff, chance, window = _at_the_edge(
        ratio,
        ratio * proportions,
        variances,
        weights,
        np.array([signal]),
        dimension,
        false_alarm,
        parts,
        shift,
    )
    if model.noise_distribution is not None or not window <= MAX_WINDOW:
        return Detectable(None, float(chance), Breakdown("beside noise whose edge has no formula"))
    return Detectable(float(cutoff), float(chance), None if repulsion <= MAX_REPULSION else Breakdown(CLOSE))


def noise_alone(model: Model, weighting: Weighting, place: int = 0) -> tuple[Model, Weighting]:
    """The model without its signals, and the weights that the component at this place had."""
    if weighting.follows_signal:
        signal = float(model.floats()[-1].flat[place])
        weighting = OfVariance(partial(weighting.formula, reference_variance=1, signal_variance=signal))
    return model.replace(signal_variance=0), weighting


def _repulsion(
    model: Model, weighting: Weighting, dimension: int, parts: int, signal: float, others: list[float]
) -> tuple[float, float]:
    """How far the others move this eigenvalue, and the size of their pushes in its standard deviations."""
    if not others:
        return 0, 0
    if signal in others or (point := expansion_at(model, weighting, signal)) is None:
        return 0, math.inf
    at, unit, _ = point
    # Each takes the place of a direction of pure noise, whose push the law of the edge already has.
    pushes = np.array([at.leak(signal, other) * (1 - other / signal) - at.noise_leak for other in others])
    pushes /= dimension
    deviation = at.A * math.sqrt(at.root_variance / (dimension * parts))
    # The push of a close component grows without bound, where the true one does not.
    return unit * np.clip(pushes.sum(), -deviation, deviation), np.abs(pushes).sum() / deviation


def _at_the_edge(
    ratio: Floats,
    samples: Floats,
    variances: Floats,
    weights: Floats,
    signals: Floats,
    dimension: int,
    false_alarm: float,
    parts: int,
    shift: float = 0,
) -> tuple[Floats, Floats, Floats]:
    """The cutoff, the chance and the window, for each group's c p. `shift` is added to the eigenvalue."""
    edge = noise_edge(ratio, samples, variances, weights, dimension, parts)
    has_noise = ((weights > 0) & (variances > 0)).any(axis=-1)
    has_signal = signals[..., 0] > 0
    with np.errstate(all="ignore"):
        drives = edge.gains * signals
        beta, distances = largest_root(samples * drives, edge.poles, 1)
        q, b = drives / distances, edge.poles / distances
        lift = np.maximum(eigenvalue_at(beta, samples * b, ratio) - edge.limit, 0) / edge.width
        w = np.where(has_signal, np.sign(edge.alpha - beta) * np.sqrt(lift), np.inf)
        w = np.maximum(w, _GAUSSIAN_W)
        level = edge_law.tracy_widom_quantile(1 - false_alarm, parts) - edge.half_shift
        level += _SHIFT[parts] * edge.window - shift / edge.unit / edge.width

        # Above the threshold the law tends to a Gaussian of mean w² and variance 4 |w|/parts. Stretching it
        # to the expansion's variance makes it right there as well.
        at = expand(lambda i, j: (samples * q**i * b**j).sum(axis=-1))
        deviation = at.A * beta / ratio * np.sqrt(at.root_variance / dimension) / edge.width
        stretched = np.where(w < -1e-3, w * w + (level - lift) * 2 * np.sqrt(-w) / deviation, level)
        chance = edge_law.chance_above(np.nan_to_num(stretched, nan=-np.inf), np.nan_to_num(w), parts)
        cutoff = np.where(has_noise, edge.quantile(1 - false_alarm, parts), 0)
        chance = np.where(has_noise, np.maximum(chance, false_alarm), has_signal)
        return cutoff, chance, np.where(has_noise, edge.window, 0)


def _simulate(
    model: Model, weighting: Weighting, dimension: int, false_alarm: float, distribution: str
) -> tuple[float, float]:
    reason = (
        f"at dimension {dimension:,}, too few samples or dimensions shape the noise's edge for its formulas"
    )
    if model.noise_distribution is not None:
        reason = "the formulas for the noise's edge need fixed variances, such as those of your own data"
    noise = simulated.run(*noise_alone(model, weighting), dimension, distribution, reason)
    if (trials := len(noise.eigenvalue)) * false_alarm < _LEAST_ALARMS:
        raise CannotSimulate(
            f"{reason}, and {trials:,} trials are too few for a false_alarm under {_LEAST_ALARMS / trials:g}"
            "; raise it, or run simulate with more trials"
        )
    cutoff = np.quantile(noise.eigenvalue, 1 - false_alarm)
    with_signal = simulated.run(model, weighting, dimension, distribution, reason)
    return cutoff, np.mean(with_signal.eigenvalue > cutoff)

"""The expansion in floats: where it holds, and the quantiles that it gives."""

import math
import sys
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym._support.arrays import Floats
from wpca_sym._support.quantiles import read_quantiles
from wpca_sym.finite.expansion import FirstOrder, at_size, expand
from wpca_sym.finite.result import Answer
from wpca_sym.model import Model
from wpca_sym.weights import Weighting

_POWERS = np.arange(5.0)[:, None]
_RARE = 1e-3  # the formulas must hold for variances so extreme that only this share of data sets has one
_SADDLES = np.linspace(-12, 12, 1200)  # an even number, since the formula is 0/0 in the middle

normal_quantile = np.vectorize(NormalDist().inv_cdf, otypes=[float])


class SmallParameters(NamedTuple):
    """What the expansion takes to be small. Deviations are those from one data set to the next."""

    threshold: float
    """The relative deviation of A(β), which is 0 on the threshold."""
    pole: float
    """That of β's distance from the largest pole, which is large when β is close to it."""
    eigenvalue: float
    """That of the eigenvalue, which is large where few samples carry the weight."""
    loss: float
    """That of 1 − recovery, which is large in few dimensions."""
    leak: float
    """The share of the recovery that leaks into other components."""
    repulsion: float
    """The share by which they push the signal variance up or down."""
    crowding: float
    """The share of the dimensions that they fill."""


LIMITS = SmallParameters(
    threshold=0.08, pole=0.15, eigenvalue=0.08, loss=0.18, leak=0.011, repulsion=0.007, crowding=0.1
)
"""Chosen against simulation. benchmarks/suite_finite.py measures the errors within them on new models."""
QUARTILE_LIMITS = LIMITS._replace(eigenvalue=0.09, leak=0.03, repulsion=0.016)
"""A larger leak spoils the deviation through its tail long before it moves the mean or the quartiles."""

CLOSE = "too close to the other signal variances"
_REASONS = {
    "threshold": "near or below the threshold",
    "pole": "near the noise of its wildest samples",
    "eigenvalue": "carried by too few samples",
    "loss": "in too few dimensions",
    "leak": CLOSE,
    "repulsion": CLOSE,
    "crowding": "one of too many components",
}


class Breakdown(NamedTuple):
    """Why the expansion does not hold for a component."""

    reason: str


class Law(NamedTuple):
    """The recovery is `limit`, plus an error with this `deviation`, less a χ² variable for each leak."""

    limit: float
    deviation: float
    leaks: list[float]
    parts: int
    eigenvalue: float
    eigenvalue_std: float

    def quantile(self, shares: Floats, quantity: str) -> Floats:
        if quantity == "eigenvalue":
            return self.eigenvalue + self.eigenvalue_std * normal_quantile(shares)
        scales = 2 * np.array(self.leaks) / self.parts
        if not (spread := math.hypot(self.deviation, *scales)):
            return np.full(shares.shape, self.limit)
        # The saddlepoint approximation of Barndorff-Nielsen, in units of the spread.
        scales, variance = scales / spread, (self.deviation / spread) ** 2
        widest = scales.max(initial=1e-9)
        s = -np.expm1(-_SADDLES * widest) / widest
        slopes = scales / (1 - np.outer(s, scales))
        leaked = self.parts / 2 * slopes.sum(axis=1)
        cumulant = variance * s * s / 2 - self.parts / 2 * np.log1p(-np.outer(s, scales)).sum(axis=1)
        w = np.sign(s) * np.sqrt(2 * (s * (variance * s + leaked) - cumulant))
        u = s * np.sqrt(variance + self.parts / 2 * (slopes**2).sum(axis=1))
        # To this order the error may as well be log-normal in 1 − recovery, which fits the tails better.
        loss = max(1 - self.limit, self.deviation, 1e-300)
        lost = spread * leaked + loss * np.expm1(spread * variance * s / loss)
        return np.clip(self.limit - np.interp(-normal_quantile(shares), w + np.log(u / w) / w, lost), 0, 1)


def by_formula(
    model: Model,
    weighting: Weighting,
    dimension: int,
    parts: int,
    place: int,
    limits: SmallParameters = LIMITS,
) -> Answer | Breakdown:
    """For the component at this place in the model's signal variances."""
    if model.noise_distribution is not None:
        variances, tail = model.floats()[2].copy(), _RARE / model.groups
        variances[[0, -1]] = read_quantiles(model.noise_distribution, np.array([tail, 1 - tail]))
        extreme = by_formula(
            model.replace(noise_variances=variances), weighting, dimension, parts, place, limits
        )
        if isinstance(extreme, Breakdown):
            return extreme
    others = model.floats()[-1].ravel().tolist()
    signal = others.pop(place)
    if (point := expansion_at(model, weighting, signal)) is None:
        return Breakdown(_REASONS["threshold"])
    if signal in others:
        return Breakdown(CLOSE)
    expansion, unit, largest_b = point
    figures = at_size(expansion, signal, others, dimension, parts, 1.0)
    limit, leaks = expansion.recovery, figures.leaks
    root_std = math.sqrt(expansion.root_variance / (dimension * parts))
    deviation = math.sqrt(expansion.recovery_variance / (dimension * parts))
    eigenvalue_std = math.sqrt(figures.eigenvalue_variance)
    drawn_recovery, drawn_eigenvalue = _scatter_of_draws(model, weighting, signal, expansion, unit)
    push = sum(leak * abs(1 - other / signal) for leak, other in zip(leaks, others, strict=True))
    parameters = SmallParameters(
        threshold=2 * expansion.steepness * root_std,
        pole=math.hypot((1 + largest_b) * root_std, largest_b * math.sqrt(2 / (dimension * parts))),
        eigenvalue=math.hypot(eigenvalue_std, drawn_eigenvalue) / figures.eigenvalue,
        loss=deviation and deviation / expansion.noise_leak,
        leak=sum(leaks) / limit,
        repulsion=push / limit,
        crowding=len(others) / dimension,
    )
    deviation, eigenvalue_std = (
        math.hypot(deviation, drawn_recovery),
        math.hypot(eigenvalue_std, drawn_eigenvalue),
    )
    for name, parameter, most in zip(SmallParameters._fields, parameters, limits, strict=True):
        if not parameter <= most:
            return Breakdown(_REASONS[name])
    if not sys.float_info.min <= (eigenvalue := figures.eigenvalue * unit) < math.inf:
        raise ValueError("the eigenvalues are outside the range of float64: rescale the variances or weights")
    return Answer(
        component_recovery=figures.recovery,
        component_recovery_std=math.hypot(math.sqrt(figures.recovery_variance), drawn_recovery),
        eigenvalue=eigenvalue,
        eigenvalue_std=eigenvalue_std * unit,
        overlaps=[*leaks[:place], figures.recovery, *leaks[place:]],
        trials=0,
        quantiles=Law(limit, deviation, leaks, parts, eigenvalue, eigenvalue_std * unit).quantile,
    )


def _scatter_of_draws(
    model: Model, weighting: Weighting, signal: float, at: FirstOrder, unit: float
) -> tuple[float, float]:
    """The deviations that random variances add to the recovery and to the eigenvalue, in units of β/c.

    Each is the deviation of one sample's influence on the limit, over √n. With q and b as in `expansion`,
    a sample of mass δ moves β by the share δ q/slope, A by −δ b², the slope by δ q b and W by δ w/c.
    """
    if model.noise_distribution is None:
        return 0.0, 0.0
    ratio, proportions, variances, _ = model.floats()
    weights = weighting.in_floats(proportions, variances, signal)
    distances = unit * ratio - weights * variances
    q, b = weights * signal / distances, weights * variances / distances
    slope = at.A / at.recovery
    gain = 2 * (at.steepness + ratio * np.mean(q * b * (1 + b)) / slope)
    recovery = at.recovery * ((gain - b) * q / slope - b * b / at.A)
    eigenvalue = at.A * q / slope + b - weighting.is_scaled * at.eigenvalue * weights / ratio
    scale = float(ratio) / math.sqrt(model.groups)
    return scale * float(recovery.std()), scale * float(eigenvalue.std())


def expansion_at(model: Model, weighting: Weighting, signal: float) -> tuple[FirstOrder, float, float] | None:
    """The expansion, β/c and the largest b, or None unless this signal is above the threshold."""
    ratio, proportions, variances, _ = model.floats()
    weights = weighting.in_floats(proportions, variances, signal)
    if not (used := (proportions > 0) & (weights > 0)).all():
        proportions, variances, weights = proportions[used], variances[used], weights[used]
    with np.errstate(all="ignore"):
        # β is found in units of λ times the largest weight, so that no product overflows.
        samples, relative = ratio * proportions, weights / (heaviest := weights.max())
        poles = relative * (variances / signal)
        beta, distances = largest_root(samples * relative, poles, 1)
        noise = poles / distances
        moments = ((samples * (relative / distances) ** _POWERS[:3]) @ (noise**_POWERS).T).tolist()
        unit = float(beta / ratio * signal * heaviest)
    if not moments[0][2] < 1:
        return None
    return expand(lambda i, j: moments[i][j]), unit, float(noise.max())

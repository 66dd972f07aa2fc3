"""The named regions of the input space. Each is constructed, so no drawn case is ever thrown away.

A construction works on many cases at once, and must ask for the same ranges of integers every time.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wpca_sym import formulas
from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym._support.arrays import Floats
from wpca_sym.testing.inputs.batches import Batch
from wpca_sym.testing.inputs.draws import Draw
from wpca_sym.weights import OPTIMAL

BOUNDED = ("samples_per_dimension", "noise_variances", "signal_variance", "weights")


def ordinary(draw: Draw) -> Batch:
    return Batch(
        draw.parameter("samples_per_dimension", "0.1", 100),
        draw.shares(draw.number(1, 30, grouped=True)),
        draw.parameter("noise_variances", "0.1", 10, grouped=True),
        draw.parameter("signal_variance", "0.1", 100),
        _sometimes_equal(draw, draw.parameter("weights", "0.1", 10, grouped=True)),
    ).replace(weighting=draw.options.weighting)


def wide_range(draw: Draw) -> Batch:
    low, high = (f"1e{sign}{draw.decades(6, 3)}" for sign in "-+")
    return Batch(
        draw.parameter("samples_per_dimension", low, high),
        draw.shares(draw.number(1, high, grouped=True)),
        draw.parameter("noise_variances", low, high, grouped=True),
        draw.parameter("signal_variance", low, high),
        draw.parameter("weights", low, high, grouped=True),
    )


def extreme_units(draw: Draw) -> Batch:
    """The fourth power of a pole still fits a float, so that plain formulas do not overflow."""
    batch = ordinary(draw)
    span = draw.decades(35, 3)
    variance_unit, weight_unit = draw.integer(-span, span), draw.integer(-span, span)
    return batch.replace(
        noise_variances=draw.shifted(batch.noise_variances, variance_unit),
        signal_variance=draw.shifted(batch.signal_variance, variance_unit),
        weights=draw.shifted(batch.weights, weight_unit),
    )


def near_threshold(draw: Draw) -> Batch:
    batch = ordinary(draw)
    closeness, side = draw.integer(1, draw.decades(15, 6)), 1 - 2 * draw.integer(0, 1)
    signal = _critical_signal_variance(batch) * (1 + side * 10.0**-closeness)
    return batch.replace(signal_variance=draw.rounded(signal, closeness + 2))


def on_threshold(draw: Draw) -> Batch:
    """A tie in short binary fractions, which is exact whether a float is read as binary or as decimal.

    With u = a/(α − a), a tie is c Σ p u² = c λ Σ p u/v = 1. Two groups with u = (1 ± e)/√c and shares
    (1 ∓ e/2)/2 meet the first condition for any e. Variances u Σ p z/z meet the second for any z.
    A weighting gives equal variances equal weights, so there e = 0 and z = 1.
    """
    group, varied = np.arange(draw.groups), draw.options.weighting is None
    pair = group // 2
    paired = (group ^ 1) < draw.groups
    spread = draw.integer(0, 3, grouped=True)[:, 2 * pair] / 4 * (-1) ** group * paired * varied
    root = 2.0 ** draw.integer(-2, 2)
    pair_share = 0.5 ** int(pair[-1]).bit_length()
    shares = np.where(pair == 0, 1 - pair[-1] * pair_share, pair_share) * (1 - spread / 2) / (1 + paired)
    u = (1 + spread) / root
    z = 2 ** (draw.integer(0, 2, grouped=True) * varied)
    sixteenths = (16 * (1 + u)).astype(np.int64)
    weights = z * (np.lcm.reduce(sixteenths, axis=1, keepdims=True) // sixteenths)
    variances = u * (shares * z).sum(axis=1, keepdims=True) / z
    return Batch(root**2, shares, variances, root**-2, weights).map(draw.exactly)


def below_threshold(draw: Draw) -> Batch:
    batch = ordinary(draw)
    signal = _critical_signal_variance(batch) * draw.number("0.001", "0.9").astype(np.float64)
    return batch.replace(signal_variance=draw.rounded(signal, 2))


def clustered_poles(draw: Draw) -> Batch:
    batch = ordinary(draw)
    factors = _nearly_ones(draw)
    return batch.replace(weights=draw.number("0.1", 10) * factors / batch.noise_variances)


def vanishing_group(draw: Draw) -> Batch:
    batch = ordinary(draw)
    top = np.arange(draw.groups) == np.argmax(batch.weights * batch.noise_variances, axis=1, keepdims=True)
    others = draw.shares(np.where(top, 0 * batch.proportions, batch.proportions))
    share = draw.shifted(draw.number(1, 10), -draw.integer(4, draw.decades(20, 10)))
    return batch.replace(proportions=np.where(top, share, others * (1 - share)))


def zero_weights(draw: Draw) -> Batch:
    batch = ordinary(draw)
    return batch.replace(weights=batch.weights * ~draw.some_groups())


def noise_free(draw: Draw) -> Batch:
    batch = ordinary(draw)
    clean = draw.one_group() | (draw.integer(0, 2, grouped=True) == 2)
    return batch.replace(noise_variances=batch.noise_variances * ~clean)


def empty_groups(draw: Draw) -> Batch:
    batch = ordinary(draw)
    return batch.replace(proportions=draw.shares(batch.proportions * ~draw.some_groups()))


def no_signal(draw: Draw) -> Batch:
    batch = ordinary(draw)
    return batch.replace(signal_variance=0 * batch.signal_variance)


def similar_noise(draw: Draw) -> Batch:
    """Where code is tempted to take a short cut for equal variances, though the weights differ."""
    batch = ordinary(draw)
    factors = _nearly_ones(draw) ** draw.integer(0, 1).astype(batch.proportions.dtype)
    return batch.replace(noise_variances=batch.noise_variances[:, :1] * factors)


class Region(NamedTuple):
    build: Callable[[Draw], Batch]
    groups: tuple[int, int] = (1, 5)
    least_groups: int = 1
    constructed: tuple[str, ...] = ()
    """The parameters that the region has to set itself, and that therefore take no bounds."""
    zeros: str | None = None
    """The one parameter that can be 0."""
    needs_given_weights: bool = False


DEFINITIONS = {
    "ordinary": Region(ordinary),
    "wide_range": Region(wide_range),
    "extreme_units": Region(extreme_units, constructed=("noise_variances", "signal_variance", "weights")),
    "near_threshold": Region(near_threshold, constructed=("signal_variance",)),
    "on_threshold": Region(on_threshold, constructed=BOUNDED),
    "below_threshold": Region(below_threshold, constructed=("signal_variance",)),
    "clustered_poles": Region(
        clustered_poles, least_groups=2, constructed=("weights",), needs_given_weights=True
    ),
    "vanishing_group": Region(vanishing_group, least_groups=2),
    "zero_weights": Region(zero_weights, least_groups=2, zeros="weights", needs_given_weights=True),
    "noise_free": Region(noise_free, zeros="noise_variances"),
    "empty_groups": Region(empty_groups, least_groups=2, zeros="proportions"),
    "no_signal": Region(no_signal, constructed=("signal_variance",), zeros="signal_variance"),
    "many_groups": Region(ordinary, groups=(8, 40), least_groups=8),
    "similar_noise": Region(similar_noise, least_groups=2, constructed=("noise_variances",)),
}
REGIONS = tuple(DEFINITIONS)
"""The names of the regions."""


def mildest_first(region: str) -> int:
    """A sort key, which puts any other name last."""
    return (*REGIONS, region).index(region)


def _sometimes_equal(draw: Draw, weights: Floats) -> Floats:
    return np.where(draw.integer(0, 7) == 0, weights[:, :1], weights)


def _nearly_ones(draw: Draw) -> Floats:
    digits = draw.exactly(draw.integer(0, 9, grouped=True))
    return 1 + draw.shifted(digits, -draw.integer(2, draw.decades(16, 7)))


def _critical_signal_variance(batch: Batch) -> Floats:
    """In plain floats, so that the cases do not depend on the engines that they are used to test."""
    samples, proportions, variances, _, weights = (array.astype(np.float64) for array in batch.arrays)
    if batch.weighting == OPTIMAL:  # each signal has its own weights
        values = samples * proportions * formulas.sample_value(variances, 0)
        return values.sum(axis=1, keepdims=True) ** -0.5
    term = formulas.term(samples, proportions, variances, 1, weights)
    _, distances = largest_root(term.edge_mass, term.pole, 2)
    return 1 / (term.signal_mass / distances).sum(axis=1, keepdims=True)

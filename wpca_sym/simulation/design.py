"""Turn a model into an experiment of finite size, or say why that cannot be done."""

import math
import secrets
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np

from wpca_sym import engines
from wpca_sym._support.arrays import as_floats
from wpca_sym._support.scalars import as_rational, describe, read_whole
from wpca_sym.model import Model, check_model
from wpca_sym.simulation.blocks import Array
from wpca_sym.simulation.uneven import MISCOUNTED, MISCOUNTED_SHARE, Uneven, read_uneven
from wpca_sym.weights import Given, Weighting, is_function, read_weighting

MAX_SIZE = 10**18
"""The largest dimension and number of samples. Beyond it, sampling noise sinks towards rounding error."""


@dataclass(frozen=True)
class Design:
    """Sizes and standard deviations. Each group has its own unit, so that no product can overflow.

    Attributes:
        counts: the number of samples in each group.
        units: each group's unit of amplitude.
        signal: the standard deviation of each component in each group, in that unit.
        noise: the standard deviation of each group's noise, in that unit.
        uneven: the uneven columns, signal gains and gaps, which the three above leave out.
    """

    dimension: int
    counts: Array
    signal_variances: Array
    noise_variances: Array
    units: Array
    signal: Array
    noise: Array
    uneven: Uneven | None

    @classmethod
    def of(
        cls,
        dimension: int,
        counts: Array,
        signal_variances: Array,
        noise_variances: Array,
        uneven: Uneven | None = None,
    ) -> Self:
        signal, noise = np.sqrt(signal_variances)[:, None], np.sqrt(noise_variances)
        units = np.maximum(signal.max(), noise)
        units[units == 0] = 1
        return cls(
            dimension, counts, signal_variances, noise_variances, units, signal / units, noise / units, uneven
        )

    @property
    def components(self) -> int:
        return len(self.signal_variances)

    @property
    def samples(self) -> int:
        return int(self.counts.sum())

    @property
    def column_variances(self) -> Array:
        return self.uneven.column_variances if self.uneven else np.ones(self.dimension)

    def with_noise(self, variances: Array) -> Self:
        return self.of(self.dimension, self.counts, self.signal_variances, variances, self.uneven)


def at_dimension(model: Model, dimension: Any) -> Model:
    check_model(model)
    return model.resized(dimension=read_whole(dimension, "dimension", 1, MAX_SIZE))


def read_design(model: Model, dimension: Any, **extension: Any) -> Design:
    """`extension` has the keywords of `extensions.predict` that describe the data."""
    signal_variances = read_components(model)
    dimension = read_whole(dimension, "dimension", 1, MAX_SIZE)
    if not 1 <= len(signal_variances) <= dimension:
        raise ValueError(
            f"signal_variance must list from 1 to {dimension:,} components, the dimension, "
            f"not {len(signal_variances):,}"
        )
    printed = model.as_printed()
    _, _, noise_variances, _ = printed.floats()
    uneven = read_uneven(printed, dimension, **extension)
    return Design.of(dimension, _counts(printed, dimension), signal_variances, noise_variances, uneven)


def read_components(model: Model) -> Array:
    """The signal variances of a model that is no batch in any other way."""
    check_model(model)
    ratio, proportions, noise_variances, signal_variances = model.as_printed().floats()
    if ratio.ndim or max(proportions.ndim, noise_variances.ndim, signal_variances.ndim) > 1:
        raise ValueError("this takes one model, not a batch: only signal_variance may be a list")
    return np.atleast_1d(signal_variances)


def read_seed(seed: object) -> int:
    if seed is None:
        return secrets.randbits(53)  # small enough to survive any reader of JSON
    return read_whole(seed, "seed", 0)


def read_sweep(model: Model, weights: Any) -> tuple[list[Weighting], tuple[int, ...]]:
    """Each weighting, and the shape of their sweep, which is () for a lone one."""
    model = model.replace(signal_variance=1)  # the rows of a sweep are not components
    if _lists_weightings(weights):
        rows, is_sweep = list(weights), True
    elif isinstance(weighting := read_weighting(weights), Given) and weighting.values.ndim > 1:
        engines.read(model, weighting)  # names a faulty row
        rows, is_sweep = list(map(Given, weighting.values)), True
    else:
        rows, is_sweep = [weighting], False
    rows = list(map(read_weighting, rows))
    if not rows or any(isinstance(row, Given) and row.values.ndim > 1 for row in rows):
        raise ValueError("weights: a sweep has one or more rows, each a name or one weight for each group")
    return [engines.read(model, row)[1] for row in rows], (len(rows),) if is_sweep else ()


def sweep_weights(model: Model, weightings: list[Weighting]) -> Array:
    """The weights of each component, correctly rounded, of shape (sweep, components, groups)."""
    rows = (
        as_floats(row.values, "weights", grouped=True)
        if isinstance(row, Given)
        else engines.threshold(model, row).weights
        for row in weightings
    )
    return np.array([np.broadcast_to(row, (np.size(model.signal_variance), model.groups)) for row in rows])


def float_weights(design: Design, weightings: list[Weighting]) -> Array:
    """The same in plain floats, for variances that were drawn or for an uneven design."""
    counts, variances = design.counts, design.noise_variances
    if design.uneven:
        rows = [design.uneven.weights(row, variances) for row in weightings]
    else:
        rows = [
            row.in_floats(counts / design.samples, variances, design.signal_variances) for row in weightings
        ]
    return np.array([np.broadcast_to(row, (design.components, len(counts))) for row in rows])


def check_rank(design: Design, weights: Array) -> None:
    """Raise if some component would belong to a zero eigenvalue, whose eigenvector is arbitrary."""
    kept = (weights > 0) * design.counts
    noise_free = np.minimum(kept @ (design.noise == 0), np.count_nonzero(design.signal_variances))
    rank = (kept @ (design.noise > 0) + noise_free).min()
    if rank < design.components:
        raise ValueError(
            f"the weighted data have rank {rank}, too low for {design.components} component(s): "
            "put weight on more samples, raise the dimension, or list fewer signal variances"
        )


def _counts(model: Model, dimension: int) -> Array:
    ratio, proportions = as_rational(model.samples_per_dimension), model.proportions.tolist()
    # Many groups seldom have many sizes, and their floats tell them apart far sooner than fractions do.
    _, firsts, kinds = np.unique(model.floats()[1], return_index=True, return_inverse=True)
    shares = [ratio * as_rational(proportions[first]) for first in firsts]
    least = min(share for share in shares if share)
    if least * dimension < Fraction(1, 2):
        raise ValueError(
            f"group {firsts[shares.index(least)]} would be empty at dimension {dimension:,}; "
            f"the least dimension that gives it a sample is {describe(math.ceil(1 / (2 * least)))}"
        )
    counts = np.array([math.floor(share * dimension + Fraction(1, 2)) for share in shares], dtype=object)[
        kinds
    ]
    if (total := counts.sum()) > MAX_SIZE:
        raise ValueError(f"{describe(total)} samples are more than the limit of {MAX_SIZE:.0e}")
    if abs(total - ratio * dimension) > max(MISCOUNTED, MISCOUNTED_SHARE * total):
        raise ValueError(
            f"at dimension {dimension:,} the groups round to {total:,} samples, but the model has "
            f"{round(ratio * dimension):,}: use a dimension that gives them whole sizes"
        )
    return counts.astype(np.int64)


def _lists_weightings(weights: object) -> bool:
    rows = weights.tolist() if isinstance(weights, np.ndarray) else weights
    return isinstance(rows, list | tuple) and any(map(_is_rule, rows))


def _is_rule(row: object) -> bool:
    return is_function(row) or (isinstance(row, str) and row[:1].isalpha())

"""One data set with its ground truth, for the user's own estimator."""

from dataclasses import dataclass

import numpy as np

from wpca_sym._support.arrays import Numbers
from wpca_sym._support.quantiles import draw_variances
from wpca_sym._support.scalars import Scalar
from wpca_sym._support.threads import map_ranges
from wpca_sym.model import Model
from wpca_sym.results import Result
from wpca_sym.simulation.blocks import Array
from wpca_sym.simulation.dense import BLOCK_ENTRIES, draw_truth
from wpca_sym.simulation.design import at_dimension, read_design, read_seed
from wpca_sym.simulation.distributions import Distribution, read_distribution, stream
from wpca_sym.simulation.formed import draw_rows


@dataclass(frozen=True, repr=False, eq=False)
class Dataset(Result):
    """One data set and its ground truth.

    data = (√signal_gains · scores · √signal_variances) @ components + noise, where the noise in row j and
    column k has the variance noise_variances[j] · column_variances[k].

    Attributes:
        data: one sample in each row, ordered by group. Missing cells are NaN.
        components: the true components, one in each row. They are orthonormal, and uniformly random unless
            `column_shares` was given.
        scores: shape (samples, components), with mean 0 and variance 1.
        signal_variances: each component's variance.
        noise_variances: each sample's noise variance.
        groups: each sample's group, counted from 0.
        column_variances: each column's factor on the noise variance.
        signal_gains: each sample's factor on the signal variance.
    """

    data: Array
    components: Array
    scores: Array
    signal_variances: Array
    noise_variances: Array
    groups: Array
    column_variances: Array
    signal_gains: Array

    def __eq__(self, other: object) -> bool:
        """Gaps in the same cells count as equal."""
        return type(other) is type(self) and all(
            np.array_equal(value, getattr(other, name), equal_nan=True)
            for name, value in self.as_dict().items()
        )


def draw(
    model: Model,
    *,
    dimension: Scalar,
    seed: int | None = None,
    distribution: Distribution = "gaussian",
    column_variances: Numbers | None = None,
    column_proportions: Numbers | None = None,
    column_shares: Numbers | None = None,
    whiten: bool = False,
    signal_gains: Numbers | None = None,
    observed: Numbers | None = None,
) -> Dataset:
    """Draw one data set of the model, with its ground truth. The arguments are those of `simulate`.

    Whitening is a step of the fit, so `whiten` leaves the data alone. It is taken so that the same keywords
    serve `draw`, `simulate` and `extensions.predict`.

    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> dataset = draw(model, dimension=100, seed=0)
    >>> dataset.data.shape, dataset.components.shape
    ((100, 100), (1, 100))
    """
    model = at_dimension(model, dimension)
    design = read_design(
        model,
        dimension,
        column_variances=column_variances,
        column_proportions=column_proportions,
        column_shares=column_shares,
        whiten=whiten,
        signal_gains=signal_gains,
        observed=observed,
    )
    sampler, seed = read_distribution(distribution), read_seed(seed)
    first = np.random.default_rng(seed)
    (components,), (scores,), groups = draw_truth(design, sampler, 1, first)
    if model.noise_distribution is not None:
        design = design.with_noise(draw_variances(model.noise_distribution, design.samples, first))
    data = np.empty((design.samples, design.dimension), scores.dtype)

    def fill(start: int, stop: int) -> None:
        """Each block has its own random numbers, so the cores can take them in any order."""
        block, rng = data[start:stop], stream(seed, start) if start else first
        seen = draw_rows(block, design, components, scores[start:stop], groups[start:stop], sampler, rng)
        if seen is not None:
            block[~seen] = np.nan

    map_ranges(fill, design.samples, max(1, BLOCK_ENTRIES // design.dimension))
    variances = design.noise_variances[groups]
    gains = design.uneven.study.g[groups] if design.uneven else np.ones(design.samples)
    return Dataset(
        data, components, scores, design.signal_variances, variances, groups, design.column_variances, gains
    )

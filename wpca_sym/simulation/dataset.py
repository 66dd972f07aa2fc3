"""One data set with its ground truth, for the user's own estimator."""

from dataclasses import dataclass

import numpy as np

from wpca_sym._support.quantiles import draw_variances
from wpca_sym._support.scalars import Scalar
from wpca_sym._support.threads import map_ranges
from wpca_sym.model import Model
from wpca_sym.results import Result
from wpca_sym.simulation.blocks import Array
from wpca_sym.simulation.dense import BLOCK_ENTRIES, draw_truth
from wpca_sym.simulation.design import at_dimension, read_design, read_seed
from wpca_sym.simulation.distributions import Distribution, read_distribution, stream


@dataclass(frozen=True, repr=False, eq=False)
class Dataset(Result):
    """One data set and its ground truth: data = (scores · √signal_variances) @ components + noise.

    Attributes:
        data: one sample in each row, ordered by group.
        components: the true components, one in each row. They are orthonormal and uniformly random.
        scores: shape (samples, components), with mean 0 and variance 1.
        signal_variances: each component's variance.
        noise_variances: each sample's noise variance.
        groups: each sample's group, counted from 0.
    """

    data: Array
    components: Array
    scores: Array
    signal_variances: Array
    noise_variances: Array
    groups: Array


def draw(
    model: Model, *, dimension: Scalar, seed: int | None = None, distribution: Distribution = "gaussian"
) -> Dataset:
    """Draw one data set of the model, with its ground truth. The arguments are those of `simulate`.

    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> dataset = draw(model, dimension=100, seed=0)
    >>> dataset.data.shape, dataset.components.shape
    ((100, 100), (1, 100))
    """
    model = at_dimension(model, dimension)
    design = read_design(model, dimension)
    sampler, seed = read_distribution(distribution), read_seed(seed)
    first = np.random.default_rng(seed)
    (components,), (scores,), groups = draw_truth(design, sampler, 1, first)
    _, _, noise_variances, _ = model.as_printed().floats()
    if model.noise_distribution is not None:
        noise_variances = draw_variances(model.noise_distribution, design.samples, first)
    variances = noise_variances[groups]
    levels, signals = np.sqrt(variances)[:, None], scores * np.sqrt(design.signal_variances)
    data = np.empty((design.samples, design.dimension), scores.dtype)

    def fill(start: int, stop: int) -> None:
        """Each block has its own random numbers, so the cores can take them in any order."""
        block = data[start:stop]
        noise = sampler(stream(seed, start) if start else first, block.shape)
        np.matmul(signals[start:stop], components, out=block)
        block += noise * levels[start:stop]

    map_ranges(fill, design.samples, max(1, BLOCK_ENTRIES // design.dimension))
    return Dataset(data, components, scores, design.signal_variances, variances, groups)

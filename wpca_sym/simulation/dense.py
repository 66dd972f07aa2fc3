"""Data sets drawn in full, from any distribution."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from wpca_sym.model import Model
from wpca_sym.results import Result
from wpca_sym.simulation.blocks import Array, GrowingMatrix, inner, new_directions, project_out
from wpca_sym.simulation.design import Design, check_memory, read_design, read_seed
from wpca_sym.simulation.distributions import (
    Sampler,
    complex_gaussian,
    gaussian,
    read_distribution,
    sample,
)

_BLOCK_ENTRIES = 2**16  # drawing in blocks keeps the temporaries in cache, and the peak at one matrix
_REMEDY = "lower the dimension, or simulate gaussian or complex_gaussian data, which need no matrix"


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


def draw(model: Model, *, dimension: Any, seed: int | None = None, distribution: Any = "gaussian") -> Dataset:
    """Draw one data set of the model, with its ground truth. The arguments are those of `simulate`."""
    design, sampler = read_design(model, dimension), read_distribution(distribution)
    data, components, scores, groups = _draw(design, sampler, 1, np.random.default_rng(read_seed(seed)))
    data *= design.units[groups, None]
    _, _, noise_variances, _ = model.floats()
    return Dataset(
        data[0], components[0], scores[0], design.signal_variances, noise_variances[groups], groups
    )


class DenseData:
    """A batch of data matrices held in memory, as the solver's `Data`."""

    def __init__(self, design: Design, sampler: Sampler, trials: int, rng: np.random.Generator) -> None:
        self.design, self._rng = design, rng
        data, components, scores, self.groups = _draw(design, sampler, trials, rng)
        self._data, self.scores = data, scores.mT
        # With so few vectors, BLAS is up to twice as fast on blocks that stay in cache.
        height = min(design.samples, max(16 * design.components, _BLOCK_ENTRIES // design.dimension))
        head, self._tail = np.split(data, [design.samples // height * height], axis=1)
        self._blocks = head.reshape(trials, -1, height, design.dimension)
        self._axes = GrowingMatrix(components.conj())
        self._rows = GrowingMatrix(self._rows_along(self._axes.view))

    @property
    def rows(self) -> Array:
        return self._rows.view

    @property
    def entries(self) -> int:
        return self._data[0].size + self.rows[0].size + self._axes.view[0].size

    def reserve(self, axes: int) -> None:
        trials, samples, dimension = self._data.shape
        growing = 3 * self._data.itemsize * trials * axes * (dimension + samples)
        check_memory(self._data.nbytes + growing, f"a dense data set and {axes:,} steps", _REMEDY)

    def noise_ceiling(self, weights: Array) -> float:
        return math.inf  # heavy tails can put an eigenvalue anywhere

    def leak(self, combinations: Array) -> Array:
        return np.linalg.norm(project_out(self._product(combinations), self._axes.view), axis=-1)

    def multiply(self, combinations: Array) -> Array:
        products = self._product(combinations)
        if room := self.design.dimension - self.rows.shape[1]:
            axes = new_directions(products[:, :room], self._axes.view, self._rng)
            self._axes.append(axes)
            self._rows.append(self._rows_along(axes))
        return inner(products, self._axes.view)

    def _product(self, combinations: Array) -> Array:
        trials, blocks, height, _ = self._blocks.shape
        head, tail = np.split(combinations.conj(), [blocks * height], axis=-1)
        partial_sums = head.reshape(trials, -1, blocks, height).swapaxes(1, 2) @ self._blocks
        return (partial_sums.sum(axis=1) + tail @ self._tail).conj()

    def _rows_along(self, axes: Array) -> Array:
        head = (axes[:, None] @ self._blocks.mT).swapaxes(1, 2).reshape(*axes.shape[:2], -1)
        return np.concatenate([head, axes @ self._tail.mT], axis=-1)


def _draw(design: Design, sampler: Sampler, trials: int, rng: np.random.Generator) -> tuple[Array, ...]:
    """The data in each group's unit, the components, the scores and each sample's group."""
    samples, dimension, count = design.samples, design.dimension, design.components
    dtype = np.result_type(sample(sampler, rng, (1, 1)), np.float64)
    check_memory(
        trials * dtype.itemsize * (samples + 4.0 * count) * (dimension + 4.0 * count),
        f"a dense data set of {samples:,} samples in {dimension:,} dimensions",
        _REMEDY,
    )
    groups = np.repeat(np.arange(len(design.counts)), design.counts)
    frames, triangles = np.linalg.qr(
        (complex_gaussian if dtype.kind == "c" else gaussian)(rng, (trials, dimension, count))
    )
    # QR fixes the signs, which a uniformly random frame must not.
    components = frames.mT * np.sign(np.diagonal(triangles, axis1=1, axis2=2))[..., None]
    scores = sample(sampler, rng, (trials, samples, count)).astype(dtype)
    data = np.empty((trials, samples, dimension), dtype)
    height = max(1, _BLOCK_ENTRIES // (trials * dimension))
    for start in range(0, samples, height):
        rows = slice(start, start + height)
        block = data[:, rows]
        np.multiply(sample(sampler, rng, block.shape), design.noise[groups[rows], None], out=block)
        block += (scores[:, rows] * design.signal.T[groups[rows]]) @ components
    return data, components, scores, groups

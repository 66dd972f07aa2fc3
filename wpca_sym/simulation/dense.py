"""Data matrices whose noise is drawn in full, from any distribution."""

import math

import numpy as np

from wpca_sym.simulation.blocks import Array, GrowingMatrix, new_directions, project_out
from wpca_sym.simulation.data import TAIL, Data
from wpca_sym.simulation.design import Design
from wpca_sym.simulation.distributions import LIGHT_TAILED, Sampler, complex_gaussian, gaussian
from wpca_sym.simulation.memory import check_memory

BLOCK_ENTRIES = 2**16
"""Working in blocks keeps the temporaries in cache, and the peak at one matrix."""
_REMEDY = (
    "lower the dimension, or simulate gaussian or complex_gaussian data, which need no matrix "
    "unless they have uneven columns, signal gains or gaps"
)


class DenseData(Data):
    """Only the noise is stored, with variance 1. The noise levels and the signal are applied to vectors."""

    def __init__(self, design: Design, sampler: Sampler, trials: int, rng: np.random.Generator) -> None:
        components, scores, groups = draw_truth(design, sampler, trials, rng)
        self._rng, samples, dimension = rng, design.samples, design.dimension
        self._noise = np.empty((trials, samples, dimension), scores.dtype)
        self._fill(components, scores, groups, sampler)
        # With so few vectors, BLAS is up to twice as fast on blocks that stay in cache.
        height = min(samples, max(16 * design.components, BLOCK_ENTRIES // dimension))
        self._split = samples // height * height
        self._blocks = self._noise[:, : self._split].reshape(trials, -1, height, dimension)
        self._axes = GrowingMatrix(components.conj())
        super().__init__(design, groups, scores.mT, self._noise_along(self._axes.view))
        # If no moment exceeds a Gaussian's, then neither does the mean of the trace of any power of the
        # covariance, so the Gaussian bound fails at most 2 min(n, d) times as often. Heavy tails have none.
        is_light = sampler in LIGHT_TAILED
        self.tail = math.sqrt(TAIL**2 + 2 * math.log(2 * min(samples, dimension))) if is_light else math.inf

    @property
    def entries(self) -> int:
        return super().entries + self._noise[0].size + self._axes.view[0].size

    def reserve(self, axes: int) -> None:
        trials, samples, dimension = self._noise.shape
        growing = 3 * self._noise.itemsize * trials * axes * (dimension + samples)
        check_memory(self._noise.nbytes + growing, f"a dense data set and {axes:,} steps", _REMEDY)

    def outside(self, combinations: Array) -> Array:
        trials, blocks, height, _ = self._blocks.shape
        scaled = self._scaled(combinations).conj()
        head = scaled[..., : self._split].reshape(trials, -1, blocks, height).swapaxes(1, 2)
        products = (head @ self._blocks).sum(axis=1)
        products += scaled[..., self._split :] @ self._noise[:, self._split :]
        return project_out(products.conj(), self._axes.view)

    def leak(self, outside: Array) -> Array:
        return np.linalg.norm(outside, axis=-1)

    def reveal(self, outside: Array) -> None:
        if room := self._unexplored_axes:
            axes = new_directions(outside[:, :room], self._axes.view, self._rng)
            self._axes.append(axes)
            self._rows.append(self._scaled(self._noise_along(axes)))

    def _fill(self, components: Array, scores: Array, groups: Array, sampler: Sampler) -> None:
        dimension = self._noise.shape[-1]
        stacked, step = self._noise.reshape(-1, dimension), max(1, BLOCK_ENTRIES // dimension)
        for start in range(0, len(stacked), step):
            block = stacked[start : start + step]
            block[:] = sampler(self._rng, block.shape)

    def _noise_along(self, axes: Array) -> Array:
        head = (self._blocks @ axes[:, None].mT).reshape(len(axes), self._split, -1)
        return np.concatenate([head, self._noise[:, self._split :] @ axes.mT], axis=1).mT


def draw_truth(design: Design, sampler: Sampler, trials: int, rng: np.random.Generator) -> tuple[Array, ...]:
    """The components, the scores and each sample's group, provided that the data would fit in memory."""
    samples, dimension, count = design.samples, design.dimension, design.components
    dtype = np.dtype(complex if np.iscomplexobj(sampler(rng, (1, 1))) else float)
    check_memory(
        trials * dtype.itemsize * (samples + 4.0 * count) * (dimension + 4.0 * count),
        f"a dense data set of {samples:,} samples in {dimension:,} dimensions",
        _REMEDY,
    )
    vectors = (complex_gaussian if dtype.kind == "c" else gaussian)(rng, (trials, dimension, count))
    frames, triangles = np.linalg.qr(design.uneven.with_shares(vectors) if design.uneven else vectors)
    # QR fixes the signs, which a uniformly random frame must not.
    components = frames.mT * np.copysign(1, np.diagonal(triangles, axis1=1, axis2=2).real)[..., None]
    scores = sampler(rng, (trials, samples, count)).astype(dtype)
    return components, scores, np.repeat(np.arange(len(design.counts)), design.counts)

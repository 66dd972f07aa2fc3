"""Data matrices that are formed cell by cell, since uneven columns and gaps mix the signal with the noise."""

import math
from dataclasses import replace

import numpy as np

from wpca_sym.simulation.blocks import Array, inner
from wpca_sym.simulation.dense import BLOCK_ENTRIES, DenseData
from wpca_sym.simulation.design import Design
from wpca_sym.simulation.distributions import Sampler
from wpca_sym.simulation.uneven import Uneven


def draw_rows(
    out: Array,
    design: Design,
    components: Array,
    scores: Array,
    groups: Array,
    sampler: Sampler,
    rng: np.random.Generator,
) -> Array | None:
    """Fill `out` with the samples that have these scores and groups. If there are gaps, say what is seen."""
    signals = scores * np.sqrt(design.signal_variances)
    noise = sampler(rng, out.shape) * np.sqrt(design.noise_variances[groups, None])
    seen = None
    if uneven := design.uneven:
        signals *= np.sqrt(uneven.study.g[groups, None])
        noise *= np.sqrt(uneven.column_variances)
        if (observed := uneven.study.o[groups, None]).min() < 1:
            seen = rng.random(out.shape) < observed
    np.matmul(signals, components, out=out)
    out += noise
    return seen


class FormedData(DenseData):
    """The matrix as it is fitted: with 0 in its gaps, and whitened if that was asked for.

    The solver takes all of it for noise, of a kind for which no ceiling is known.
    """

    def __init__(
        self, design: Design, uneven: Uneven, sampler: Sampler, trials: int, rng: np.random.Generator
    ) -> None:
        self._drawn, self._study = design, uneven.study
        gains, levels = np.sqrt(uneven.study.g), np.sqrt(uneven.study.s[uneven.widths > 0])
        signal, noise = gains * math.sqrt(design.signal_variances.max()), np.sqrt(design.noise_variances)
        if uneven.study.whiten:
            units = np.maximum(signal / levels.min(), noise)
        else:
            units = np.maximum(signal, noise * levels.max())
        units[units == 0] = 1
        as_noise = replace(design, units=units, signal=0 * design.signal, noise=1 / units)
        super().__init__(as_noise, sampler, trials, rng)
        self.scores = self.scores * (gains / (gains.max() or 1))[self.groups]
        self.tail = math.inf

    def overlaps(self, vectors: Array) -> Array:
        axes = self._axes.view
        estimates = vectors @ axes * self._divisors
        estimates /= np.linalg.norm(estimates, axis=-1, keepdims=True)
        return np.abs(inner(estimates, axes[:, : self.design.components])) ** 2

    def _fill(self, components: Array, scores: Array, groups: Array, sampler: Sampler) -> None:
        design, step = self._drawn, max(1, BLOCK_ENTRIES // self._drawn.dimension)
        self._divisors = np.sqrt(design.column_variances) if self._study.whiten else 1
        for matrix, truth, own_scores in zip(self._noise, components, scores, strict=True):
            for start in range(0, len(matrix), step):
                rows = slice(start, start + step)
                block = matrix[rows]
                seen = draw_rows(block, design, truth, own_scores[rows], groups[rows], sampler, self._rng)
                if seen is not None:
                    block *= seen
                if self._study.whiten:
                    block /= self._divisors

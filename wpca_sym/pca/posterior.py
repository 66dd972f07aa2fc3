"""What a fitted model says of one sample: its signal, and how likely it is."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from wpca_sym import denoising
from wpca_sym.pca.factors import grams
from wpca_sym.pca.samples import Array, squared

_MOST_PRIOR_CELLS = 10  # the fit's variances count for no more than these, so a wild new sample is noticed
_UNSEEN = 1e-13  # of the largest gain: a direction that the sample's cells do not show


class NoisePrior(NamedTuple):
    """An inverse-gamma law of the noise variance, as `cells` residuals of this `variance` would give."""

    variance: float
    cells: float

    @classmethod
    def of(cls, variances: Array) -> "NoisePrior":
        logs = np.log(np.clip(variances, 1e-150, 1e250))
        return cls(math.exp(logs.mean()), min(2 / (logs.var() + 1e-9), _MOST_PRIOR_CELLS))


class Reading(NamedTuple):
    """Samples on the directions in which their scores have independent errors.

    Attributes:
        turns: from those directions to the components, for each sample or for all.
        gains: the signal variance along each, for a noise variance of 1.
        scores, leftovers, freedom: the least-squares scores, and the size and dimension of what they leave.
    """

    precisions: Array
    turns: Array
    gains: Array
    scores: Array
    leftovers: Array
    freedom: Array


class SignalModel(NamedTuple):
    """A sample is `centre` + standard scores @ `loadings` + noise, in units where X is times `scale`.

    Its methods are kernels. `variances` has NaN for each sample whose noise is to be estimated.
    """

    centre: Array
    loadings: Array
    column_noise: Array
    prior: NoisePrior
    scale: float

    def signal(self, block: Array, deflation: Array, variances: Array, cells: Array | None = None) -> Array:
        reading = self._read(block, cells)
        noise = self._noise(reading, variances)[:, None]
        shrinkage = denoising.shrinkage(reading.gains, 1, np.where(reading.gains > 0, noise, 1))
        scores = _turned(reading.turns, reading.scores * shrinkage)
        return self.centre + denoising.fitted_shrinkage(scores, deflation.T, 1) @ self.loadings

    def filled(self, block: Array, *by_row: Array) -> Array:
        missing = np.isnan(block)
        return np.where(missing, self.signal(block, *by_row), block) if missing.any() else block

    def log_density(self, block: Array, variances: Array, cells: Array | None = None) -> Array:
        """An unknown variance is integrated out of the residual, and estimated from it for the scores."""
        precisions, _, gains, scores, leftovers, freedom = reading = self._read(block, cells)
        half = 1.0 if self.loadings.dtype.kind == "c" else 0.5
        noise, (typical, count) = np.maximum(self._noise(reading, variances), 1e-150), self.prior
        totals = np.where(gains > 0, gains + noise[:, None], 1)
        along = (np.log(totals) + squared(scores) * gains / totals).sum(axis=1)
        student = (count + freedom) * np.log(half * (count * typical + leftovers))
        student -= count * math.log(half * count * typical)
        student -= (gammaln(half * (count + freedom)) - gammaln(half * count)) / half
        beside = np.where(np.isnan(variances), student, freedom * np.log(noise) + leftovers / noise)
        seen = precisions > 0
        units = np.log(np.where(seen, precisions, 1)).sum(axis=1)
        units += seen.sum(axis=1) * (2 * math.log(self.scale) - math.log(math.pi / half))
        return half * (units - along - beside)

    def _noise(self, reading: Reading, variances: Array) -> Array:
        typical, count = self.prior
        estimates = (reading.leftovers + count * typical) / (reading.freedom + count)
        return np.where(np.isnan(variances), estimates, variances)

    def _read(self, block: Array, cells: Array | None) -> Reading:
        if np.isinf(block).any():
            raise ValueError("X has an infinite cell")
        deviations, precisions = block - self.centre, 1 / self.column_noise[None]
        if cells is not None:
            with np.errstate(over="ignore"):
                variances = np.multiply(cells.T, self.scale, dtype=float) * self.scale
            precisions = 1 / np.fmax(variances, 1e-12 * self.prior.variance)
        if (missing := np.isnan(deviations)).any():
            deviations[missing], precisions = 0, np.where(missing, 0, precisions)
        if len(precisions) == 1:
            products = ((self.loadings.conj() * precisions) @ self.loadings.T)[None]
        else:
            products = grams(precisions, self.loadings)
        gains, turns = np.linalg.eigh(products)
        gains *= gains > _UNSEEN * gains[:, -1:]
        weighted = deviations * precisions
        scores = _turned(turns.conj().mT, weighted @ self.loadings.conj().T) / np.where(
            gains > 0, gains, np.inf
        )
        leftovers = np.vecdot(deviations, weighted).real - np.vecdot(scores, scores * gains).real
        freedom = np.count_nonzero(precisions, axis=1) - np.count_nonzero(gains, axis=1)
        return Reading(precisions, turns, gains, scores, np.maximum(leftovers, 0) * (freedom > 0), freedom)


def _turned(turns: Array, scores: Array) -> Array:
    return scores @ turns[0].T if len(turns) == 1 else np.einsum("jab,jb->ja", turns, scores)

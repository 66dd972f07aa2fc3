"""What a fitted model says of one sample: its signal with a standard error, and how likely it is.

A sample is  x = μ + zᵀW + noise,  with z ~ N(0, g I) and the precision P_k/v in cell k, which is 0 in a gap.
Turn z until the information W P Wᴴ is diagonal, with the entries γ. Each turned score then has a
least-squares estimate s with the independent error v/γ, so its posterior has

    the mean  s g γ/(g γ + v)   and the variance  g v/(g γ + v).

Here v is the sample's noise variance, and its gain g is how strong its signal is beside the others'.
A sample of the fit keeps its v and g. For a new one each is estimated, under an inverse-gamma prior that is
matched to the fit's: v from its residual, and g from its scores.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from wpca_sym import denoising
from wpca_sym.pca.factor.model import diagonals, outer_products, weighted_sums
from wpca_sym.pca.samples import Array, Scaling, squared


class Denoiser(NamedTuple):
    """The model for d columns and r factors, and what it knows of the n samples of the fit.

    Attributes:
        mean, loadings: μ, and W as r × d. The errors are their posterior variances, in the same shapes.
        column_noise: 1/P, unless the cells' variances are given.
        jitter: what is added to any given variance.
        variances, gains: each sample's v and g.
        deflation: r × n, the factor that undoes a sample's pull on the loadings.
    """

    mean: Array
    mean_errors: Array
    loadings: Array
    loading_errors: Array
    column_noise: Array
    jitter: float
    variances: Array
    gains: Array
    deflation: Array


class Prior(NamedTuple):
    """An inverse-gamma law of a variance, as `freedom` squares with this mean would give."""

    mean: float
    freedom: float

    @classmethod
    def of(cls, variances: Array, most_freedom: float) -> "Prior":
        logs = np.log(np.clip(variances, 1e-150, 1e250))
        return cls(math.exp(logs.mean()), min(2 / (logs.var() + 1e-9), most_freedom))

    def estimate(self, squares: Array, freedom: Array) -> Array:
        return (squares + self.freedom * self.mean) / (freedom + self.freedom)


class Regression(NamedTuple):
    """The least-squares fit of some samples.

    Attributes:
        turns: from the turned scores to z, for each sample or for all.
        information, scores: γ and s.
        leftovers, freedom: Σ P |residual|², and its degrees of freedom.
    """

    precisions: Array
    turns: Array
    information: Array
    scores: Array
    leftovers: Array
    freedom: Array


class Posterior(NamedTuple):
    """Kernels for blocks of samples, in units where X is times `scale`.

    After the block they take each sample's v and g, with NaN where one is to be estimated, its deflation, and
    any variances of its cells in the units of X.
    """

    model: Denoiser
    noise_prior: Prior
    gain_prior: Prior
    scale: float

    @classmethod
    def of(cls, model: Denoiser, counted: Array, scaling: Scaling, center: bool) -> "Posterior":
        """The priors come from the `counted` samples. That of v is weak, so that a wild sample is noticed."""
        noise, gain = Prior.of(model.variances[counted], 10), Prior.of(model.gains[counted], math.inf)
        by_column = model._replace(variances=np.empty(0), gains=np.empty(0), deflation=np.empty(0))
        return cls(_with_shrunk_mean(by_column, scaling) if center else by_column, noise, gain, scaling.scale)

    def signal(self, block: Array, *by_row: Array) -> Array:
        return self.model.mean + self._scores(block, *by_row)[0] @ self.model.loadings

    def filled(self, block: Array, *by_row: Array) -> Array:
        missing = np.isnan(block)
        return np.where(missing, self.signal(block, *by_row), block) if missing.any() else block

    def standard_errors(self, block: Array, *by_row: Array) -> Array:
        """The errors of the scores, of the loadings and of the mean add up."""
        model, (scores, variances, turns) = self.model, self._scores(block, *by_row)
        covariances = (turns * variances[:, None]) @ turns.conj().mT
        products = outer_products(model.loadings.T).conj()
        of_scores = covariances.reshape(len(block), -1) @ products.reshape(len(products), -1).T
        of_loadings = (squared(scores) + diagonals(covariances)) @ model.loading_errors
        return np.sqrt(np.maximum(of_scores.real, 0) + of_loadings + model.mean_errors) / self.scale

    def log_density(self, block: Array, variances: Array, gains: Array, _: Array, *cells: Array) -> Array:
        """An unknown v is integrated out of the residual, and estimated from it for the scores. g is 1."""
        precisions, _, information, scores, leftovers, freedom = regression = self._regression(block, *cells)
        half = 1.0 if self.model.loadings.dtype.kind == "c" else 0.5
        noise, (typical, count) = np.maximum(self._noise(regression, variances), 1e-150), self.noise_prior
        # Each term is −log density over `half`: normal along the loadings, and Student or normal beside them.
        totals = np.where(information > 0, information + noise[:, None], 1)
        along = (np.log(totals) + squared(scores) * information / totals).sum(axis=1)
        student = (count + freedom) * np.log(half * (count * typical + leftovers))
        student -= count * math.log(half * count * typical)
        student -= (gammaln(half * (count + freedom)) - gammaln(half * count)) / half
        beside = np.where(np.isnan(variances), student, freedom * np.log(noise) + leftovers / noise)
        seen = precisions > 0
        units = np.log(np.where(seen, precisions, 1)).sum(axis=1)
        units += seen.sum(axis=1) * (2 * math.log(self.scale) - math.log(math.pi / half))
        return half * (units - along - beside)

    def _scores(
        self, block: Array, variances: Array, gains: Array, deflation: Array, *cells: Array
    ) -> tuple[Array, Array, Array]:
        """The posterior means of z, the variances of the turned scores, and the turns."""
        _, turns, information, scores, _, _ = regression = self._regression(block, *cells)
        noise = np.where(information > 0, self._noise(regression, variances)[:, None], 1)
        gain = np.where(np.isnan(gains), self.gain_prior.mean, gains)[:, None]
        is_estimated = np.isnan(gains).any() and self.gain_prior.freedom < 1e3  # else the prior decides
        for _ in range(5 if is_estimated else 0):
            shrinkage = denoising.shrinkage(information, gain, noise)
            estimates = self.gain_prior.estimate(
                squared(shrinkage * scores).sum(axis=1), shrinkage.sum(axis=1)
            )
            gain = np.where(np.isnan(gains), estimates, gains)[:, None]
        shrinkage = denoising.shrinkage(information, gain, noise)
        return _turned(turns, scores * shrinkage) * deflation.T, gain * (1 - shrinkage), turns

    def _noise(self, regression: Regression, variances: Array) -> Array:
        estimates = self.noise_prior.estimate(regression.leftovers, regression.freedom)
        return np.where(np.isnan(variances), estimates, variances)

    def _regression(self, block: Array, cells: Array | None = None) -> Regression:
        if np.isinf(block).any():
            raise ValueError("X has an infinite cell")
        loadings = self.model.loadings
        deviations, precisions = block - self.model.mean, 1 / self.model.column_noise[None]
        if cells is not None:
            with np.errstate(over="ignore"):
                variances = np.multiply(cells.T, self.scale, dtype=float) * self.scale + self.model.jitter
            precisions = 1 / np.fmax(variances, 1e-12 * self.noise_prior.mean)
        missing = np.isnan(deviations)
        if missing.any():
            deviations[missing], precisions = 0, np.where(missing, 0, precisions)
        if len(precisions) == 1:
            products = ((loadings.conj() * precisions) @ loadings.T)[None]
        else:
            products = weighted_sums(precisions, outer_products(loadings.T))
        information, turns = np.linalg.eigh(products)
        information *= information > 1e-13 * information[:, -1:]  # the rest is rounding
        weighted = deviations * precisions
        targets = _turned(turns.conj().mT, weighted @ loadings.conj().T)
        scores = targets / np.where(information > 0, information, np.inf)
        leftovers = np.vecdot(deviations, weighted).real - np.vecdot(scores, targets).real
        freedom = np.count_nonzero(precisions, axis=1) - np.count_nonzero(information, axis=1)
        return Regression(
            precisions, turns, information, scores, np.maximum(leftovers, 0) * (freedom > 0), freedom
        )


def _with_shrunk_mean(model: Denoiser, scaling: Scaling) -> Denoiser:
    """The mean has noise of its own in every column, so James and Stein pull it towards its average.

    That matters only if it is nearly constant, as where the columns were centred or the true mean is 0.
    """
    origin = 0 if scaling.origin is None else scaling.origin
    deviations = model.mean + (origin - np.mean(origin)) * scaling.scale - model.mean.mean()
    basis = np.linalg.qr(model.loadings.T).Q
    deviations = deviations - basis @ (basis.conj().T @ deviations)
    error = np.median(model.mean_errors) * max(len(deviations) - len(model.loadings) - 3, 0)
    pull = error / max(squared(deviations).sum(), error, 1e-300)
    along = squared(basis).sum(axis=1)
    errors = model.mean_errors * (1 - pull * (1 - along))
    return model._replace(mean=model.mean - pull * deviations, mean_errors=errors)


def _turned(turns: Array, scores: Array) -> Array:
    return scores @ turns[0].T if len(turns) == 1 else np.einsum("jab,jb->ja", turns, scores)

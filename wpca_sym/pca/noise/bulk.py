"""The theory at the size of the data: where the eigenvalues of noise end, and what lies behind a larger one.

Let n samples in d dimensions have weights w and noise variances v, with c = n/d and the poles a = w v. With
means over the samples, and a component of signal variance λ,

    A(x) = 1 − c mean a²/(x − a)²       B(x) = 1 − c λ mean w/(x − a)       C(x) = 1 + c mean a/(x − a)

The noise's eigenvalues end at x C(x)/c for x = α, the largest root of A. The component's eigenvalue is the
same for x = β, the largest root of B, and its squared cosine with the truth is A(β)/(β B′(β)).

If the noise is correlated across rows, the theory holds for the Fourier transform of the rows: each pole is
spread over the frequencies, times the spectral density of the noise, and λ times that of the scores.

It all works in plain floats, far inside the sampling error, so that a fit never waits for a compiled engine.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wpca_sym import formulas
from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym.pca.samples import Array

STANDARD_ERRORS = 4
"""How far from chance the data have to be before the fit leaves the simpler model."""

# The 99.5% points for real and for complex data, since a fit looks for components under two weightings.
_TRACY_WIDOM = {False: 2.42, True: 0.75}
_FIXED_LENGTHS = 0.6  # lowers that point by at least this much, in simulations with 2 to 200 columns
_FREQUENCIES = 2**13  # in all, which resolves the spectral density up to a correlation of 0.99


@dataclass(frozen=True)
class Extent:
    """The size of the data, as the theory counts it.

    Attributes:
        shares: how much each row counts as an independent sample: 1, or 1/m for each of m copies, or 0.
        dimension: how many directions hold noise.
        repeats: how many rows have each one's value, even by chance, or None if all differ.
        cancelling: directions that hold no noise, because columns depend on each other.
        correlation, score_correlation: of the noise and of the true scores, from one row to the next.
        least_variance: quieter rows are weighted as if they had this noise variance.
    """

    shares: Array
    dimension: float
    center: bool
    is_complex: bool
    repeats: Array | None = None
    cancelling: Array | None = None
    correlation: float = 0.0
    score_correlation: float = 0.0
    least_variance: float = 0.0

    @cached_property
    def count(self) -> float:
        return float(round(self.shares.sum()))

    @property
    def freedom(self) -> float:
        """The number of samples, less the one that the mean uses up."""
        return max(self.count - self.center, 1)

    @cached_property
    def copies(self) -> Array:
        """m for a row that is one of m copies, and else 1."""
        return 1 / np.where(self.shares > 0, self.shares, 1)

    @property
    def few_components(self) -> float:
        """The most components that count as few. Many rows make the test of the leftover sharper."""
        rows, columns = self.freedom, self.dimension
        return columns / 4 if rows >= 20 * columns else min(rows, columns) / 10

    def subset(self, rows: Array) -> "Extent":
        """For rows that are spread evenly over the data."""
        return replace(
            self,
            shares=self.shares[rows],
            repeats=None if self.repeats is None else self.repeats[rows],
            correlation=self.correlation ** round(len(self.shares) / len(rows)),
        )

    def faintest_signal(self, variances: Array) -> float:
        """The signal variance at which λ² Σ shares/v² = d. No weights recover a weaker component."""
        least = variances[self.shares > 0].min()
        if not least:
            return 0.0
        ratios = least / np.maximum(variances, least)
        return float(least * math.sqrt(self.dimension / (self.shares @ ratios**2)))


class Outlook(NamedTuple):
    """What the theory expects of components.

    Attributes:
        recovery: each one's squared cosine with the truth.
        deflation: for each one and each sample, 1 − a/β. A score of the fit is too large by its inverse.
    """

    recovery: Array
    deflation: Array


def outlook(extent: Extent, weights: Array, variances: Array, signals: Array) -> Outlook:
    """The arrays broadcast to components × samples, so each sample may carry its own amount of signal."""
    ratio, count = extent.freedom / extent.dimension, extent.count
    masses = ratio * weights * signals
    unit = masses.sum(axis=-1, keepdims=True)
    unit[unit == 0] = 1
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        poles = np.minimum(weights * (count * extent.copies) * variances / unit, 1e100)
        masses /= unit
        shares, spread = extent.shares, poles
        if extent.correlation:
            shares, spread = _split(shares), _correlated_poles(poles, extent.correlation)
            masses = _split(masses) * _spectral_density(len(extent.shares), extent.score_correlation)
        beta, distances = largest_root(masses, spread, 1)
        A = 1 - ratio / count * (spread / distances) ** 2 @ shares
        recovery = formulas.component_recovery(A, beta, (masses / distances**2).sum(axis=-1))
        return Outlook(np.fmin(np.fmax(recovery, 0), 1), np.fmax(1 - poles / beta[..., None], 0))


class Bulk:
    """The noise in the covariance Σ w y yᴴ, for weights that sum to 1.

    Attributes:
        level: the mean of its eigenvalues.
        edge: where they end in the limit.
        limit: what the largest stays under 199 times in 200, at this size.
    """

    def __init__(
        self, extent: Extent, weights: Array, variances: Array, *, fixed_lengths: bool = False
    ) -> None:
        """`fixed_lengths` says that each variance is its own row's, so only the direction is random."""
        count, freedom = extent.count, extent.freedom
        dimension = max(extent.dimension - 2 * fixed_lengths, extent.dimension / 2)
        self._ratio = freedom / dimension
        self.level = self.edge = self.limit = 0.0
        self._terms = None
        shares, noise = extent.shares, weights * variances
        counted = (weights > 0) & (shares > 0)
        if not counted.all():
            shares, weights, noise = shares[counted], weights[counted], noise[counted]
        if not noise.any():
            return
        if extent.correlation:
            poles = _correlated_poles(noise / shares, extent.correlation)
            shares, weights = _split(shares), _split(weights)
            noise = poles * shares
        proportions, weights, noise = _merge(shares, weights, noise)
        proportions /= count
        self._unit = float((noise / proportions).max())
        self._terms = terms = formulas.term(
            self._ratio, proportions, noise / weights / self._unit, 1.0, weights / proportions
        )
        # Centring takes one sample's worth from every eigenvalue.
        self._eigenvalue_unit = self._unit * freedom / count
        alpha, distances = largest_root(terms.edge_mass, terms.pole, 2)
        ratios = terms.pole / distances
        edge = formulas.eigenvalue(alpha, 1 + self._ratio * (proportions @ ratios), self._ratio)
        # The scale of the largest eigenvalue's Tracy-Widom fluctuations.
        width = np.cbrt((1 + self._ratio * (proportions @ ratios**3)) / dimension**2)
        self.level = float(noise.sum() * freedom / count)
        self.edge = float(edge * self._eigenvalue_unit)
        margin = (
            (_TRACY_WIDOM[extent.is_complex] - _FIXED_LENGTHS * fixed_lengths) * width * alpha / self._ratio
        )
        self.limit = float((edge + margin) * self._eigenvalue_unit)
        if extent.correlation:  # it is only an estimate, and the edge is sensitive to it
            self.limit += (self.edge - self.level) / 6

    @property
    def limit_over_level(self) -> float:
        return self.limit / (self.level or 1)

    def signal_variances(self, eigenvalues: Array) -> Array:
        """The λ that each eigenvalue is the limit for. One that noise could produce counts as just clear."""
        if (terms := self._terms) is None:
            return eigenvalues
        target = self._ratio * np.maximum(eigenvalues, self.limit) / self._eigenvalue_unit
        # x C(x) is convex with slope A(x), so Newton's method falls to β from the right.
        beta = target - terms.noise_mass.sum()
        for _ in range(60):  # it needs under ten
            inverse = 1 / (beta[:, None] - terms.pole)
            step = (beta * (1 + inverse @ terms.noise_mass) - target) / (1 - inverse**2 @ terms.edge_mass)
            beta -= step
            if (step < 1e-5 * beta).all():
                break
        return self._unit / (1 / (beta[:, None] - terms.pole) @ terms.signal_mass)


def _split(amounts: Array) -> Array:
    """Each sample's amount in equal parts, one for each of its frequencies."""
    parts = math.ceil(_FREQUENCIES / amounts.shape[-1])
    return np.repeat(amounts, parts, axis=-1) / parts


def _spectral_density(count: int, correlation: float) -> Array:
    """That of an autoregression, at the frequencies of each of `count` samples in turn. Its mean is 1."""
    parts = math.ceil(_FREQUENCIES / count)
    offsets = (0.5 + 0.6180339887 * np.arange(count)) % 1  # so that any run of samples meets all frequencies
    frequencies = np.pi * (offsets[:, None] + np.arange(parts)).ravel() / parts
    return (1 - correlation**2) / (1 - 2 * correlation * np.cos(frequencies) + correlation**2)


def _correlated_poles(poles: Array, correlation: float) -> Array:
    """Each pole times the spectral density. Its excess over 1 comes from the neighbours' noise."""
    from scipy.ndimage import uniform_filter1d

    density = _spectral_density(poles.shape[-1], correlation)
    parts = len(density) // poles.shape[-1]
    nearby = np.maximum(uniform_filter1d(poles, math.ceil(density.max())), 0)
    repeated, nearby = np.repeat(poles, parts, axis=-1), np.repeat(nearby, parts, axis=-1)
    return repeated * np.minimum(density, 1) + nearby * np.maximum(density - 1, 0)


def _merge(shares: Array, weights: Array, noise: Array) -> list[Array]:
    """Add up the samples whose poles agree within 0.4%. That moves the results by about 1e-6."""
    poles = noise / shares
    top = poles.max()
    if poles.min() > top * (1 - 1e-9):
        return [array.sum(keepdims=True) for array in (shares, weights, noise)]
    labels = (np.log(np.maximum(poles / top, 1e-5)) / -0.004).astype(np.intp)  # smaller poles hardly matter
    sums = [np.bincount(labels, array) for array in (shares, weights, noise)]
    occupied = sums[0] > 0
    return [array[occupied] for array in sums]

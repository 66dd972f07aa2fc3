"""The samples with each column divided by the root of its noise variance. X itself is never rewritten.

With D = diag(noise^−½), the scores of the whitened samples on u are those of the samples on D u.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.eigen.wide import RowSpace
from wpca_sym.pca.samples import Array, Samples, squared, squared_norms

_CANCELLED = 1000  # roundings; a smaller difference of squares is formed again from the residual


class Projection(NamedTuple):
    """Each sample's scores, with a row for each vector, and the squared length of what they leave."""

    scores: Array
    leftovers: Array

    def first(self, count: int) -> "Projection":
        """The same on only the first `count` vectors."""
        return Projection(self.scores[:count], self.leftovers + squared(self.scores[count:]).sum(axis=0))


@dataclass(frozen=True, eq=False)
class WhitenedSpace:
    """`norms` has each sample's squared length, and `column_noise` is None where the columns are even."""

    samples: Samples
    norms: Array
    center: bool
    column_noise: Array | None = None

    def whitened(self, column_noise: Array) -> "WhitenedSpace":
        return replace(self, norms=self.samples.norms(1 / column_noise), column_noise=column_noise)

    @cached_property
    def span(self) -> RowSpace:
        """It serves every weighting."""
        return RowSpace(self.samples, self.whitening)

    @cached_property
    def whitening(self) -> Array | float:
        return 1.0 if self.column_noise is None else self.column_noise**-0.5

    def in_span(self) -> "WhitenedSpace":
        return WhitenedSpace(self.span.coordinates, self.span.norms, self.center)

    def scores(self, vectors: Array) -> Array:
        return self.samples.scores(vectors * self.whitening)

    def combine(self, coefficients: Array) -> Array:
        return self.samples.combine(coefficients) * self.whitening

    def project(self, mean: Array, vectors: Array) -> Projection:
        """The centred samples on orthonormal vectors."""
        probes = np.vstack([vectors, mean])
        products = self.scores(probes).astype(self.samples.double, copy=False)
        products -= (probes.conj() @ mean)[:, None]
        scores, offset = products[:-1], np.vdot(mean, mean).real
        leftovers = self.norms - 2 * products[-1].real - offset - squared_norms(scores.T)
        # ‖y − mean‖² − ‖scores‖² cancels for samples with hardly any noise.
        if (leftovers < _CANCELLED * self.samples.epsilon * (self.norms + offset)).any():
            whitening = self.whitening
            leftovers = self.samples.joined(
                lambda block, part: squared_norms(block * whitening - mean - part.T @ vectors), scores
            )
        return Projection(scores, leftovers)

"""Eigenvectors of the weighted covariances C = Σ w (y − mean)(y − mean)ᴴ, by the quickest of three methods.

"dense" forms the d × d matrices, "rows" moves to the span of the n samples and solves there, and "krylov"
only multiplies by X. `method_for` chooses by the shape of X.
"""

from copy import copy
from functools import cached_property
from typing import Literal

import numpy as np

from wpca_sym.pca.eigen import krylov
from wpca_sym.pca.eigen.dense import ClassMoments
from wpca_sym.pca.eigen.frames import Eigenpairs, Eigenproblem
from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.samples import Array, Samples, SparseSamples, squared


def method_for(samples: Samples, count: int, *, once: bool = False) -> Literal["dense", "rows", "krylov"]:
    """The method for `count` eigenvectors, of one covariance if `once`. The first rule that applies decides.

    1. If a Krylov basis would fill half of the shorter side, decompose on that side.
    2. Up to 100 columns, or 300 for one covariance, "dense".
    3. A sparse matrix gets "krylov", which keeps it sparse.
    4. Up to 400 columns with 10 times as many rows, "dense": its pass costs about a dozen Krylov steps.
    5. Up to 1,000 rows with 4 times as many columns, "rows", for the same reason.
    """
    rows, columns = samples.shape
    if min(rows, columns) < 2 * krylov.basis_size(count):
        return "rows" if columns > rows else "dense"
    if columns <= (300 if once else 100):
        return "dense"
    if isinstance(samples, SparseSamples):
        return "krylov"
    if columns <= 400 and rows >= 10 * columns:
        return "dense"
    if rows <= 1000 and columns >= 4 * rows:
        return "rows"
    return "krylov"


class WeightedCovariance:
    """The samples' covariance about their mean with `weights`, which sum to 1.

    It also solves for other weights about the same mean, which is quickest if they follow `variances`.
    """

    def __init__(
        self, space: WhitenedSpace, weights: Array, count: int, variances: Array | None = None
    ) -> None:
        """`count` is how many eigenvectors to expect."""
        self.space, self.weights, self._variances = space, weights, variances
        samples = space.samples
        is_dense = method_for(samples, count, once=variances is None) == "dense"
        self._moments = ClassMoments(samples, weights, variances) if is_dense else None
        self._raw_mean = np.zeros(samples.shape[1], samples.double)
        if space.center:
            self._raw_mean = self._moments.mean if self._moments else samples.combine(weights[None])[0]

    def seen_in(self, space: WhitenedSpace) -> "WeightedCovariance":
        """The same, with the columns whitened in another way."""
        other = copy(self)
        other.space = space
        return other

    @property
    def mean(self) -> Array:
        return self._raw_mean * self.space.whitening

    @property
    def total_variance(self) -> float:
        return max(float(self.weights @ self.space.norms - squared(self.mean).sum()), 0.0)

    @cached_property
    def column_variances(self) -> Array:
        """The diagonal, for columns that are not whitened."""
        squares = self._moments.diagonal if self._moments else self.space.samples.column_squares(self.weights)
        return np.maximum(squares - squared(self._raw_mean), 0)

    def by_class(self, vectors: Array, shares: Array) -> tuple[Array, ...] | None:
        """The count, variance, Σ s and Σ s sᴴ of the scores s at each noise level, if that needs no pass.

        It spares tall data with a few given variances up to a quarter of the time of its fit.
        """
        if self._moments is None:
            return None
        return self._moments.score_moments(vectors * self.space.whitening, self._raw_mean, shares)

    def affordable(self, weights: Array) -> Array:
        """Nearly these weights, if that spares a pass over X: a sixth of the default fit of 30,000 × 200."""
        return self._moments.nearest(weights) if self._moments else weights

    def solve(
        self, problem: Eigenproblem, weights: Array | None = None, *, is_counting: bool = False
    ) -> Eigenpairs:
        """Eigenpairs of the covariances with each row of `weights`, or else of this one.

        `is_counting` says that the last is expected to be noise, for which "krylov" needs dozens of steps.
        """
        samples, mean = self.space.samples, self.mean
        if not len(problem.matrix_of):
            return Eigenpairs.none(samples.shape[1])
        is_summed = is_counting and weights is None
        weights = self.weights[None] if weights is None else weights
        method = method_for(samples, len(problem.matrix_of), once=self._variances is None)
        if method == "rows":
            pairs = self._solve_in_span(problem, weights)
        elif method == "krylov" and is_summed and self._own_moments:
            pairs = self._own_moments.solve(self.space.whitening, self._raw_mean, weights, problem)
        elif method == "krylov" and self._moments is None:
            pairs = krylov.solve(self.space, mean, weights, problem)
        else:
            moments = self._moments or ClassMoments(samples, self.weights, self._variances)
            pairs = moments.solve(self.space.whitening, self._raw_mean, weights, problem)
        resolution = 16 * samples.epsilon * (pairs.values[0] + squared(mean).sum())
        return Eigenpairs(np.where(pairs.values > resolution, pairs.values, 0), pairs.vectors)

    def variances(self, vectors: Array) -> Array:
        """The variance along each vector, for columns that are not whitened."""
        if self._moments:
            matrix = self._moments.covariance(self.weights, self._raw_mean)
            return np.maximum(np.vecdot(vectors, vectors @ matrix.T).real, 0)
        scores = self.space.samples.scores(vectors) - (vectors.conj() @ self._raw_mean)[:, None]
        return squared(scores) @ self.weights

    @cached_property
    def _own_moments(self) -> ClassMoments | None:
        """This covariance alone, if X is very tall. With many classes it would take too much memory."""
        samples = self.space.samples
        rows, columns = samples.shape
        if self._moments or isinstance(samples, SparseSamples):
            return None
        return ClassMoments(samples, self.weights, None) if 40 * columns <= rows and columns <= 800 else None

    def _solve_in_span(self, problem: Eigenproblem, weights: Array) -> Eigenpairs:
        inner = WeightedCovariance(
            self.space.in_span(), self.weights, len(problem.matrix_of), self._variances
        )
        values, vectors = inner.solve(problem._replace(start=None), weights)
        return Eigenpairs(values, self.space.span.lift(vectors))

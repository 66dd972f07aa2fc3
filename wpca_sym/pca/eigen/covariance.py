"""Eigenvectors of weighted covariances, by whichever method is quickest for the shape of X."""

from copy import copy
from functools import cached_property

import numpy as np

from wpca_sym.pca.eigen import krylov
from wpca_sym.pca.eigen.dense import ClassMoments
from wpca_sym.pca.eigen.frames import Eigenpairs, Eigenproblem
from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.samples import Array, Samples, SparseSamples, squared

_FEW_COLUMNS = {False: 100, True: 320}  # for many solves and for one
_TALL_COLUMNS = 400  # one pass for these costs as much as a dozen Krylov steps
_FEW_ROWS = 1000  # the same for their inner products
_AFFORDABLE_COLUMNS, _PATIENCE = 500, 30  # with so few columns, a Krylov method gets this many steps


def method_for(samples: Samples, count: int, *, once: bool = False) -> str:
    """One of "rows", which works in their span, "dense", on d × d matrices, and "krylov", on X itself."""
    rows, columns = shape = samples.shape
    is_sparse = isinstance(samples, SparseSamples)
    if min(shape) < 2 * krylov.least_capacity(count):
        return "rows" if columns > rows else "dense"
    if rows <= _FEW_ROWS and columns >= 4 * rows and not is_sparse:
        return "rows"
    is_tall = columns <= _TALL_COLUMNS and rows >= 10 * columns and not is_sparse
    return "dense" if columns <= _FEW_COLUMNS[once] or is_tall else "krylov"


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
        if not space.center:
            self._raw_mean = np.zeros(samples.shape[1], samples.double)
        else:
            self._raw_mean = self._moments.mean if self._moments else samples.combine(weights[None])[0]

    def seen_in(self, space: WhitenedSpace) -> "WeightedCovariance":
        """The same, with the columns stretched in another way."""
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
        """The diagonal, for columns that are not stretched."""
        squares = self._moments.diagonal if self._moments else self.space.samples.column_squares(self.weights)
        return np.maximum(squares - squared(self._raw_mean), 0)

    def by_class(self, vectors: Array, shares: Array) -> tuple[Array, ...] | None:
        """The scores' count, noise, sum and second moment in narrow classes, if those have been summed."""
        if self._moments is None or self._variances is None:
            return None
        return self._moments.on(vectors * self.space.whitening, self._raw_mean, self._variances, shares)

    def affordable(self, weights: Array) -> Array:
        """Nearly these weights, if that spares a pass over X."""
        return self._moments.nearest(weights) if self._moments else weights

    def solve(self, problem: Eigenproblem, weights: Array | None = None) -> Eigenpairs:
        """Eigenpairs of the covariances with each row of `weights`, or else of this one."""
        samples, mean = self.space.samples, self.mean
        if not len(problem.matrix_of):
            return Eigenpairs.none(samples.shape[1])
        weights = self.weights[None] if weights is None else weights
        method = method_for(samples, len(problem.matrix_of), once=self._variances is None)
        pairs = None
        if method == "rows":
            pairs = self._solve_in_span(problem, weights)
        elif method == "krylov" and self._moments is None:
            patience = _PATIENCE if samples.shape[1] <= _AFFORDABLE_COLUMNS else None
            pairs = krylov.solve(self.space, mean, weights, problem, patience)
        if pairs is None:
            moments = self._moments or ClassMoments(samples, self.weights, self._variances)
            pairs = moments.solve(self.space, self._raw_mean, weights, problem)
        resolution = 16 * samples.epsilon * (pairs.values[0] + squared(mean).sum())
        return Eigenpairs(np.where(pairs.values > resolution, pairs.values, 0), pairs.vectors)

    def variances(self, vectors: Array) -> Array:
        """The variance along each vector, for columns that are not stretched."""
        if self._moments:
            matrix = self._moments.covariance(self.weights, self._raw_mean)
            return np.maximum(np.vecdot(vectors, vectors @ matrix.T).real, 0)
        scores = self.space.samples.scores(vectors) - (vectors.conj() @ self._raw_mean)[:, None]
        return squared(scores) @ self.weights

    def _solve_in_span(self, problem: Eigenproblem, weights: Array) -> Eigenpairs:
        inner = WeightedCovariance(
            self.space.in_span(), self.weights, len(problem.matrix_of), self._variances
        )
        values, vectors = inner.solve(problem._replace(start=None), weights)
        return Eigenpairs(values, self.space.span.lift(vectors))

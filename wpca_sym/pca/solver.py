"""Eigenvectors of weighted covariances, by whichever method is quickest for the shape of X."""

import math

import numpy as np

from wpca_sym.pca.dense import Dense, class_limit, shares_one_pass
from wpca_sym.pca.frames import FINE, Accuracy, Chooser, Eigenpairs, by_rank
from wpca_sym.pca.krylov import Krylov, least_capacity
from wpca_sym.pca.products import Array
from wpca_sym.pca.samples import Samples
from wpca_sym.pca.wide import TooWideError, is_wide

_SINGLE_PRECISION_RANGE = 300
_LITTLE_MEMORY = 2**21  # entries


class Solver:
    """Call `center_on` first. All weights sum to 1.

    Attributes:
        weights, mean: the weights given to `center_on`, and their mean.
        rounds: how many more times the caller expects to change them.
    """

    _mean: Array | None
    _dense: Dense | None
    _krylov: Krylov | None

    def __init__(self, samples: Samples, norms: Array, center: bool) -> None:
        self.center = center
        self.rounds = 0
        self._read(samples, norms)

    def center_on(self, weights: Array, variances: Array | None = None) -> None:
        """Use the mean with these weights. Any other weightings to come are functions of `variances`."""
        self.weights, self._variances = weights, variances
        self._mean = None
        if self._dense is not None and not self._dense.covers(weights):
            self._dense = None

    @property
    def mean(self) -> Array:
        if self._mean is None:
            zero = np.zeros(self.samples.shape[1], self.samples.double)
            self._mean = self.samples.combine(self.weights[None])[0] if self.center else zero
        return self._mean

    def leading(self, count: int, accuracy: Accuracy = FINE) -> Eigenpairs:
        """The leading eigenpairs with the weights of the mean."""
        return self.solve(self.weights[None], np.zeros(count, int), by_rank, accuracy)

    def solve(self, weights: Array, owners: Array, choose: Chooser, accuracy: Accuracy = FINE) -> Eigenpairs:
        """What `choose` picks from the covariances with each row of `weights`."""
        if not len(owners):
            return Eigenpairs(np.empty(0), np.empty((0, self.samples.shape[1]), self.samples.double))
        if is_wide(self.samples.shape, len(owners)):
            raise TooWideError
        reachable = accuracy._replace(tolerance=max(accuracy.tolerance, 16 * self.samples.epsilon))
        values, vectors = self._solve(weights, owners, choose, reachable)
        if self.samples.dtype != self.samples.double and values[0] > _SINGLE_PRECISION_RANGE * values[-1]:
            samples = self.samples.in_double()
            self._read(samples, samples.norms())
            return self.solve(weights, owners, choose, accuracy)
        resolution = 16 * self.samples.epsilon * (values[0] + np.vdot(self.mean, self.mean).real)
        return Eigenpairs(np.where(values > resolution, values, 0), vectors)

    def variances(self, vectors: Array) -> Array:
        """The variance along vectors that it has found, with the weights of the mean."""
        if self._krylov is not None:
            return self._krylov.variances(self.weights, vectors)
        covariance = self._dense_solver().covariance(self.weights, self.mean)
        return np.maximum(np.vecdot(vectors, vectors @ covariance.T).real, 0)

    def total_variance(self) -> float:
        return max(float(self.weights @ self.norms - np.vdot(self.mean, self.mean).real), 0.0)

    def _read(self, samples: Samples, norms: Array) -> None:
        self.samples, self.norms = samples, norms
        self._mean = None
        self._dense = self._krylov = None
        self._is_dense = False

    def _solve(self, weights: Array, owners: Array, choose: Chooser, accuracy: Accuracy) -> Eigenpairs:
        budget = 0 if self._is_dense else self._dense_cost(len(owners))
        if budget > self._usual_steps():
            self._krylov = self._krylov or Krylov(self.samples, self.norms)
            pairs = self._krylov.solve(weights, owners, self.mean, choose, accuracy, budget)
            if pairs is not None:
                return pairs
        self._is_dense, self._krylov = True, None
        return self._dense_solver().solve(weights, owners, self.mean, choose, accuracy)

    def _dense_solver(self) -> Dense:
        if self._dense is None:
            self._dense = Dense(self.samples, self.weights, self._variances)
            if self.center and self._mean is None:
                self._mean = self._dense.mean()
        return self._dense

    def _usual_steps(self) -> float:
        """Many samples for each column make the bulk narrow, and then Krylov steps gain more."""
        rows, columns = self.samples.shape
        steps = 8.5 + 10 * math.sqrt(min(rows, columns) / max(rows, columns))
        # Rough solves come before the fine one, and each starts from the subspace of the last.
        return steps * (1 + 0.7 * (self._variances is not None) + 0.1 * self.rounds)

    def _dense_cost(self, count: int) -> float:
        """The time of the dense method in Krylov steps. The choice lasts, so it counts the work to come."""
        rows, columns = shape = self.samples.shape
        if columns < 2 * least_capacity(count):
            return 0
        weightings = 0 if self._variances is None else count
        matrices = 4 if self._variances is None else 2 * class_limit(shape) + weightings + 3
        if matrices * columns**2 > max(0.4 * rows * columns, _LITTLE_MEMORY):
            return math.inf
        if rows * least_capacity(count) > max(0.15 * rows * columns, _LITTLE_MEMORY / 4):
            return 0  # the samples' scores on a Krylov basis would take more memory than the matrices
        solves = 1 + self.rounds + weightings
        passes = solves if self._variances is None or not shares_one_pass(self._variances, shape) else 1
        # In multiplications at full speed, which skinny products and small matrices do not reach.
        step = rows * columns * (14 + 2 * count) + 1.3e7
        return columns**2 * (passes * rows + solves * (3.3 * columns + 800)) / step

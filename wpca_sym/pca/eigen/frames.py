"""Choose the components, given the weighted covariances Mⱼ as small dense matrices.

Each component has its own weights, so component i belongs to the matrix `matrices[matrix_of[i]]`. `by_rank`
takes the i-th eigenvector of that matrix, as the paper does. `by_likelihood` goes on from there to a maximum
of Σ aᵢ uᵢᴴ Mᵢ uᵢ over orthonormal vectors, by block coordinate ascent. Vectors are rows.
"""

from collections.abc import Callable
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from wpca_sym.pca.samples import Array, squared_norms

FINE = 1e-8
"""The residual, relative to the eigenvalue, of components whose weights are given."""
ROUGH = 3e-4
"""Enough for eigenvalues, whose error is its square, and far inside the error of estimated weights."""

_MAX_OVERLAP = 0.1  # eigenvectors of different weightings that overlap more have traded places
_MAX_SWEEPS = 100
_MAX_ROTATIONS = 20_000  # about a second; a sweep over 100 components has 5,000


class Eigenpairs(NamedTuple):
    values: Array
    vectors: Array

    @classmethod
    def none(cls, length: int) -> "Eigenpairs":
        return cls(np.empty(0), np.empty((0, length)))


def orthonormal(vectors: Array) -> Array:
    """Gram-Schmidt on the rows in order, up to signs. A dependent vector gives way to a new direction."""
    return np.linalg.qr(vectors.T).Q.T


def ranked(matrix: Array, start: int = 0, stop: int | None = None) -> Eigenpairs:
    """The eigenpairs from rank `start` up to `stop`, counting from the largest eigenvalue."""
    size = len(matrix)
    if stop is not None and 4 * (stop - start) < size:  # so few are quicker to find alone
        values, vectors = eigh(matrix, subset_by_index=(size - stop, size - start - 1), check_finite=False)
        if len(values) == stop - start:  # it can come back short where eigenvalues tie
            return Eigenpairs(values[::-1], vectors.T[::-1])
    values, vectors = np.linalg.eigh(matrix)
    return Eigenpairs(values[::-1][start:stop], vectors.T[::-1][start:stop])


def by_rank(matrices: Array, matrix_of: Array) -> Eigenpairs:
    """Component i is the i-th eigenvector of its own matrix. They are close to orthogonal."""
    values, vectors = np.empty(len(matrix_of)), np.empty((len(matrix_of), matrices.shape[1]), matrices.dtype)
    start = 0
    for index, run in groupby(matrix_of.tolist()):
        stop = start + len(list(run))
        pairs = ranked(matrices[index], start, stop)
        # Close eigenvalues can trade places from one matrix to the next, which would give a vector twice.
        if squared_norms(pairs.vectors.conj() @ vectors[:start].T).sum() > _MAX_OVERLAP:
            pairs = _leading_beside(matrices[index], vectors[:start], stop - start)
        values[start:stop], vectors[start:stop] = pairs
        start = stop
    return Eigenpairs(values, vectors)


class Eigenproblem(NamedTuple):
    """What a solver is asked for.

    Attributes:
        matrix_of: for each vector, the row of weights whose covariance it belongs to.
        tolerance: the residual to reach, relative to the eigenvalue.
        noise_limit: vectors with smaller eigenvalues are noise, and not worth the many steps that they need.
        start: vectors that are thought to be close.
        spare: how many extra eigenpairs to return without a convergence check, if there is one weighting.
        wanted: how many of the vectors have to reach the tolerance, if not all.
        choose: `by_rank`, or `by_likelihood` with its amplitudes.
    """

    matrix_of: Array
    tolerance: float = FINE
    noise_limit: float | Array = 0.0
    start: Array | None = None
    spare: int = 0
    wanted: int | None = None
    choose: Callable[[Array, Array], Eigenpairs] = by_rank

    def answer(self, matrices: Array) -> Eigenpairs:
        if self.spare:
            return ranked(matrices[0], 0, len(self.matrix_of) + self.spare)
        return self.choose(matrices, self.matrix_of)


def leading(
    count: int, tolerance: float = FINE, noise_limit: float = 0.0, start: Array | None = None, spare: int = 0
) -> Eigenproblem:
    """The problem of the first eigenpairs of one covariance."""
    return Eigenproblem(np.zeros(count, int), tolerance, noise_limit, start, spare)


def by_likelihood(amplitudes: Array, matrices: Array, matrix_of: Array) -> Eigenpairs:
    """Maximise Σ aᵢ uᵢᴴ Mᵢ uᵢ over orthonormal vectors, from the choice by rank.

    Each step is the exact maximum over one vector, or over the rotations of a pair, so none loses ground.
    Repeated polar factors climb too, but take thousands of steps where signal variances are close.
    """
    start = by_rank(matrices, matrix_of)
    vectors = orthonormal(start.vectors)
    determined = start.values > 1e-13 * start.values[0]  # the rest are arbitrary, and never settle
    sweeps = min(max(_MAX_ROTATIONS // len(matrix_of) ** 2, 1), _MAX_SWEEPS)
    for _ in range(sweeps if len(matrices) > 1 else 0):
        before = vectors.copy()
        for first, second in combinations(range(len(matrix_of)), 2):
            if matrix_of[first] != matrix_of[second]:
                pair = vectors[[first, second]]
                gain, loss = (
                    amplitudes[i] * (pair.conj() @ matrices[i] @ pair.T) for i in matrix_of[[first, second]]
                )
                vectors[[first, second]] = ranked(gain - loss, 0, 2).vectors @ pair
        for index, matrix in enumerate(matrices):
            own = matrix_of == index
            vectors[own] = _leading_beside(matrix, vectors[~own], int(own.sum())).vectors
        if distance(before[determined], vectors[determined]) < 1e-10:
            break
    products = np.array([matrices[index] @ vector for index, vector in zip(matrix_of, vectors, strict=True)])
    return Eigenpairs(np.vecdot(vectors, products).real, vectors)


def with_fixed_signs(vectors: Array) -> Array:
    """Make each vector's largest entry real and positive. Of entries that tie, the first counts."""
    sizes = np.abs(vectors)
    largest = np.argmax(sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True), axis=1)
    return vectors * np.sign(vectors[np.arange(len(vectors)), largest]).conj()[:, None]


def distance(first: Array, second: Array) -> float:
    """The largest sine between corresponding unit vectors."""
    return float(np.sqrt(squared_norms(second - np.vecdot(first, second)[:, None] * first).max(initial=0)))


def _leading_beside(matrix: Array, others: Array, count: int) -> Eigenpairs:
    """The leading eigenpairs within the space orthogonal to `others`."""
    taken = orthonormal(others).T
    beside = matrix - taken @ (taken.conj().T @ matrix)
    # The shift keeps the taken directions below eigenvalues that are zero.
    beside -= (beside @ taken + (np.abs(matrix).max() or 1) * taken) @ taken.conj().T
    return ranked(beside, 0, count)

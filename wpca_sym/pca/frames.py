"""Choose the components, given the weighted covariances as small dense matrices.

Component i belongs to `matrices[owners[i]]`. Vectors are rows.
"""

from collections.abc import Callable
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from wpca_sym.pca.products import Array, squared_norms
from wpca_sym.pca.qr import orthonormal

_MAX_OVERLAP = 0.1
_MAX_SWEEPS = 100
_MAX_ROTATIONS = 20_000


class Eigenpairs(NamedTuple):
    values: Array
    vectors: Array


Chooser = Callable[[Array, Array], Eigenpairs]


class Accuracy(NamedTuple):
    """How far to refine a vector.

    Attributes:
        tolerance: the residual to reach, relative to the eigenvalue.
        noise_limit: vectors with smaller eigenvalues are noise, and not worth the many steps that they need.
    """

    tolerance: float
    noise_limit: float | Array = 0.0


FINE = Accuracy(1e-8)


def rough(noise_limit: float = 0.0) -> Accuracy:
    """Enough for eigenvalues, whose error is the square of the residual."""
    return Accuracy(3e-4, noise_limit)


def ranked(matrix: Array, start: int, stop: int) -> Eigenpairs:
    """The eigenpairs from rank `start` up to `stop`, counting from the largest eigenvalue."""
    size = len(matrix)
    if 5 * (stop - start) < size:
        # For small matrices scipy.linalg.eigh spends as long on its checks as LAPACK does on the work.
        routine = lapack.zheevr if matrix.dtype.kind == "c" else lapack.dsyevr
        values, vectors, found, _, failed = routine(
            matrix, range="I", il=size - stop + 1, iu=size - start, lower=1
        )
        if found == stop - start and not failed:  # it can come back short where eigenvalues tie
            return Eigenpairs(values[found - 1 :: -1], vectors.T[::-1])
    values, vectors = np.linalg.eigh(matrix)
    return Eigenpairs(values[::-1][start:stop], vectors.T[::-1][start:stop])


def by_rank(matrices: Array, owners: Array) -> Eigenpairs:
    """Component i is the i-th eigenvector of its own matrix. They are close to orthogonal."""
    if len(matrices) == 1:
        return ranked(matrices[0], 0, len(owners))
    values, vectors = np.empty(len(owners)), np.empty((len(owners), matrices.shape[1]), matrices.dtype)
    start = 0
    for owner, run in groupby(owners.tolist()):
        stop = start + len(list(run))
        pairs = ranked(matrices[owner], start, stop)
        # Close eigenvalues can trade places from one matrix to the next, which would give a vector twice.
        if squared_norms(pairs.vectors.conj() @ vectors[:start].T).sum() > _MAX_OVERLAP:
            pairs = _leading_beside(matrices[owner], vectors[:start], stop - start)
        values[start:stop], vectors[start:stop] = pairs
        start = stop
    return Eigenpairs(values, vectors)


def by_likelihood(amplitudes: Array, matrices: Array, owners: Array) -> Eigenpairs:
    """Climb Σ amplitude_i u_iᴴ M_i u_i over orthonormal vectors, from the choice by rank.

    Each step is the exact maximum over one vector, or over the rotations of a pair, so none loses ground.
    Repeated polar factors climb too, but take thousands of steps where signal variances are close.
    """
    start = by_rank(matrices, owners)
    vectors = orthonormal(start.vectors)
    determined = start.values > 1e-13 * start.values[0]  # the rest are arbitrary, and never settle
    sweeps = min(max(_MAX_ROTATIONS // len(owners) ** 2, 1), _MAX_SWEEPS)
    for _ in range(sweeps if len(matrices) > 1 else 0):
        before = vectors.copy()
        for first, second in combinations(range(len(owners)), 2):
            if owners[first] != owners[second]:
                pair = vectors[[first, second]]
                gain, loss = (
                    amplitudes[i] * (pair.conj() @ matrices[i] @ pair.T) for i in owners[[first, second]]
                )
                vectors[[first, second]] = ranked(gain - loss, 0, 2).vectors @ pair
        for owner, matrix in enumerate(matrices):
            own = owners == owner
            vectors[own] = _leading_beside(matrix, vectors[~own], int(own.sum())).vectors
        if distance(before[determined], vectors[determined]) < 1e-10:
            break
    values = [
        np.vdot(vector, matrices[owner] @ vector).real for owner, vector in zip(owners, vectors, strict=True)
    ]
    return Eigenpairs(np.array(values), vectors)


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

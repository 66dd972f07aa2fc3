"""Sum, invert or solve a stack of small positive definite matrices, the last two by A = L D Lᴴ.

LAPACK takes the matrices one at a time, and at these sizes its set-up costs more than the arithmetic. Here
the stack is moved to the last axis, so that each step of the textbook method treats all of them at once.
"""

from functools import cache

import numpy as np

from wpca_sym.pca.samples import Array

_triangle = cache(np.tril_indices)


def hermitian_sums(weights: Array, *stacks: Array) -> list[Array]:
    """Σ_k weights_jk A_k for each j and each stack of Hermitian A, as one product with their triangles."""
    triangles = [_triangle(stack.shape[1]) for stack in stacks]
    entries = [stack.transpose(1, 2, 0)[triangle] for stack, triangle in zip(stacks, triangles, strict=True)]
    totals = np.split(np.vstack(entries) @ weights.T, np.cumsum([len(part) for part in entries[:-1]]))
    sums = []
    for stack, triangle, total in zip(stacks, triangles, totals, strict=True):
        whole = np.empty((*stack.shape[1:], len(weights)), total.dtype)
        whole[triangle[::-1]], whole[triangle] = total.conj(), total
        sums.append(whole.transpose(2, 0, 1))
    return sums


def inverses(matrices: Array) -> Array:
    """By Takahashi's recurrence, which builds each inverse from its last row up."""
    if _suit_lapack(matrices):
        return np.linalg.inv(matrices)
    lower, pivots = _factors(matrices)
    inverse = np.empty_like(lower)
    for k in reversed(range(len(lower))):
        below = slice(k + 1, None)
        column = -np.einsum("abj,bj->aj", inverse[below, below], lower[below, k])
        inverse[below, k], inverse[k, below] = column, column.conj()
        inverse[k, k] = 1 / pivots[k] - np.einsum("aj,aj->j", lower[below, k].conj(), column).real
    return inverse.transpose(2, 0, 1)


def solutions(matrices: Array, targets: Array) -> Array:
    """A⁻¹ b for each matrix A and its row b of `targets`."""
    if _suit_lapack(matrices):
        return np.linalg.solve(matrices, targets[..., None])[..., 0]
    lower, pivots = _factors(matrices)
    x = targets.T.copy()
    for k in range(len(x)):
        x[k + 1 :] -= lower[k + 1 :, k] * x[k]
    x /= pivots
    for k in reversed(range(len(x))):
        x[:k] -= lower[k, :k].conj() * x[k]
    return x.T


def _suit_lapack(matrices: Array) -> bool:
    """It is quicker for a short stack, or for large matrices."""
    return len(matrices) < 250 or matrices.shape[1] > 32


def _factors(matrices: Array) -> tuple[Array, Array]:
    """L, of which only the part below the diagonal is to be read, and the diagonal of D."""
    lower = matrices.transpose(1, 2, 0).copy()
    pivots = np.empty(lower.shape[1:])
    for k in range(len(lower)):
        lower[k:, k] -= np.einsum("abj,bj->aj", lower[k:, :k], lower[k, :k].conj() * pivots[:k])
        pivots[k] = lower[k, k].real
        lower[k + 1 :, k] /= pivots[k]
    return lower, pivots

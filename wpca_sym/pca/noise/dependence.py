"""Find the directions that hold no noise, where columns depend on each other, as shares of a total do.

The directions in which they cancel make the noise look weaker than it is, and so the noise looks like signal.
They show as a drop near the end of the spectrum. So does signal that nearly fills the space, but only noise
makes the eigenvalues before the drop level: for m rows, p eigenvalues of noise lie within (1 ± √(p/m))².
"""

import math

import numpy as np

from wpca_sym.pca.noise.rank import MOST_SIGNAL
from wpca_sym.pca.samples import Array, SparseSamples, squared_norms
from wpca_sym.pca.survey import Survey, spread_rows

_MOST_DEPENDENT = 0.25  # of the columns
_DROP = 20  # which leaves room for rounded cells


def cancelling_directions(found: Survey, count: int | None) -> Array | None:
    """Orthonormal vectors along which the varying columns cancel. `count` components are wanted."""
    rows, columns = found.samples.shape
    dimension = found.dimension
    is_counted = count is not None and count < dimension
    # Beside a given count, the look costs more than it mends unless the bulk is narrow.
    if rows < (columns if is_counted else 2) * columns or isinstance(found.samples, SparseSamples):
        return None
    rank = _rank(np.linalg.eigvalsh(_covariance(_some_rows(found, 3 * columns + 20))), dimension)
    if rank == dimension or (is_counted and rank <= (count or 0)):
        return None
    some = _some_rows(found, max(3 * columns + 20, 2**19 // columns))  # a closer look, at a bounded cost
    values, vectors = np.linalg.eigh(_covariance(some))
    rank = _rank(values, dimension)
    if rank == dimension:
        return None
    first = columns - rank
    lower_half = slice(first, first + max(rank // 2, 2))
    energies = squared_norms(some @ vectors[:, lower_half].conj())
    scatter = float(np.linalg.norm(energies / energies.sum()))
    # Shares of a total cancel along the vector of ones.
    are_shares = np.linalg.norm(vectors[:, :first].sum(axis=0)) ** 2 > 0.999 * columns
    if rank <= MOST_SIGNAL * dimension and _are_level(values[first:], scatter) and not are_shares:
        return None  # equal components are as likely as noise with no component at all
    # With a few hundred rows, signal can look level too, and then only a drop to almost nothing is believed.
    is_telling = scatter < 0.04 or values[first - 1] < 1e-6 * values[first]
    if not (is_telling and _are_level(values[lower_half], scatter)):
        return None
    return np.linalg.svd(vectors[:, :first].T * found.varying, full_matrices=False).Vh[: dimension - rank]


def _some_rows(found: Survey, count: int) -> Array:
    """They are centred, and those that lie further out than most are pulled in."""
    rows = found.samples.shape[0]
    some = found.samples.in_double().rows(spread_rows(rows, count) if count < rows else slice(None))
    distances = squared_norms(some - found.median)
    weights = 1 / np.maximum(distances / (np.sort(distances)[3 * len(some) // 4] or 1), 1)
    return (some - weights @ some / weights.sum()) * np.sqrt(weights)[:, None]


def _covariance(some: Array) -> Array:
    return some.T @ some.conj()


def _rank(rising: Array, dimension: int) -> int:
    """How many eigenvalues come before the first drop that is late enough."""
    values = np.maximum(rising[::-1], 1e-13 * rising[-1])
    least = math.ceil((1 - _MOST_DEPENDENT) * dimension)
    drops = np.flatnonzero(values[least - 1 : dimension - 1] > _DROP * values[least:dimension])
    return least + int(drops[0]) if len(drops) else dimension


def _are_level(rising: Array, scatter: float) -> bool:
    """Whether eigenvalues spread no more than those of noise do. For m equal samples, `scatter` is 1/√m."""
    width = (math.sqrt(len(rising)) + 2) * scatter + 0.02
    return bool(width < 1 and rising[-1] * (1 - width) ** 2 < rising[0] * (1 + width) ** 2)

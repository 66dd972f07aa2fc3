"""Linear algebra on blocks of row vectors. The first axis runs over a batch of independent trials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgeqrf, dorgqr, zgeqrf, zungqr

Array = NDArray[Any]


def inner(first: Array, second: Array) -> Array:
    """first @ secondᴴ, without copying `second`, which is the larger."""
    return (first.conj() @ second.mT).conj()


def project_out(vectors: Array, basis: Array) -> Array:
    return vectors - inner(vectors, basis) @ basis


def orthonormal(vectors: Array) -> Array:
    return _factor(vectors)[0]


def new_directions(vectors: Array, basis: Array, rng: np.random.Generator) -> Array:
    """One orthonormal row for each vector, which together extend `basis` to span the vectors."""
    # A speck the size of a rounding error supplies a direction where a vector holds nothing new.
    speck = 1e-16 * np.abs(vectors).max(axis=-1, keepdims=True) + 1e-100
    directions = orthonormal(project_out(vectors, basis) + speck * rng.standard_normal(vectors.shape))
    while True:  # a pass that cancels most of a vector leaves it less than orthogonal, and must be repeated
        directions, lengths = _factor(project_out(directions, basis))
        if not np.abs(lengths).min() < 0.5:
            return directions


def _factor(vectors: Array) -> tuple[Array, Array]:
    """Orthonormal rows with the same span, and the signed length that each vector adds to those before it."""
    if len(vectors) > 1:
        frames, triangles = np.linalg.qr(vectors.mT)
        return frames.mT, triangles.diagonal(axis1=1, axis2=2)
    # For a lone trial, NumPy's wrapper takes several times longer than the factorisation.
    reflect, expand = (zgeqrf, zungqr) if vectors.dtype.kind == "c" else (dgeqrf, dorgqr)
    reflectors, scales, _, _ = reflect(vectors[0].T)
    return expand(reflectors, scales)[0].T[None], reflectors.diagonal()


class GrowingMatrix:
    """A matrix that gains rows and columns, with zeros wherever nothing was written."""

    def __init__(self, block: Array) -> None:
        self._store = self.view = block

    def append(self, block: Array, width: int = 0) -> None:
        """Add rows, and widen the matrix to hold them or to `width`."""
        _, top, old_width = self.view.shape
        height, width = top + block.shape[1], max(width, block.shape[2])
        trials, max_height, max_width = self._store.shape
        if height > max_height or width > max_width:
            spare_width = width // 2 + 16 if width > old_width else 0
            self._store = np.zeros((trials, height * 3 // 2 + 8, width + spare_width), block.dtype)
            self._store[:, :top, :old_width] = self.view
        self._store[:, top:height, : block.shape[2]] = block
        self.view = self._store[:, :height, :width]

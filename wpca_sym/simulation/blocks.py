"""Linear algebra on blocks of row vectors. The first axis runs over a batch of independent trials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Taking this much from orthonormal rows changes their lengths and angles by under a rounding error.
_NEGLIGIBLE = 1e-9


def inner(first: Array, second: Array) -> Array:
    """first @ secondᴴ, without copying `second`, which is the larger."""
    return (first.conj() @ second.mT).conj()


def project_out(vectors: Array, basis: Array) -> Array:
    return vectors - inner(vectors, basis) @ basis


def orthonormal(vectors: Array) -> Array:
    """As many orthonormal rows as there are vectors, which span them."""
    return np.linalg.qr(vectors.mT).Q.mT


def new_directions(outside: Array, basis: Array, rng: np.random.Generator) -> Array:
    """Orthonormal rows that extend `basis` to span vectors, from which it has been projected out once."""
    while True:
        directions = orthonormal(outside)
        overlaps = inner(directions, basis)
        outside = directions - overlaps @ basis
        if not np.abs(overlaps).max(initial=0) > _NEGLIGIBLE:
            return outside
        # Some vector held next to nothing new. A speck the size of a rounding error supplies a direction.
        outside = project_out(outside + 1e-16 * rng.standard_normal(outside.shape), basis)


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

"""Trade very many columns for the samples' coordinates in their own span, which has at most n dimensions."""

from functools import partial

import numpy as np
from scipy.linalg import get_lapack_funcs, solve_triangular

from wpca_sym.pca.eigen.frames import orthonormal
from wpca_sym.pca.samples import Array, Samples, Scaling, squared_norms

_PANEL_ENTRIES = 2**18


class RowSpace:
    """A Cholesky factor of the inner products, with pivots, so that dependent rows do no harm.

    Attributes:
        coordinates: the samples on an orthonormal basis of their span, padded with zeros to n columns.
        norms: their squared lengths.
    """

    def __init__(self, samples: Samples, whitening: Array | float) -> None:
        self._samples, self._stretch = samples.in_double(), whitening
        products = _inner_products(self._samples, whitening)
        # With unit lengths, a wild sample does not set the rounding error of the others.
        lengths = np.sqrt(products.diagonal().real)
        lengths[lengths == 0] = 1
        products /= lengths
        products /= lengths[:, None]
        # In Fortran's order the lower triangle is the upper one, which LAPACK can factor in place.
        factorise = get_lapack_funcs("pstrf", [products])
        upper, pivots, rank, _ = factorise(products.T, tol=1e-14, overwrite_a=True)
        factor = np.tril(upper.T)
        factor[:, rank:] = 0
        factor *= lengths[pivots - 1, None]
        self._spanning, self._triangle = pivots[:rank] - 1, factor[:rank, :rank]
        products[pivots - 1] = factor
        self.coordinates = Samples(products, Scaling(products.dtype), samples.threads)
        self.norms = squared_norms(products)

    def lift(self, vectors: Array) -> Array:
        """Vectors of coordinates, in the columns of X. Those beyond the span become new directions."""
        rank = len(self._spanning)
        coefficients = np.zeros(vectors.shape, vectors.dtype)
        solution = solve_triangular(self._triangle, vectors[:, :rank].T, lower=True, trans="T")
        coefficients[:, self._spanning] = solution.T
        lifted = self._samples.combine(coefficients) * self._stretch
        is_orthonormal = np.abs(lifted @ lifted.conj().T - np.eye(len(lifted))).max() < 1e-13
        return lifted if is_orthonormal else orthonormal(lifted)


def _inner_products(samples: Samples, stretches: Array | float) -> Array:
    """Their lower triangle, a panel of rows at a time, because each thread keeps its own sum."""
    (rows, columns), (dtype, origin, scale) = samples.shape, samples.scaling
    is_plain = origin is None and scale == 1 and np.ndim(stretches) == 0
    by_column = [np.broadcast_to(x, columns) for x in (0 if origin is None else origin, stretches)]

    def panel(start: int, transposed: Array, shift: Array, whitening: Array) -> Array:
        block = transposed.T
        if not is_plain:
            block = Scaling(dtype, shift, scale).convert(block)
            block *= whitening
        return block[start:] @ block.conj().T

    products, height = np.zeros((rows, rows), dtype), max(_PANEL_ENTRIES // rows, 256)
    for start in range(0, rows, height):
        stop = start + height
        transposed = Samples(samples.array[:stop].T, Scaling(dtype), samples.threads)
        products[start:stop, :stop] = transposed.total(partial(panel, start), *by_column, least_rows=512)
    return products

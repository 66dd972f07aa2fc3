"""Trade very many columns for the samples' coordinates in their own span, which has at most n dimensions."""

from functools import partial

import numpy as np
from scipy.linalg import get_lapack_funcs, solve_triangular

from wpca_sym.pca.krylov import least_capacity
from wpca_sym.pca.products import Array, squared_norms
from wpca_sym.pca.samples import Samples, Units

_PANEL_ENTRIES = 2**18


class TooWideError(Exception):
    """A search for components has found so many that it should start again in the `RowSpace`."""


def is_wide(shape: tuple[int, int], count: int) -> bool:
    """Whether the n × n inner products are quicker than iterating on X for `count` components."""
    rows, columns = shape
    if rows < 2 * least_capacity(count):
        return columns > rows
    # They cost n² d, and their eigenvectors n³, so the more rows there are, the wider X has to be.
    return rows <= 1000 and columns >= rows * min(1.2 + rows / 150, 8)


class RowSpace:
    """A Cholesky factor of the inner products, with pivots, so that dependent rows do no harm.

    Attributes:
        coordinates: the samples on an orthonormal basis of their span, padded with zeros to n columns.
        norms: their squared lengths.
    """

    def __init__(self, samples: Samples) -> None:
        self._samples = samples.in_double()
        products = _inner_products(self._samples)
        # With unit lengths, a wild sample does not set the rounding error of the others.
        lengths = np.sqrt(products.diagonal().real)
        lengths[lengths == 0] = 1
        products /= lengths
        products /= lengths[:, None]
        # In Fortran's order the lower triangle is the upper one, which LAPACK can factor in place.
        upper, pivots, rank, _ = get_lapack_funcs("pstrf", [products])(
            products.T, tol=1e-14, overwrite_a=True
        )
        factor = np.tril(upper.T)
        factor[:, rank:] = 0
        factor *= lengths[pivots - 1, None]
        self._spanning, self._triangle = pivots[:rank] - 1, factor[:rank, :rank]
        products[pivots - 1] = factor
        self.coordinates = Samples(products, Units(products.dtype), samples.threads)
        self.norms = squared_norms(products)

    def project(self, vector: Array) -> Array:
        """The coordinates of the nearest point in the span."""
        products = self._samples.scores(vector[None])[0, self._spanning]
        coordinates = solve_triangular(self._triangle, products, lower=True).conj()
        return np.pad(coordinates, (0, len(self.norms) - len(coordinates)))

    def lift(self, vectors: Array) -> Array:
        """Vectors of coordinates, in the columns of X."""
        rank = len(self._spanning)
        coefficients = np.zeros(vectors.shape, vectors.dtype)
        solution = solve_triangular(self._triangle, vectors[:, :rank].T, lower=True, trans="T")
        coefficients[:, self._spanning] = solution.T
        return self._samples.combine(coefficients)


def _inner_products(samples: Samples) -> Array:
    """Their lower triangle, a panel of rows at a time, because each thread keeps its own sum."""
    dtype, origin, scale = samples.units
    rows, shifts = samples.shape[0], [] if origin is None else [origin]

    def panel(start: int, columns: Array, *shift: Array) -> Array:
        block = Units(dtype, shift[0] if shift else None, scale).convert(columns.T)
        return block[start:] @ block.conj().T

    products, height = np.zeros((rows, rows), dtype), max(_PANEL_ENTRIES // rows, 256)
    for start in range(0, rows, height):
        stop = start + height
        transposed = Samples(samples.array[:stop].T, Units(dtype), samples.threads)
        products[start:stop, :stop] = transposed.total(partial(panel, start), *shifts, least_rows=512)
    return products

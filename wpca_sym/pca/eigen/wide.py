"""Trade very many columns for the samples' coordinates in their own span, which has at most n dimensions.

The pivoted Cholesky factorisation of the Gram matrix, P X Xᴴ Pᵀ = L Lᴴ, gives P X = L Q with orthonormal rows
in Q. So the rows of L are the samples on the basis Q, and every weighted covariance has the same eigenvalues
there. Q is never formed: its rows are L₁⁻¹ X₁, where X₁ has the pivot rows and L₁ is their triangle.
"""

import numpy as np
from scipy.linalg import get_lapack_funcs, solve_triangular

from wpca_sym.pca.eigen.frames import orthonormal
from wpca_sym.pca.samples import Array, Samples, Scaling, squared_norms


class RowSpace:
    """The span of the whitened samples. Dependent rows do no harm.

    Attributes:
        coordinates: the samples on an orthonormal basis of their span, padded with zeros to n columns.
        norms: their squared lengths.
    """

    def __init__(self, samples: Samples, whitening: Array | float) -> None:
        self._samples, self._whitening = samples.in_double(), whitening
        gram = _gram_matrix(self._samples, whitening)
        # With unit lengths, a wild sample does not set the rounding error of the others.
        lengths = np.sqrt(gram.diagonal().real)
        lengths[lengths == 0] = 1
        gram /= np.outer(lengths, lengths)
        # In Fortran's order the lower triangle is the upper one, which LAPACK can factor in place.
        factorise = get_lapack_funcs("pstrf", [gram])
        upper, pivots, rank, _ = factorise(gram.T, tol=1e-14, overwrite_a=True)
        factor = np.tril(upper.T)
        factor[:, rank:] = 0
        factor *= lengths[pivots - 1, None]
        self._pivot_rows, self._triangle = pivots[:rank] - 1, factor[:rank, :rank]
        self.coordinates = Samples(factor[np.argsort(pivots)], Scaling(factor.dtype), samples.threads)
        self.norms = squared_norms(self.coordinates.array)

    def lift(self, vectors: Array) -> Array:
        """Vectors of coordinates, in the columns of X. Those beyond the span become new directions."""
        rank = len(self._pivot_rows)
        coefficients = np.zeros(vectors.shape, vectors.dtype)
        solution = solve_triangular(self._triangle, vectors[:, :rank].T, lower=True, trans="T")
        coefficients[:, self._pivot_rows] = solution.T
        return orthonormal(self._samples.combine(coefficients) * self._whitening)


def _gram_matrix(samples: Samples, whitening: Array | float) -> Array:
    """X Xᴴ, as a sum over blocks of columns."""
    dtype, origin, scale = samples.scaling
    is_plain = origin is None and scale == 1 and np.ndim(whitening) == 0
    shifts = np.zeros(samples.shape[1], dtype) if origin is None else origin
    factors = np.broadcast_to(whitening, shifts.shape)

    def products(columns: Array, shift: Array, factor: Array) -> Array:
        block = columns.T
        if not is_plain:
            block = Scaling(dtype, shift, scale).convert(block)
            block *= factor
        return block @ block.conj().T

    transposed = Samples(samples.array.T, Scaling(dtype), samples.threads)
    return transposed.total(products, shifts, factors, height=transposed.block_height(1024))

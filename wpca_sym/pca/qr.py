"""Orthonormalise vectors through LAPACK itself, since NumPy's wrapper takes longer than a small QR."""

from typing import Any

from numpy.typing import NDArray
from scipy.linalg import get_lapack_funcs


def orthonormal(vectors: NDArray[Any]) -> NDArray[Any]:
    """Gram-Schmidt on the rows in order, up to signs. A dependent vector gives way to a new direction."""
    if not vectors.size:
        return vectors
    factor, expand = get_lapack_funcs(("geqrf", "orgqr"), [vectors])
    reflectors, scales, *_ = factor(vectors.T, lwork=32 * len(vectors))
    return expand(reflectors[:, : len(scales)], scales, lwork=32 * len(vectors), overwrite_a=True)[0].T

"""Products of a block of samples with a few vectors.

BLAS copies a large matrix before it multiplies, which for a few vectors takes longer than the arithmetic.
It skips the copy for small matrices. So these cut the block into a stack of tiles, which is twice as fast.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_TILE_ENTRIES = 2**16
_FEW_VECTORS = 15


def squared_norms(rows: Array) -> Array:
    if rows.strides[1] == rows.itemsize:
        return np.vecdot(rows, rows).real
    return np.einsum("ij,ij->i", rows.conj(), rows).real


def dots(vectors: Array, block: Array) -> Array:
    """vectors @ block.T"""
    tiles = _tiles(block, len(vectors))
    if tiles is None:
        return vectors @ block.T
    columns, covered = np.ascontiguousarray(vectors.T), tiles.shape[0] * tiles.shape[1]
    products = np.empty((len(vectors), len(block)), block.dtype)
    products[:, :covered] = (tiles @ columns).reshape(covered, -1).T
    products[:, covered:] = vectors @ block[covered:].T
    return products


def combinations(coefficients: Array, block: Array) -> Array:
    """coefficients @ block"""
    tiles = _tiles(block, len(coefficients))
    if tiles is None:
        return coefficients @ block
    covered = tiles.shape[0] * tiles.shape[1]
    parts = coefficients[:, :covered].reshape(-1, *tiles.shape[:2]).transpose(1, 0, 2)
    return (parts @ tiles).sum(axis=0) + coefficients[:, covered:] @ block[covered:]


def images(vectors: Array, offsets: Array, owners: Array, block: Array, weights: Array) -> Array:
    """Σ w y s̄ for each vector and its owner's w, where s = uᴴ y − offset, with Σ w s̄ as one more column.

    Both products use a tile while it is in the cache, so the block is read from memory once.
    """
    height = max(_TILE_ENTRIES // block.shape[1], 24)
    columns, sums = vectors.conj().T.copy(), np.zeros((len(vectors), block.shape[1] + 1), block.dtype)
    for start in range(0, len(block), height):
        tile = block[start : start + height]
        scores = np.subtract((tile @ columns).T, offsets, order="C").conj()
        scores *= weights[owners, start : start + height]
        sums[:, :-1] += scores @ tile
        sums[:, -1] += scores.sum(axis=1)
    return sums


def _tiles(block: Array, vectors: int) -> Array | None:
    rows, columns = block.shape
    height = _TILE_ENTRIES // columns
    if not (1 < vectors <= _FEW_VECTORS and 16 <= height <= rows // 2 and block.flags.c_contiguous):
        return None
    return block[: rows - rows % height].reshape(-1, height, columns)

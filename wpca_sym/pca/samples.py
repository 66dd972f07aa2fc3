"""Passes over the rows of X, a block at a time, whether X is in memory, memory-mapped, sparse or in Dask.

Every pass is one map-reduce. X is cut into a chunk for each thread or Dask task, and each chunk into blocks
that fit in a core's cache. A kernel gets a dense block of rows, and its part of any arrays that have one
entry for each row along the last axis. Its results are summed, or joined by row.

A block may be a view of X, so kernels never write to it.
"""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from wpca_sym._support.threads import Threads

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A NumPy, SciPy sparse or Dask array. Those libraries share no type."""
Kernel: TypeAlias = Callable[..., ArrayLike]
PairKernel: TypeAlias = Callable[..., tuple[ArrayLike, ArrayLike]]
Partial: TypeAlias = tuple[ArrayLike, list[ArrayLike]]
"""What some of the rows give: a sum, and pieces to join by row."""

_BLOCK_ENTRIES = 2**16  # a block stays in a core's cache from one product to the next
_LEAST_ROWS = 32  # with fewer, products of wide blocks are slow


def is_dask(array: object) -> bool:
    return "dask.array" in sys.modules and isinstance(array, sys.modules["dask.array"].Array)


def is_sparse(array: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(array)


def squared(numbers: Matrix) -> Array:
    return numbers.real**2 + numbers.imag**2 if numbers.dtype.kind == "c" else numbers**2


def squared_norms(rows: Array) -> Array:
    if rows.strides[1] == rows.itemsize:
        return np.vecdot(rows, rows).real
    return np.einsum("ij,ij->i", rows.conj(), rows).real  # faster on the column-major cells of a data frame


class Scaling(NamedTuple):
    """Kernels see (row − origin) × scale, in this type."""

    dtype: np.dtype[Any]
    origin: Array | None = None
    scale: float = 1.0

    def convert(self, rows: Matrix) -> Array:
        block = rows.toarray() if is_sparse(rows) else np.asarray(rows)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.origin is not None:
                block = np.subtract(block, self.origin, dtype=self.dtype)
            if self.scale != 1:
                block = np.multiply(block, self.scale, dtype=self.dtype)
        return block.astype(self.dtype, copy=False)

    def convert_variances(self, variances: Any) -> Array:
        with np.errstate(over="ignore"):
            return np.minimum(variances * self.scale * self.scale, 1e250)  # so that sums stay finite

    def restore(self, rows: Array) -> Array:
        return rows / self.scale + (0 if self.origin is None else self.origin)

    def restore_variances(self, variances: Any) -> Any:
        with np.errstate(over="ignore"):
            return variances / self.scale / self.scale


@dataclass(frozen=True, eq=False)
class Samples:
    """X, and the products that a fit needs of it."""

    array: Matrix
    scaling: Scaling
    threads: Threads = field(default_factory=Threads)

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.scaling.dtype

    @property
    def double(self) -> np.dtype[Any]:
        """The type in which sums and small matrices are kept."""
        return np.promote_types(self.dtype, np.float64)

    @property
    def epsilon(self) -> float:
        return float(np.finfo(self.dtype).eps)

    def seen_in(self, scaling: Scaling) -> Self:
        return replace(self, scaling=scaling)

    def in_double(self) -> Self:
        return self.seen_in(self.scaling._replace(dtype=self.double))

    def rows(self, index: Array | list[int] | slice) -> Array:
        return self.scaling.convert(self.array[index])

    def block_height(self, least: int = _LEAST_ROWS) -> int:
        return max(_BLOCK_ENTRIES // max(self.shape[1], 1), least)

    def map_reduce(self, kernel: PairKernel, *per_row: Matrix, height: int = 0) -> tuple[Array, Array]:
        """One pass over X with `kernel(block, *parts) -> (summand, by_row)`.

        Returns the sum of the summands in double precision, and the `by_row` joined along their last axis.
        Blocks have `height` rows, or else `block_height()`.
        """
        task = partial(_over_blocks, kernel, self.scaling, height or self.block_height())
        if is_dask(self.array):
            import dask

            partials = dask.compute(*(result for _, result in self._delayed(task, per_row)))
        else:
            partials = self.threads.run(
                [partial(task, chunk, *_cut(per_row, span)) for chunk, span in self._chunks]
            )
        total, pieces = _reduce(partials)
        return total, np.concatenate(pieces, axis=-1)

    def total(self, kernel: Kernel, *per_row: Matrix, height: int = 0) -> Array:
        """`map_reduce` for a kernel that only returns a summand."""
        return self.map_reduce(lambda *parts: (kernel(*parts), ()), *per_row, height=height)[0]

    def joined(self, kernel: Kernel, *per_row: Matrix, height: int = 0) -> Array:
        """`map_reduce` for a kernel that only returns results by row."""
        return self.map_reduce(lambda *parts: (0, kernel(*parts)), *per_row, height=height)[1]

    def mapped(
        self, kernel: Kernel, width: int, dtype: DTypeLike, *per_row: Matrix, spill: bool = False
    ) -> Matrix:
        """A new row for each row. Dask stays lazy, and with `spill` a memory map gives a temporary one."""
        if is_dask(self.array):
            from dask.array import concatenate, from_delayed

            scaling = self.scaling

            def map_chunk(chunk: Matrix, *parts: Matrix) -> Array:
                return Samples(chunk, scaling).mapped(kernel, width, dtype, *parts)

            chunks = self._delayed(map_chunk, per_row)
            return concatenate([from_delayed(chunk, (height, width), dtype) for height, chunk in chunks])
        shape = (self.shape[0], width)
        if spill and isinstance(self.array, np.memmap):
            with tempfile.TemporaryFile() as file:
                result: Array = np.memmap(file, dtype, "w+", shape=shape)
        else:
            result = np.empty(shape, dtype)

        def write(block: Array, target: Array, *parts: Array) -> int:
            target.T[...] = kernel(block, *parts)
            return 0

        if len(result):
            self.total(write, result.T, *per_row)
        return result

    def norms(self, factors: Array) -> Array:
        """Σ factor |y|² over the columns, for each sample."""
        factors = factors.astype(np.finfo(self.dtype).dtype)
        return self._for_products.joined(lambda block: squared(block) @ factors)

    def column_squares(self, weights: Array) -> Array:
        """Σ w |y|² over the samples, for each column."""
        weights = weights.astype(np.finfo(self.dtype).dtype, copy=False)
        return self._for_products.total(lambda block, part: part @ squared(block), weights)

    def scores(self, vectors: Array) -> Array:
        """uᴴ y for each vector u and each sample y, with a row for each vector."""
        columns = np.ascontiguousarray(vectors.conj().T, self.dtype)
        return self._for_products.joined(lambda block: np.ascontiguousarray((block @ columns).T))

    def combine(self, coefficients: Array) -> Array:
        """Sums of the samples, with these coefficients."""
        coefficients = coefficients.astype(self.dtype, copy=False)
        return self._for_products.total(lambda block, part: part @ block, coefficients)

    def moments(self, weights: Array, labels: Array, classes: int) -> Array:
        """For each class of rows, Σ w y yᴴ with Σ w y as one more row."""
        roots = np.sqrt(weights).astype(np.finfo(self.dtype).dtype, copy=False)
        # A rank-k update of a d × d matrix reaches its full speed at about a thousand rows.
        height = self.block_height(1024 * classes)
        return self.total(partial(_class_moments, classes), roots, labels, height=height)

    @property
    def _for_products(self) -> "Samples":
        """What serves kernels that only square a block or multiply it by a matrix."""
        return self

    @cached_property
    def _chunks(self) -> list[tuple[Matrix, slice]]:
        """Consecutive rows for each thread, if there is more work than the waking of threads."""
        rows = self.shape[0]
        count = max(min(self.threads.size, self.array.size // (4 * _BLOCK_ENTRIES), rows), 1)
        if count == 1:  # slicing would copy a sparse matrix
            return [(self.array, slice(None))]
        spans = [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]
        return [(self.array[span], span) for span in spans]

    def _delayed(self, task: Callable[..., object], per_row: tuple[Matrix, ...]) -> Iterator[tuple[int, Any]]:
        """The height of each chunk of a Dask array, and the task's delayed result for it."""
        from dask import delayed

        array = self.array if self.array.numblocks[1] == 1 else self.array.rechunk({0: "auto", 1: -1})
        ends = pairwise(np.cumsum([0, *array.chunks[0]]).tolist())
        for (start, stop), chunk in zip(ends, array.to_delayed().ravel(), strict=True):
            if stop > start:
                yield stop - start, delayed(task, pure=False)(chunk, *_cut(per_row, slice(start, stop)))


class SparseSamples(Samples):
    """A CSR array, which is never shifted. Its products touch only the filled cells."""

    @cached_property
    def _for_products(self) -> Samples:
        array = self.array.astype(self.dtype, copy=False)
        if self.scaling.scale != 1:
            array = array * self.scaling.scale
        return Samples(array, _AsStored(self.dtype), self.threads)


class _AsStored(Scaling):
    """Kernels get each chunk whole, and still sparse."""


def _over_blocks(
    kernel: PairKernel, scaling: Scaling, height: int, chunk: Matrix, *per_row: Matrix
) -> Partial:
    def apply(block: Matrix, span: slice) -> Partial:
        summand, by_row = kernel(block, *map(np.asarray, _cut(per_row, span)))
        return summand, [by_row]

    if isinstance(scaling, _AsStored):
        return apply(chunk, slice(None))
    spans = (slice(start, start + height) for start in range(0, chunk.shape[0], height))
    return _reduce(apply(scaling.convert(chunk[span]), span) for span in spans)


def _reduce(partials: Iterable[Partial]) -> tuple[Array, list[ArrayLike]]:
    total: Any = np.float64(0)  # the first sum makes a new array, in double precision
    pieces = []
    for summand, by_row in partials:
        total += summand
        pieces += by_row
    return total, pieces


def _cut(per_row: tuple[Matrix, ...], span: slice) -> list[Matrix]:
    return [array[..., span] for array in per_row]


def _class_moments(classes: int, block: Array, roots: Array, labels: Array) -> Array:
    moments = np.empty((classes, block.shape[1] + 1, block.shape[1]), block.dtype)
    is_split = classes > 1
    if is_split:
        block = np.ascontiguousarray(block)  # or `take` would copy it for each class
    for label, moment in enumerate(moments):
        members = np.flatnonzero(labels == label)
        rows, factors = block.take(members, axis=0) if is_split else block, roots[members]
        # Equal weights scale the sum and not the rows, which spares a tall fit a tenth of its time.
        are_equal = len(factors) and factors.min() == factors.max()
        if not are_equal:
            rows = np.multiply(rows, factors[:, None], out=rows if is_split else None)
        np.matmul(rows.T, rows.conj(), out=moment[:-1])
        moment[-1] = factors @ rows
        if are_equal:
            moment[:-1] *= factors[0]
            moment *= factors[0]
    return moments

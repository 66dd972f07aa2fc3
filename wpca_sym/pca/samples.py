"""Passes over the rows of X, a block at a time, whether X is in memory, memory-mapped, sparse or in Dask.

Kernels get a dense block of rows, and their part of any arrays that have one entry for each row along the
last axis. A block may be a view of X, so kernels never write to it.
"""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import pairwise
from operator import iadd
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from wpca_sym._support.threads import Threads

Array: TypeAlias = NDArray[Any]
Kernel: TypeAlias = Callable[..., Any]

_BLOCK_ENTRIES = 2**16  # a block stays in a core's cache from one product to the next
_LEAST_ROWS = 32  # with fewer, products of wide blocks are slow
_SLAB_ENTRIES = 2**22  # rows are sorted within stretches of this size, so a file is still read in order
_ENTRIES_PER_THREAD = 2**18  # less work than this is done before another thread has woken


def is_dask(array: object) -> bool:
    return "dask.array" in sys.modules and isinstance(array, sys.modules["dask.array"].Array)


def is_sparse(array: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(array)


def squared(numbers: Array) -> Array:
    return numbers * numbers if numbers.dtype.kind == "f" else numbers.real**2 + numbers.imag**2


def squared_norms(rows: Array) -> Array:
    if rows.strides[1] == rows.itemsize:
        return np.vecdot(rows, rows).real
    return np.einsum("ij,ij->i", rows.conj(), rows).real


class Scaling(NamedTuple):
    """Kernels see (row − origin) × scale, in this type."""

    dtype: np.dtype[Any]
    origin: Array | None = None
    scale: float = 1.0

    def convert(self, rows: Any) -> Array:
        rows = rows.toarray() if is_sparse(rows) else np.asarray(rows)
        if self.origin is None and self.scale == 1:
            return rows.astype(self.dtype, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.origin is None:
                return np.multiply(rows, self.scale, dtype=self.dtype)
            block = np.subtract(rows, self.origin, dtype=self.dtype)
            return block if self.scale == 1 else np.multiply(block, self.scale, out=block)

    def convert_variances(self, variances: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.minimum(variances * self.scale * self.scale, 1e250)

    def restore(self, rows: Array) -> Array:
        return rows / self.scale + (0 if self.origin is None else self.origin)

    def restore_variances(self, variances: Any) -> Any:
        with np.errstate(over="ignore"):
            return variances / self.scale / self.scale


@dataclass(frozen=True, eq=False)
class Samples:
    """X, and the products that a fit needs of it."""

    array: Any
    scaling: Scaling
    threads: Threads = field(default_factory=Threads)

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.scaling.dtype

    @cached_property
    def double(self) -> np.dtype[Any]:
        """The type in which sums and small matrices are kept."""
        return np.promote_types(self.dtype, np.float64)

    @cached_property
    def epsilon(self) -> float:
        return float(np.finfo(self.dtype).eps)

    def seen_in(self, scaling: Scaling) -> Self:
        return replace(self, scaling=scaling)

    def in_double(self) -> Self:
        return self.seen_in(self.scaling._replace(dtype=self.double))

    def rows(self, index: Any) -> Array:
        return self.scaling.convert(self.array[index])

    def map_reduce(self, kernel: Kernel, *per_row: Any, least_rows: int = _LEAST_ROWS) -> tuple[Array, Array]:
        """One pass over X with `kernel(block, *parts) -> (summand, by_row)`.

        Returns the sum of the summands in double precision, and the `by_row` joined along their last axis.
        """
        task = partial(_map_reduce, kernel, self.scaling, least_rows)
        return _reduce(self._over_chunks(task, per_row))

    def total(self, kernel: Kernel, *per_row: Any, least_rows: int = _LEAST_ROWS) -> Array:
        """`map_reduce` for a kernel that only returns a summand."""
        return self.map_reduce(lambda *parts: (kernel(*parts), ()), *per_row, least_rows=least_rows)[0]

    def joined(self, kernel: Kernel, *per_row: Any) -> Array:
        """`map_reduce` for a kernel that only returns results by row."""
        return self.map_reduce(lambda *parts: (0, kernel(*parts)), *per_row)[1]

    def mapped(self, kernel: Kernel, width: int, dtype: DTypeLike, *per_row: Any, spill: bool = False) -> Any:
        """A new row for each row. Dask stays lazy, and with `spill` a memory map gives a temporary one."""
        if is_dask(self.array):
            from dask.array import concatenate, from_delayed

            task = partial(_map_rows, kernel, self.scaling, width, dtype)
            parts = self._delayed(task, per_row)
            return concatenate([from_delayed(part, (height, width), dtype) for height, part in parts])
        shape = (self.shape[0], width)
        if spill and isinstance(self.array, np.memmap):
            with tempfile.TemporaryFile() as file:
                result: Array = np.memmap(file, dtype, "w+", shape=shape)
        else:
            result = np.empty(shape, dtype)

        def write(block: Array, target: Array, *parts: Array) -> int:
            target[...] = kernel(block, *parts).T
            return 0

        if len(result):
            self.total(write, result.T, *per_row)
        return result

    def norms(self, factors: Array) -> Array:
        """Σ factor |y|² over the columns, for each sample."""
        factors = factors.astype(np.finfo(self.dtype).dtype)
        return self.joined(lambda block: squared(block) @ factors)

    def column_squares(self, weights: Array) -> Array:
        """Σ w |y|² over the samples, for each column."""
        return self.total(lambda block, part: part.astype(block.real.dtype) @ squared(block), weights).real

    def scores(self, vectors: Array) -> Array:
        """uᴴ y for each vector u and each sample y, with a row for each vector."""
        columns = np.ascontiguousarray(vectors.conj().T, self.dtype)
        return self.joined(lambda block: np.ascontiguousarray((block @ columns).T))

    def combine(self, coefficients: Array) -> Array:
        """Sums of the samples, with these coefficients."""
        return self.total(lambda block, part: part.astype(block.dtype, copy=False) @ block, coefficients)

    def moments(self, weights: Array, labels: Array | None, classes: int) -> Array:
        """For each class of rows, Σ w y yᴴ with Σ w y as one more row."""
        task = partial(_moments, self.scaling, self.double, classes)
        return sum(self._over_chunks(task, (weights,) if labels is None else (weights, labels)))

    def _spans(self) -> list[slice]:
        """A stretch of rows for each thread."""
        count = max(min(self.threads.size, self.array.size // _ENTRIES_PER_THREAD, self.shape[0]), 1)
        return [slice(*ends) for ends in pairwise(self.shape[0] * i // count for i in range(count + 1))]

    def _over_chunks(self, task: Kernel, per_row: tuple[Any, ...]) -> list[Any]:
        if is_dask(self.array):
            import dask

            return list(dask.compute(*(part for _, part in self._delayed(task, per_row))))
        if len(spans := self._spans()) == 1:
            return [task(self.array, *per_row)]
        return self.threads.run([partial(task, self.array[span], *_cut(per_row, span)) for span in spans])

    def _delayed(self, task: Kernel, per_row: tuple[Any, ...]) -> Iterator[tuple[int, Any]]:
        from dask import delayed

        array = self.array if self.array.numblocks[1] == 1 else self.array.rechunk({0: "auto", 1: -1})
        ends = pairwise(np.cumsum([0, *array.chunks[0]]).tolist())
        for (start, stop), chunk in zip(ends, array.to_delayed().ravel(), strict=True):
            if stop > start:
                yield stop - start, delayed(task, pure=False)(chunk, *_cut(per_row, slice(start, stop)))


class SparseSamples(Samples):
    """A CSR matrix, which is never shifted. Its products touch only the filled cells."""

    def norms(self, factors: Array) -> Array:
        return np.concatenate(self._each(lambda part, _: _squared_cells(part) @ factors))

    def column_squares(self, weights: Array) -> Array:
        return reduce(iadd, self._each(lambda part, span: weights[span] @ _squared_cells(part)))

    def scores(self, vectors: Array) -> Array:
        columns = np.ascontiguousarray(vectors.conj().T, self.dtype)
        return np.concatenate(self._each(lambda part, _: part @ columns)).T.copy()

    def combine(self, coefficients: Array) -> Array:
        columns = np.ascontiguousarray(coefficients.T, self.dtype)
        return reduce(iadd, self._each(lambda part, span: (part.T @ columns[span]).T.astype(self.double)))

    @cached_property
    def _parts(self) -> list[tuple[Any, slice]]:
        array, spans = self.array.astype(self.dtype, copy=False), self._spans()
        array = array if self.scaling.scale == 1 else array * self.scaling.scale
        return [(array[span] if len(spans) > 1 else array, span) for span in spans]

    def _each(self, product: Kernel) -> list[Any]:
        return self.threads.run([partial(product, *part) for part in self._parts])


def _squared_cells(matrix: Any) -> Any:
    return type(matrix)((squared(matrix.data), matrix.indices, matrix.indptr), matrix.shape)


def _cut(per_row: tuple[Any, ...], span: slice) -> tuple[Any, ...]:
    return tuple(array[..., span] for array in per_row)


def _steps(count: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, count, step))


def _map_reduce(
    kernel: Kernel, scaling: Scaling, least_rows: int, chunk: Any, *per_row: Any
) -> tuple[Array, Array]:
    rows, columns = chunk.shape
    spans = _steps(rows, max(_BLOCK_ENTRIES // max(columns, 1), least_rows))
    return _reduce(
        kernel(scaling.convert(chunk[span]), *map(np.asarray, _cut(per_row, span))) for span in spans
    )


def _reduce(results: Iterable[tuple[ArrayLike, ArrayLike]]) -> tuple[Array, Array]:
    total: Any = np.float64(0)  # the first sum makes a new array, in double precision
    joined = []
    for summand, by_row in results:
        total += summand
        joined.append(by_row)
    return total, np.concatenate(joined, axis=-1)


def _map_rows(
    kernel: Kernel, scaling: Scaling, width: int, dtype: DTypeLike, chunk: Any, *per_row: Any
) -> Array:
    return Samples(chunk, scaling).mapped(kernel, width, dtype, *per_row)


def _moments(
    scaling: Scaling, double: Any, classes: int, chunk: Any, weights: Array, *labels: Array
) -> Array:
    count, dimension = chunk.shape
    moments = np.zeros((classes, dimension + 1, dimension), double)
    step = max(2 * _BLOCK_ENTRIES // dimension, min(4 * dimension, 512))
    unsorted: Iterator[tuple[int, Any]] = ((0, span) for span in _steps(count, step))
    # take is twice as fast as indexing, but would first copy an array in any other order.
    takes = labels and isinstance(chunk, np.ndarray) and chunk.flags.c_contiguous
    for label, rows in _by_class(labels[0], dimension, step) if labels else unsorted:
        part = weights[rows]
        if (top := part.max()) == 0:
            continue
        block = scaling.convert(chunk.take(rows, 0) if takes else chunk[rows])
        roots = np.sqrt(part / top).astype(block.real.dtype, copy=False)
        if part.min() < top:
            block = np.multiply(block, roots[:, None], out=block if takes else None)
        moments[label, :-1] += top * (block.T @ block.conj())
        moments[label, -1] += top * (roots @ block)
    return moments


def _by_class(labels: Array, dimension: int, step: int) -> Iterator[tuple[int, Any]]:
    for slab in _steps(len(labels), max(_SLAB_ENTRIES // dimension, step)):
        order = slab.start + np.argsort(labels[slab], kind="stable")
        for label, (start, stop) in enumerate(pairwise([0, *np.bincount(labels[slab]).cumsum().tolist()])):
            for first in range(start, stop, step):
                yield label, order[first : min(first + step, stop)]

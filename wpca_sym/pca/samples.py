"""Passes over the rows of X, a block at a time, whether X is in memory, memory-mapped or a Dask array.

Kernels get a block of rows, and their part of any arrays that have one entry for each row along the
last axis. A block may be a view of X, so kernels never write to it.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import pairwise
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from wpca_sym._support.threads import Threads
from wpca_sym.pca.products import Array, combinations, dots, images, squared_norms

Kernel = Callable[..., Array]

_BLOCK_ENTRIES = 2**19
_CACHED_ENTRIES = 2**17  # a converted block should stay in a core's cache
_SLAB_ENTRIES = 2**22  # rows are sorted within stretches of this size, so a file is still read in order
_ENTRIES_PER_THREAD = 2**18


def is_dask(array: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(array, sys.modules["dask.array"].Array)


class Units(NamedTuple):
    """Kernels see (row − origin) × scale, in this type."""

    dtype: np.dtype[Any]
    origin: Array | None = None
    scale: float = 1.0

    def convert(self, rows: Array) -> Array:
        if self.origin is None and self.scale == 1:
            return rows.astype(self.dtype, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.origin is None:
                return np.multiply(rows, self.scale, dtype=self.dtype)
            block = np.subtract(rows, self.origin, dtype=self.dtype)
            return block if self.scale == 1 else np.multiply(block, self.scale, out=block)


@dataclass(frozen=True)
class Samples:
    array: Any
    units: Units
    threads: Threads = field(default_factory=Threads)

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.units.dtype

    @property
    def double(self) -> np.dtype[Any]:
        """The type in which sums and small matrices are kept."""
        return np.promote_types(self.dtype, np.float64)

    @property
    def epsilon(self) -> float:
        return float(np.finfo(self.dtype).eps)

    def seen_in(self, units: Units) -> "Samples":
        return Samples(self.array, units, self.threads)

    def in_double(self) -> "Samples":
        return self.seen_in(self.units._replace(dtype=self.double))

    def rows(self, index: Any) -> Array:
        return self.units.convert(np.asarray(self.array[index]))

    def total(self, kernel: Kernel, *per_row: Array, least_rows: int = 16) -> Array:
        """The sum of the kernel's results."""
        task = partial(_total, kernel, self.units, self.double, least_rows)
        return reduce(iadd, self._over_chunks(task, per_row))

    def joined(self, kernel: Kernel, *per_row: Array) -> Array:
        """The kernel's results, joined along their last axis."""
        chunks = self._over_chunks(partial(_listed, kernel, self.units), per_row)
        return np.concatenate([part for parts in chunks for part in parts], axis=-1)

    def norms(self) -> Array:
        """Each sample's squared length, which may overflow."""
        return self.joined(_unchecked_norms)

    def scores(self, vectors: Array) -> Array:
        """uᴴ y for each vector u and each sample y, with a row for each vector."""
        conjugates = vectors.conj().astype(self.dtype)
        return self.joined(partial(dots, conjugates))

    def combine(self, coefficients: Array) -> Array:
        """Sums of the samples, with these coefficients."""
        return self.total(
            lambda block, part: combinations(part.astype(block.dtype, copy=False), block), coefficients
        )

    def images(self, vectors: Array, weights: Array, owners: Array, mean: Array) -> Array:
        """Σ w (y − mean)(y − mean)ᴴ u for each vector u, with the row of weights that `owners` gives it."""
        vectors = vectors.astype(self.dtype, copy=False)
        offsets = (vectors.conj() @ mean)[:, None].astype(self.dtype, copy=False)
        sums = self.total(partial(images, vectors, offsets, owners), weights)
        return sums[:, :-1] - sums[:, -1:] * mean

    def moments(self, weights: Array, labels: Array | None, classes: int) -> Array:
        """For each class of rows, Σ w y yᴴ with Σ w y as one more row."""
        task = partial(_moments, self.units, self.double, classes)
        return reduce(iadd, self._over_chunks(task, (weights,) if labels is None else (weights, labels)))

    def _over_chunks(self, task: Callable[..., Any], per_row: tuple[Array, ...]) -> list[Any]:
        if is_dask(self.array):
            return self._over_dask_chunks(task, per_row)
        count = min(self.threads.size, self.array.size // _ENTRIES_PER_THREAD, self.shape[0])
        if count <= 1:
            return [task(per_row, self.array)]
        spans = [slice(*ends) for ends in pairwise(self.shape[0] * i // count for i in range(count + 1))]
        return self.threads.run([partial(task, _cut(per_row, span), self.array[span]) for span in spans])

    def _over_dask_chunks(self, task: Callable[..., Any], per_row: tuple[Array, ...]) -> list[Any]:
        import dask

        array = self.array if self.array.numblocks[1] == 1 else self.array.rechunk({0: "auto", 1: -1})
        spans = (slice(*ends) for ends in pairwise(np.cumsum([0, *array.chunks[0]])))
        tasks = [
            dask.delayed(partial(task, _cut(per_row, span)), pure=False)(chunk)
            for span, chunk in zip(spans, array.to_delayed().ravel(), strict=True)
            if span.stop > span.start
        ]
        return [part.copy() for part in dask.compute(*tasks)]  # what arrives may be read-only


def _unchecked_norms(block: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        return squared_norms(block)


def _cut(per_row: tuple[Array, ...], span: slice) -> tuple[Array, ...]:
    return tuple(array[..., span] for array in per_row)


def _spans(count: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, count, step))


def _results(
    kernel: Kernel, units: Units, least_rows: int, per_row: tuple[Array, ...], chunk: Array
) -> Iterator[Array]:
    is_view = units.origin is None and units.scale == 1 and units.dtype == chunk.dtype
    entries = _BLOCK_ENTRIES if is_view else _CACHED_ENTRIES
    for span in _spans(len(chunk), max(entries // chunk.shape[1], least_rows)):
        yield kernel(units.convert(chunk[span]), *_cut(per_row, span))


def _listed(kernel: Kernel, units: Units, per_row: tuple[Array, ...], chunk: Array) -> list[Array]:
    return list(_results(kernel, units, 16, per_row, chunk))


def _total(
    kernel: Kernel, units: Units, double: Any, least_rows: int, per_row: tuple[Array, ...], chunk: Array
) -> Array:
    results = _results(kernel, units, least_rows, per_row, chunk)
    return reduce(iadd, results, next(results).astype(double))


def _moments(units: Units, double: Any, classes: int, per_row: tuple[Array, ...], chunk: Array) -> Array:
    weights, *labels = per_row
    dimension = chunk.shape[1]
    moments = np.zeros((classes, dimension + 1, dimension), double)
    step = max(_CACHED_ENTRIES // dimension, min(4 * dimension, 512))
    unsorted: Iterator[tuple[int, Any]] = ((0, span) for span in _spans(len(chunk), step))
    for label, rows in _by_class(labels[0], dimension, step) if labels else unsorted:
        part = weights[rows]
        top = part.max()
        if top == 0:
            continue
        # take is twice as fast as indexing, but would first copy an array in any other order.
        block = units.convert(chunk.take(rows, 0) if labels and chunk.flags.c_contiguous else chunk[rows])
        roots = np.sqrt(part / top).astype(block.real.dtype, copy=False)
        if part.min() < top:
            block = np.multiply(block, roots[:, None], out=block if block.flags.owndata else None)
        moments[label, :-1] += top * (block.T @ block.conj())
        moments[label, -1] += top * (roots @ block)
    return moments


def _by_class(labels: Array, dimension: int, step: int) -> Iterator[tuple[int, Any]]:
    for slab in _spans(len(labels), max(_SLAB_ENTRIES // dimension, step)):
        order = slab.start + np.argsort(labels[slab], kind="stable")
        for label, rows in enumerate(np.split(order, np.cumsum(np.bincount(labels[slab]))[:-1])):
            for span in _spans(len(rows), step):
                yield label, rows[span]

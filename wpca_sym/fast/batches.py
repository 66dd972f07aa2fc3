"""Run the kernel over a broadcast batch, on all cores."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import as_floats
from wpca_sym._support.threads import cores, map_ranges
from wpca_sym.fast.block import scratch_size
from wpca_sym.fast.kernel import GIVEN, solve_rows
from wpca_sym.model import Model
from wpca_sym.weights import WEIGHTINGS, check_weighted, read_weight_entries

Floats = NDArray[np.float64]

# Rows × groups for one task: a millisecond or so, which is far more than it takes to start a thread.
_TASK_SIZE = 2**17
_ONE_ROW = np.array([[1, 0, 0, 0, 0, 0]], dtype=np.intp)
_UNUSED = np.empty(0)


def run_kernel(
    model: Model, weights: Any, count: int, absolute_tolerance: float
) -> tuple[Floats, Floats, int]:
    """`count` outputs along a first axis, the weights used, and the number of rows that are left as NaN."""
    weights, shape = read_weight_entries(model, weights)
    samples, proportions, variances, signal = model.floats()
    groups, rows = proportions.shape[-1], math.prod(shape)
    if isinstance(weights, str):
        weighting, given = WEIGHTINGS.index(weights), proportions
        used = np.empty((*shape, groups))
        named = used.ravel()
    else:
        weighting, given, named = GIVEN, as_floats(weights, "weights", grouped=True), _UNUSED
        used = np.broadcast_to(given, (*shape, groups)) if shape else given
    outputs = np.empty((count, *shape))
    layout = _ONE_ROW
    if shape:
        layout = _layout(shape, [samples[..., None], proportions, variances, signal[..., None], given])
    flat = (samples.ravel(), proportions.ravel(), variances.ravel(), signal.ravel(), given.ravel())

    def run(start: int, stop: int) -> int:
        scratch = np.empty(scratch_size(groups))  # NumPy asks for huge pages, which Numba does not
        return solve_rows(
            *flat,
            layout,
            groups,
            weighting,
            absolute_tolerance,
            start,
            stop,
            scratch,
            outputs.ravel(),
            count,
            named,
        )

    if rows == 1 or rows * groups <= _TASK_SIZE:
        uncertain = run(0, rows)
    else:
        uncertain = sum(map_ranges(run, rows, max(1, _TASK_SIZE // groups, rows // (8 * cores()))))
    if uncertain:  # a row without weight is always among them, so valid input is spared a pass
        check_weighted(model, weights, shape)
    return outputs, used, uncertain


def _layout(shape: tuple[int, ...], arrays: list[Floats]) -> NDArray[np.intp]:
    """For each axis, innermost first: its extent, and how many elements each array steps along it."""
    steps = []
    for array in arrays:
        extents = (1,) * (len(shape) + 1 - array.ndim) + array.shape
        steps.append(
            [math.prod(extents[axis + 1 :]) if extents[axis] > 1 else 0 for axis in range(len(shape))]
        )
    return np.array(list(zip(shape, *steps, strict=True))[::-1], dtype=np.intp)

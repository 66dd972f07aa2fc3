"""Run the kernel over a broadcast batch, on all cores."""

import math

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import Floats
from wpca_sym._support.threads import cores, map_ranges
from wpca_sym.fast.block import scratch_size
from wpca_sym.fast.kernel import solve_rows
from wpca_sym.fast.terms import CODES, GIVEN
from wpca_sym.model import Model
from wpca_sym.weights import Weights, read_weights

# Rows × groups for one task: a millisecond or so, which is far more than it takes to start a thread.
_TASK_SIZE = 2**17
_ONE_ROW = np.array([[1, 0, 0, 0, 0, 0]], dtype=np.intp)
_UNUSED = np.empty(0)


def run_kernel(
    model: Model, weights: Weights, count: int, absolute_tolerance: float
) -> tuple[Floats, Floats, int]:
    """`count` outputs along a first axis, the weights used, and the number of rows that are left as NaN."""
    weighting, shape = read_weights(model, weights, check=False)
    samples, proportions, variances, signal = model.floats()
    groups, rows = proportions.shape[-1], math.prod(shape)
    if (code := CODES.get(weighting.name, GIVEN)) != GIVEN:
        given, used = proportions, np.empty((*shape, groups))
        named = used.ravel()
    else:
        given, named = weighting.in_floats(proportions, variances, signal), _UNUSED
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
            code,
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
        read_weights(model, weighting)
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

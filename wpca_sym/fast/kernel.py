"""The compiled entry point: copy rows into a block, solve it, and copy the outputs back."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import types

from wpca_sym import formulas, jit
from wpca_sym.fast.block import (
    MAX_GROUPS_UNSPREAD,
    NOISE_VARIANCE,
    PROPORTION,
    SAMPLES,
    SIGNAL,
    WEIGHT,
    Block,
    place,
    put,
    slots_for,
)
from wpca_sym.fast.lanes import WIDTH, Pointer, address, every, load
from wpca_sym.fast.outputs import write_outputs
from wpca_sym.fast.terms import name_weights
from wpca_sym.jit import stage

GIVEN = -1
"""The code for explicit weights. A named weighting's code is its place in WEIGHTINGS."""

_FLAT, _TABLE = types.Array(types.float64, 1, "C", readonly=True), types.float64[:, ::1]
_SIGNATURE = types.intp(
    *[_FLAT] * 5,
    types.intp[:, ::1],
    types.intp,
    types.intp,
    types.float64,
    _TABLE,
    types.float64[::1],
    types.intp,
    types.intp,
)


class Inputs(NamedTuple):
    """Flat arrays, and how they broadcast: each axis, innermost first, has an extent and a step for each."""

    samples: Pointer
    proportions: Pointer
    variances: Pointer
    signal: Pointer
    weights: Pointer
    layout: Pointer
    axes: int
    groups: int


@stage
def _offsets(inputs: Inputs, row: int) -> tuple[int, int, int, int, int]:
    samples = proportions = variances = signal = weights = 0
    layout = inputs.layout
    for axis in range(inputs.axes):
        at, index = 6 * axis, row
        if axis < inputs.axes - 1:
            row, index = divmod(row, layout[at])
        samples += index * layout[at + 1]
        proportions += index * layout[at + 2]
        variances += index * layout[at + 3]
        signal += index * layout[at + 4]
        weights += index * layout[at + 5]
    return samples, proportions, variances, signal, weights


@stage
def _home(block: Block, lane: int, group: int) -> int:
    """Where a group of the set in this lane has its first field."""
    return place(group // WIDTH, 0) + group % WIDTH if block.spread else place(group, 0) + lane


@stage
def _fill(block: Block, inputs: Inputs, first_row: int, sets: int) -> None:
    """Lanes without a set of their own repeat the last one."""
    memory = block.memory
    if block.spread:
        for field in (PROPORTION, NOISE_VARIANCE, WEIGHT):
            put(block, block.slots - 1, field, every(0.0))
    for lane in range(WIDTH):
        samples, proportions, variances, signal, weights = _offsets(inputs, first_row + min(lane, sets - 1))
        memory[SAMPLES * WIDTH + lane] = inputs.samples[samples]
        memory[SIGNAL * WIDTH + lane] = inputs.signal[signal]
        for group in range(0 if block.spread and lane else inputs.groups):
            home = _home(block, lane, group)
            memory[home + PROPORTION * WIDTH] = inputs.proportions[proportions + group]
            memory[home + NOISE_VARIANCE * WIDTH] = inputs.variances[variances + group]
            memory[home + WEIGHT * WIDTH] = inputs.weights[weights + group]


def _compile(fingerprint: str) -> Any:
    def solve_rows(
        samples: Any,
        proportions: Any,
        variances: Any,
        signal: Any,
        weights: Any,
        layout: Any,
        groups: int,
        weighting: int,
        absolute_tolerance: float,
        outputs: Any,
        named_weights: Any,
        start: int,
        stop: int,
    ) -> int:
        """Fill columns start to stop of `outputs`, and count those that are left as NaN.

        Two rows of outputs ask for a Threshold. A named weighting is written to `named_weights`, and
        `weights` is then any array that is laid out like one.
        """
        fingerprint  # noqa: B018  (being in the closure makes it part of the cache key)
        inputs = Inputs(
            address(samples),
            address(proportions),
            address(variances),
            address(signal),
            address(weights),
            address(layout),
            len(layout),
            groups,
        )
        scratch = np.empty(place(slots_for(groups), 0))
        block = Block(address(scratch), slots_for(groups), groups > MAX_GROUPS_UNSPREAD)
        sets_per_block = 1 if block.spread else WIDTH
        uncertain = 0
        for first_row in range(start, stop, sets_per_block):
            sets = min(sets_per_block, stop - first_row)
            _fill(block, inputs, first_row, sets)
            signal_variance = load(block.memory, SIGNAL * WIDTH)
            if weighting != GIVEN:
                name_weights(block, weighting, signal_variance)
                for lane in range(sets):
                    for group in range(groups):
                        weight = block.memory[_home(block, lane, group) + WEIGHT * WIDTH]
                        address(named_weights)[(first_row + lane) * groups + group] = weight
            samples_per_dimension = load(block.memory, SAMPLES * WIDTH)
            write_outputs(
                block, samples_per_dimension, signal_variance, len(outputs) == 2, absolute_tolerance
            )
            for output in range(len(outputs)):
                for lane in range(sets):
                    address(outputs)[output * outputs.shape[1] + first_row + lane] = block.memory[
                        output * WIDTH + lane
                    ]
            for lane in range(sets):
                uncertain += np.isnan(scratch[lane])  # this use also keeps the scratch alive
        return uncertain

    compiled = jit.kernel(solve_rows)
    compiled.compile(_SIGNATURE)
    compiled.disable_compile()  # writable arrays then convert, and do not compile a second copy
    return compiled


_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(formulas.__file__), Path(jit.__file__)]
solve_rows = _compile(hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest())

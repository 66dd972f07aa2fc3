"""The compiled entry point, which solves a range of rows block by block."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numba import types
from numpy.typing import NDArray

from wpca_sym import formulas
from wpca_sym._support import jit
from wpca_sym._support.arrays import Floats
from wpca_sym.fast.block import MAX_GROUPS_UNSPREAD, SAMPLES, SIGNAL, Block, slots_for
from wpca_sym.fast.lanes import WIDTH, address, load
from wpca_sym.fast.outputs import write_outputs
from wpca_sym.fast.terms import GIVEN, OPTIMAL, name_weights
from wpca_sym.fast.transfer import Inputs, read_sets, write_head, write_weights

_IN, _OUT, _INT = types.Array(types.float64, 1, "C", readonly=True), types.float64[::1], types.intp
_SIGNATURE = _INT(*[_IN] * 5, _INT[:, ::1], _INT, _INT, types.float64, _INT, _INT, _OUT, _OUT, _INT, _OUT)


def _compile(fingerprint: str) -> Callable[..., int]:
    def solve_rows(
        samples: Floats,
        proportions: Floats,
        variances: Floats,
        signal: Floats,
        weights: Floats,
        layout: NDArray[np.intp],
        groups: int,
        weighting: int,
        absolute_tolerance: float,
        start: int,
        stop: int,
        scratch: Floats,
        outputs: Floats,
        output_count: int,
        named_weights: Floats,
    ) -> int:
        """Fill rows `start` to `stop` of each output, and count those that are left as NaN.

        Two outputs mean a Threshold. A named weighting is written to `named_weights`, and `weights` is
        then any array of a suitable shape.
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
        block = Block(address(scratch), slots_for(groups), groups > MAX_GROUPS_UNSPREAD)
        sets_per_block, rows = 1 if block.spread else WIDTH, len(outputs) // output_count
        uncertain = 0
        for first_row in range(start, stop, sets_per_block):
            sets = min(sets_per_block, stop - first_row)
            read_sets(block, inputs, first_row, sets)
            samples_per_dimension = load(block.memory, SAMPLES * WIDTH)
            signal_variance = load(block.memory, SIGNAL * WIDTH)
            if weighting != GIVEN:
                name_weights(block, weighting, signal_variance)
                write_weights(block, address(named_weights), groups, first_row, sets)
            write_outputs(
                block,
                samples_per_dimension,
                signal_variance,
                output_count == 2,
                weighting == OPTIMAL,
                absolute_tolerance,
            )
            write_head(block, address(outputs), output_count, rows, first_row, sets)
            for lane in range(sets):
                uncertain += np.isnan(block.memory[lane])
        return uncertain

    compiled = jit.kernel(solve_rows)
    compiled.compile(_SIGNATURE)
    compiled.disable_compile()  # writable arrays then convert, and do not compile a second copy
    return compiled


_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(formulas.__file__), Path(jit.__file__)]
solve_rows = _compile(hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest())

"""The true outputs for the binary values of a batch, from either engine."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wpca_sym.results import OUTPUTS
from wpca_sym.testing.batches import Batch

RECOVERIES = ("component_recovery", "score_recovery")
FLAG = "above_threshold"
RESULTS = (*OUTPUTS, FLAG)
"""The fields of a Prediction that are one number for each case."""

Values = dict[str, NDArray[np.float64]]

_DIGITS = 20
_RECOVERY_RESOLUTION = 1e-25


class Reference(NamedTuple):
    """Floats by field, with 0 or 1 for the flag, and what rounding to floats dropped, where that is known."""

    values: Values
    remainders: Values


Solver = Callable[[Batch], Reference]


def proven_reference(batch: Batch) -> Reference:
    """For thousands of cases: it needs no compilation, and it can judge `fast` itself."""
    from wpca_sym import precise

    binary = batch.binary()
    prediction = precise.predict(binary.model(), binary.weights, digits=_DIGITS).as_dict()
    values = {name: prediction[name].astype(np.float64) for name in RESULTS}
    return Reference(values, {name: (prediction[name] - values[name]).astype(np.float64) for name in OUTPUTS})


def quick_reference(batch: Batch) -> Reference:
    """For millions of cases. A recovery under 1e-25 with α = β is taken for a tie, since a proof is slow."""
    from wpca_sym import fast

    prediction = fast.predict(batch.model(), batch.weights, absolute_tolerance=_RECOVERY_RESOLUTION)
    values = {name: np.array(getattr(prediction, name), dtype=np.float64) for name in RESULTS}
    roots_meet = abs(values["beta"] - values["alpha"]) <= np.spacing(values["alpha"])
    tie = roots_meet & (values["component_recovery"] < _RECOVERY_RESOLUTION)
    for name in (*RECOVERIES, FLAG):
        values[name][tie] = 0
    return Reference(values, {})

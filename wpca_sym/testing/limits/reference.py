"""The true outputs for the binary values of a batch, from either engine."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym.results import ALL_OUTPUTS, OUTPUTS, RECOVERIES, THRESHOLD_OUTPUTS
from wpca_sym.testing.inputs.batches import Batch

FLAG = "above_threshold"
PREDICTED = (*OUTPUTS, FLAG)
RESULTS = (*PREDICTED, *THRESHOLD_OUTPUTS)
"""The fields of a Prediction and of a Threshold that are one number for each case."""

ByField = dict[str, Floats]

_DIGITS = 20
_RECOVERY_RESOLUTION = 1e-25


class Reference(NamedTuple):
    """Floats by field, with 0 or 1 for the flag, and what rounding to floats dropped, where that is known."""

    values: ByField
    remainders: ByField


ReferenceOf = Callable[[Batch, Collection[str]], Reference]
"""It gives the whole prediction, and also the threshold if one of the names is from that."""


def proven_reference(batch: Batch, names: Collection[str]) -> Reference:
    """For thousands of cases: it needs no compilation, and it can judge `fast` itself."""
    from wpca_sym import precise

    binary = batch.binary()
    model, weights = binary.model(), batch.weighting or binary.weights
    fields = precise.predict(model, weights, digits=_DIGITS).as_dict()
    if THRESHOLD_OUTPUTS.keys() & names:
        fields |= precise.threshold(model, weights, digits=_DIGITS).as_dict()
    values = {name: fields[name].astype(np.float64) for name in RESULTS if name in fields}
    numeric = ALL_OUTPUTS.keys() & values
    return Reference(values, {name: (fields[name] - values[name]).astype(np.float64) for name in numeric})


def quick_reference(batch: Batch, names: Collection[str]) -> Reference:
    """For millions of cases. A recovery under 1e-25 with α = β is taken for a tie, since a proof is slow.

    A weighting's values are rounded to floats first, which is far less than the tolerance allows for.
    """
    from wpca_sym import fast

    model, weights = batch.model(), batch.weighting or batch.weights
    fields = fast.predict(model, weights, absolute_tolerance=_RECOVERY_RESOLUTION).as_dict()
    if THRESHOLD_OUTPUTS.keys() & names:
        fields |= fast.threshold(model, weights).as_dict()
    values = {name: np.array(fields[name], dtype=np.float64) for name in RESULTS if name in fields}
    roots_meet = abs(values["beta"] - values["alpha"]) <= np.spacing(values["alpha"])
    tie = roots_meet & (values["component_recovery"] < _RECOVERY_RESOLUTION)
    for name in (*RECOVERIES, FLAG):
        values[name][tie] = 0
    return Reference(values, {})

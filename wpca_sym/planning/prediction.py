"""The recovery and the weights of a design, as floats, from the engine that suits the caller."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import wpca_sym
from wpca_sym.model import PARAMETERS, Model

_DIGITS = 20


class Outcome(NamedTuple):
    recovery: Any
    weights: Any


def is_typed(numbers: NDArray[Any]) -> bool:
    """Whether numbers that have been read came as text or fractions, as those of a command do."""
    return numbers.dtype == object


def predict(model: Model, weights: Any, *, typed: bool) -> Outcome:
    """One typed set goes to `precise`, which has finished long before Numba has loaded.

    Floats go to `fast`, which is far quicker in a loop. Both are given the model's floats.
    """
    if not typed or model.shape or np.ndim(weights) > 1:
        prediction = wpca_sym.fast.predict(model, weights)
        return Outcome(prediction.component_recovery, prediction.weights)
    rounded = Model(**dict(zip(PARAMETERS, model.floats(), strict=True)))
    prediction = wpca_sym.precise.predict(rounded, weights, digits=_DIGITS)
    # An empty group can be so much cleaner than the rest that its weight overflows.
    used = np.minimum(prediction.weights.astype(float), sys.float_info.max)
    return Outcome(float(prediction.component_recovery), used)

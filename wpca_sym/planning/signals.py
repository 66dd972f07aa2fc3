"""How weak a signal can be found."""

from typing import Any

import wpca_sym
from wpca_sym.model import Model
from wpca_sym.results import Threshold


def detection(
    model: Model, weights: Any = "optimal", *, digits: int | None = None, exact: bool = False
) -> Threshold:
    """The critical signal variance and the edge of the noise bulk, in floats unless asked otherwise.

    The model's own signal variance matters only with "optimal", where it sets the weights and so the edge.

    Args:
        model: one set of parameters, or a batch.
        weights: a weighting's name, or weights with groups along the last axis.
        digits: give this many proven digits.
        exact: give exact SymPy numbers.
    """
    if exact and digits is not None:
        raise ValueError("exact results have no digits: give one of exact and digits, not both")
    if exact:
        return wpca_sym.exact.threshold(model, weights)
    if digits is not None:
        return wpca_sym.precise.threshold(model, weights, digits=digits)
    return wpca_sym.fast.threshold(model, weights)

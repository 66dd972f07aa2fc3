"""How weak a signal can be found."""

from wpca_sym import engines
from wpca_sym.model import Model
from wpca_sym.results import Threshold
from wpca_sym.weights import Weights


def detection(
    model: Model, weights: Weights = "optimal", *, digits: int | None = None, exact: bool = False
) -> Threshold:
    """The critical signal variance and the edge of the noise bulk, in floats unless asked otherwise.

    The model's own signal variance matters only with "optimal", where it sets the weights and so the edge.

    Args:
        model: one set of parameters, or a batch.
        weights: a weighting's name, or weights with groups along the last axis.
        digits: give this many proven digits.
        exact: give exact SymPy numbers.
    """
    return engines.threshold(model, weights, digits=digits, exact=exact)

"""The one place that chooses an engine, for every part of the package that is not an engine itself.

Here a float means the decimal that it prints as, whatever its type and however many groups there are. So 0.1,
"0.1" and float32's 0.1 give one answer, on one side of the threshold.
"""

import math
import sys
from typing import Any

import numpy as np

import wpca_sym
from wpca_sym._support.arrays import as_printed
from wpca_sym.cases import case_at
from wpca_sym.model import Model
from wpca_sym.results import Prediction, Threshold
from wpca_sym.weights import Given, Weighting, Weights, read_weights

# With up to this many groups in all, `precise` has finished in milliseconds, long before Numba has loaded.
_FEW_GROUPS = 16
# Rounding the inputs moves α and β by a few ulps, so it cannot swap two that are further apart than this.
_NEAR_TIE = 1e-12


def predict(model: Model, weights: Weights, *, digits: int | None = None, exact: bool = False) -> Prediction:
    """The prediction in floats, or to `digits` proven digits, or exactly."""
    return _solve("predict", model, weights, digits, exact)


def threshold(model: Model, weights: Weights, *, digits: int | None = None, exact: bool = False) -> Threshold:
    """The critical signal variance and the bulk edge, in floats, or to `digits` proven digits, or exactly."""
    return _solve("threshold", model, weights, digits, exact)


def check_precision(digits: int | None, exact: bool) -> None:
    if exact and digits is not None:
        raise ValueError("exact results have no digits: give one of exact and digits, not both")


def is_small(shape: tuple[int, ...], groups: int) -> bool:
    """Whether a batch is quicker in long numbers than by loading a compiled kernel."""
    return 0 < math.prod(shape) * groups <= _FEW_GROUPS


def read(model: Model, weights: Weights = "uniform") -> tuple[Model, Weighting, tuple[int, ...]]:
    """The model, its weighting and their batch shape, with narrow floats widened as they print."""
    weighting, shape = read_weights(model, weights)
    if isinstance(weighting, Given):
        weighting = Given(as_printed(weighting.values))
    return model.as_printed(), weighting, shape


def _solve(question: str, model: Model, weights: Weights, digits: int | None, exact: bool) -> Any:
    check_precision(digits, exact)
    if exact:
        return getattr(wpca_sym.exact, question)(model, weights)
    if digits is not None:
        return getattr(wpca_sym.precise, question)(model, weights, digits=digits)
    model, weighting, shape = read(model, weights)
    if is_small(shape, model.groups):
        model.floats()  # refuses what `fast` would
        return _rounded(getattr(wpca_sym.precise, question)(model, weighting, digits=17))
    result = getattr(wpca_sym.fast, question)(model, weighting)
    return _with_ties_settled(result, model, weighting, shape) if question == "predict" else result


def _with_ties_settled(prediction: Prediction, model: Model, weighting: Weighting, shape: Any) -> Prediction:
    with np.errstate(invalid="ignore"):
        near = abs(prediction.beta - prediction.alpha) < _NEAR_TIE * prediction.alpha
    if not np.any(near):
        return prediction
    from wpca_sym.precise.engine import in_floats, predict

    values = {name: np.array(value) for name, value in prediction.as_dict().items()}
    for row in map(tuple, np.argwhere(near)):
        for name, value in in_floats(predict, case_at(model, weighting, shape, row)).as_dict().items():
            if name != "weights":
                values[name][row] = value
    return Prediction(**{name: value if value.ndim else value.item() for name, value in values.items()})


def _rounded(result: Any) -> Any:
    values = {
        name: value if name == "above_threshold" else np.asarray(value).astype(float)
        for name, value in result.as_dict().items()
    }
    # An empty group can be so much cleaner than the rest that its weight overflows.
    values["weights"] = np.minimum(values["weights"], sys.float_info.max)
    return type(result)(**{name: v if np.ndim(v) else np.asarray(v).item() for name, v in values.items()})

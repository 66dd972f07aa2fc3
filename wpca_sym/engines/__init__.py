"""The one place that chooses an engine, for every part of the package that is not an engine itself.

Here a float means the decimal that it prints as, whatever its type and however many groups there are. So 0.1,
"0.1" and float32's 0.1 give one answer, on one side of the threshold.

`fast` reads a float as its binary value, which changes a result visibly only beside the threshold. So rows
with α ≈ β are solved again by `precise`. So is every row of a small batch, which spares loading Numba.
"""

import math
import sys
from collections.abc import Iterable
from dataclasses import fields

import numpy as np
from numpy.typing import NDArray

import wpca_sym
from wpca_sym._support.arrays import as_printed
from wpca_sym.cases import ResultType, case_at
from wpca_sym.model import Model
from wpca_sym.results import Prediction, Threshold
from wpca_sym.weights import Given, Weighting, Weights, read_weights

# With up to this many groups in all, `precise` has finished in milliseconds, long before Numba has loaded.
_FEW_GROUPS = 16
# Rounding the inputs moves α and β by a few ulps, so it cannot swap two that are further apart than this.
_NEAR_TIE = 1e-12


def predict(model: Model, weights: Weights, *, digits: int | None = None, exact: bool = False) -> Prediction:
    """The prediction in floats, or to `digits` proven digits, or exactly."""
    return _solve("predict", Prediction, model, weights, digits, exact)


def threshold(model: Model, weights: Weights, *, digits: int | None = None, exact: bool = False) -> Threshold:
    """The critical signal variance and the bulk edge, in floats, or to `digits` proven digits, or exactly."""
    return _solve("threshold", Threshold, model, weights, digits, exact)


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


def _solve(
    question: str, kind: type[ResultType], model: Model, weights: Weights, digits: int | None, exact: bool
) -> ResultType:
    check_precision(digits, exact)
    if exact:
        return getattr(wpca_sym.exact, question)(model, weights)
    if digits is not None:
        return getattr(wpca_sym.precise, question)(model, weights, digits=digits)
    model, weighting, shape = read(model, weights)
    rows: Iterable[tuple[int, ...]]
    if is_small(shape, model.groups):
        model.floats()  # refuses what `fast` would
        rows, values = np.ndindex(shape), _empty_fields(kind, shape, model.groups)
    else:
        result = getattr(wpca_sym.fast, question)(model, weighting)
        rows = _near_ties(result) if kind is Prediction else []
        if not rows:
            return result
        values = {name: np.array(value) for name, value in result.as_dict().items()}

    from wpca_sym.precise import engine

    for row in rows:
        solved = engine.in_floats(getattr(engine, question), case_at(model, weighting, shape, row))
        for name, value in solved.as_dict().items():
            values[name][row] = value
    # An empty group can be so much cleaner than the rest that its weight overflows.
    values["weights"] = np.minimum(values["weights"], sys.float_info.max)
    return kind(**{name: value if value.ndim else value.item() for name, value in values.items()})


def _near_ties(prediction: Prediction) -> list[tuple[int, ...]]:
    with np.errstate(invalid="ignore"):
        is_near = abs(prediction.beta - prediction.alpha) < _NEAR_TIE * prediction.alpha
    return list(map(tuple, np.argwhere(is_near)))


def _empty_fields(kind: type[ResultType], shape: tuple[int, ...], groups: int) -> dict[str, NDArray]:
    values = {
        field.name: np.empty(shape, bool if field.name == "above_threshold" else float)
        for field in fields(kind)
    }
    return values | {"weights": np.empty((*shape, groups))}

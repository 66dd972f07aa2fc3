"""The rows that the kernel cannot vouch for, solved by `precise` on their binary values."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import Floats
from wpca_sym.cases import Case
from wpca_sym.model import Model
from wpca_sym.precise import engine
from wpca_sym.results import OUTPUTS, THRESHOLD_OUTPUTS
from wpca_sym.weights import OPTIMAL, Given, Weighting


def settle_predictions(model: Model, weights: Floats, outputs: Floats, above: NDArray[np.bool_]) -> None:
    """Fill in the rows, and whether they are above the threshold: a recovery can be too small for a float."""
    for row, case in _uncertain_cases(model, weights, outputs):
        prediction = engine.in_floats(engine.predict, case)
        outputs.T[row[::-1]] = [getattr(prediction, name) for name in OUTPUTS]
        above[row] = prediction.above_threshold


def settle_thresholds(model: Model, weighting: Weighting, weights: Floats, outputs: Floats) -> None:
    for row, case in _uncertain_cases(model, weights, outputs):
        values = engine.in_floats(engine.threshold, case).as_dict()
        if weighting == OPTIMAL:  # the critical signal has weights of its own, which are not rounded
            own = engine.in_floats(engine.threshold, case.replace(weighting=OPTIMAL))
            values["critical_signal_variance"] = own.critical_signal_variance
        outputs.T[row[::-1]] = [values[name] for name in THRESHOLD_OUTPUTS]


def _uncertain_cases(
    model: Model, weights: Floats, outputs: Floats
) -> Iterator[tuple[tuple[int, ...], Case]]:
    samples, proportions, variances, signal = model.floats()
    samples, signal = (np.broadcast_to(array, weights.shape[:-1]) for array in (samples, signal))
    grouped = np.broadcast_arrays(proportions, variances, weights)
    for row in map(tuple, np.argwhere(np.isnan(outputs[0]))):
        # With one variance for each sample, most groups are often alike.
        alike = Counter(zip(*(array[row].tolist() for array in grouped), strict=True))
        p, v, w = (tuple(map(Fraction, column)) for column in zip(*alike, strict=True))
        p = tuple(share * count for share, count in zip(p, alike.values(), strict=True))
        yield row, Case(Fraction(samples[row]), p, v, Fraction(signal[row]), Given(w))

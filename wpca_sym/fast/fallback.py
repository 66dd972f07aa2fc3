"""The rows that the kernel cannot vouch for, solved by `precise` on their binary values."""

import math
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from flint import arb
from numpy.typing import NDArray

from wpca_sym.cases import Case
from wpca_sym.model import Model
from wpca_sym.precise import engine
from wpca_sym.results import OUTPUTS

Floats = NDArray[np.float64]
_BITS = 64


def settle_predictions(model: Model, weights: Floats, outputs: Floats) -> NDArray[np.bool_]:
    """Fill in the rows, and say which are above the threshold: a recovery can be too small for a float."""
    above = np.array(outputs[OUTPUTS.index("component_recovery")] > 0)
    for row, case in _uncertain_cases(model, weights, outputs):
        prediction = engine.predict(case, _BITS)
        outputs.T[row[::-1]] = [_nearest_float(getattr(prediction, name)) for name in OUTPUTS]
        above[row] = prediction.above_threshold
    return above


def settle_thresholds(model: Model, weights: Floats, outputs: Floats, *, optimal: bool) -> None:
    for row, case in _uncertain_cases(model, weights, outputs):
        threshold = engine.threshold(case._replace(optimal=optimal), _BITS)
        outputs.T[row[::-1]] = (
            _nearest_float(threshold.critical_signal_variance),
            _nearest_float(threshold.bulk_edge),
        )


def _uncertain_cases(
    model: Model, weights: Floats, outputs: Floats
) -> Iterator[tuple[tuple[int, ...], Case]]:
    samples, proportions, variances, signal = model.floats()
    samples, signal = (np.broadcast_to(array, weights.shape[:-1]) for array in (samples, signal))
    grouped = np.broadcast_arrays(proportions, variances, weights)
    for row in map(tuple, np.argwhere(np.isnan(outputs[0]))):
        # With one variance for each sample, most groups are often alike.
        alike = Counter(zip(*(array[row].tolist() for array in grouped), strict=True))
        p, v, w = (list(map(Fraction, column)) for column in zip(*alike, strict=True))
        p = [share * count for share, count in zip(p, alike.values(), strict=True)]
        yield row, Case(Fraction(samples[row]), p, v, Fraction(signal[row]), w)


def _nearest_float(ball: arb) -> float:
    mantissa, exponent = map(int, ball.mid().man_exp())
    try:
        # Python divides integers with one rounding, also into the subnormal range.
        return (mantissa << max(exponent, 0)) / (1 << max(-exponent, 0))
    except OverflowError:
        return math.inf

"""Predictions in float64, for one set or for millions.

Every output is within 1 ulp of the true value, taking the inputs and the returned weights as binary
values. Importing this module compiles the kernel, which takes seconds the first time on a machine.
"""

from typing import Any

from wpca_sym.fast.batches import run_kernel
from wpca_sym.model import Model
from wpca_sym.results import Prediction, Threshold

__all__ = ["predict", "threshold"]


def predict(model: Model, weights: Any, *, absolute_tolerance: float = 0.0) -> Prediction:
    """The prediction in floats, or in arrays for a batch.

    Args:
        model: one set of parameters, or a batch.
        weights: a weighting's name, or weights with groups along the last axis.
        absolute_tolerance: an absolute error to accept in the recoveries. Sets within about 1e-12 of
            the threshold otherwise go to `precise`, which is thousands of times slower. Where a true
            recovery is under the tolerance, `above_threshold` may be either.
    """
    outputs, weights, uncertain = run_kernel(model, weights, 5, absolute_tolerance)
    if uncertain:
        from wpca_sym.fast.fallback import settle_predictions

        above = settle_predictions(model, weights, outputs)
    else:
        above = outputs[2] > 0
    single = outputs.ndim == 1
    alpha, beta, component, score, eigenvalue = outputs.tolist() if single else outputs
    return Prediction(alpha, beta, component, score, eigenvalue, bool(above) if single else above, weights)


def threshold(model: Model, weights: Any) -> Threshold:
    """The critical signal variance and the bulk edge, for the weights that `predict` would use."""
    outputs, used, uncertain = run_kernel(model, weights, 2, 0.0)
    if uncertain:
        from wpca_sym.fast.fallback import settle_thresholds

        settle_thresholds(model, used, outputs, optimal=isinstance(weights, str) and weights == "optimal")
    critical_signal_variance, bulk_edge = outputs.tolist() if outputs.ndim == 1 else outputs
    return Threshold(critical_signal_variance, bulk_edge, used)

"""Predictions in float64, for one set or for millions.

Every output is within 1 ulp of the true value, taking the inputs and the returned weights as binary
values. Importing this module compiles the kernel, which takes seconds the first time on a machine.
"""

import numpy as np

from wpca_sym.fast.batches import run_kernel
from wpca_sym.model import Model
from wpca_sym.results import OUTPUTS, THRESHOLD_OUTPUTS, Prediction, Threshold
from wpca_sym.weights import Weights, read_weighting

__all__ = ["predict", "threshold"]

_RECOVERY = list(OUTPUTS).index("component_recovery")


def predict(model: Model, weights: Weights, *, absolute_tolerance: float = 0.0) -> Prediction:
    """The prediction in floats, or in arrays for a batch.

    Args:
        model: one set of parameters, or a batch.
        weights: a weighting's name, a function of the noise variance, or weights for the groups.
        absolute_tolerance: an absolute error to accept in the recoveries. Sets within about 1e-12 of
            the threshold otherwise go to `precise`, which is thousands of times slower. Where a true
            recovery is under the tolerance, `above_threshold` may be either.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=2)
    >>> predict(model, "uniform").component_recovery
    0.7
    """
    outputs, used, uncertain = run_kernel(model, weights, len(OUTPUTS), absolute_tolerance)
    above = outputs[_RECOVERY] > 0
    if uncertain:
        from wpca_sym.fast.fallback import settle_predictions

        above = np.array(above)
        settle_predictions(model, used, outputs, above)
    values = [*outputs.tolist(), bool(above), used] if outputs.ndim == 1 else [*outputs, above, used]
    return Prediction(*values)


def threshold(model: Model, weights: Weights) -> Threshold:
    """The critical signal variance and the bulk edge, for the weights that `predict` would use.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=2)
    >>> threshold(model.replace(samples_per_dimension=4), "uniform").bulk_edge
    2.25
    """
    outputs, used, uncertain = run_kernel(model, weights, len(THRESHOLD_OUTPUTS), 0.0)
    if uncertain:
        from wpca_sym.fast.fallback import settle_thresholds

        settle_thresholds(model, read_weighting(weights), used, outputs)
    values = [*(outputs.tolist() if outputs.ndim == 1 else outputs), used]
    return Threshold(*values)

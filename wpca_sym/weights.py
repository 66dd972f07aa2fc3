"""The `weights` argument: a named weighting, or one covariance weight for each group."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wpca_sym import formulas
from wpca_sym._support.arrays import first_index, locate, read_array
from wpca_sym._support.scalars import describe
from wpca_sym.model import Model, broadcast_rows, check_model

WEIGHTINGS = ("uniform", "inverse_variance", "optimal", "cleanest")

_COMPARISON_BITS = 4096


def read_weights(model: Model, weights: Any) -> tuple[str | NDArray[Any], tuple[int, ...]]:
    """The checked name or array, and the batch shape that it has together with the model."""
    weights, shape = read_weight_entries(model, weights)
    check_weighted(model, weights, shape)
    return weights, shape


def read_weight_entries(model: Model, weights: Any) -> tuple[str | NDArray[Any], tuple[int, ...]]:
    """The same, but a row may still put no weight on any group."""
    check_model(model)
    if isinstance(weights, str):
        if weights not in WEIGHTINGS:
            raise ValueError(
                f"weights: {describe(weights)} is not a known weighting; "
                f"use {', '.join(WEIGHTINGS)}, or one number for each group"
            )
        return weights, model.shape
    array = read_array(weights, "weights", grouped=True)
    model.check_groups(array, "weights")
    shape = model.shape if array.ndim == 1 else broadcast_rows(model=model.shape, weights=array.shape[:-1])
    return array, shape


def check_weighted(model: Model, weights: str | NDArray[Any], shape: tuple[int, ...]) -> None:
    if isinstance(weights, str) or weights.all():
        return
    unweighted = ~np.any((weights != 0) & (model.proportions != 0), axis=-1)
    if unweighted.any() and 0 not in shape:
        row = first_index(np.broadcast_to(unweighted, shape))
        listed = ", ".join(map(describe, np.broadcast_to(weights, (*shape, model.groups))[row][:10]))
        raise ValueError(f"{locate('weights', row)}: [{listed}] puts no weight on any non-empty group")


def relative_weights(
    name: str, proportions: Sequence[Any], noise_variances: Sequence[Any], signal_variance: Any
) -> list[Any]:
    """A named weighting in exact numbers, before it is scaled to Σ p w = 1. Symbols count as positive."""
    one, zero = Fraction(1), Fraction(0)
    if name == "uniform":
        return [one] * len(proportions)
    present = [v for p, v in zip(proportions, noise_variances, strict=True) if p != 0]
    if name == "cleanest" or zero in present:
        least = zero if zero in present else _least(present)
        return [
            one if p != 0 and _comparable(v - least) == 0 else zero
            for p, v in zip(proportions, noise_variances, strict=True)
        ]
    if name == "inverse_variance":
        return [formulas.inverse_variance_weight(v, one) if v != 0 else zero for v in noise_variances]
    # The reference cancels the factor λ + 1, which would clutter symbolic results.
    reference = signal_variance + 1
    return [
        formulas.optimal_weight(v, one, signal_variance) / reference if v != 0 else zero
        for v in noise_variances
    ]


def _least(variances: Sequence[Any]) -> Any:
    least = variances[0]
    try:
        for variance in variances:
            if _comparable(variance - least) < 0:
                least = variance
    except TypeError:
        raise ValueError(
            "weights: 'cleanest' needs the order of noise_variances, which their symbols or constants leave "
            "open; give weights of 0 and 1 instead"
        ) from None
    return least


def _comparable(difference: Any) -> Any:
    """A constant as a number of its sign. SymPy's == misses that (1 + √2)² is 3 + 2√2, and its < can err."""
    if not getattr(difference, "is_number", False) or difference.is_Rational:
        return difference
    from wpca_sym._algebra.balls import precision, to_ball

    with precision(_COMPARISON_BITS):
        if abs(ball := to_ball(difference)) > 0:
            return 1 if ball > 0 else -1
    return 0 if difference.equals(0) else difference

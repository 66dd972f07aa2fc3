"""The `weights` argument: a named weighting, a function of the noise variance, or a weight for each group."""

from typing import TypeAlias, TypeGuard

import numpy as np

from wpca_sym._support.arrays import Numbers, first_index, locate, read_array
from wpca_sym._support.scalars import describe, read_choice
from wpca_sym.model import Model, broadcast_rows, check_model
from wpca_sym.weights.function import OfVariance, WeightFunction
from wpca_sym.weights.rules import CLEANEST as CLEANEST
from wpca_sym.weights.rules import INVERSE_VARIANCE as INVERSE_VARIANCE
from wpca_sym.weights.rules import NAMED, Given, Weighting
from wpca_sym.weights.rules import OPTIMAL as OPTIMAL
from wpca_sym.weights.rules import UNIFORM as UNIFORM
from wpca_sym.weights.rules import WEIGHTINGS as WEIGHTINGS

Weights: TypeAlias = str | WeightFunction | Numbers | Weighting
"""A weighting's name, a function of the noise variance, or weights with groups along the last axis."""


def is_function(weights: object) -> TypeGuard[WeightFunction]:
    """A SymPy symbol can be called too, but it is one group's weight."""
    return callable(weights) and not getattr(weights, "is_Symbol", False)


def read_weighting(weights: Weights, name: str = "weights") -> Weighting:
    """What the user passed as the argument `name`, as an object."""
    if isinstance(weights, str):
        complaint = "is not a known weighting; use {}, or one number for each group"
        return NAMED[read_choice(weights, name, NAMED, complaint)]
    if isinstance(weights, Weighting):
        return weights
    if is_function(weights):
        rule = OfVariance(weights)
        rule.check()
        return rule
    return Given(read_array(weights, name, grouped=True))


def read_weights(model: Model, weights: Weights, *, check: bool = True) -> tuple[Weighting, tuple[int, ...]]:
    """The weighting, and the batch shape that it has together with the model.

    Without `check`, a row may still put no weight on any group.
    """
    check_model(model)
    weighting, shape = read_weighting(weights), model.shape
    if not isinstance(weighting, Given):
        return weighting, shape
    values = weighting.values
    model.check_groups(values, "weights")
    if values.ndim > 1:
        shape = broadcast_rows(model=shape, weights=values.shape[:-1])
    if check and not values.all() and 0 not in shape:
        unweighted = ~np.any((values != 0) & model.has_samples(), axis=-1)
        if unweighted.any():
            row = first_index(np.broadcast_to(unweighted, shape))
            listed = ", ".join(map(describe, np.broadcast_to(values, (*shape, model.groups))[row][:10]))
            raise ValueError(f"{locate('weights', row)}: [{listed}] puts no weight on any non-empty group")
    return weighting, shape

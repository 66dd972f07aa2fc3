"""How many samples reach a target recovery."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from wpca_sym import engines
from wpca_sym._support.arrays import as_floats
from wpca_sym._support.display import Result
from wpca_sym._support.scalars import as_exact
from wpca_sym.cases import single_case
from wpca_sym.model import Model, broadcast_rows
from wpca_sym.planning import common
from wpca_sym.planning.least_samples import least_samples
from wpca_sym.weights import Weights


@dataclass(frozen=True, repr=False, eq=False)
class SamplesNeeded(Result):
    """In a batch, the first three fields are arrays.

    Attributes:
        samples_per_dimension: the least c from which the target stays met, or infinity.
        samples: the same as a whole number of samples, if a dimension was given.
        reachable: whether any number of samples meets the target.
        advice: if not, why, and what would be enough.
    """

    samples_per_dimension: Any
    samples: Any
    reachable: Any
    advice: str


def samples_needed(
    model: Model, weights: Weights = "optimal", *, target: Any, dimension: Any = None
) -> SamplesNeeded:
    """The least samples per dimension from which the component recovery stays at or above `target`.

    The model's own samples per dimension are not used. A target of 0 asks for any recovery at all.
    """
    recovery, dimension = as_floats(common.read_target(target), "target"), common.read_dimension(dimension)
    model, weighting, shape = engines.read(model, weights)
    shape = broadcast_rows(model=shape, target=recovery.shape)
    needed, signal = least_samples(model, weighting, recovery, shape), model.floats()[-1]

    reachable = needed < np.inf
    reasons = [
        (common.NO_SIGNAL, signal == 0),
        (common.NEVER_PERFECT, recovery == 1),
        (common.TOO_WEAK, (signal > 0) & (recovery < 1)),
    ]
    advice = " ".join(reason for reason, applies in reasons if (applies & ~reachable).any())
    samples = None
    if dimension:
        with np.errstate(over="ignore"):
            samples = common.whole(
                common.round_up(needed * dimension, strictly=(recovery == 0) | (needed == 0))
            )
    if shape:
        return SamplesNeeded(needed, samples, reachable, advice)
    return SamplesNeeded(float(needed), samples, bool(reachable), advice)


def critical_samples(model: Model, weights: Weights = "optimal", *, target: Any = 0) -> list[Any]:
    """Every c at which the recovery equals `target`, exactly and in ascending order, for rational input.

    For the default target, these are the values of c at which the model is exactly on the threshold.
    """
    from wpca_sym.planning.crossings import crossings

    case, recovery = single_case(model, weights), as_exact(common.read_target(target))
    if not (isinstance(recovery, Fraction) and case.replace(samples_per_dimension=1).is_rational):
        raise TypeError("critical_samples takes one target, and a model and weights in rational numbers")
    return [crossing.to_sympy() for crossing in crossings(case, recovery)]

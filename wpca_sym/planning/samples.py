"""How many samples reach a target recovery."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from wpca_sym import engines
from wpca_sym._support.arrays import Floats, Numbers, as_floats
from wpca_sym._support.display import Result
from wpca_sym._support.scalars import Scalar, as_exact
from wpca_sym.cases import single_case
from wpca_sym.model import Model, broadcast_rows
from wpca_sym.planning import common
from wpca_sym.planning.least_samples import least_samples
from wpca_sym.planning.search import least_count
from wpca_sym.results import Value
from wpca_sym.weights import Weighting, Weights


@dataclass(frozen=True, repr=False, eq=False)
class SamplesNeeded(Result):
    """In a batch, all but the advice are arrays.

    Attributes:
        samples_per_dimension: the least c from which the target stays met, or infinity.
        samples: the same as a whole number of samples, if a dimension was given.
        reachable: whether any number of samples meets the target.
        advice: if not, why, and what would be enough.
        simulated: with a confidence, whether the answer lies beyond the formulas and so was simulated.
    """

    samples_per_dimension: Value
    samples: Value
    reachable: Value
    advice: str
    simulated: Value = None


def samples_needed(
    model: Model,
    weights: Weights = "optimal",
    *,
    target: Numbers,
    dimension: Scalar | None = None,
    confidence: Scalar | None = None,
    distribution: str = "gaussian",
    progress: Callable[[int, int], None] | None = None,
) -> SamplesNeeded:
    """The least samples per dimension from which the component recovery stays at or above `target`.

    The model's own samples per dimension are not used. A target of 0 asks for any recovery at all.
    A distribution has its quantiles at each size that is tried, at `dimension` or else at its own.

    Args:
        dimension: also answer in whole samples.
        confidence: the share of data sets of that dimension that must reach the target, from 0.5 to 0.999.
            Without it the limit must, which about half of them miss. With it, `signal_variance` lists the
            components of one data set, and a target of 0 asks that the component's own eigenvalue pass
            the cutoff of `detection`.
        distribution: "gaussian" or "complex_gaussian", for that share.
        progress: with a confidence, is told roughly how many steps are done, and of how many.

    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> samples_needed(model, target=0.9, dimension=1000).samples
    1638
    >>> samples_needed(model, target=0.9, dimension=1000, confidence=0.95).samples
    1834
    """
    recovery, size = as_floats(common.read_target(target), "target"), common.read_dimension(dimension)
    model, weighting, shape = engines.read(model, weights)
    shape = broadcast_rows(model=shape, target=recovery.shape)
    needed, signal = least_samples(model, weighting, recovery, shape), model.floats()[-1]
    if model.noise_distribution is not None:
        needed = _for_distribution(model, weighting, recovery, needed, size)
    samples = simulated = None
    if confidence is not None:
        counts, simulated = _with_confidence(
            model, weighting, recovery, needed, size, confidence, distribution, progress
        )
        needed, samples = counts / size, common.whole(counts)
    elif size:
        with np.errstate(over="ignore"):
            samples = common.whole(common.round_up(needed * size, strictly=(recovery == 0) | (needed == 0)))

    reachable = needed < np.inf
    reasons = [
        (common.NO_SIGNAL, signal == 0),
        (common.NEVER_PERFECT, recovery == 1),
        (common.TOO_WEAK, (signal > 0) & (recovery < 1)),
    ]
    advice = " ".join(reason for reason, applies in reasons if (applies & ~reachable).any())
    return SamplesNeeded(
        needed if shape else float(needed),
        samples,
        reachable if shape else bool(reachable),
        advice,
        simulated,
    )


def critical_samples(model: Model, weights: Weights = "optimal", *, target: Scalar = 0) -> list[Value]:
    """Every c at which the recovery equals `target`, exactly and in ascending order, for rational input.

    For the default target, these are the values of c at which the model is exactly on the threshold.

    >>> model = Model(samples_per_dimension=1, proportions=[1], noise_variances=[3], signal_variance=2)
    >>> critical_samples(model), critical_samples(model, target="1/2")
    ([9/4], [6])
    """
    from wpca_sym.planning.crossings import crossings

    case, recovery = single_case(model, weights), as_exact(common.read_target(target))
    if model.noise_distribution is not None:
        raise ValueError("a distribution has other groups at each c, so use samples_needed")
    if not (isinstance(recovery, Fraction) and case.replace(samples_per_dimension=1).is_rational):
        raise TypeError("critical_samples takes one target, and a model and weights in rational numbers")
    return [crossing.to_sympy() for crossing in crossings(case, recovery)]


def _for_distribution(
    model: Model, weighting: Weighting, targets: Floats, estimates: Floats, dimension: int | None
) -> Floats:
    """For each row, the c of the fewest samples that are enough with their own quantiles as variances."""
    ratio, _, _, signals = model.floats()
    size = dimension or model.groups / common.read_float(ratio, "samples_per_dimension")

    def surplus(signal: float, target: float, samples: int) -> float:
        sized = model.resized(dimension=size, samples_per_dimension=samples / size)
        sized, own, _ = engines.read(sized.replace(signal_variance=signal), weighting)
        return samples - size * float(least_samples(sized, own, np.array(target), ()))

    needed = estimates.copy()
    for row, (signal, target, estimate) in enumerate(np.broadcast(signals, targets, estimates)):
        if estimate < np.inf:
            start = int(estimate * size) + 1
            samples = least_count(partial(surplus, signal, target), start, 1)
            # Half a sample less rounds up to the same number, whether or not the target must be passed.
            needed.flat[row] = max(samples - 0.5, samples - surplus(signal, target, int(samples))) / size
    return needed


def _with_confidence(
    model: Model,
    weighting: Weighting,
    targets: Floats,
    in_the_limit: Floats,
    dimension: int | None,
    confidence: Scalar,
    distribution: str,
    progress: Callable[[int, int], None] | None,
) -> tuple[Any, Any]:
    """The whole samples for each row, as floats, and whether each was simulated."""
    from wpca_sym.finite import prediction
    from wpca_sym.planning.confidence import Goal
    from wpca_sym.simulation.design import read_sweep

    share = common.read_share(confidence, "confidence", 0.5, 0.999)
    if dimension is None:
        raise ValueError(
            "confidence needs a dimension, since the scatter between data sets depends on their size"
        )
    if read_sweep(prediction.read_model(model), weighting)[1]:
        raise ValueError("weights: with a confidence, give one weighting and not a batch of them")
    components = np.arange(np.size(model.signal_variance)).reshape(model.shape)
    prediction.read_parts(distribution)
    size = prediction.read_dimension(dimension, components.size)
    counts, simulated = np.empty(in_the_limit.shape), np.empty(in_the_limit.shape, bool)

    def report(row: int, share_done: float) -> None:
        if progress:
            progress(int(100 * (row + share_done)), 100 * counts.size)

    for row, (place, target, ratio) in enumerate(np.broadcast(components, targets, in_the_limit)):
        goal = Goal(
            model, weighting, int(place), float(target), share, size, distribution, partial(report, row)
        )
        counts.flat[row], simulated.flat[row] = goal.least_samples(float(ratio) * size)
        report(row, 1)
    return counts, simulated if simulated.ndim else bool(simulated)

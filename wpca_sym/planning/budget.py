"""Which sources to buy from: the best purchase for a budget, and the cheapest for a target."""

import decimal
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import Numbers
from wpca_sym._support.display import Result
from wpca_sym._support.scalars import Scalar
from wpca_sym.planning import common, knapsack
from wpca_sym.planning.common import Floats
from wpca_sym.planning.market import Market

# Any amount of noise-free samples gives a recovery of 1, so there is no least one. This stands for it.
_ANY_AMOUNT = 1e-30
# This stands for their infinite value, in sums that must stay finite.
_BOUNDLESS_VALUE = 1e100
# The signal in so few samples scatters by nearly half its size, which the limit leaves out.
_HANDFUL = 10
_HARMLESS_DROP = 0.01
# A value or a price that overflows is beyond all others, and infinity ranks it rightly.
_quietly = np.errstate(all="ignore")


@dataclass(frozen=True, repr=False, eq=False)
class Purchase(Result):
    """Samples bought from each source, to be weighted optimally.

    Attributes:
        samples_per_dimension: the amount from each source.
        samples: the same as whole numbers of samples, if a dimension was given.
        cost: the sum of costs × samples per dimension.
        component_recovery: the recovery of this purchase, in the large-data limit.
        weights: its optimal weights, which are 0 for sources that it does not use.
        enough: whether it is above the threshold, for `allocate`, or meets the target, for `cheapest`.
        advice: if not, why, and what would be enough. It also warns of a purchase too small for the limit.
    """

    samples_per_dimension: Floats
    samples: NDArray[np.int64] | None
    cost: float
    component_recovery: float
    weights: Floats
    enough: bool
    advice: str


@_quietly
def allocate(
    *,
    signal_variance: Scalar,
    noise_variances: Numbers,
    costs: Numbers,
    budget: Scalar,
    available: Numbers | None = None,
    dimension: Scalar | None = None,
) -> Purchase:
    """The purchase with the highest component recovery that the budget allows.

    Args:
        signal_variance: the component's variance.
        noise_variances: each source's noise variance.
        costs: each source's price for one sample.
        budget: the money to spend, per dimension.
        available: each source's most samples per dimension. None, for all or for one, is no limit.
        dimension: buy whole samples for data of this dimension.

    >>> market = dict(signal_variance=10, noise_variances=[2, 1], costs=[1, 4], available=[2, 1])
    >>> allocate(**market, budget=4.5).samples_per_dimension.tolist()
    [2.0, 0.625]
    """
    market = Market.read(signal_variance, noise_variances, costs, available, dimension)
    budget = common.read_float(budget, "budget")
    if (endless := (market.costs == 0) & (market.available == np.inf)).any():
        raise ValueError(f"costs: source {np.argmax(endless)} is free, so it needs a limit in available")

    amounts, recovery = _dinkelbach(market, partial(_spend, market, budget), 0.0)
    if market.dimension:
        amounts, _ = _dinkelbach(market, partial(_spend_on_whole_samples, market, budget), recovery)
    purchase = _purchase(market, amounts, advice="")
    if purchase.component_recovery > 0:
        return _checked_for_size(market, purchase, 0.0)
    least, obstacle = _cheapest(market, 0.0)
    enough = (
        "positive budget" if least.max() == _ANY_AMOUNT else f"budget above {_at_least(market.cost(least))}"
    )
    advice = obstacle or f"This budget is too small to cross the threshold. Any {enough} would do."
    return replace(purchase, enough=False, advice=advice)


@_quietly
def cheapest(
    *,
    signal_variance: Scalar,
    noise_variances: Numbers,
    costs: Numbers,
    target: Scalar,
    available: Numbers | None = None,
    dimension: Scalar | None = None,
) -> Purchase:
    """The cheapest purchase whose component recovery is `target`. The arguments are those of `allocate`.

    A target of 0 gives the purchase on the threshold. If the target is out of reach, nothing is bought.
    A purchase that rests on a handful of samples is not `enough` if their scatter could lose the target.

    >>> market = dict(signal_variance=10, noise_variances=[2, 1], costs=[1, 4], available=[2, 1])
    >>> cheapest(**market, target=0.9, dimension=100).samples.tolist()
    [198, 10]
    """
    market = Market.read(signal_variance, noise_variances, costs, available, dimension)
    recovery = common.read_float(common.read_target(target), "target")
    amounts, advice = _cheapest(market, recovery)
    return _checked_for_size(market, _purchase(market, amounts, advice=advice), recovery)


def _checked_for_size(market: Market, purchase: Purchase, target: float) -> Purchase:
    """Where a handful of samples carries the recovery, try the signal that one data set in 20 falls below."""
    limit, amounts = purchase.component_recovery, purchase.samples_per_dimension
    if market.dimension is None or not 0 < limit < 1:
        return purchase
    # Kish's effective sample size, with each sample's share of the value as its weight.
    counts, values = amounts[amounts > 0] * market.dimension, market.values(limit)[amounts > 0]
    shares = values / (counts @ values)
    effective = 1 / (counts @ shares**2)
    if not effective < _HANDFUL:
        return purchase
    from scipy.special import chdtri

    weak_signal = market.signal_variance * chdtri(effective, 0.95) / effective
    unlucky, _ = replace(market, signal_variance=weak_signal).predict(amounts)
    if limit - unlucky <= _HARMLESS_DROP:
        return purchase
    advice = (
        f"This purchase rests on a handful of samples, "
        f"too few to trust its large-data recovery of {limit:.6g}. "
        "Find how many you need with a confidence, in samples_needed or `wpca-sym plan samples`."
    )
    return replace(purchase, enough=bool(unlucky >= target), advice=advice)


def _dinkelbach(market: Market, best_for: Callable[[float], Floats], start: float) -> tuple[Floats, float]:
    """Dinkelbach's method: the best purchase for the last recovery has a higher one, until it is the best."""
    amounts, recovery, better = np.zeros(0), -1.0, best_for(start)
    while (improved := market.predict(better)[0]) > recovery:
        amounts, recovery, better = better, improved, best_for(improved)
    return amounts, recovery


def _spend(market: Market, budget: float, recovery: float) -> Floats:
    return _completed(market, market.fill(market.ranking(recovery), market.costs, budget))


def _spend_on_whole_samples(market: Market, budget: float, recovery: float) -> Floats:
    dimension, amounts = market.dimension or 1, np.zeros(len(market.costs))
    paid = market.ranking(recovery)
    paid = paid[market.costs[paid] > 0]
    samples = knapsack.pack(
        np.minimum(market.values(min(recovery, common.BELOW_ONE))[paid], _BOUNDLESS_VALUE),
        market.costs[paid],
        np.rint(market.available[paid] * dimension),
        budget * dimension * (1 + common.ROUNDING),
    )
    amounts[paid] = samples / dimension
    return _completed(market, amounts)


def _completed(market: Market, amounts: Floats) -> Floats:
    """Add the free samples. Beside noise-free samples, the others would get no weight."""
    if not np.isfinite(amounts).all():
        raise ValueError("budget: it buys more samples than a float can count; check the costs")
    amounts = np.where(market.costs == 0, market.available, amounts)
    return np.where(market.noise_free, amounts, 0) if amounts[market.noise_free].any() else amounts


def _cheapest(market: Market, target: float) -> tuple[Floats, str]:
    """The amounts, or else none and the reason."""
    nothing = np.zeros(len(market.costs))
    if market.signal_variance == 0:
        return nothing, common.NO_SIGNAL
    if target == 1 and not market.noise_free.any():
        return nothing, common.NEVER_PERFECT
    values, order = market.values(target), market.ranking(target)
    order = order[values[order] > 0]
    # The threshold must be passed, and any other target only met.
    needed = 1 + (common.ROUNDING if target == 0 else -common.ROUNDING)
    if (on_offer := float(values[order] @ market.available[order])) < needed:
        return nothing, _shortage(market, on_offer)
    amounts = nothing
    if dimension := market.dimension:
        limits = np.rint(market.available[order] * dimension)
        amounts[order] = knapsack.cover(market.costs[order], values[order], limits, needed * dimension)
        amounts /= dimension
    elif (boundless := order[values[order] == np.inf]).size:
        amounts[boundless[np.argmin(market.costs[boundless])]] = _ANY_AMOUNT
    else:
        amounts = market.fill(order, values, 1)
    return amounts, ""


def _shortage(market: Market, value_on_offer: float) -> str:
    if value_on_offer == 0:
        return (
            common.TOO_WEAK
            if market.available.any()
            else "No source has a sample on offer. Raise the limits."
        )
    best, _ = market.predict(np.where(market.available < np.inf, market.available, 0))
    reached = f"give a recovery of only {best:.6g}" if best else "are not above the threshold"
    factor = _at_least(1 / value_on_offer)
    return f"All available samples together {reached}. Over {factor} times as many of each would do."


def _at_least(number: float) -> str:
    """Six digits, rounded up so that the advice holds as it is printed."""
    digits = decimal.Context(prec=6, rounding=decimal.ROUND_CEILING).create_decimal(f"{number:.14g}")
    return f"{float(digits):.6g}"


def _purchase(market: Market, amounts: Floats, *, advice: str) -> Purchase:
    samples = None if market.dimension is None else common.whole(np.rint(amounts * market.dimension))
    recovery, weights = market.predict(amounts)
    return Purchase(amounts, samples, market.cost(amounts), recovery, weights, not advice, advice)

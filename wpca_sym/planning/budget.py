"""Which sources to buy from: the best purchase for a budget, and the cheapest for a target."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wpca_sym.planning import common
from wpca_sym.planning.common import Floats
from wpca_sym.planning.market import Market
from wpca_sym.results import Result

# Any amount of noise-free samples gives a recovery of 1, so there is no least one. This stands for it.
_ANY_AMOUNT = 1e-30


@dataclass(frozen=True, repr=False, eq=False)
class Purchase(Result):
    """Samples bought from each source, to be weighted optimally.

    Attributes:
        samples_per_dimension: the amount from each source.
        samples: the same as whole numbers of samples, if a dimension was given.
        cost: the sum of costs × samples per dimension.
        component_recovery: the recovery of this purchase.
        weights: its optimal weights, which are 0 for sources that it does not use.
        enough: whether it is above the threshold, for `allocate`, or meets the target, for `cheapest`.
        advice: if not, why, and what would be enough.
    """

    samples_per_dimension: Floats
    samples: Any
    cost: float
    component_recovery: float
    weights: Floats
    enough: bool
    advice: str


def allocate(
    *,
    signal_variance: Any,
    noise_variances: Any,
    costs: Any,
    budget: Any,
    available: Any = None,
    dimension: Any = None,
) -> Purchase:
    """The purchase with the highest component recovery that the budget allows.

    Args:
        signal_variance: the component's variance.
        noise_variances: each source's noise variance.
        costs: each source's price for one sample.
        budget: the money to spend, per dimension.
        available: each source's most samples per dimension. None, for all or for one, is no limit.
        dimension: buy whole samples for data of this dimension.
    """
    market = Market.read(signal_variance, noise_variances, costs, available, dimension)
    budget = common.read_float(budget, "budget")
    if (endless := (market.costs == 0) & (market.available == np.inf)).any():
        raise ValueError(f"costs: source {np.argmax(endless)} is free, so it needs a limit in available")

    # Dinkelbach's method: the best purchase for the last recovery has a higher one, until it is the best.
    recovery, improved = -1.0, 0.0
    while improved > recovery:
        recovery = improved
        amounts = _spend(market, budget, recovery)
        improved, _ = market.predict(amounts)

    if market.dimension:
        amounts = _in_whole_samples(market, amounts, budget, market.ranking(recovery))
    purchase = _purchase(market, amounts, advice="")
    if purchase.component_recovery > 0:
        return purchase
    least = _cheapest(market, 0.0)
    enough = (
        "positive budget"
        if least.samples_per_dimension.max() == _ANY_AMOUNT
        else f"budget above {least.cost:.6g}"
    )
    advice = least.advice or f"This budget is too small to cross the threshold. Any {enough} would do."
    return replace(purchase, enough=False, advice=advice)


def cheapest(
    *,
    signal_variance: Any,
    noise_variances: Any,
    costs: Any,
    target: Any,
    available: Any = None,
    dimension: Any = None,
) -> Purchase:
    """The cheapest purchase whose component recovery is `target`. The arguments are those of `allocate`.

    A target of 0 gives the purchase on the threshold. If the target is out of reach, nothing is bought.
    """
    market = Market.read(signal_variance, noise_variances, costs, available, dimension)
    return _cheapest(market, common.read_float(common.read_target(target), "target"))


def _spend(market: Market, budget: float, recovery: float) -> Floats:
    amounts = market.fill(market.ranking(recovery), market.costs, budget)
    amounts = np.where(market.costs == 0, market.available, amounts)
    # Beside noise-free samples, the others would get no weight.
    return np.where(market.noise_free, amounts, 0) if amounts[market.noise_free].any() else amounts


def _in_whole_samples(market: Market, amounts: Floats, budget: float, order: Any) -> Floats:
    """Round down, then spend the change on whatever it still buys."""
    dimension = market.dimension or 1
    samples = common.round_down(amounts * dimension)
    change = budget * dimension * (1 + common.ROUNDING) - samples @ market.costs
    for source in order[market.costs[order] > 0]:
        if samples[market.noise_free].any():
            break
        more = min(
            change // market.costs[source], np.rint(market.available[source] * dimension) - samples[source]
        )
        samples[source] += max(more, 0)
        change -= max(more, 0) * market.costs[source]
    return samples / dimension


def _cheapest(market: Market, target: float) -> Purchase:
    nothing = np.zeros(len(market.costs))
    if market.signal_variance == 0:
        return _purchase(market, nothing, advice=common.NO_SIGNAL)
    if market.noise_free.any():
        amounts = nothing
        amounts[np.argmin(np.where(market.noise_free, market.costs, np.inf))] = _ANY_AMOUNT
    elif target == 1:
        return _purchase(market, nothing, advice=common.NEVER_PERFECT)
    else:
        values, order = market.values(target), market.ranking(target)
        order = order[values[order] > 0]
        on_offer = float(values[order] @ market.available[order])
        if on_offer < 1 + (common.ROUNDING if target == 0 else -common.ROUNDING):
            return _purchase(market, nothing, advice=_shortage(market, on_offer))
        amounts = market.fill(order, values, 1)
    if market.dimension:
        amounts = _rounded_up(market, amounts, target)
    return _purchase(market, amounts, advice="")


def _rounded_up(market: Market, amounts: Floats, target: float) -> Floats:
    dimension = market.dimension or 1
    samples = common.round_up(amounts * dimension, strictly=False)
    if (
        target == 0
        and not market.noise_free.any()
        and np.allclose(samples, amounts * dimension, common.ROUNDING, 0)
    ):
        # These samples are exactly on the threshold, so one more is needed.
        order = market.ranking(0)
        samples[order[samples[order] < np.rint(market.available[order] * dimension)][0]] += 1
    return samples / dimension


def _shortage(market: Market, value_on_offer: float) -> str:
    if value_on_offer == 0:
        return "No source has useful samples available. Raise the limits."
    best, _ = market.predict(np.where(market.available < np.inf, market.available, 0))
    reached = f"give a recovery of only {best:.6g}" if best else "are not above the threshold"
    factor = 1 / value_on_offer
    return f"All available samples together {reached}. Over {factor:.6g} times as many of each would do."


def _purchase(market: Market, amounts: Floats, *, advice: str) -> Purchase:
    samples = None if market.dimension is None else common.whole(np.rint(amounts * market.dimension))
    recovery, weights = market.predict(amounts)
    return Purchase(amounts, samples, float(amounts @ market.costs), recovery, weights, not advice, advice)

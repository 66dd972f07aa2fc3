"""Find the number of samples at which a stated share of simulated data sets succeeds, in few trials.

Each size is simulated only until a likelihood-ratio test tells its share from the stated one, so that a size
far from the answer costs one small batch. The normal quantile of the share is nearly straight in log n, and
false position on that line picks the next size. The search ends at a size whose share is too close to tell.
That size gets all its trials, and one last step along the line gives the answer.
"""

import math
from collections.abc import Callable, Iterator
from statistics import NormalDist

from wpca_sym.planning.search import bracket

Tallies = Iterator[tuple[float, int, int]]
"""After each batch at one size: the share of successes so far, the trials so far, and the most to come to."""

_DECISIVE = 4.5  # the log of a likelihood ratio, here that of three standard errors
_STRAIGHT = 1.5  # over this factor in samples, the line can be trusted
_MARGIN = 0.3  # keeps false position from creeping where a group gains a sample and the share jumps


def least_simulated_count(
    tallies: Callable[[int], Tallies], confidence: float, start: int, fewest: int
) -> float:
    known: dict[int, float] = {}
    too_close: set[int] = set()

    def surplus(samples: int) -> float:
        if samples not in known:
            known[samples], is_clear = _test(tallies(samples), confidence)
            if not is_clear:
                too_close.add(samples)
        return known[samples]

    low, high = bracket(surplus, start, fewest)
    if high is None:
        return math.inf
    while high - low > 1:
        fraction = surplus(low) / (surplus(low) - surplus(high))
        if too_close & {low, high} and high <= _STRAIGHT * low:
            return min(math.ceil(low * (high / low) ** fraction), high)
        fraction = min(max(fraction, _MARGIN), 1 - _MARGIN)
        middle = min(max(round(low * (high / low) ** fraction), low + 1), high - 1)
        low, high = (low, middle) if surplus(middle) >= 0 else (middle, high)
    return high


def _test(tallies: Tallies, confidence: float) -> tuple[float, bool]:
    """The share's excess over the confidence, in normal quantiles, and whether half the trials showed it."""
    for share, trials, most in tallies:
        # A fraction of a trial keeps the logarithms finite, and 1,000 successes in 1,000 above 0.999.
        share = min(max(share, 0.5 / trials), 1 - 0.5 / trials)
        divergence = share * math.log(share / confidence)
        divergence += (1 - share) * math.log((1 - share) / (1 - confidence))
        is_clear = trials * divergence > _DECISIVE and trials <= most / 2
        if is_clear:
            break
    return NormalDist().inv_cdf(share) - NormalDist().inv_cdf(confidence), is_clear

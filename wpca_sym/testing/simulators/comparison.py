"""Compare two sets of trials by the Kolmogorov–Smirnov test, whose false-alarm rate holds for any law."""

import numpy as np

from wpca_sym._support.arrays import Floats

POWER = 0.9
_NORMAL_QUANTILE = 1.2816  # of POWER


def chance(got: Floats, expected: Floats) -> float:
    """The probability that two samples from one law differ as much as these."""
    from scipy.stats import ks_2samp

    return float(ks_2samp(got, expected, method="exact").pvalue)


def least_shift(expected: Floats, trials: int, level: float) -> float:
    """About the smallest shift of so many trials that a test at this level sees with probability POWER."""
    scale = np.sqrt(1 / trials + 1 / len(expected))
    # Smirnov's critical distance, and the scatter of the distance at the median.
    distance = scale * (np.sqrt(np.log(2 / level) / 2) + _NORMAL_QUANTILE / 2)
    ordered, steps = np.sort(expected), int(np.ceil(distance * len(expected)))
    return float((ordered[steps:] - ordered[:-steps]).min())

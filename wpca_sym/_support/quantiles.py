"""Read a SciPy distribution of noise variances."""

from typing import Any, Protocol, TypeAlias

import numpy as np

from wpca_sym._support.arrays import Floats, first_index
from wpca_sym._support.scalars import describe


class _Frozen(Protocol):
    def ppf(self, shares: Any, /) -> Any: ...


class _RandomVariable(Protocol):
    def icdf(self, shares: Any, /) -> Any: ...


Distribution: TypeAlias = _Frozen | _RandomVariable
"""A distribution of either of SciPy's kinds."""


def read_quantiles(distribution: Distribution, shares: Floats) -> Floats:
    quantile: Any = getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None)
    try:
        is_single = np.ndim(quantile(0.5)) == 0
    except TypeError:
        is_single = False
    if not is_single:
        raise TypeError(
            f"noise_variance: {describe(distribution)} is not one SciPy distribution with its parameters "
            "set, such as scipy.stats.lognorm(1)"
        )
    variances = np.asarray(quantile(shares), dtype=float)
    if not (is_valid := (variances >= 0) & (variances < np.inf)).all():
        (sample,) = first_index(~is_valid)
        raise ValueError(
            f"noise_variance: the distribution's {shares[sample]:g} quantile is {variances[sample]:g}, "
            "which is no variance; check its parameters"
        )
    return variances


def draw_variances(distribution: Distribution, samples: int, rng: np.random.Generator) -> Floats:
    """Independent draws in ascending order, which is that of a model's quantiles."""
    return read_quantiles(distribution, np.sort(rng.random(samples)))


def fingerprint(distribution: Distribution | None) -> list[float] | None:
    """Quantiles from tail to tail, by which to compare distributions. SciPy compares them by identity."""
    shares = 1 / (1 + np.exp(np.linspace(-18, 18, 145)))
    return None if distribution is None else read_quantiles(distribution, shares).tolist()

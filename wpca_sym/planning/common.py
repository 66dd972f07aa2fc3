"""What the planning questions share: their arguments, and the worth of a sample under optimal weights."""

from typing import Any

import numpy as np

from wpca_sym import formulas
from wpca_sym._support.arrays import Floats as Floats
from wpca_sym._support.arrays import as_floats, as_printed, first_index, locate, read_numbers
from wpca_sym._support.scalars import describe, read_whole

ROUNDING = 1e-14
"""Amounts that differ by this share are the same amount, so that 0.1 × 30 is 3 whole samples."""

BELOW_ONE = 1 - 2**-53
"""The highest recovery for ranking sources: their values share the factor 1 − R, which must not be 0."""

FALSE_ALARM = 0.01
"""How often noise alone may pass for a component."""

NO_SIGNAL = "Without a signal nothing can be recovered. Any positive signal variance would do."
TOO_WEAK = "So weak a signal needs more samples than a float can count. Check the units of the variances."
NEVER_PERFECT = (
    "Noisy samples never give a recovery of 1. Any lower target, or noise-free samples alone, would do."
)


def read_floats(value: Any, name: str) -> Floats:
    return as_floats(as_printed(read_numbers(value, name)), name)


def read_float(value: Any, name: str) -> float:
    array = read_floats(value, name)
    if array.ndim:
        raise ValueError(f"{name} must be one number, not an array of shape {array.shape}")
    return float(array)


def read_share(value: Any, name: str, least: float, most: float) -> float:
    if not least <= (share := read_float(value, name)) <= most:
        raise ValueError(
            f"{name}: {share:g} is not from {least:g} to {most:g}; give a share, not a percentage"
        )
    return share


def read_target(value: Any) -> Any:
    """The target as it was given, so that the exact engine can read it exactly."""
    target = as_printed(read_numbers(value, "target"))
    if (too_high := as_floats(target, "target") > 1).any():
        row = first_index(too_high)
        raise ValueError(
            f"{locate('target', row)}: {describe(np.asarray(target)[row])} is above 1; "
            "a recovery is a squared cosine, so 90% is 0.9"
        )
    return target


def read_dimension(value: Any) -> int | None:
    return None if value is None else read_whole(value, "dimension", 1, 1e300)


def round_down(samples: Any) -> Any:
    return np.floor(samples + np.minimum(samples * ROUNDING, 0.5))


def round_up(samples: Any, *, strictly: Any) -> Any:
    """The least whole number that is enough. `strictly` says that the amount itself is not."""
    return np.where(strictly, round_down(samples) + 1, np.ceil(samples - np.minimum(samples * ROUNDING, 0.5)))


def whole(samples: Any) -> Any:
    """Rounded floats as integers. Infinity becomes None, and an array that has it stays floats."""
    if not np.ndim(samples):
        return int(samples) if samples < np.inf else None
    return samples.astype(np.int64) if samples.max(initial=0) < 2**63 else samples


def sample_values(noise_variances: Any, signal_variance: Any, recovery: Any) -> Floats:
    """`formulas.sample_value` in floats. With any signal, a noise-free sample's value is infinite."""
    with np.errstate(all="ignore"):
        values = formulas.sample_value(np.divide(noise_variances, signal_variance), recovery)
    return np.where(signal_variance == 0, 0, np.where(noise_variances == 0, np.inf, values))

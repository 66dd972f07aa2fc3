"""Turn chosen integers into numbers, so that Hypothesis and a seeded generator build the same regions.

Integers nearer to 0 give numbers that are rounder and nearer to 1. That is how cases shrink.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import Floats
from wpca_sym.testing.inputs.batches import FLOAT64
from wpca_sym.weights import Weighting

Choose = Callable[[int, int, bool], NDArray[np.int64]]
"""Given (low, high, grouped), integers from low to high, in one column or in one for each group."""

Bound = Fraction | int | str
Range = tuple[Fraction, Fraction]

_FLOAT_DIGITS = np.array([1, 2, 3, 6, 15])
_RATIONAL_DIGITS = np.array([1, 2, 3])
_SHARE_DIGITS = 4
# 10^0.17 rounds to 1 and to 1.5. From 0, a number that must differ from 1 would shrink to 1.00023.
_FIRST_STEP = 0.17

_fractions: Callable[..., Floats] = np.frompyfunc(Fraction, 1, 1)


@dataclass(frozen=True)
class ModelOptions:
    """What code for the limits can take. Without a weighting, the weights are drawn."""

    bounds: Mapping[str, Range] = field(default_factory=dict)
    weighting: Weighting | None = None
    dtype: np.dtype[np.floating] = FLOAT64
    rational: bool = False


@dataclass(frozen=True)
class Draw:
    """A source of arrays of floats, or of Fractions, for cases with the same number of groups."""

    choose: Choose
    groups: int
    options: ModelOptions

    def decades(self, double: int, single: int) -> int:
        """The exponent that suits the precision."""
        return double if self.options.dtype == FLOAT64 else single

    def integer(self, low: int, high: int, *, grouped: bool = False) -> NDArray[np.int64]:
        return self.choose(low, high, grouped)

    def one_group(self) -> NDArray[np.bool_]:
        """A mask that picks one group in each case."""
        return np.arange(self.groups) == self.integer(0, 7, grouped=True).argmax(axis=1, keepdims=True)

    def some_groups(self) -> NDArray[np.bool_]:
        """A mask that picks at least one group in each case, and leaves out at least one."""
        first = self.one_group()
        return (first | (self.integer(0, 2, grouped=True) == 2)) & ~np.roll(first, 1, axis=1)

    def parameter(self, name: str, low: Bound, high: Bound, *, grouped: bool = False) -> Floats:
        """Like `number`, but the user's bounds on this parameter come first."""
        return self.number(*self.options.bounds.get(name, (low, high)), grouped=grouped)

    def number(self, low: Bound, high: Bound, *, grouped: bool = False) -> Floats:
        """Decimals whose exponents are spread evenly between positive bounds."""
        start, stop = math.log10(float(low)), math.log10(float(high))
        lengths = _RATIONAL_DIGITS if self.options.rational else _FLOAT_DIGITS
        digits = lengths[self.integer(0, len(lengths) - 1, grouped=grouped)]
        decade = self.integer(math.floor(start), max(math.floor(start), math.ceil(stop) - 1), grouped=grouped)
        # Hypothesis favours the small end of a long range, so a short one sets the leading digit.
        coarse, fine = self.integer(0, 9, grouped=grouped), self.integer(0, 999, grouped=grouped)
        step = (_FIRST_STEP + coarse / 10 + fine / 10_000) % 1
        bottom, top = np.maximum(decade, start), np.minimum(decade + 1, stop)
        numbers = self.rounded(10 ** (bottom + step * (top - bottom)), digits)
        limits = np.array([Fraction(low), Fraction(high)], numbers.dtype)
        return np.clip(numbers, limits[0], limits[1])

    def shares(self, sizes: Floats) -> Floats:
        """Proportions for groups of about these sizes. As floats they are short decimals that sum to 1."""
        shares = sizes / sizes.sum(axis=1, keepdims=True)
        if self.options.rational:
            return shares
        largest = np.arange(self.groups) == shares.argmax(axis=1, keepdims=True)
        others = self.rounded(np.where(shares > 0, shares, 1), _SHARE_DIGITS) * (shares > 0) * ~largest
        return np.where(largest, np.round(1 - others.sum(axis=1, keepdims=True), 14), others)

    def rounded(self, values: Floats, digits: NDArray[np.int64] | int) -> Floats:
        """Positive floats to so many significant digits."""
        exponent = np.floor(np.log10(values)).astype(np.int64) + 1 - digits
        return self.shifted(self.exactly(np.rint(values / 10.0**exponent)), exponent)

    def shifted(self, numbers: Floats, exponent: NDArray[np.int64]) -> Floats:
        """Numbers times a power of ten. Dividing keeps 3/10 at 0.3, which 3 × 0.1 is not."""
        size = abs(exponent)
        power = _fractions(10 ** size.astype(object)) if self.options.rational else 10.0**size
        return np.where(exponent < 0, numbers / power, numbers * power)

    def exactly(self, values: NDArray[np.number]) -> Floats:
        floats = values.astype(np.float64)
        return _fractions(floats) if self.options.rational else floats

"""Tell from the numbers themselves that digits were lost in computing or in saving them."""

from collections.abc import Sequence
from decimal import Decimal
from statistics import median_low

import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym.results import ALL_OUTPUTS
from wpca_sym.testing.inputs.batches import FLOAT64, INPUTS
from wpca_sym.testing.inputs.regions import DEFINITIONS
from wpca_sym.testing.limits.answers import Answers
from wpca_sym.testing.limits.judgement import Judged

_ADVICE = "write every number with 17 significant digits, as %.17g does"
_ENOUGH_NUMBERS = 6
_SAMPLED = 60
_FEW_DIGITS = range(3, 13)
_FEW_DECIMALS = range(3, 16)
# pandas switches to exponents below this.
_LEAST_FIXED = 1e-15
_OCTAVE = (
    "numbers were spoilt in saving, as by Octave's jsonencode, which writes those under 2.2e-16 as 0 and "
    f"those over 9.2e18 as -9223372036854775808; {_ADVICE}"
)


def spoilt_in_saving(batches: Sequence[Answers], failed: Sequence[np.ndarray], tolerance: float) -> str:
    """A writer that harms very small or very large numbers harms the inputs too, so this needs no truth."""
    results = [got for each in batches for name, got in each.got.items() if name in ALL_OUTPUTS]
    suspects = np.concatenate(
        [
            array[rows].ravel()
            for each, rows in zip(batches, failed, strict=True)
            for array in (*each.batch.arrays, *each.got.values())
        ]
    )
    if (suspects == -(2.0**63)).any():
        return _OCTAVE
    lost_inputs = any(_has_lost_inputs(each)[rows].any() for each, rows in zip(batches, failed, strict=True))
    decimals = _decimal_places(np.concatenate([np.empty(0), *results]))
    if decimals and (lost_inputs or suspects[suspects > 0].min(initial=np.inf) * tolerance < 10.0**-decimals):
        writer = ", as by pandas' to_json, which keeps 10 by default and 15 at most" if decimals >= 10 else ""
        return f"numbers were rounded to {decimals} decimal places{writer}; {_ADVICE}"
    return _OCTAVE if lost_inputs else ""


def too_few_digits(parts: Sequence[Judged]) -> str:
    """A message if the failed results look rounded, flushed to zero or single-precision, and else empty."""
    scores = [score for part in parts for name, score in part.scores.items() if name in ALL_OUTPUTS]
    got = np.concatenate([np.empty(0), *(score.got[score.failed] for score in scores)])
    true = np.concatenate([np.empty(0), *(score.expected[score.failed] for score in scores)])
    flushed_to_zero = len(got) and ((got == 0) & (true < np.finfo(FLOAT64).eps)).all()
    if flushed_to_zero and parts[0].answers.lines is not None:  # only a file has lines
        return _OCTAVE
    pairs = zip(got[:_SAMPLED].tolist(), true[:_SAMPLED].tolist(), strict=True)
    telling = [(x, y) for x, y in pairs if x and np.isfinite(x) and _digits(y) > _FEW_DIGITS[-1]]
    if len({x for x, _ in telling}) < _ENOUGH_NUMBERS:  # a clamp also gives a short number, but only one
        return ""
    digits = median_low(_digits(x) for x, _ in telling)
    if digits in _FEW_DIGITS:
        return (
            f"the results were saved with only about {digits} significant digits; "
            f"{_ADVICE}, or choose a larger tolerance"
        )
    is_single = all(float(np.float32(x)) == x and abs(x - y) < 0.01 * y for x, y in telling)
    if is_single and parts[0].answers.batch.dtype == FLOAT64:
        return "the results are single-precision floats; use float64, or check with the dtype float32"
    return ""


def _has_lost_inputs(answers: Answers) -> np.ndarray:
    """The cases with a 0 where their region has none."""
    batch, region = answers.batch, DEFINITIONS.get(answers.region)
    lost = np.zeros(batch.rows, bool)
    for name, array in zip(INPUTS, batch.arrays, strict=True):
        is_derived = name == "weights" and batch.weighting is not None
        if region and name != region.zeros and not is_derived:
            lost |= (array == 0).any(axis=1)
    return lost


def _decimal_places(numbers: Floats) -> int:
    """The number of decimal places that all were rounded to, or 0 if there is no sign of that.

    With few significant digits, small numbers would have more decimal places than large ones.
    """
    fractions = np.unique(numbers[(numbers >= _LEAST_FIXED) & (numbers < 1)])
    large = fractions[fractions >= 0.1]
    if len(large) < _ENOUGH_NUMBERS or len(large) == len(fractions):
        return 0
    places = next((n for n in range(_FEW_DECIMALS.stop) if (large.round(n) == large).all()), 0)
    return places if places in _FEW_DECIMALS and (fractions.round(places) == fractions).all() else 0


def _digits(number: float) -> int:
    return len(Decimal(str(number)).normalize().as_tuple().digits)

"""Decide which results are right, allowing for the conditioning of each output at its input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wpca_sym.testing.batches import Batch
from wpca_sym.testing.conditioning import sensitivities
from wpca_sym.testing.reference import FLAG, RECOVERIES, RESULTS, Reference, Values

FIELDS = (*RESULTS, "weights")

_EPSILON = float(np.finfo(np.float64).eps)
# At the default tolerance, the inputs may be off by 1e-12, and a root by some 20 ulps.
_INPUT_SHARE = 1e-3
_ROOT_SHARE = 4e-6
_ROOT_LIMIT = 1000


@dataclass(frozen=True)
class Answers:
    """What the code under test gave for a batch from one region. Every array has one entry for each case."""

    batch: Batch
    region: str
    got: Values
    """By field, with NaN for a missing result. Only `weights` has a column for each group."""
    skipped: dict[str, NDArray[np.bool_]]
    """The cases for which a function chose not to return a field."""
    faults: dict[int, str]
    """By row, why a call gave no usable result."""
    lines: NDArray[np.int64] | None = None

    def line(self, row: int) -> int | None:
        """Where a case stands in its file."""
        return None if self.lines is None else int(self.lines[row])


@dataclass(frozen=True)
class Score:
    """One field of a batch. An error is in ulps of the true value, and NaN where it was not judged."""

    got: NDArray[np.float64]
    expected: NDArray[np.float64]
    allowed: NDArray[np.float64]
    ulps: NDArray[np.float64]
    failed: NDArray[np.bool_]


@dataclass(frozen=True)
class Judged:
    answers: Answers
    expected: Values
    scores: dict[str, Score]

    def failed(self) -> NDArray[np.bool_]:
        """The cases with any failure."""
        failed = np.zeros(self.answers.batch.rows, dtype=bool)
        failed[list(self.answers.faults)] = True
        return np.logical_or.reduce([failed, *(score.failed for score in self.scores.values())])


@np.errstate(all="ignore")
def judge(answers: Answers, reference: Reference, tolerance: float) -> Judged:
    got, expected = dict(answers.got), dict(reference.values)
    if "weights" in got:
        got["weights"], expected["weights"] = _worst_weight(got["weights"], answers.batch.weights)
    errors = {name: abs(got[name] - expected[name] - reference.remainders.get(name, 0)) for name in got}
    allowed = {name: tolerance * expected[name] for name in got}
    # The conditioning costs more than the reference, and can only excuse a result.
    doubtful = np.flatnonzero(np.any([errors[name] > allowed[name] for name in got], axis=0))
    if len(doubtful):
        subset = {name: values[doubtful] for name, values in expected.items()}
        for name, extra in _widening(answers.batch.take(doubtful), subset, tolerance).items():
            if name in got:
                allowed[name][doubtful] += extra
    scores = {}
    for name in (name for name in FIELDS if name in got):
        skipped = answers.skipped.get(name, np.False_)
        right = (errors[name] <= allowed[name]) & np.isfinite(errors[name])
        if name == FLAG:
            right &= (got[name] == 0) | (got[name] == 1)
        ulps = np.nan_to_num(errors[name] / _ulp(name, expected), nan=np.inf, posinf=np.inf)
        judged_ulps = np.where(skipped, np.nan, ulps)
        scores[name] = Score(got[name], expected[name], allowed[name], judged_ulps, ~right & ~skipped)
    return Judged(answers, reference.values, scores)


def _widening(batch: Batch, expected: Values, tolerance: float) -> Values:
    """How far the truth moves if the inputs and the root are off by as much as sound code may have them."""
    input_error = max(tolerance * _INPUT_SHARE, 4 * _EPSILON)
    root_error = max(tolerance * _ROOT_SHARE, 2 * _EPSILON)
    extra = {}
    for name, sensitivity in sensitivities(batch, expected).items():
        from_inputs = input_error * sensitivity.to_inputs
        # A root that is lost in its pole leaves no digits, which is the method's fault and not the problem's.
        limit = np.inf if name == FLAG else _ROOT_LIMIT * (tolerance * expected[name] + from_inputs)
        extra[name] = from_inputs + np.minimum(root_error * sensitivity.to_root, limit)
    could_tie = abs(expected["beta"] - expected["alpha"]) < extra[FLAG]
    for name in RECOVERIES:
        extra[name] = np.where(could_tie | (expected[FLAG] == 1), extra[name], 0)
    # Without noise α is 0, which an iteration may only approach.
    extra["alpha"] = np.where(expected["alpha"] == 0, root_error * expected["beta"], extra["alpha"])
    return {**extra, FLAG: could_tie.astype(np.float64)}


def _ulp(name: str, expected: Values) -> NDArray[np.float64]:
    """0 has no useful ulp, so take that of the scale on which it lies."""
    scale = expected["beta"] if name == "alpha" else 1
    return np.spacing(np.where(expected[name] == 0, scale, expected[name]))


def _worst_weight(got: NDArray[np.float64], given: NDArray[np.float64]) -> tuple[Any, Any]:
    errors = np.where(got == given, 0, abs(got - given) / given)
    worst = np.arange(len(got)), errors.argmax(axis=1)
    return got[worst], given[worst]

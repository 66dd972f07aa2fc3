"""Decide which results are right, allowing for the conditioning of each output at its input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import Floats
from wpca_sym.results import ALL_OUTPUTS, RECOVERIES
from wpca_sym.testing.harness.options import input_error, read_tolerance
from wpca_sym.testing.inputs.batches import FLOAT64, Batch
from wpca_sym.testing.limits.answers import FIELDS, Answers
from wpca_sym.testing.limits.conditioning import sensitivities
from wpca_sym.testing.limits.reference import FLAG, ByField, Reference

# At the default tolerance in float64, a root may be off by some 20 ulps.
_ROOT_SHARE = 4e-6
_ROOT_LIMIT = 1000


@dataclass(frozen=True)
class Score:
    """One field of a batch. An error is in ulps of the true value."""

    got: Floats
    expected: Floats
    allowed: Floats
    ulps: Floats
    failed: NDArray[np.bool_]


@dataclass(frozen=True)
class Judged:
    answers: Answers
    expected: ByField
    scores: dict[str, Score]
    tolerance: float

    def failed(self) -> NDArray[np.bool_]:
        """The cases with any failure."""
        return np.logical_or.reduce([self.faulty(), *(score.failed for score in self.scores.values())])

    def faulty(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(self.answers.batch.rows), list(self.answers.faults))


@np.errstate(all="ignore")
def judge(answers: Answers, reference: Reference, tolerance: float | None) -> Judged:
    batch, got, expected = answers.batch, dict(answers.got), dict(reference.values)
    tolerance = read_tolerance(tolerance, batch.dtype)
    if "weights" in got:
        got["weights"], expected["weights"] = _worst_weight(got["weights"], batch.weights)
    errors = {name: abs(got[name] - expected[name] - reference.remainders.get(name, 0)) for name in got}
    allowed = {name: tolerance * expected[name] for name in got}
    # The conditioning costs more than the reference, and can only excuse a result.
    doubtful = np.flatnonzero(np.any([errors[name] > allowed[name] for name in got], axis=0))
    if len(doubtful):
        subset = {name: values[doubtful] for name, values in expected.items()}
        for name, extra in _widening(batch.take(doubtful), subset, tolerance).items():
            if name in got:
                allowed[name][doubtful] += extra
    scores = {}
    for name in (name for name in FIELDS if name in got):
        right = (errors[name] <= allowed[name]) & np.isfinite(errors[name])
        if name == FLAG:
            right &= (got[name] == 0) | (got[name] == 1)
        ulps = np.nan_to_num(errors[name] / _ulp(name, batch, expected), nan=np.inf, posinf=np.inf)
        scores[name] = Score(got[name], expected[name], allowed[name], ulps, ~right)
    return Judged(answers, reference.values, scores, tolerance)


def _widening(batch: Batch, expected: ByField, tolerance: float) -> ByField:
    """How far the truth moves if the inputs and the root are off by as much as sound code may have them."""
    root_error = max(tolerance * _ROOT_SHARE, 2 * float(np.finfo(batch.dtype).eps))
    extra = {}
    for name, sensitivity in sensitivities(batch, expected).items():
        from_inputs = input_error(tolerance, batch.dtype) * sensitivity.to_inputs
        # A root that is lost in its pole leaves no digits, which is the method's fault and not the problem's.
        limit = np.inf if name == FLAG else _ROOT_LIMIT * (tolerance * expected[name] + from_inputs)
        extra[name] = from_inputs + np.minimum(root_error * sensitivity.to_root, limit)
        if name != FLAG and ALL_OUTPUTS[name].is_of_noise:  # 0 without noise, which an iteration only nears
            extra[name] = np.where(
                expected[name] == 0, root_error * _scale(name, batch, expected), extra[name]
            )
    could_tie = abs(expected["beta"] - expected["alpha"]) < extra[FLAG]
    for name in RECOVERIES:
        extra[name] = np.where(could_tie | (expected[FLAG] == 1), extra[name], 0)
    return {**extra, FLAG: could_tie.astype(np.float64)}


def _scale(name: str, batch: Batch, expected: ByField) -> Floats | float:
    """The size of the numbers beside which a true value of 0 stands."""
    scales = {
        "alpha": expected["beta"],
        "bulk_edge": expected["eigenvalue"],
        "critical_signal_variance": batch.signal_variance[:, 0],
    }
    return scales.get(name, 1.0)


def _ulp(name: str, batch: Batch, expected: ByField) -> Floats:
    spacing = np.spacing(np.where(expected[name] == 0, _scale(name, batch, expected), expected[name]))
    return spacing * (float(np.finfo(batch.dtype).eps) / np.finfo(FLOAT64).eps)


def _worst_weight(got: Floats, given: Floats) -> tuple[Any, Any]:
    errors = np.where(got == given, 0, abs(got - given) / given)
    worst = np.arange(len(got)), errors.argmax(axis=1)
    return got[worst], given[worst]

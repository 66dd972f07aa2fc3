"""Decide which results are right, allowing for the conditioning of each output at its input.

An output f passes if its error is at most

    tolerance |f|  +  input_error Σ |x ∂f/∂x|  +  root_error |β ∂f/∂β|

The sum runs over the inputs x, so the second term is what a backward stable method may lose. The third
allows for rounding the root itself. `conditioning` has the derivatives.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import Floats
from wpca_sym.results import ALL_OUTPUTS, RECOVERIES
from wpca_sym.testing.harness.loop import Problems
from wpca_sym.testing.harness.options import input_error, read_tolerance
from wpca_sym.testing.harness.report import CALL, Errors, Failure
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
    """The outcome of a batch."""

    answers: Answers
    expected: ByField
    scores: dict[str, Score]
    tolerance: float

    @property
    def region(self) -> str:
        return self.answers.region

    def failed(self) -> NDArray[np.bool_]:
        """The cases with any failure."""
        return np.logical_or.reduce([self.faulty(), *(score.failed for score in self.scores.values())])

    def faulty(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(self.answers.batch.rows), list(self.answers.faults))

    @np.errstate(all="ignore")
    def severity(self) -> Floats:
        """How many times its allowance the worst result of each case is off."""
        severity = self.failed().astype(np.float64)
        for score in (score for score in self.scores.values() if score.failed.any()):
            allowed = np.where(score.allowed > 0, score.allowed, self.tolerance)
            excess = np.nan_to_num(abs(score.got - score.expected) / allowed, nan=np.inf)
            severity = np.maximum(severity, np.where(score.failed, excess, 0))
        return severity

    def errors(self) -> Iterator[Errors]:
        for name, score in self.scores.items():
            conditions = partial(self._conditions, name) if name in ALL_OUTPUTS else None
            yield Errors(self.region, name, score.failed, None if name == FLAG else score.ulps, conditions)
        yield Errors(self.region, CALL, self.faulty())

    def problems(self, row: int) -> Problems:
        if row in self.answers.faults:
            return {CALL: self.answers.faults[row]}
        return {name: self._problem(name, row) for name, score in self.scores.items() if score.failed[row]}

    def failure(self, row: int) -> Failure:
        problems = list(self.problems(row).values())
        return Failure(self.region, self.answers.batch.arguments(row), problems, self.answers.line(row))

    def _problem(self, name: str, row: int) -> str:
        score = self.scores[name]
        got, expected = float(score.got[row]), float(score.expected[row])
        truth = bool(expected) if name == FLAG else expected
        if self.answers.returned and name not in self.answers.returned[row]:
            return f"{name}: left out here but returned in other cases, expected {truth}"
        text = f"{name}: got {bool(got) if name == FLAG and got in (0, 1) else got}, expected {truth}"
        if name == FLAG or not (expected and math.isfinite(got - expected)):
            return text
        error, allowed = abs(got - expected) / expected, float(score.allowed[row]) / expected
        return f"{text} (relative error {error:.1e}, allowed {allowed:.1e})"

    @np.errstate(all="ignore")
    def _conditions(self, output: str) -> Floats:
        """Relative condition numbers."""
        expected = self.expected[output]
        condition = sensitivities(self.answers.batch, self.expected)[output].to_inputs / expected
        at_zero = np.where(self.expected["alpha"] == self.expected["beta"], np.inf, 0)
        return np.where(expected > 0, condition, at_zero)


@np.errstate(all="ignore")
def judge(answers: Answers, reference: Reference, tolerance: float | None) -> Judged:
    batch, got, expected = answers.batch, dict(answers.got), dict(reference.values)
    tolerance = read_tolerance(tolerance, batch.dtype)
    if "weights" in got:
        got["weights"], expected["weights"] = _worst_weight(got["weights"], batch.weights)
    errors = {name: abs(got[name] - expected[name] - reference.remainders.get(name, 0)) for name in got}
    allowed = {name: tolerance * expected[name] for name in got}
    # The conditioning costs more than the reference, and can only excuse a result.
    suspect = np.flatnonzero(np.any([errors[name] > allowed[name] for name in got], axis=0))
    if len(suspect):
        subset = {name: values[suspect] for name, values in expected.items()}
        for name, extra in _widening(batch.take(suspect), subset, tolerance).items():
            if name in got:
                allowed[name][suspect] += extra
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
            near_zero = root_error * _scale(name, batch, expected)
            extra[name] = np.where(expected[name] == 0, near_zero, extra[name])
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
    return spacing * float(np.finfo(batch.dtype).eps / np.finfo(FLOAT64).eps)


def _worst_weight(got: Floats, given: Floats) -> tuple[Floats, Floats]:
    errors = np.where(got == given, 0, abs(got - given) / given)
    worst = np.arange(len(got)), errors.argmax(axis=1)
    return got[worst], given[worst]

"""The usual mistakes in code for the limits, and the report that names them.

A mistake is named if undoing it makes the failing results right and keeps the passing ones so.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from wpca_sym import formulas
from wpca_sym._support.arrays import Floats
from wpca_sym.results import OUTPUTS, RECOVERIES
from wpca_sym.testing.harness.loop import tally
from wpca_sym.testing.harness.report import AccuracyReport, likely
from wpca_sym.testing.harness.search import combinations, explain
from wpca_sym.testing.inputs.batches import Batch
from wpca_sym.testing.inputs.regions import mildest_first
from wpca_sym.testing.limits.answers import Answers
from wpca_sym.testing.limits.digits import spoilt_in_saving, too_few_digits
from wpca_sym.testing.limits.judgement import Judged, judge
from wpca_sym.testing.limits.reference import FLAG, ByField, Reference, ReferenceOf
from wpca_sym.weights import NAMED, Weighting

_SAMPLED_BATCHES = 5
_SAMPLED_ROWS = 6

Misreading = Callable[[Batch], Batch]
Repair = Callable[[Batch, ByField, ByField], ByField]


def _power(name: str, power: float) -> Misreading:
    return lambda batch: batch.replace(**{name: getattr(batch, name) ** power})


def _variance_mistakes(name: str) -> dict[str, Misreading]:
    return {
        f"{name} is squared, as if it held standard deviations": _power(name, 2),
        f"standard deviations are used where {name} is meant": _power(name, 0.5),
    }


_MODEL_MISTAKES = [
    {"samples_per_dimension is taken for d/n, but it is n/d": _power("samples_per_dimension", -1)},
    _variance_mistakes("noise_variances"),
    _variance_mistakes("signal_variance"),
]
_WEIGHT_POWERS = {
    "the weights are squared, but they are the paper's w^2 already": 2,
    "the weights' square roots are used: w where w^2 is meant": 0.5,
    "the weights are ignored": 0,
    "the weights are inverted, but they multiply the samples' outer products": -1,
}
_NAMED_SCALE = "sum(p w) = 1"
_SCALES: dict[str, Callable[[Batch], Floats]] = {
    _NAMED_SCALE: lambda batch: (batch.proportions * batch.weights).sum(axis=1),
    "a sum of 1": lambda batch: batch.weights.sum(axis=1),
    "a mean of 1": lambda batch: batch.weights.mean(axis=1),
    "a maximum of 1": lambda batch: batch.weights.max(axis=1),
}


def _reweighted(power: float, scale: str | None) -> Misreading:
    def misread(batch: Batch) -> Batch:
        batch = replace(batch, weights=batch.weights**power, weighting=None)
        return replace(batch, weights=batch.weights / _SCALES[scale](batch)[:, None]) if scale else batch

    return misread


def _weight_mistakes(weighting: Weighting | None) -> dict[str, Misreading]:
    rule = f"a weighting is scaled to {_NAMED_SCALE}" if weighting else "must be used as given"
    mistakes = {
        text: _reweighted(power, _NAMED_SCALE if weighting else None)
        for text, power in _WEIGHT_POWERS.items()
    }
    mistakes |= {
        f"the weights are rescaled to {scale}, but {rule}": _reweighted(1, scale) for scale in _SCALES
    }
    if weighting is None or weighting.name not in NAMED:
        return mistakes

    def swapped(other: Weighting) -> Misreading:
        return lambda batch: batch.replace(weighting=other)

    def unscaled(batch: Batch) -> Batch:
        weights = np.asarray(weighting.weight(batch.noise_variances, batch.signal_variance), np.float64)
        return replace(batch, weights=weights * np.ones_like(batch.weights), weighting=None)

    others = {
        f"the weights are {name}, not {weighting.name}": swapped(other) for name, other in NAMED.items()
    }
    return {**others, **mistakes, f"the weights are left unscaled, but {rule}": unscaled}


def _clip(batch: Batch, got: ByField, expected: ByField) -> ByField:
    clipped = {name: np.maximum(got[name], 0) for name in RECOVERIES if name in got}
    if "eigenvalue" in got:
        terms = list(map(formulas.Term._make, np.stack(formulas.term(*batch.arrays)).transpose(2, 0, 1)))
        at_beta = OUTPUTS["eigenvalue"].formula(
            formulas.Point(expected["beta"], terms, batch.samples_per_dimension[:, 0])
        )
        resolution = np.finfo(batch.dtype).eps ** 0.4
        unclipped = (expected[FLAG] == 0) & np.isclose(got["eigenvalue"], at_beta, rtol=resolution, atol=0)
        clipped["eigenvalue"] = np.where(unclipped, expected["eigenvalue"], got["eigenvalue"])
    return clipped


def _squaring(*names: str) -> Repair:
    return lambda batch, got, expected: {name: got[name] * abs(got[name]) for name in names if name in got}


def _swap(batch: Batch, got: ByField, expected: ByField) -> ByField:
    return {name: got.get(other, got[name]) for name, other in permutations(RECOVERIES) if name in got}


_REPAIRS: dict[str, Repair] = {
    "": lambda batch, got, expected: {},
    "the clip below the threshold is missing: where beta <= alpha, both recoveries are 0 and the eigenvalue "
    "is taken at alpha": _clip,
    "a recovery is given as a cosine, but it is the squared cosine": _squaring(*RECOVERIES),
    "an eigenvalue is given as an amplitude, but it is the squared amplitude": _squaring(
        "eigenvalue", "bulk_edge"
    ),
    "the critical signal is given as an amplitude, but it is a variance": _squaring(
        "critical_signal_variance"
    ),
    "component_recovery and score_recovery are swapped": _swap,
}


def summarise(parts: Sequence[Judged], solve: ReferenceOf) -> AccuracyReport:
    """The report, with the mildest region first and the likely causes as its notes."""
    parts = sorted(parts, key=lambda part: mildest_first(part.region))
    return replace(tally(parts)[0], notes=likely(_diagnose(parts, solve)))


@np.errstate(all="ignore")
def _diagnose(parts: Sequence[Judged], solve: ReferenceOf) -> list[str]:
    """Causes of lost digits, and the mistakes behind the wrong numbers of the first region with any."""
    wrong = [part for part in parts if _wrong_numbers(part).any()]
    if not wrong:
        return []
    region, weighting, tolerance = wrong[0].region, wrong[0].answers.batch.weighting, wrong[0].tolerance
    alike = [part for part in wrong if part.region == region and part.answers.batch.weighting == weighting]
    del alike[_SAMPLED_BATCHES:]
    spoilt = spoilt_in_saving([part.answers for part in parts], [part.failed() for part in parts], tolerance)
    if lost := too_few_digits(alike):
        return [spoilt or lost]

    def predict(sample: Answers, mistakes: list[Misreading]) -> tuple[Batch, Reference]:
        batch = sample.batch
        for misread in mistakes:
            batch = misread(batch)
        return batch, solve(batch, sample.got)

    def agrees(sample: Answers, repair: Repair, predicted: tuple[Batch, Reference]) -> bool:
        batch, reference = predicted
        got = sample.got | repair(batch, sample.got, reference.values)
        return not judge(Answers(batch, region, got), reference, tolerance).failed().any()

    families = (*_MODEL_MISTAKES, _weight_mistakes(weighting))
    candidates = combinations(*([("", lambda batch: batch), *family.items()] for family in families))
    causes = explain(list(map(_sample, alike)), candidates, predict, _REPAIRS, agrees)
    return [*(causes or []), spoilt]


def _wrong_numbers(part: Judged) -> NDArray[np.bool_]:
    """The failing cases that have a finite number for every result."""
    finite = np.all([np.isfinite(score.got) | ~score.failed for score in part.scores.values()], axis=0)
    return part.failed() & finite & bool(part.scores)


def _sample(part: Judged) -> Answers:
    """Some failing cases, and some passing ones, which a false explanation would break."""
    masks = _wrong_numbers(part), ~part.failed()
    rows = np.concatenate([np.flatnonzero(mask)[:_SAMPLED_ROWS] for mask in masks])
    got = {name: values[rows] for name, values in part.answers.got.items()}
    if "weights" in got and not part.scores["weights"].failed.any():
        del got["weights"]  # code that misreads the weights may still return them as they came
    return Answers(part.answers.batch.take(rows), part.region, got)

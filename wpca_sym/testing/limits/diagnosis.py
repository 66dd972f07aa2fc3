"""Name the usual slip, if undoing it makes the failing results right and keeps the passing ones so."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import permutations, product
from typing import Any

import numpy as np

from wpca_sym import formulas
from wpca_sym.results import OUTPUTS, RECOVERIES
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


def _variance_slips(name: str) -> dict[str, Misreading]:
    return {
        f"{name} is squared, as if it held standard deviations": _power(name, 2),
        f"standard deviations are used where {name} is meant": _power(name, 0.5),
    }


_MODEL_SLIPS = [
    {"samples_per_dimension is taken for d/n, but it is n/d": _power("samples_per_dimension", -1)},
    _variance_slips("noise_variances"),
    _variance_slips("signal_variance"),
]
_WEIGHT_POWERS = {
    "the weights are squared, but they are the paper's w^2 already": 2,
    "the weights' square roots are used: w where w^2 is meant": 0.5,
    "the weights are ignored": 0,
    "the weights are inverted, but they multiply the samples' outer products": -1,
}
_NAMED_SCALE = "sum(p w) = 1"
_SCALES: dict[str, Callable[[Batch], Any]] = {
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


def _weight_slips(weighting: Weighting | None) -> dict[str, Misreading]:
    rule = f"a weighting is scaled to {_NAMED_SCALE}" if weighting else "must be used as given"
    slips = {
        text: _reweighted(power, _NAMED_SCALE if weighting else None)
        for text, power in _WEIGHT_POWERS.items()
    }
    slips |= {f"the weights are rescaled to {scale}, but {rule}": _reweighted(1, scale) for scale in _SCALES}
    if weighting is None or weighting.name not in NAMED:
        return slips

    def swapped(other: Weighting) -> Misreading:
        return lambda batch: batch.replace(weighting=other)

    def unscaled(batch: Batch) -> Batch:
        weights = weighting.weight(batch.noise_variances, batch.signal_variance) * np.ones_like(batch.weights)
        return replace(batch, weights=weights.astype(np.float64), weighting=None)

    others = {
        f"the weights are {name}, not {weighting.name}": swapped(other) for name, other in NAMED.items()
    }
    return {**others, **slips, f"the weights are left unscaled, but {rule}": unscaled}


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


_OUTPUT_SLIPS: dict[str, Repair] = {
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


@np.errstate(all="ignore")
def diagnose(parts: Sequence[Judged], solve: ReferenceOf) -> list[str]:
    """Causes of lost digits, and the slips behind the wrong numbers of the mildest region with any."""
    wrong = [(part, rows) for part in parts if (rows := _wrong_numbers(part)).any()]
    if not wrong:
        return []
    first = min((part.answers for part, _ in wrong), key=lambda answers: mildest_first(answers.region))
    kind = first.region, first.batch.weighting
    chosen = [
        (part, rows) for part, rows in wrong if (part.answers.region, part.answers.batch.weighting) == kind
    ]
    del chosen[_SAMPLED_BATCHES:]
    tolerance = chosen[0][0].tolerance
    spoilt = spoilt_in_saving([part.answers for part in parts], [part.failed() for part in parts], tolerance)
    if lost := too_few_digits([part for part, _ in chosen]):
        return [spoilt or lost]
    return [*_slips([_sample(*pair) for pair in chosen], solve, tolerance), spoilt]


def _wrong_numbers(part: Judged) -> Any:
    finite = np.all([np.isfinite(score.got) | ~score.failed for score in part.scores.values()], axis=0)
    return part.failed() & finite & bool(part.scores)


def _sample(part: Judged, wrong: Any) -> Answers:
    """Some failing cases, and some passing ones, which a false explanation would break."""
    answers = part.answers
    rows = np.concatenate([np.flatnonzero(mask)[:_SAMPLED_ROWS] for mask in (wrong, ~part.failed())])
    # A function with a slip may still return the weights as they came.
    names = [name for name in answers.got if name != "weights" or part.scores[name].failed.any()]
    return Answers(
        answers.batch.take(rows), answers.region, {name: answers.got[name][rows] for name in names}
    )


def _slips(samples: list[Answers], solve: ReferenceOf, tolerance: float) -> list[str]:
    for slips in _combinations(samples[0].batch.weighting):
        repairs: dict[str, Repair] = {"": lambda *_: {}, **_OUTPUT_SLIPS}
        for answers in samples:
            try:
                batch = reduce(lambda batch, misread: misread(batch), slips.values(), answers.batch)
                reference = solve(batch, answers.got)
            except (ValueError, ZeroDivisionError):  # a slip took an input out of range
                repairs = {}
                break
            slipped = replace(answers, batch=batch)
            repairs = {
                text: fix for text, fix in repairs.items() if _passes(slipped, fix, reference, tolerance)
            }
            if not repairs:
                break
        if repairs:
            return [*slips, next(iter(repairs))]
    return []


def _combinations(weighting: Weighting | None) -> Iterator[dict[str, Misreading]]:
    """At most one slip for each input, the fewest slips first."""
    choices = ([None, *slips.items()] for slips in (*_MODEL_SLIPS, _weight_slips(weighting)))
    return iter(sorted((dict(filter(None, chosen)) for chosen in product(*choices)), key=len))


def _passes(answers: Answers, repair: Repair, reference: Reference, tolerance: float) -> bool:
    got = {**answers.got, **repair(answers.batch, answers.got, reference.values)}
    return not judge(replace(answers, got=got), reference, tolerance).failed().any()

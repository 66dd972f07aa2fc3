"""Name the usual slip, if undoing it makes the failing results right and keeps the passing ones so.

The messages are ASCII, so that a build log in any encoding can hold them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import permutations, product
from statistics import median_low
from typing import Any

import numpy as np

from wpca_sym import formulas
from wpca_sym.results import OUTPUTS
from wpca_sym.testing.batches import Batch
from wpca_sym.testing.judgement import Answers, Judged, judge
from wpca_sym.testing.reference import FLAG, RECOVERIES, Reference, Solver, Values
from wpca_sym.testing.regions import mildest_first

_SAMPLED_BATCHES = 5
_SAMPLED_ROWS = 6
_FEW_DIGITS = range(3, 13)

Change = Callable[[Batch], Any]
Repair = Callable[[Batch, Values, Values], Values]


def _variance_slips(name: str) -> dict[str, Change]:
    return {
        f"{name} is squared, as if it held standard deviations": lambda batch: getattr(batch, name) ** 2,
        f"standard deviations are used where {name} is meant": lambda batch: getattr(batch, name) ** 0.5,
    }


def _rescaling(result: str, divisor: Change) -> dict[str, Change]:
    message = f"the weights are rescaled to {result}, but must be used as given"
    return {message: lambda batch: batch.weights / divisor(batch)[:, None]}


_INPUT_SLIPS: dict[str, dict[str, Change]] = {
    "samples_per_dimension": {
        "samples_per_dimension is taken for d/n, but it is n/d": lambda batch: 1 / batch.samples_per_dimension
    },
    "noise_variances": _variance_slips("noise_variances"),
    "signal_variance": _variance_slips("signal_variance"),
    "weights": {
        "the weights are squared, but they are the paper's w^2 already": lambda batch: batch.weights**2,
        "the weights' square roots are used: w where w^2 is meant": lambda batch: batch.weights**0.5,
        "the weights are ignored": lambda batch: np.ones_like(batch.weights),
        "the weights are inverted, but they multiply the samples' outer products": lambda batch: (
            1 / batch.weights
        ),
        **_rescaling("sum(p w) = 1", lambda batch: (batch.proportions * batch.weights).sum(axis=1)),
        **_rescaling("a sum of 1", lambda batch: batch.weights.sum(axis=1)),
        **_rescaling("a mean of 1", lambda batch: batch.weights.mean(axis=1)),
        **_rescaling("a maximum of 1", lambda batch: batch.weights.max(axis=1)),
    },
}


def _clip(batch: Batch, got: Values, expected: Values) -> Values:
    clipped = {name: np.maximum(got[name], 0) for name in RECOVERIES if name in got}
    if "eigenvalue" in got:
        terms = list(map(formulas.Term._make, np.stack(formulas.term(*batch)).transpose(2, 0, 1)))
        beta = expected["beta"]
        C = formulas.C(terms, [beta - term.pole for term in terms])
        at_beta = formulas.eigenvalue(beta, C, batch.samples_per_dimension[:, 0])
        unclipped = (expected[FLAG] == 0) & np.isclose(got["eigenvalue"], at_beta, rtol=1e-6, atol=0)
        clipped["eigenvalue"] = np.where(unclipped, expected["eigenvalue"], got["eigenvalue"])
    return clipped


def _squaring(*names: str) -> Repair:
    return lambda batch, got, expected: {name: got[name] * abs(got[name]) for name in names if name in got}


def _swap(batch: Batch, got: Values, expected: Values) -> Values:
    return {name: got.get(other, got[name]) for name, other in permutations(RECOVERIES) if name in got}


_OUTPUT_SLIPS: dict[str, Repair] = {
    "the clip below the threshold is missing: where beta <= alpha, both recoveries are 0 and the eigenvalue "
    "is taken at alpha": _clip,
    "a recovery is given as a cosine, but it is the squared cosine": _squaring(*RECOVERIES),
    "the eigenvalue is given as an amplitude, but it is the squared amplitude": _squaring("eigenvalue"),
    "component_recovery and score_recovery are swapped": _swap,
}


@np.errstate(all="ignore")
def diagnose(parts: Sequence[Judged], solve: Solver, tolerance: float) -> list[str]:
    """Sentences about the failures of the mildest region that has wrong numbers."""
    wrong = [(part, rows) for part in parts if (rows := _wrong_numbers(part)).any()]
    if not wrong:
        return []
    region = min((part.answers.region for part, _ in wrong), key=mildest_first)
    chosen = [
        (part, np.flatnonzero(rows)[:_SAMPLED_ROWS]) for part, rows in wrong if part.answers.region == region
    ]
    del chosen[_SAMPLED_BATCHES:]
    causes = _lost_digits(chosen) or _slips([_sample(*pair) for pair in chosen], solve, tolerance)
    return [f"Likely cause: {cause}." for cause in causes]


def _wrong_numbers(part: Judged) -> Any:
    finite = np.all([np.isfinite(score.got) | ~score.failed for score in part.scores.values()], axis=0)
    return part.failed() & finite & bool(part.scores)


def _sample(part: Judged, failing: Any) -> Answers:
    """Some failing cases, and some passing ones, which a false explanation would break."""
    answers = part.answers
    rows = np.append(failing, np.flatnonzero(~part.failed())[:_SAMPLED_ROWS])
    # A function with a slip may still return the weights as they came.
    names = [name for name in answers.got if name != "weights" or part.scores[name].failed.any()]
    skipped = {name: mask[rows] for name, mask in answers.skipped.items()}
    got = {name: answers.got[name][rows] for name in names}
    return Answers(answers.batch.take(rows), answers.region, got, skipped, {})


def _lost_digits(chosen: list[tuple[Judged, Any]]) -> list[str]:
    pairs = [
        (float(score.got[row]), float(score.expected[row]))
        for part, rows in chosen
        for name, score in part.scores.items()
        for row in rows
        if name in OUTPUTS and score.failed[row] and score.got[row] and _digits(score.expected[row]) > 12
    ]
    if len({got for got, _ in pairs}) < _SAMPLED_ROWS:  # a clamp also gives a short number, but only one
        return []
    digits = median_low(_digits(got) for got, _ in pairs)
    if digits in _FEW_DIGITS:
        return [
            f"the results were saved with only about {digits} significant digits; "
            "write every number with 17, as %.17g does, or choose a larger tolerance"
        ]
    if all(float(np.float32(got)) == got and abs(got - true) < 0.01 * true for got, true in pairs):
        return ["the results are single-precision floats; use float64, or choose a larger tolerance"]
    return []


def _digits(number: float) -> int:
    return len(Decimal(str(number)).normalize().as_tuple().digits)


def _slips(samples: list[Answers], solve: Solver, tolerance: float) -> list[str]:
    for messages, changes in _input_combinations():
        repairs: dict[str, Repair] = {"": lambda *_: {}, **_OUTPUT_SLIPS}
        for answers in samples:
            batch = answers.batch._replace(
                **{name: change(answers.batch) for name, change in changes.items()}
            )
            try:
                reference = solve(batch)
            except ValueError:  # squaring took an input out of range
                repairs = {}
                break
            slipped = replace(answers, batch=batch)
            repairs = {
                text: fix for text, fix in repairs.items() if _passes(slipped, fix, reference, tolerance)
            }
            if not repairs:
                break
        if repairs:
            return [text for text in (*messages, next(iter(repairs))) if text]
    return []


def _input_combinations() -> Iterator[tuple[list[str], dict[str, Change]]]:
    """At most one slip for each input, the fewest slips first."""
    for messages in sorted(product(*(["", *slips] for slips in _INPUT_SLIPS.values())), key=_count):
        named = zip(_INPUT_SLIPS, messages, strict=True)
        yield list(messages), {name: _INPUT_SLIPS[name][message] for name, message in named if message}


def _count(messages: tuple[str, ...]) -> int:
    return sum(map(bool, messages))


def _passes(answers: Answers, repair: Repair, reference: Reference, tolerance: float) -> bool:
    got = {**answers.got, **repair(answers.batch, answers.got, reference.values)}
    return not judge(replace(answers, got=got), reference, tolerance).failed().any()

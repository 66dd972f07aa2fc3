"""Prove or refute a claim: search in floats, and then let bisection and Z3 take turns.

One step of SymPy's can take any time. So the work runs in a thread, while the caller keeps the clock, reports
progress and takes Ctrl-C. A thread that is given up stops at the end of its step.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from threading import Thread

import sympy
from sympy.logic.boolalg import Boolean

from wpca_sym._support.display import Result
from wpca_sym.bounds import methods
from wpca_sym.bounds.claims import Junction, Point, Problem, read_claim
from wpca_sym.bounds.counterexamples import short_points_near
from wpca_sym.bounds.ranges import Ranges, read_positive
from wpca_sym.bounds.search import Progress

_EXACT = "exact arithmetic"


@dataclass(frozen=True, repr=False, eq=False)
class Answer(Result):
    """Whether a claim holds. As a `bool` it is `holds`, and raises ValueError if that is None.

    Attributes:
        holds: True, False, or None if it was not decided.
        method: what proved the claim, or found the counterexample.
        counterexample: if it is false, a rational value for each symbol, confirmed in exact arithmetic.
        closest: if it is undecided, the point found at which it came closest to failing.
        note: what would help to decide it, or that a true claim may be empty.
    """

    holds: bool | None
    method: str | None = None
    counterexample: Point | None = None
    closest: Point | None = None
    note: str | None = None

    def __bool__(self) -> bool:
        if self.holds is None:
            raise ValueError(f"the claim is undecided:\n{self.note}")
        return self.holds

    def _rows(self) -> Iterator[tuple[str, str]]:
        yield "holds", "undecided" if self.holds is None else str(self.holds)
        for name, value in list(self.as_dict().items())[1:]:
            if value and isinstance(value, dict):
                yield name, ", ".join(f"{symbol} = {number}" for symbol, number in value.items())
            elif value:
                yield name, value


def prove(
    claim: Boolean, ranges: Ranges | None = None, *, timeout: float = 30, progress: Progress | None = None
) -> Answer:
    """Prove that a claim holds throughout the ranges, or find a point where it fails.

    Args:
        claim: an inequality in symbolic results, their derivatives and plain symbols, or an `And`, `Or`,
            `Not` or `Implies` of those.
        ranges: `{symbol: (low, high)}`. Both ends belong to the range, and None leaves one open. A symbol
            with no range takes every real value that its assumptions allow and at which its entries in the
            models are positive.
        timeout: the seconds after which the answer is undecided.
        progress: is told how many seconds have passed, and of how many at most.

    Raises:
        ValueError: if a model is invalid within the ranges, or no point lies in them.

    >>> from sympy import Rational, Symbol
    >>> x = Symbol("x")
    >>> prove(x * (1 - x) < Rational(1, 3), {x: (0, 1)})
    Answer
      holds           True
      method          bisection in Arb
    """
    read_claim(claim)  # for its errors, however short the timeout
    seconds, start = float(read_positive(timeout, "timeout")), time.monotonic()
    attempt = _Attempt(claim, ranges, start + seconds)
    attempt.start()
    try:
        while attempt.is_alive() and time.monotonic() < attempt.deadline:
            if progress:
                progress(int(time.monotonic() - start), math.ceil(seconds))
            attempt.join(0.1)
    finally:
        attempt.deadline = -math.inf
    if attempt.error is not None:
        raise attempt.error
    return attempt.answer


class _OutOfTime(Exception):
    pass


class _Attempt(Thread):
    """`answer` is always what to say if the time ran out now."""

    def __init__(self, claim: Boolean, ranges: Ranges | None, deadline: float) -> None:
        super().__init__(daemon=True)
        self.claim, self.ranges, self.deadline = claim, ranges, deadline
        self.answer = Answer(None, note="raise the timeout")
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            for answer in self._answers():
                self.answer = answer
                self._time_left()
        except _OutOfTime:
            pass
        except Exception as error:
            self.error = error

    def _time_left(self) -> float:
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise _OutOfTime
        return seconds

    def _answers(self) -> Iterator[Answer]:
        problem = Problem.read(self.claim, self.ranges)
        for answer in self._decide(problem):
            if not answer.holds:
                yield answer
        if not answer.holds:
            return

        # Anything holds on no points. So try to refute that there are none, or none that meet the premise.
        has_premise = isinstance(self.claim, sympy.Implies)
        place = "in the ranges that meets the premise" if has_premise else "in the ranges with valid models"
        yield replace(answer, note=f"the claim may be empty: no point was found {place}")
        nowhere = read_claim(self.claim.args[0]).negated() if has_premise else Junction(False, ())
        *_, is_empty = self._decide(problem._replace(claim=nowhere))
        if is_empty.holds is False:
            yield answer
        elif is_empty.holds and has_premise:
            yield replace(answer, note=f"the claim is empty: there is no point {place}")
        elif is_empty.holds:
            raise ValueError("ranges: there is no point in them at which the models' entries are positive")

    def _decide(self, problem: Problem) -> Iterator[Answer]:
        """Undecided answers as the work goes on, and then True or False if it is settled."""
        rest, faces = problem.split()
        proofs = []
        for end, part in [({}, rest), *faces]:
            for answer in self._decide(part) if end else self._take_turns(part):
                self._time_left()
                if answer.counterexample is not None:
                    yield replace(answer, counterexample=end | answer.counterexample)
                    return
                if answer.holds is None:
                    yield replace(answer, closest=answer.closest and end | answer.closest)
            if answer.holds:
                proofs.append(str(answer.method))
        if len(proofs) > len(faces):
            used = (method for proof in proofs for method in proof.split(" and "))
            yield Answer(True, " and ".join(dict.fromkeys(used)))

    def _take_turns(self, problem: Problem) -> Iterator[Answer]:
        """The same, where the models' formulas need no end of a range to be taken apart."""
        if not problem.ranges:
            holds = problem.region.holds({}) is False or problem.claim.holds({})
            if holds is None:
                yield Answer(None, note="the claim may be undefined at an end of the ranges: leave that out")
            else:
                yield Answer(holds, _EXACT, None if holds else {})
            return

        closest, obstacles = None, {}
        for finding in methods.findings(problem, self._time_left):
            if finding.is_proof:
                yield Answer(True, finding.method)
                return
            if finding.suspect is not None:
                for point in short_points_near(finding.suspect, problem):
                    self._time_left()
                    if problem.claim.holds(point) is False:
                        yield Answer(False, f"{finding.method}, confirmed in {_EXACT}", point)
                        return
            if finding.closest is not None:
                closest = {symbol: sympy.Rational(str(x.evalf(6))) for symbol, x in finding.closest.items()}
            if finding.obstacle is not None:
                obstacles[finding.method] = finding.obstacle
            yield Answer(None, closest=closest, note="\n".join([*obstacles.values(), "or raise the timeout"]))
        yield Answer(None, closest=closest, note="\n".join(obstacles.values()))

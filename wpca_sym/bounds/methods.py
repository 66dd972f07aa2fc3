"""The three ways to work on a claim. Each is a generator, which takes one turn at a time.

A turn gives a `Finding`. Only a proof is final: a suspect, where the claim seems to fail, is yet unconfirmed.
A method that can do no more stops, and its last finding says why.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import sympy
from sympy import Expr, Rational

from wpca_sym._support.extras import require
from wpca_sym.bounds import nlsat
from wpca_sym.bounds.claims import Claim, Comparison, Junction, Point, Problem
from wpca_sym.bounds.counterexamples import FloatSearch
from wpca_sym.bounds.polynomials import Encoding
from wpca_sym.bounds.ranges import describe_point, read_ranges
from wpca_sym.bounds.search import lower_bound_search

FLOATS, BISECTION, Z3 = "a search in floats", "bisection in Arb", "Z3"
_MAX_SUSPECTS = 3
_GUARD = "exclude such points with the ranges or an Implies"

TimeLeft = Callable[[], float]
"""The seconds that remain. It raises once there are none."""


class Finding(NamedTuple):
    method: str
    is_proof: bool = False
    suspect: Point | None = None
    closest: Point | None = None
    obstacle: str | None = None


def findings(problem: Problem, time_left: TimeLeft) -> Iterator[Finding]:
    """The whole search in floats, and then bisection and Z3 by turns."""
    yield from in_floats(problem)
    waiting = deque([by_bisection(problem, time_left), by_z3(problem, time_left)])
    while waiting:
        method = waiting.popleft()
        if (finding := next(method, None)) is not None:
            yield finding
            waiting.append(method)


def in_floats(problem: Problem) -> Iterator[Finding]:
    """Rounding can make a true claim seem false, and exact checks are slow, so there are few suspects."""
    suspects: list[Point] = []
    for point, seems_false in FloatSearch(problem).rounds():
        is_new = seems_false and point not in suspects
        suspects += [point] * is_new
        yield Finding(FLOATS, suspect=point if is_new else None, closest=point)
        if len(suspects) == _MAX_SUSPECTS:
            return


def by_bisection(problem: Problem, time_left: TimeLeft) -> Iterator[Finding]:
    """Each turn starts afresh on the part that is not yet proved, with twice the time."""
    unbounded = [symbol for symbol, (low, high) in problem.ranges.items() if (high - low).is_infinite]
    if unbounded:
        yield Finding(
            BISECTION, obstacle=f"give {', '.join(map(str, unbounded))} a range with two finite ends"
        )
        return

    def check_time(done: int, total: int) -> None:
        time_left()

    claim = problem.claim
    parts = claim.parts if isinstance(claim, Junction) and claim.needs_all else (claim,)
    seconds = 0.25
    for part in parts:
        strict = any(comparison.relation in (">", "!=") for comparison in part.comparisons())
        margin = _margin(part)
        while True:
            try:
                # A substitution may have left a box on which the models have not been checked.
                box = read_ranges(sympy.Tuple(margin, *problem.ranges), problem.ranges)
                deadline = time.monotonic() + seconds
                found = lower_bound_search(margin, box, strict=strict, deadline=deadline, progress=check_time)
            except ValueError as error:
                yield Finding(BISECTION, obstacle=str(error))
                return
            if found.lower > 0 if strict else found.lower >= 0:
                break
            suspect = found.at if found.upper <= 0 and found.is_settled else None
            obstacle = "narrow the ranges, or leave some room between the two sides"
            if found.singular_at is not None:
                obstacle = f"the claim may be undefined beside {describe_point(found.singular_at)}: {_GUARD}"
            yield Finding(BISECTION, suspect=suspect, obstacle=obstacle)
            if time.monotonic() < deadline:  # more time would not help
                return
            seconds *= 2
    yield Finding(BISECTION, is_proof=True)


def _margin(claim: Claim) -> Expr:
    """The claim holds where this is positive, and also where it is 0 if no comparison is strict."""
    if isinstance(claim, Comparison):
        size = sympy.Abs(claim.difference, evaluate=False)
        negated = sympy.Mul(-1, size, evaluate=False)
        return {"==": negated, "!=": size}.get(claim.relation, claim.difference)
    if not claim.parts:
        return sympy.S(1 if claim.needs_all else -1)
    return (sympy.Min if claim.needs_all else sympy.Max)(*map(_margin, claim.parts), evaluate=False)


def by_z3(problem: Problem, time_left: TimeLeft) -> Iterator[Finding]:
    """Rule out each way for the claim not to be true. Each turn tries those that are left, for longer."""
    # With names of our own, the user's cannot change the order of terms, on which Z3's luck depends.
    stem = "x" * max(len(symbol.name) for symbol in problem.ranges)  # so no new name is in use
    renamed = {old: sympy.Symbol(f"{stem}{n}", **old.assumptions0) for n, old in enumerate(problem.ranges)}
    encoding = Encoding(renamed.values())
    try:
        require("z3", extra="prove")
        inside = encoding.holds(problem.region.at(renamed))
        exceptions = encoding.exceptions(problem.claim.at(renamed))
    except ModuleNotFoundError as error:
        yield Finding(Z3, obstacle=f"for a proof by Z3, {error}")
        return
    except ValueError as error:
        yield Finding(Z3, obstacle=str(error))
        return
    positive = [renamed[symbol] for symbol in renamed if Comparison(symbol, ">") in problem.conditions]
    scales = encoding.fixed_scales(positive[::-1])  # fixing a variance helps more than fixing λ
    waiting = [encoding.problem(inside, *scales, exception) for exception in exceptions]

    turn, has_exception = 0, False
    while waiting:
        settled = nlsat.solve(waiting, turn, 0.4 + turn / 10, time_left())
        waiting = [text for place, text in enumerate(waiting) if place not in settled]
        turn += 1
        for values in settled.values():
            if values is not None:
                has_exception = True
                point = {old: Rational(values.get(encoding.names[new], 1)) for old, new in renamed.items()}
                obstacle = (
                    f"at or beside {describe_point(point)} the claim may be undefined, "
                    f"or fail only at an irrational point: {_GUARD}"
                )
                yield Finding(Z3, suspect=point, closest=point, obstacle=obstacle)
        if waiting:
            advice = None if has_exception else "give some symbols values, since each one slows Z3 greatly"
            yield Finding(Z3, obstacle=advice)
    if not has_exception:
        yield Finding(Z3, is_proof=True)

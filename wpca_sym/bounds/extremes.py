"""The least and the greatest value of an expression over ranges of its symbols."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import sympy
from sympy import Expr, Rational, Symbol

from wpca_sym._algebra.balls import precision, to_mpf
from wpca_sym._support.display import Result
from wpca_sym._support.scalars import Scalar, describe
from wpca_sym.bounds.intervals import BITS
from wpca_sym.bounds.ranges import Ranges, describe_point, read_positive, read_ranges
from wpca_sym.bounds.search import Minimum, Progress, lower_bound_search
from wpca_sym.precise.enclosure import Enclosure


@dataclass(frozen=True, repr=False, eq=False)
class Extremes(Result):
    """Proven bounds on an expression over ranges of its symbols.

    Attributes:
        least: an `Enclosure` of the least value, at most the tolerance wide.
        greatest: the same for the greatest value.
        least_at: a rational value for each symbol, at which the expression lies within `least`.
        greatest_at: the same for `greatest`.
    """

    least: Enclosure
    greatest: Enclosure
    least_at: dict[Symbol, Rational]
    greatest_at: dict[Symbol, Rational]


def extremes(
    expression: Expr,
    ranges: Ranges,
    tolerance: Scalar = 1e-6,
    *,
    timeout: float = 30,
    progress: Progress | None = None,
) -> Extremes:
    """Enclose the least and the greatest value of an expression, wherever in the ranges they lie.

    Args:
        expression: in symbolic results, their derivatives and plain symbols, with elementary functions.
        ranges: `{symbol: (low, high)}` for every symbol. Both ends belong to the range.
        tolerance: the greatest width of each enclosure.
        timeout: in seconds. If it passes, the error says how far the search came.
        progress: is told how many seconds have passed, and of how many at most.

    Raises:
        ValueError: if a model is invalid within the ranges, the expression has a pole or no real value
            there, or the tolerance was not reached.
    """
    if not isinstance(expression, Expr):
        raise TypeError(f"expression: {describe(expression)} is not a SymPy expression")
    width, seconds = read_positive(tolerance, "tolerance"), float(read_positive(timeout, "timeout"))
    # One set of ranges serves all of a model's results, though some do not depend on every symbol.
    given = [key for key in ranges if isinstance(key, Symbol)] if isinstance(ranges, Mapping) else []
    whole = sympy.Tuple(expression, *given)
    box = read_ranges(whole, ranges)
    for symbol in sympy.ordered(whole.free_symbols):
        if symbol not in box or not all(end.is_finite for end in box[symbol]):
            raise ValueError(
                f"ranges: {symbol} needs a range with two finite ends, "
                "under the expression's own symbol, with the same assumptions"
            )

    start = time.monotonic()

    def report(done: int, total: int) -> None:
        if progress:
            progress(int(time.monotonic() - start), int(seconds))

    def search(signed: Expr, deadline: float) -> Minimum:
        found = lower_bound_search(signed, box, tolerance=width, deadline=deadline, progress=report)
        if found.singular_at is not None:
            where = describe_point(found.singular_at)
            raise ValueError(
                f"no bound was found at or beside {where}: the expression has a pole or no real value there, "
                "or an entry of a model is 0"
            )
        return found

    least, negated = search(expression, start + seconds), search(-expression, start + seconds)
    with precision(BITS):
        lowest, highest = least.lower, -negated.lower
        if not (least.is_settled and negated.is_settled):
            if time.monotonic() > start + seconds:
                cause = f"in {seconds:g} s; narrow the ranges, or ask for less accuracy"
            else:
                cause = "because of rounding or a jump, as there can be where an entry of a model is 0"
            raise ValueError(
                f"the least value is about {float(lowest):.8g} to {float(least.upper):.8g}, and the greatest "
                f"{float(-negated.upper):.8g} to {float(highest):.8g}, but the tolerance {float(width):g} "
                f"was not reached {cause}"
            )
        return Extremes(
            Enclosure(to_mpf(lowest, BITS, "f"), to_mpf(least.upper, BITS, "c")),
            Enclosure(to_mpf(-negated.upper, BITS, "f"), to_mpf(highest, BITS, "c")),
            least.at,
            negated.at,
        )

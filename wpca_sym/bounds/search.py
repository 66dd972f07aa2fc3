"""Branch and bound for the least value of an expression on a box.

The box with the lowest bound is always split next. Each new box is bounded in three steps:

1. Enclose the value and the gradient G.
2. Where G has one sign, the least value lies on a face. Shrink the box to that face, and start again.
3. The mean-value form f(x) ∈ f(m) + G·(x − m) gives a bound whose slack is quadratic in the box's width.

The value at m bounds the least value from above. Steps 2 and 3 need continuity, so a box that may hold a
jump or a pole keeps its first enclosure. One that may hold a pole has the bound −∞, and is chased down.
"""

import heapq
import math
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import sympy
from flint import arb, fmpq
from sympy import Expr, Rational, Symbol

from wpca_sym._algebra.balls import precision, to_flint
from wpca_sym._algebra.conversion import as_rational, exact_floats
from wpca_sym.bounds import graph, intervals
from wpca_sym.bounds.graph import Node
from wpca_sym.bounds.intervals import BITS, EVERYTHING, INFINITY, ZERO, Interval
from wpca_sym.bounds.translation import Translator
from wpca_sym.exact.symbolic.arithmetic import in_results

_MAX_SPLITS = 80  # of one side, which leaves its ends apart at the working precision

Box = Mapping[Symbol, tuple[Rational, Rational]]
Progress = Callable[[int, int], None]
_Sides = list[tuple[fmpq, fmpq]]


class Minimum(NamedTuple):
    """What is proven so far: lower ≤ the least value ≤ the value at `at` ≤ upper.

    Attributes:
        lower: an exact Arb number, or −∞.
        upper: an exact Arb number, or ∞ if the expression had a value at no point that was tried.
        at: the best point found.
        boxes: how many were examined.
        is_settled: whether the search reached its goal.
        singular_at: a point beside which no bound exists, as at a pole, if one ended the search.
    """

    lower: arb
    upper: arb
    at: dict[Symbol, Rational]
    boxes: int
    is_settled: bool
    singular_at: dict[Symbol, Rational] | None = None


def lower_bound_search(
    expression: Expr,
    box: Box,
    *,
    tolerance: Rational | None = None,
    strict: bool = False,
    deadline: float = math.inf,
    progress: Progress | None = None,
) -> Minimum:
    """Bound the least value from both sides. The models in the expression must be valid on the box.

    Args:
        tolerance: the goal for upper − lower. Without one, the goal is to show that the expression is ≥ 0,
            or > 0 if `strict`, or else to find a point where it is not.
        deadline: a time of `time.monotonic`.
        progress: is told how many seconds have passed, and of how many at most.
    """

    def is_settled(lower: arb, upper: arb) -> bool:
        if tolerance is not None:
            return upper - lower <= to_flint(tolerance)
        return lower > 0 or upper <= 0 if strict else lower >= 0 or upper < 0

    start, search = time.monotonic(), _Search(expression, box)
    while True:
        with precision(BITS):  # for one step, so that other threads and `progress` get their turn
            lower = min(search.queue[0].bound, search.upper) if search.queue else search.upper
            settled = is_settled(lower, search.upper)
            if settled or not search.queue or time.monotonic() > deadline or not search.split():
                break
        if progress and deadline < math.inf:
            progress(int(time.monotonic() - start), math.ceil(deadline - start))

    def named(point: list[fmpq]) -> dict[Symbol, Rational]:
        return dict(zip(box, map(as_rational, point), strict=True))

    singular_at = None
    if lower == -INFINITY and search.queue[0].side is None:
        singular_at = named([low for low, _ in search.queue[0].sides])
    return Minimum(lower, search.upper, named(search.best), search.boxes, settled, singular_at)


class _Entry(NamedTuple):
    """A box in the queue. Of equal bounds the newest comes first, so that one pole is followed to its end."""

    bound: arb
    order: int
    sides: _Sides
    splits: list[int]
    side: int | None
    """The one to split next, or None if the box is too small."""


class _Search:
    def __init__(self, expression: Expr, box: Box) -> None:
        self.variables = [graph.leaf(sympy.S.Zero) for _ in box]
        corner = {symbol: low for symbol, (low, _) in box.items()}
        translate = Translator(dict(zip(box, self.variables, strict=True)), corner)
        self.value = translate(in_results(exact_floats(sympy.S(expression))))
        self.slopes = graph.gradient(self.value, self.variables)
        self.value_nodes, self.slope_nodes = graph.in_order([self.value]), graph.in_order(self.slopes)
        self.checks = [node for node in self.value_nodes if node.operation is graph.MUST_BE_FINITE]
        self.steps = [node for node in self.value_nodes if node.operation is graph.STEP]

        sides = [(to_flint(low), to_flint(high)) for low, high in box.values()]
        self.queue: list[_Entry] = []
        self.upper, self.best, self.boxes = INFINITY, [low for low, _ in sides], 0
        self.constants: dict[Node, Interval] = {}
        with precision(BITS):
            graph.enclose((n for n in self.value_nodes + self.slope_nodes if not n.arguments), self.constants)
            self._examine(sides, [0] * len(sides), -INFINITY)

    def split(self) -> bool:
        """Split the box with the lowest bound, if it can be."""
        bound, _, sides, splits, side = self.queue[0]
        if side is None:
            return False
        heapq.heappop(self.queue)
        low, high = sides[side]
        middle = (low + high) / 2
        if 0 < 16 * low < high:  # halve the orders of magnitude
            middle = low * 2 ** (int((high / low).floor()).bit_length() // 2)
        splits = [count + (place == side) for place, count in enumerate(splits)]
        for half in ((middle, high), (low, middle)):
            self._examine([*sides[:side], half, *sides[side + 1 :]], splits, bound)
        return True

    def _examine(self, sides: _Sides, splits: list[int], bound: arb) -> None:
        self.boxes += 1
        while True:
            value, values = self._enclose(sides)
            bound = max(bound, value.low)
            if bound >= self.upper:
                return
            slopes = self._gradient(values)
            face = list(map(_lowest_face, sides, slopes))
            if face == sides:
                break
            sides = face

        centre = list(map(_centre, sides, slopes))
        form, _ = self._enclose([(x, x) for x in centre])
        if form.high < self.upper:
            self.upper, self.best = form.high, centre
        losses = {}
        for place, ((low, high), x, slope) in enumerate(zip(sides, centre, slopes, strict=True)):
            if low < high:
                change = intervals.multiply(slope, intervals.between(arb(low - x), arb(high - x)))
                form = intervals.add(form, change)
                if splits[place] < _MAX_SPLITS:
                    losses[place] = (change.high - change.low).upper()
        side = max(losses, key=lambda place: (losses[place], -splits[place]), default=None)
        heapq.heappush(self.queue, _Entry(max(bound, form.low), -self.boxes, sides, splits, side))

    def _enclose(self, sides: _Sides) -> tuple[Interval, dict[Node, Interval]]:
        ranges = (intervals.between(arb(low), arb(high)) for low, high in sides)
        values = self.constants | dict(zip(self.variables, ranges, strict=True))
        graph.enclose(self.value_nodes, values)
        is_defined = all(values[node].is_finite() for node in self.checks)
        return values[self.value] if is_defined else EVERYTHING, values

    def _gradient(self, values: dict[Node, Interval]) -> list[Interval]:
        """Unbounded, unless the expression is surely continuous on the box."""
        may_jump = any(values[step].low < values[step].high for step in self.steps)
        if may_jump or not all(values[node].is_finite() for node in self.value_nodes):
            return [EVERYTHING] * len(self.slopes)
        graph.enclose(self.slope_nodes, values)
        return [values[slope] for slope in self.slopes]


def _lowest_face(side: tuple[fmpq, fmpq], slope: Interval) -> tuple[fmpq, fmpq]:
    low, high = side
    if slope.low >= ZERO:
        return low, low
    return (high, high) if slope.high <= ZERO else side


def _centre(side: tuple[fmpq, fmpq], slope: Interval) -> fmpq:
    """Baumann's centre, which gives the highest mean-value bound, rounded to keep the point short."""
    low, high = side
    if low == high or not slope.is_finite():
        return (low + high) / 2
    sixteenths = round(16 * float(slope.low / (slope.low - slope.high)))
    return low + (high - low) * sixteenths / 16

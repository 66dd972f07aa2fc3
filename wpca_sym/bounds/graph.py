"""A formula as a graph of operations, which can be enclosed on a box and differentiated.

Each operation knows its interval version and its partial derivatives, which are graphs again. So one
backward pass gives the whole gradient, and repeating it gives a higher derivative. A root is differentiated
implicitly. A maximum has a kink, so its derivative has a `step`, whose enclosure covers both sides.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import count
from typing import NamedTuple

import sympy
from flint import arb
from sympy import Expr

from wpca_sym._algebra.arithmetic import Arithmetic
from wpca_sym._algebra.balls import to_ball
from wpca_sym.bounds import intervals
from wpca_sym.bounds.intervals import Interval

_serial_numbers = count()


class Operation(NamedTuple):
    enclose: Callable[..., Interval]
    partials: Callable[..., Sequence["Node | int"]]
    """From the result and the arguments, the derivatives with respect to the leading arguments."""


class Node(Arithmetic):
    """An operation on earlier nodes. `apply` gives the same node for the same work, which is so done once."""

    def __init__(self, operation: Operation, arguments: tuple["Node", ...]) -> None:
        self.operation, self.arguments, self.serial = operation, arguments, next(_serial_numbers)

    def __add__(self, other: "Node | int") -> "Node":
        other = as_node(other)
        if NOUGHT in (self, other):
            return other if self is NOUGHT else self
        return apply(ADD, self, other)

    def __mul__(self, other: "Node | int") -> "Node":
        other = as_node(other)
        if NOUGHT in (self, other):
            return NOUGHT
        if UNIT in (self, other):
            return other if self is UNIT else self
        if other is MINUS_ONE:
            return -self
        return apply(SQUARE, self) if self is other else apply(MULTIPLY, self, other)

    def __truediv__(self, other: "Node | int") -> "Node":
        return self if other is UNIT else self * apply(RECIPROCAL, as_node(other))

    def __neg__(self) -> "Node":
        return self if self is NOUGHT else apply(NEGATE, self)


@lru_cache(maxsize=2**14)
def apply(operation: Operation, *arguments: Node) -> Node:
    return Node(operation, arguments)


def leaf(number: Expr) -> Node:
    """A constant, or with 0 a variable whose value has not been given."""
    return Node(Operation(lambda: intervals.between(to_ball(number), to_ball(number)), lambda _: ()), ())


NOUGHT, UNIT, MINUS_ONE = _SMALL = tuple(map(leaf, (sympy.S.Zero, sympy.S.One, sympy.S.NegativeOne)))


def as_node(number: "Node | int | Expr") -> Node:
    if isinstance(number, Node):
        return number
    return _SMALL[int(number)] if number in (0, 1, -1) else leaf(sympy.S(number))


def _clip(low: arb, high: arb) -> Operation:
    """For a value that is known to lie between these, so that only its enclosure changes."""
    return Operation(partial(intervals.intersect, Interval(low, high)), lambda _, x: [1])


ADD = Operation(intervals.add, lambda _, x, y: [1, 1])
NEGATE = Operation(intervals.negate, lambda _, x: [-1])
MULTIPLY = Operation(intervals.multiply, lambda _, x, y: [y, x])
SQUARE = Operation(intervals.square, lambda _, x: [x + x])
RECIPROCAL = Operation(intervals.reciprocal, lambda result, x: [-(result * result)])
STEP = Operation(intervals.step, lambda _, x: [])
MAXIMUM = Operation(intervals.maximum, lambda _, x, y: [apply(STEP, x - y), apply(STEP, y - x)])
NON_NEGATIVE, SHARE = _clip(intervals.ZERO, intervals.INFINITY), _clip(intervals.ZERO, intervals.ONE)
UP_TO = Operation(lambda x, y: intervals.intersect(x, Interval(intervals.ZERO, y.high)), lambda _, x, y: [1])
"""For an x that is known to lie from 0 to y."""
EQUAL = Operation(intervals.intersect, lambda _, x, y: [1])
"""Of two forms of one value, each of which may have the tighter enclosure."""
MUST_BE_FINITE = Operation(lambda x: x, lambda _, x: [1])
"""Marks a value of the user's formula. Within a model an infinite value is a harmless limit."""


def root_and_distances(
    power: int, scale: Node, masses: Sequence[Node], poles: Sequence[Node]
) -> tuple[Node, list[Node]]:
    """The largest root of scale × Σ mass/(x − pole)^power = 1, and its distance from each pole."""
    if len(poles) == 1:
        radius = scale * masses[0] if power == 1 else square_root(scale * masses[0])
        return poles[0] + radius, [radius]
    root = apply(_ROOTS[power], scale, *masses, *poles)
    return root, _distances(power, root, scale, masses, poles)


def square_root(x: Node) -> Node:
    return apply(_SQUARE_ROOT, x)


def _distances(
    power: int, root: Node, scale: Node, masses: Sequence[Node], poles: Sequence[Node]
) -> list[Node]:
    terms = zip(masses, poles, strict=True)
    return [apply(_DISTANCES[power], root - pole, scale * mass) for mass, pole in terms]


def _root_partials(power: int, root: Node, scale: Node, *terms: Node) -> list[Node]:
    """By implicit differentiation of Σ mass/distance^power = 1/scale."""
    masses, poles = terms[: len(terms) // 2], terms[len(terms) // 2 :]
    nearness = [UNIT / distance for distance in _distances(power, root, scale, masses, poles)]
    by_mass = [near if power == 1 else near * near for near in nearness]
    slopes = [mass * (part * near) for mass, part, near in zip(masses, by_mass, nearness, strict=True)]
    total = sum(slopes, NOUGHT)
    return [
        UNIT / (scale * scale * total * power),
        *(part / (total * power) for part in by_mass),
        *(apply(SHARE, slope / total) for slope in slopes),
    ]


_SQUARE_ROOT = Operation(partial(intervals.rising, arb.sqrt), lambda result, x: [UNIT / (result + result)])
_ROOTS = {n: Operation(partial(intervals.largest_root, n), partial(_root_partials, n)) for n in (1, 2)}
_DISTANCES = {n: Operation(partial(intervals.distance, n), lambda _, x, mass: [1]) for n in (1, 2)}


def in_order(outputs: Iterable[Node]) -> list[Node]:
    """All the nodes that the outputs need, each after its arguments."""
    found, waiting = set(), list(outputs)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += node.arguments
    return sorted(found, key=lambda node: node.serial)


def gradient(output: Node, variables: Sequence[Node]) -> list[Node]:
    """Reverse-mode differentiation."""
    slopes = {output: UNIT}
    for node in reversed(in_order([output])):
        if node in slopes:
            for argument, part in zip(
                node.arguments, node.operation.partials(node, *node.arguments), strict=False
            ):
                slopes[argument] = slopes.get(argument, NOUGHT) + slopes[node] * part
    return [slopes.get(variable, NOUGHT) for variable in variables]


def enclose(nodes: Iterable[Node], values: dict[Node, Interval]) -> None:
    """Add each node's enclosure to `values`, unless it is there."""
    look_up = values.__getitem__
    for node in nodes:
        if node not in values:
            values[node] = node.operation.enclose(*map(look_up, node.arguments))

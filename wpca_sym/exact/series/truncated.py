"""Power series in ε, cut off after a few terms, whose coefficients are rational functions."""

from collections.abc import Callable, Iterable
from functools import reduce

from wpca_sym._algebra.rational_functions import Ratio


class Truncated:
    """The first terms of a series. A result has as many terms as its shortest operand."""

    def __init__(self, terms: Iterable[Ratio]) -> None:
        self.terms = list(terms)

    @classmethod
    def constant(cls, value: Ratio, length: int) -> "Truncated":
        return cls([value, *[value * 0] * (length - 1)])

    def __add__(self, other: "Truncated | int") -> "Truncated":
        if isinstance(other, int):
            return Truncated([self.terms[0] + other, *self.terms[1:]])
        return Truncated(map(Ratio.__add__, self.terms, other.terms))

    def __mul__(self, other: "Truncated | int") -> "Truncated":
        if isinstance(other, int):
            return Truncated(term * other for term in self.terms)
        length = min(len(self.terms), len(other.terms))
        return Truncated(self._dot(self.terms, other.terms[n::-1]) for n in range(length))

    def __truediv__(self, other: "Truncated") -> "Truncated":
        inverse = other.terms[0] ** -1
        terms: list[Ratio] = []
        for term in self.terms[: len(other.terms)]:
            terms.append((term - self._dot(reversed(terms), other.terms[1:])) * inverse)
        return Truncated(terms)

    def __sub__(self, other: "Truncated | int") -> "Truncated":
        return self + other * -1

    def __rsub__(self, other: int) -> "Truncated":
        return self * -1 + other

    __radd__ = __add__

    def _dot(self, first: Iterable[Ratio], second: Iterable[Ratio]) -> Ratio:
        products = [a * b for a, b in zip(first, second, strict=False) if a and b]
        return reduce(Ratio.__add__, products) if products else self.terms[0] * 0


def find_root(function: Callable[[Truncated], Truncated], start: Ratio, length: int) -> Truncated:
    """The series on which the function vanishes, given its constant term, which must be a simple root.

    Each further term enters the function's term of the same order linearly, and always with the same slope.
    """
    terms, zero = [start], start * 0
    if length > 1:
        error = function(Truncated([start, zero])).terms[1]
        slope = function(Truncated([start, zero + 1])).terms[1] - error
        terms.append(-error / slope)
    while len(terms) < length:
        terms.append(-function(Truncated([*terms, zero])).terms[-1] / slope)
    return Truncated(terms)

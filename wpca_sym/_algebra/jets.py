"""Numbers that carry their mixed derivatives through + − * /, which is many times quicker than `diff`."""

from collections.abc import Sequence
from typing import Any

import sympy
from sympy import Expr, Symbol


class Jet:
    """A polynomial in some steps whose squares vanish.

    The binary digits of a coefficient's place say which steps it goes with, so the last coefficient is the
    derivative with respect to all of them.
    """

    def __init__(self, coefficients: Sequence[Any]) -> None:
        self.coefficients = list(coefficients)

    @classmethod
    def of(cls, expression: Expr, steps: Sequence[Symbol]) -> "Jet":
        derivatives = [expression]
        for step in steps:
            derivatives += [entry.diff(step) if entry.has(step) else sympy.S.Zero for entry in derivatives]
        return cls([entry.xreplace(dict.fromkeys(steps, sympy.S.Zero)) for entry in derivatives])

    def with_value(self, value: Any) -> "Jet":
        return Jet([value, *self.coefficients[1:]])

    def __add__(self, other: Any) -> "Jet":
        if not isinstance(other, Jet):
            return self.with_value(self.coefficients[0] + other)
        return Jet([a + b for a, b in zip(self.coefficients, other.coefficients, strict=True)])

    def __mul__(self, other: Any) -> "Jet":
        if not isinstance(other, Jet):
            return Jet([coefficient * other for coefficient in self.coefficients])
        return Jet(
            [
                _convolve(self.coefficients, other.coefficients, place)
                for place in range(len(self.coefficients))
            ]
        )

    def __truediv__(self, other: "Jet") -> "Jet":
        inverse = 1 / other.coefficients[0]
        quotient: list[Any] = []
        for place, coefficient in enumerate(self.coefficients):
            quotient.append((coefficient - _convolve(quotient, other.coefficients, place)) * inverse)
        return Jet(quotient)

    def __sub__(self, other: Any) -> "Jet":
        return self + other * -1

    def __rsub__(self, other: Any) -> "Jet":
        return self * -1 + other

    def __rtruediv__(self, other: Any) -> "Jet":
        return (self * 0 + other) / self

    __radd__ = __add__
    __rmul__ = __mul__


def _convolve(first: list[Any], second: list[Any], place: int) -> Any:
    """The coefficient of a product, in which those that `first` still lacks count as 0."""
    return sum(value * second[place ^ part] for part, value in enumerate(first) if part & place == part)

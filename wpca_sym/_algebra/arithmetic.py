"""What every number type of this package has in common, so that `formulas` can run on any of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import Any, Self


class Arithmetic(ABC):
    """A commutative number type that defines +, × and /. The other operators follow from those.

    Both + and × must also take a plain number, such as an int.
    """

    __slots__ = ()

    @abstractmethod
    def __add__(self, other: Any) -> Self: ...

    @abstractmethod
    def __mul__(self, other: Any) -> Self: ...

    @abstractmethod
    def __truediv__(self, other: Any) -> Self: ...

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, other: Any) -> Self:
        return self + -other

    def __radd__(self, other: object) -> Self:
        return self + other

    def __rmul__(self, other: object) -> Self:
        return self * other

    def __rsub__(self, other: object) -> Self:
        return -self + other

    def __rtruediv__(self, other: object) -> Self:
        return (self * 0 + other) / self


def power(base: Any, exponent: int) -> Any:
    """A whole power by repeated squaring. FLINT's own power of a ball around 0 is NaN."""
    if exponent < 0:
        return power(1 / base, -exponent)
    if exponent < 2:
        return base if exponent else base * 0 + 1
    half = power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def horner(coefficients: Sequence[object], x: Any) -> Any:
    """The value at x of a polynomial that is given from x⁰ up, in x's number type."""
    return reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients), x * 0)

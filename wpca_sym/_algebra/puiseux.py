"""Series in rational powers of a small positive number, which know how far they are right."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property, reduce
from operator import add
from typing import Any, Protocol

Exponent = Fraction | float
"""A fraction, or infinity."""


class TooShort(Exception):
    """Every known term has cancelled, so the work must be done again with more."""


class Coefficients(Protocol):
    span: int
    """How far beyond its leading exponent a series is worked out."""

    def vanishes(self, coefficient: Any) -> bool: ...


class Puiseux:
    """Σ coefficient × ε^exponent + O(ε^order). The leading coefficient is not 0."""

    def __init__(
        self, ring: Coefficients, terms: Iterable[tuple[Any, Any]], order: Exponent = math.inf
    ) -> None:
        parts: dict[Fraction, list[Any]] = {}
        for exponent, coefficient in terms:
            parts.setdefault(exponent, []).append(coefficient)
        self.ring, self.order = ring, order
        self.terms: dict[Fraction, Any] = {}
        for exponent in sorted(parts):
            if self.terms and exponent >= self.least + ring.span:
                self.order = min(self.order, exponent)
            if exponent >= self.order:
                break
            coefficient = reduce(add, parts[exponent])
            if coefficient and (self.terms or not ring.vanishes(coefficient)):
                self.terms[exponent] = coefficient

    @property
    def least(self) -> Exponent:
        """No term has a lower exponent."""
        return next(iter(self.terms), self.order)

    @property
    def lead(self) -> tuple[Fraction, Any]:
        if not self.terms:
            raise TooShort
        return next(iter(self.terms.items()))

    def __add__(self, other: "Puiseux") -> "Puiseux":
        return Puiseux(self.ring, [*self.terms.items(), *other.terms.items()], min(self.order, other.order))

    def __neg__(self) -> "Puiseux":
        return Puiseux(self.ring, ((exponent, c * -1) for exponent, c in self.terms.items()), self.order)

    def __sub__(self, other: "Puiseux") -> "Puiseux":
        return self + -other

    def __mul__(self, other: "Puiseux") -> "Puiseux":
        order = min(self.least + other.order, other.least + self.order)
        pairs = [(e + f, a, b) for e, a in self.terms.items() for f, b in other.terms.items()]
        end = self.least + other.least + self.ring.span
        order = min([order, *(exponent for exponent, _, _ in pairs if exponent >= end)])
        return Puiseux(self.ring, ((exponent, a * b) for exponent, a, b in pairs if exponent < order), order)

    def __pow__(self, exponent: int) -> "Puiseux":
        return reduce(Puiseux.__mul__, [self if exponent > 0 else self._reciprocal] * abs(exponent))

    @cached_property
    def _reciprocal(self) -> "Puiseux":
        least, lead = self.lead
        rest = [(exponent - least, c) for exponent, c in self.terms.items() if exponent > least]
        span = min(self.order - least, self.ring.span if rest else math.inf)
        step = Fraction(1, math.lcm(*(exponent.denominator for exponent, _ in rest)))
        terms = {Fraction(0): (inverse := (lead * 0 + 1) / lead)}
        for place in range(1, math.ceil(span / step) if rest else 0):
            if products := [c * terms[place * step - e] for e, c in rest if place * step - e in terms]:
                terms[place * step] = reduce(add, products) * inverse * -1
        return Puiseux(self.ring, ((exponent - least, c) for exponent, c in terms.items()), span - least)

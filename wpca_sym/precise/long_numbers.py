"""Two savings for thousands of digits, where the time goes to products and quotients of long numbers."""

from functools import cached_property, reduce

from flint import arb, fmpq, fmpz

from wpca_sym.formulas import Term

LONG_BITS = 4000


def in_whole_numbers(terms: list[Term], bits: int) -> tuple[list[Term], fmpz]:
    """The terms for the weights times a factor that clears their denominators, and that factor.

    As a ball, 1/3 is as long as the precision. A short whole number is not, and multiplies almost for free.
    """
    numbers = [number for term in terms for number in (term.pole, term.signal_mass, term.noise_mass)]
    if not all(isinstance(number, fmpq) for number in numbers):
        return terms, fmpz(1)
    denominators = {number.q for number in numbers}
    if sum(denominator.bit_length() for denominator in denominators) > bits:
        return terms, fmpz(1)
    k = reduce(fmpz.lcm, denominators)
    return [Term(k * t.pole, k * k * t.edge_mass, k * t.signal_mass, k * t.noise_mass) for t in terms], k


class Distance:
    """A distance from a pole, kept as its reciprocal, so that A, B′ and C share one division."""

    def __init__(self, reciprocal: arb) -> None:
        self.reciprocal = reciprocal

    def __rtruediv__(self, mass: arb) -> arb:
        return mass * self.reciprocal

    def __mul__(self, other: "Distance") -> "Distance":
        return self.square if other is self else NotImplemented

    @cached_property
    def square(self) -> "Distance":
        return Distance(self.reciprocal * self.reciprocal)

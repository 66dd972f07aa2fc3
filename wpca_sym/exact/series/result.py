"""What `recovery_series` returns."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy

from wpca_sym._algebra.conversion import exact_floats
from wpca_sym._algebra.evaluation import to_float
from wpca_sym._algebra.zeros import sign
from wpca_sym._support.scalars import read_whole
from wpca_sym.exact.identities.sums import GroupSum, read_expression
from wpca_sym.exact.symbolic.definitions import write_out_names
from wpca_sym.results import Result

MAX_DIGITS = 100_000
_MAX_SHOWN = 10**100


@dataclass(frozen=True, repr=False, eq=False)
class RecoverySeries(Result):
    """The first terms of the component recovery, in powers of a small number ε.

    Attributes:
        regime: the limit in which ε tends to 0.
        coefficients: those of 1, ε, ε² and so on.
        definitions: the names in the coefficients, with their values. Each may use those before it.
        conditions: the relations that the series assumes, unless they are known to hold.
        epsilon: the ε at which the series describes the model itself.
    """

    regime: str
    coefficients: tuple[sympy.Expr, ...]
    definitions: dict[sympy.Symbol, sympy.Expr]
    conditions: tuple[sympy.Basic, ...]
    epsilon: sympy.Expr

    @property
    def symbols(self) -> dict[str, sympy.Symbol]:
        """Each symbol by its name, such as "c", "lambda" or "p"."""
        parts = sympy.Tuple(*self.coefficients, *self.definitions.values(), *self.conditions, self.epsilon)
        return {symbol.name: symbol for symbol in sympy.ordered(parts.free_symbols | set(self.definitions))}

    def written_out(self, expression: sympy.Basic) -> sympy.Basic:
        """An expression, such as a coefficient, with each defined name replaced by its value."""
        return write_out_names(expression, self.definitions)

    def polynomial(self, epsilon: sympy.Expr | float) -> sympy.Expr:
        """The sum of the terms at a symbol or a number, with the definitions written out."""
        epsilon = read_expression(epsilon, "epsilon")
        if self.regime == "near_threshold" and _is_negative(exact_floats(self.written_out(epsilon))):
            raise ValueError("epsilon is negative: below the threshold the recovery is 0, not the series")
        return self.written_out(sympy.Add(*(term * epsilon**n for n, term in enumerate(self.coefficients))))

    def evalf(self, digits: int = 15) -> tuple[sympy.Float, ...]:
        """The coefficients as decimals, for a model without symbols."""
        parts = sympy.Tuple(*self.coefficients, *self.definitions.values())
        if parts.has(GroupSum) or parts.free_symbols - set(self.definitions):
            raise TypeError("the series has symbols, so it has no decimal value")
        digits = read_whole(digits, "digits", 1, MAX_DIGITS)
        terms = self.written_out(sympy.Tuple(*self.coefficients)).args
        return tuple(_decimal(term, digits) for term in terms)

    def _rows(self) -> Iterator[tuple[str, str]]:
        yield "regime", self.regime
        yield from ((f"epsilon**{n}", _shown(term)) for n, term in enumerate(self.coefficients))
        yield from ((str(name), _shown(value)) for name, value in self.definitions.items())
        yield from (("provided", str(condition)) for condition in self.conditions)
        yield "at epsilon", _shown(self.epsilon)


def _is_negative(value: sympy.Expr) -> bool:
    return sign(value) < 0 if value.is_number else bool(value.is_negative)


def _shown(value: sympy.Expr) -> str:
    if any(max(abs(number.p), number.q) > _MAX_SHOWN for number in value.atoms(sympy.Rational)):
        return f"{value.evalf()} (rounded)"
    return str(value)


def _decimal(constant: sympy.Expr, digits: int) -> sympy.Expr:
    if constant.is_Rational:
        return constant.evalf(digits)
    if not sign(constant):
        return sympy.S.Zero
    # SymPy's own evalf would work out each moment again wherever it appears.
    return sympy.Float(to_float(constant, 4 * digits + 10), digits)

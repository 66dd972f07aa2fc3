"""Read arithmetic on numbers and names, such as 1-q or 2*v, without evaluating any text."""

import math
import re
from collections import deque

import sympy
from sympy import Expr

from wpca_sym._support.scalars import MAX_EXPONENT, describe, read_scalar

MAX_TOKENS = 100
MAX_TERMS = 500
"""Of an entry's expanded form, which checking the sum of the proportions may need."""

_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[^\W\d]\w*|\*\*|\S")


def parse_entry(text: str) -> Expr:
    """Every name is a positive symbol, whatever it means to SymPy or Python. Only sqrt(...) is a function."""
    try:
        parser = _Parser(text)
        entry = parser.sum()
        if parser.tokens:
            raise ValueError(f"needs one of + - * / ^ before {describe(parser.tokens[0])}")
        return entry
    except ValueError as error:
        raise ValueError(f"{describe(text)} {error}") from None


class _Parser:
    """Recursive descent, with Python's precedence, and ^ as a second spelling of **."""

    def __init__(self, text: str) -> None:
        self.tokens = deque(_TOKEN.findall(text))
        if len(self.tokens) > MAX_TOKENS:
            raise ValueError(f"has more than {MAX_TOKENS} numbers, names and signs, which is the limit")

    def take(self, *options: str) -> str | None:
        return self.tokens.popleft() if self.tokens and self.tokens[0] in options else None

    def sum(self) -> Expr:
        total = self.product()
        while sign := self.take("+", "-"):
            total += self.product() * (1 if sign == "+" else -1)
        return total

    def product(self) -> Expr:
        total = self.power()
        while sign := self.take("*", "/"):
            total *= self.power() if sign == "*" else _raised(self.power(), sympy.S.NegativeOne)
            _check_terms(_terms(total))
        return total

    def power(self) -> Expr:
        if sign := self.take("+", "-"):
            return self.power() * (1 if sign == "+" else -1)
        base = self.atom()
        return _raised(base, self.power()) if self.take("^", "**") else base

    def atom(self) -> Expr:
        if not self.tokens:
            raise ValueError("ends where a number or a name should be")
        token = self.tokens.popleft()
        if token == "(":
            return self.bracketed()
        if re.match(r"\.?[0-9]", token):
            return sympy.Rational(read_scalar(token))
        if not re.match(r"[^\W\d]", token):
            raise ValueError(f"has {describe(token)} where a number or a name should be")
        if not self.take("("):
            return sympy.Symbol(token, positive=True)
        if token != "sqrt":
            raise ValueError(f"calls {describe(token)}, but sqrt is the only function; write * for a product")
        return _raised(self.bracketed(), sympy.S.Half)

    def bracketed(self) -> Expr:
        inside = self.sum()
        if not self.take(")"):
            raise ValueError("has a ( that is not closed")
        return inside


def _raised(base: Expr, exponent: Expr) -> Expr:
    """SymPy works a power out at once, so its size is checked first."""
    if base == 0 and exponent.is_negative:
        raise ValueError("divides by zero")
    times = max((max(abs(number.p), number.q) for number in exponent.atoms(sympy.Rational)), default=1)
    digits = max((math.log10(max(abs(n.p), n.q)) for n in base.atoms(sympy.Rational)), default=0)
    if (
        times > MAX_EXPONENT
        or times * digits > MAX_EXPONENT
        or (exponent.is_number and not exponent.is_Rational and exponent > MAX_EXPONENT)
    ):
        raise ValueError(f"has a power past the limit of {MAX_EXPONENT:,} in its exponent or its digits")
    power = base**exponent
    _check_terms(_terms(power))
    return power


def _terms(entry: Expr) -> int:
    """At most how many terms expanding it gives."""
    if entry.is_Pow:
        times = max((abs(number.p) // number.q for number in entry.exp.atoms(sympy.Rational)), default=1)
        return math.comb(_terms(entry.base) + max(times, 1) - 1, _terms(entry.base) - 1)
    return sum(map(_terms, entry.args)) if entry.is_Add else math.prod(map(_terms, entry.args))


def _check_terms(terms: int) -> None:
    if terms > MAX_TERMS:
        raise ValueError(f"expands to more than {MAX_TERMS} terms, which is the limit")

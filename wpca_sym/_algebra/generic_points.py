"""What holds for the values of some symbols that keep some expressions positive."""

import random
from collections.abc import Collection, Iterator, Sequence

import sympy
from sympy import Expr, Symbol

from wpca_sym._algebra.zeros import sign

_DRAWS = 400


def generic_points(symbols: Collection[Symbol], positive: Sequence[Expr]) -> Iterator[dict[Symbol, Expr]]:
    """Seeded rational values, over several decades, at which no chance relation holds."""
    rng = random.Random(0)
    for draw in range(_DRAWS if symbols else 1):
        signs = (1, -1) if draw % 4 == 3 else (1,)
        point = {
            symbol: sympy.Rational(rng.randrange(10**5, 10**6), 10 ** rng.randint(4, 7)) * rng.choice(signs)
            for symbol in sympy.ordered(symbols)
        }
        if all(value.xreplace(point).is_positive for value in positive):
            yield point


def undecided_part(expression: Expr, positive: Sequence[Expr]) -> Expr:
    """What is left of the expression's sign once the factors that are surely positive are taken out."""
    if expression.is_number:
        return sympy.Integer(sign(expression))
    known = [value.as_content_primitive()[1] for value in positive]
    assumed = {symbol: sympy.Dummy(positive=True) for symbol in known if symbol.is_Symbol}
    for rest in known:  # with q and 1 − q both positive, q is t/(1 + t) for a positive t
        if rest.free_symbols <= set(assumed) and rest + sum(rest.free_symbols) == 1:
            total = 1 + sum(shares := [assumed[symbol] for symbol in rest.free_symbols])
            assumed |= {symbol: t / total for symbol, t in zip(rest.free_symbols, shares, strict=True)}
    left = sympy.S.One
    for factor in sympy.Mul.make_args(sympy.factor(expression)):
        base, exponent = factor.as_base_exp() if factor.is_Pow else (factor, sympy.S.One)
        if exponent.is_even or (exponent.is_Rational and exponent.q > 1):  # a square or a real root
            continue
        base = base if exponent.is_Integer else factor
        if base.is_number:
            left *= sign(base)
        elif -base in known or (value := sympy.factor(base.xreplace(assumed))).is_negative:
            left *= -1
        elif base not in known and not value.is_positive:
            left *= base
    return left

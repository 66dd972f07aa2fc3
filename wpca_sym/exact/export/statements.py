"""The statements of a program in no particular language, and a builder that folds constants.

Whatever holds no symbol is worked out exactly while the program is built, tests included. Only the rest is
left to run time, so a model of plain numbers is rounded as late as possible.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from wpca_sym._algebra.zeros import sign

ZERO, ONE = sympy.S.Zero, sympy.S.One

BISECTIONS = 64
"""Each halves the logarithm of the bracket's ratio, so this many take float64's whole range down to 1 ulp."""


class Hypot(sympy.Function):
    """√(x² + y²), without forming the squares."""


class Assign(NamedTuple):
    """target = value if condition else otherwise"""

    target: Symbol
    value: Expr
    condition: Boolean = sympy.true
    otherwise: Expr = ZERO


class Return(NamedTuple):
    value: Expr


class If(NamedTuple):
    condition: Boolean
    body: list["Statement"]


class Repeat(NamedTuple):
    """Do the body `BISECTIONS` times."""

    body: list["Statement"]


Statement: TypeAlias = Assign | Return | If | Repeat


class Builder:
    """Appends statements to `block`. Its variables are Dummy symbols, whose names are only suggestions."""

    def __init__(self) -> None:
        self.block: list[Statement] = []

    def let(self, name: str, value: Expr, condition: Boolean = sympy.true, otherwise: Expr = ZERO) -> Expr:
        """A variable for a value. SymPy cannot reorder or expand what a variable stands for."""
        if condition == sympy.false or value == otherwise:
            value, condition = otherwise, sympy.true
        if condition == sympy.true and (value.is_Symbol or value.is_number):
            return value
        variable = sympy.Dummy(name)
        self.block.append(Assign(variable, value, condition, otherwise))
        return variable

    def let_each(self, name: str, values: Iterable[Expr]) -> list[Expr]:
        """A variable for each value, numbered if there are several."""
        values = list(values)
        return [self.let(f"{name}{n if len(values) > 1 else ''}", value) for n, value in enumerate(values, 1)]

    def when(self, condition: Boolean, write: Callable[[], bool]) -> bool:
        """Write a conditional block. Like `write`, it says whether what it wrote always returns."""
        if condition in (sympy.true, sympy.false):
            return bool(condition) and write()
        outer, self.block = self.block, []
        write()
        outer.append(If(condition, self.block))
        self.block = outer
        return False

    def finish(self, value: Expr) -> bool:
        self.block.append(Return(value))
        return True


def greater(left: Expr, right: Expr = ZERO) -> Boolean:
    """A test that only numbers settle: a function's arguments do not obey its symbols' assumptions."""
    if (left - right).is_number:
        return sympy.S(sign(left - right) > 0)
    return sympy.Gt(left, right, evaluate=False)


def dot(first: Iterable[Expr], second: Iterable[Expr]) -> Expr:
    return sympy.Add(*(a * b for a, b in zip(first, second, strict=True)))


def flattened(block: list[Statement]) -> Iterator[Statement]:
    """Every statement, at any depth."""
    for statement in block:
        yield statement
        if isinstance(statement, If | Repeat):
            yield from flattened(statement.body)


def symbols_in(block: list[Statement]) -> set[Symbol]:
    parts = (part for statement in flattened(block) for part in statement)
    return set().union(*(part.free_symbols for part in parts if isinstance(part, sympy.Basic)))


def without_unused(block: list[Statement], needed: set[Symbol]) -> list[Statement]:
    """Drop the assignments that nothing reads. `needed` gains the variables that the rest does read."""
    kept: list[Statement] = []
    for statement in reversed(block):
        if isinstance(statement, Assign) and statement.target not in needed:
            continue
        if isinstance(statement, If):
            statement = If(statement.condition, without_unused(statement.body, needed))
        needed |= symbols_in([statement])
        kept.append(statement)
    return kept[::-1]

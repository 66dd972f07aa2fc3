"""SymPy expressions that hold for any number of groups."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from wpca_sym._algebra.balls import to_flint
from wpca_sym._algebra.conversion import as_rational
from wpca_sym._algebra.rational_functions import Field, Ratio, collect, multiply
from wpca_sym._support.scalars import describe
from wpca_sym.formulas import Number

MAX_SUMS = 300


class GroupSymbol(sympy.Symbol):
    """A symbol that has its own value in each group."""

    __slots__ = ()


def per_group(names: str, **assumptions: bool) -> Any:
    """Symbols that have their own value in each group. The arguments are those of `sympy.symbols`.

    >>> p, v = per_group("p v", positive=True)
    >>> GroupSum(p / v).is_positive
    True
    """
    return sympy.symbols(names, cls=GroupSymbol, **assumptions)


class GroupSum(sympy.Expr):
    """The sum of an expression over one or more groups, whose number is left open.

    Symbols from `per_group` vary along the sum and all others are constant, so `GroupSum(1)` is the number
    of groups. A sum inside another is complete in itself. `subs`, `diff`, `expand` and `solve` reach into the
    summand. A derivative by a group symbol stays unevaluated.

    >>> p, v = per_group("p v", positive=True)
    >>> x = sympy.Symbol("x")
    >>> sympy.solve(GroupSum(p * x / v) - 1, x)
    [1/GroupSum(p/v)]
    """

    is_commutative = True
    is_number = False
    is_Function = True  # `solve` takes any other object for a constant, and would find no solutions

    def __new__(cls, summand: object) -> sympy.Expr:
        summand = read_expression(summand, "the summand")
        return summand if summand == 0 else super().__new__(cls, summand)

    @property
    def summand(self) -> sympy.Expr:
        return self.args[0]

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr | None:
        # A group symbol has no one value to vary. An error here would break `solve`, which tries each symbol.
        return None if varies(symbol) else GroupSum(self.summand.diff(symbol))

    def _eval_expand_mul(self, **hints: bool) -> sympy.Expr:
        parts = (sympy.factor_terms(term) for term in sympy.Add.make_args(sympy.expand_mul(self.summand)))
        factors = (sympy.sift(sympy.Mul.make_args(part), varies, binary=True) for part in parts)
        return sympy.Add(*(sympy.Mul(*outside) * GroupSum(sympy.Mul(*inside)) for inside, outside in factors))

    def _eval_subs(self, old: sympy.Basic, new: sympy.Basic) -> sympy.Expr | None:
        if varies(new) and not varies(old) and self.summand.has(old):
            raise ValueError(f"{old} is constant in {self}, so {new}, which varies, cannot replace it")
        return None

    def _eval_is_extended_real(self) -> bool | None:
        return self.summand.is_real or None

    def _eval_is_finite(self) -> bool | None:
        return self.summand.is_finite or None

    def _eval_is_extended_positive(self) -> bool | None:
        return self.summand.is_positive or (False if self.summand.is_nonpositive else None)

    def _eval_is_extended_negative(self) -> bool | None:
        return self.summand.is_negative or (False if self.summand.is_nonnegative else None)

    def _sympystr(self, printer: StrPrinter) -> str:
        return f"GroupSum({printer.doprint(self.summand)})"

    def _latex(self, printer: LatexPrinter, exp: str | None = None) -> str:
        text = rf"\left[\sum {printer.parenthesize(self.summand, PRECEDENCE['Add'])}\right]"
        return f"{text}^{{{exp}}}" if exp else text


def varies(expression: sympy.Basic) -> bool:
    """Whether the expression differs between groups: it has a group symbol outside every sum."""
    if isinstance(expression, GroupSum):
        return False
    return isinstance(expression, GroupSymbol) or any(map(varies, expression.args))


def varying_indices(field: Field) -> set[int]:
    return {index for index, generator in enumerate(field.generators) if varies(generator)}


def read_expression(value: object, name: str) -> sympy.Expr:
    """A scalar SymPy expression. Text is refused, because SymPy would evaluate it."""
    try:
        expression = sympy.sympify(value, strict=True)
    except sympy.SympifyError:
        expression = None
    if not isinstance(expression, sympy.Expr) or not expression.is_commutative:
        raise TypeError(f"{name} must be a number or a scalar SymPy expression, not {describe(value)}")
    return expression


def read_summed(value: object, symbols: Iterable[sympy.Symbol], name: str) -> sympy.Expr:
    """An expression whose group symbols lie inside sums. `name` is the argument that gives them values."""
    expression = read_expression(value, "expression")
    if varies(expression):
        raise ValueError(f"{describe(expression)} differs between groups, so it has no single value")
    if constants := [symbol for symbol in symbols if not isinstance(symbol, GroupSymbol)]:
        raise ValueError(f"{name}: {describe(constants[0])} is not a symbol from per_group")
    return expression


def expand_sums(expression: Number) -> sympy.Expr:
    """Split each `GroupSum` into sums of single terms, and take the constant factors out of them.

    >>> p, v = per_group("p v")
    >>> expand_sums(GroupSum(p * (v + 2)))
    2*GroupSum(p) + GroupSum(p*v)
    """
    return read_expression(expression, "expression").replace(GroupSum, _expand_sum)


def write_out_sums(expression: sympy.Expr, groups: Mapping[sympy.Symbol, Sequence[Number]]) -> sympy.Expr:
    """The expression for particular groups, given as one list of values for each group symbol.

    >>> p, v = per_group("p v")
    >>> write_out_sums(GroupSum(p / v), {p: [sympy.S.Half, sympy.S.Half], v: [1, 4]})
    5/8
    """
    expression = read_summed(expression, groups, "groups")
    if missing := expression.atoms(GroupSymbol) - set(groups):
        raise ValueError(f"groups has no values for {', '.join(sorted(map(str, missing)))}")
    columns = [[read_expression(x, f"a value of {name}") for x in groups[name]] for name in groups]
    if len(lengths := set(map(len, columns))) != 1 or 0 in lengths:
        raise ValueError("groups needs lists of one length, with an entry for each group")
    if any(varies(value) for column in columns for value in column):
        raise ValueError("groups: the values must not contain symbols from per_group")
    rows = [dict(zip(groups, row, strict=True)) for row in zip(*columns, strict=True)]
    return expression.replace(GroupSum, lambda summand: _add([summand.xreplace(row) for row in rows]))


def _add(terms: list[sympy.Expr]) -> sympy.Expr:
    # SymPy reduces each partial sum with Python's gcd, which is slow once the denominators have grown.
    if all(term.is_Rational for term in terms):
        return as_rational(sum(map(to_flint, terms)))
    return sympy.Add(*terms)


def _expand_sum(summand: sympy.Expr) -> sympy.Expr:
    if summand.is_Add:  # each term keeps its own denominator, which makes residuals readable
        return sympy.Add(*map(_expand_sum, summand.args))
    field = Field([summand])
    varying = varying_indices(field)
    ratio = field.read(summand)
    inside = field.context.constant(1)
    for factor, power in ratio.denominator.factor()[1]:
        if any(factor.degrees()[index] for index in varying):
            inside = multiply(inside, factor**power)
    outside, divisor = ratio.denominator / inside, field.write(Ratio(inside))
    terms = collect(ratio.numerator, varying)
    check_count(len(terms))
    return sympy.Add(
        *(
            field.write(Ratio(coefficient, outside)) * GroupSum(field.monomial(exponents) / divisor)
            for exponents, coefficient in terms.items()
        )
    )


def check_count(sums: int) -> None:
    if sums > MAX_SUMS:
        raise ValueError(
            f"the expression is too large: it has {sums} different sums, and the limit is {MAX_SUMS}"
        )

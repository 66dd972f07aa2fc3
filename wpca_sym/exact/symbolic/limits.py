"""Series and limits of any expression in results.

1. Each result is replaced by the formula that it follows near the point (`branches`).
2. That leaves a formula in a small ε. It is expanded as a Puiseux series, whose coefficients lie in one
   field, so that equal terms cancel exactly (`_algebra/expansions.py`).
3. A formula such as log(1 − recovery) has no such series. Then each part with a root in it is replaced by its
   own series plus C εⁿ, for an unknown C, and SymPy does the rest. n grows until C has no effect.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cmp_to_key

import sympy
from sympy import Expr, Symbol

from wpca_sym._algebra.conversion import exact_floats, to_sympy
from wpca_sym._algebra.expansions import EPSILON, Expansion, NoPowerSeries, expand
from wpca_sym._algebra.largest_root import LargestRoot
from wpca_sym._support.scalars import read_choice
from wpca_sym.exact.symbolic.branches import Approach, Branch, approach_to, branches, only_branch

_SIDES = {"+": 1, "-": -1}
_TRUNCATIONS = (1, 2, 4, 8)
"""How many orders beyond its leading term each part is given in step 3."""


def series_of(
    expression: Expr, x: Symbol | None = None, x0: Expr | float = 0, n: int = 6, dir: str = "+"
) -> Expr:
    """The series of an expression in results about `x0`, with the arguments of `sympy.series`.

    It has the terms below order `n`, in fractional powers if need be, on the side `dir`, "+" or "-".
    Where other symbols decide the side of the threshold, the coefficients are `Piecewise`.
    """
    expression, point = _read(expression), _read(x0)
    side = _SIDES[read_choice(dir, "dir", tuple(_SIDES))]
    if not to_sympy(n).is_Integer or n < 0:
        raise ValueError(f"n must be a whole number that is not negative, not {n!r}")
    if x is None and len(expression.free_symbols) > 1:
        raise ValueError("x must be given for an expression in several symbols")
    x = next(iter(expression.free_symbols), EPSILON) if x is None else _read_variable(x)
    if x not in expression.free_symbols:
        return expression

    found = branches(expression, approach_to(x, point, side))
    try:
        expansion = expand_branches(found, Fraction(int(n)))
        terms, is_exact = expansion.in_powers_of(EPSILON, 1), expansion.order == math.inf
    except NoPowerSeries:
        series = _with_roots_truncated(only_branch(found), lambda formula: formula.series(EPSILON, 0, n))
        terms, is_exact = series.removeO(), series.getO() is None
    distance = sympy.sign(point) / x if point.is_infinite else side * (x - point)
    terms = terms.xreplace({EPSILON: distance})
    return terms if is_exact else _plus_remainder(terms, sympy.Order(distance**n, (x, point)))


def limit_of(expression: Expr, x: Symbol, x0: Expr | float, dir: str = "+") -> Expr:
    """The limit of an expression in results as `x` tends to `x0`, with the arguments of `sympy.limit`.

    `dir` is "+", "-" or "+-". Where other symbols decide the side of the threshold, it is a `Piecewise`.
    """
    expression, x, point = _read(expression), _read_variable(x), _read(x0)
    if read_choice(dir, "dir", (*_SIDES, "+-")) == "+-":
        right, left = (limit_of(expression, x, point, side) for side in _SIDES)
        if right == left or (right - left).equals(0):
            return right
        if right.is_infinite and left.is_infinite:
            return sympy.zoo
        raise ValueError(f"the limit does not exist: it is {left} from the left, and {right} from the right")
    if x not in expression.free_symbols:
        return expression

    approach = approach_to(x, point, _SIDES[dir])
    try:
        found = branches(expression, approach)
        return sympy.Piecewise(*((_limit(branch), branch.condition) for branch in found))
    except NoPowerSeries:
        if (value := _limit_by_continuity(expression, approach)) is None:
            raise
        return value


def expand_branches(found: list[Branch], order: Fraction) -> Expansion:
    """The terms below `order`. With several branches, each coefficient is a `Piecewise`."""
    expansions = [expand(branch.formula, branch.positive, order) for branch in found]
    conditions = [branch.condition for branch in found]
    terms = {}
    for exponent in sorted({exponent for each in expansions for exponent in each.terms}):
        coefficients = [each.terms.get(exponent, 0) for each in expansions]
        terms[exponent] = sympy.Piecewise(*zip(coefficients, conditions, strict=True))
    return Expansion(terms, min(each.order for each in expansions))


def _plus_remainder(terms: Expr, remainder: sympy.Order) -> Expr:
    """Their sum. SymPy's own `+` would expand each long coefficient, to see if the remainder absorbs it."""
    parts = [part for part in (*sympy.Add.make_args(terms), remainder) if part != 0]
    return sympy.Add(*sorted(parts, key=cmp_to_key(sympy.Basic.compare)), evaluate=False)


def _read(value: Expr | float) -> Expr:
    return exact_floats(to_sympy(value))


def _read_variable(x: object) -> Symbol:
    if not isinstance(x, Symbol | sympy.Indexed):
        raise TypeError(f"x must be a SymPy symbol, not {x!r}")
    return x


def _limit(branch: Branch) -> Expr:
    try:
        # Any positive order shows the terms that do not vanish.
        terms = expand(branch.formula, branch.positive, Fraction(1, 1000)).terms
    except NoPowerSeries:
        return _with_roots_truncated(branch, lambda formula: sympy.limit(formula, EPSILON, 0))
    exponent = min(terms, default=Fraction(1))
    if exponent < 0:
        return sympy.oo * sympy.sign(terms[exponent])
    return terms.get(Fraction(0), sympy.S.Zero)


def _with_roots_truncated(branch: Branch, operation: Callable[[Expr], Expr]) -> Expr:
    """Step 3: SymPy's series or limit, of a formula with enough terms in place of each root."""
    if not branch.formula.has(LargestRoot):
        return operation(branch.formula)
    for orders in _TRUNCATIONS:
        unknowns: dict[Expr, Symbol] = {}
        formula = _truncated(branch.formula, branch.positive, orders, unknowns)
        try:
            answer = operation(formula)
        except NotImplementedError:  # it depends on the sign of an unknown
            continue
        # A divisor of which only unknowns are left would also give an answer without them.
        without_unknowns = formula.xreplace(dict.fromkeys(unknowns.values(), sympy.S.Zero))
        if not answer.has(*unknowns.values()) and answer == operation(without_unknowns):
            return answer
    raise NotImplementedError(f"{_TRUNCATIONS[-1]} orders of each result's series do not settle this")


def _truncated(part: Expr, positive: tuple[Expr, ...], orders: int, unknowns: dict[Expr, Symbol]) -> Expr:
    """With a series in place of each largest part that has both a root and a series. Adds to `unknowns`."""
    if not part.has(LargestRoot):
        return part
    try:
        order = min(expand(part, positive).terms, default=Fraction(0)) + orders
    except NoPowerSeries:
        if isinstance(part, LargestRoot):
            raise
        return part.func(*(_truncated(argument, positive, orders, unknowns) for argument in part.args))
    unknown = unknowns.setdefault(part, sympy.Dummy(real=True))
    return expand(part, positive, order).in_powers_of(EPSILON, 1) + unknown * EPSILON ** sympy.S(order)


def _limit_by_continuity(expression: Expr, approach: Approach) -> Expr | None:
    """For entries without a series, such as 4⁻ᵏ: a rational function of results at their limiting models."""
    parts = sympy.preorder_traversal(expression)
    results = [part for part in parts if hasattr(part, "at_limiting_model")]
    names = {result: sympy.Dummy() for result in results}
    outer = expression.xreplace(names)  # which also dissolves a `Combination`
    if outer.has(*approach) or not outer.is_rational_function(*names.values()):
        return None
    value = outer.xreplace({name: result.at_limiting_model(approach) for result, name in names.items()})
    return None if value.has(sympy.nan, sympy.zoo) else value

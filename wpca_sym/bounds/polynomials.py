"""A claim as conditions on the signs of polynomials, written in SMT-LIB for Z3.

Each root becomes a variable, with a fact that defines it: β lies above the poles and has B(β) = 0. An
expression is split into pieces, one for each side of each threshold, and a piece is a rational function under
some conditions. Those say that its denominators are not 0, so no division is left for Z3, in which x/0 is a
number. Where an expression is undefined, none of its pieces applies.

The invariant that makes a proof sound: whatever the symbols are, the facts have a solution. So each fact is
stated only under the conditions in which its root exists. With positive masses, Σ mass/(x − pole)^k falls
from ∞ to 0 above the largest pole, whether or not poles are equal, so there is exactly one such root.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from math import prod
from typing import NamedTuple

import sympy
from flint import fmpz_mat
from sympy import Dummy, Expr, Symbol

from wpca_sym._algebra.balls import precision, to_ball
from wpca_sym._algebra.conversion import as_rational
from wpca_sym._algebra.largest_root import LargestRoot
from wpca_sym._algebra.rational_functions import Field, Polynomial
from wpca_sym.bounds.claims import Claim, Comparison, needs_of, read_claim
from wpca_sym.exact.symbolic.arithmetic import Combination
from wpca_sym.exact.symbolic.nodes import OfForm, Quantity

MAX_GROUPS = 8
MAX_PIECES = 256
MAX_TERMS = 20_000
_TEMPLATES = {">": "(> {} 0)", ">=": "(>= {} 0)", "==": "(= {} 0)", "!=": "(not (= {} 0))"}


class Piece(NamedTuple):
    conditions: tuple[str, ...]
    value: Expr


def all_of(parts: Iterable[str]) -> str:
    return f"(and true {' '.join(parts)})"


def any_of(parts: Iterable[str]) -> str:
    return f"(or false {' '.join(parts)})"


class Encoding:
    """Encodes claims, and gathers the variables and the facts that they need. It refuses with ValueError.

    Attributes:
        names: the name of each real variable, the claim's own symbols first.
        sides: a Boolean variable for each threshold. On it, a derivative may take the formula of either side.
    """

    def __init__(self, symbols: Iterable[Symbol]) -> None:
        self.names = {symbol: f"x{n}" for n, symbol in enumerate(symbols)}
        self.sides: dict[Expr, str] = {}
        self.facts: list[str] = []
        self._degree_gaps: set[frozenset[tuple[str, int]]] = set()
        self._solved: dict[Symbol, dict[Symbol, Expr]] = {}
        self._pieces = cache(self._split)

    def holds(self, claim: Claim) -> str:
        """The condition that the claim is defined and true."""
        if not isinstance(claim, Comparison):
            return (all_of if claim.needs_all else any_of)(map(self.holds, claim.parts))
        pieces = self._pieces(claim.difference)
        return any_of(all_of([*where, self._sign(value, claim.relation)]) for where, value in pieces)

    def exceptions(self, claim: Claim) -> list[str]:
        """Each way for the claim to be false or undefined. Z3 is far faster on one at a time."""
        if isinstance(claim, Comparison):
            pieces = self._pieces(claim.difference)
            false = [
                all_of([*where, f"(not {self._sign(value, claim.relation)})"]) for where, value in pieces
            ]
            return [*false, f"(not {any_of(all_of(where) for where, _ in pieces)})"]
        parts = list(map(self.exceptions, claim.parts))
        if claim.needs_all:
            return [exception for part in parts for exception in part]
        if prod(map(len, parts)) > MAX_PIECES:
            return [all_of(map(any_of, parts))]
        return list(map(all_of, product(*parts)))

    def problem(self, *conditions: str) -> str:
        """The whole text for Z3."""
        lines = [f"(declare-const {name} Real)" for name in self.names.values()]
        lines += [f"(declare-const {name} Bool)" for name in self.sides.values()]
        lines += [f"(assert {condition})" for condition in (*self.facts, *conditions)]
        return "\n".join(lines)

    def fixed_scales(self, positive: Sequence[Symbol]) -> list[str]:
        """Conditions that some of these positive symbols are 1, which lose no solution. Call it last.

        Scaling each variable x by t^w(x) keeps every sign if, in each polynomial, all terms have the same
        weighted degree. So scaling λ and all the variances leaves a recovery as it is. Each independent w
        lets one more symbol be 1, and one variable fewer can turn hours into a second.
        """
        gaps = [[dict(gap).get(name, 0) for name in self.names.values()] for gap in self._degree_gaps]
        scalings, count = fmpz_mat(gaps or [[0] * len(self.names)]).nullspace()
        rows = [list(self.names).index(symbol) for symbol in positive]
        weights = sympy.Matrix(count, len(rows), lambda n, place: int(scalings[rows[place], int(n)]))
        return [f"(= {self.names[positive[pivot]]} 1)" for pivot in weights.rref()[1]]

    def _split(self, expression: Expr) -> list[Piece]:
        if expression.is_Rational or expression in self.names:
            return [Piece((), expression)]
        if expression in (sympy.nan, sympy.zoo):
            return []
        if isinstance(expression, Combination):
            return self._pieces(expression.expression)
        if isinstance(expression, Quantity):
            return self._of_result(expression)
        if isinstance(expression, sympy.Piecewise):
            return self._of_piecewise(expression)
        if isinstance(expression, LargestRoot):
            masses, poles, power = expression.args
            return [self._largest_root(*each, power) for each in self._choices([*masses, *poles])]
        if isinstance(expression, sympy.Add | sympy.Mul):
            return [
                Piece(where, expression.func(*values)) for where, values in self._choices(expression.args)
            ]
        if isinstance(expression, sympy.Pow) and expression.exp.is_Rational:
            return [self._power(*base, expression.exp) for base in self._pieces(expression.base)]
        if isinstance(expression, sympy.Abs):
            return self._of_extreme([expression.args[0], sympy.Mul(-1, expression.args[0])], 1)
        if isinstance(expression, sympy.Max | sympy.Min):
            return self._of_extreme(expression.args, 1 if isinstance(expression, sympy.Max) else -1)
        if expression.is_number and expression.is_real:
            return [Piece((), self._constant(expression))]
        name = "a symbol in an exponent" if expression.is_Pow else expression.func.__name__
        raise ValueError(f"Z3 takes only algebraic functions, not {name}")

    def _choices(self, parts: Sequence[Expr]) -> list[tuple[tuple[str, ...], list[Expr]]]:
        """Each way to take one piece of every part."""
        pieces = list(map(self._pieces, parts))
        if prod(map(len, pieces)) > MAX_PIECES:
            raise ValueError(f"Z3 takes at most {MAX_PIECES} cases of one inequality")
        choices = []
        for chosen in product(*pieces):
            conditions = dict.fromkeys(condition for piece in chosen for condition in piece.conditions)
            choices.append((tuple(conditions), [piece.value for piece in chosen]))
        return choices

    def _where(self, expression: Expr, *conditions: str) -> list[Piece]:
        return [Piece((*conditions, *where), value) for where, value in self._pieces(expression)]

    def _of_piecewise(self, expression: sympy.Piecewise) -> list[Piece]:
        pieces: list[Piece] = []
        earlier_fail: list[str] = []
        for value, condition in expression.args:
            claim = read_claim(condition)
            pieces += self._where(value, *earlier_fail, self.holds(claim))
            earlier_fail.append(self.holds(claim.negated()))
        return pieces

    def _of_extreme(self, parts: Sequence[Expr], direction: int) -> list[Piece]:
        return [
            Piece((*where, *(self._sign(direction * (best - other), ">=") for other in values)), best)
            for where, values in self._choices(parts)
            for best in values
        ]

    def _of_result(self, result: Quantity) -> list[Piece]:
        case = result._at_rest(result.case)
        is_derivative = case != result.case
        if len(case.proportions) > MAX_GROUPS:
            raise ValueError(f"Z3 takes at most {MAX_GROUPS} groups")
        if is_derivative and result.args[0].has(sympy.Piecewise, sympy.Abs, sympy.Max, sympy.Min):
            raise ValueError("Z3 takes no derivative of a model with a step or a corner in an entry")

        valid = list(map(self.holds, needs_of(case)))
        if not isinstance(result, OfForm):
            return self._where(result.formula, *valid)
        form = result._form_of(result.case, radicals=False).inlined()
        if form.margin.is_Rational:
            return self._where(form.expression(), *valid)
        above, on, below = (self.holds(Comparison.of(form.margin, sign)) for sign in (">", "==", "<"))
        side = self.sides.setdefault(form.margin, f"side{len(self.sides)}") if is_derivative else "false"
        above, below = any_of([above, all_of([on, side])]), any_of([below, all_of([on, f"(not {side})"])])
        return self._where(form.result, *valid, above) + self._where(form.otherwise, *valid, below)

    def _largest_root(self, where: tuple[str, ...], values: list[Expr], power: int) -> Piece:
        masses, poles = values[: len(values) // 2], values[len(values) // 2 :]
        where = (*where, *(self._sign(mass, ">") for mass in masses))
        x = self._variable()
        total = sympy.Add(*(m / (x - a) ** power for m, a in zip(masses, poles, strict=True)))
        self._define(where, [self._sign(1 - total, "=="), *(self._sign(x - pole, ">") for pole in poles)])
        # Where the masses share a factor such as c, the equation gives it in terms of x.
        for symbol in self.names:
            if not any(part.has(symbol) for part in (*poles, *(mass / symbol for mass in masses))):
                self._solved[x] = {symbol: 1 / total.xreplace({symbol: sympy.S.One})}
                break
        return Piece(where, x)

    def _power(self, where: tuple[str, ...], base: Expr, exponent: sympy.Rational) -> Piece:
        if exponent < 0:
            where = (*where, self._sign(base, "!="))
        if exponent.q > 1:
            where = (*where, self._sign(base, ">="))
            root = self._variable()
            self._define(where, [self._sign(root, ">="), self._sign(root**exponent.q - base, "==")])
            base = root
        return Piece(where, base**exponent.p)

    def _constant(self, number: Expr) -> Symbol:
        """A variable in a narrow enclosure of the number, with its polynomial if it has one."""
        x = self._variable()
        with precision(128):
            ball = to_ball(number)
            low, high = (as_rational(end.fmpq()) for end in (ball.lower(), ball.upper()))
        self.facts += [self._sign(x - low, ">="), self._sign(high - x, ">=")]
        if isinstance(number, sympy.CRootOf):
            self.facts.append(self._sign(number.poly.as_expr(x), "=="))
        return x

    def _variable(self) -> Symbol:
        variable = Dummy(f"x{len(self.names)}")
        self.names[variable] = variable.name
        return variable

    def _define(self, where: Iterable[str], facts: Iterable[str]) -> None:
        self.facts.append(f"(=> {all_of(where)} {all_of(facts)})")

    def _sign(self, value: Expr, relation: str) -> str:
        """That a rational function stands so to 0. Its numerator times its denominator has its sign."""
        if value.has(sympy.nan, sympy.zoo):
            return "false"
        # A root occurs only under its own conditions, so its equation may remove a symbol for speed.
        if roots := [root for root in self._solved if value.has(root)]:
            value = value.xreplace(self._solved[roots[0]])
        field = Field([value])
        ratio, names = field.read(value), [self.names[generator] for generator in field.generators]
        top, bottom = self._text(ratio.numerator, names), self._text(ratio.denominator, names)
        signed = f"(* {top} {bottom})" if relation in (">", ">=") else top
        return all_of([_TEMPLATES["!="].format(bottom), _TEMPLATES[relation].format(signed)])

    def _text(self, polynomial: Polynomial, names: Sequence[str]) -> str:
        if len(polynomial) > MAX_TERMS:
            raise ValueError(f"Z3 takes polynomials of at most {MAX_TERMS:,} terms")
        terms = []
        for exponents, number in polynomial.terms():
            gap = (int(n - first) for n, first in zip(exponents, polynomial.monomial(0), strict=True))
            self._degree_gaps.add(frozenset(zip(names, gap, strict=False)))
            coefficient = f"(/ {abs(number.p)} {number.q})"
            powers = "".join(f" {name}" * int(n) for name, n in zip(names, exponents, strict=False))
            terms.append(f"(* {coefficient if number > 0 else f'(- {coefficient})'} 1{powers})")
        return f"(+ 0 0 {' '.join(terms)})"

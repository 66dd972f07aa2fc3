"""A proof as a list of steps, which are checked and printed as they are stated.

The formulas that a step shows are the very expressions that it checks.
"""

import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import sympy
from sympy.core.function import AppliedUndef
from typesetting import as_text

from wpca_sym.exact import check_identity

_SIGN_TESTS = {">": "is_positive", "≥": "is_nonnegative", "<": "is_negative"}


class SignError(ValueError):
    """An inequality that does not follow."""


class Claim(NamedTuple):
    """Expressions that are all equal and, if there is a sign, compare with 0 in that way."""

    sides: tuple[sympy.Expr, ...]
    sign: str | None = None


def equal(*sides: Any) -> Claim:
    return Claim(tuple(sympy.sympify(side, strict=True) for side in sides))


def positive(*sides: Any) -> Claim:
    """Equal expressions, the last of which is positive at sight."""
    return equal(*sides)._replace(sign=">")


def nonnegative(*sides: Any) -> Claim:
    return equal(*sides)._replace(sign="≥")


def negative(*sides: Any) -> Claim:
    return equal(*sides)._replace(sign="<")


class Step(NamedTuple):
    kind: str
    text: str
    claims: tuple[Claim, ...]
    depth: int
    """How many cases the step lies in."""


class Proof:
    """The steps so far, and the definitions and assumptions in force.

    Args:
        statement: a title line, then the claim in words.
        notation: definitions that hold from the start.
    """

    def __init__(self, statement: str, notation: Mapping[sympy.Expr, Any]) -> None:
        title, _, self.claim = statement.strip().partition("\n\n")
        self.title = title.rstrip(".")
        self.steps: list[Step] = []
        self._definitions = dict(notation)
        self._assumptions: list[Claim] = []
        self._depth = 0
        print(f"{self.title}\n{'=' * len(self.title)}\n{self.claim}")

    @contextmanager
    def case(self, title: str) -> Iterator[None]:
        """A part of the proof whose definitions and assumptions end with it."""
        outer = dict(self._definitions), list(self._assumptions)
        self._depth += 1
        self._add("Case", title)
        yield
        self._depth -= 1
        self._definitions, self._assumptions = outer

    def define(self, text: str, definitions: Mapping[sympy.Expr, Any], *, shown: bool = True) -> None:
        """Give values to symbols, or to functions such as `A(x)`."""
        self._definitions.update(definitions)
        self._add("Define", text, *(equal(*pair) for pair in definitions.items() if shown))

    def derive(self, text: str, results: Mapping[sympy.Expr, Any]) -> None:
        """Name what the library has computed."""
        self._definitions.update(results)
        self._add("Computed", text, *(equal(*pair) for pair in results.items()))

    def assume(self, text: str, *claims: Claim) -> None:
        """Take `equal(a, b)` or `positive(a)` as given."""
        self._assumptions += claims
        self._add("Assume", text, *claims)

    def check(self, text: str, *claims: Claim) -> None:
        """Prove each claim by machine, or raise."""
        given = [[self._unfold(side) for side in claim.sides] for claim in self._assumptions]
        relations = {sides[0] - sides[1]: 0 for sides in given if len(sides) > 1}
        known_positive = [
            sides[0] for sides, claim in zip(given, self._assumptions, strict=True) if claim.sign == ">"
        ]
        try:
            for claim in claims:
                *others, last = map(self._unfold, claim.sides)
                for side in others:
                    check_identity(side, last, given=relations)
                if claim.sign and not getattr(_masked(last, known_positive), _SIGN_TESTS[claim.sign]):
                    raise SignError(f"{as_text(claim.sides[-1:], claim.sign)} does not follow")
        except ValueError as error:
            error.add_note(f"in the step: {text}")
            raise
        self._add("Checked", text, *claims)

    def argue(self, text: str) -> None:
        """A step that the machine does not check."""
        self._add("Argued", text)

    def _unfold(self, expression: sympy.Expr) -> sympy.Expr:
        functions = {name.func: name for name in self._definitions if isinstance(name, AppliedUndef)}
        symbols = {name: sympy.S(value) for name, value in self._definitions.items() if name.is_Symbol}

        def body(call: AppliedUndef) -> sympy.Expr:
            name = functions[call.func]
            return sympy.S(self._definitions[name]).xreplace(dict(zip(name.args, call.args, strict=True)))

        while calls := expression.atoms(AppliedUndef):
            expression = expression.xreplace({call: body(call) for call in calls})
        if expression.has(*symbols):
            return self._unfold(expression.xreplace(symbols))
        return expression.replace(sympy.Derivative, sympy.diff)

    def _add(self, kind: str, text: str, *claims: Claim) -> None:
        text = " ".join(text.split())
        self.steps.append(Step(kind, text, claims, self._depth))
        if kind == "Case":
            print(f"\n{text}\n{'-' * len(text)}")
            return
        print("\n" + textwrap.fill(text, 100, initial_indent=kind.ljust(10), subsequent_indent=" " * 10))
        for claim in claims:
            print(" " * 14 + as_text(*claim))


def _masked(expression: sympy.Expr, known_positive: list[sympy.Expr]) -> sympy.Expr:
    """The expression with a positive symbol in place of each part that is assumed positive."""
    masks = {}
    for part in known_positive:
        masks[part] = sympy.Dummy(positive=True)
        masks[-part] = -masks[part]
    return expression.xreplace(masks)

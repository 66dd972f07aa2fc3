"""Read arithmetic on numbers and names, such as 1-q or 2*v, without evaluating any text.

Each number and name is swapped for a placeholder, so that `lambda` is a name and 0.1 stays 1/10. Python's
parser then gives a tree, from which the expression is built. Sizes are checked before SymPy does the work.
"""

import ast
import math
import re
from itertools import pairwise

import sympy
from sympy import Expr

from wpca_sym._support.scalars import MAX_EXPONENT, describe, read_scalar

MAX_TOKENS = 100
MAX_TERMS = 500
"""Of an entry's expanded form, which checking the sum of the proportions may need."""

_OPERAND = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[^\W\d]\w*")
_TOKEN = re.compile(rf"{_OPERAND.pattern}|\*\*|\S")
_OPERATORS = ("+", "-", "*", "/", "^", "**")


def parse_entry(text: str) -> Expr:
    """Every name is a positive symbol, whatever it means to SymPy or Python. Only sqrt(...) is a function."""
    tokens = _TOKEN.findall(text)
    operands = {token: f"x{place}" for place, token in enumerate(tokens) if _OPERAND.match(token)}
    try:
        _check_tokens(tokens)
        source = " ".join(operands.get(token, token) for token in tokens).replace("^", "**")
        values = {placeholder: _operand(token) for token, placeholder in operands.items()}
        return _build(ast.parse(source, mode="eval").body, values)
    except SyntaxError:  # only the brackets are left to be wrong
        is_open = tokens.count("(") > tokens.count(")")
        problem = "has a ( that is not closed" if is_open else "needs one of + - * / ^ before ')'"
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"{describe(text)} {problem}")


def _check_tokens(tokens: list[str]) -> None:
    """Operands and operators must alternate, which lets nothing but arithmetic through to the parser."""
    if len(tokens) > MAX_TOKENS:
        raise ValueError(f"has more than {MAX_TOKENS} numbers, names and signs, which is the limit")
    for before, token in pairwise(["(", *tokens, ""]):
        if before in (*_OPERATORS, "("):
            if not token:
                raise ValueError("ends where a number or a name should be")
            if token not in ("+", "-", "(") and not _OPERAND.match(token):
                raise ValueError(f"has {describe(token)} where a number or a name should be")
        elif token == "(" and before.isidentifier():
            if before != "sqrt":
                raise ValueError(
                    f"calls {describe(before)}, but sqrt is the only function; write * for a product"
                )
        elif token not in (*_OPERATORS, ")", ""):
            raise ValueError(f"needs one of + - * / ^ before {describe(token)}")


def _operand(token: str) -> Expr:
    is_number = token[0] in ".0123456789"
    return sympy.Rational(read_scalar(token)) if is_number else sympy.Symbol(token, positive=True)


def _build(node: ast.expr, values: dict[str, Expr]) -> Expr:
    match node:
        case ast.Name(placeholder):
            return values[placeholder]
        case ast.Call(args=[argument]):
            return _raised(_build(argument, values), sympy.S.Half)
        case ast.UnaryOp(sign, operand):
            return _build(operand, values) * (-1 if isinstance(sign, ast.USub) else 1)
    assert isinstance(node, ast.BinOp)
    left, right = _build(node.left, values), _build(node.right, values)
    match node.op:
        case ast.Add() | ast.Sub():
            return left + right * (-1 if isinstance(node.op, ast.Sub) else 1)
        case ast.Mult():
            return _limited(left * right)
        case ast.Div():
            return _limited(left * _raised(right, sympy.S.NegativeOne))
    return _raised(left, right)


def _raised(base: Expr, exponent: Expr) -> Expr:
    """SymPy works a power out at once, so its size is checked first."""
    if base == 0 and exponent.is_negative:
        raise ValueError("divides by zero")
    times = max((max(abs(number.p), number.q) for number in exponent.atoms(sympy.Rational)), default=1)
    digits = max((math.log10(max(abs(n.p), n.q)) for n in base.atoms(sympy.Rational)), default=0)
    if (
        times > MAX_EXPONENT
        or times * digits > MAX_EXPONENT
        or (exponent.is_number and not exponent.is_Rational and abs(exponent) > MAX_EXPONENT)
    ):
        raise ValueError(f"has a power past the limit of {MAX_EXPONENT:,} in its exponent or its digits")
    return _limited(base**exponent)


def _terms(entry: Expr) -> int:
    """At most how many terms expanding it gives."""
    if entry.is_Pow:
        times = max((abs(number.p) // number.q for number in entry.exp.atoms(sympy.Rational)), default=1)
        return math.comb(_terms(entry.base) + max(times, 1) - 1, _terms(entry.base) - 1)
    return sum(map(_terms, entry.args)) if entry.is_Add else math.prod(map(_terms, entry.args))


def _limited(entry: Expr) -> Expr:
    if _terms(entry) > MAX_TERMS:
        raise ValueError(f"expands to more than {MAX_TERMS} terms, which is the limit")
    return entry

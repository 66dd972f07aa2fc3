"""Read the ranges of an expression's symbols as exact rationals, and check its models on them."""

import time
from collections.abc import Iterator, Mapping
from itertools import chain

import sympy
from sympy import Basic, Expr, Rational, Symbol, oo

from wpca_sym._support.scalars import Scalar, as_exact, as_rational, describe, read_scalar
from wpca_sym.bounds.search import Box, lower_bound_search
from wpca_sym.exact.symbolic.expressions import Weight
from wpca_sym.exact.symbolic.nodes import OfParameters
from wpca_sym.model import PROPORTION_TOLERANCE
from wpca_sym.weights import CLEANEST

Ranges = Mapping[Symbol, tuple[Scalar | None, Scalar | None]]

_SECONDS_FOR_AN_ENTRY = 5
_ROUNDING = 1e-25
_SUM_TOLERANCE = Rational(str(PROPORTION_TOLERANCE))


def read_ranges(expression: Basic, ranges: Ranges | None) -> dict[Symbol, tuple[Expr, Expr]]:
    """Each given range with its ends as Rationals. An open end, given as None or infinity, is −oo or oo."""
    if not isinstance(ranges, Mapping | None):
        raise TypeError(f"ranges: {describe(ranges)} is not a dict such as {{c: (1, 2)}}")
    box = {}
    for symbol, ends in (ranges or {}).items():
        if symbol not in expression.free_symbols:
            names = ", ".join(sorted(map(str, expression.free_symbols))) or "none"
            raise ValueError(
                f"ranges: {describe(symbol)} is not a symbol of the expression, which has {names}; "
                "give the SymPy symbol itself, with the same assumptions"
            )
        if isinstance(ends, str) or not hasattr(ends, "__getitem__") or len(ends) != 2:
            raise ValueError(f"ranges: {symbol} needs a pair (low, high), not {describe(ends)}")
        low, high = _read_end(symbol, ends[0], -oo), _read_end(symbol, ends[1], oo)
        if low > high or low == oo or high == -oo:
            raise ValueError(f"ranges: {symbol} has no value from {describe(low)} to {describe(high)}")
        if (symbol.is_nonnegative and -oo < low < 0) or (symbol.is_nonpositive and 0 < high < oo):
            raise ValueError(f"ranges: the range of {symbol} contradicts the sign that it was declared with")
        if symbol.is_integer:
            raise ValueError(f"ranges: {symbol} was declared an integer, but a range holds real numbers")
        box[symbol] = low, high

    bounded = {symbol: ends for symbol, ends in box.items() if ends[0].is_finite and ends[1].is_finite}
    nodes = expression.atoms(OfParameters)
    for amount, strict, complaint in dict.fromkeys(chain.from_iterable(map(_conditions, nodes))):
        if amount in box and box[amount][0].is_finite:  # a lone symbol, whose other end does not matter
            _check(amount, {amount: (box[amount][0],) * 2}, strict, complaint)
        elif amount.free_symbols and amount.free_symbols <= set(bounded):
            _check(amount, {x: bounded[x] for x in sympy.ordered(amount.free_symbols)}, strict, complaint)
    return box


def describe_point(point: Mapping[Symbol, Rational]) -> str:
    return ", ".join(f"{symbol} = {float(value):.10g}" for symbol, value in point.items())


def _read_end(symbol: Symbol, end: Scalar | None, open_end: Expr) -> Expr:
    if end is None:
        return open_end
    try:
        if end in (oo, -oo):
            return sympy.S(end)
        if isinstance(end, str):
            is_negative = end.strip().startswith("-")
            size = as_exact(read_scalar(end.strip().removeprefix("-")))
        else:
            is_negative, size = end < 0, as_exact(read_scalar(abs(end)))  # type: ignore[operator, arg-type]
        return -Rational(size) if is_negative else Rational(size)
    except (TypeError, ValueError):
        raise ValueError(
            f"ranges: the end {describe(end)} of {symbol} is not a decimal or a fraction, as 0.2 or '1/5'"
        ) from None


def _conditions(node: OfParameters) -> Iterator[tuple[Expr, bool, str]]:
    """What must be ≥ 0 for a result's formula to hold, whether even > 0, and what is wrong if it is not."""
    case = node._at_rest(node.case)
    yield case.samples_per_dimension, True, "samples_per_dimension is not positive"
    entries = {
        "a proportion": case.proportions,
        "a noise variance": case.noise_variances,
        "the signal variance": [case.signal_variance],
    }
    if case.weighting.name in ("given", "function"):
        entries["a weight"] = case.weights
    for name, amounts in entries.items():
        for amount in amounts:
            yield amount, False, f"{name} is negative or undefined"
    for sign in (1, -1):
        yield _SUM_TOLERANCE + sign * (sum(case.proportions) - 1), False, "the proportions do not sum to 1"
    if "a weight" in entries or case.weighting == CLEANEST:
        yield sum(level.weight for level in case.levels()), True, "the groups that have weight are empty"

    # At these points a named weighting moves its weight to other groups.
    _, weighted_variance, _ = case.weighted_groups()[0]
    for p, v, w in zip(case.proportions, case.noise_variances, case.weights, strict=True):
        if case.weighting == CLEANEST and w == 0 and p != 0:
            yield v - weighted_variance, True, "another group is among the cleanest"
        if case.weighting.prefers_noise_free:
            yield p + v, True, "a group without noise is empty, so the weights jump"
        if case.weighting.prefers_noise_free and isinstance(node, Weight):
            yield v, True, "a group has no noise, so the weights may jump"


def _check(amount: Expr, box: Box, strict: bool, complaint: str) -> None:
    found = lower_bound_search(amount, box, strict=strict, deadline=time.monotonic() + _SECONDS_FOR_AN_ENTRY)
    if found.lower > 0 if strict else found.lower >= 0:
        return
    # An entry such as 0.3 − p is 0 at an end of its range, which rounding cannot tell from just below 0.
    if not (strict or found.is_settled) and found.lower > -_ROUNDING:
        return
    verb = "cannot" if found.is_settled else "may not"
    where = describe_point(found.singular_at or found.at)
    raise ValueError(f"ranges: the model {verb} be used at {where}, where {complaint}")


def read_positive(value: Scalar, name: str) -> Rational:
    """A tolerance or a timeout."""
    try:
        number = Rational(as_rational(read_scalar(value)))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}: {describe(value)} {error}") from None
    if number == 0:
        raise ValueError(f"{name}: 0 is not positive")
    return number

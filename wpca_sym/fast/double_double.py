"""Numbers of about 106 bits, each the sum `high + low` of two `Lanes`, with + − * / in Numba code.

A product is not renormalised, which saves a quarter of the work: its low part may reach a few ulps of
the high part. The kernel's longest chain of products errs by under 2^-97. Sums must have like signs.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic, make_attribute_wrapper, models, overload, register_model

from wpca_sym._support.jit import STAGE_OPTIONS, stage
from wpca_sym.fast.lanes import LANES, Lanes, Mask, every, fma, sqrt, where

Double = Any


class _DoubleType(types.Type):
    pass


DOUBLE = _DoubleType("Double")


@register_model(_DoubleType)
class _DoubleModel(models.StructModel):
    def __init__(self, manager: Any, kind: _DoubleType) -> None:
        super().__init__(manager, kind, [("high", LANES), ("low", LANES)])


make_attribute_wrapper(_DoubleType, "high", "high")
make_attribute_wrapper(_DoubleType, "low", "low")


@intrinsic
def double(context: Any, high: Any, low: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        empty = context.get_value_type(DOUBLE)(None)
        return builder.insert_value(builder.insert_value(empty, values[0], 0), values[1], 1)

    return DOUBLE(LANES, LANES), generate


@stage
def widen(value: Lanes) -> Double:
    return double(every(value), every(0.0))


@stage
def rounded(x: Double) -> Lanes:
    return x.high + x.low


@stage
def choose(mask: Mask, chosen: Double, otherwise: Double) -> Double:
    return double(where(mask, chosen.high, otherwise.high), where(mask, chosen.low, otherwise.low))


@stage
def larger(x: Double, y: Double) -> Double:
    return choose((x.high > y.high) | ((x.high == y.high) & (x.low > y.low)), x, y)


@stage
def reciprocal(x: Double) -> Double:
    guess = 1.0 / x.high
    excess = fma(x.low, guess, fma(x.high, guess, -1.0))
    return double(guess, -guess * excess)


@stage
def square_root(x: Double) -> Double:
    guess = sqrt(x.high)
    return _normalised(guess, (x.low - fma(guess, guess, -x.high)) / (2.0 * guess))


@stage
def _normalised(large: Lanes, small: Lanes) -> Double:
    high = large + small
    return double(high, small - (high - large))


@stage
def _exact_sum(a: Lanes, b: Lanes) -> Double:
    high = a + b
    share_of_b = high - a
    return double(high, (a - (high - share_of_b)) + (b - share_of_b))


def _operator(second_kind: Any, *operations: Any) -> Callable[[Callable[..., Any]], None]:
    """Make the decorated function the meaning of these operators, for a Double on the left."""

    def register(function: Callable[..., Any]) -> None:
        for operation in operations:
            overload(operation, jit_options=STAGE_OPTIONS, strict=False)(
                lambda x, y: function if (x, y) == (DOUBLE, second_kind) else None
            )

    return register


@_operator(DOUBLE, operator.add, operator.iadd)
def _add(x: Double, y: Double) -> Double:
    total = _exact_sum(x.high, y.high)
    return _normalised(total.high, total.low + (x.low + y.low))


@_operator(LANES, operator.add)
def _add_lanes(x: Double, y: Lanes) -> Double:
    total = _exact_sum(x.high, y)
    return _normalised(total.high, total.low + x.low)


@_operator(DOUBLE, operator.sub)
def _subtract(x: Double, y: Double) -> Double:
    # The low parts get an exact sum too: between clustered poles, they are all that is left.
    highs, lows = _exact_sum(x.high, -y.high), _exact_sum(x.low, -y.low)
    partial = _normalised(highs.high, highs.low + lows.high)
    return _normalised(partial.high, partial.low + lows.low)


@_operator(DOUBLE, operator.mul)
def _multiply(x: Double, y: Double) -> Double:
    product = x.high * y.high
    return double(product, fma(x.low, y.high, fma(x.high, y.low, fma(x.high, y.high, -product))))


@_operator(LANES, operator.mul)
def _multiply_lanes(x: Double, y: Lanes) -> Double:
    product = x.high * y
    return double(product, fma(x.low, y, fma(x.high, y, -product)))


@_operator(DOUBLE, operator.truediv)
def _divide(x: Double, y: Double) -> Double:
    return x * reciprocal(_normalised(y.high, y.low))

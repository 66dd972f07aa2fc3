"""`Lanes`: a short vector of floats that Numba code treats as one number.

Each operation is one LLVM vector instruction, so the kernel reads like scalar code and is vectorised on
any processor without relying on the optimiser. Comparisons give a `Mask`, and plain numbers mix in freely.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.datamodel import DataModelManager
    from numba.core.typing import Context, Signature

WIDTH = 32
"""Several registers wide, so that independent work hides the latency of division."""

Lanes = Any
Mask = Any
Pointer = Any

Values: TypeAlias = Sequence[ir.Value]
Emit: TypeAlias = Callable[..., ir.Value]
"""Writes LLVM instructions, and returns their result."""
Intrinsic: TypeAlias = "tuple[Signature, Emit]"
"""An `intrinsic` is called with the types of its arguments, and gives its signature and its code."""

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)
_EXPONENT_FIELD = 0x7FF << 52


class _Vector(types.Type):
    pass


LANES, MASK = _Vector("Lanes"), _Vector("Mask")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: _Vector) -> None:
        super().__init__(manager, kind, _DOUBLES if kind == LANES else _FLAGS)


def _lowering(emit: Emit) -> Emit:
    """Code generation that copies each plain number to every lane, then calls `emit(builder, *vectors)`."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        vectors = []
        for value, kind in zip(values, signature.args, strict=True):
            if not isinstance(kind, _Vector):
                number = context.cast(builder, value, kind, types.float64)
                first = builder.insert_element(_DOUBLES(None), number, ir.IntType(32)(0))
                value = _shuffle(builder, first, [0] * WIDTH)
            vectors.append(value)
        return emit(builder, *vectors)

    return generate


def _shuffle(builder: ir.IRBuilder, vector: ir.Value, sources: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, _INDICES(sources))


def _llvm(name: str) -> Emit:
    def emit(builder: ir.IRBuilder, *vectors: ir.Value) -> ir.Value:
        full_name = f"llvm.{name}.v{WIDTH}f64"
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(vectors))
        function = builder.module.globals.get(full_name) or ir.Function(builder.module, kind, full_name)
        return builder.call(function, vectors)

    return emit


def _define(operations: list[Callable[..., object]], emit: Emit, operand: _Vector, result: _Vector) -> None:
    def typer(first: types.Type, second: types.Type) -> _Vector | None:
        fits = all(kind == operand or isinstance(kind, types.Number) for kind in (first, second))
        return result if fits and operand in (first, second) else None

    for operation in operations:
        type_callable(operation)(lambda context: typer)
        for kinds in [(_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)]:
            lower_builtin(operation, *kinds)(_lowering(emit))


def _comparison(symbol: str) -> Emit:
    """False for NaN, so that a failed lane passes no test."""
    return lambda builder, first, second: builder.fcmp_ordered(symbol, first, second)


_define([operator.add, operator.iadd], ir.IRBuilder.fadd, LANES, LANES)
_define([operator.sub], ir.IRBuilder.fsub, LANES, LANES)
_define([operator.mul], ir.IRBuilder.fmul, LANES, LANES)
_define([operator.truediv], ir.IRBuilder.fdiv, LANES, LANES)
_define([operator.lt], _comparison("<"), LANES, MASK)
_define([operator.gt], _comparison(">"), LANES, MASK)
_define([operator.eq], _comparison("=="), LANES, MASK)
_define([operator.and_, operator.iand], ir.IRBuilder.and_, MASK, MASK)
_define([operator.or_], ir.IRBuilder.or_, MASK, MASK)
type_callable(operator.neg)(lambda context: lambda value: LANES if value == LANES else None)
lower_builtin(operator.neg, _Vector)(_lowering(ir.IRBuilder.fneg))


@intrinsic
def every(context: Context, number: types.Type) -> Intrinsic:
    """The number in every lane."""
    return LANES(number), _lowering(lambda builder, vector: vector)


@intrinsic
def where(context: Context, mask: types.Type, chosen: types.Type, otherwise: types.Type) -> Intrinsic:
    return LANES(mask, chosen, otherwise), _lowering(ir.IRBuilder.select)


@intrinsic
def negated(context: Context, mask: types.Type) -> Intrinsic:
    return MASK(mask), _lowering(ir.IRBuilder.not_)


@intrinsic
def any_lane(context: Context, mask: types.Type) -> Intrinsic:
    def emit(builder: ir.IRBuilder, flags: ir.Value) -> ir.Value:
        bits = builder.bitcast(flags, ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), _lowering(emit)


@intrinsic
def fma(context: Context, first: types.Type, second: types.Type, addend: types.Type) -> Intrinsic:
    """first × second + addend, rounded once."""
    return LANES(first, second, addend), _lowering(_llvm("fma"))


@intrinsic
def sqrt(context: Context, value: types.Type) -> Intrinsic:
    return LANES(value), _lowering(_llvm("sqrt"))


@intrinsic
def magnitude(context: Context, value: types.Type) -> Intrinsic:
    return LANES(value), _lowering(_llvm("fabs"))


@intrinsic
def power_of_two_below(context: Context, value: types.Type) -> Intrinsic:
    """The value with its mantissa cleared, which is 0 for a subnormal number."""

    def emit(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
        bits = builder.and_(builder.bitcast(vector, _INTEGERS), _INTEGERS([_EXPONENT_FIELD] * WIDTH))
        return builder.bitcast(bits, _DOUBLES)

    return LANES(value), _lowering(emit)


@intrinsic
def even_lanes(context: Context, value: types.Type) -> Intrinsic:
    """Lanes 0, 2, 4 ..., twice over."""
    return LANES(value), _lowering(lambda builder, x: _shuffle(builder, x, [*range(0, WIDTH, 2)] * 2))


@intrinsic
def odd_lanes(context: Context, value: types.Type) -> Intrinsic:
    """Lanes 1, 3, 5 ..., twice over."""
    return LANES(value), _lowering(lambda builder, x: _shuffle(builder, x, [*range(1, WIDTH, 2)] * 2))


@intrinsic
def address(context: Context, array: types.Type) -> Intrinsic:
    """A pointer to the first element. Stages take pointers, since arrays count references on every call."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), generate


def _vector_at(builder: ir.IRBuilder, pointer: ir.Value, index: ir.Value) -> ir.Value:
    return builder.bitcast(builder.gep(pointer, [index]), _DOUBLES.as_pointer())


@intrinsic
def load(context: Context, pointer: types.Type, index: types.Type) -> Intrinsic:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        return builder.load(_vector_at(builder, *values), align=8)

    return LANES(pointer, types.intp), generate


@intrinsic
def store(context: Context, pointer: types.Type, index: types.Type, value: types.Type) -> Intrinsic:
    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> None:
        builder.store(values[2], _vector_at(builder, *values[:2]), align=8)

    return types.void(pointer, types.intp, LANES), generate


@intrinsic
def prefetch(context: Context, pointer: types.Type, index: types.Type) -> Intrinsic:
    """Start loading a number into the cache. It never faults, even past the end of an array."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> None:
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        target = builder.bitcast(builder.gep(values[0], [values[1]]), byte)
        builder.call(function, [target, number(0), number(2), number(1)])  # to read, from level 2, as data

    return types.void(pointer, types.intp), generate

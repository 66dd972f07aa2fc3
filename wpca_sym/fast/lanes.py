"""`Lanes`: a short vector of floats that Numba code treats as one number.

Each operation is one LLVM vector instruction, so the kernel reads like scalar code and is vectorised on
any processor without relying on the optimiser. Comparisons give a `Mask`, and plain numbers mix in freely.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 32
"""Several registers wide, so that independent work hides the latency of division."""

Lanes = Any
Mask = Any
Pointer = Any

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
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _DOUBLES if kind == LANES else _FLAGS)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation that copies each plain number to every lane, then calls `emit(builder, *vectors)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = []
        for value, kind in zip(values, signature.args, strict=True):
            if not isinstance(kind, _Vector):
                number = context.cast(builder, value, kind, types.float64)
                first = builder.insert_element(_DOUBLES(None), number, ir.IntType(32)(0))
                value = _shuffle(builder, first, [0] * WIDTH)
            vectors.append(value)
        return emit(builder, *vectors)

    return generate


def _shuffle(builder: Any, vector: Any, sources: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, _INDICES(sources))


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        full_name = f"llvm.{name}.v{WIDTH}f64"
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(vectors))
        function = builder.module.globals.get(full_name) or ir.Function(builder.module, kind, full_name)
        return builder.call(function, vectors)

    return emit


def _define(operations: list[Any], emit: Callable[..., Any], operand: _Vector, result: _Vector) -> None:
    def typer(first: Any, second: Any) -> _Vector | None:
        fits = all(kind == operand or isinstance(kind, types.Number) for kind in (first, second))
        return result if fits and operand in (first, second) else None

    for operation in operations:
        type_callable(operation)(lambda context: typer)
        for kinds in [(_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)]:
            lower_builtin(operation, *kinds)(_lowering(emit))


def _comparison(symbol: str) -> Callable[..., Any]:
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
def every(context: Any, number: Any) -> Any:
    """The number in every lane."""
    return LANES(number), _lowering(lambda builder, vector: vector)


@intrinsic
def where(context: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return LANES(mask, chosen, otherwise), _lowering(ir.IRBuilder.select)


@intrinsic
def negated(context: Any, mask: Any) -> Any:
    return MASK(mask), _lowering(ir.IRBuilder.not_)


@intrinsic
def any_lane(context: Any, mask: Any) -> Any:
    def emit(builder: Any, flags: Any) -> Any:
        bits = builder.bitcast(flags, ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), _lowering(emit)


@intrinsic
def fma(context: Any, first: Any, second: Any, addend: Any) -> Any:
    """first × second + addend, rounded once."""
    return LANES(first, second, addend), _lowering(_llvm("fma"))


@intrinsic
def sqrt(context: Any, value: Any) -> Any:
    return LANES(value), _lowering(_llvm("sqrt"))


@intrinsic
def magnitude(context: Any, value: Any) -> Any:
    return LANES(value), _lowering(_llvm("fabs"))


@intrinsic
def power_of_two_below(context: Any, value: Any) -> Any:
    """The value with its mantissa cleared, which is 0 for a subnormal number."""

    def emit(builder: Any, vector: Any) -> Any:
        bits = builder.and_(builder.bitcast(vector, _INTEGERS), _INTEGERS([_EXPONENT_FIELD] * WIDTH))
        return builder.bitcast(bits, _DOUBLES)

    return LANES(value), _lowering(emit)


@intrinsic
def even_lanes(context: Any, value: Any) -> Any:
    """Lanes 0, 2, 4 ..., twice over."""
    return LANES(value), _lowering(lambda builder, x: _shuffle(builder, x, [*range(0, WIDTH, 2)] * 2))


@intrinsic
def odd_lanes(context: Any, value: Any) -> Any:
    """Lanes 1, 3, 5 ..., twice over."""
    return LANES(value), _lowering(lambda builder, x: _shuffle(builder, x, [*range(1, WIDTH, 2)] * 2))


@intrinsic
def address(context: Any, array: Any) -> Any:
    """A pointer to the first element. Stages take pointers, since arrays count references on every call."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), generate


def _vector_at(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), _DOUBLES.as_pointer())


@intrinsic
def load(context: Any, pointer: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_vector_at(builder, *values), align=8)

    return LANES(pointer, types.intp), generate


@intrinsic
def store(context: Any, pointer: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _vector_at(builder, *values[:2]), align=8)

    return types.void(pointer, types.intp, LANES), generate


@intrinsic
def prefetch(context: Any, pointer: Any, index: Any) -> Any:
    """Start loading a number into the cache. It never faults, even past the end of an array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        target = builder.bitcast(builder.gep(values[0], [values[1]]), byte)
        builder.call(function, [target, number(0), number(2), number(1)])  # to read, from level 2, as data

    return types.void(pointer, types.intp), generate

"""The scratch memory in which one block of parameter sets is solved.

A block is a list of slots, each with one `Lanes` for every field. With few groups, a slot is a group and
a lane is a set. With many, the block is *spread*: it holds one set, whose groups fill the slots lane by
lane, and a sum over slots has to be summed across the lanes too. Unused lanes are empty groups.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from wpca_sym._support.jit import stage
from wpca_sym.fast.double_double import Double, double, larger
from wpca_sym.fast.lanes import WIDTH, Lanes, Pointer, even_lanes, load, odd_lanes, store, where

MAX_GROUPS_UNSPREAD = 2 * WIDTH
_HALVINGS = WIDTH.bit_length() - 1

# A Double takes two fields. Once the terms exist the inputs are not needed, so they share places.
PROPORTION, NOISE_VARIANCE, WEIGHT = range(3)
GAP, EDGE_MASS, SIGNAL_MASS, NOISE_MASS, _FIELDS = range(0, 10, 2)

# The head, before the slots, has one number for each set: first the inputs, and later the outputs.
SAMPLES, SIGNAL = range(2)
HEAD_FIELDS = 5


class Block(NamedTuple):
    memory: Pointer
    slots: int
    spread: bool


@stage
def slots_for(groups: int) -> int:
    return groups if groups <= MAX_GROUPS_UNSPREAD else -(-groups // WIDTH)


@stage
def place(slot: int, field: int) -> int:
    """Where a field's first lane lies in the memory."""
    return (HEAD_FIELDS + slot * _FIELDS + field) * WIDTH


@cache
def scratch_size(groups: int) -> int:
    return place(slots_for(groups), 0)


@stage
def get(block: Block, slot: int, field: int) -> Lanes:
    return load(block.memory, place(slot, field))


@stage
def put(block: Block, slot: int, field: int, value: Lanes) -> None:
    store(block.memory, place(slot, field), value)


@stage
def get_double(block: Block, slot: int, field: int) -> Double:
    return double(get(block, slot, field), get(block, slot, field + 1))


@stage
def put_double(block: Block, slot: int, field: int, value: Double) -> None:
    put(block, slot, field, value.high)
    put(block, slot, field + 1, value.low)


@stage
def maximum(x: Lanes, y: Lanes) -> Lanes:
    return where(x > y, x, y)


@stage
def minimum(x: Lanes, y: Lanes) -> Lanes:
    return where(x < y, x, y)


@stage
def _add(x: Any, y: Any) -> Any:
    return x + y


@stage
def _halves(x: Lanes) -> tuple[Lanes, Lanes]:
    return even_lanes(x), odd_lanes(x)


@stage
def _double_halves(x: Double) -> tuple[Double, Double]:
    return double(even_lanes(x.high), even_lanes(x.low)), double(odd_lanes(x.high), odd_lanes(x.low))


def _over_set(combine: Callable[..., Any], halves: Callable[..., Any]) -> Callable[[Block, Any], Any]:
    """A stage that completes a reduction over slots, leaving each lane with its whole set's result."""

    @stage
    def complete(block: Block, value: Any) -> Any:
        for _ in range(_HALVINGS if block.spread else 0):
            even, odd = halves(value)
            value = combine(even, odd)
        return value

    return complete


set_sum = _over_set(_add, _halves)
set_maximum = _over_set(maximum, _halves)
set_minimum = _over_set(minimum, _halves)
set_double_sum = _over_set(_add, _double_halves)
set_double_maximum = _over_set(larger, _double_halves)

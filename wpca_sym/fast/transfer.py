"""Copy rows of the caller's arrays into a block, and its results back out."""

from typing import NamedTuple

from wpca_sym._support.jit import stage
from wpca_sym.fast.block import NOISE_VARIANCE, PROPORTION, SAMPLES, SIGNAL, WEIGHT, Block, place, put
from wpca_sym.fast.lanes import WIDTH, Pointer, every, prefetch, store

_COLUMNS = 6
_CACHE_LINE = 8  # floats


class Inputs(NamedTuple):
    """Flat arrays, and how they broadcast.

    `layout` has a row for each axis, innermost first: its extent, then each array's step along it.
    """

    samples: Pointer
    proportions: Pointer
    variances: Pointer
    signal: Pointer
    weights: Pointer
    layout: Pointer
    axes: int
    groups: int


@stage
def read_sets(block: Block, inputs: Inputs, first_row: int, sets: int) -> None:
    if sets < WIDTH:
        _clear(block)
    memory, steps = block.memory, inputs.layout
    lane = 0
    while lane < sets:
        # Up to the end of the innermost axis, every array advances in equal steps.
        run = min(sets - lane, steps[0] - (first_row + lane) % steps[0])
        samples, proportions, variances, signal, weights = _offsets(inputs, first_row + lane)
        if block.spread:
            store(memory, SAMPLES * WIDTH, every(inputs.samples[samples]))
            store(memory, SIGNAL * WIDTH, every(inputs.signal[signal]))
        else:
            _copy(memory, SAMPLES * WIDTH + lane, 1, inputs.samples, samples, steps[1], run)
            _copy(memory, SIGNAL * WIDTH + lane, 1, inputs.signal, signal, steps[4], run)
        for slot in range(block.slots):
            group, count = _part(block, slot, inputs.groups, run)
            for field, array, offset, step in (
                (PROPORTION, inputs.proportions, proportions, steps[2]),
                (NOISE_VARIANCE, inputs.variances, variances, steps[3]),
                (WEIGHT, inputs.weights, weights, steps[5]),
            ):
                lane_step = 1 if block.spread else step
                _copy(memory, place(slot, field) + lane, 1, array, offset + group, lane_step, count)
                if lane_step == inputs.groups:  # the next block's rows then arrive while this one is solved
                    for ahead in range(0, WIDTH, _CACHE_LINE):
                        prefetch(array, offset + WIDTH * (step + slot) + ahead)
        lane += run


@stage
def write_weights(block: Block, weights: Pointer, groups: int, first_row: int, sets: int) -> None:
    for slot in range(block.slots):
        group, count = _part(block, slot, groups, sets)
        step = 1 if block.spread else groups
        _copy(weights, first_row * groups + group, step, block.memory, place(slot, WEIGHT), 1, count)


@stage
def write_head(block: Block, outputs: Pointer, count: int, rows: int, first_row: int, sets: int) -> None:
    for output in range(count):
        _copy(outputs, output * rows + first_row, 1, block.memory, output * WIDTH, 1, sets)


@stage
def _clear(block: Block) -> None:
    """Make the lanes that will not be filled empty groups."""
    for field in (SAMPLES, SIGNAL):
        store(block.memory, field * WIDTH, every(0.0))
    for slot in range(block.slots - 1 if block.spread else 0, block.slots):
        for field in (PROPORTION, NOISE_VARIANCE, WEIGHT):
            put(block, slot, field, every(0.0))


@stage
def _part(block: Block, slot: int, groups: int, sets: int) -> tuple[int, int]:
    """A slot's first group, and how many of its lanes are in use."""
    return (slot * WIDTH, min(WIDTH, groups - slot * WIDTH)) if block.spread else (slot, sets)


@stage
def _offsets(inputs: Inputs, row: int) -> tuple[int, int, int, int, int]:
    samples = proportions = variances = signal = weights = 0
    layout = inputs.layout
    for at in range(0, _COLUMNS * inputs.axes, _COLUMNS):
        row, index = divmod(row, layout[at])
        samples += index * layout[at + 1]
        proportions += index * layout[at + 2]
        variances += index * layout[at + 3]
        signal += index * layout[at + 4]
        weights += index * layout[at + 5]
    return samples, proportions, variances, signal, weights


@stage
def _copy(target: Pointer, to: int, to_step: int, source: Pointer, start: int, step: int, count: int) -> None:
    for index in range(count):
        target[to + index * to_step] = source[start + index * step]

"""Solve Σ mass/(t + gap)^power = 1 for t, the distance from the largest pole, and evaluate A, B′ and C.

α has the edge masses and power 2, and β has the signal masses and power 1. A lane stops changing once it
has converged, so that a set's result never depends on its neighbours.
"""

from typing import NamedTuple

from wpca_sym._support.jit import stage
from wpca_sym.fast.block import (
    EDGE_MASS,
    GAP,
    NOISE_MASS,
    SIGNAL_MASS,
    Block,
    get,
    get_double,
    maximum,
    set_double_sum,
    set_sum,
)
from wpca_sym.fast.double_double import Double, choose, reciprocal, widen
from wpca_sym.fast.lanes import Lanes, Mask, any_lane, every, magnitude, sqrt, where

ALPHA, BETA = 2, 1

# Beside a vanishing group the slowest t grows by half each step, until rounding ends it after 45.
_MAX_CLIMB_STEPS = 64
_CLIMB_SETTLED = 2.0**-25
_MAX_POLISH_STEPS = 16  # three are enough, but LLVM would unroll so few, which is slow to compile
_POLISH_SETTLED = 2.0**-47

# At this distance from the pole or more, what underflow can do to any mass is too small to matter.
_LEAST_DISTANCE = 2.0**-450


class Root(NamedTuple):
    """The sums at a root. `error` bounds the relative error of t, and 3 × `error` that of each sum."""

    t: Double
    edge_sum: Double  # 1 − A
    signal_sum: Double  # 1 − B
    B_slope: Double
    C: Double
    error: Lanes


@stage
def solve(block: Block, power: int, wanted: Mask, with_signal: bool) -> Root:
    """The root in the wanted lanes. Where it cannot be vouched for, its error is large or NaN.

    Without `with_signal`, the sums of B and B′ are left out.
    """
    floor, start = _lower_bounds(block, power)
    in_range = floor > _LEAST_DISTANCE
    wanted &= in_range
    t = widen(_newton(block, power, floor, start, wanted))
    for _ in range(_MAX_POLISH_STEPS):
        root, relative_step = _polish(block, power, t, with_signal)
        unsettled = wanted & (relative_step > _POLISH_SETTLED)
        if not any_lane(unsettled):
            break
        t = choose(unsettled, root.t, t)
    error = where(in_range & (t.high > 0.5 * floor), root.error, 1.0)
    return Root(root.t, root.edge_sum, root.signal_sum, root.B_slope, root.C, error)


@stage
def _mass_field(power: int) -> int:
    return EDGE_MASS if power == ALPHA else SIGNAL_MASS


@stage
def _linearised(total: Lanes, power: int) -> Lanes:
    return sqrt(total) if power == ALPHA else total


@stage
def _lower_bounds(block: Block, power: int) -> tuple[Lanes, Lanes]:
    """The root with the largest pole alone, and the better of that and Jensen's bound."""
    on_top = total = moment = every(0.0)
    for slot in range(block.slots):
        mass, gap = get(block, slot, _mass_field(power)), get(block, slot, GAP)
        on_top += where(gap == 0.0, mass, 0.0)
        total += mass
        moment += mass * gap
    floor, total = _linearised(set_sum(block, on_top), power), set_sum(block, total)
    # The margin keeps this a lower bound when the difference cancels.
    jensen = _linearised(total, power) * (1 - 2.0**-30) - set_sum(block, moment) / total
    return floor, maximum(jensen, floor)


@stage
def _newton(block: Block, power: int, floor: Lanes, t: Lanes, active: Mask) -> Lanes:
    """Newton in floats on the sum to the power −1/power, which is concave, so that t rises to the root."""
    for _ in range(_MAX_CLIMB_STEPS):
        total = descent = every(0.0)
        for slot in range(block.slots):
            nearness = 1.0 / (t + get(block, slot, GAP))
            summand = get(block, slot, _mass_field(power)) * nearness
            if power == ALPHA:
                summand = summand * nearness
            total += summand
            descent += summand * nearness
        total = set_sum(block, total)
        step = total * (_linearised(total, power) - 1.0) / set_sum(block, descent)
        t = where(active, maximum(t + step, floor), t)
        active &= step > _CLIMB_SETTLED * t
        if not any_lane(active):
            break
    return t


@stage
def _polish(block: Block, power: int, t: Double, with_signal: bool) -> tuple[Root, Lanes]:
    """One Newton step in double-double. The sums follow it to first order, which saves a second pass."""
    edge_sum = signal_sum = B_slope = noise_sum = widen(0.0)
    edge_descent = slope_descent = noise_descent = every(0.0)
    for slot in range(block.slots):
        nearness = reciprocal(t + get_double(block, slot, GAP))
        edge = get_double(block, slot, EDGE_MASS) * nearness * nearness
        noise = get_double(block, slot, NOISE_MASS) * nearness
        edge_sum += edge
        noise_sum += noise
        edge_descent += edge.high * nearness.high
        noise_descent += noise.high * nearness.high
        if with_signal:
            signal = get_double(block, slot, SIGNAL_MASS) * nearness
            slope = signal * nearness
            signal_sum += signal
            B_slope += slope
            slope_descent += slope.high * nearness.high
    edge_sum, signal_sum = set_double_sum(block, edge_sum), set_double_sum(block, signal_sum)
    B_slope, noise_sum = set_double_sum(block, B_slope), set_double_sum(block, noise_sum)
    edge_descent, slope_descent = 2.0 * set_sum(block, edge_descent), 2.0 * set_sum(block, slope_descent)

    total, descent = (edge_sum, edge_descent) if power == ALPHA else (signal_sum, B_slope.high)
    back = ((1.0 - total.high) - total.low) / descent
    relative_step = magnitude(back) / t.high
    rounding = (block.slots + 128) * 2.0**-104
    conditioning = 1.0 + 1.0 / (t.high * descent)
    error = rounding * conditioning + relative_step * (4.0 * relative_step + (block.slots + 32) * 2.0**-53)
    root = Root(
        t + -back,
        edge_sum + back * edge_descent,
        signal_sum + back * B_slope.high,
        B_slope + back * slope_descent,
        noise_sum + back * set_sum(block, noise_descent) + every(1.0),
        error,
    )
    return root, relative_step

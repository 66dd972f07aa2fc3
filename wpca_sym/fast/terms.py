"""From a block's inputs to the masses and gaps of its equations."""

import sys
from typing import NamedTuple

import numpy as np

from wpca_sym import formulas
from wpca_sym._support.jit import stage
from wpca_sym.fast import block as blocks
from wpca_sym.fast.block import (
    EDGE_MASS,
    GAP,
    NOISE_MASS,
    NOISE_VARIANCE,
    PROPORTION,
    SIGNAL_MASS,
    WEIGHT,
    Block,
    get,
    maximum,
    minimum,
    put,
    put_double,
)
from wpca_sym.fast.double_double import Double, larger, widen
from wpca_sym.fast.lanes import Lanes, every, power_of_two_below, where

GIVEN, UNIFORM, INVERSE_VARIANCE, OPTIMAL, CLEANEST = range(5)
CODES = {"uniform": UNIFORM, "inverse_variance": INVERSE_VARIANCE, "optimal": OPTIMAL, "cleanest": CLEANEST}
"""The weightings that the kernel works out itself. NumPy gives it the weights of any other."""
_LARGEST_FLOAT = sys.float_info.max

for formula in (formulas.term, formulas.inverse_variance_weight, formulas.optimal_weight):
    stage(formula)


class BinaryScales(NamedTuple):
    """Powers of two near the largest weight and noise variance. Dividing by them is exact."""

    weight: Lanes
    variance: Lanes
    largest_noise_variance: Lanes


@stage
def least_variance(block: Block) -> Lanes:
    """Among the groups that are not empty."""
    least = every(np.inf)
    for slot in range(block.slots):
        present = get(block, slot, PROPORTION) > 0.0
        least = where(present, minimum(least, get(block, slot, NOISE_VARIANCE)), least)
    return blocks.set_minimum(block, least)


@stage
def name_weights(block: Block, weighting: int, signal_variance: Lanes) -> None:
    """Fill in a named weighting, scaled so that Σ p w = 1."""
    least = least_variance(block)
    total = widen(0.0)
    for slot in range(block.slots):
        proportion, variance = get(block, slot, PROPORTION), get(block, slot, NOISE_VARIANCE)
        weight = _relative_weight(weighting, proportion, variance, least, signal_variance)
        put(block, slot, WEIGHT, weight)
        total = total + proportion * weight
    total = blocks.set_double_sum(block, total)

    for slot in range(block.slots):
        put(block, slot, WEIGHT, minimum(get(block, slot, WEIGHT) / total.high, every(_LARGEST_FLOAT)))


@stage
def _relative_weight(
    weighting: int, proportion: Lanes, variance: Lanes, least: Lanes, signal: Lanes
) -> Lanes:
    if weighting == UNIFORM:
        return every(1.0)
    cleanest = where((proportion > 0.0) & (variance == least), 1.0, 0.0)
    if weighting == CLEANEST:
        return cleanest
    if weighting == OPTIMAL:
        shrink = where(signal + maximum(variance, least) < np.inf, 1.0, 0.5)
        weight = formulas.optimal_weight(variance * shrink, least * shrink, signal * shrink)
    else:
        weight = formulas.inverse_variance_weight(variance, least)
    # An empty group can be so much cleaner than the rest that its weight overflows.
    weight = where(variance == least, 1.0, minimum(weight, every(_LARGEST_FLOAT)))
    return where((least > 0.0) & (variance > 0.0), weight, cleanest)


@stage
def choose_units(block: Block, signal_variance: Lanes) -> BinaryScales:
    """Also clear the groups that have no pole, so that they cannot hold the largest."""
    largest_weight = largest_variance = every(0.0)
    for slot in range(block.slots):
        weight = where(get(block, slot, PROPORTION) > 0.0, get(block, slot, WEIGHT), 0.0)
        variance = where(weight > 0.0, get(block, slot, NOISE_VARIANCE), 0.0)
        put(block, slot, WEIGHT, weight)
        put(block, slot, NOISE_VARIANCE, variance)
        largest_weight, largest_variance = (
            maximum(largest_weight, weight),
            maximum(largest_variance, variance),
        )
    largest_weight = blocks.set_maximum(block, largest_weight)
    largest_variance = blocks.set_maximum(block, largest_variance)
    typical = where(
        largest_variance > 0.0, largest_variance, where(signal_variance > 0.0, signal_variance, 1.0)
    )
    return BinaryScales(power_of_two_below(largest_weight), power_of_two_below(typical), largest_variance)


@stage
def build_terms(
    block: Block, units: BinaryScales, samples_per_dimension: Lanes, scaled_signal: Lanes
) -> Double:
    """Replace the inputs by masses and gaps, and return the largest pole. Poles are exact products."""
    per_weight, per_variance = 1.0 / units.weight, 1.0 / units.variance
    top_pole = widen(0.0)
    for slot in range(block.slots):
        term = formulas.term(
            widen(samples_per_dimension),
            get(block, slot, PROPORTION),
            get(block, slot, NOISE_VARIANCE) * per_variance,
            scaled_signal,
            widen(get(block, slot, WEIGHT) * per_weight),
        )
        top_pole = larger(top_pole, term.pole)
        put_double(block, slot, GAP, term.pole)
        put_double(block, slot, EDGE_MASS, term.edge_mass)
        put_double(block, slot, SIGNAL_MASS, term.signal_mass)
        put_double(block, slot, NOISE_MASS, term.noise_mass)
    top_pole = blocks.set_double_maximum(block, top_pole)
    for slot in range(block.slots):
        put_double(block, slot, GAP, top_pole - blocks.get_double(block, slot, GAP))
    return top_pole

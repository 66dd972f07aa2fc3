"""A block's outputs, each within 1 ulp. A set for which that is not certain gets NaN as its first output."""

import numpy as np

from wpca_sym import formulas
from wpca_sym._support.jit import stage
from wpca_sym.fast.block import (
    NOISE_VARIANCE,
    PROPORTION,
    SIGNAL_MASS,
    Block,
    get,
    get_double,
    set_double_sum,
)
from wpca_sym.fast.double_double import Double, choose, reciprocal, rounded, square_root, widen
from wpca_sym.fast.lanes import (
    WIDTH,
    Lanes,
    Mask,
    every,
    magnitude,
    negated,
    power_of_two_below,
    store,
    where,
)
from wpca_sym.fast.roots import ALPHA, BETA, solve
from wpca_sym.fast.terms import build_terms, choose_units, least_variance

# Rounding to a float costs half an ulp. These relative errors add less than another 0.4.
_ROOT_TOLERANCE = 2.0**-60
_A_TOLERANCE = 2.0**-55

# Larger factors could magnify an underflow, and a smaller Double has lost its low part.
_LARGEST_FACTOR = 2.0**200
_LEAST_WHOLE = 2.0**-900

for formula in (formulas.component_recovery, formulas.score_recovery, formulas.eigenvalue):
    stage(formula)


@stage
def write_outputs(
    block: Block,
    samples: Lanes,
    signal_variance: Lanes,
    threshold_only: bool,
    optimal: bool,
    absolute_tolerance: float,
) -> None:
    """Put a Prediction's five numbers, or a Threshold's two, in the head of the block."""
    optimal_critical = _optimal_critical_signal(block, samples) if threshold_only and optimal else every(0.0)
    units = choose_units(block, signal_variance)
    unit = units.weight * units.variance
    signal = every(1.0) if threshold_only else signal_variance / units.variance
    top_pole = build_terms(block, units, samples, signal)
    noisy = units.largest_noise_variance > 0.0

    at_alpha = solve(block, ALPHA, noisy, threshold_only)
    alpha = choose(noisy, top_pole + at_alpha.t, widen(0.0))
    edge = where(noisy, rounded(formulas.eigenvalue(alpha, at_alpha.C, widen(samples))), 0.0)
    certain = (negated(noisy) | (at_alpha.error < _ROOT_TOLERANCE)) & (unit > 0.0)
    certain &= (samples < _LARGEST_FACTOR) & (signal < _LARGEST_FACTOR)
    if threshold_only:
        critical = where(noisy, rounded(reciprocal(at_alpha.signal_sum)) * units.variance, 0.0)
        certain &= negated(noisy) | (at_alpha.signal_sum.high > 1 / _LARGEST_FACTOR**2)
        critical = optimal_critical if optimal else critical
        _write(block, 1, edge * unit)
        _write_first(block, critical, certain & (critical + edge * unit < np.inf))
        return

    has_signal = signal_variance > 0.0
    at_beta = solve(block, BETA, has_signal, True)
    beta = choose(has_signal, top_pole + at_beta.t, top_pole)
    A = widen(1.0) - at_beta.edge_sum
    above = has_signal & (A.high > 0.0)
    component = rounded(formulas.component_recovery(A, beta, at_beta.B_slope))
    score = rounded(formulas.score_recovery(A, _total_signal_mass(block), at_beta.C, at_beta.B_slope))
    eigenvalue = where(above, rounded(formulas.eigenvalue(beta, at_beta.C, widen(samples))), edge) * unit

    # Both recoveries are at most A, so A's absolute error bounds theirs.
    A_error = 3.0 * at_beta.error * at_beta.edge_sum.high
    A_known = (A_error < magnitude(A.high) * where(above, _A_TOLERANCE, 0.5)) | (A_error < absolute_tolerance)
    certain &= negated(has_signal) | (A_known & (at_beta.error < _ROOT_TOLERANCE))
    certain &= negated(above) | ((component > _LEAST_WHOLE) & (score > _LEAST_WHOLE))
    _write(block, 1, beta.high * unit)
    _write(block, 2, where(above, component, 0.0))
    _write(block, 3, where(above, score, 0.0))
    _write(block, 4, eigenvalue)
    _write_first(block, alpha.high * unit, certain & ((alpha.high + beta.high) * unit + eigenvalue < np.inf))


@stage
def _optimal_critical_signal(block: Block, samples: Lanes) -> Lanes:
    """1/√(c Σ p/v²), or NaN if underflow may have spoilt it. It reads the inputs, so it must come first."""
    least, total = least_variance(block), widen(0.0)
    unit = power_of_two_below(least)
    for slot in range(block.slots):
        proportion = get(block, slot, PROPORTION)
        precision = reciprocal(widen(where(proportion > 0.0, get(block, slot, NOISE_VARIANCE) / unit, 1.0)))
        total += precision * precision * proportion
    total = set_double_sum(block, total)
    critical = rounded(reciprocal(square_root(total * samples))) * unit
    in_range = (total.high > _LEAST_WHOLE) & (total.high * samples > _LEAST_WHOLE)
    return where(least > 0.0, where(in_range, critical, np.nan), 0.0)


@stage
def _total_signal_mass(block: Block) -> Double:
    total = widen(0.0)
    for slot in range(block.slots):
        total += get_double(block, slot, SIGNAL_MASS)
    return set_double_sum(block, total)


@stage
def _write(block: Block, output: int, value: Lanes) -> None:
    store(block.memory, output * WIDTH, value)


@stage
def _write_first(block: Block, value: Lanes, certain: Mask) -> None:
    _write(block, 0, where(certain, value, np.nan))

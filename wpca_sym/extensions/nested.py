"""Solve the two nested equations of uneven columns, in floats or in balls. `formulas` has the equations.

The outer unknown is u = log(y − max s). Each u gives T from the columns, and then x from the secular equation
of the groups, C(x) − 1 = T. With y outside, ten thousand columns cost only a few sums for each u.

The edge ratio falls through 1 at α, and above α the signal ratio falls through 1 at β. Their logarithms are
nearly linear in u, so regula falsi finds each root in a few steps. In balls, that root is only a guess. The
signs of the logarithm on its two sides then prove an enclosure.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from flint import arb

from wpca_sym import formulas
from wpca_sym._algebra.balls import are_tight, refine, sign_of, to_ball
from wpca_sym._algebra.secular import Equation, enclose_root, gaps_below
from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym.extensions.study import Study, rows_of
from wpca_sym.formulas import Side, Term, UnevenPoint

NEAR_TIE = 1e-6
"""Nearer to the threshold than this, rounding would cost a recovery in floats over half of its digits."""

_CHUNK_ENTRIES = 2**15
_FLOAT_RANGE = 1e50  # of a mass or a pole, so that the formulas' products neither overflow nor underflow
# Ten are usual. Beside a vanishing group a ratio almost jumps, and a step gains under a bit.
_MAX_STEPS = 5000
_MAX_GUARD_BITS = 2048

_midpoints = np.frompyfunc(arb.mid, 1, 1)
to_balls = np.frompyfunc(to_ball, 1, 1)


class Limits(NamedTuple):
    """The outputs, for the weights and the columns as they are fitted."""

    recovery: np.ndarray
    eigenvalue: np.ndarray
    bulk_edge: np.ndarray
    above_threshold: np.ndarray


def terms_of(study: Study, weights: np.ndarray) -> tuple[Term, Term]:
    """The terms of the groups and of the columns, each field as an array with those along its last axis."""
    return (
        formulas.term(study.c, study.p, study.v, study.signal * study.g, weights),
        formulas.column_term(study.q, np.where(study.q != 0, study.s, 0), study.e),
    )


def in_floats(study: Study, weights: np.ndarray, shape: tuple[int, ...]) -> Limits:
    """The recovery is NaN in rows that need balls: near the threshold, without noise, or of extreme size."""
    groups, columns = terms_of(study, weights)
    count, values = math.prod(shape), np.empty((3, math.prod(shape)))
    step = max(_CHUNK_ENTRIES // (study.p.shape[-1] + study.s.shape[-1]), 1)
    batch = shape or (1,)
    for start in range(0, count, step):
        chunk = partial(rows_of, batch, np.unravel_index(np.arange(start, min(start + step, count)), batch))
        # NumPy sums a short axis far sooner if it is the slow one in memory.
        of_groups = Term._make(np.asfortranarray(chunk(array)) for array in groups)
        of_columns = Term._make(np.asfortranarray(chunk(array)) for array in columns)
        values[:, start : start + step] = _solve_floats(of_groups, of_columns, chunk(study.c)[:, 0])
    recovery, eigenvalue, edge = values.reshape(3, *shape)
    return Limits(recovery, eigenvalue, edge, recovery > 0)


def _solve_floats(groups: Term, columns: Term, c: np.ndarray) -> list[np.ndarray]:
    top = columns.pole.max(axis=-1)
    gaps = top[:, None] - columns.pole

    def point(u: np.ndarray) -> UnevenPoint:
        t = np.exp(u)
        across = Side(top + t, columns, t[:, None] + gaps)
        x, distances = largest_root(groups.noise_mass / across.noise[:, None], groups.pole, 1)
        return UnevenPoint(Side(x, groups, distances), across, c)

    alpha = _falling_root(lambda u: np.log(point(u).edge_ratio), np.log(top), 1e-12)
    at_alpha = point(alpha)
    margin = np.log(at_alpha.signal_ratio)
    is_above = margin > 0
    beta = _falling_root(lambda u: np.where(is_above, np.log(point(u).signal_ratio), 0), alpha, 1e-12)
    at_beta = point(beta)

    numbers = np.hstack(
        [groups.pole, groups.noise_mass, groups.signal_mass, columns.pole, columns.noise_mass]
    )
    is_moderate = ((numbers == 0) | (abs(np.log(numbers)) < math.log(_FLOAT_RANGE))).all(axis=-1)
    residual = abs(at_alpha.edge_ratio - 1) + np.where(is_above, abs(at_beta.B), 0)
    is_sure = is_moderate & (abs(margin) > NEAR_TIE) & (residual < 1e-11)
    recovery = np.where(is_sure, np.where(is_above, at_beta.recovery, 0), np.nan)
    return [recovery, np.where(is_above, at_beta.eigenvalue, at_alpha.eigenvalue), at_alpha.eigenvalue]


def in_balls(
    study: Study, weights: np.ndarray, shape: tuple[int, ...], bits: int, *, for_floats: bool
) -> Limits:
    """Balls with a relative radius under 2^-bits, for a study in exact numbers.

    No precision settles a tie with the threshold. `for_floats` lets a recovery that underflows count as 0.
    """
    groups, columns = terms_of(study, weights)
    values = np.empty((3, *shape), object)
    for row in np.ndindex(shape):
        one = partial(rows_of, shape, row)
        case = _Case(
            Term._make(map(one, groups)), Term._make(map(one, columns)), one(study.c), bits, for_floats
        )
        values[:, *row] = refine(
            case.solve, bits, _MAX_GUARD_BITS, "which side of the threshold this lies on"
        )
    return Limits(values[0, ...], values[1, ...], values[2, ...], np.asarray(values[0, ...] > 0))


class _Case(NamedTuple):
    """One row of a batch, in exact numbers."""

    groups: Term
    columns: Term
    c: np.ndarray
    bits: int
    for_floats: bool

    def solve(self, working_bits: int) -> list[arb] | None:
        """The recovery, the eigenvalue and the edge, or None if they need more bits."""
        guard_bits, c = working_bits - self.bits, to_balls(self.c)
        if not ((self.groups.noise_mass != 0).any() and (self.columns.noise_mass != 0).any()):
            eigenvalue = to_balls(self.groups.signal_mass).sum() / c[0]
            return [arb(int(eigenvalue > 0)), eigenvalue, arb(0)]
        (groups, group_gaps), (columns, column_gaps) = _sorted(self.groups), _sorted(self.columns)

        def point(u: np.ndarray) -> UnevenPoint:
            t = np.exp(u)
            across = Side(columns.pole[0] + t, columns, t[:, None] + column_gaps)
            equation = Equation(list(groups.noise_mass / across.noise), list(group_gaps), 1)
            distance = np.array([enclose_root(equation, working_bits, guard_bits)])
            return UnevenPoint(
                Side(groups.pole[0] + distance, groups, distance[:, None] + group_gaps), across, c
            )

        # It must be well inside the region of `enclose_root`, which has half of the working bits.
        radius = arb(2) ** -(self.bits + 3 * guard_bits // 4)
        alpha = _enclose(lambda u: np.log(point(u).edge_ratio), np.log(columns.pole[:1]), radius)
        at_alpha = point(alpha)
        side = sign_of(at_alpha.signal_ratio[0] - 1)
        if side == 1:
            beta = _enclose(lambda u: np.log(point(u).signal_ratio), alpha, radius)
            at_beta = point(beta if beta[0] > alpha[0] else beta * arb.nan())
            found = [at_beta.recovery[0], at_beta.eigenvalue[0], at_alpha.eigenvalue[0]]
        elif side == -1 or (self.for_floats and guard_bits == _MAX_GUARD_BITS):
            found = [arb(0), at_alpha.eigenvalue[0], at_alpha.eigenvalue[0]]
        else:
            return None
        return found if are_tight(found, self.bits) else None


def _sorted(terms: Term) -> tuple[Term, np.ndarray]:
    """The groups that are not empty, in balls, from the largest pole down, and their gaps below it."""
    is_present = (terms.noise_mass != 0) | (terms.signal_mass != 0)
    balls = Term._make(to_balls(array[is_present]) for array in terms)
    order = np.argsort(-_midpoints(balls.pole))
    balls = Term._make(array[order] for array in balls)
    return balls, np.array(gaps_below(list(balls.pole)))


def _enclose(function: Callable[[np.ndarray], np.ndarray], start: np.ndarray, radius: arb) -> np.ndarray:
    """A ball around a root of a falling function, or an indeterminate one if the signs do not prove it."""
    guess = _falling_root(lambda u: _midpoints(function(u)), _midpoints(start), radius, _midpoints)
    is_proven = function(guess - radius)[0] > 0 > function(guess + radius)[0]
    return guess + (arb(0, radius) if is_proven else arb.nan())


def _falling_root(
    function: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    tolerance: float | arb,
    rounded: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> np.ndarray:
    """The root in each row, or NaN. Doubling steps bracket it, and the Pegasus method closes the bracket.

    That is regula falsi, except that an end which stays has its value shrunk, so that it is soon replaced.
    """
    old, at_old = start, function(start)
    step = np.where(at_old > 0, 1, -1)
    new = rounded(old + step)
    at_new = function(new)
    while (is_short := at_old * at_new > 0).any():
        old, at_old = np.where(is_short, new, old), np.where(is_short, at_new, at_old)
        step = 2 * step * is_short
        new = rounded(new + step)
        at_new = function(new)

    is_open = abs(at_new) > 0
    for _ in range(_MAX_STEPS):
        step = np.where(is_open, rounded(at_new * (old - new) / (at_new - at_old)), 0)
        is_open = abs(step) > tolerance
        if not is_open.any():
            return rounded(new + step)
        newest = rounded(new + step)
        at_newest = function(newest)
        has_crossed = at_newest * at_new < 0
        old = np.where(has_crossed, new, old)
        at_old = np.where(has_crossed, at_new, rounded(at_old * at_new / (at_new + at_newest)))
        new, at_new = newest, at_newest
    return np.where(is_open, new * math.nan, new)

"""The leading eigenvectors of a weighted covariance, from a subspace that grows until they converge.

Block Lanczos steps extend the subspace, and Rayleigh–Ritz on all of it gives the eigenvectors. The
subspace stays with the data, so each further weighting of a sweep needs only a few steps.
"""

import math

import numpy as np
from scipy.linalg import get_lapack_funcs

from wpca_sym.simulation.blocks import Array, inner, orthonormal, project_out
from wpca_sym.simulation.data import Data
from wpca_sym.simulation.design import Design

MAX_AXES = 2500
MAX_SPREAD = 1e9
"""Rounding errors in the largest eigenvalue would disturb one that is this many times smaller."""

# A bulk of eigenvalues takes about 7 size^(1/3) steps to resolve, which MAX_AXES covers up to this size.
_MAX_BULK_SIZE = 10**7
_TELLING_STEPS = 50  # fewer steps in a row say little about the pace


def leading_eigenpairs(data: Data, weights: Array, rough: bool = False) -> tuple[Array, Array]:
    """The largest eigenvalues of Σ w y yᴴ in descending order, and their eigenvectors' coordinates."""
    design, ceiling = data.design, data.noise_ceiling(weights)
    taken, steps, previous = 0, 0, math.inf
    while True:
        values, vectors = _ritz_pairs(data, weights, design.components + 1)
        values, runner_up = values[:, : design.components], values[:, design.components :]
        vectors = vectors[:, : design.components]
        combinations = vectors @ data.rows * weights[data.groups]
        outside = data.outside(combinations)
        excess = np.log(np.maximum(data.leak(outside) / _tolerances(design, values, ceiling, rough), 1))
        if not excess.any():
            _check_spread(values)
            return values, vectors
        active = np.flatnonzero(excess.max(axis=0))
        worst, axes, width = excess.max(), data.rows.shape[1], len(active)
        # Give up early if no bulk could be resolved, and the latest pace would need twice the limit.
        is_hopeless = (
            steps >= _TELLING_STEPS
            and min(design.dimension, design.samples) > _MAX_BULK_SIZE
            and worst * steps * width > 2 * MAX_AXES * (previous - worst)
        )
        needed = _steps_needed(values, runner_up if runner_up.size else ceiling, excess)
        allowed = math.ceil((MAX_AXES - max(axes, taken)) / width)
        steps = min(needed, max(8, taken // 2), allowed)
        if is_hopeless or steps <= 0:
            raise ValueError(
                f"the components would not converge within {MAX_AXES:,} steps at dimension "
                f"{design.dimension:,}. Each takes about 10 steps well above the threshold, and below it 7 "
                "times the cube root of the dimension: lower that, or simulate fewer components or weightings"
            )
        data.reserve(min(axes + steps * width, design.dimension))
        data.reveal(outside[:, active])
        _lanczos(data, weights, vectors, combinations[:, active], steps - 1)
        taken, previous = taken + steps, worst


def _ritz_pairs(data: Data, weights: Array, count: int) -> tuple[Array, Array]:
    rows = data.rows * np.sqrt(weights)[data.groups]
    axes, count = rows.shape[1], min(count, rows.shape[1])
    # `scipy.linalg.eigh` would add a quarter to the time of a run.
    solve = get_lapack_funcs("heevr" if rows.dtype.kind == "c" else "syevr", (rows,))
    values, vectors = np.empty((len(rows), count)), np.empty((len(rows), count, axes), rows.dtype)
    for trial, covariance in enumerate(inner(rows, rows)):
        # The transpose is the conjugate, so its eigenvectors are the left eigenvectors that rows need.
        found, columns, _, _, failure = solve(covariance.T, range="I", il=axes - count + 1, iu=axes, lower=1)
        if failure:
            raise np.linalg.LinAlgError("the eigenvalues of a simulated covariance did not converge")
        values[trial], vectors[trial] = found[count - 1 :: -1], columns.T[::-1]
    return values, vectors


def _tolerances(design: Design, values: Array, ceiling: float, rough: bool) -> Array:
    """The residuals at which each eigenvector's error is far below the scatter between trials."""
    scatter = max(design.dimension, design.samples) ** -0.5
    spacings = values[:, :-1] - values[:, 1:]
    gaps = values - ceiling
    gaps[:, :-1] = np.minimum(gaps[:, :-1], spacings)
    gaps[:, 1:] = np.minimum(gaps[:, 1:], spacings)
    # Below the ceiling a larger eigenvalue may be hiding, such as that of one wild sample. Its only trace
    # is a residual about the size of the scatter, so the residual must fall far below that.
    blind = max(1e-7 * scatter, 1e-13) * np.maximum(values, values[:, :1] / MAX_SPREAD)
    if rough:
        blind = np.maximum(blind, 1e-2 * scatter * np.minimum(values, ceiling))
    return np.maximum(min(1e-5, 1e-2 * scatter) * gaps, np.maximum(blind, np.finfo(float).tiny))


def _steps_needed(values: Array, rest: Array | float, excess: Array) -> int:
    """The degree of a Chebyshev polynomial that damps the rest of the spectrum by exp(excess)."""
    rates = np.arccosh(np.maximum(2 * values / np.maximum(rest, 1e-16 * values.max()) - 1, 1 + 1e-9))
    return math.ceil((excess / rates).max())


def _lanczos(data: Data, weights: Array, vectors: Array, combinations: Array, steps: int) -> None:
    """Explore on from some Ritz vectors, whose combinations of columns the axes already span.

    Rounding errors here can cost steps, but not accuracy.
    """
    recent = [vectors]
    for _ in range(steps):
        products = inner(combinations, data.rows[..., : combinations.shape[-1]])
        for block in recent:
            overlap = products[..., : block.shape[-1]]
            overlap[:] = project_out(overlap, block)
        current = orthonormal(products)
        combinations = current @ data.rows * weights[data.groups]
        data.reveal(data.outside(combinations))
        recent = [vectors, *recent[1:][-1:], current]


def _check_spread(values: Array) -> None:
    if np.any(values[:, -1] * MAX_SPREAD <= values[:, 0]):
        raise ValueError(
            f"the smallest simulated eigenvalue is zero or over {MAX_SPREAD:.0e} times below the largest, "
            "so rounding would decide its component: simulate the strong and the weak components separately"
        )

"""The distributions of the scores and the noise. Each has mean 0 and variance 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from wpca_sym._support.scalars import describe
from wpca_sym.simulation.blocks import Array

Shape = tuple[int, ...]
Sampler = Callable[[np.random.Generator, Shape], Array]
Distribution: TypeAlias = str | Sampler
"""One of `DISTRIBUTIONS`, a `StudentT`, or a function of (rng, shape) with mean 0 and variance 1."""

_PROBE_SHAPE = (128, 256)


def stream(seed: int, place: int) -> np.random.Generator:
    """Independent random numbers for each place in a run, from NumPy's fastest generator."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=(place,))))


def gaussian(rng: np.random.Generator, shape: Shape) -> Array:
    return rng.standard_normal(shape)


def complex_gaussian(rng: np.random.Generator, shape: Shape) -> Array:
    return rng.normal(0, math.sqrt(0.5), (*shape[:-1], 2 * shape[-1])).view(np.complex128)


def rademacher(rng: np.random.Generator, shape: Shape) -> Array:
    size = math.prod(shape)
    words = rng.bit_generator.random_raw(size // 64 + 1)
    signs = np.unpackbits(words.view(np.uint8), count=size).view(np.int8)
    signs += signs
    signs -= 1
    return signs.reshape(shape)


def uniform(rng: np.random.Generator, shape: Shape) -> Array:
    return rng.uniform(-math.sqrt(3), math.sqrt(3), shape)


@dataclass(frozen=True)
class StudentT:
    """Student's t distribution, scaled to variance 1. The theory needs more than 4 degrees of freedom.

    >>> StudentT(8)(np.random.default_rng(0), (100_000,)).var().round(1).item()
    1.0
    """

    degrees_of_freedom: float = 5

    def __post_init__(self) -> None:
        if not 2 < self.degrees_of_freedom < math.inf:
            raise ValueError(
                f"degrees_of_freedom must be finite and above 2, for the variance to exist, "
                f"not {describe(self.degrees_of_freedom)}"
            )

    def __call__(self, rng: np.random.Generator, shape: Shape) -> Array:
        return rng.standard_t(self.degrees_of_freedom, shape) * math.sqrt(1 - 2 / self.degrees_of_freedom)


_SAMPLERS: dict[str, Sampler] = {
    "gaussian": gaussian,
    "complex_gaussian": complex_gaussian,
    "rademacher": rademacher,
    "uniform": uniform,
    "student_t": StudentT(),
}
DISTRIBUTIONS = tuple(_SAMPLERS)
"""The names that `distribution` takes."""
LIGHT_TAILED = (rademacher, uniform)
"""Symmetric, and with no moment above a Gaussian's."""


def read_distribution(distribution: Distribution) -> Sampler:
    if isinstance(distribution, StudentT):
        return distribution
    if callable(distribution):
        checked = partial(_checked_draw, distribution)
        _probe(checked)
        return checked
    if not isinstance(distribution, str) or distribution not in _SAMPLERS:
        raise ValueError(
            f"distribution: {describe(distribution)} is not known; "
            f"use {', '.join(DISTRIBUTIONS)}, or a function of (rng, shape)"
        )
    return _SAMPLERS[distribution]


def _checked_draw(sampler: Sampler, rng: np.random.Generator, shape: Shape) -> Array:
    values = np.asarray(sampler(rng, shape))
    if values.shape != shape or values.dtype.kind not in "iufc" or not np.isfinite(values).all():
        raise ValueError(
            f"distribution: asked for finite numbers of shape {shape}, the function gave {describe(values)}"
        )
    return values


def _probe(sampler: Sampler) -> None:
    """Catch a user's function that would give wrong results, or results that no seed repeats."""
    try:
        values, again, other = (sampler(stream(seed, 0), _PROBE_SHAPE) for seed in (0, 0, 1))
    except TypeError as error:
        raise TypeError(
            f"distribution must be a function of (rng, shape), but that call failed: {error}"
        ) from error
    _check_moments(values)
    if not np.array_equal(values, again) or np.array_equal(values, other):
        raise ValueError(
            "distribution: the function must take its random numbers from its rng argument, "
            "so that trials are independent and a seed repeats them"
        )


def _check_moments(values: Array) -> None:
    """The margin for the variance allows for heavy tails."""
    squares = np.abs(values * 1.0) ** 2
    mean, error = values.mean(), 8 / math.sqrt(values.size)
    if abs(mean) > error * math.sqrt(squares.mean()) or abs(squares.mean() - 1) > 0.2 + error * squares.std():
        raise ValueError(
            "distribution: the function must draw with mean 0 and variance 1, "
            f"but its draws have mean {mean:.2g} and variance {values.var():.2g}"
        )

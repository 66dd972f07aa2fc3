"""The formulas of the noise spectrum, which every number type can run.

An eigenvalue z belongs to the root x of x C(x) = c z in the upper half plane, or to its limit from there.
Only the groups with a positive pole a count, and each has the size c p, its samples per dimension.

This is the equation of Marčenko and Pastur, in x = −c/m for the Stieltjes transform m. The slope of x C(x) is
A(x), so the edges of the bulk are the values at the real roots of A.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym import formulas
from wpca_sym.formulas import Number


def terms_of(sizes: Iterable[Number], poles: Iterable[Number]) -> list[formulas.Term]:
    """The terms of A and C."""
    return [formulas.term(1, size, pole, 0, 1) for size, pole in zip(sizes, poles, strict=True)]


def stieltjes(root: Number, samples_per_dimension: Any) -> Any:
    """The mean of 1/(eigenvalue − z). Just above the real line its imaginary part is π times the density."""
    return -samples_per_dimension / root


def distribution(angle: Number, added_angles: Number, imaginary_C: Number, pi: Number) -> Any:
    """The share of eigenvalues up to z, from arg x, from Σ c p (arg(x − a) − arg x) and from Im C(x)."""
    return 1 - (angle + added_angles + imaginary_C) / pi


def cumulants(sizes: ArrayLike, poles: ArrayLike, unit: Any, count: int) -> list[Any]:
    """The first free cumulants κⱼ = Σ c p (unit × a)ʲ, where an eigenvalue is unit × x C(x)."""
    scaled = np.asarray(poles) * unit
    return [np.sum(sizes * scaled**j, initial=0 * unit) for j in range(1, count + 1)]


def variance(sizes: ArrayLike, poles: ArrayLike, unit: Any) -> Any:
    """κ₂. The second moment less the squared mean would cancel in a narrow bulk."""
    return cumulants(sizes, poles, unit, 2)[1]


def moment(cumulants: Sequence[Any]) -> Any:
    """The n-th moment from the first n free cumulants: (n + 1) times it is [tⁿ] (1 + Σ κⱼ tʲ)ⁿ⁺¹."""
    order = len(cumulants)
    coefficients: list[Any] = [1]
    for k in range(1, order + 1):
        # Miller's recurrence for the power of a series. Every term is positive.
        terms = (((order + 2) * j - k) * cumulants[j - 1] * coefficients[k - j] for j in range(1, k + 1))
        coefficients.append(sum(terms) / k)
    return coefficients[-1] / (order + 1) if order else 1

"""The formulas of the noise spectrum, which every number type can run.

An eigenvalue z belongs to the root x of x C(x) = c z in the upper half plane, or to its limit from there.
Only the groups with a positive pole a count, and each has the size c p, its samples per dimension.
"""

from collections.abc import Sequence
from typing import Any

from wpca_sym.formulas import Number


def stieltjes(root: Number, samples_per_dimension: Any) -> Any:
    """The mean of 1/(eigenvalue − z). Just above the real line its imaginary part is π times the density."""
    return -samples_per_dimension / root


def distribution(angle: Number, added_angles: Number, imaginary_C: Number, pi: Any) -> Any:
    """The share of eigenvalues up to z, from arg x, from Σ c p (arg(x − a) − arg x) and from Im C(x)."""
    return 1 - (angle + added_angles + imaginary_C) / pi


def cumulant_term(size: Number, pole: Any, samples_per_dimension: Any, order: int) -> Any:
    """One group's part in a free cumulant."""
    return size * (pole / samples_per_dimension) ** order


def moment(cumulants: Sequence[Any]) -> Any:
    """The n-th moment from the first n free cumulants: (n + 1) times it is [tⁿ] (1 + Σ κⱼ tʲ)ⁿ⁺¹."""
    order = len(cumulants)
    coefficients: list[Any] = [1]
    for k in range(1, order + 1):
        # Miller's recurrence for the power of a series. Every term is positive.
        terms = (((order + 2) * j - k) * cumulants[j - 1] * coefficients[k - j] for j in range(1, k + 1))
        coefficients.append(sum(terms) / k)
    return coefficients[-1] / (order + 1) if order else 1

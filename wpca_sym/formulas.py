"""The theory's formulas, using only + − * /, so that every number type can run them.

A, B and C depend on x only through its distances x − a from the poles a = weight × noise variance.
They take those distances, because in floats x itself often rounds onto the largest pole.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Term(NamedTuple):
    """One group's part in A, B and C."""

    pole: Any
    edge_mass: Any
    """c p a², over the squared distance in A."""
    signal_mass: Any
    """c λ p w, over the distance in B."""
    noise_mass: Any
    """c p a, over the distance in C."""


def term(
    samples_per_dimension: Any, proportion: Any, noise_variance: Any, signal_variance: Any, weight: Any
) -> Term:
    pole = weight * noise_variance
    samples = samples_per_dimension * proportion
    noise_mass = samples * pole
    return Term(pole, noise_mass * pole, samples * weight * signal_variance, noise_mass)


def A(terms: Iterable[Term], distances: Iterable[Any]) -> Any:
    return 1 - sum(t.edge_mass / (d * d) for t, d in zip(terms, distances, strict=True))


def B(terms: Iterable[Term], distances: Iterable[Any]) -> Any:
    return 1 - sum(t.signal_mass / d for t, d in zip(terms, distances, strict=True))


def B_slope(terms: Iterable[Term], distances: Iterable[Any]) -> Any:
    return sum(t.signal_mass / (d * d) for t, d in zip(terms, distances, strict=True))


def C(terms: Iterable[Term], distances: Iterable[Any]) -> Any:
    return 1 + sum(t.noise_mass / d for t, d in zip(terms, distances, strict=True))


def component_recovery(A_at_beta: Any, beta: Any, B_slope_at_beta: Any) -> Any:
    """The squared cosine between the true and the estimated component, above the threshold."""
    return A_at_beta / (beta * B_slope_at_beta)


def score_recovery(A_at_beta: Any, total_signal_mass: Any, C_at_beta: Any, B_slope_at_beta: Any) -> Any:
    """The same for the scores. The signal masses add up to c λ W."""
    return A_at_beta / (total_signal_mass * B_slope_at_beta * C_at_beta)


def eigenvalue(root: Any, C_at_root: Any, samples_per_dimension: Any) -> Any:
    """The component's eigenvalue at max(α, β), and the edge of the noise bulk at α."""
    return root * C_at_root / samples_per_dimension


def critical_signal_variance(unit_signal_terms: Iterable[Term], distances_from_alpha: Iterable[Any]) -> Any:
    """The λ at which B(α) = 0, from the terms for λ = 1."""
    return 1 / sum(t.signal_mass / d for t, d in zip(unit_signal_terms, distances_from_alpha, strict=True))


def sample_value(noise_to_signal: Any, recovery: Any) -> Any:
    """Under optimal weights, the recovery is the R at which Σ c p × this value is 1. The ratio is v/λ.

    At R = 0 this gives the optimal weights' own threshold, c λ² Σ p/v² = 1.
    """
    return (1 - recovery) / (noise_to_signal * (noise_to_signal + recovery))


def inverse_variance_weight(noise_variance: Any, reference_variance: Any) -> Any:
    """1/v, relative to a group with the reference variance."""
    return reference_variance / noise_variance


def optimal_weight(noise_variance: Any, reference_variance: Any, signal_variance: Any) -> Any:
    """1/(v (λ + v)), relative to a group with the reference variance.

    It is a product of ratios because v (λ + v) overflows a float from v = 1e155.
    """
    return (reference_variance / noise_variance) * (
        (signal_variance + reference_variance) / (signal_variance + noise_variance)
    )

"""The theory's formulas, using only + − * /, so that every number type can run them.

With c samples per dimension, the signal variance λ, and groups of proportion p, noise variance v and weight
w, each group has a pole a = w v, and

    A(x) = 1 − Σ c p a²/(x − a)²,    B(x) = 1 − Σ c λ p w/(x − a),    C(x) = 1 + Σ c p a/(x − a).

α and β are the largest real roots of A and B. The component is recovered if β > α, that is, if A(β) > 0.

The sums take the distances x − a, because in floats x itself often rounds onto the largest pole.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol


class Number(Protocol):
    """Anything with + − * /: a float, an array, a fraction, a ball, a SymPy expression or a series."""

    def __add__(self, other: Any, /) -> Any: ...
    def __sub__(self, other: Any, /) -> Any: ...
    def __rsub__(self, other: Any, /) -> Any: ...
    def __mul__(self, other: Any, /) -> Any: ...
    def __truediv__(self, other: Any, /) -> Any: ...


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
    samples_per_dimension: Number,
    proportion: Number,
    noise_variance: Number,
    signal_variance: Number,
    weight: Number,
) -> Term:
    pole = weight * noise_variance
    samples = samples_per_dimension * proportion
    noise_mass = samples * pole
    return Term(pole, noise_mass * pole, samples * weight * signal_variance, noise_mass)


def A(terms: Iterable[Term], distances: Iterable[Number]) -> Any:
    return 1 - sum(t.edge_mass / (d * d) for t, d in zip(terms, distances, strict=True))


def B(terms: Iterable[Term], distances: Iterable[Number]) -> Any:
    return 1 - sum(t.signal_mass / d for t, d in zip(terms, distances, strict=True))


def B_slope(terms: Iterable[Term], distances: Iterable[Number]) -> Any:
    return sum(t.signal_mass / (d * d) for t, d in zip(terms, distances, strict=True))


def C(terms: Iterable[Term], distances: Iterable[Number]) -> Any:
    return 1 + sum(t.noise_mass / d for t, d in zip(terms, distances, strict=True))


class Point:
    """A, B and C at one x. Each is worked out when it is first read, unless it has been set."""

    A: Any
    B: Any
    B_slope: Any
    C: Any
    total_signal_mass: Any

    def __init__(
        self,
        x: Number,
        terms: Sequence[Term],
        samples_per_dimension: Number,
        distances: Sequence[Number] | None = None,
    ) -> None:
        self.x, self.terms, self.samples_per_dimension = x, terms, samples_per_dimension
        self.distances = [x - term.pole for term in terms] if distances is None else distances

    def __getattr__(self, name: str) -> Any:
        if name not in _SUMS:
            raise AttributeError(name)
        return self.__dict__.setdefault(name, _SUMS[name](self.terms, self.distances))


_SUMS = {
    "A": A,
    "B": B,
    "B_slope": B_slope,
    "C": C,
    "total_signal_mass": lambda terms, _: sum(term.signal_mass for term in terms),
}


def component_recovery(A_at_beta: Number, beta: Number, B_slope_at_beta: Number) -> Any:
    """The squared cosine between the true and the estimated component, above the threshold."""
    return A_at_beta / (beta * B_slope_at_beta)


def score_recovery(
    A_at_beta: Number, total_signal_mass: Number, C_at_beta: Number, B_slope_at_beta: Number
) -> Any:
    """The same for the scores. The signal masses add up to c λ W."""
    return A_at_beta / (total_signal_mass * B_slope_at_beta * C_at_beta)


def eigenvalue(root: Number, C_at_root: Number, samples_per_dimension: Number) -> Any:
    """The component's eigenvalue at max(α, β), and the edge of the noise bulk at α."""
    return root * C_at_root / samples_per_dimension


def critical_signal_variance(
    unit_signal_terms: Iterable[Term], distances_from_alpha: Iterable[Number]
) -> Any:
    """The λ at which B(α) = 0, from the terms for λ = 1."""
    return 1 / sum(t.signal_mass / d for t, d in zip(unit_signal_terms, distances_from_alpha, strict=True))


def sample_value(noise_to_signal: Number, recovery: Number) -> Any:
    """Under optimal weights, the recovery is the R at which Σ c p × this value is 1. The ratio is v/λ.

    At R = 0 this gives the optimal weights' own threshold, c λ² Σ p/v² = 1.
    """
    return (1 - recovery) / (noise_to_signal * (noise_to_signal + recovery))


def inverse_variance_weight(noise_variance: Number, reference_variance: Number) -> Any:
    """1/v, relative to a group with the reference variance."""
    return reference_variance / noise_variance


def optimal_weight(noise_variance: Number, reference_variance: Number, signal_variance: Number) -> Any:
    """1/(v (λ + v)), relative to a group with the reference variance.

    It is a product of ratios because v (λ + v) overflows a float from v = 1e155.
    """
    return (reference_variance / noise_variance) * (
        (signal_variance + reference_variance) / (signal_variance + noise_variance)
    )


def column_term(proportion: Number, factor: Number, share: Number) -> Term:
    """A group of columns has the pole s, and the masses q s², e and q s where a group of samples has its own.

    Its noise variances are those of the samples times s, and it holds the share e of the component.
    """
    return Term(factor, proportion * factor * factor, share, proportion * factor)


class Side:
    """The sums over the groups of samples at x, or over those of columns at y.

    The fields of `terms` and the distances from their poles are arrays, with the groups along the last axis.
    """

    def __init__(self, root: Any, terms: Term, distances: Any) -> None:
        self.root, self.terms, self.distances = root, terms, distances

    @cached_property
    def noise(self) -> Any:
        return (self.terms.noise_mass / self.distances).sum(-1)

    @cached_property
    def edge(self) -> Any:
        return (self.terms.edge_mass / (self.distances * self.distances)).sum(-1)

    @cached_property
    def signal(self) -> Any:
        return (self.terms.signal_mass / self.distances).sum(-1)

    @property
    def signal_elasticity(self) -> Any:
        """Minus the derivative of log `signal` by log `root`."""
        slope = (self.terms.signal_mass / (self.distances * self.distances)).sum(-1)
        return self.root * slope / self.signal


class UnevenPoint(NamedTuple):
    """The theory for noise that differs by column, at an x and a y with

        T = Σ c p a/(x − a) = Σ q s/(y − s).

    Write P = Σ c p a²/(x − a)² and Q = Σ q s²/(y − s)². Then the eigenvalue that x stands for is z = x y T/c,

        A = T² − P Q,    B = 1 − [Σ c λ p w/(x − a)] [Σ e/(y − s)]/T,

    α is the largest root of A, and β the root of B above it. The recovery is c [Σ e/(y − s)] z′/(β T B′).
    Those derivatives follow from x T′ = −(T + P) and x y′/y = (T + P)/(T + Q).
    """

    groups: Side
    columns: Side
    samples_per_dimension: Any

    @property
    def edge_ratio(self) -> Any:
        """P Q/T², which falls as x rises."""
        return (self.groups.edge / self.columns.noise) * (self.columns.edge / self.columns.noise)

    @property
    def signal_ratio(self) -> Any:
        """1 − B."""
        return self.groups.signal * (self.columns.signal / self.columns.noise)

    @property
    def A(self) -> Any:
        return self.columns.noise * self.columns.noise * (1 - self.edge_ratio)

    @property
    def B(self) -> Any:
        return 1 - self.signal_ratio

    @property
    def eigenvalue(self) -> Any:
        return self.groups.root * (self.columns.root * self.columns.noise) / self.samples_per_dimension

    @property
    def recovery(self) -> Any:
        """At β. There c z′ = y A/(T + Q), and β B′ is the `slope` below."""
        groups, columns = self.groups, self.columns
        T, P, Q = columns.noise, groups.edge, columns.edge
        slope = groups.signal_elasticity + (T + P) * (columns.signal_elasticity / (T + Q) - 1 / T)
        return columns.signal * columns.root * (1 - self.edge_ratio) * (T / (T + Q)) / slope


def unwhitened_recovery(whitened_recovery: Any, distortion: Number) -> Any:
    """The recovery once whitened columns are scaled back, which magnifies the error by (Σ e/s)(Σ q s)."""
    return whitened_recovery / (whitened_recovery + (1 - whitened_recovery) * distortion)

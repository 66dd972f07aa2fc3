"""The terms of order 1/n for Gaussian data, using only + − * /, so that every number type can run them.

Each group enters through two pure numbers, its signal q = λ w/(β − a) and its noise b = a/(β − a). In their
sums nothing large cancels, however faint the noise. derivations/12_finite_size.py derives these forms.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from wpca_sym import formulas


class FirstOrder(NamedTuple):
    """One component above the threshold. Each variance is d times that of real data, or 2 d times complex."""

    A: Any
    steepness: Any
    """β A′(β)/(2 A(β)), which grows without bound towards the threshold."""
    root_variance: Any
    """That of the sample's own β, over β²."""
    recovery: Any
    recovery_variance: Any
    eigenvalue: Any
    """In units of β/c, in which its variance is A² times that of the root."""
    signal_leak: Any
    noise_leak: Any

    def leak(self, signal_variance: Any, other_signal_variance: Any) -> Any:
        """d times the mean squared overlap with another true component."""
        closeness = signal_variance / (signal_variance - other_signal_variance)
        drive = self.signal_leak * other_signal_variance / signal_variance + self.noise_leak
        return drive * closeness * closeness


class Figures(NamedTuple):
    """One component at one size."""

    recovery: Any
    recovery_variance: Any
    eigenvalue: Any
    eigenvalue_variance: Any
    leaks: list[Any]


def expand(moment: Callable[[int, int], Any]) -> FirstOrder:
    """From moment(i, j) = c Σ p qⁱ bʲ, for i up to 2 and j up to 4."""
    # With t = q + b, these are c Σ p times q b, b², t b and t², each times 1, b and b².
    qb, bb = [moment(1, 1 + j) for j in range(3)], [moment(0, 2 + j) for j in range(3)]
    tb = [qb[j] + bb[j] for j in range(3)]
    tt = [moment(2, j) + qb[j] + tb[j] for j in range(3)]
    A, slope = 1 - bb[0], 1 + qb[0]  # the slope is β B′(β)
    recovery = formulas.component_recovery(A, 1, slope)

    # An error in B moves β, and so A and B′. Its slope moves B′ alone.
    steepness = (bb[0] + bb[1]) / A
    gain = 2 * (steepness + (qb[0] + qb[1]) / slope)
    direct = gain * gain * tt[0] - 2 * gain * tt[1] + tt[2]
    drift = tb[0] * (gain - 1 - steepness) - 2 * tb[1]
    curvature = (bb[0] + 2 * bb[1] + bb[2]) / A + steepness * steepness
    echo = (drift * drift + 2 * (tb[0] * tb[2] - tb[1] * tb[1]) + tb[0] * tb[0] * curvature) / A
    return FirstOrder(
        A=A,
        steepness=steepness,
        root_variance=2 * (tt[0] + tb[0] * tb[0] / A) / (slope * slope),
        recovery=recovery,
        recovery_variance=2 * (direct + echo) * recovery * recovery / (slope * slope),
        eigenvalue=1 + moment(0, 1),
        signal_leak=recovery * (moment(2, 0) + qb[0] * (1 + tb[0] / A)),
        noise_leak=tb[0] / slope,
    )


def at_size(
    expansion: FirstOrder, signal_variance: Any, others: Sequence[Any], dimension: Any, parts: int, unit: Any
) -> Figures:
    """Beside components with the `others` as variances. A complex number has two `parts`. `unit` is β/c."""
    leaks = [expansion.leak(signal_variance, other) / dimension for other in others]
    # Each leak is its mean times χ²/parts, with one degree of freedom for each part.
    variance = expansion.recovery_variance / dimension + 2 * sum(leak * leak for leak in leaks)
    spread = expansion.A * unit
    return Figures(
        recovery=expansion.recovery - sum(leaks),
        recovery_variance=variance / parts,
        eigenvalue=expansion.eigenvalue * unit,
        eigenvalue_variance=expansion.root_variance * spread * spread / (dimension * parts),
        leaks=leaks,
    )

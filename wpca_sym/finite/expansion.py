"""The terms of order 1/n for Gaussian data, using only + − * /, so that every number type can run them.

Each group enters through two pure numbers, its signal q = λ w/(β − a) and its noise b = a/(β − a). In their
sums nothing large cancels, however faint the noise. derivations/12_finite_size.py derives these forms.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from wpca_sym import formulas


class Expansion(NamedTuple):
    """One component above the threshold. Its variances are d times those of real data, or 2 d of complex."""

    A: Any
    recovery: Any
    recovery_variance: Any
    eigenvalue: Any
    """In units of β/c."""
    eigenvalue_variance: Any
    """In the square of that unit."""
    A_variance: Any
    """That of A at the sample's own β, relative to A². It tells how near the threshold is."""
    signal_leak: Any
    noise_leak: Any

    def leak(self, signal_variance: Any, other_signal_variance: Any) -> Any:
        """d times the mean squared overlap with another true component."""
        closeness = signal_variance / (signal_variance - other_signal_variance)
        drive = self.signal_leak * other_signal_variance / signal_variance + self.noise_leak
        return drive * closeness * closeness


def expand(moment: Callable[[int, int], Any]) -> Expansion:
    """From moment(i, j) = c Σ p qⁱ bʲ, for i up to 2 and j up to 4."""
    # With t = q + b, these are c Σ p times b², t b and t², each times 1, b and b².
    bb = [moment(0, 2 + j) for j in range(3)]
    tb = [moment(1, 1 + j) + bb[j] for j in range(3)]
    tt = [moment(2, j) + moment(1, 1 + j) + tb[j] for j in range(3)]
    A, slope = 1 - bb[0], 1 + moment(1, 1)  # the slope is β B′(β)
    recovery = formulas.component_recovery(A, 1, slope)

    # The noise moves β, which moves A and B′. It also tilts B, which moves B′ alone.
    root_variance = 2 * (tt[0] + tb[0] * tb[0] / A) / (slope * slope)
    steepness = (bb[0] + bb[1]) / A  # β A′/(2 A)
    gain = 2 * (steepness + (moment(1, 1) + moment(1, 2)) / slope)
    direct = gain * gain * tt[0] - 2 * gain * tt[1] + tt[2]
    drift = tb[0] * (gain - 1 - steepness) - 2 * tb[1]
    curvature = (bb[0] + 2 * bb[1] + bb[2]) / A + steepness * steepness
    echo = (drift * drift + 2 * (tb[0] * tb[2] - tb[1] * tb[1]) + tb[0] * tb[0] * curvature) / A
    return Expansion(
        A=A,
        recovery=recovery,
        recovery_variance=2 * (direct + echo) * recovery * recovery / (slope * slope),
        eigenvalue=formulas.eigenvalue(1, 1 + moment(0, 1), 1),
        eigenvalue_variance=A * A * root_variance,
        A_variance=4 * steepness * steepness * root_variance,
        signal_leak=recovery * (moment(2, 0) + moment(1, 1) * (1 + tb[0] / A)),
        noise_leak=tb[0] / slope,
    )


def variance_with_leaks(recovery_variance: Any, squared_leaks: Any, dimension: Any, parts: int) -> Any:
    """The variance of the recovery. Each leak is a χ² variable with one degree for each real part."""
    return (recovery_variance / dimension + 2 * squared_leaks) / parts

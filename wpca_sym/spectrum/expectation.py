"""The mean of a function of the eigenvalues: the atom at 0, plus one adaptive quadrature for each piece.

One quadrature over the whole support would miss narrow pieces. Within a piece, log z is linear in sin² θ.
That smooths the density's square roots at the edges, and spreads the nodes over all the piece's decades.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.integrate import quad

from wpca_sym.spectrum.in_floats import FloatLaw

Function = Callable[[float], float]

_TOLERANCE = 1e-10
_ROUNDING = 1e-14


def expect(law: FloatLaw, function: Function, lb: float, ub: float, **options: float) -> tuple[float, float]:
    """The integral of the function from lb to ub inclusive, and the share of the eigenvalues there."""
    total = share = 0.0
    if law.mass_at_zero and lb <= 0 <= ub:
        total, share = law.mass_at_zero * function(np.float64(0)), law.mass_at_zero
    for (low, high), mass in zip(law.edges.reshape(-1, 2), law.masses, strict=True):
        is_whole = lb <= low and high <= ub
        low, high = max(low, lb), min(high, ub)
        if not is_whole:
            if low >= high:
                continue
            mass = _integral(law, lambda z: 1.0, low, high, options)
        # Rounding blurs the density of a narrow piece but not its mass, so only the variation is integrated.
        level = function((low + high) / 2) if high < 2 * low else 0
        rounding = _ROUNDING * abs(mass * level)
        total += mass * level + _integral(law, function, low, high, options, level, rounding)
        share += mass
    return float(total), float(share)


def _integral(
    law: FloatLaw,
    function: Function,
    low: float,
    high: float,
    options: dict[str, float],
    level: float = 0,
    rounding: float = 0,
) -> float:
    """Of function − level, times the density. An error as small as `rounding` is accepted."""
    if low == high:
        return 0.0
    base = low or high  # a piece that starts at 0 is shifted
    span = math.log1p((high - low) / base)

    @cache
    def integrand(angle: float) -> float:
        rise = base * math.expm1(span * math.sin(angle) ** 2)
        z, slope = low + rise, (base + rise) * span * math.sin(2 * angle)
        return (function(z) - level) * (law.pdf(np.array([z]))[0] * slope)

    # The tolerance follows the integrand's size, whatever its units, and stays above the density's rounding.
    size = quad(lambda angle: abs(integrand(angle)), 0, math.pi / 2, limit=1, full_output=True)[0]
    tolerance = _TOLERANCE + 100 * math.ulp(high) / (high - low)
    defaults = {"epsabs": tolerance * size + rounding, "epsrel": _TOLERANCE, "limit": 200}
    return quad(integrand, 0, math.pi / 2, **(defaults | options))[0]

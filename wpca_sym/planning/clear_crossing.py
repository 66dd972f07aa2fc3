"""The usual case for one set, in which a crossing of the target is plainly the last one.

The function G of `crossings` is a positive multiple of P − N, where P = Σ m/d and N = Σ m k/d². Here m is
a signal mass for c = 1, d is the distance from its pole a to β, and k = a (v/λ + R)/(1 − R).
Right of a root, 1/P stays under its tangent, and N falls at least as fast as its term of largest d.
So no later root exists if that d is under 2 P/|P′|.
"""

from wpca_sym.scalars import as_exact

# Nearer to the largest pole, relatively, the rounding of the poles would cost digits.
_NEAREST = 1 / 64
_SAFE_RANGE = (1e-40, 1e40)


def clear_crossing(
    proportions: list[float], variances: list[float], weights: list[float], signal: float, recovery: float
) -> float | None:
    """The last c at which the recovery is R, or None if floats cannot vouch for it."""
    from scipy.optimize import brentq

    groups = [(p, v, w) for p, v, w in zip(proportions, variances, weights, strict=True) if p and w]
    numbers = [signal, *filter(None, [*proportions, *variances, *weights])]
    if recovery == 1 or not _SAFE_RANGE[0] < min(numbers) <= max(numbers) < _SAFE_RANGE[1]:
        return None
    top = max(w * v for _, v, w in groups)
    shortfall = float(1 - as_exact(recovery))  # as the decimal, so that a tie in whole samples stays one
    terms = [(signal * p * w, top - w * v, w * v * (v / signal + recovery) / shortfall) for p, v, w in groups]

    def surplus(t: float) -> float:
        return t * t * sum([m * (1 - k / (t + gap)) / (t + gap) for m, gap, k in terms])

    nearest = top * _NEAREST
    if top == 0 or surplus(nearest) >= 0:
        return None
    t, search = brentq(
        surplus, nearest, 2 * max(k for *_, k in terms), xtol=1e-300, full_output=True, disp=False
    )
    P = sum([m / (t + gap) for m, gap, _ in terms])
    slope = sum([m / (t + gap) ** 2 for m, gap, _ in terms])
    # The margin under 2 keeps the root well conditioned.
    is_last = t + max(gap for _, gap, _ in terms) < 1.9 * P / slope
    return 1 / P if search.converged and is_last else None

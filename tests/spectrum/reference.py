"""The noise spectrum by other routes than the package's, from which this imports nothing."""

from fractions import Fraction

import mpmath
import numpy as np
import sympy


def stieltjes(c, proportions, poles, z, digits=60):
    """From all the roots of Silverstein's equation z = −1/m + Σ p a/(1 + a m/c), at z or just above it."""
    m = sympy.Symbol("m")
    c, *numbers = (sympy.Rational(Fraction(str(number))) for number in (c, *proportions, *poles))
    groups = zip(numbers[: len(poles)], numbers[len(poles) :], strict=True)
    top, bottom = sympy.cancel(-1 / m + sum(p * a / (1 + a * m / c) for p, a in groups)).as_numer_denom()
    with mpmath.workdps(digits + 20):
        z = mpmath.mpc(str(z.real), str(z.imag))
        top, bottom = ([mpmath.mpf(x.p) / x.q for x in sympy.Poly(f, m).all_coeffs()] for f in (top, bottom))
        coefficients = [z * b - t for b, t in zip(bottom, [0] * (len(bottom) - len(top)) + top, strict=True)]
        return max(mpmath.polyroots(coefficients, maxsteps=500, extraprec=400), key=mpmath.im)


def drawn_eigenvalues(dimension, counts, poles, rng):
    data = rng.standard_normal((sum(counts), dimension)) * np.sqrt(np.repeat(poles, counts))[:, None]
    return np.linalg.eigvalsh(data.T @ data / sum(counts))

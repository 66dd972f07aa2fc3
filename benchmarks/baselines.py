"""What people write by hand today, done with care: valid brackets, tight tolerances and good seeds.

The functions take the keyword arguments of `wpca_sym.testing.check_implementation`.
"""

import math

import mpmath
import numpy as np
from scipy.optimize import brentq
from scipy.optimize.elementwise import find_root

_EPSILON = float(np.finfo(float).eps)


def with_brentq(*, samples_per_dimension, proportions, noise_variances, signal_variance, weights):
    """One set, on plain floats."""
    c, signal = samples_per_dimension, signal_variance
    groups = zip(proportions, noise_variances, weights, strict=True)
    groups = [(float(c * p), float(w), float(w * v)) for p, v, w in groups if p * w > 0]
    edge = [(n * a * a, a) for n, _, a in groups]
    masses = [(n * signal * w, a) for n, w, a in groups]
    top_samples, top_weight, top = max(groups, key=lambda group: group[2])
    total_mass = sum([m for m, _ in masses])

    def A(x):
        return 1 - sum([m / (x - a) ** 2 for m, a in edge])

    def B(x):
        return 1 - sum([m / (x - a) for m, a in masses])

    def root(function, least, most):
        return brentq(function, top + 0.999 * least, top + 1.001 * most, xtol=1e-300, rtol=4 * _EPSILON)

    alpha = root(A, top * math.sqrt(top_samples), math.sqrt(sum([m for m, _ in edge]))) if top else 0.0
    beta = root(B, top_samples * signal * top_weight, total_mass) if signal else top
    largest, above = max(alpha, beta), beta > alpha
    C = 1 + sum([n * a / (largest - a) for n, _, a in groups if a])
    ratio = A(beta) / sum([m / (beta - a) ** 2 for m, a in masses]) if above else 0.0
    return {
        "alpha": alpha,
        "beta": beta,
        "component_recovery": ratio / beta if above else 0.0,
        "score_recovery": ratio / (total_mass * C) if above else 0.0,
        "eigenvalue": largest * C / c,
    }


def with_find_root(*, samples_per_dimension, proportions, noise_variances, signal_variance, weights):
    """A batch, with groups along the last axis."""
    c, signal = np.asarray(samples_per_dimension), np.asarray(signal_variance)
    # find_root passes only elementwise arguments, so each group is one contiguous array.
    p, v, w = (np.ascontiguousarray(np.moveaxis(x, -1, 0)) for x in (proportions, noise_variances, weights))
    poles = np.where(p > 0, w * v, 0)
    edge, masses, top = c * p * poles**2, c * signal * p * w, poles.max(axis=0)
    groups = len(poles)

    def A(x, *columns):
        return 1 - sum(m / (x - a) ** 2 for m, a in zip(columns[:groups], columns[groups:], strict=True))

    def B(x, *columns):
        return 1 - sum(m / (x - a) for m, a in zip(columns[:groups], columns[groups:], strict=True))

    def root(function, numerators, reaches, most):
        bracket = (poles + 0.999 * reaches).max(axis=0), top + 1.001 * most
        return find_root(function, bracket, args=(*numerators, *poles)).x

    alpha = np.where(top > 0, root(A, edge, np.sqrt(edge), np.sqrt(edge.sum(axis=0))), 0)
    beta = np.where(signal > 0, root(B, masses, masses, masses.sum(axis=0)), top)
    largest, above = np.maximum(alpha, beta), beta > alpha
    C = 1 + (c * p * poles / (largest - poles)).sum(axis=0)
    ratio = np.where(above, A(beta, *edge, *poles) / (masses / (beta - poles) ** 2).sum(axis=0), 0)
    return {
        "alpha": alpha,
        "beta": beta,
        "component_recovery": ratio / beta,
        "score_recovery": np.where(above, ratio / (masses.sum(axis=0) * C), 0),
        "eigenvalue": largest * C / c,
    }


def with_findroot(*, digits, seeds, solver, **inputs):
    """Any number of digits, from Fractions and 16-digit seeds for α and β. Nothing is proven."""
    with mpmath.workdps(digits + 5):
        c, signal = (mpmath.mpmathify(inputs[name]) for name in ("samples_per_dimension", "signal_variance"))
        p, v, w = (
            map(mpmath.mpmathify, inputs[name]) for name in ("proportions", "noise_variances", "weights")
        )
        groups = [
            (c * share, weight, weight * variance) for share, variance, weight in zip(p, v, w, strict=True)
        ]
        edge = [(n * a * a, a) for n, _, a in groups]
        masses = [(n * signal * weight, a) for n, weight, a in groups]

        def total(terms, x, power):
            return mpmath.fsum([m / (x - a) ** power for m, a in terms])

        def root(terms, power, seed):
            start = (seed, seed * (1 + 1e-15)) if solver == "secant" else seed
            return mpmath.findroot(
                lambda x: 1 - total(terms, x, power),
                start,
                df=lambda x: power * total(terms, x, power + 1),
                solver=solver,
                verify=False,
                maxsteps=100,
            )

        alpha, beta = root(edge, 2, seeds[0]), root(masses, 1, seeds[1])
        largest = max(alpha, beta)
        C = 1 + total([(n * a, a) for n, _, a in groups], largest, 1)
        ratio = max(1 - total(edge, beta, 2), 0) / total(masses, beta, 2)
        return {
            "alpha": alpha,
            "beta": beta,
            "component_recovery": ratio / beta,
            "score_recovery": ratio / (mpmath.fsum(m for m, _ in masses) * C),
            "eigenvalue": largest * C / c,
        }

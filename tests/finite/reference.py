"""The finite-size formulas in their long form, and dense trials. Nothing here comes from the package."""

import mpmath
import numpy as np


def long_form(c, p, v, signal, w, other):
    """n times the variances of the eigenvalue and of the recovery for real data, and n times the leak."""
    with mpmath.workdps(80):
        c, signal, other = (mpmath.mpf(str(number)) for number in (c, signal, other))
        groups = [[mpmath.mpf(str(number)) for number in group] for group in zip(p, v, w, strict=True)]

        def total(term):
            return sum(p * term(v, w, v * w) for p, v, w in groups)

        def A(x, y):
            return 1 - c * total(lambda v, w, a: a * a / ((x - a) * (y - a)))

        def B(x):
            return 1 - c * signal * total(lambda v, w, a: w / (x - a))

        def C(x):
            return 1 + c * total(lambda v, w, a: a / (x - a))

        def K(x, y, second=signal):
            def cross(variance):
                return total(lambda v, w, a: w * (variance + v) * a / ((x - a) * (y - a)))

            direct = total(lambda v, w, a: w * w * (signal + v) * (second + v) / ((x - a) * (y - a)))
            return c * c * (direct + c * cross(signal) * cross(second) / A(x, y)) / (C(x) * C(y))

        def F_slope(x):
            return mpmath.diff(lambda x: 1 - B(x) / C(x), x)

        def g(x):
            return -A(x, x) / (x * C(x) * F_slope(x))

        low = max(v * w for _, v, w in groups)
        high = low + c * signal * total(lambda v, w, a: w)
        for _ in range(300):
            beta = (low + high) / 2
            low, high = (beta, high) if B(beta) < 0 else (low, beta)
        r, slope, at = g(beta), mpmath.diff(g, beta), (beta, beta)
        spread = (
            slope**2 * K(*at)
            + 2 * slope * r * mpmath.diff(K, at, (1, 0))
            + r * r * mpmath.diff(K, at, (1, 1))
        )
        return (
            2 * K(*at) * (A(*at) / (c * F_slope(beta))) ** 2,
            2 * spread / F_slope(beta) ** 2,
            r * C(beta) ** 2 * K(*at, other) / (1 - other / signal) ** 2,
        )


def dense_trials(dimension, counts, variances, signals, weights, trials, *, is_complex=False):
    """The recoveries and the eigenvalues of descending signal variances, from whole matrices."""
    rng = np.random.default_rng(1)
    scales = np.repeat(variances, counts)[:, None] + np.pad(signals, (0, dimension - len(signals)))
    scales = np.sqrt(scales * np.repeat(weights, counts)[:, None] / sum(counts))
    recoveries, eigenvalues = np.empty((2, trials, len(signals)))
    for trial in range(trials):
        data = rng.standard_normal(scales.shape)
        if is_complex:
            data = (data + 1j * rng.standard_normal(scales.shape)) / np.sqrt(2)
        values, vectors = np.linalg.eigh((data * scales).T @ (data * scales).conj())
        eigenvalues[trial] = values[::-1][: len(signals)]
        recoveries[trial] = abs(vectors[:, ::-1].diagonal()[: len(signals)]) ** 2
    return recoveries, eigenvalues

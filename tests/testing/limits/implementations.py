"""Float implementations as users write them: three sound ones, and one with a switch for each planted bug."""

import math

import numpy as np
from scipy.optimize import brentq


def by_bisection(*, samples_per_dimension, proportions, noise_variances, signal_variance, weights):
    """Plain Python that solves for x itself, down to neighbouring floats."""
    c, signal = samples_per_dimension, signal_variance
    columns = zip(proportions.tolist(), noise_variances.tolist(), weights.tolist(), strict=True)
    groups = [(p, w * v, w) for p, v, w in columns if p > 0 and w > 0]
    top = max(a for _, a, _ in groups)
    mass = c * signal * sum(p * w for p, _, w in groups)

    def A(x):
        return 1 - c * sum(p * (a / (x - a)) ** 2 for p, a, _ in groups)

    def B(x):
        return 1 - c * signal * sum(p * w / (x - a) for p, a, w in groups)

    def C(x):
        return 1 + c * sum(p * a / (x - a) for p, a, _ in groups)

    def root(function, high):
        low = top
        while low < (middle := (low + high) / 2) < high:
            low, high = (middle, high) if function(middle) < 0 else (low, middle)
        return high

    alpha, beta = root(A, top * (1 + 2 * math.sqrt(c))), root(B, top + 2 * mass)
    x = max(alpha, beta)
    result = {"alpha": alpha, "beta": beta, "eigenvalue": x * C(x) / c, "above_threshold": beta > alpha}
    if beta <= alpha:
        return {**result, "component_recovery": 0, "score_recovery": 0}
    slope = c * signal * sum(p * w / (x - a) ** 2 for p, a, w in groups)
    return {
        **result,
        "component_recovery": A(x) / (x * slope),
        "score_recovery": A(x) / (mass * C(x) * slope),
    }


def by_logarithm(*, samples_per_dimension, proportions, noise_variances, signal_variance, weights):
    """Brent's method on the logarithm of the distance from the pole, with the recovery in another form."""
    c, signal = samples_per_dimension, signal_variance
    if signal == 0:
        top = max((weights * noise_variances)[proportions > 0])
        return {"beta": top, "component_recovery": 0.0, "above_threshold": False}
    kept = proportions * weights > 0
    p, v, w = (array[kept][::-1] for array in (proportions / proportions.sum(), noise_variances, weights))
    masses = c * signal * p * w
    gaps = (max(w * v) - w * v) / masses.sum()
    shares = masses / masses.sum()
    t = math.exp(brentq(lambda s: math.log(sum(shares / (math.exp(s) + gaps))), -200, 1, xtol=1e-15))
    q = shares / (t + gaps)
    recovery = (1 - sum((v * q / signal) ** 2 / (c * p))) / (1 + sum(v * q**2 / (c * signal * p)))
    return {
        "beta": max(w * v) + t * masses.sum(),
        "component_recovery": max(recovery, 0),
        "above_threshold": recovery > 0,
    }


def by_distance(*, samples_per_dimension, proportions, noise_variances, signal_variance, weights, bug=""):
    """Brent's method on the distance from the largest pole. It is sound unless `bug` names one of `BUGS`."""
    c, p, v, signal, w = _misread(
        samples_per_dimension, proportions, noise_variances, signal_variance, weights, bug
    )
    kept = {
        "empty groups keep their pole": w > 0,
        "tiny groups dropped": (p > 1e-12) & (w > 0),
        "noise-free groups dropped": (p > 0) & (w > 0) & ((v > 0) | ~np.any(v)),
        "at most 32 groups": (p > 0) & (w > 0) & (np.arange(len(p)) < 32),
    }.get(bug, (p > 0) & (w > 0))
    p, v, w = p[kept], v[kept], w[kept]
    a = w * v
    if bug == "close poles merged":
        a = np.where(a > a.max() * (1 - 1e-6), a.max(), a)
    top = v.max() * w[v.argmax()] if bug == "top pole from the noisiest group" else a.max()
    gaps = top - a

    def distance(masses, power):
        if not masses.any():
            return 0.0
        low, high = masses[a.argmax()] ** (1 / power) / 2, 2 * masses.sum() ** (1 / power)
        low = max(low, 1e-12) if bug == "absolute offset from the pole" else low
        stop = {"absolute root tolerance": {}, "loose root tolerance": {"xtol": 1e-300, "rtol": 1e-7}}
        options = stop.get(bug, {"xtol": 1e-300})
        return brentq(lambda t: 1 - (masses / (t + gaps) ** power).sum(), low, high, maxiter=500, **options)

    masses = c * signal * p * w
    t_alpha, t_beta = distance(c * p * a * a, 2), distance(masses, 1)
    above = t_beta > t_alpha * (1 + 1e-8 if bug == "threshold with a margin" else 1)
    t = t_beta if above or (bug in ("no clip", "eigenvalue not clipped") and signal) else t_alpha
    d = t + gaps
    A, slope, C = 1 - c * (p * (a / d) ** 2).sum(), (masses / d**2).sum(), 1 + c * (p * a / d).sum()
    shown = above or (bug == "no clip" and signal)
    total = c * signal if bug == "score without the total weight" else masses.sum()
    result = {
        "alpha": top + t_alpha,
        "beta": top + t_beta,
        "component_recovery": A / ((top + t) * slope) if shown else 0.0,
        "score_recovery": A / (total * C * slope) if shown else 0.0,
        "eigenvalue": (top + t) * C / c,
        "above_threshold": above,
    }
    return result | _spoil(result, bug)


def _misread(c, p, v, signal, w, bug):
    return {
        "noise deviations": (c, p, v**2, signal, w),
        "signal deviation": (c, p, v, signal**2, w),
        "root of the noise": (c, p, np.sqrt(v), signal, w),
        "weights squared": (c, p, v, signal, w**2),
        "root of the weights": (c, p, v, signal, np.sqrt(w)),
        "the paper's notation": (c, p, v**2, signal**2, w**2),
        "weights ignored": (c, p, v, signal, np.ones_like(w)),
        "weights inverted": (c, p, v, signal, 1 / np.where(w > 0, w, np.inf)),
        "close variances merged": (
            c,
            p,
            np.full_like(v, v.mean()) if np.ptp(v) < 1e-6 * v[0] else v,
            signal,
            w,
        ),
        "equal variances lose their weights": (
            c,
            p,
            v,
            signal,
            w if np.ptp(v) or not v[0] else np.full_like(w, p @ w),
        ),
        "d/n": (1 / c, p, v, signal, w),
        "weights rescaled": (c, p, v, signal, w / (p @ w)),
        "weights sum to 1": (c, p, v, signal, w / w.sum()),
        "variances sorted alone": (c, p, np.sort(v), signal, w),
        "variance floor": (c, p, np.maximum(v, 1e-30), signal, w),
        "weight floor": (c, p, v, signal, w + 1e-15 * w.max()),
        "single-precision proportions": (c, p.astype(np.float32).astype(float), v, signal, w),
    }.get(bug, (c, p, v, signal, w))


def _spoil(result, bug):
    recovery = result["component_recovery"]
    return {
        "recovery off by 1e-8": {"component_recovery": recovery * (1 + 1e-8)},
        "small recoveries cut": {"component_recovery": recovery * (recovery > 1e-10)},
        "recovery capped": {"component_recovery": min(recovery, 1 - 1e-8)},
        "recovery floor": {"component_recovery": max(recovery, 1e-16)},
        "cosine": {name: abs(result[name]) ** 0.5 for name in ("component_recovery", "score_recovery")},
        "recoveries swapped": {"component_recovery": result["score_recovery"], "score_recovery": recovery},
        "flag from a margin": {"above_threshold": recovery > 1e-9},
        "single-precision results": {"eigenvalue": np.float32(min(result["eigenvalue"], 1e38))},
    }.get(bug, {})


DIAGNOSED_BUGS = {
    "noise deviations": ["noise_variances is squared"],
    "signal deviation": ["signal_variance is squared"],
    "root of the noise": ["standard deviations are used where noise_variances"],
    "weights squared": ["weights are squared"],
    "root of the weights": ["w where w^2 is meant"],
    "the paper's notation": [
        "noise_variances is squared",
        "signal_variance is squared",
        "weights are squared",
    ],
    "weights ignored": ["weights are ignored"],
    "weights inverted": ["weights are inverted"],
    "recoveries swapped": ["are swapped"],
    "d/n": ["taken for d/n"],
    "weights rescaled": ["rescaled to sum(p w) = 1"],
    "weights sum to 1": ["rescaled to a sum of 1"],
    "no clip": ["clip below the threshold is missing"],
    "eigenvalue not clipped": ["clip below the threshold is missing"],
    "cosine": ["given as a cosine"],
    "single-precision results": ["single-precision"],
}
OTHER_BUGS = [
    "empty groups keep their pole",
    "tiny groups dropped",
    "noise-free groups dropped",
    "at most 32 groups",
    "close poles merged",
    "close variances merged",
    "equal variances lose their weights",
    "top pole from the noisiest group",
    "absolute offset from the pole",
    "absolute root tolerance",
    "loose root tolerance",
    "threshold with a margin",
    "score without the total weight",
    "variances sorted alone",
    "variance floor",
    "weight floor",
    "single-precision proportions",
    "recovery off by 1e-8",
    "small recoveries cut",
    "recovery capped",
    "recovery floor",
    "flag from a margin",
]
BUGS = [*DIAGNOSED_BUGS, *OTHER_BUGS]


def _bisect(rising, low, high):
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return high


def in_own_type(*, samples_per_dimension, proportions, noise_variances, signal_variance, weights):
    """Every output, for given or named weights, with all arithmetic in the type of the arguments."""
    c, signal, kept = samples_per_dimension, signal_variance, proportions > 0
    p, v, zero = proportions[kept], noise_variances[kept], 0 * c
    if not isinstance(weights, str):
        w = weights[kept]
    else:
        if weights == "uniform":
            w = np.ones_like(v)
        elif weights == "cleanest" or not v.all():
            w = (v == v.min()).astype(v.dtype)
        else:
            w = 1 / v if weights == "inverse_variance" else 1 / (v * (signal + v))
        w = w / (p @ w)
    p, v, w = p[w > 0], v[w > 0], w[w > 0]
    a = w * v
    gaps, edge, masses = a.max() - a, c * p * a * a, c * signal * p * w
    t_alpha = _bisect(lambda t: 1 - (edge / (t + gaps) ** 2).sum(), zero, 2 * np.sqrt(edge.sum()))
    t_beta = _bisect(lambda t: 1 - (masses / (t + gaps)).sum(), zero, 2 * masses.sum())

    def eigenvalue(t):
        return (a.max() + t) * (1 + (c * p * a / (t + gaps)).sum()) / c if t else zero

    critical = 1 / (c * p * w / (t_alpha + gaps)).sum() if t_alpha else zero
    if isinstance(weights, str) and weights == "optimal" and t_alpha:
        critical = 1 / np.sqrt(c * (p / v**2).sum())
    above, d = t_beta > t_alpha, t_beta + gaps
    recovery = (1 - (edge / d**2).sum()) / ((a.max() + t_beta) * (masses / d**2).sum()) if above else zero
    return {
        "alpha": a.max() + t_alpha,
        "beta": a.max() + t_beta,
        "component_recovery": recovery,
        "eigenvalue": eigenvalue(max(t_alpha, t_beta)),
        "above_threshold": above,
        "critical_signal_variance": critical,
        "bulk_edge": eigenvalue(t_alpha),
    }


def optimal_recovery(*, samples_per_dimension, proportions, noise_variances, signal_variance):
    """The main theorem's equation, which needs neither weights nor the roots α and β."""
    c, signal = samples_per_dimension, signal_variance
    p, v = proportions[proportions > 0], noise_variances[proportions > 0]
    if signal == 0 or not v.all():
        return {"component_recovery": float(signal > 0)}

    def E(R):
        return 1 - c * signal**2 * (1 - R) * (p / (v * (v + R * signal))).sum()

    return {"component_recovery": _bisect(E, 0 * c, 1 + 0 * c) if E(0) < 0 else 0.0}

"""Monte Carlo scripts as users write them: two sound ones, of which one has a switch for each planted bug."""

import numpy as np


def by_svd(*, dimension, counts, noise_variances, signal_variance, weights, rng):
    """Samples in columns, a random component, and a loop over the groups."""
    u = rng.standard_normal(dimension)
    u /= np.linalg.norm(u)
    blocks = [
        np.sqrt(w) * np.outer(u, rng.normal(0, signal_variance**0.5, n))
        + rng.normal(0, np.sqrt(w * v), (dimension, n))
        for n, v, w in zip(counts, noise_variances, weights, strict=True)
    ]
    U, singular_values, _ = np.linalg.svd(np.hstack(blocks), full_matrices=False)
    return {"component_recovery": (U[:, 0] @ u) ** 2, "eigenvalue": singular_values[0] ** 2 / sum(counts)}


def by_covariance(*, dimension, counts, noise_variances, signal_variance, weights, rng, bug=""):
    d, n = dimension, counts.sum()
    if bug == "sizes swapped":
        d, counts = n, np.round(counts * d / n).astype(int)
        n = counts.sum()
    if bug == "own seed":
        rng = np.random.default_rng(0)
    v, w = np.repeat(noise_variances, counts), np.repeat(weights, counts)
    v = {"variance for deviation": v**2, "noise over d": v / d, "10% more noise": 1.1 * v}.get(bug, v)
    v = {"10% less noise": 0.9 * v, "half the noise": v / 2, "groups reversed": v[::-1]}.get(bug, v)
    w = {"weights squared": w**2, "root of the weights": w**0.5, "weights ignored": w**0}.get(bug, w)
    signal = {"signal squared": signal_variance**2, "twice the signal": 2 * signal_variance}.get(
        bug, signal_variance
    )
    scores = rng.normal(size=n)
    if bug == "scores normalised":
        scores /= np.sqrt(np.mean(scores**2))
    Y = rng.normal(size=(n, d)) * np.sqrt(v)[:, None]
    Y[:, 0] += np.sqrt(signal) * scores
    if bug == "centred":
        Y -= np.average(Y, axis=0, weights=w)
    divisor = {"divided by d": d, "divided by the weights": w.sum()}.get(bug, n)
    values, vectors = np.linalg.eigh(Y.T * w @ Y / divisor)
    return {
        "component_recovery": abs(vectors[0, -1]) ** (1 if bug == "cosine" else 2),
        "eigenvalue": values[-1],
    }


BUGS = {
    "variance for deviation": "noise scale is wrong: noise_variances is used as a standard deviation",
    "noise over d": "noise scale is wrong: its variance is divided by d",
    "10% more noise": r"noise scale is wrong: its variance is about 1\.(09|1|11) times",
    "10% less noise": r"noise scale is wrong: its variance is about 0\.(89|9|90)\d? times",
    "half the noise": r"noise scale is wrong: its variance is about 0\.(49|5|50)\d? times",
    "signal squared": "signal_variance is used as a standard deviation",
    "twice the signal": r"signal's variance is about (1\.9\d|2|2\.0\d) times",
    "sizes swapped": "d/n is used for n/d",
    "divided by d": "divided by d where n is meant",
    "divided by the weights": r"divided by sum\(w\)",
    "weights squared": "weights are squared",
    "root of the weights": r"w where w\^2 is meant",
    "weights ignored": "weights are ignored",
    "cosine": "given as a cosine",
    "own seed": "every trial gives the same result",
    "groups reversed": None,
    "scores normalised": None,
    "centred": None,
}

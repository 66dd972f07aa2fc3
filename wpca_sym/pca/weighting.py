"""Weightings as one float for each sample, summing to 1. `shares` says how much each row counts."""

from typing import Any

import numpy as np

from wpca_sym.pca.samples import Array
from wpca_sym.weights import INVERSE_VARIANCE, OPTIMAL, Weighting


def normalised(weights: Array) -> Array:
    weights = weights / weights.max()
    weights /= weights.sum()
    return weights


def sample_weights(weighting: Weighting, variances: Array, shares: Array, signal: Any = 0.0) -> Array:
    """The weights under a rule, with a row for each signal variance if there are several."""
    if weighting in (INVERSE_VARIANCE, OPTIMAL) and (least := variances.min()) > 0:
        weights = shares * weighting.formula(variances, least, np.asarray(signal)[..., None])
        if (totals := weights.sum(axis=-1, keepdims=True)).all():
            return np.divide(weights, totals, out=weights)
    return shares * weighting.in_floats(shares, variances, signal)


def optimal_weights(variances: Array, shares: Array, signal_variances: Array) -> Array:
    return sample_weights(OPTIMAL, variances, shares, signal_variances)


def likelihood_amplitudes(variances: Array, shares: Array, signal_variances: Array) -> Array:
    """The sum of λ/(v (λ + v)) over the samples for each λ, up to a common factor."""
    precisions = sample_weights(INVERSE_VARIANCE, variances, shares)
    return np.array([precisions @ (signal / (signal + variances)) for signal in signal_variances])


def in_few_steps(variances: Array, shares: Array, signal_variances: Array, steps: int) -> Array:
    """Give falling signal variances whose weights are nearly alike the middle one of them.

    Each weighting costs a covariance and its eigenvectors. The weights move from 1/v² to 1/v as the
    amplitude goes from 0 to 1, and recovery is flat around the optimum, so equal steps in it lose little.
    """
    amplitudes = likelihood_amplitudes(variances, shares, signal_variances)
    labels = np.minimum(amplitudes * steps, steps - 1).astype(int)
    _, firsts, owners, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return signal_variances[firsts + sizes // 2][owners]

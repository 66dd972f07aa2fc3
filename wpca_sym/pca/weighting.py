"""The named weightings as one float for each sample, summing to 1. `shares` says how much each row counts."""

import math

import numpy as np

from wpca_sym import formulas
from wpca_sym.pca.bulk import Design
from wpca_sym.pca.products import Array

_MAX_WEIGHTINGS = 16


def normalised(weights: Array) -> Array:
    weights = weights / weights.max()
    weights /= weights.sum()
    return weights


def cleanest_weights(variances: Array, shares: Array) -> Array:
    return normalised(shares * (variances == variances[shares > 0].min()))


def inverse_variance_weights(variances: Array, shares: Array) -> Array:
    least = variances.min()
    if least == 0:
        return cleanest_weights(variances, shares)
    return normalised(shares * formulas.inverse_variance_weight(variances, least))


def optimal_weights(variances: Array, shares: Array, signal_variances: Array) -> Array:
    """A row of weights for each signal variance."""
    least = variances.min()
    if least == 0:
        return np.tile(cleanest_weights(variances, shares), (len(signal_variances), 1))
    weights = np.empty((len(signal_variances), len(variances)))
    for row, signal in zip(weights, signal_variances, strict=True):
        np.multiply(shares, formulas.optimal_weight(variances, least, signal), out=row)
        row /= row.sum()
    return weights


def faintest_signal(design: Design, variances: Array) -> float:
    """The signal variance at which c λ² Σ p/v² = 1. No weights recover a weaker component."""
    least = variances.min()
    if least == 0:
        return 0.0
    return float(least * math.sqrt(design.dimension / (design.shares @ (least / variances) ** 2)))


def with_few_values(variances: Array, shares: Array, signal_variances: Array) -> Array:
    """Where there are many signal variances, give those whose weights are nearly alike their median.

    Each weighting costs a covariance and its eigenvectors. The weights move from 1/v² to 1/v as the
    amplitude goes from 0 to 1, and recovery is flat around the optimum, so equal steps in it lose little.
    """
    if len(set(signal_variances.tolist())) <= _MAX_WEIGHTINGS:
        return signal_variances
    amplitudes = likelihood_amplitudes(variances, shares, signal_variances)
    steps = np.minimum(amplitudes * _MAX_WEIGHTINGS, _MAX_WEIGHTINGS - 1).astype(int)
    medians = {step: np.median(signal_variances[steps == step]) for step in set(steps)}
    return np.array([medians[step] for step in steps])


def likelihood_amplitudes(variances: Array, shares: Array, signal_variances: Array) -> Array:
    """The sum of λ/(v (λ + v)) over the samples for each λ, up to a common factor."""
    precisions = inverse_variance_weights(variances, shares)
    return np.array([precisions @ (signal / (signal + variances)) for signal in signal_variances])

"""Noise that is correlated from each row to the next, as in a time series.

The noise is taken to be autoregressive, with the correlation ρᵏ between rows that are k apart. `Extent`
carries ρ into the theory. It is estimated by the mean cosine c₁ between the residuals of neighbouring rows.

Rows that are merely sorted, by group or by score, also resemble their neighbours, but no more than they
resemble the next but one. So c₁ counts only if it differs from the cosine c₂ at lag two by more than chance.

A weak correlation is left out. For n rows of d columns it moves the edge of the noise's eigenvalues by about
2ρ² √(d/n) of their mean, which has to exceed the Tracy-Widom scatter of the largest, d^(−1/6)/√n.
"""

import math
from dataclasses import replace

import numpy as np

from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import Eigenpairs
from wpca_sym.pca.noise.bulk import STANDARD_ERRORS, Bulk, Extent
from wpca_sym.pca.samples import Array, squared_norms

_PILOT_CELLS = 2**14  # they give ρ to within 0.01


def serial_correlation(residuals: Array) -> float:
    """ρ from the residuals of consecutive rows, which may have gaps, or 0 if the rows look independent."""
    if len(residuals) < 10:
        return 0.0
    seen = ~np.isnan(residuals)
    rows = np.where(seen, residuals, 0)
    rows /= np.sqrt(np.maximum(squared_norms(rows), 1e-300))[:, None]
    first, second = np.vecdot(rows[:-2], rows[1:-1]).real, np.vecdot(rows[:-2], rows[2:]).real
    # Two rows have only the cells that they share to agree on.
    overlap = np.count_nonzero(seen[1:] & seen[:-1]) / (np.count_nonzero(seen[1:]) or 1)
    correlation, decay = first.mean() / (overlap or 1), first - second
    is_decaying = abs(decay.mean()) > STANDARD_ERRORS * decay.std() / math.sqrt(len(decay))
    # A correlation under 0.1 widens the bulk by less than a hundredth.
    return float(np.clip(correlation, -0.99, 0.99)) if is_decaying and abs(correlation) > 0.1 else 0.0


def with_correlation(
    extent: Extent, covariance: WeightedCovariance, clear: Eigenpairs, variances: Array
) -> Extent:
    """The extent with the correlations of the noise and of the scores, or else the extent itself.

    `clear` has the eigenpairs that stand clear of independent noise. The later ones may be the slow part of
    correlated noise, so they are taken out only while they stand clear of the noise that they leave.
    """
    space = covariance.space
    columns = space.samples.shape[1]
    rows = max(_PILOT_CELLS // columns, min(64 * _PILOT_CELLS // columns, 48), 12)  # wide rows are costly
    pilot = space.samples.rows(np.flatnonzero(extent.shares == 1)[:rows])
    scores = pilot @ (clear.vectors * space.whitening).conj().T - clear.vectors.conj() @ covariance.mean
    some = slice(None, None, max(pilot.size // _PILOT_CELLS, 1))
    centred = pilot[:, some] * np.broadcast_to(space.whitening, columns)[some] - covariance.mean[some]

    def after(rank: int) -> float:
        estimate = serial_correlation(centred - scores[:, :rank] @ clear.vectors[:rank, some])
        # The mean and the components take some of it with them, and a cosine falls short in few dimensions.
        lost = (rank + 3) / extent.count + (1 - estimate**2) / (2 * max(extent.dimension - rank, 1))
        return float(np.clip(estimate * (1 + lost), -0.99, 0.99))

    # In wide data many components can take up all of the correlation, so it is also looked for after a few.
    ranks = {len(clear.values), min(len(clear.values), int(extent.count / 20))}
    if all(2 * after(rank) ** 2 < extent.dimension ** (-2 / 3) for rank in ranks):
        return extent
    for rank, value in enumerate([*clear.values, 0]):
        found = replace(extent, correlation=after(rank))
        bulk = Bulk(found, covariance.weights, variances)
        level = (covariance.total_variance - clear.values[:rank].sum()) / max(extent.dimension - rank, 1)
        if value * bulk.level <= level * bulk.limit:
            break
    if not found.correlation:
        return extent
    if not rank:
        return found
    # The leading score is signal and noise, so its correlation is a mean of theirs.
    mixed = np.vdot(scores[1:, 0], scores[:-1, 0]).real / np.vdot(scores[:, 0], scores[:, 0]).real
    noise_share = level / clear.values[0]
    of_signal = (mixed - noise_share * found.correlation) / (1 - noise_share)
    return replace(found, score_correlation=float(np.clip(of_signal, -0.99, 0.99)))

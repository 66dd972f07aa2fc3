"""Quiet rows that hold no signal, such as blank runs or an instrument with its shutter closed.

The model gives every row the same signal, so the signal-to-noise ratio of the scores falls as the noise
rises. Blanks reverse that, and weights that favour them lose the components. So the rows are cut in two by
their noise. The quiet part is blank if its ratio is under 1 on every component, and under a quarter of the
other part's.
"""

from typing import NamedTuple

import numpy as np

from wpca_sym.pca.eigen.frames import ROUGH, leading
from wpca_sym.pca.noise.bulk import STANDARD_ERRORS, Bulk
from wpca_sym.pca.noise.classes import CLASS_RATIO, ScoreClasses
from wpca_sym.pca.noise.model import NoiseModel
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.survey import spread_rows
from wpca_sym.pca.weighting import sample_weights
from wpca_sym.weights import INVERSE_VARIANCE, UNIFORM


class Blanks(NamedTuple):
    """The blank rows, and the median noise variance of the others.

    `are_apart` says that their mean differs from the others'. They may then be a tight cluster, which counts.
    """

    rows: Array
    usual_variance: float
    are_apart: bool


def find_blanks(model: NoiseModel) -> Blanks | None:
    classes = _held_out_classes(model)
    if classes is None or len(classes.counts) < 2:
        return None
    scatter = np.einsum("cii->ci", classes.moments).real - squared(classes.sums) / classes.counts[:, None]
    quiet_count, loud_count = _on_each_side(classes.counts[:, None])
    quiet, loud = _on_each_side(scatter / classes.noise[:, None])
    quiet, loud = quiet / quiet_count, loud / loud_count  # 1 + the ratio, for each cut and each component
    is_blank = quiet.max(axis=1) - 1 < np.minimum((loud.max(axis=1) - 1) / 4, 1)
    contrast = np.log(np.maximum(loud, 1) / np.maximum(quiet, 1)) / np.sqrt(2 / quiet_count + 2 / loud_count)
    z_scores = contrast.max(axis=1) * is_blank
    # A component that only equal weights show is half of the evidence already.
    if z_scores.max() < (STANDARD_ERRORS if model.rank else STANDARD_ERRORS / 2):
        return None

    cut = int(z_scores.argmax())
    others = ScoreClasses(*(field[cut + 1 :] for field in classes))
    quiet_mean = classes.sums[: cut + 1].sum(axis=0) / quiet_count[cut]
    offset = others.sums.sum(axis=0) / loud_count[cut] - quiet_mean
    error = scatter[: cut + 1].sum(axis=0) / quiet_count[cut] ** 2
    error += scatter[cut + 1 :].sum(axis=0) / loud_count[cut] ** 2
    are_apart = bool((squared(offset) > STANDARD_ERRORS**2 * error).any())
    boundary = np.sqrt(classes.variances[cut]) * np.sqrt(classes.variances[cut + 1])
    return Blanks(model.assumed < boundary, others.median(others.variances), are_apart)


def _held_out_classes(model: NoiseModel) -> ScoreClasses | None:
    """The scores on the clear components, without their inflation, or None if blanks could do no harm."""
    covariance, extent, variances = model.covariance, model.extent, model.assumed
    if not 0 < CLASS_RATIO * variances.min() < variances.max():
        return None
    if model.rank and _heaviest_rows_show_signal(model):
        return None
    # Many blanks can hide every component from weights that favour them.
    pairs = model.clear
    rule = INVERSE_VARIANCE if model.rank else UNIFORM
    weights = sample_weights(rule, variances, extent.shares)
    bulk = Bulk(extent, weights, model.observed, fixed_lengths=model.observed is not variances)
    if not model.rank:
        pairs = covariance.solve(leading(1, ROUGH, noise_limit=bulk.limit), weights[None])
        if pairs.values[0] <= bulk.limit:
            return None
    classes = model.score_classes(pairs.vectors)
    weights = sample_weights(rule, classes.variances, classes.counts)
    return classes.scaled(classes.outlook(extent, weights, bulk.signal_variances(pairs.values)).deflation.T)


def _heaviest_rows_show_signal(model: NoiseModel) -> bool:
    """A look at a few rows, drawn by their weights, which spares most fits a pass over X."""
    covariance, extent, space = model.covariance, model.extent, model.covariance.space
    rows = spread_rows(len(extent.shares), 25, covariance.weights)
    scores = (space.samples.rows(rows) * space.whitening - covariance.mean) @ model.pairs.vectors[0].conj()
    excess = extent.dimension * covariance.weights[rows] * model.assumed[rows] / model.pairs.values[0]
    # Differences between rows, unlike scores, do not see a mean of the blanks' own.
    steps = squared(np.diff(scores) * np.maximum(1 - excess[1:], 0)) / (
        model.assumed[rows[1:]] + model.assumed[rows[:-1]]
    )
    return bool(np.sort(steps)[len(steps) // 3] > 1)  # for noise alone it is about 0.2


def _on_each_side(values: Array) -> tuple[Array, Array]:
    """For each cut between neighbouring classes, the sums below it and above it."""
    return values.cumsum(axis=0)[:-1], values[::-1].cumsum(axis=0)[-2::-1]

"""The statistics of a fit, step by step. Everything here is in the survey's units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from wpca_sym.pca.components import Frame, detected, losses, optimal_frame, plain_frame
from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import FINE, ROUGH, Eigenpairs, leading, orthonormal
from wpca_sym.pca.eigen.space import Space
from wpca_sym.pca.gaps import Completion, GapSearch
from wpca_sym.pca.noise.bulk import Bulk, Extent
from wpca_sym.pca.noise.copies import independent_shares
from wpca_sym.pca.noise.dependence import cancelling_directions
from wpca_sym.pca.noise.model import SPARE, NoiseModel, NoiseSearch, given_noise, usable_variances
from wpca_sym.pca.recovery import Evidence
from wpca_sym.pca.samples import Array, Samples, squared
from wpca_sym.pca.survey import Survey
from wpca_sym.pca.theory import Noise
from wpca_sym.pca.weighting import normalised, sample_weights
from wpca_sym.weights import INVERSE_VARIANCE, OPTIMAL, UNIFORM, Given, Weighting

# The quantile of the variances that becomes their floor, if the median or total error loses more than this.
_RETREATS = ((0.5, 0.002, 0.1), (0.9, 0.002, 0.1), (1, 0.002, 0.1))
_STEPS = 5
_UNEVEN = "it differs between the columns, which were fitted as they stand"
_TRAILING = "its eigenvalues trail off with no level part"


class Settled(NamedTuple):
    """The noise, the complete samples that it describes, and the signals that stand clear of it."""

    model: NoiseModel
    space: Space
    found: Eigenpairs
    noise: Noise
    extent: Extent
    gaps: tuple[GapSearch, Completion] | None = None


@dataclass(frozen=True)
class Task:
    """A fit to make. `given` has a variance for each sample or cell, and `signals` for each component."""

    raw: Samples
    found: Survey
    count: int | None
    rule: Weighting
    climbs: bool
    given: Any
    labels: Array | None
    signals: Array | None
    center: bool
    predict: bool
    progress: Callable[[int, int], None]

    def run(self) -> tuple[Frame, Noise]:
        self.progress(1, _STEPS)
        if shortcut := self._read_off_plain_fit():
            return shortcut
        settled = self._settle(by_column=self.rule == OPTIMAL or self.count is None)
        self.progress(2, _STEPS)
        count = self.count or (len(settled.found.values) if settled.model.is_flat else settled.model.rank)
        # What passes for a column's noise may be signal that is wanted, unless the model explains the data.
        is_sound = self.rule == OPTIMAL and settled.model.is_credible and len(settled.found.values)
        if count and settled.noise.by_column.min() < 1 and not is_sound:
            settled = replace(self, count=count)._settle(by_column=False, start=settled)
            if not self.count and settled.model.is_flat:  # equal columns may need fewer components
                count = min(count, len(settled.found.values))
        self.progress(3, _STEPS)
        frame = self._optimal_frame(settled, count)
        self.progress(4, _STEPS)
        if self.rule != OPTIMAL:
            return self._with_plain_weights(frame, settled), settled.noise
        if count and self.given is None and not settled.gaps:
            return self._held_to_plain_pca(frame, settled)
        return frame, settled.noise

    def _optimal_frame(self, settled: Settled, count: int) -> Frame:
        model, space, found, noise, *_ = settled
        is_estimated = self.given is None or bool(settled.gaps)
        frame = optimal_frame(
            model,
            found,
            space,
            count,
            self.signals,
            is_estimated=is_estimated,
            climbs=self.climbs,
            predict=self.predict,
        )
        excess = np.maximum(noise.variances - noise.measured, 0)
        return frame._replace(amplified=float(frame.covariance.weights @ excess))

    def _held_to_plain_pca(self, frame: Frame, settled: Settled) -> tuple[Frame, Noise]:
        """Where the model is in doubt, trust clean samples less until the rest fit as well as without."""
        model, space, _, noise, *_ = settled
        count, shares = len(frame.vectors), model.extent.shares
        if model.is_credible and (model.column_noise is None or not self.predict):
            return frame, noise
        rival = plain_frame(space, np.full(len(shares), 1 / len(shares)), count, noise, ROUGH, predict=True)
        judged = count if count < min(model.extent.freedom, model.extent.dimension) else model.rank
        for quantile, *allowed in () if model.is_credible else _RETREATS:
            if np.less_equal(losses(frame, rival, judged), allowed).all():
                break
            trusted = np.maximum(model.trusted, np.quantile(model.trusted, quantile))
            extent = model.extent if quantile < 1 else replace(model.extent, shares=np.ones(len(shares)))
            weights = sample_weights(INVERSE_VARIANCE, trusted, extent.shares)
            covariance = WeightedCovariance(space, weights, count, trusted)
            limited = replace(model, covariance=covariance, extent=extent, trusted=trusted)
            frame, noise = (
                self._optimal_frame(settled._replace(model=limited), count),
                noise._replace(extent=extent, trusted=trusted),
            )
        return frame._replace(rival=rival.evidence), noise

    @property
    def _has_gaps(self) -> bool:
        return np.ndim(self.given) == 2 or bool(self.found.gaps.any())

    def _space(self) -> Space:
        return Space(self.found.samples, self.found.norms, self.center)

    def _extent(self, *, with_copies: bool) -> Extent:
        ones, is_complex = np.ones(self.raw.shape[0]), self.raw.dtype.kind == "c"
        shares, repeats = independent_shares(self.raw, self.found) if with_copies else (ones, None)
        if self.given is not None or self._has_gaps:
            return Extent(shares, self.found.dimension, self.center, is_complex, repeats)
        cancelling = cancelling_directions(self.found, self.count)
        dimension = self.found.dimension - len(cancelling)
        return Extent(
            shares, dimension, self.center, is_complex, repeats, cancelling if len(cancelling) else None
        )

    def _settle(self, *, by_column: bool, start: Settled | None = None) -> Settled:
        """Believe or estimate the noise, and count the components against it."""
        space, is_given, gaps = self._space(), self.given is not None, None
        extent = start.extent if start else self._extent(with_copies=not is_given)
        if self._has_gaps:
            filler = GapSearch(self.found, extent, self.given, self.labels, self.count)
            space, model, factors, measured, _ = completion = filler.run(by_column=by_column)
            columns, gaps = factors.columns / factors.columns.mean(), (filler, completion)
            measured = measured * factors.columns.mean()
        else:
            search = NoiseSearch(space, extent, self.labels, self.found.varying, self.count)
            if is_given:
                model = given_noise(
                    space, extent, space.samples.scaling.convert_variances(self.given), self.count
                )
            else:
                model = search.run(self.found.median, by_column=by_column)
            measured = model.variances
            columns = np.ones(space.samples.shape[1]) if model.column_noise is None else model.column_noise
        doubt = _TRAILING if not (model.is_flat or self.count) else _UNEVEN if start else ""
        noise = Noise(model.extent, measured, columns, model.variances, model.trusted, is_given, doubt)
        return Settled(model, space, detected(model, self.count), noise, extent, gaps)

    def _plain_weights(self, variances: Array, shares: Array) -> Array:
        if isinstance(self.rule, Given):
            return normalised(self.rule.values)
        if self.rule == UNIFORM:
            return np.full(len(shares), 1 / len(shares))
        is_named = self.rule.name != "function"
        return sample_weights(
            self.rule,
            variances if is_named else self.found.samples.scaling.restore_variances(variances),
            shares,
        )

    def _with_plain_weights(self, frame: Frame, settled: Settled) -> Frame:
        """The eigenvectors of one weighted covariance, with the signals and evidence of the optimal fit."""
        space, noise = settled.space, settled.noise
        variances, fractions, amplified = noise.trusted, np.ones(1), 0.0
        if settled.gaps:
            filler, completion = settled.gaps
            space, fractions = filler.filled(completion.factors), completion.fractions
            variances = np.where(
                fractions > 0, noise.measured * noise.trusted / noise.variances, noise.trusted
            )
        if not (weights := self._plain_weights(variances, noise.extent.shares) * fractions).any():
            raise ValueError("weights are zero for every sample that is not empty")
        weights = normalised(weights)
        if settled.gaps:
            amplified = float(weights @ np.maximum(noise.variances - noise.measured, 0))
        is_foreseen = settled.model.is_credible or bool(settled.gaps) or not self.predict
        plain = plain_frame(space, weights, len(frame.signals), noise, FINE, predict=not is_foreseen)
        return plain._replace(
            signals=frame.signals, evidence=frame.evidence, rival=plain.evidence, amplified=amplified
        )

    def _read_off_plain_fit(self) -> tuple[Frame, Noise] | None:
        """With weights that are known at the start, one solve is enough if it shows every component."""
        count, is_given = self.count, self.given is not None
        if count is None or self.rule == OPTIMAL or self._has_gaps:
            return None
        if not (is_given or self.rule == UNIFORM or isinstance(self.rule, Given)):
            return None
        space, extent = self._space(), self._extent(with_copies=False)
        if not is_given and (10 * count > extent.freedom or 2 * count > extent.dimension):
            return None  # too little is left to measure the noise by
        variances = trusted = space.samples.scaling.convert_variances(self.given) if is_given else np.empty(0)
        if is_given:
            trusted = usable_variances(space, extent, variances, count)
        weights = self._plain_weights(trusted, extent.shares)
        covariance = WeightedCovariance(space, weights, count)
        spare = min(SPARE, min(space.samples.shape) - count) * self.predict
        values, vectors = covariance.solve(leading(count, spare=spare))
        projection = None
        if not is_given:
            if not values[count - 1]:
                return None
            projection = space.project(covariance.mean, vectors[:count])
            if (weights * (1 / values[:count] @ squared(projection.scores))).max() > 0.5:
                return None  # a wild sample has made a component
            search = NoiseSearch(space, extent, self.labels, self.found.varying, count)
            variances = trusted = search.variances(projection, values[:count], weights, extent)[1]
        bulk = Bulk(extent, weights, variances)
        rank = int(np.count_nonzero(values > bulk.limit))
        if rank < count and self.rule != INVERSE_VARIANCE and self.signals is None:
            return None  # better weights may show the rest
        evidence = None
        if self.predict:
            if projection is None or rank != count:
                projection = space.project(covariance.mean, orthonormal(vectors[:rank]))
            evidence = Evidence(extent, trusted, projection, values[:rank], weights, None, np.eye(rank))
        signals = bulk.signal_variances(values[:count]) * (np.arange(count) < rank)
        frame = Frame(vectors[:count], signals, values[:count], covariance, evidence, covariance.mean)
        return frame, Noise(extent, variances, np.ones(len(covariance.mean)), variances, trusted, is_given)

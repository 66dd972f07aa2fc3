"""One batch of trials: draw the data, run weighted PCA, and measure it against the ground truth."""

from dataclasses import dataclass, field, replace

import numpy as np

from wpca_sym._support.quantiles import Distribution, draw_variances
from wpca_sym._support.threads import one_blas_thread
from wpca_sym.simulation.blocks import Array, inner
from wpca_sym.simulation.data import Data
from wpca_sym.simulation.dense import DenseData
from wpca_sym.simulation.design import Design, check_rank, float_weights
from wpca_sym.simulation.distributions import Sampler, complex_gaussian, gaussian, stream
from wpca_sym.simulation.formed import FormedData
from wpca_sym.simulation.revealed import RevealedData
from wpca_sym.simulation.solver import leading_eigenpairs
from wpca_sym.weights import Weighting


@dataclass(frozen=True)
class Experiment:
    """All that a worker needs. `weights` has shape (components, groups) or (sweep, components, groups)."""

    design: Design
    weights: Array
    sampler: Sampler
    seed: int
    rough: bool = field(default=False, kw_only=True)

    def run(self, trials: range) -> tuple[Array, int]:
        """The measurements, and how many numbers each trial had to hold.

        Along the last axis are the component recovery, the score recovery, the eigenvalue and the overlaps.
        """
        return self._measure(len(trials), stream(self.seed, trials.start))

    def _measure(self, trials: int, rng: np.random.Generator) -> tuple[Array, int]:
        measured = np.empty((trials, *self.weights.shape[:-1], 3 + self.design.components))
        known: dict[bytes, Array] = {}
        with one_blas_thread():
            data = self._draw(trials, rng)
            for index in np.ndindex(self.weights.shape[:-1]):
                key = self.weights[index].tobytes()
                if key not in known:
                    known[key] = measure(data, self.weights[index], self.rough)
                measured[:, *index] = known[key][:, index[-1]]
        return measured, data.entries

    def _draw(self, trials: int, rng: np.random.Generator) -> Data:
        if self.design.uneven:
            return FormedData(self.design, self.design.uneven, self.sampler, trials, rng)
        kind = RevealedData if self.sampler in (gaussian, complex_gaussian) else DenseData
        return kind(self.design, self.sampler, trials, rng)


@dataclass(frozen=True)
class RandomVariances(Experiment):
    """Each trial draws its own noise variances, and its weights follow them."""

    noise: Distribution
    weightings: list[Weighting]

    def run(self, trials: range) -> tuple[Array, int]:
        measured, entries = zip(*(self._trial(stream(self.seed, trial)) for trial in trials), strict=True)
        return np.concatenate(measured), max(entries)

    def _trial(self, rng: np.random.Generator) -> tuple[Array, int]:
        design = self.design.with_noise(draw_variances(self.noise, self.design.samples, rng))
        weights = float_weights(design, self.weightings)
        check_rank(design, weights)
        return replace(self, design=design, weights=weights.reshape(self.weights.shape))._measure(1, rng)


def measure(data: Data, weights: Array, rough: bool = False) -> Array:
    design = data.design
    roots = np.sqrt(weights) * (design.counts > 0)
    amplitudes = roots * design.units
    relative = amplitudes / amplitudes.max()
    values, vectors = leading_eigenpairs(data, relative**2, rough)
    ranks = np.argsort(np.argsort(-design.signal_variances, kind="stable"))
    values, vectors = values[:, ranks], vectors[:, ranks]

    tied = design.signal_variances[:, None] == design.signal_variances
    overlaps = data.overlaps(vectors)
    groups = data.groups[: data.scores.shape[-1]]
    scores = data.scores * (roots / roots.max())[groups]
    cross = inner(vectors @ data.rows[..., : len(groups)] * relative[groups], scores) * tied
    # A few discrete scores can be zero or parallel, so the diagonal is raised by a rounding error.
    identity = np.eye(design.components)
    gram = inner(scores, scores) * (tied + 1e-14 * identity) + 1e-300 * identity
    score_recovery = np.vecdot(cross, np.linalg.solve(gram.mT, cross.mT).mT).real / values

    with np.errstate(over="ignore"):
        eigenvalues = values / design.samples * amplitudes.max() * amplitudes.max()
    if not np.all((eigenvalues >= np.finfo(float).tiny) & np.isfinite(eigenvalues)):
        raise ValueError("the eigenvalues are outside the range of float64: rescale the variances or weights")
    recoveries = np.clip([(overlaps * tied).sum(axis=-1), score_recovery], 0, 1)
    return np.dstack([*recoveries, eigenvalues, overlaps])

"""What a simulation measured, beside what the theory predicts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from wpca_sym._support.display import Result, format_value
from wpca_sym._support.scalars import read_choice
from wpca_sym.model import Model
from wpca_sym.results import Prediction
from wpca_sym.simulation.blocks import Array

if TYPE_CHECKING:
    from wpca_sym import extensions

QUANTITIES = ("component_recovery", "score_recovery", "eigenvalue")


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Result):
    """One quantity over all trials. Each field has shape (components,), or (sweep, components).

    Attributes:
        prediction: the limit as the dimension grows. It is NaN for the scores of a run with an `extension`,
            for which there is no theory.
        standard_error: that of the mean, or NaN after a single trial.
    """

    _digits = 6

    prediction: Array
    mean: Array
    standard_error: Array
    lower_quartile: Array
    median: Array
    upper_quartile: Array


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """Measurements of shape (trials, components), or (trials, sweep, components) for a sweep of weights.

    Components are in the model's order. The one with the i-th largest variance is estimated by the
    eigenvector with the i-th largest eigenvalue.

    Attributes:
        component_recovery: the squared cosine between the estimate and the span of the true components
            that have its signal variance.
        score_recovery: the same for the scores, in the weighted inner product.
        eigenvalue: the estimate's eigenvalue of the weighted covariance.
        overlaps: with one more axis; [..., i, j] is the squared cosine of estimate i and true component j.
        weights: those of each component, of shape (components, groups) or (sweep, components, groups).
        counts: the number of samples in each group.
        seed: the seed that repeats this run.
        distribution: the name of the data's distribution, or "other" for a function or a `StudentT`.
        extension: the run's uneven columns, signal gains and gaps, as keywords of `extensions.predict`.
            It is empty for the paper's model.
    """

    _digits = 6

    component_recovery: Array
    score_recovery: Array
    eigenvalue: Array
    overlaps: Array
    weights: Array
    model: Model
    dimension: int
    counts: Array
    seed: int
    distribution: str
    extension: dict[str, Any]

    @cached_property
    def prediction(self) -> "Prediction | extensions.Prediction":
        """The theory for the same model and weights, in floats."""
        if self.extension:
            from wpca_sym import extensions

            return extensions.predict(self.model, self.weights, **self.extension)
        from wpca_sym import engines

        return replace(engines.predict(self.model, self.weights), weights=self.weights)

    def summary(self, quantity: str = "component_recovery") -> Summary:
        """The mean, quartiles and prediction of component_recovery, score_recovery or eigenvalue."""
        check_quantity(quantity)
        values = getattr(self, quantity)
        unit = np.maximum(values.max(axis=0), np.finfo(float).tiny)  # squares of extreme units overflow
        scaled, trials = values / unit, len(values)
        error = scaled.std(axis=0) * (1 / np.sqrt(trials - 1) if trials > 1 else np.nan)
        quartiles = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
        theory = getattr(self.prediction, quantity, np.full_like(unit, np.nan))
        return Summary(theory, scaled.mean(axis=0) * unit, error * unit, *quartiles)

    def _rows(self) -> Iterator[tuple[str, str]]:
        yield "trials", f"{len(self.eigenvalue):,} at dimension {self.dimension:,}, seed {self.seed}"
        for quantity in QUANTITIES:
            summary = self.summary(quantity)
            mean, theory = (
                format_value(values, self._digits).replace("\n", "\n" + " " * 8)
                for values in (summary.mean, summary.prediction)
            )
            yield quantity, f"mean    {mean}\ntheory  {theory}"


def check_quantity(quantity: str) -> None:
    read_choice(quantity, "quantity", QUANTITIES)

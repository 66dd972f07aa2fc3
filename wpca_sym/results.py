"""What the engines return. Each output is defined once, here, beside its field."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, get_args

from wpca_sym import formulas
from wpca_sym._support.display import Result
from wpca_sym.formulas import Point

Value: TypeAlias = Any
"""A float, an mpmath number or a SymPy expression, as the engine decides. In a batch it is an array."""

Root: TypeAlias = Literal["alpha", "beta"]

_BOTH = ("weights", "variances")


class Output(NamedTuple):
    """One number that the theory gives.

    Attributes:
        formula: its value at a root.
        above: that root, above the threshold.
        below: that root on and below the threshold, or None where the output is 0 there.
        scales_with: what it is proportional to, of "weights" and "variances".
    """

    formula: Callable[[Point], Any]
    above: Root
    below: Root | None
    scales_with: tuple[str, ...] = ()

    @property
    def is_of_noise(self) -> bool:
        """Whether it comes from α alone. Its formula is then given the terms for a signal variance of 1."""
        return self.above == "alpha"

    @property
    def has_threshold(self) -> bool:
        return self.above != self.below

    def root(self, above_threshold: bool) -> Root | None:
        return self.above if above_threshold else self.below

    def at(self, point: Point, weight_scale: Any) -> Any:
        """Its value for the point's weights times `weight_scale`."""
        value = self.formula(point)
        return value * weight_scale if "weights" in self.scales_with else value


def _component_recovery(at: Point) -> Any:
    return formulas.component_recovery(at.A, at.x, at.B_slope)


def _score_recovery(at: Point) -> Any:
    return formulas.score_recovery(at.A, at.total_signal_mass, at.C, at.B_slope)


def _critical_signal(at: Point) -> Any:
    return formulas.critical_signal_variance(at.terms, at.distances)


def _eigenvalue(at: Point) -> Any:
    return formulas.eigenvalue(at.x, at.C, at.samples_per_dimension)


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Result):
    """The limits of weighted PCA for one component. In a batch every field is an array.

    Attributes:
        alpha: the largest root of A, or 0 without weighted noise.
        beta: the largest root of B, or the largest pole without signal.
        component_recovery: the squared cosine between the true and the estimated component.
        score_recovery: the same for the scores, in the weighted inner product.
        eigenvalue: the component's eigenvalue of the weighted covariance.
        above_threshold: whether β > α. If not, both recoveries are 0.
        weights: the weights used, with groups along the last axis.
    """

    alpha: Annotated[Value, Output(lambda at: at.x, "alpha", "alpha", _BOTH)]
    beta: Annotated[Value, Output(lambda at: at.x, "beta", "beta", _BOTH)]
    component_recovery: Annotated[Value, Output(_component_recovery, "beta", None)]
    score_recovery: Annotated[Value, Output(_score_recovery, "beta", None)]
    eigenvalue: Annotated[Value, Output(_eigenvalue, "beta", "alpha", _BOTH)]
    above_threshold: Value
    weights: Value


@dataclass(frozen=True, repr=False, eq=False)
class Threshold(Result):
    """What the noise hides. In a batch every field is an array.

    Attributes:
        critical_signal_variance: the signal variance up to which the recovery is 0. With "optimal",
            each signal is taken to get its own weights, so no weights at all detect a weaker one.
        bulk_edge: the largest eigenvalue of the weighted covariance that noise alone produces,
            under `weights`.
        weights: the weights that `predict` would use, with groups along the last axis.
    """

    critical_signal_variance: Annotated[Value, Output(_critical_signal, "alpha", "alpha", ("variances",))]
    bulk_edge: Annotated[Value, Output(_eigenvalue, "alpha", "alpha", _BOTH)]
    weights: Value


def _outputs_of(kind: type[Result]) -> dict[str, Output]:
    return {name: output for name, hint in kind.__annotations__.items() for output in get_args(hint)[1:]}


OUTPUTS, THRESHOLD_OUTPUTS = _outputs_of(Prediction), _outputs_of(Threshold)
ALL_OUTPUTS = OUTPUTS | THRESHOLD_OUTPUTS
RECOVERIES = tuple(name for name, output in OUTPUTS.items() if output.below is None)

"""What more data would gain, and what misjudged variances would lose."""

from dataclasses import dataclass

import numpy as np

from wpca_sym import engines
from wpca_sym._support.arrays import Numbers, read_array
from wpca_sym._support.display import Result
from wpca_sym._support.scalars import Scalar
from wpca_sym.model import Model, broadcast_rows
from wpca_sym.planning.common import Floats, read_dimension, read_floats, whole
from wpca_sym.results import Value
from wpca_sym.weights import OPTIMAL, WEIGHTINGS


@dataclass(frozen=True, repr=False, eq=False)
class ExtraData(Result):
    """In a batch every number is an array.

    Attributes:
        before: the component recovery without the extra group, for each named weighting.
        after: the same with it.
        change: after − before, which is negative where the extra samples do harm.
        clean_equivalent: the samples per dimension of the model's cleanest group that would raise the
            optimal recovery as much. Below the threshold, those that would bring it as much closer.
        clean_samples: the same as the nearest whole number of samples, if a dimension was given.
    """

    before: dict[str, Value]
    after: dict[str, Value]
    change: dict[str, Value]
    clean_equivalent: Value
    clean_samples: Value


@dataclass(frozen=True, repr=False, eq=False)
class WrongGuess(Result):
    """In a batch every field is an array.

    Attributes:
        component_recovery: what the weights from the guess achieve.
        optimal_recovery: what the weights from the true variances achieve.
        loss: the difference.
        weights: the weights from the guess.
    """

    component_recovery: Value
    optimal_recovery: Value
    loss: Value
    weights: Value


def extra_data(
    model: Model,
    *,
    extra_samples_per_dimension: Numbers,
    extra_noise_variance: Numbers,
    dimension: Scalar | None = None,
) -> ExtraData:
    """The effect of adding a group with this many samples per dimension and this noise variance.

    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> offer = extra_data(model, extra_samples_per_dimension=2, extra_noise_variance=30)
    >>> round(offer.change["uniform"], 3), round(offer.change["optimal"], 3)
    (-0.773, 0.008)
    """
    model, _, _ = engines.read(model)
    added = read_floats(extra_samples_per_dimension, "extra_samples_per_dimension")
    added_variance = read_floats(extra_noise_variance, "extra_noise_variance")
    dimension = read_dimension(dimension)
    model = model.resized(dimension=dimension)
    shape = broadcast_rows(
        model=model.shape, extra_samples_per_dimension=added.shape, extra_noise_variance=added_variance.shape
    )
    samples, proportions, variances, signal = model.floats()

    def joined(groups: Floats, last: Floats) -> Floats:
        parts = np.broadcast_to(groups, (*shape, model.groups)), np.broadcast_to(last, shape)[..., None]
        return np.concatenate(parts, axis=-1)

    total = samples + added
    larger = model.replace(
        samples_per_dimension=total,
        proportions=joined(proportions * (samples / total)[..., None], added / total),
        noise_variances=joined(variances, added_variance),
    )
    before, after = (
        {name: engines.predict(design, name).component_recovery for name in WEIGHTINGS}
        for design in (model, larger)
    )

    # The ratio of two values of `formulas.sample_value`, in a form that holds at R = 1 and λ = 0 too.
    cleanest = np.min(np.where(proportions > 0, variances, np.inf), axis=-1)
    recovered = after["optimal"] * signal
    with np.errstate(all="ignore"):
        ratio = (cleanest / added_variance) * ((cleanest + recovered) / (added_variance + recovered))
        equivalent = np.where((cleanest == added_variance) | (added == 0), added, added * ratio)
    change = {name: after[name] - before[name] for name in WEIGHTINGS}
    clean_samples = None if dimension is None else whole(np.rint(equivalent * dimension))
    return ExtraData(before, after, change, equivalent if shape else float(equivalent), clean_samples)


def wrong_guess(
    model: Model,
    *,
    guessed_noise_variances: Numbers | None = None,
    guessed_signal_variance: Numbers | None = None,
) -> WrongGuess:
    """The recovery lost when the optimal weights are built from guessed variances. `model` is the truth.

    What is not guessed is taken to be known.

    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> round(wrong_guess(model, guessed_noise_variances=[1, 2]).loss, 3)
    0.026
    """
    model, _, _ = engines.read(model)
    variances, signal = model.noise_variances, model.signal_variance
    shapes = {}
    if guessed_noise_variances is not None:
        variances = read_array(guessed_noise_variances, "guessed_noise_variances", grouped=True)
        model.check_groups(variances, "guessed_noise_variances")
        shapes["guessed_noise_variances"] = variances.shape[:-1]
    if guessed_signal_variance is not None:
        signal = read_floats(guessed_signal_variance, "guessed_signal_variance")
        shapes["guessed_signal_variance"] = signal.shape
    broadcast_rows(model=model.shape, **shapes)
    guess = model.replace(noise_variances=variances, signal_variance=signal)
    guessed = engines.predict(model, engines.threshold(guess, OPTIMAL).weights)
    achieved, weights = guessed.component_recovery, guessed.weights
    best = engines.predict(model, OPTIMAL).component_recovery
    loss = np.maximum(best - achieved, 0)  # rounding alone can make it negative
    if loss.ndim:
        return WrongGuess(achieved, np.broadcast_to(best, loss.shape), loss, weights)
    return WrongGuess(achieved, best, float(loss), weights)

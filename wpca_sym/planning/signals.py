"""How weak a signal can be found, and how often."""

from dataclasses import dataclass

from wpca_sym import engines
from wpca_sym._support.scalars import Scalar
from wpca_sym.model import Model, check_model
from wpca_sym.planning.common import FALSE_ALARM, read_dimension, read_share
from wpca_sym.results import Threshold, Value
from wpca_sym.weights import Weights


@dataclass(frozen=True, repr=False, eq=False)
class Detection(Threshold):
    """A `Threshold`, and what happens at one size. The further fields are floats, or arrays in a batch.

    Attributes:
        cutoff: the eigenvalue that noise alone exceeds in a share `false_alarm` of data sets.
        chance: the share in which it is exceeded with the model's component present.
        simulated: whether the data are so small that these two come from the simulator.
    """

    cutoff: Value
    chance: Value
    simulated: Value


def detection(
    model: Model,
    weights: Weights = "optimal",
    *,
    dimension: Scalar | None = None,
    false_alarm: Scalar = FALSE_ALARM,
    distribution: str = "gaussian",
    digits: int | None = None,
    exact: bool = False,
) -> Threshold | Detection:
    """The critical signal variance and the edge of the noise bulk, in floats unless asked otherwise.

    For these two, the model's signal variance matters only with "optimal", where it sets the weights.

    Args:
        model: one set of parameters, or a batch.
        weights: a weighting's name, or weights with groups along the last axis.
        dimension: also give the chance of detecting the model's component at this size, as a `Detection`.
        false_alarm: how often noise alone may pass for a component, from 0.0001 to 0.5.
        distribution: "gaussian" or "complex_gaussian", for that chance.
        digits: give the threshold to this many proven digits.
        exact: give it in exact SymPy numbers.

    >>> model = Model(samples_per_dimension=4, proportions=[1], noise_variances=[1], signal_variance=0.65)
    >>> found = detection(model, dimension=500)
    >>> found.critical_signal_variance, round(found.chance, 2)
    (0.5, 0.6)
    """
    check_model(model)
    model = model.resized(dimension=read_dimension(dimension))
    threshold = engines.threshold(model, weights, digits=digits, exact=exact)
    alarms = read_share(false_alarm, "false_alarm", 1e-4, 0.5)
    if dimension is None:
        return threshold
    from wpca_sym.finite import prediction
    from wpca_sym.finite.detection import detect

    prediction.read_parts(distribution)
    model, weighting, shape = engines.read(model, weights)
    found = detect(model, weighting, prediction.read_dimension(dimension, 1), alarms, distribution)
    cutoff, chance, simulated = (array if shape else array.item() for array in found)
    result = Detection(**threshold.as_dict(), cutoff=cutoff, chance=chance, simulated=simulated)
    return result.showing(digits) if digits else result

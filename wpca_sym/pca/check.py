"""Say in plain words where the data depart from the model."""

import math
from dataclasses import dataclass

import numpy as np

from wpca_sym.pca.recovery import Evidence
from wpca_sym.pca.samples import Array, squared

_STANDARD_ERRORS = 4  # so that data from the model almost never raise a doubt
_NOTABLE_RATIO = 1.5  # and neither do large data that are close to it
_FEWEST_SAMPLES = 10  # on each side of a comparison
_FEWEST_DIRECTIONS = 4  # with fewer, the weaker half is mostly signal
_INVERTED = "they rise where those fall. Are they inverse variances, or weights?"
_NOT_SHARED = "Clean and noisy samples do not share one signal"


@dataclass(frozen=True)
class ModelCheck:
    """Three checks of the model against the data. One that cannot be made is None. It prints its findings.

    Attributes:
        independent_noise: whether what the components leave looks like independent noise.
        shared_signal: whether the cleaner and the noisier samples have the same signal variances.
        variances_match: whether the given noise variances agree with the residuals.
        findings: a sentence for each check that was made.
    """

    independent_noise: bool | None
    shared_signal: bool | None
    variances_match: bool | None
    findings: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether no check failed."""
        return False not in (self.independent_noise, self.shared_signal, self.variances_match)

    def __str__(self) -> str:
        return "\n".join(self.findings) or "The fit leaves too little of the data to check."


Verdict = tuple[bool | None, str]


def check_model(
    evidence: Evidence, count: int, *, is_given: bool, doubt: str, distrusted: int, is_even: bool
) -> ModelCheck:
    """`doubt` is what the fit has already seen in the leftover, and `distrusted` counts rows too clean."""
    has_residuals = max(count, len(evidence.values)) < min(evidence.extent.dimension, evidence.extent.freedom)
    variances: Verdict = (None, "")
    if is_given and is_even:
        variances = _variances(evidence, evidence.own) if has_residuals else _inverted(evidence)
    verdicts = [_leftover(evidence, count, doubt) if has_residuals else (None, "")]
    verdicts += [_signal(evidence, count, distrusted) if is_even else (None, ""), variances]
    independent, shared, match = (passed for passed, _ in verdicts)
    return ModelCheck(independent, shared, match, tuple(finding for _, finding in verdicts if finding))


def _leftover(evidence: Evidence, count: int, doubt: str) -> Verdict:
    further = int(np.count_nonzero(evidence.signals.variances[count:])) if len(evidence.values) > count else 0
    if further:
        doubt = f"at least {further} more {'directions stand' if further > 1 else 'direction stands'} clear"
    if doubt:
        return False, f"The leftover is not independent noise: {doubt}."
    return True, "The leftover looks like independent noise."


def _signal(evidence: Evidence, count: int, distrusted: int) -> Verdict:
    if distrusted:
        return False, (
            f"{_NOT_SHARED}: the {distrusted:,} cleanest vary in another way "
            "than the rest, so their weight was limited."
        )
    shares, trusted = evidence.extent.shares, evidence.trusted
    logs = np.log(np.maximum(trusted, np.finfo(float).tiny))
    is_clean = logs < np.average(logs, weights=shares) - 1e-9
    if not (count and len(evidence.values)) or min(shares @ is_clean, shares @ ~is_clean) < _FEWEST_SAMPLES:
        return None, ""
    scores, _, _, gains, variances = (array[:count] for array in evidence.signals)
    totals = variances[:, None] + gains * trusted + (1e-6 * evidence.own.mean() or 1e-100)
    excess = (squared(scores) - gains * evidence.own) / totals[:, is_clean].min(axis=1, keepdims=True)
    (clean, clean_error), (noisy, noisy_error) = (
        _mean(
            excess[:, side],
            shares[side] * (totals[:, side].min(axis=1, keepdims=True) / totals[:, side]) ** 2,
        )
        for side in (is_clean, ~is_clean)
    )
    differs = np.abs(clean - noisy) > _STANDARD_ERRORS * np.hypot(clean_error, noisy_error)
    differs &= np.maximum(clean, noisy) > _NOTABLE_RATIO * np.minimum(clean, noisy)
    if not differs.any():
        return True, "Clean and noisy samples share one signal."
    rank = int(differs.argmax())
    less, more = sorted([clean[rank], noisy[rank]])
    amount = f"{more / less:.2g} times as strong" if more < 50 * less else "far stronger"
    side = "cleaner" if clean[rank] > noisy[rank] else "noisier"
    return (
        False,
        f"{_NOT_SHARED}: component {rank + 1} is {amount} in the {side} ones.",
    )


def _mean(values: Array, weights: Array) -> tuple[Array, Array]:
    """Each row's weighted mean, and its standard error."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    means = np.vecdot(weights, values)
    return means, np.linalg.norm(weights * (values - means[:, None]), axis=1)


def _inverted(evidence: Evidence) -> Verdict:
    """Inverse variances make noise pass for components and leave no residual, so the weaker half serves."""
    scores = evidence.projection.scores
    if len(scores) < _FEWEST_DIRECTIONS:
        return None, ""
    verdict = _variances(evidence, squared(scores[len(scores) // 2 :]).mean(axis=0))
    return verdict if verdict[1].endswith(_INVERTED) else (None, "")


def _variances(evidence: Evidence, residuals: Array) -> Verdict:
    extent = evidence.extent
    usable = (evidence.trusted > 0) & (residuals > 0) & (extent.shares > 0)
    if np.count_nonzero(usable) < _FEWEST_SAMPLES:
        return None, ""
    given, own = np.log(evidence.trusted[usable]), np.log(residuals[usable])
    freedom = max(extent.dimension - len(evidence.values), 1) * (1 + extent.is_complex)
    errors = own - given + 1 / freedom + 1 / (3 * freedom**2)  # the logarithm of a χ² falls short by this
    chance = 2 / freedom + 3 / freedom**2
    spread, notable, size = given.std(), math.log(_NOTABLE_RATIO), math.sqrt(len(given))
    start = "The given variances do not match the residuals"
    if spread > 1e-6:
        slope = 1 + np.mean((given - given.mean()) * errors) / spread**2
        if abs(slope - 1) * spread > max(_STANDARD_ERRORS * errors.std() / size, notable / 2):
            if slope < -0.3:
                return False, f"{start}: {_INVERTED}"
            hint = " Are they standard deviations?" if 1.6 < slope < 2.4 else ""
            return False, f"{start}, which follow them to the power {slope:z.1f}.{hint}"
    if abs(errors.mean()) > max(_STANDARD_ERRORS * errors.std() / size, notable):
        return False, f"{start}, which are {math.exp(min(errors.mean(), 700)):.2g} times as large."
    if errors.var() > chance * (1 + 3 * _STANDARD_ERRORS / size) + notable**2:
        return False, f"{start}, which scatter around them by a factor of {math.exp(errors.std()):.2g}."
    return True, "The given variances match the residuals."

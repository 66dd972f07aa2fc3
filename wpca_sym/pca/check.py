"""Say in plain words where the data depart from the model."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.samples import Array, squared

_STANDARD_ERRORS = 4  # so that data from the model almost never raise a doubt
_NOTABLE_RATIO = 1.5  # and neither do large data that are close to it
_FEWEST_SAMPLES = 10  # on each side of a comparison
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


class Diagnostics(NamedTuple):
    """What a fit of k components shows of its n rows.

    Attributes:
        shares: how much each row counts as an independent sample, or 0 if it got no weight.
        assumed: the noise variance that each row's weight follows.
        observed: the variance that each row's residual shows, or None if the fit leaves no residuals.
        freedom: the degrees of freedom of a residual, as one number or one for each row.
        scores: k × n unbiased scores.
        score_noise: k × n, the variance of the noise in each, which is infinite where a row shows nothing.
        signal_variances: one for each component.
        is_given: whether the user gave the assumed variances.
        leftover_fault: why the leftover is not independent noise, if the fit has seen a reason.
        further_components: how many more than k stand clear of the noise.
        limited_rows: how many clean rows had their weight limited.
        weak_energies: in place of `observed`, each row's mean squared score on the weaker components.
    """

    shares: Array
    assumed: Array
    observed: Array | None
    freedom: float | Array
    scores: Array
    score_noise: Array
    signal_variances: Array
    is_given: bool
    is_complex: bool
    leftover_fault: str = ""
    further_components: int = 0
    limited_rows: int = 0
    weak_energies: Array | None = None


Verdict = tuple[bool | None, str]


def check_model(fit: Diagnostics) -> ModelCheck:
    verdicts = [_leftover(fit), _signal(fit), _given_variances(fit)]
    independent, shared, match = (passed for passed, _ in verdicts)
    return ModelCheck(independent, shared, match, tuple(finding for _, finding in verdicts if finding))


def _leftover(fit: Diagnostics) -> Verdict:
    if fit.observed is None:
        return None, ""
    further, doubt = fit.further_components, fit.leftover_fault
    if further:
        doubt = f"at least {further} more {'directions stand' if further > 1 else 'direction stands'} clear"
    if doubt:
        return False, f"The leftover is not independent noise: {doubt}."
    return True, "The leftover looks like independent noise."


def _signal(fit: Diagnostics) -> Verdict:
    if fit.limited_rows:
        return False, (
            f"{_NOT_SHARED}: the {fit.limited_rows:,} cleanest vary in another way "
            "than the rest, so their weight was limited."
        )
    shares = fit.shares
    logs = np.log(np.clip(fit.assumed, np.finfo(float).tiny, np.finfo(float).max))
    is_clean = logs < np.average(logs, weights=shares) - 1e-9
    if not len(fit.scores) or min(shares @ is_clean, shares @ ~is_clean) < _FEWEST_SAMPLES:
        return None, ""
    noise = np.minimum(fit.score_noise, 1e100)
    totals = fit.signal_variances[:, None] + noise + (1e-6 * np.median(noise) or 1e-100)
    excess = (squared(fit.scores) - noise) / totals[:, is_clean].min(axis=1, keepdims=True)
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


def _given_variances(fit: Diagnostics) -> Verdict:
    if fit.is_given and fit.observed is not None:
        return _variances(fit, fit.observed)
    if not fit.is_given or fit.weak_energies is None:
        return None, ""
    # Inverse variances make noise pass for components and leave no residual, so the weaker half serves.
    verdict = _variances(fit, fit.weak_energies)
    return verdict if verdict[1].endswith(_INVERTED) else (None, "")


def _variances(fit: Diagnostics, residuals: Array) -> Verdict:
    usable = (fit.assumed > 0) & (residuals > 0) & (fit.shares > 0) & (fit.freedom >= 1)
    if np.count_nonzero(usable) < _FEWEST_SAMPLES:
        return None, ""
    given, own = np.log(fit.assumed[usable]), np.log(residuals[usable])
    freedom = np.broadcast_to(fit.freedom, usable.shape)[usable] * (1 + fit.is_complex)
    errors = own - given + 1 / freedom + 1 / (3 * freedom**2)  # the logarithm of a χ² falls short by this
    chance = np.mean(2 / freedom + 3 / freedom**2)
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

"""Test a fit's assumptions on its own data, and say in plain words what fails and what to do.

Row j is a signal, with the variance λ_i along component i, plus independent noise of variance v_j.

1. Independent noise. The fit has already looked for structure in the leftover, so this only reports.
2. One signal. A score s with noise of variance v has E[|s|² − v] = λ. That mean is taken over the cleaner
   and over the noisier rows, with the efficient weights 1/(λ + v)², and the two are compared. The standard
   errors come from the scatter of the rows, so the scores need not be Gaussian.
3. Given variances. A residual with f degrees of freedom shows v χ²_f/f, so its logarithm should follow
   log v with slope 1, no offset, and a variance of about 2/f.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from wpca_sym.pca.samples import Array, squared

_STANDARD_ERRORS = 4  # so that data from the model almost never fail
_NOTABLE_RATIO = 1.5  # and neither do large data that are close to it
_FEWEST_SAMPLES = 10  # on each side of a comparison


@dataclass(frozen=True)
class ModelCheck:
    """Three checks of the model against the data. One that cannot be made is None. It prints its findings.

    Attributes:
        independent_noise: whether what the components leave looks like independent noise.
        shared_signal: whether the cleaner and the noisier samples have the same signal variances.
        variances_match: whether the given noise variances agree with the residuals.
        findings: how many rows got no weight, if any, and each check's result or why it has none.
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
        return "\n".join(self.findings)


class Diagnostics(NamedTuple):
    """What a fit of k components shows of its n rows.

    Attributes:
        shares: how much each row counts as an independent sample, or 0 if it got no weight.
        assumed: each row's noise variance, given or pooled, before any floor.
        observed: the variance that each row's residual shows, or None if the fit leaves no residuals.
        freedom: the degrees of freedom of a residual, as one number or one for each row.
        scores: k × n unbiased scores.
        score_noise: k × n, the variance of the noise in each, which is infinite where a row shows nothing.
        usual_noise: the same by the assumed variances, which do not scatter as each row's residual does.
        signal_variances: one for each component.
        is_given: whether the user gave the assumed variances.
        leftover_fault: why the leftover is not independent noise, if the fit has seen a reason.
        further_components: how many more than k stand clear of the noise.
        limited_rows: how many clean rows had their weight limited.
        labels: each row's noise group, counted from 0, if there are groups.
    """

    shares: Array
    assumed: Array
    observed: Array | None
    freedom: float | Array
    scores: Array
    score_noise: Array
    usual_noise: Array
    signal_variances: Array
    is_given: bool
    is_complex: bool
    leftover_fault: str = ""
    further_components: int = 0
    limited_rows: int = 0
    labels: Array | None = None


Verdict = tuple[bool | None, str]


def check_model(fit: Diagnostics) -> ModelCheck:
    verdicts = [_leftover(fit), _shared_signal(fit), _given_variances(fit) if fit.is_given else (None, "")]
    findings = [finding for _, finding in verdicts if finding]
    if weightless := np.count_nonzero(fit.shares == 0):
        kinds = "Look for rows that are empty, blank, constant, stuck or of infinite variance."
        findings.insert(0, f"No weight went to {weightless:,} of the {len(fit.shares):,} rows. {kinds}")
    independent, shared, match = (passed for passed, _ in verdicts)
    return ModelCheck(independent, shared, match, tuple(findings))


def _leftover(fit: Diagnostics) -> Verdict:
    if fit.observed is None:
        return None, "The leftover was not checked: the components leave none. Ask for fewer."
    failed = "The leftover is not independent noise"
    if further := fit.further_components:
        directions = "directions stand" if further > 1 else "direction stands"
        return False, f"{failed}: at least {further} more {directions} clear. Ask for more components."
    if fit.leftover_fault:
        return False, f"{failed}: {fit.leftover_fault}. Test the predictions with a cross-check."
    return True, "The leftover looks like independent noise."


def _shared_signal(fit: Diagnostics) -> Verdict:
    skipped = "Clean and noisy samples were not compared"
    failed = "Clean and noisy samples do not share one signal"
    advice = "Fit them apart, or run a cross-check."
    if fit.labels is not None and fit.observed is not None and not _groups_differ(fit.observed, fit.labels):
        return None, f"{skipped}: the groups' noise differs no more than by chance. Try without groups."
    if fit.limited_rows and fit.labels is None:  # a group may be limited merely to keep up with plain PCA
        limited = f"the {fit.limited_rows:,} cleanest vary in another way, so their weight was limited"
        return False, f"{failed}: {limited}. {advice}"
    if not len(fit.scores):
        return None, f"{skipped}: no component stands clear of the noise."
    logs = np.log(np.clip(fit.assumed, np.finfo(float).tiny, np.finfo(float).max))
    is_clean = logs < np.average(logs, weights=fit.shares) - 1e-9
    if min(fit.shares @ is_clean, fit.shares @ ~is_clean) < _FEWEST_SAMPLES:
        return None, f"{skipped}: fewer than {_FEWEST_SAMPLES} differ from the rest in their noise."
    (clean, clean_error), (noisy, noisy_error) = _signal_in(fit, is_clean), _signal_in(fit, ~is_clean)
    less, more = np.minimum(clean, noisy), np.maximum(clean, noisy)
    differs = more - less > _STANDARD_ERRORS * np.hypot(clean_error, noisy_error)
    differs &= more > _NOTABLE_RATIO * less
    if not differs.any():
        return True, "Clean and noisy samples share one signal."
    i = int(differs.argmax())
    amount = f"{more[i] / less[i]:.2g} times as strong" if more[i] < 50 * less[i] else "far stronger"
    side = "cleaner" if clean[i] > noisy[i] else "noisier"
    return False, f"{failed}: component {i + 1} is {amount} in the {side} ones. {advice}"


def _groups_differ(variances: Array, labels: Array) -> bool:
    """The Kruskal-Wallis test at 1%, which holds however heavy the tails are.

    In real data, rows with large residuals have large scores too. So if the groups are alike, those that
    drew such rows would be called noisier, and then be found to have more signal.
    """
    rows, sizes = len(labels), np.maximum(np.bincount(labels), 1)
    rank_sums = np.bincount(labels[np.argsort(variances)], np.arange(rows) - (rows - 1) / 2)
    statistic = 12 / (rows * (rows + 1)) * np.sum(rank_sums**2 / sizes)
    return bool(chdtrc(len(sizes) - 1, statistic) < 0.01)


def _signal_in(fit: Diagnostics, rows: Array) -> tuple[Array, Array]:
    """Each component's signal variance in these rows, and its standard error."""
    noise = np.minimum(fit.score_noise[:, rows], 1e100)
    # Weights that followed a row's own residual would, in few columns, pick those whose noise is underrated.
    totals = np.maximum(fit.signal_variances[:, None] + np.minimum(fit.usual_noise[:, rows], 1e100), 1e-100)
    weights = fit.shares[rows] * (totals.min(axis=1, keepdims=True) / totals) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    excess = squared(fit.scores[:, rows]) - noise
    means = np.vecdot(weights, excess)
    return means, np.linalg.norm(weights * (excess - means[:, None]), axis=1)


def _given_variances(fit: Diagnostics) -> Verdict:
    skipped = "The given variances were not checked: too few rows have a residual. Ask for fewer components."
    residuals = fit.observed
    if residuals is None:
        # Inverse variances make noise pass for components, which leave no residual. The weaker half of those
        # still shows that mistake, unless it is mostly signal.
        if len(fit.scores) < 4:
            return None, skipped
        residuals = squared(fit.scores[len(fit.scores) // 2 :]).mean(axis=0)
    usable = (fit.assumed > 0) & (residuals > 0) & (fit.shares > 0) & (fit.freedom >= 1)
    if np.count_nonzero(usable) < _FEWEST_SAMPLES:
        return None, skipped
    given = np.log(fit.assumed[usable])
    freedom = np.broadcast_to(fit.freedom, usable.shape)[usable] * (1 + fit.is_complex)
    errors = np.log(residuals[usable]) - given + 1 / freedom + 1 / (3 * freedom**2)  # less E log(χ²/f)
    notable, margin = math.log(_NOTABLE_RATIO), _STANDARD_ERRORS / math.sqrt(len(given))
    power = 1 + np.mean((given - given.mean()) * errors) / max(given.var(), 1e-12)
    is_tilted = abs(power - 1) * given.std() > max(margin * errors.std(), notable / 2)
    failed = "The given variances do not match the residuals"
    advice = "Leave them out to have them estimated."
    if is_tilted and power < -0.3:
        return False, f"{failed}: they rise where those fall. Are they inverse variances, or weights?"
    if fit.observed is None:
        return None, skipped
    if is_tilted:
        advice = "Are they standard deviations?" if 1.6 < power < 2.4 else advice
        return False, f"{failed}, which follow them to the power {power:z.1f}. {advice}"
    if abs(errors.mean()) > max(margin * errors.std(), notable):
        return False, f"{failed}, which are {math.exp(min(errors.mean(), 700)):.2g} times as large. {advice}"
    if errors.var() > np.mean(2 / freedom + 3 / freedom**2) * (1 + 3 * margin) + notable**2:
        return (
            False,
            f"{failed}, which scatter about them by a factor of {math.exp(errors.std()):.2g}. {advice}",
        )
    return True, "The given variances match the residuals."

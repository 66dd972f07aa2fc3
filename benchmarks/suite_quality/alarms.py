"""False alarms of `model_check` on real data.

Groups that are assigned at random share one signal, whatever the data. A check that is not made raises no
alarm, so each row also says how many were made.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row
from benchmarks.real_data import KINDS, real_sets
from wpca_sym.pca import weighted_pca

RUNS = 10


def verdicts(rng, X, added_noise):
    """`shared_signal` for random pairs of groups. One group gets more noise, as a share of X's variance."""
    spread = np.sqrt(added_noise * np.nanvar(X, axis=0).mean())
    for _ in range(RUNS):
        groups = rng.integers(2, size=len(X))
        noisy = X + spread * groups[:, None] * rng.standard_normal(X.shape)
        yield weighted_pca(noisy, min(5, X.shape[1] // 2), noise_groups=groups).model_check.shared_signal


def run(rng) -> Iterator[Row]:
    for kind, held_out in KINDS.items():
        for groups, added_noise in [("random groups", 0), ("noise added to a random group", 0.25)]:
            sets = real_sets(held_out=held_out, most_rows=1000)
            found = {name: list(verdicts(rng, X, added_noise)) for name, X in sets}
            if not found:
                continue
            alarms = {name: each.count(False) for name, each in found.items()}
            made = sum(RUNS - each.count(None) for each in found.values())
            worst, total = max(alarms, key=alarms.get), sum(alarms.values())
            yield Row(
                f"Shared signal denied, {len(found)} {kind}, {groups}",
                result=f"{total} of {made} checks made"
                + f"; {alarms[worst]} of {RUNS} on {worst}" * (total > 0),
                target="at most 5%",
                met=made > 0 and total <= 0.05 * made,
            )

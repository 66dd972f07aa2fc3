"""How far one more gap moves the leading signal variances of real data."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row, at_most
from benchmarks.real_data import KINDS, real_sets
from wpca_sym.pca import weighted_pca

LEADING = 5
FEWEST_ROWS = 150


def largest_change(X, gappy, count):
    """As a share of the larger value, so that a variance that becomes 0, or stops being 0, counts as 1."""
    before, after = (
        weighted_pca(each, count, predict=False).signal_variance[:LEADING] for each in (X, gappy)
    )
    larger = np.maximum(before, after)
    return np.max(np.abs(after - before)[larger > 0] / larger[larger > 0], initial=0)


def run(rng) -> Iterator[Row]:
    for held_out in KINDS.values():
        for name, X in real_sets(held_out=held_out, most_rows=2000):
            if len(X) < FEWEST_ROWS:
                continue
            gappy = X.copy()
            gappy.flat[rng.choice(np.flatnonzero(~np.isnan(X)))] = np.nan
            counts = {min(count, X.shape[1] // 2) for count in (LEADING, 20)}
            change = max(largest_change(X, gappy, count) for count in counts)
            yield at_most(f"{name}: change of a leading variance from one gap", change, 0.05)

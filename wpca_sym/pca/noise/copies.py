"""Find the rows that carry no noise of their own. Left in, they fit perfectly and take all the weight.

Copies are found by a random projection of the rows. Whether they could be chance is judged by the product,
over the columns, of the rate at which two cells match.
"""

import numpy as np

from wpca_sym.pca.samples import Array, Samples, SparseSamples
from wpca_sym.pca.survey import Survey, is_constant, spread_rows

_LEAST_CHANCE = 1e-4  # of a row meeting its twin; columns that move together make it far larger than it looks


def independent_shares(raw: Samples, found: Survey) -> tuple[Array, Array | None]:
    """How much each row counts as a sample with noise of its own, and how often it occurs, if any repeats.

    Noise never repeats, so m copies of a row count 1/m each, and a constant row, such as a dead sensor's,
    does not count. In coarse data rows repeat by chance, and all count.
    """
    everyone = np.ones(raw.shape[0])
    height = 16 * raw.block_height()  # most rows are settled by two cells, so the cache is no limit
    constant = found.norms == 0 if isinstance(raw, SparseSamples) else raw.joined(is_constant, height=height)
    repeats = _count_copies(found)
    shares = np.where(constant, 0, 1.0 if repeats is None else 1 / repeats)
    if shares.min() == 1 or shares.sum() < 2.5:
        return everyone, repeats
    # A few hundred rows tell how often cells match by chance.
    pilot = raw.rows(spread_rows(len(shares), min(200, 2**20 // raw.shape[1] + 9, len(shares))))
    matches = (pilot[1:] == pilot[:-1]) | np.isnan(pilot[1:])
    matches = matches[~matches.all(axis=1)]
    rates = (matches.sum(axis=0) + 0.1) / (len(matches) + 0.1)
    is_coarse = len(matches) and rates.prod() * len(shares) > _LEAST_CHANCE
    return everyone if is_coarse else shares, repeats


def _count_copies(found: Survey) -> Array | None:
    ordered = np.sort(found.norms)  # equal rows have equal lengths, and sorting alone is quick
    if (ordered[1:] != ordered[:-1]).all():
        return None
    probe = np.random.default_rng(0).standard_normal(found.samples.shape[1])
    samples = found.samples.in_double()
    if isinstance(samples, SparseSamples):
        prints = samples.scores(probe[None])[0]
    else:  # a dot product for each row, since a matrix product may round equal rows differently
        prints = samples.joined(lambda block: np.vecdot(probe, np.where(np.isnan(block), 0, block).copy("C")))
    _, copy_of, copies = np.unique(prints, return_inverse=True, return_counts=True)
    return copies[copy_of]

from fractions import Fraction

import pytest
import sympy

from tests import reference
from wpca_sym import Model, exact
from wpca_sym.bounds import extremes

c, signal, v1, v2 = sympy.symbols("c lambda v1 v2", positive=True)


@pytest.mark.parametrize("weights", ["uniform", "inverse_variance", "optimal"])
def test_the_points_attain_the_enclosures(weights):
    model = Model(
        samples_per_dimension=c, proportions=["1/2", "1/2"], noise_variances=[v1, v2], signal_variance=signal
    )
    ranges = {c: (8, 12), signal: (0.8, 1.2), v1: (0.8, 1.2), v2: (3.2, 4.8)}
    found = extremes(exact.predict(model, weights).component_recovery, ranges)
    for enclosure, at in [(found.least, found.least_at), (found.greatest, found.greatest_at)]:
        truth = reference.predict(at[c], [Fraction(1, 2)] * 2, [at[v1], at[v2]], at[signal], weights)
        assert truth["component_recovery"] in enclosure
        assert enclosure.upper - enclosure.lower <= 1e-6

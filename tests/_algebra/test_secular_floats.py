import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import reference
from wpca_sym._algebra.secular_floats import largest_root

sizes = st.floats(-30, 30).map(lambda exponent: 10**exponent)


@given(st.lists(st.tuples(sizes, sizes), min_size=1, max_size=6))
def test_both_roots_match_bisection(groups):
    counts, poles = np.transpose(groups)
    shares = counts / counts.sum()
    true = reference.predict(1, shares, poles, 1, [1] * len(groups), digits=20)
    alpha, _ = largest_root(shares * poles**2, poles, 2)
    beta, distances = largest_root(shares, poles, 1)
    assert [alpha, beta] == pytest.approx([float(true["alpha"]), float(true["beta"])], rel=1e-14, abs=0)
    assert sum(shares / distances) == pytest.approx(1, rel=1e-13)


def test_a_pole_without_mass_is_no_pole():
    roots, _ = largest_root([[1, 0], [0, 0]], [2, 9], 1)
    assert roots.tolist() == [3, 0]

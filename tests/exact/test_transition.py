import pytest
import sympy
from sympy import Rational

from tests import reference
from tests.exact.models import c, model_at, q, signal, v
from wpca_sym import exact

HALVES = [Rational(1, 2)] * 2


def polynomial(*point):
    return exact.threshold_polynomial(model_at(point), point[4]).as_expr()


@pytest.mark.parametrize(
    ("point", "expected"),
    [
        ((4, [1], [v], signal, "uniform"), 2 * signal - v),
        ((c, [q, 1 - q], [v, 1], signal, "optimal"), c * signal**2 * (q + (1 - q) * v**2) - v**2),
        ((c, HALVES, [v, 2 * v], signal, [2, 1]), 9 * c * signal**2 - 16 * v**2),
        ((c, [1], [0], signal, "uniform"), 1),
    ],
)
def test_known_transitions(point, expected):
    assert sympy.expand(polynomial(*point) - expected) == 0


@pytest.mark.parametrize("variances", [[v, 4], [0, v], [1, v, 4]], ids=str)
def test_one_irreducible_factor_that_changes_sign_at_the_threshold(variances):
    shares = [Rational(1, len(variances))] * len(variances)
    found = polynomial(c, shares, variances, signal, "uniform")
    assert [power for _, power in sympy.factor_list(found)[1]] == [1]
    line, numbers = found.subs({c: 3, v: 2}), [sympy.S(variance).subs(v, 2) for variance in variances]

    def is_above(strength):
        return reference.predict(3, map(str, shares), map(str, numbers), str(strength), "uniform")[
            "above_threshold"
        ]

    roots = [Rational(root.n(30)) for root in sympy.real_roots(line) if root > 0]
    step = Rational(1, 10**20)
    assert sum(is_above(root + step) and not is_above(root - step) for root in roots) == 1


def test_every_critical_c_is_a_root():
    found = polynomial(c, ["1/100", "99/100"], ["3/2000", 1], "1/20", [1000, 1])
    assert [round(float(root), 3) for root in sympy.real_roots(found)] == [0.174, 0.371, 1.155]


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ((1, [1], [1], 2, "uniform"), "needs a symbol"),
        ((1, HALVES, [1, sympy.exp(v)], 2, "uniform"), "no rational function"),
        ((c, [Rational(1, 20)] * 20, range(1, 21), signal, "uniform"), "at most 16 distinct poles"),
    ],
)
def test_refusals(point, message):
    with pytest.raises(ValueError, match=message):
        polynomial(*point)

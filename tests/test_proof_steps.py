"""Each step that proves an enclosure is fed a guess that only that step can reject."""

from fractions import Fraction

import pytest
import sympy
from flint import acb, arb, fmpq, fmpz_poly

from wpca_sym import Model, denoising, finite, precise
from wpca_sym._algebra import isolation, secular
from wpca_sym._algebra.balls import precision
from wpca_sym.cases import object_array, single_case
from wpca_sym.precise import engine
from wpca_sym.spectrum import exact_groups, in_balls, upper_root
from wpca_sym.weights import read_weighting

# Marchenko and Pastur's law for c = 4, where x C(x) = x + 4 x/(x − 1) and the edges are 1/4 and 9/4.
WHITE = Model(samples_per_dimension=4, proportions=[1], noise_variances=[1], signal_variance=2)


def groups_of(model):
    return exact_groups.ExactGroups(single_case(model, read_weighting("uniform")))


def root_from(guess, target, monkeypatch):
    monkeypatch.setattr(upper_root, "descend", lambda *_, **__: object_array([acb(guess)]))
    with precision(100):
        return upper_root.enclose_root([arb(4)], [arb(1)], acb(target))


@pytest.mark.parametrize(
    ("guess", "target", "root"), [(5.001, 10, 5), (1.001 + 2j, 5, 1 + 2j), (0.999 + 2.001j, 5, 1 + 2j)]
)
def test_a_rough_guess_gives_a_ball_around_the_root(guess, target, root, monkeypatch):
    assert root_from(guess, target, monkeypatch).contains(acb(root))


def test_a_guess_where_newtons_map_does_not_contract_is_rejected(monkeypatch):
    # Its disc lies above the real line, but the slope changes too much within it to prove anything.
    assert not root_from(1 + 2.6j, 5, monkeypatch).is_finite()


@pytest.mark.parametrize(("guess", "target"), [(2.0001, 10), (1.0001 - 2j, 5)])
def test_the_other_root_is_rejected(guess, target, monkeypatch):
    assert not root_from(guess, target, monkeypatch).is_finite()


def test_a_root_is_called_real_only_for_a_real_target(monkeypatch):
    found = root_from(5.001, 10 + 1e-9j, monkeypatch)
    assert found.is_finite() and not found.imag.is_zero()


def test_a_quantile_that_stopped_early_is_rejected(monkeypatch):
    law = in_balls.BallLaw(groups_of(WHITE), 50)
    with precision(120):
        assert law._quantile(arb(0.25), 0).is_finite()
        monkeypatch.setattr(law, "_density", lambda _: arb(2) ** 200)  # Newton's first step is then tiny
        assert law._quantile(arb(0.25), 0).is_nan()
        assert law._quantile(arb(0.95), 0).is_nan()


def test_a_wide_ball_is_never_rounded():
    with pytest.raises(ValueError, match="did not settle"):
        in_balls.BallLaw(groups_of(WHITE), 50)._rounded(lambda: arb(1, 2.0**-40))


@pytest.mark.parametrize("centre", [0, 1])
def test_a_root_that_may_lie_on_either_side_of_a_pole_has_no_plateau(centre):
    assert groups_of(WHITE).plateau(arb(centre, 0.1)) is None


def test_a_pair_of_roots_near_the_real_line_is_not_taken_for_edges(monkeypatch):
    class Blurred:
        def __init__(self, _):
            self.roots = lambda *_: [acb(3, arb(0.1, 0.15)), acb(3, arb(-0.2, 0.1))]

    groups = groups_of(WHITE.replace(noise_variances=[sympy.pi]))
    monkeypatch.setattr(exact_groups, "acb_poly", Blurred)
    assert groups.edge_roots(64) is None


def test_a_secular_root_left_of_a_pole_is_rejected():
    # 1/t + 3/(t − 4) = 1 at 4 ± √12. Poles that balls could not order give such a negative gap.
    with precision(100):
        equation = secular.Equation([arb(1), arb(3)], [arb(0), arb(-4)], power=1)
        assert secular._prove(equation, (4 - arb(12).sqrt()).mid(), 40, 100, 32).is_nan()


@pytest.mark.parametrize("part", [0, 1])
def test_a_bracket_keeps_its_root_whatever_the_secant_picks(part, monkeypatch):
    monkeypatch.setattr(isolation, "_secant_part", lambda *_: part)
    low, high = isolation._refine(fmpz_poly([-2, 0, 1]), fmpq(1), fmpq(2), 30)
    assert low**2 < 2 < high**2


def blur_roots(monkeypatch, until_bits):
    """Make α and β valid but wide and off centre, at low precision."""

    def blurred(equation, bits, guard_bits):
        root = secular.enclose_root(equation, bits, guard_bits)
        return (root * 0.999).union(root * 1.002) if bits < until_bits else root

    monkeypatch.setattr(engine, "enclose_root", blurred)


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (lambda: precise.predict(WHITE, "uniform", digits=20).component_recovery, 5 / 6),
        (lambda: precise.threshold(WHITE, "uniform", digits=20).critical_signal_variance, 1 / 2),
        (lambda: finite.predict(WHITE, "uniform", dimension=10**6, digits=20).eigenvalue[0], 27 / 8),
    ],
)
def test_wide_roots_are_worked_out_again(compute, expected, monkeypatch):
    blur_roots(monkeypatch, 300)
    assert float(compute()) == pytest.approx(expected, rel=1e-15)


def test_denoising_tightens_wide_enclosures(monkeypatch):
    enclose = precise.enclose
    monkeypatch.setattr(
        precise, "enclose", lambda *case, digits: enclose(*case, digits=digits if digits > 60 else 1)
    )
    found = denoising.predict(WHITE, "uniform", digits=30).shrinkage[0]
    assert abs(sympy.Float(found, 50) - sympy.Rational(5, 8)) < 1e-30


@pytest.mark.parametrize("side", [-1, 1])
def test_a_root_that_straddles_the_threshold_decides_nothing(side, monkeypatch):
    blur_roots(monkeypatch, 300)
    case = single_case(
        WHITE.replace(signal_variance=Fraction(1, 2) + side * Fraction(1, 10**6)), read_weighting("uniform")
    )
    with precision(100):
        assert engine._predict(engine.Attempt(case, 100, 32), case, tie=False).above_threshold is None


def test_an_enclosure_is_rounded_outwards():
    with precision(200):
        thirds = [arb(n) / 3 for n in (1, 2, 4, 5, 7)]
    for n, ball in zip((1, 2, 4, 5, 7), thirds, strict=True):
        assert Fraction(n, 3) in precise.Enclosure.around(ball, 20)

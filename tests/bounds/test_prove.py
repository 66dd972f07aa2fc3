import dataclasses
import pickle
import sys
import threading
import time

import pytest
import sympy
from sympy import And, Eq, Implies, Ne, Not, Or, Rational, Symbol, sqrt

from tests import reference
from wpca_sym import Model, denoising, exact
from wpca_sym.bounds import methods, prove
from wpca_sym.bounds.claims import Problem

c, signal, p, v, v2, x, y = sympy.symbols("c lambda p v v2 x y")
HALF, TINY = Rational(1, 2), Rational(1, 10**20)
TWO, HALVES = [p, 1 - p], [HALF, HALF]


def model(proportions, variances, c=c, signal=signal):
    return Model(
        samples_per_dimension=c, proportions=proportions, noise_variances=variances, signal_variance=signal
    )


def recovery(weights, *groups, **others):
    return exact.predict(model(*groups, **others), weights).component_recovery


def gain(*groups, **others):
    return recovery("optimal", *groups, **others) - recovery("inverse_variance", *groups, **others)


def proved(claim, ranges=None):
    answer = prove(claim, ranges, timeout=120)
    assert answer.holds is True and answer.note is None and answer.counterexample is None, answer
    return answer.method


def refuted(claim, ranges=None):
    answer = prove(claim, ranges, timeout=120)
    assert answer.holds is False, answer
    point = answer.counterexample
    assert all(value.is_Rational for value in point.values())
    assert all(low <= point[symbol] <= high for symbol, (low, high) in (ranges or {}).items())
    assert claim.subs(point) == sympy.false
    return point


@pytest.fixture
def without_z3(monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)


@pytest.fixture(params=["by_bisection", "by_z3"])
def one_method(request, monkeypatch):
    """No search in floats, and no other method, can cover for it."""
    monkeypatch.setattr(methods, "findings", getattr(methods, request.param))


@pytest.mark.parametrize("groups", [(TWO, [v, v2]), (["1/5", "3/10", "1/2"], [1, 2, 5])])
def test_inverse_variance_never_loses_to_uniform(groups):
    assert proved(recovery("inverse_variance", *groups) >= recovery("uniform", *groups)) == "Z3"


def test_the_names_of_the_symbols_do_not_matter():
    ratio, strength, share, *variances = sympy.symbols("x4 x3 x2 x1 x0")
    parameters = [share, 1 - share], variances, ratio, strength
    proved(recovery("inverse_variance", *parameters) >= recovery("uniform", *parameters))


def test_optimal_never_loses_to_inverse_variance():
    proved(recovery("optimal", TWO, [v, v2]) >= recovery("inverse_variance", TWO, [v, v2]))


def test_the_greatest_gain_is_nine_twenty_fifths():
    proved(gain(TWO, [1, 4]) <= Rational(9, 25))
    point = refuted(gain(TWO, [1, 4]) <= 0.359)
    best, usual = (
        reference.predict(point[c], [point[p], 1 - point[p]], [1, 4], point[signal], name)[
            "component_recovery"
        ]
        for name in ("optimal", "inverse_variance")
    )
    assert best - usual > 0.359


def test_plain_recovery_rises_with_the_signal():
    slope = recovery("uniform", ["1/5", "4/5"], [1, 4]).diff(signal)
    proved(slope >= 0)
    refuted(slope > 0)


@pytest.mark.parametrize(
    "claim",
    [
        lambda: recovery("uniform", TWO, [v, v2]).diff(v) <= 0,
        lambda: recovery([1000, 1], ["1/100", "99/100"], ["3/2000", 1], signal="1/20").diff(c) >= 0,
        lambda: recovery("optimal", TWO, [1, 2]) - recovery(lambda v: 1 / v**2, TWO, [1, 2]) <= 0.4,
    ],
    ids=["more noise", "more samples", "inverse squares"],
)
def test_false_conjectures_get_short_counterexamples(claim):
    assert all(len(str(value)) <= 10 for value in refuted(claim()).values())


# Each greatest value is known by hand. With one group the recovery is (c λ² − v²)/(c λ² + λ v).
@pytest.mark.parametrize(
    ("expression", "ranges", "greatest"),
    [
        (lambda: recovery("uniform", [1], [v], signal=2), {c: (HALF, 2), v: (1, 3)}, Rational(7, 10)),
        (lambda: recovery("uniform", HALVES, [1, v], 2, 2), {v: (1, 3)}, Rational(7, 10)),
        (lambda: recovery("optimal", TWO, [1, 4], 2, 2), {p: (0, 1)}, Rational(7, 10)),
        (lambda: recovery("inverse_variance", HALVES, [v, 4], 1, 2), {v: (0, 1)}, 1),
        (lambda: recovery("cleanest", TWO, [1, 4], 2, 2), {p: (HALF, 1)}, Rational(7, 10)),
        (lambda: exact.predict(model([1], [v], 4, 1), "uniform").eigenvalue, {v: (1, 4)}, 9),
        (
            lambda: -exact.threshold(model(HALVES, [1, v], 4), "uniform").bulk_edge,
            {v: (1, 2)},
            -Rational(9, 4),
        ),
        (lambda: recovery("uniform", [1], [1], 1).diff(signal), {signal: (2, 3)}, Rational(1, 4)),
        (lambda: sqrt(x) - x, {x: (0, 2)}, Rational(1, 4)),
        (lambda: sympy.Min(abs(x), 1 - x), {x: (-HALF / 2, 2)}, HALF),
    ],
)
def test_each_method_turns_at_the_supremum(one_method, expression, ranges, greatest):
    step = Rational(1, 1000)
    proved(expression() <= greatest + step, ranges)
    refuted(expression() <= greatest - step, ranges)


def test_a_narrow_dip_is_found(one_method):
    r = recovery("uniform", [1], [1], 1)
    assert refuted((r - Rational(4, 7)) ** 2 >= TINY, {signal: (1, 9)})[signal] == pytest.approx(7 / 3)


def test_a_pole_is_found(one_method):
    r = recovery("uniform", [1], [1], 1)
    refuted(1 / (r - Rational(4, 7)) ** 2 <= 10**12, {signal: (1, 9)})


@pytest.mark.parametrize(
    "claim",
    [
        1 / (3 * x - 1) ** 2 > 0,
        1 / (x**2 - HALF) ** 2 > 0,
        sympy.Ge(1 / (3 * x - 1) + 1, 1 / (3 * x - 1), evaluate=False),
        sqrt(x - HALF) + 1 > 0,
        sympy.Ge(sqrt(x - HALF) + 1, sqrt(x - HALF), evaluate=False),
    ],
)
def test_a_claim_that_is_undefined_somewhere_is_not_true(claim):
    answer = prove(claim, {x: (0, 1)}, timeout=1)
    assert answer.holds is None
    assert "undefined" in answer.note


def test_a_premise_can_exclude_a_pole():
    r = recovery("uniform", [1], [v])
    proved(Implies(r > 0, 1 / r > 1))
    assert prove(1 / r > 1).holds is None


def test_failing_only_at_an_irrational_point_is_undecided():
    answer = prove(Ne(x**2, 2))
    assert answer.holds is None
    assert abs(answer.closest[x]) == pytest.approx(2**0.5, 1e-5)


def test_connectives():
    result = exact.predict(model(HALVES, [1, 3]), "inverse_variance")
    r, is_above = result.component_recovery, c * signal**2 > Rational(9, 4)
    proved(And(r >= 0, r < 1, Implies(result.above_threshold, is_above), Or(Eq(r, 0), is_above)))
    proved(Not(And(r > 0, signal < 1)), {c: (1, 2)})
    refuted(And(r >= 0, r < 0.999))
    refuted(Implies(c > 9, result.above_threshold))


def test_the_ends_of_a_range_count_and_a_free_entry_is_positive():
    r = recovery("inverse_variance", HALVES, [v, 4], 1, 2)
    proved(r < 1)
    assert refuted(r < 1, {v: (0, sympy.oo)}) == {v: 0}


def test_cleanest_jumps_at_a_tie(monkeypatch):
    monkeypatch.setattr(methods, "in_floats", lambda problem: [])
    gap = Symbol("gap", nonnegative=True)
    r = recovery(
        "cleanest", [Rational(1, 10), Rational(9, 10)], [1, 1 + gap], 2, 2
    )  # 7/10 at the tie, else 0
    proved(r < HALF, {gap: (1, None)})
    assert refuted(r.subs(gap, (gap - 1) ** 2) < HALF) == {gap: 1}
    with pytest.raises(ValueError, match="cleanest"):
        prove(r < HALF, {gap: (0, 1)})


def test_equal_poles_inside_a_range():
    r = recovery("uniform", HALVES, [1, v], 2, 2)
    assert refuted(Or(Ne(r, Rational(7, 10)), v > 2)) == {v: 1}


def test_a_derivative_must_hold_on_both_sides_of_a_kink(one_method):
    slope = recovery("uniform", [1], [1], 1).diff(signal)  # 0 below λ = 1, and 1/λ² above
    assert prove(slope > 0, {signal: (1, 2)}, timeout=1).holds is None
    assert prove(slope <= 0, {signal: (HALF, 1)}, timeout=1).holds is None


def test_a_scale_is_fixed_only_where_it_is_free():
    a, b = sympy.symbols("a b", positive=True)
    proved(a**2 + b**2 >= 2 * a * b)
    refuted(Or(Ne(a, 3 * b), Ne(a, 7)))
    refuted(Ne(a, 3 * b**2), {b: (5, 6)})


def test_plain_symbols_are_real_and_keep_their_assumptions():
    assert refuted(x**3 + x >= 0)[x] < 0
    n, z = Symbol("n", integer=True), Symbol("z", nonnegative=True)
    proved(z**3 - z + 1 > 0)
    assert prove(n**2 >= n).holds is None
    assert refuted(n**2 > n)[n] in (0, 1)


def test_floats_are_the_decimals_that_they_print_as():
    proved(x <= 0.3, {x: (0, Rational(3, 10))})
    assert prove(x < 0.1, {x: (0, 0.1)}).counterexample == {x: Rational(1, 10)}


def test_constants_and_elementary_functions():
    proved(x**2 + sympy.pi > Rational(314159, 100000))
    refuted(x**2 + sympy.pi > Rational(31416, 10000))
    assert proved(sympy.exp(x) > x + HALF, {x: (-3, 3)}) == "bisection in Arb"
    assert "not exp" in prove(sympy.exp(x) > x + HALF).note


def test_a_written_out_formula_has_no_model():
    formula = recovery("uniform", [1], [v], 2).doit()
    proved(formula < 1, {v: (1, 2), signal: (1, 9)})
    refuted(formula < 1)


def test_a_formula_of_denoising():
    error = denoising.predict(model([1], [1], 1), "uniform", exact=True).error.item()
    proved(error <= signal)
    refuted(error <= 1)


def test_an_empty_claim_says_so():
    with pytest.raises(ValueError, match="no point"):
        prove(recovery("uniform", HALVES, [v - 2, 1 - v]) > 2)
    answer = prove(Implies(recovery("uniform", [1], [v]) > 1, c > 5))
    assert answer.holds and "the claim is empty" in answer.note


def test_without_z3_bounded_claims_work_and_others_say_how_to_install_it(without_z3):
    box = {c: (1, 2), signal: (1, 9), p: (Rational(1, 10), HALF)}
    assert proved(gain(TWO, [1, 4]) < Rational(3, 10), box) == "bisection in Arb"
    refuted(gain(TWO, [1, 4]) < Rational(1, 10))
    answer = prove(gain(TWO, [1, 4]) <= Rational(9, 25))
    assert answer.holds is None and 'pip install ".[prove]"' in answer.note
    assert gain(TWO, [1, 4]).subs(answer.closest) > 0.3
    with pytest.raises(ValueError, match="undecided"):
        bool(answer)


def test_the_timeout_does_not_wait_for_a_step(monkeypatch):
    release, reports = threading.Event(), []
    monkeypatch.setattr(Problem, "split", lambda problem: release.wait() and (problem, []))
    answer = prove(x**2 >= 0, timeout=0.2, progress=lambda *counts: reports.append(counts))
    release.set()
    assert answer.holds is None and "timeout" in answer.note
    assert reports[0] == (0, 1)


def test_ctrl_c_stops_the_work(without_z3):
    def interrupt(done, total):
        workers.update(set(threading.enumerate()) - before)
        time.sleep(0.2)
        raise KeyboardInterrupt

    before, workers = set(threading.enumerate()), set()
    with pytest.raises(KeyboardInterrupt):
        prove(x**2 + y**2 >= 2 * x * y, {x: (1, 2), y: (1, 2)}, timeout=1000, progress=interrupt)
    [worker] = workers
    worker.join(60)
    assert not worker.is_alive()


def test_the_answer_is_frozen_and_prints():
    answer = prove(x < 2, {x: (0, 2)})
    assert not answer and prove(x < 3, {x: (0, 2)})
    assert "counterexample  x = 2" in repr(answer) and "x = 2" in answer._repr_html_()
    assert pickle.loads(pickle.dumps(answer)) == answer
    with pytest.raises(dataclasses.FrozenInstanceError):
        answer.holds = True
    assert prove(sympy.true).holds is True and prove(sympy.false).holds is False


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (lambda: ("x > 0",), TypeError, "not a SymPy inequality"),
        (lambda: (x + 1,), TypeError, "not a SymPy inequality"),
        (lambda: (x == y,), TypeError, "Eq"),
        (lambda: (x > 0, {x: (2, 1)}), ValueError, "no value"),
        (lambda: (x > 0, {y: (1, 2)}), ValueError, "not a symbol"),
        (lambda: (sympy.Function("f")(x) > 0,), ValueError, "cannot be evaluated"),
        (lambda: (recovery("uniform", [1], [v]) < 1, {v: (-1, 1)}), ValueError, "negative"),
        (lambda: (recovery("uniform", [p, x], [1, 2]) < 1,), ValueError, "1 minus the rest"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        prove(*arguments())


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "soon"])
def test_bad_timeouts(timeout):
    with pytest.raises(ValueError, match="timeout"):
        prove(x > 0, timeout=timeout)

import os
import pickle
import subprocess
import sys
from fractions import Fraction

import pytest
import sympy
from hypothesis import example, given
from hypothesis import strategies as st
from sympy import Eq, Ne, Rational, sqrt

from wpca_sym.exact import GroupSum, IdentityError, check_identity, expand_sums, per_group, write_out_sums

S = GroupSum
p, v = per_group("p v", positive=True)
b, q = per_group("b q")
x, y, z = sympy.symbols("x y z")
c = sympy.Symbol("c", positive=True)
f = sympy.Function("f")
ADDS_TO_ONE = {S(p): 1}

TRUE = {
    "linearity": (S(x * p + y * v), x * S(p) + y * S(v), ()),
    "a constant summed": (S(x), x * S(1), ()),
    "variance": (S(p * (v - S(p * v)) ** 2), S(p * v**2) - S(p * v) ** 2, ADDS_TO_ONE),
    "a named mean": (S(p * (v - x) ** 2), S(p * v**2) - x**2, [Eq(S(p), 1), Eq(x, S(p * v))]),
    "partial fractions": (S(p / (x - v)) - S(p / (y - v)), (y - x) * S(p / ((x - v) * (y - v))), ()),
    "division with remainder": (S(p * v / (x - v)), x * S(p / (x - v)) - 1, ADDS_TO_ONE),
    "equal constants in denominators": (S(p / (x - v)), S(p / (y - v)), Eq(x, y)),
    "a relation inside a denominator": (S(p / (S(p) + v)), S(p / (1 + v)), ADDS_TO_ONE),
    "linearity inside a denominator": (
        S(q / (v + S(p / (1 + v)) + S(p * v / (1 + v)))),
        S(q / (v + S(p))),
        (),
    ),
    "a relation in each group": (S(p * b / (x - b * v)), S(p * b / (x - v)), {b**2: b}),
    "disjoint groups": (S((b + q) ** 2), S(b**2) + S(q**2), {b * q: 0}),
    "a relation whose factor may be zero": (S(x * b * (q + y)), 0, {x * (q + y): 0}),
    "linearity beside such a relation": (S(b / (1 + q)) + S(b * q / (1 + q)), S(b), {x * b: 0}),
    "a dependency that appears only in a special case": (
        S((y * b * (x * b + 7) + x) / (x * b + 7)),
        y * S(b) + x * S(1 / (x * b + 7)),
        (),
    ),
    "equal groups": (S(p * v) ** 2, S(p) * S(p * v**2), {v: x}),
    "an identity in each group": (p / S(p) * S(p * v), p * x, {S(p * (v - x)): 0}),
    "a factor declared non-zero": (S(b), 0, [Eq(S((x - y) * b), 0), Ne(x, y)]),
    "a factor declared positive": (S(b), 0, [Eq(S((x - y) * b), 0), x > y]),
    "a positive factor": (S(b), 0, {c * S(b) * S(p): 0}),
    "both cases": (x * y * z, 0, {x * y: 0}),
    "a repeated factor": (x, 0, {x**2: 0}),
    "the positive root": (c, 2, {c**2: 4}),
    "a square root": (S(p * (sqrt(v) + 1) ** 2), S(p * v) + 2 * S(p * sqrt(v)) + 1, ADDS_TO_ONE),
    "the root of a sum": ((sqrt(S(p)) - 1) * (sqrt(S(p)) + 1), 0, ADDS_TO_ONE),
    "symbolic powers": (S(v ** (1 - x)), S(v / v**x), ()),
    "the imaginary unit": (S((b + sympy.I) * (b - sympy.I)), S(b**2) + S(1), ()),
    "other functions": (S(f(x) * (f(v) + 1)), f(x) * (S(f(v)) + S(1)), ()),
    "a derivative": (S(p / (x - v)).diff(x), -S(p / (x - v) ** 2), ()),
    "plain numbers": (Fraction(1, 2), Rational(1, 2), ()),
}

FALSE = {
    "a group symbol taken out": (S(p * v), v * S(p), ()),
    "a function of one taken out": (S(p * f(v)), f(v) * S(p), ()),
    "a radical of one taken out": (S(p * sqrt(v + x)), sqrt(v + x) * S(p), ()),
    "a constant summed": (S(x), x, ADDS_TO_ONE),
    "a product of sums": (S(p * v), S(p) * S(v), ()),
    "a quotient of sums": (S(p / v), S(p) / S(v), ()),
    "a nested sum merged": (S(p * S(v)), S(p * v), ()),
    "a nested sum dropped": (S(S(v)), S(v), ()),
    "a relation that was not given": (S(p * (v - S(p * v))), 0, ()),
    "a sum's relation used in each group": (S(p * v), S(v), ADDS_TO_ONE),
    "a sum's relation used in one group": (b, 0, {S(b): 0}),
    "the same case in every group": (S(b) * S(1 - b), 0, {b**2: b}),
    "the same factor zero in every group": (S(b) * S(q), 0, {b * q: 0}),
    "dividing by what may be zero": (S(b), 0, {S((x - y) * b): 0}),
    "dividing by a leading coefficient": (S(b) * z, S(q) * c, {x * S(b): y * c, x * S(q): y * z}),
    "dividing by a sum that may be zero": (x, 0, {x * S(b): 0}),
    "dividing by it in each group": (S(b), 0, {x * b: 0}),
    "one root of two": (x, 2, {x**2: 4}),
    "the sign of a root": (sqrt(x**2), x, ()),
    "roots multiplied": (sqrt(x) * sqrt(y), sqrt(x * y), ()),
    "a tiny difference": (S(p), 1 + Rational(1, 10**400), ADDS_TO_ONE),
}

CONTRADICTIONS = {
    "two values": [Eq(S(p), 1), Eq(S(2 * p), 1)],
    "two values in each group": [Eq(b, 1), Eq(b, 2)],
    "a sum against its terms": [Eq(b, 0), Eq(S(b * q), 1)],
    "no common root": [Eq(x**2, 2), Eq(x**3, 3)],
    "through linearity": [Eq(S(b / (1 + v)), 0), Eq(S(b * v / (1 + v)), 0), Eq(S(b), 1)],
    "equal and unequal": [Eq(x, y), Ne(2 * x, 2 * y)],
    "a negative sum of positive terms": {S(p): -1},
    "no groups": {S(1): 0},
    "a sign, after substitution": {c: y - 1, y: 0},
    "an inequality": [x > 1, Eq(x, 0)],
    "opposite inequalities": [x > y, x < y],
    "false at sight": [Eq(c, -1)],
    "a zero denominator": {1 / (S(p) - 1): y, S(p): 1},
}


@pytest.mark.parametrize("name", TRUE)
def test_true_identities_are_proved(name):
    left, right, relations = TRUE[name]
    assert check_identity(left, right, given=relations) is True


@pytest.mark.parametrize("name", TRUE)
def test_a_true_identity_that_is_off_by_one_is_rejected(name):
    left, right, relations = TRUE[name]
    with pytest.raises(IdentityError) as rejection:
        check_identity(left + 1, right, given=relations)
    assert rejection.value.residual == 1


@pytest.mark.parametrize("name", FALSE)
def test_false_identities_are_rejected(name):
    left, right, relations = FALSE[name]
    with pytest.raises(IdentityError) as rejection:
        check_identity(left, right, given=relations)
    assert rejection.value.residual != 0


@pytest.mark.parametrize("name", CONTRADICTIONS)
def test_contradictions_prove_nothing(name):
    with pytest.raises(ValueError, match="contradict"):
        check_identity(1, 1, given=CONTRADICTIONS[name])


def test_the_residual_is_what_is_missing():
    with pytest.raises(IdentityError, match=r"left - right = -2\*GroupSum\(p\*v\)\*\*2") as rejection:
        check_identity(S(p * (v - S(p * v)) ** 2), S(p * v**2) + S(p * v) ** 2, given=ADDS_TO_ONE)
    assert pickle.loads(pickle.dumps(rejection.value)).residual == -2 * S(p * v) ** 2


def test_a_special_case_that_fails_is_named():
    with pytest.raises(IdentityError, match="where x - y = 0") as rejection:
        check_identity(S(b), given={(x - y) * S(b): 0})
    assert (rejection.value.where, rejection.value.residual) == ((x - y,), S(b))


@pytest.mark.parametrize(
    ("arguments", "relations", "error", "message"),
    [
        (("__import__('os')",), (), TypeError, "left must be"),
        ((x, sympy.eye(2)), (), TypeError, "right must be"),
        ((sympy.Symbol("M", commutative=False),), (), TypeError, "left must be"),
        ((Eq(x, y),), (), TypeError, "left must be"),
        ((x,), "x = 0", TypeError, "is not an Eq"),
        ((x,), [S(p) == 1], TypeError, "write sympy.Eq"),
        ((x,), [x >= 0], TypeError, "is not an Eq"),
        ((0.5 * x, x / 2), (), ValueError, "float"),
        ((0.1, 0.1), (), ValueError, "float"),
        ((x / 0,), (), ValueError, "not finite"),
        ((1 / (x * (x + 1) - x**2 - x),), (), ValueError, "divides by zero"),
        ((1 / (S(p + v) - S(p) - S(v)),), (), ValueError, "divides by zero"),
        ((1 / (S(p) - 1), 1 / (S(p) - 1)), ADDS_TO_ONE, ValueError, "denominator"),
        ((S(sympy.IndexedBase("u")[sympy.Idx("l")]),), (), TypeError, "per_group"),
        ((S(p), S(sympy.Symbol("p", positive=True))), (), ValueError, "two different symbols are called p"),
        (((x + y + z + c + 1) ** 200,), (), ValueError, "limit"),
        ((x,), {(x + y + z + 1) ** 20: 2}, ValueError, "too tangled"),
        (((x + 1) ** 10**9,), (), ValueError, "limit"),
        ((S((p + v + b + q) ** 20),), (), ValueError, "limit"),
    ],
)
def test_bad_input_names_its_cause(arguments, relations, error, message):
    with pytest.raises(error, match=message):
        check_identity(*arguments, given=relations)


def test_substitution_reaches_into_sums_but_captures_nothing():
    assert S(p / (x - v)).subs({x: 2, p: v}) == S(v / (2 - v))
    assert S(p * x).subs(x, S(v)) == S(p * S(v))
    with pytest.raises(ValueError, match="cannot replace"):
        S(p * x).subs(x, v)
    assert S(p * v).diff(v) == sympy.Derivative(S(p * v), v)


def test_solve_reaches_into_sums_or_says_that_it_cannot():
    assert sympy.solve(S(p * x / v) - 1, x) == [1 / S(p / v)]
    assert sympy.solve(S(p * (x - v)), x) == [S(p * v) / S(p)]
    assert sympy.solve(S(p / (x * v + x)) - 1, x) == [S(p / (v + 1))]
    roots = sympy.solve(S(p * (x - v) ** 2) - 10, x)
    assert {write_out_sums(root, {p: [1, 1], v: [1, 5]}) for root in roots} == {2, 4}
    for equation, unknown in [(S(p / (x - v)) - 1, x), (S(p * x / v) - 1, p)]:
        with pytest.raises(NotImplementedError):
            sympy.solve(equation, unknown)
    assert sympy.latex(S(p) ** 2) == r"\left[\sum p\right]^{2}"


def test_solving_a_series_does_not_depend_on_the_hash_seed():
    script = """
import sympy
from wpca_sym.exact import recovery_series, write_out_sums
series = recovery_series("many_samples", order=1)
c, p, v, w, signal = (series.symbols[name] for name in ("c", "p", "v", "w", "lambda"))
(needed,) = sympy.solve(series.polynomial(1 / c) - sympy.Rational(9, 10), c)
print(write_out_sums(needed, {p: [1], v: [1], w: [1]}).subs(signal, 2))
"""
    for seed in "134":
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "15/2\n"


def test_sums_keep_their_brackets_in_latex():
    assert sympy.latex(S(p + v) ** 2) == r"\left[\sum \left(p + v\right)\right]^{2}"


def test_expanding_takes_out_constants_only():
    assert expand_sums(S(p * (v + y) / (c * (x + v)))) == S(p * v / (x + v)) / c + y * S(p / (x + v)) / c


def test_writing_out():
    assert write_out_sums(S(p * (v - S(p * v)) ** 2) + S(1), {p: [Fraction(1, 2)] * 2, v: [1, 5]}) == 6


@pytest.mark.parametrize(
    ("expression", "groups", "message"),
    [
        (S(p * v), {p: [1]}, "no values for v"),
        (S(p * v), {p: [1], v: [1, 2]}, "one length"),
        (S(p), {p: []}, "one length"),
        (v * S(p), {p: [1], v: [1]}, "differs between groups"),
        (S(x), {x: [1]}, "not a symbol from per_group"),
        (S(p), {p: [v]}, "must not contain"),
    ],
)
def test_writing_out_needs_a_value_for_each_group(expression, groups, message):
    with pytest.raises(ValueError, match=message):
        write_out_sums(expression, groups)


def combined(parts):
    return st.one_of(
        st.builds(sympy.Add, parts, parts),
        st.builds(sympy.Mul, parts, parts),
        st.builds(lambda above, below: above / (below + 7), parts, st.sampled_from([x, b, x * b, S(b)])),
        st.builds(S, parts),
    )


EXPRESSIONS = st.recursive(st.sampled_from([x, y, b, q, p, sympy.S(-1)]), combined, max_leaves=4)
SMALL = st.integers(-1, 1)


@st.composite
def worlds(draw):
    """A function that gives an expression's value in each group. Small values make many factors vanish."""
    rows = draw(st.lists(st.tuples(SMALL, SMALL, st.integers(1, 2)), min_size=1, max_size=3))
    constants = {x: draw(SMALL), y: draw(SMALL)}

    def value(expression, row):
        if isinstance(expression, S):
            return sum(value(expression.summand, each) for each in rows)
        if expression.args:
            return expression.func(*(value(part, row) for part in expression.args))
        return sympy.S({**constants, b: row[0], q: row[1], p: row[2]}.get(expression, expression))

    return lambda expression: {value(expression, row) for row in rows}


def vanishing(expression, values):
    return sympy.Mul(*(expression - value for value in values(expression)))


@given(worlds(), st.lists(st.tuples(EXPRESSIONS, EXPRESSIONS), min_size=1, max_size=2), st.data())
def test_a_counterexample_means_rejection_and_a_multiple_of_a_relation_is_proved(values, pairs, data):
    relations = {vanishing(first, values) * second: 0 for first, second in pairs}
    parts = [part for pair in pairs for part in pair]
    parts += [part - value for part in parts for value in sorted(values(part))]
    tempting = st.sampled_from([*parts, *map(S, parts)])
    goal = data.draw(tempting) * data.draw(tempting | st.just(1))
    if values(goal) != {0}:
        with pytest.raises(IdentityError):
            check_identity(goal, given=relations)
    for relation in relations:
        assert check_identity(relation * goal, given=relations)


def test_a_multiple_of_a_relation_that_is_too_tangled_to_solve():
    part, total = b * (b + y) / (S(b) + 7) - sympy.Rational(1, 6), S(-1 / (b + 7))
    other = (total + sympy.Rational(1, 6)) * (b + p + p / (S(b) + 7)) / (b * x + 7)
    assert check_identity(part**2 * S(b) * S(total), given={part * S(b): 0, other: 0})


def test_a_multiple_of_one_of_two_nonlinear_relations():
    part = (b / (x + 7) + b / (b + 7)) / (x + 7)
    first = (part - sympy.Rational(1, 32)) * part / (x + 7)
    second = (S(p) / (S(b) + 7) - sympy.Rational(1, 3)) * part
    assert check_identity(second * part / (x + 7), given={first: 0, second: 0})


@given(EXPRESSIONS, EXPRESSIONS, EXPRESSIONS)
@example(b * q, q / (b * x + 7) + q / (b + 7), S(2 * q))
def test_linearity_is_always_proved(first, second, factor):
    constant = S(factor)
    assert check_identity(S(sympy.together(constant * first + second)), constant * S(first) + S(second))

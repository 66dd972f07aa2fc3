import json
from fractions import Fraction
from itertools import product

import pytest

from tests import reference


def command(samples="2", proportions="1/5,4/5", variances="1,3..5", signal="8"):
    return [
        *("predict", "--samples-per-dimension", samples, "--proportions", proportions),
        *("--noise-variances", variances, "--signal-variance", signal),
    ]


def assert_bounds(bounds, truths):
    """The truths include the extremes, so the bounds must hold and be tight to their four digits."""
    for name, ends in bounds.items():
        values = [float(truth[name]) for truth in truths]
        assert min(values) * (1 - 2e-3) <= float(ends["lower"]) <= min(values)
        assert max(values) <= float(ends["upper"]) <= max(values) * (1 + 2e-3)


def test_each_weighting_gets_tight_bounds(cli):
    [component] = json.loads(cli(*command(), "--json").out)["components"]
    assert list(component["bounds"]) == ["uniform", "inverse_variance", "optimal", "cleanest"]
    for weights, bounds in component["bounds"].items():
        variances = [[1, 3 + Fraction(step, 4)] for step in range(9)]
        assert_bounds(bounds, [reference.predict(2, ["1/5", "4/5"], v, 8, weights) for v in variances])


def test_the_cleanest_group_may_change_or_tie(cli):
    shares = ["1/10", "3/10", "3/5"]
    out = cli(*command("2", ",".join(shares), "1..3,2..4,2..3"), "--weights", "cleanest", "--json").out
    truths = [reference.predict(2, shares, v, 8, "cleanest") for v in product([1, 2, 3], [2, 3, 4], [2, 3])]
    nearly_tied = [3 - Fraction(1, 10**9), 4, 3]
    truths.append(reference.predict(2, shares, nearly_tied, 8, "cleanest"))
    assert_bounds(json.loads(out)["components"][0]["bounds"]["cleanest"], truths)


def test_proportions_sum_to_one(cli):
    out = cli(*command("2", "0.1..0.5,0.6..1", "1,4"), "--weights", "uniform", "--json").out
    truths = [reference.predict(2, p, [1, 4], 8, "uniform") for p in (["0.1", "0.9"], ["0.4", "0.6"])]
    assert_bounds(json.loads(out)["components"][0]["bounds"]["uniform"], truths)


def test_a_note_says_when_a_proportion_passes_its_range(cli):
    out = cli(*command("2", "0.2..0.4,0.2..0.4,0.2..0.5", "1,2,3"), "--weights", "inverse_variance").out
    assert "Proportion 3 is what the others leave, 0.2 to 0.6." in out


def test_the_table_rounds_outwards(cli):
    # One group recovers (c − v²/λ²)/(c + v/λ), which is 1/3 and 7/10 at the ends.
    status, out, _ = cli(*command("2", "1", "1", "1..2"), "--weights", "uniform", "--digits", "2")
    assert status == 0
    assert "0.33 to 0.71" in out


def test_a_weighting_without_bounds_does_not_hide_the_others(cli):
    status, out, _ = cli(*command("2", "0..1,0..1", "1,2"), "--weights", "cleanest", "--weights", "1,0.5")
    assert status == 0
    assert "where the groups that have weight are empty" in out
    assert "No bounds for given" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (command(variances="1,5..3"), "lower end first"),
        (command(variances="1,3.."), "not a number or a range"),
        (command(variances="1,3...5"), "not a number or a range"),
        (command(variances="1,-1..5"), "is negative"),
        (command(variances="1,2,3..5"), "one entry for each group"),
        (command(samples="0..1"), "not positive"),
        (command(proportions="0.1..0.3,0.8"), "cannot vary alone"),
        (command(proportions="0.1..0.2,0.1..0.2"), "no values in these ranges sum to 1"),
        (command(proportions="0.1,0.2"), "must sum to 1"),
        ([*command(), "--exact"], "neither --exact nor --dimension"),
        ([*command(), "--dimension", "100"], "neither --exact nor --dimension"),
        ([*command(), "--digits", "40"], "1 to 15"),
        ([*command(), "--weights", "best"], "best"),
    ],
)
def test_bad_input(cli, arguments, message):
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert message in err

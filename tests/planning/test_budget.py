import itertools
import math
import re

import numpy as np
import pytest

from tests import reference
from tests.finite.reference import dense_trials
from wpca_sym import planning

WORKED = {"signal_variance": 10, "noise_variances": [2, 1], "costs": [1, 4], "available": [2, 1]}


def recovery(amounts, market):
    total = sum(amounts)
    inputs = (
        total,
        np.divide(amounts, total or 1),
        market["noise_variances"],
        market["signal_variance"],
        "optimal",
    )
    return float(reference.predict(*inputs, digits=15)["component_recovery"]) if total else 0


def vertices(costs, available, budget):
    """Each source gives all or nothing, except one that takes what is left of the budget."""
    for corner in itertools.product(*([0, limit] for limit in available)):
        if (left := budget - np.dot(corner, costs)) >= 0:
            yield corner
            for source, price in enumerate(costs):
                if corner[source] == 0 and left < price * available[source]:
                    yield (*corner[:source], left / price, *corner[source + 1 :])


def random_market(seed):
    rng = np.random.default_rng(seed)
    variances = 10 ** rng.uniform(-1, 1, rng.integers(1, 5))
    # Prices between 1/v and 1/v² make the best order of the sources depend on the recovery.
    costs = variances ** -rng.uniform(1, 2) * rng.uniform(0.8, 1.2, len(variances))
    available = 10 ** rng.uniform(-1, 1, len(variances))
    market = {
        "signal_variance": 10 ** rng.uniform(-0.5, 1),
        "noise_variances": variances,
        "costs": costs,
        "available": available,
    }
    return market, costs @ available * rng.uniform(0.05, 1.1)


def test_the_worked_example():
    purchase = planning.allocate(**WORKED, budget="9/2")
    assert purchase.samples_per_dimension.tolist() == [2, 5 / 8]
    assert purchase.component_recovery == pytest.approx(0.93279252, abs=5e-9)
    assert purchase.weights[0] / purchase.weights[1] == pytest.approx(11 / 24)
    assert (purchase.cost, purchase.enough, purchase.advice) == (4.5, True, "")


def test_advice_holds_as_it_is_printed():
    market = {"signal_variance": 1, "noise_variances": [0.1], "costs": [7], "dimension": 3}
    advised = re.search(r"above ([\d.]+) ", planning.allocate(**market, budget=1).advice)[1]
    assert planning.allocate(**market, budget=advised).enough


def test_value_for_money_beyond_the_range_of_floats():
    market = {"signal_variance": 1, "noise_variances": [1e-150, 1], "costs": [1e-200, 1e200], "dimension": 1}
    assert planning.allocate(**market, available=[3, 1], budget=1e199).samples.tolist() == [3, 0]
    assert planning.cheapest(**market, target=0.5).samples.tolist() == [1, 0]


@pytest.mark.parametrize("seed", range(10))
def test_numbers_given_as_text_buy_the_same(seed):
    market, budget = random_market(seed)
    floats = planning.allocate(**market, budget=budget)
    typed = planning.allocate(
        **market | {"noise_variances": market["noise_variances"].astype(str)}, budget=budget
    )
    for name in ("samples_per_dimension", "component_recovery", "weights"):
        assert getattr(typed, name) == pytest.approx(getattr(floats, name), rel=1e-14)


@pytest.mark.parametrize("seed", range(40))
def test_no_vertex_is_better_and_the_reverse_question_agrees(seed):
    market, budget = random_market(seed)
    purchase = planning.allocate(**market, budget=budget)
    best = max(recovery(vertex, market) for vertex in vertices(market["costs"], market["available"], budget))
    assert recovery(purchase.samples_per_dimension, market) == pytest.approx(best, abs=1e-13)
    assert purchase.component_recovery == pytest.approx(best, abs=1e-13)
    assert purchase.cost <= budget * (1 + 1e-14)
    assert purchase.enough == (best > 0)
    if best:
        reverse = planning.cheapest(**market, target=best * (1 - 1e-13))
        assert reverse.samples_per_dimension == pytest.approx(purchase.samples_per_dimension, abs=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_whole_samples_keep_to_the_limits(seed):
    market, budget = random_market(seed)
    purchase = planning.allocate(**market, budget=budget, dimension=37)
    assert purchase.samples @ market["costs"] <= budget * 37
    assert (purchase.samples <= market["available"] * 37).all()
    assert purchase.component_recovery == pytest.approx(recovery(purchase.samples / 37, market), abs=1e-13)
    for target in (0, purchase.component_recovery * 0.9) if purchase.enough else ():
        assert (
            recovery(planning.cheapest(**market, target=target, dimension=37).samples / 37, market) > target
        )


@pytest.mark.parametrize("seed", range(60))
def test_no_other_whole_numbers_are_better(seed):
    rng = np.random.default_rng(seed)
    market, _ = random_market(seed)
    limits = rng.integers(0, 6, len(market["costs"]))
    market["available"] = limits / 4
    counts = np.array(list(itertools.product(*(range(limit + 1) for limit in limits))))
    prices = counts @ market["costs"] / 4

    def passes(target):
        v, signal = market["noise_variances"], market["signal_variance"]
        return counts @ (signal**2 * (1 - target) / (v * (v + target * signal))) / 4 > 1

    budget = prices.max() * rng.uniform(0, 1)
    purchase = planning.allocate(**market, budget=budget, dimension=4)
    assert purchase.cost <= budget
    assert not (passes(purchase.component_recovery + 1e-12) & (prices <= budget)).any()
    for target in (0, rng.uniform(0, 0.9)):
        purchase = planning.cheapest(**market, target=target, dimension=4)
        assert purchase.samples.any() == passes(target).any()
        assert (purchase.enough or "handful" in purchase.advice) == passes(target).any()
        if purchase.samples.any():
            assert purchase.component_recovery > target
            assert purchase.cost == pytest.approx(prices[passes(target)].min(), rel=1e-13)


@pytest.mark.parametrize("variance", [0.001, 0])
def test_one_dear_sample_can_cost_more_than_enough_cheap_ones(variance):
    market = {"signal_variance": 1, "noise_variances": [variance, 1], "costs": [100, 1], "dimension": 10}
    assert planning.cheapest(**market, target=0.5).samples.tolist() == [0, 30]
    assert "above 1.1 " in planning.allocate(**market, budget=0.01).advice
    assert planning.allocate(**market, budget=10).samples.tolist() == [1, 0]


def test_a_handful_of_samples_is_not_judged_by_the_limit():
    market = {"signal_variance": 4, "noise_variances": [0.001], "costs": [1], "dimension": 100}
    recoveries, _ = dense_trials(100, [1], [0.001], [4], [1], 200)
    assert recoveries.mean() < 0.9
    purchase = planning.cheapest(**market, target=0.9)
    assert not purchase.enough and "confidence" in purchase.advice
    assert "handful" in planning.allocate(**market, budget=0.01).advice
    for harmless in ({"noise_variances": [1e-9]}, {"noise_variances": [0.1]}, {"dimension": None}):
        purchase = planning.cheapest(**market | harmless, target=0.9)
        assert (purchase.enough, purchase.advice) == (True, "")


def test_many_equal_sources_in_whole_samples():
    costs = np.random.default_rng(0).uniform(1, 2, 500)
    market = {"signal_variance": 1, "noise_variances": costs**-0.5, "costs": costs, "dimension": 1000}
    assert 1 < planning.cheapest(**market, target=0).cost < 1.002
    assert planning.allocate(**market, budget=1.002).enough


def test_amounts_beyond_floats_are_explained():
    assert "Check the units" in planning.cheapest(**{**WORKED, "signal_variance": 1e-200}, target=0.5).advice
    with pytest.raises(ValueError, match="budget: it buys more"):
        planning.allocate(signal_variance=1, noise_variances=[1], costs=[1e-300], budget=1e300)


def test_a_small_budget_is_told_what_would_do():
    purchase = planning.allocate(**WORKED, budget=0.01)
    assert (purchase.enough, purchase.component_recovery) == (False, 0)
    assert "Any budget above 0.04 " in purchase.advice
    assert planning.allocate(**WORKED, budget=0.0401).enough
    assert not planning.allocate(**WORKED, budget=0).samples_per_dimension.any()
    assert planning.cheapest(**WORKED, target=0, dimension=100).component_recovery > 0


def test_a_shortage_is_told_what_would_do():
    purchase = planning.cheapest(**WORKED, target=0.99)
    factor = float(re.search(r"Over (\S+) times", purchase.advice)[1])
    assert not purchase.enough
    assert recovery([2 * factor, factor], WORKED) == pytest.approx(0.99, abs=1e-7)
    assert (
        "are not above the threshold"
        in planning.allocate(**{**WORKED, "signal_variance": 0.1}, budget=99).advice
    )
    assert "Any lower target" in planning.cheapest(**WORKED, target=1).advice
    assert "Without a signal" in planning.allocate(**{**WORKED, "signal_variance": 0}, budget=1).advice


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"available": None}, [4.5, 0]),
        ({"available": [2, math.inf]}, [2, 5 / 8]),
        ({"available": ["2", "Inf"]}, [2, 5 / 8]),
        ({"available": [0, None]}, [0, 9 / 8]),
        ({"costs": [0, 9]}, [2, 1 / 2]),
        ({"noise_variances": [2, 0]}, [0, 1]),
        ({"noise_variances": [2e200, 1e200], "signal_variance": 1e201}, [2, 5 / 8]),
    ],
)
def test_edges_of_the_market(changes, expected):
    assert planning.allocate(**{**WORKED, **changes}, budget=4.5).samples_per_dimension.tolist() == expected


def test_one_noise_free_sample_is_enough():
    purchase = planning.cheapest(**{**WORKED, "noise_variances": [2, 0]}, target=1, dimension=50)
    assert (purchase.samples.tolist(), purchase.component_recovery) == ([0, 1], 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"costs": [1, -4]}, "costs (group 1): -4 is negative"),
        ({"costs": [1]}, "costs has length 1"),
        ({"available": [1, 2, 3]}, "available has length 3"),
        ({"available": [1, -math.inf]}, "available (group 1): -inf"),
        ({"budget": -1}, "budget: -1 is negative"),
        ({"signal_variance": [1, 2]}, "signal_variance must be one number"),
        ({"dimension": 2.5}, "dimension: 2.5"),
        ({"costs": [0, 1], "available": None}, "source 0 is free"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        planning.allocate(**{**WORKED, "budget": 1, **changes})

import math
from concurrent.futures import ThreadPoolExecutor

import moocore
import numpy as np
import pytest

import thalweg
from thalweg_algorithms._shared import dominance, variation
from thalweg_algorithms.frontier.gains import Gains


def test_ranks_and_crowding_are_those_of_the_paper():
    objectives = np.array([[0, 8.0], [1, 4], [3, 2], [4, 0], [5, 5], [0, 0], [0, 0]])
    violations = np.array([0, 0, 0, 0, 0, 2, 1.0])
    ranks = dominance.layers(objectives, violations)
    assert ranks.tolist() == [0, 0, 0, 0, 1, 3, 2]
    assert dominance.crowding(objectives, ranks)[1:3].tolist() == [3 / 4 + 6 / 8, 3 / 4 + 4 / 8]
    assert dominance.best_first(objectives, violations).tolist() == [0, 3, 1, 2, 4, 6, 5]


def test_crossover_and_mutation_have_the_papers_distributions():
    box, rng = thalweg.Box(np.array([-1e6]), np.array([1e6])), np.random.default_rng(0)
    children = variation.simulated_binary(-np.ones((8000, 1)), np.ones((8000, 1)), box, 2, 1, rng)
    spreads = np.abs(children[np.abs(children) != 1])
    assert len(spreads) == pytest.approx(8000, rel=0.05)
    assert np.mean(spreads < 0.8) == pytest.approx(0.8**3 / 2, abs=0.02)
    assert np.mean(spreads > 1.5) == pytest.approx(1.5**-3 / 2, abs=0.02)
    steps = variation.polynomial_steps(np.full(3, 0.3), np.array([0, 0.25, 1]), 1)
    assert steps == pytest.approx([-0.3, math.sqrt(0.5 + 0.5 * 0.7**2) - 1, 0.7])


@pytest.mark.parametrize("count", [2, 3, 5])
def test_gains_are_the_hypervolume_that_a_point_adds(count):
    rng = np.random.default_rng(count)
    front, points = rng.random((30, count)).round(1), rng.uniform(-0.2, 0.7, (20, count))
    before = moocore.hypervolume(front, ref=1.1)
    true = np.array([moocore.hypervolume([*front, p], ref=1.1) - before for p in points])
    found = Gains(front, 1.1, rng)(points)
    assert np.corrcoef(found, true)[0, 1] > 0.98
    assert count > 3 or found == pytest.approx(true)


def test_auto_beats_nsga2_at_five_times_the_budget_in_any_units():
    bar = thalweg.problem("cantilever-bar")

    def scaled(**x):
        outcome = bar.f(**x)
        return thalweg.Outcome(
            np.multiply(outcome.value, [1, 2**30]), constraints=outcome.constraints
        )

    own = thalweg.pareto(scaled, {"diameter": (10, 50), "length": (200, 1000)}, budget=30, seed=0)
    rival = thalweg.pareto(bar, algorithm="nsga2:size=20", budget=150, seed=0)
    assert own.hypervolume([3.5, 2.2 * 2**30]) / 2**30 > rival.hypervolume([3.5, 2.2])
    assert np.array_equal(own.fun, thalweg.pareto(bar, budget=30, seed=0).fun * [1, 2**30])


@pytest.mark.parametrize("budget", [25, None])
@pytest.mark.parametrize("asynchronous", [False, True])
def test_auto_takes_mixed_variables_failures_and_workers(budget, asynchronous):
    space = {
        "kind": thalweg.Choice(["a", "b", "c"]),
        "n": thalweg.Integer(1, 9),
        "rate": thalweg.Real(1e-3, 1, log=True, when={"kind": "b"}),
    }

    def f(kind, n, rate=1.0):
        return math.nan if kind == "c" else (n, rate + 1 / n, -n * rate, n % 3)

    with ThreadPoolExecutor(3) as pool:
        settings = {"workers": pool, "batch": 3, "asynchronous": asynchronous, "seed": 0}
        front = thalweg.pareto(f, space, budget=budget, callback=lambda p: p.nfev > 24, **settings)
    assert front.success
    assert len(front) > 3


def test_auto_finds_the_ends_of_a_front_of_orderings():
    def f(order):
        return sum(abs(item - i) for i, item in enumerate(order)), order.index(0) * -1.0

    front = thalweg.pareto(f, {"order": thalweg.Permutation(6)}, budget=400, seed=0)
    assert front.fun.tolist() == [[2 * place, -place] for place in range(6)]

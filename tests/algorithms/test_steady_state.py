"""`auto` and `bo` when results come one by one."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import thalweg
from support.simulated import simulate
from thalweg_algorithms.auto import steady

SQUARE = [(-5, 5)] * 2
NAMED = {"a": (-5, 5), "b": (-5, 5)}


def bowl(x):
    return float((x - 0.3) ** 2 @ np.arange(1, len(x) + 1))


@pytest.fixture
def no_process(monkeypatch):
    """Leave exploring to the cheap stages, as late in a long run."""
    monkeypatch.setattr(steady, "MOST_POINTS", 0)


@pytest.mark.parametrize("algorithm", ["auto", "bo"])
def test_every_vacancy_gets_a_new_experiment(algorithm):
    with thalweg.Optimizer(SQUARE, algorithm=algorithm, seed=0) as optimizer:
        running = list(optimizer.ask(8))
        points = list(running)
        for turn in range(25):
            assert len(running) == 8
            x = running.pop(turn % 5)
            optimizer.tell([bowl(x)], [x])
            running += list(new := optimizer.ask(1))
            points += list(new)
    assert pdist(points, "chebyshev").min() > 0.01
    assert optimizer.result.fun < 0.1


@pytest.mark.usefixtures("no_process")
def test_it_converges_to_many_digits_beside_failures():
    result, _ = simulate(lambda x: bowl(x) if x[0] > -1 else math.nan, SQUARE, budget=120)
    assert result.fun < 1e-12


@pytest.mark.usefixtures("no_process")
def test_with_no_budget_it_ends_by_itself():
    result, _ = simulate(lambda x: bowl(x - 50), None, x0=[1.0, 1.0])
    assert result.stop == "converged"
    assert result.fun < 1e-12
    assert simulate(lambda x: 1.0, [(0, 1)])[0].nfev < 200


@pytest.mark.usefixtures("no_process")
def test_it_meets_an_equality():
    result, _ = simulate(
        lambda x: thalweg.Outcome(x.sum(), equalities=[x @ x - 2]), SQUARE, 4, budget=80
    )
    assert result.violation < 1e-6
    assert result.fun == pytest.approx(-2, abs=1e-4)


@pytest.mark.usefixtures("no_process")
def test_an_invalid_start_without_bounds_is_left_behind():
    def far(x):
        return bowl(x - 8) if (x > 4).all() else math.nan

    assert simulate(far, None, 4, x0=[-1.0, -1.0], budget=150)[0].fun < 1e-3


def test_a_grid_is_visited_once():
    space = {"a": thalweg.Integer(0, 3), "b": thalweg.Choice(["x", "y", "z"])}
    result, finished = simulate(lambda a, b: a + (b != "y"), space, 4, budget=100)
    assert len({tuple(x.values()) for _, x, _ in finished}) == len(finished) == 12
    assert result.stop == "exhausted"


@pytest.mark.usefixtures("no_process")
def test_it_sorts_an_ordering():
    space = {"order": thalweg.Permutation(range(7))}
    result, _ = simulate(lambda order: np.abs(np.arange(7) - order).sum(), space, budget=200)
    assert result.fun == 0


def test_in_many_variables_it_goes_downhill():
    result, finished = simulate(bowl, [(-5, 5)] * 60, budget=400, x0=np.full(60, 3.0))
    assert len(finished) == 400
    assert result.fun < 0.6 * bowl(np.full(60, 3.0))


def test_a_fresh_optimizer_goes_by_known_rows_and_avoids_pending_ones():
    points = np.random.default_rng(0).uniform(-5, 5, (30, 2))
    rows = [{"a": a, "b": b, "value": bowl(np.array([a, b]))} for a, b in points]

    def suggest(known):
        with thalweg.Optimizer(NAMED, known=known, asynchronous=True, seed=0) as optimizer:
            return optimizer.ask(2)

    first = suggest(rows)
    second = suggest(rows + [x | {"status": "pending"} for x in first])
    first, second = (np.array([[*x.values()] for x in each]) for each in (first, second))
    assert bowl(first[0]) < 0.1
    assert cdist(second, np.vstack([first, points]), "chebyshev").min() > 0.05

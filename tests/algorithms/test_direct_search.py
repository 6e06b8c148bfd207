"""Differential evolution, the simplex and the coordinate search."""

import itertools

import numpy as np
import pytest
from scipy.optimize import rosen

import thalweg
from support.landscapes import bowl, rastrigin
from support.objectives import Spy
from thalweg_algorithms._shared.parabola import parabola_minimum


def solve(spec, f, dimension, **options):
    return thalweg.minimize(f, [(-5, 5)] * dimension, algorithm=spec, seed=0, **options)


def generations(spec, budget):
    batches = []

    def f(points):
        batches.append(points.copy())
        return [rastrigin(x) for x in points]

    solve(spec, f, 5, vectorized=True, budget=budget)
    return batches


@pytest.mark.parametrize(("f", "budget"), [(rastrigin, 10_000), (rosen, 15_000)])
def test_de_solves_rugged_and_curved_functions(f, budget):
    assert solve("de", f, 5, budget=budget, goal=1e-8).stop == "goal"


def test_de_shrinks_its_population_with_the_budget():
    sizes = [len(batch) for batch in generations("de:size=40", 1000)][2:-1]
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] >= 38
    assert sizes[-1] <= 5
    assert {len(batch) for batch in generations("de:size=40,shrink=false", 1000)[2:]} == {40}


def test_de_changes_every_child_and_never_lands_on_a_wall():
    start, others, children, *later = generations("de:size=40,archive=0", 1000)
    assert (children != np.vstack([start, others])).any(axis=1).mean() > 0.9
    assert np.abs(np.vstack(later)).max() < 5


def test_the_simplex_reflects_and_then_expands():
    spy = Spy(lambda x: -x[0] - 2 * x[1])
    solve("nelder-mead", spy, 2, x0=[0, 0], budget=5)
    assert np.array(spy.points).tolist() == [[0, 0], [1, 0], [0, 1], [1, 1], [1.5, 1.5]]


def test_the_simplex_follows_a_valley_and_converges():
    result = solve("nelder-mead", rosen, 3, x0=[-1, 1, 1])
    assert result.stop == "converged"
    assert result.x == pytest.approx(1, abs=1e-8)


def test_the_simplex_does_not_collapse_against_a_wall():
    assert solve("nelder-mead", lambda x: bowl(x - [9, 0]), 2, x0=[5, 5]).x == pytest.approx(
        [5, 0.3], abs=1e-6
    )


@pytest.mark.parametrize("f", [rastrigin, lambda x: np.sqrt(np.abs(x - 0.3)).sum() ** 2])
def test_the_coordinate_search_finds_the_global_minimum_of_each_line(f):
    assert solve("coordinate", f, 6, budget=1500, goal=1e-6).stop == "goal"


def test_the_coordinate_search_follows_a_slope_where_there_is_no_bound():
    result = thalweg.minimize(lambda x: bowl(x - 1e4), x0=[0, 0], algorithm="coordinate", budget=80)
    assert result.fun < 1e-9


def test_the_coordinate_search_visits_only_whole_numbers():
    result = thalweg.minimize(
        lambda a, b: (a - 70) ** 2 + abs(b + 3),
        dict.fromkeys("ab", thalweg.Integer(-100, 100)),
        algorithm="coordinate",
        budget=60,
        seed=0,
    )
    assert result.x == {"a": 70, "b": -3}


def test_a_parabola_through_any_three_of_its_points():
    for places in itertools.combinations([-4, 0, 1, 5], 3):
        heights = [3 * (t - 2) ** 2 - 1 for t in places]
        assert parabola_minimum(*places, *heights) == pytest.approx((2, -1))
    assert np.isnan(parabola_minimum(0, 1, 2, 0, 1, 2)).all()

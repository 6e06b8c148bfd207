"""The search for orderings: its moves, its models, and what it solves."""

import itertools

import numpy as np
import pytest

import thalweg
from thalweg_algorithms._shared import moves
from thalweg_algorithms.ordering import screen


def neighbours(move):
    return set(map(tuple, move(np.random.default_rng(0), 6, 3000).tolist()))


def test_each_move_gives_its_whole_neighbourhood_and_nothing_else():
    order, pairs = tuple(range(6)), list(itertools.combinations(range(6), 2))
    assert neighbours(moves.reverse) == {
        (*order[:i], *order[i : j + 1][::-1], *order[j + 1 :]) for i, j in pairs
    }
    assert neighbours(moves.swap) == {
        (*order[:i], j, *order[i + 1 : j], i, *order[j + 1 :]) for i, j in pairs
    }
    assert neighbours(moves.shift) == {
        (*order[:i], *order[j:k], *order[i:j], *order[k:])
        for i, j, k in itertools.combinations(range(7), 3)
        if min(j - i, k - j) <= 3
    }


def test_the_screen_learns_which_neighbour_of_a_one_way_trip_is_best():
    rng = np.random.default_rng(0)
    costs, learner = rng.random((5, 5)), screen.Screen(5)

    def cost(order):
        return costs[order[:-1], order[1:]].sum()

    for _ in range(400):
        order, other = rng.permutation(5), rng.permutation(5)
        learner.learn(order, other, cost(other) - cost(order))
    others = np.array([*itertools.permutations(range(5))][1:])
    assert learner.rank(np.arange(5), others)[0] == np.argmin([*map(cost, others)])


def ring(n):
    """Cities on a circle, in a shuffled order; the shortest tour goes round it."""
    cities = np.exp(2j * np.pi * np.random.default_rng(1).permutation(n) / n)
    return lambda order: np.abs(cities[order] - np.roll(cities[order], 1)).sum()


def test_it_solves_a_tour_of_thirty_cities():
    goal = 60 * np.sin(np.pi / 30) + 1e-9
    space = {"order": thalweg.Permutation(30)}
    result = thalweg.minimize(ring(30), space, algorithm="ordering", budget=4000, goal=goal, seed=0)
    assert result.stop == "goal"


def test_other_variables_and_orderings_are_searched_beside_it():
    def cost(order, jobs, speed, crew, mode):
        if jobs[0] == "d":
            return np.nan
        misplaced = sum(a != b for a, b in zip(jobs, "cadb", strict=True))
        return ring(6)(order) - 6 + misplaced + (speed - 0.3) ** 2 + abs(crew - 17) + (mode != "b")

    space = {"order": thalweg.Permutation(6), "jobs": thalweg.Permutation(list("abcd"))}
    space |= {"speed": (0, 1), "crew": thalweg.Integer(1, 50), "mode": thalweg.Choice(list("abc"))}
    result = thalweg.minimize(cost, space, algorithm="ordering", budget=1500, goal=1e-6, seed=0)
    assert result.x["speed"] == pytest.approx(0.3, abs=1e-3)
    assert result.stop == "goal"

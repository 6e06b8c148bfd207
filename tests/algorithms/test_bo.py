"""Bayesian optimisation."""

import numpy as np
from scipy.spatial.distance import pdist

import thalweg
from support.landscapes import bowl
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms.bo import acquisition, surrogate


def test_it_finds_branins_minimum_in_forty_evaluations():
    problem = thalweg.problem("branin")
    assert thalweg.minimize(problem, algorithm="bo", budget=40, seed=0).fun < problem.optimum + 0.05


def test_it_never_all_but_repeats_a_point():
    points = []
    thalweg.minimize(
        lambda x: points.append(x) or bowl(x), [(0, 1)] * 2, algorithm="bo", budget=40, seed=0
    )
    assert pdist(points, "chebyshev").min() > acquisition.SPACING


def test_a_proposal_allows_for_pending_points():
    gaps = []

    class Twice:
        def search(self, task, x0):
            archive = Archive(task)
            archive.evaluate(task.sample(8))
            search = acquisition.BayesianSearch(archive, 3)
            archive.pending = search.propose(1)
            gaps.append(np.abs(search.propose(1) - archive.pending).max())
            yield

    thalweg.minimize(bowl, [(0, 1)] * 2, algorithm=Twice(), seed=0)
    assert gaps[0] > 4 * acquisition.SPACING


def test_with_more_points_than_it_reads_it_keeps_the_best(monkeypatch):
    monkeypatch.setattr(surrogate, "MOST_POINTS", 12)
    assert thalweg.minimize(bowl, [(-1, 1)] * 2, algorithm="bo", budget=40, seed=0).fun < 1e-3


def test_it_finds_a_minimum_on_a_constraint():
    def disc(x):
        return thalweg.Outcome(x.sum(), constraints=[x @ x - 2])

    result = thalweg.minimize(disc, [(-5, 5)] * 2, algorithm="bo", budget=30, seed=0)
    assert result.violation == 0
    assert result.fun < -1.95


def test_it_ends_on_an_equality():
    def circle(x):
        return thalweg.Outcome(x.sum(), equalities=[x @ x - 2])

    result = thalweg.minimize(circle, [(-5, 5)] * 2, algorithm="bo", budget=50, seed=0)
    assert result.violation < 1e-6
    assert result.fun < -1.99


def test_auto_turns_to_it_for_integers_under_a_constraint():
    def knapsack(**counts):
        x = np.array([*counts.values()])
        return thalweg.Outcome(((x - [7, 3, 9]) ** 2).sum(), constraints=[x @ [1, 2, 1] - 16])

    space = {name: thalweg.Integer(0, 12) for name in "abc"}
    result = thalweg.minimize(knapsack, space, budget=30, seed=0)
    assert (result.fun, result.violation, result.stage) == (6, 0, "bo")

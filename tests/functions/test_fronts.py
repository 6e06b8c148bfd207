import numpy as np
import pytest

import thalweg


@pytest.mark.parametrize("name", [*(f"zdt{n}" for n in "12346"), *(f"dtlz{n}" for n in "1234567")])
def test_the_formulas_agree_with_pymoo(name):
    problem = thalweg.problem(name)
    peer = pytest.importorskip("pymoo.problems").get_problem(name, n_var=problem.dimension)
    X = np.random.default_rng(0).uniform(problem.lower, problem.upper, (5, problem.dimension))
    assert problem(X) == pytest.approx(peer.evaluate(X))


def test_the_known_fronts():
    assert thalweg.problem("zdt1:dim=3")([0.25, 0, 0]) == pytest.approx([0.25, 0.5])
    x = [0.1, 0.7, 0.4, 0.5, 0.5]
    assert thalweg.problem("dtlz1:objectives=4,dim=5")(x).sum() == pytest.approx(0.5)
    assert np.linalg.norm(thalweg.problem("dtlz2:objectives=4,dim=5")(x)) == pytest.approx(1)


@pytest.mark.parametrize("name", ["two-bar-truss", "cantilever-bar", "disc-brake"])
def test_a_design_has_a_front_and_constraints_that_bind(name):
    front = thalweg.pareto(name, algorithm="nsga2:size=30", budget=90, seed=0)
    assert len(front) > 5
    assert any(trial["status"] == "infeasible" for trial in front.trials)

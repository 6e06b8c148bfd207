"""Constraints have no units, and an answer meets them exactly wherever it can."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint

import thalweg
from support.objectives import BUILTIN, SQUARE, Spy, bowl, needs_residuals, offsets, solve
from support.walk import Walk
from thalweg.search.chain import Handled

every = pytest.mark.parametrize("name", BUILTIN)
scalar = pytest.mark.parametrize("name", [name for name in BUILTIN if not needs_residuals(name)])
several = pytest.mark.parametrize("name", ["auto", "slsqp", "cobyqa", "de", "lbfgs", Walk()])


def run(name, f, bounds, constraints, budget=500, **keywords):
    budget = (
        min(budget, 70) if name in ("bo", "cobyqa") else budget
    )  # They take milliseconds a point.
    keywords = {"seed": 0, "budget": budget, "constraints": constraints} | keywords
    return thalweg.minimize(f, bounds, algorithm=name, **keywords)


@scalar
def test_a_tiny_probability_is_met(name):
    result = run(name, lambda x: x[0], [(0, 20)], lambda x: 10 ** -x[0] - 1e-9)
    assert result.success
    assert 10 ** -result.x[0] <= 1e-9
    assert result.x[0] == pytest.approx(9, abs=1e-3)


@scalar
def test_a_tiny_length_is_met(name):
    result = run(name, lambda x: -x[0], [(0, 1e-5)], lambda x: x[0] - 2e-7, budget=300)
    assert result.success
    assert 2e-7 * (1 - 1e-4) <= result.x[0] <= 2e-7


@pytest.mark.parametrize("name", ["auto", "slsqp", "cmaes", "nelder-mead"])
def test_a_constraint_that_flattens_is_followed_along_its_edge(name):
    def risk(x):
        return np.exp(-x.sum()) - np.exp(-30)

    result = run(name, lambda x: x[0] ** 2 + 2 * x[1] ** 2, [(0, 40)] * 2, risk, budget=2000)
    assert risk(result.x) <= 0
    assert result.x == pytest.approx([20, 10], abs=0.05)


@several
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_unit_of_an_inequality_changes_nothing(name, unit):
    result = run(name, np.sum, SQUARE, lambda x: unit * (x @ x - 0.5))
    assert result.success
    assert result.x @ result.x <= 0.5
    assert result.fun == pytest.approx(-1, abs=2e-3 if isinstance(name, Walk) else 1e-4)


@several
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_unit_of_an_equality_changes_nothing(name, unit):
    result = run(name, np.sum, SQUARE, {"type": "eq", "fun": lambda x: unit * (x @ x - 0.5)})
    assert result.success
    assert result.x @ result.x == pytest.approx(0.5, abs=1e-8)
    assert result.violation <= 1e-6
    assert result.fun == pytest.approx(-1, abs=0.02 if isinstance(name, Walk) else 1e-3)


@several
def test_an_equality_that_flattens_is_not_met_early(name):
    tiny = {"type": "eq", "fun": lambda x: 10 ** -x[0] - 1e-12}
    result = run(name, lambda x: x[0], [(0, 13)], tiny, x0=[1])
    assert result.success
    assert result.x[0] == pytest.approx(12, abs=1e-5)


@several
def test_tiny_contradictory_constraints_are_still_contradictory(name):
    apart = [lambda x: 1e-9 * (0.7 - x[0]), lambda x: 1e-9 * (x[0] - 0.5)]
    result = run(name, bowl, [(0, 1)], apart, budget=200)
    assert (result.success, result.feasible) == (False, False)


@several
def test_two_opposed_inequalities_get_rounding_error_and_no_more(name):
    def level(x):
        return 0.1 * x[0] + 0.7 * np.sinh(x[1]) - 1 / 30

    result = run(name, lambda x: x[0], SQUARE, [level, lambda x: -3 * level(x)])
    assert result.success
    assert abs(level(result.x)) < 1e-13
    assert result.fun < -0.95


@pytest.mark.parametrize("name", ["auto", "random", "de"])
@pytest.mark.parametrize(("limit", "count"), [(0.3, 3), (0.3 - 1e-10, 2)])
@pytest.mark.parametrize("extra", [(0, 0), (0, 1)])
def test_integers_get_rounding_error_and_no_more(name, limit, count, extra):
    space = {"n": thalweg.Integer(0, 9), "y": extra}
    result = run(name, lambda n, y: y - n, space, lambda n, y: 0.1 * n - limit, budget=200)
    assert result.success
    assert result.x["n"] == count


@every
@pytest.mark.parametrize("budget", [40, 150])
def test_a_run_that_ends_early_claims_only_what_is_exact(name, budget):
    budget = min(budget, 50) if name in ("bo", "cobyqa") else budget
    result = solve(name, offsets, constraints=lambda x: 1 - x @ x, budget=budget, x0=[1, 0.5])
    assert result.success
    assert result.x @ result.x >= 1


def test_an_equality_that_is_printed_to_six_digits_is_met_to_those():
    printed = {"type": "eq", "fun": lambda x: float(f"{1e3 * (x @ x):.6g}") - 1e3 / 3}
    result = run("slsqp", np.sum, SQUARE, printed)
    assert result.success
    assert result.x @ result.x == pytest.approx(1 / 3, rel=3e-6)


def test_a_goal_needs_a_feasible_point():
    result = run("slsqp", np.sum, SQUARE, lambda x: 1e-9 * (x @ x - 0.5), goal=-1.01)
    assert not result.success
    assert result.fun == pytest.approx(-1)


@pytest.mark.parametrize(
    "disc",
    [
        NonlinearConstraint(lambda x: x @ x, -1, 1, jac=lambda x: 2 * x),
        {"type": "ineq", "fun": lambda x, r: r - x @ x, "jac": lambda x, r: -2 * x, "args": (1,)},
    ],
)
def test_slsqp_needs_no_differences_where_all_slopes_are_given(disc):
    gradient, first = (lambda x: 2 * (x - 0.3)), LinearConstraint(np.eye(1, 30), 0.5, 0.5)
    result = run("slsqp", bowl, [(-2, 2)] * 30, [disc, first], gradient=gradient, x0=[0.1] * 30)
    assert result.success
    assert result.x == pytest.approx([0.5, *[(0.75 / 29) ** 0.5] * 29], abs=1e-6)
    assert result.spent < 3 * 30


def test_slopes_that_are_given_for_only_some_are_used():
    gradient, jac = Spy(lambda x: -2 * (x - 0.3)), Spy(lambda x: [1, 1])
    constraints = [lambda x: x[0] - 0.2, NonlinearConstraint(np.sum, 1, np.inf, jac=jac)]
    result = thalweg.maximize(
        lambda x: -bowl(x), SQUARE, algorithm="slsqp", gradient=gradient, constraints=constraints
    )
    assert result.x == pytest.approx([0.2, 0.8])
    assert result.njev == len(gradient.points) + len(jac.points)
    assert min(len(gradient.points), len(jac.points)) > 0


def test_keep_feasible_is_refused_by_name():
    with pytest.raises(thalweg.InputError, match="keep_feasible"):
        run("slsqp", bowl, SQUARE, NonlinearConstraint(np.sum, 1, 2, keep_feasible=True))


@pytest.mark.parametrize("handling", ["lagrangian", "penalty", "deb"])
def test_a_handling_can_be_chosen_and_is_named(handling):
    spec = f"de:size=12,handling={handling}"
    result = run(spec, np.sum, SQUARE, lambda x: 1e-9 * (x @ x - 0.5), budget=1500)
    assert result.handling == handling
    assert result.x @ result.x <= 0.5
    assert result.fun == pytest.approx(-1, abs=1e-3)
    assert thalweg.algorithm_spec(thalweg.algorithm(spec)) == spec


def test_debs_rules_put_every_feasible_point_first():
    class Ranks:
        def search(self, task, x0):
            values = task.values([[0.9], [0.6], [0.4], [0.1]])
            assert values.argsort().tolist() == [1, 0, 2, 3]
            assert values[:2].tolist() == [9e20, 6e20]

    assert run(
        Handled((Ranks(),), "deb"), lambda x: 1e21 * x[0], [(0, 1)], lambda x: 0.5 - x[0]
    ).nfev


def test_only_an_algorithm_that_needs_a_handling_gets_one():
    assert run("pso", bowl, SQUARE, lambda x: x[0], budget=50).handling == "lagrangian"
    assert run("slsqp", bowl, SQUARE, lambda x: x[0], budget=50).handling is None
    assert run("pso", bowl, SQUARE, (), budget=50).handling is None
    with pytest.raises(thalweg.InputError, match="takes no handling"):
        thalweg.algorithm("slsqp:handling=deb")
    with pytest.raises(thalweg.InputError, match="lagrangian or penalty or deb"):
        thalweg.algorithm("pso:handling=death")
    with pytest.raises(thalweg.Mismatch, match="needs slopes"):
        run("lbfgs:handling=deb", bowl, SQUARE, lambda x: x[0])

"""`success` means that the answer can be trusted."""

import itertools
import math

import attrs
import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint, rosen, rosen_der

import thalweg
from support.objectives import BUILTIN, SQUARE, Spy, bowl, needs_residuals

scalar = pytest.mark.parametrize("name", [name for name in BUILTIN if not needs_residuals(name)])
descents = pytest.mark.parametrize("name", ["lbfgs", "slsqp", "scg", "adam", "rprop", "bp"])


def run(name, f, bounds=None, budget=400, **keywords):
    budget = (
        min(budget, 80) if name in ("bo", "cobyqa") else budget
    )  # They take milliseconds a point.
    return thalweg.minimize(f, bounds, algorithm=name, budget=budget, seed=0, **keywords)


@descents
@pytest.mark.parametrize("factors", [[-1, -1], [1, 0], [1, -1]])
def test_a_wrong_gradient_is_named(name, factors):
    result = run(name, bowl, SQUARE, x0=[0.9, -0.8], gradient=lambda x: 2 * (x - 0.3) * factors)
    assert not result.success
    assert "gradient contradicts" in result.message


@descents
def test_a_wrong_sign_is_named_on_a_small_budget(name):
    result = run(name, bowl, SQUARE, budget=20, x0=[0.9, -0.8], gradient=lambda x: 0.3 - x)
    assert "gradient contradicts" in result.message


@pytest.mark.parametrize("budget", [30, 2000])
def test_a_right_gradient_leaves_budget_to_look_for_a_floor(budget):
    result = run("lbfgs", lambda x: -x @ x, x0=[1.0], gradient=lambda x: -2 * x, budget=budget)
    assert "unbounded" in result.message


def test_the_gradient_of_another_function_is_named():
    result = run("lbfgs", bowl, SQUARE, x0=[0.9, 0.9], gradient=lambda x: 2 * (x - 0.5))
    assert "gradient contradicts" in result.message


def test_a_wrong_jac_of_a_constraint_is_named():
    disc = NonlinearConstraint(lambda x: x @ x, -1, 0.5, jac=lambda x: [2 * x[0], 0.0])
    result = run("slsqp", np.sum, SQUARE, x0=[0.1, 0.1], constraints=disc)
    assert not result.success
    assert "jac contradicts" in result.message


@descents
@pytest.mark.parametrize(
    ("f", "gradient"),
    [
        (rosen, rosen_der),
        (lambda x: np.abs(x - 0.3).sum(), lambda x: np.sign(x - 0.3)),
        (lambda x: np.float32(100 + bowl(x)), lambda x: 2 * (x - 0.3)),
        (lambda x: np.sum((x - 3) ** 2), lambda x: 2 * (x - 3)),
        (bowl, lambda x: 2.1 * (x - 0.3)),
    ],
)
def test_a_right_gradient_is_never_doubted(name, f, gradient):
    assert run(name, f, [(-2, 2)] * 2, gradient=gradient).success


@scalar
@pytest.mark.parametrize("f", [lambda x: x[0], lambda x: -np.log1p(abs(x[0]))])
def test_an_objective_without_a_floor_fails(name, f):
    spy = Spy(f)
    result = run(name, spy, x0=[1.0, 1.0][: 1 + (name == "auto")])
    assert not result.success
    assert "unbounded" in result.message
    assert len(spy.points) == result.nfev <= 400


@pytest.mark.parametrize("name", ["auto", "lbfgs", "cmaes", "nelder-mead", "slsqp"])
@pytest.mark.parametrize(
    "f", [lambda x: x[1] ** 2 - x[0], lambda x: -math.exp(min(x[0], 700)) + abs(x[1])]
)
def test_one_open_side_is_enough_to_run_off(name, f):
    with np.errstate(all="ignore"):
        result = run(name, f, [(0, None), (-1, 1)], x0=[1, 0.5], budget=1000)
    assert not result.success
    assert "x[0]" in result.message


@pytest.mark.parametrize("name", ["auto", "lbfgs", "cmaes", "nelder-mead"])
def test_a_minimum_that_is_only_far_away_is_a_success(name):
    result = run(name, lambda x: (x[0] / 1e10 - 1) ** 2, x0=[1e6], budget=1500)
    assert result.success
    assert result.x[0] == pytest.approx(1e10, rel=1e-3)


def test_an_error_in_the_look_beyond_the_answer_does_not_end_the_run():
    def creep(task, x0):
        task.value([1.5])

    algorithm = attrs.make_class("Creep", [], class_body={"search": staticmethod(creep)})
    result = run(algorithm, lambda x: x[0] - math.log(x[0]), x0=[5])
    assert result.success
    assert result.failures == 1


@pytest.mark.parametrize("name", ["auto", "pso", "random"])
@pytest.mark.parametrize("is_raised", [False, True])
def test_almost_nothing_but_failures_is_no_success(name, is_raised):
    calls = itertools.count()

    def flaky(x):
        if next(calls) % 100 == 0:
            return bowl(x)
        if is_raised:
            raise OSError("no licence")
        return math.nan

    result = run(name, flaky, SQUARE, on_error="skip")
    assert not result.success
    assert "396 of 400" in result.message
    assert ("no licence" if is_raised else "NaN") in result.message


def test_a_spent_budget_with_many_failures_is_still_a_success():
    result = run("random", lambda x: bowl(x) if x[0] > 0.5 else math.nan, SQUARE)
    assert result.success
    assert result.failures > 250


def test_an_option_may_be_called_stages(tmp_path):
    @attrs.frozen
    class Staged:
        stages: int = thalweg.option(2, "Rounds of sampling")

        def search(self, task, x0):
            task.values(task.sample(self.stages))

    assert run(Staged(5), bowl, SQUARE, journal=tmp_path / "run").nfev == 6
    assert thalweg.algorithm_spec(Staged(5)) == "Staged:stages=5"
    assert "Staged" in str(
        thalweg.compare(["sphere"], [Staged(5), "random"], runs=2, budget=9).to_dict()
    )

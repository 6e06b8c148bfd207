"""One call gives the value, the constraints, the extras and the gradient."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import rosen, rosen_der

import thalweg
from support.objectives import BUILTIN, SQUARE, Spy, bowl, needs_residuals
from thalweg import Outcome

BEAM = {"width": (0.1, 2), "height": (0.1, 2)}


def beam(width, height):
    limits = {"stress": 1 / (width * height**2) - 1, "aspect": height / width - 2}
    return Outcome(width * height, constraints=limits, extras={"sag": height**-3})


@pytest.mark.parametrize("name", [name for name in BUILTIN if not needs_residuals(name)])
def test_a_simulator_with_constraints_is_launched_once_for_each_point(name):
    calls = []
    result = thalweg.minimize(
        lambda **x: calls.append(x) or beam(**x), BEAM, algorithm=name, budget=60, seed=0
    )
    assert len(calls) == result.nfev <= 60
    assert result.success
    assert result.constraints == beam(**result.x).constraints
    assert max(result.constraints.values()) <= 0
    assert result.extras == {"sag": result.x["height"] ** -3}


@pytest.mark.parametrize("name", ["auto", "slsqp", "de"])
def test_constraints_are_used_although_the_start_fails(name):
    def fragile(width, height):
        return math.nan if width > 1.9 else beam(width, height)

    start = {"width": 2, "height": 2}
    result = thalweg.minimize(fragile, BEAM, x0=start, algorithm=name, budget=1500, seed=0)
    assert result.fun == pytest.approx(2 ** (-1 / 3), rel=1e-3)


def test_equalities_and_functions_join_an_outcomes_constraints():
    result = thalweg.minimize(
        lambda x: Outcome(bowl(x), constraints=[x[0] - 0.2], equalities=[x.sum() - 1]),
        SQUARE,
        constraints=lambda x: -x[1],
        algorithm="slsqp",
    )
    assert result.x == pytest.approx([0.2, 0.8])
    assert result.constraints == pytest.approx([-0.8, 0, 0], abs=1e-8)


def test_a_failure_names_the_constraint():
    def hopeless(x):
        return Outcome(0, constraints={"mass": -1, "stress": 2 + x[0]})

    result = thalweg.minimize(hopeless, SQUARE, budget=30)
    assert not result.success
    assert "in stress" in result.message


@pytest.mark.parametrize(
    ("f", "words"),
    [
        (lambda x: Outcome(0, constraints={"a" if x[0] else "b": 0}), "names changed"),
        (lambda x: Outcome(0, constraints=[0]) if x[0] else 0.0, "number of inequalities"),
        (lambda x: Outcome(0, constraints={"ok": x[0] < 1}), "True or False"),
        (lambda x: Outcome(0, extras=[1]), "extras must be a dict"),
        (lambda x: Outcome("big"), "real numbers"),
    ],
)
def test_a_wrong_outcome_is_named(f, words):
    with pytest.raises(thalweg.InputError, match=words):
        thalweg.minimize(f, SQUARE, x0=[0, 0], algorithm="pso", on_error="skip")


@pytest.mark.parametrize("name", ["lbfgs", "slsqp", "scg"])
def test_a_gradient_comes_with_its_value(name, tmp_path):
    spy = Spy(lambda x: (rosen(x), rosen_der(x)))
    keywords = {"x0": [-1.2, 1], "gradient": True, "algorithm": name, "journal": tmp_path / "run"}
    result = thalweg.minimize(spy, **keywords)
    assert result.success
    assert result.x == pytest.approx(1, abs=1e-5)
    assert len(spy.points) == result.nfev == result.spent < 400
    assert len(np.unique(spy.points, axis=0)) > 0.9 * result.nfev
    again = thalweg.minimize(spy, **keywords)
    assert (again.fun, len(spy.points)) == (result.fun, result.nfev + again.rechecks)


def test_a_vectorised_maximum_may_come_with_its_gradients():
    def hill(X):
        return -((X - 0.3) ** 2).sum(axis=1), -2 * (X - 0.3)

    result = thalweg.maximize(hill, SQUARE, gradient=True, vectorized=True, algorithm="lbfgs")
    assert result.x == pytest.approx(0.3)
    with pytest.raises(thalweg.InputError, match=r"must return \(value, gradient\)"):
        thalweg.minimize(bowl, SQUARE, gradient=True)


def test_trials_are_a_flat_table_that_a_journal_repeats(tmp_path):
    def run():
        return thalweg.maximize(
            lambda width, height: math.nan if width < 0.3 else beam(width, height),
            BEAM,
            algorithm="random",
            budget=40,
            seed=1,
            journal=tmp_path / "run",
        )

    result, table = run(), pd.DataFrame(run().trials)
    pd.testing.assert_frame_equal(table, pd.DataFrame(result.trials), atol=1e-5)
    assert list(table)[:5] == ["id", "width", "height", "value", "status"]
    assert table.id.tolist() == list(range(1, 41))
    assert set(table.status) == {"ok", "infeasible", "failed"}
    assert table.value[table.status == "ok"].max() == result.fun
    valid = table.dropna()
    assert valid.sag.tolist() == pytest.approx((valid.height**-3).tolist())
    assert (table.seconds >= 0).all()
    assert len(pickle.loads(pickle.dumps(result)).trials) == 40


def test_a_variable_keeps_its_name_in_the_trials():
    def f(id, value):
        return Outcome(value, constraints={"id": -1}, extras={"status": "fine"})

    result = thalweg.minimize(f, {"id": (5, 6), "value": (2, 3)}, budget=1)
    (trial,) = result.trials
    assert {name: trial[name] for name in result.x} == result.x
    assert (trial["trial_id"], trial["trial_value"]) == (1, result.fun)
    assert (trial["constraint_id"], trial["extra_status"]) == (-1, "fine")


def test_trials_are_kept_up_to_a_limit():
    result = thalweg.minimize("sphere", algorithm="pso", budget=12_000)
    assert len(result.trials) == 10_000

import numpy as np
import pytest

import thalweg
import thalweg_neural
from support.study_parts import Jump, bowl, compare


@pytest.mark.parametrize("sign", [1, -1])
def test_the_goal_and_the_loss_are_distances_from_a_known_optimum(sign):
    problem = thalweg.Problem(
        lambda x: 100 + sign * x @ x, [(-5, 5)], x0=[5], optimum=100, maximize=sign < 0
    )
    near, far = compare(problem, {"near": Jump(0.5), "far": Jump(2)}, goal=1).summary
    assert (near["median_loss"], near["reached"]) == (0.25, 3)
    assert (far["median_loss"], far["reached"]) == (4, 0)


@pytest.mark.parametrize("sign", [1, -1])
def test_beating_a_stated_optimum_is_better_and_is_reported(sign):
    problem = thalweg.Problem(
        lambda x: sign * x @ x, [(-5, 5)], x0=[5], optimum=sign * 0.1, maximize=sign < 0
    )
    study = compare(problem, {"near": Jump(0.33), "best": Jump(0)}, runs=6)
    assert study.rankings[0]["winner"] == "best"
    assert f"The stated optimum, {sign * 0.1}, was beaten by best, by up to 0.1." in study.verdict
    assert [row["beat_optimum"] for row in study.summary] == [0, 6]
    assert study.plot().axes[0].lines[1].get_ydata()[-1] == pytest.approx(-0.1)


@pytest.mark.parametrize("optimum", [0, None])
@pytest.mark.parametrize("unit", [1e6, 1, 1e-30])
def test_losses_tie_under_a_precision_that_shrinks_with_a_tiny_objective(unit, optimum):
    problem = thalweg.Problem(lambda x: unit * x @ x, [(-5, 5)], x0=[5], optimum=optimum)
    study = compare(problem, {"exact": Jump(0), "close": Jump(1e-16), "off": Jump(0.01)}, runs=7)
    assert study.rankings[0]["leaders"] == ["exact", "close"]
    assert "exact and close share" in study.verdict
    assert f"to a precision of {min(1e-8, 25e-8 * unit):.1g}" in study.verdict


def test_a_goal_finer_than_the_precision_still_tells_runs_apart():
    rivals = {"exact": Jump(0), "close": Jump(1e-5)}
    assert compare(bowl(x0=[5, 5]), rivals, runs=6, goal=1e-14).rankings[0]["winner"] == "exact"


def test_a_networks_row_has_one_unit_and_one_model():
    X = np.random.default_rng(0).normal(size=(60, 2))
    problem = thalweg_neural.problem(X, 1e3 * (X[:, 0] + np.sin(9 * X[:, 1])), hidden=2)
    study = compare(problem, "trainbr", runs=1, budget=500)
    header, _, row = (line.split(" | ") for line in repr(study).splitlines()[2:5])
    shown = float(row[header.index("training loss")].replace(",", ""))
    assert shown == pytest.approx(study.runs[0]["metrics"]["train_mse"], rel=1e-3)
    assert shown > 1e5
    assert study.ranked_by("training loss").rankings[0]["measure"] == "train_mse"
    assert "| algorithm | objective |" in repr(study.ranked_by("loss"))


def test_an_infeasible_run_ranks_behind_a_feasible_one():
    class Direct(Jump):
        handles_constraints = True

    problem = bowl(x0=[0, 0], constraints=[lambda x: abs(x[0] - 3)])
    study = compare(problem, {"cheat": Direct(0.1), "honest": Direct(3)})
    assert study.rankings[0]["order"] == ["honest", "cheat"]
    assert "cheat failed 3 of 3 runs" in study.verdict


def test_a_problem_given_twice_is_no_further_evidence():
    study = compare(["sphere"] * 6 + ["ackley"], ["pso", "random"], runs=1)
    assert study.tests[-1]["pairs"] == 2


def test_two_exact_fits_tie_in_test_loss():
    X = np.random.default_rng(0).normal(size=(40, 2))
    problem = thalweg_neural.problem(X, 1e6 * (X[:, 0] - X[:, 1]), hidden=0)
    study = compare(problem, ["lm", "scg", "random"], runs=7, budget=200)
    assert sorted(study.rankings[0]["leaders"]) == ["lm", "scg"]
    assert "share the best test loss" in study.verdict


def test_a_problem_declares_how_its_metrics_are_read_and_the_store_remembers(tmp_path):
    class Cautious(thalweg_neural.NetworkProblem):
        measures = (
            thalweg.Measure("test_mse", "test"),
            thalweg.Measure("test_error", "test", "loss", maximize=True),
            thalweg.Measure("validation_mse", role="score", percent=True, title="misfit"),
        )

    iris = thalweg.problem("iris:hidden=2")
    compare(Cautious(iris.dataset, iris.options), [Jump(0), "lm"], budget=300, out=tmp_path)
    study = thalweg.Study.load(tmp_path)
    assert study.rankings[0]["measure"] == "test_error"
    assert study.rankings[0]["order"][1] == "lm"
    assert "| algorithm | test loss | IQR | misfit |" in repr(study)

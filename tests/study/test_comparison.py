import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import thalweg
import thalweg_neural
from support.study_parts import Jump, bowl, numbers


def compare(problems, algorithms, **keywords):
    return thalweg.compare(
        problems, algorithms, **{"runs": 3, "budget": 60, "workers": 1} | keywords
    )


def test_any_workers_give_the_same_numbers_for_lambdas_instances_and_networks():
    class Local(Jump):
        pass

    noisy = thalweg.Problem(lambda x: x[0] + np.random.random(), [(0, 1)])  # noqa: NPY002
    problems = {"mine": bowl(), "net": "iris:hidden=2"}
    algorithms = {"swarm": thalweg.algorithm("pso:size=5"), "lm": "lm", "local": Local(0.5)}
    serial = numbers(compare(problems, algorithms, budget=300).runs)
    assert len(serial) == 15
    assert not any(run["failed"] for run in serial)
    parallel = compare(problems | {"noisy": noisy}, algorithms, budget=300, workers=2)
    alone = compare({"noisy": noisy}, algorithms, budget=300)
    assert numbers(parallel.runs) == serial + numbers(alone.runs)
    with ThreadPoolExecutor(2) as threads:
        assert numbers(compare(problems, algorithms, budget=300, workers=threads).runs) == serial


def test_a_run_depends_on_nothing_else_in_the_study_and_minimize_repeats_it():
    alone = compare("sphere", "pso", runs=2)
    crowd = compare(["ackley", "sphere"], ["ga", "pso"], runs=4).runs
    assert numbers(crowd[12:14]) == numbers(alone.runs)
    assert [run["seed"] for run in crowd[8:12]] == [run["seed"] for run in crowd[12:]]
    assert len({run["seed"] for run in crowd}) == 8
    again = thalweg.minimize("sphere", algorithm="pso", budget=60, seed=crowd[13]["seed"])
    assert (again.fun, again.x.tolist()) == (crowd[13]["fun"], alone.points("sphere", "pso")[1])
    assert compare("sphere", "pso", seed=1).runs[0]["fun"] != alone.runs[0]["fun"]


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


def test_an_algorithm_that_changes_itself_does_not_affect_its_next_run():
    class Drifting:
        to = 1.0

        def search(self, task, x0):
            self.to /= 2
            yield from Jump(self.to).search(task, x0)

    assert [run["fun"] for run in compare(bowl(x0=[5, 5]), Drifting()).runs] == [0.5] * 3


def test_namesakes_are_kept_apart():
    problems = [(lambda x: 1.0, [(0, 1)]), (lambda x: 2.0, [(0, 1)])]
    summary = compare(problems, "random").summary
    assert {row["problem"]: row["median_loss"] for row in summary} == {
        "<lambda>": 1,
        "<lambda> #2": 2,
    }


def test_a_problem_given_twice_is_no_further_evidence():
    study = compare(["sphere"] * 6 + ["ackley"], ["pso", "random"], runs=1)
    assert study.tests[-1]["pairs"] == 2


def test_a_problems_own_reason_for_a_mismatch_is_shown_whole():
    class Huge(thalweg.Problem):
        def why_not(self, need):
            return "too large. Shrink it."

    summary = compare(Huge(sum, [(0, 1)]), ["lm", "pso"]).summary
    assert summary[0]["mismatch"] == "too large. Shrink it."


def test_a_blank_label_gives_way_to_the_spec():
    assert compare("sphere", {" ": "pso"}).outline.algorithms == ("pso",)


def test_records_are_flat_and_a_notebook_gets_a_table():
    study = compare("iris:hidden=2", {"<b>": "pso"})
    assert study.to_records()[0]["test_mse"] == study.runs[0]["metrics"]["test_mse"]
    assert "<table>" in study._repr_html_()
    assert "&lt;b&gt;" in study._repr_html_()
    assert "test loss" in repr(study)


def test_a_comparison_leaves_no_thread_and_no_change_to_the_global_generator():
    threads, state = threading.active_count(), np.random.get_state()[1].copy()  # noqa: NPY002
    compare(bowl(), "pso")
    assert threading.active_count() <= threads
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize(
    ("problems", "algorithms", "keywords", "complaint"),
    [
        ([], "pso", {}, "list of problems is empty"),
        (sum, "pso", {}, "needs its bounds"),
        ("sphere", "lm", {}, "Nothing can run. For lm on sphere: needs residuals"),
        ("sphere", "pso", {"runs": 0}, "runs must be"),
        ("sphere", "pso", {"budget": 1.5}, "budget must be"),
        ("sphere", "pso", {"workers": 0}, "workers must be"),
        ("sphere", "pso", {"goal": -1}, "distance from it"),
        ("iris", "pso", {"rank_by": "test_eror"}, 'Did you mean "test_error"'),
        (["sphere"] * 11, "pso", {"runs": 10**6}, "11,000,000 runs"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(
    problems, algorithms, keywords, complaint, tmp_path
):
    with pytest.raises(thalweg.InputError, match=complaint):
        compare(problems, algorithms, out=tmp_path / "out", **keywords)
    assert not (tmp_path / "out").exists()

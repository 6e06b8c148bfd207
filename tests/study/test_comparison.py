import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import thalweg
from support.study_parts import Jump, bowl, compare, numbers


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


def test_an_algorithm_that_changes_itself_does_not_affect_its_next_run():
    class Drifting:
        to = 1.0

        def search(self, task, x0):
            self.to /= 2
            yield from Jump(self.to).search(task, x0)

    assert [run["fun"] for run in compare(bowl(x0=[5, 5]), Drifting()).runs] == [0.5] * 3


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

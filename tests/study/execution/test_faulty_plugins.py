import ctypes
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import thalweg
from support.study_parts import Faulty, Jump, bowl, numbers

MESSAGES = {
    "raise": "RuntimeError: boom",
    "exit": "SystemExit: 3",
    "die": "killed its process",
    "spin": "hung at study_parts.py:",
    "sleep": "hung at study_parts.py:",
    "swallow": "hung at",
    "native": "hung in native code",
}


def check_faults(faults, workers):
    algorithms = {fault: Faulty(fault) for fault in faults} | {"pso": "pso"}
    study = thalweg.compare(bowl(), algorithms, runs=1, budget=50, workers=workers, patience=0.3)
    *broken, sound = study.runs
    for fault, run in zip(faults, broken, strict=True):
        assert run["failed"]
        assert MESSAGES[fault] in run["message"]
    assert sound["success"]
    assert study.rankings[0]["order"][0] == "pso"


def test_no_fault_of_a_plugin_harms_the_other_runs(capfd):
    check_faults(["raise", "exit", "die", "swallow", "native"], workers=2)
    assert "chatter" not in capfd.readouterr().out


def test_faults_in_this_process():
    check_faults(["raise", "exit", "spin", "sleep"], workers=1)


def test_faults_on_a_users_executor():
    with ThreadPoolExecutor(1) as threads:
        check_faults(["raise", "spin"], workers=threads)


def test_a_second_hang_at_the_same_line_is_ended_sooner(monkeypatch):
    monkeypatch.setattr("thalweg.study.execution.hangs._PATIENCE_AT_A_KNOWN_PLACE", 0)
    starts = []

    class Sleeper:
        def search(self, task, x0):
            starts.append(time.monotonic())
            yield time.sleep(3600)

    study = thalweg.compare(bowl(), Sleeper(), runs=3, workers=1, patience=1)
    assert study.summary[0]["failed"] == 3
    assert starts[2] - starts[1] < starts[1] - starts[0]


@pytest.mark.skipif(sys.platform == "win32", reason="calls the C library's usleep")
def test_slow_honest_runs_outlast_the_patience():
    def holds_the_gil(x):
        if x[0] == 1:
            ctypes.PyDLL(None).usleep(2_600_000)
        elif x[0] == 2:
            time.sleep(1)
        return 10 - x[0]

    class Thinker:
        def search(self, task, x0):
            for point in task.sample(15):
                time.sleep(0.06)
                yield task.value(point)

    problem = thalweg.Problem(holds_the_gil, [(0, 3)], x0=[0])
    study = thalweg.compare(problem, [Jump(1), Jump(2), Thinker], runs=1, workers=2, patience=0.4)
    assert [run["success"] for run in study.runs] == [True] * 3


def test_a_timeout_ends_an_objective_that_hangs():
    problem = thalweg.Problem(lambda x: time.sleep(3600), [(0, 1)])
    (run,) = thalweg.compare(problem, "pso", runs=1, workers=1, timeout=0.1).runs
    assert "took over 0.1 s" in run["message"]


def test_a_run_whose_worker_is_killed_once_is_repeated(tmp_path):
    def mortal(x):
        if not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os._exit(1)
        return x[0]

    def runs(workers):
        problem = thalweg.Problem(mortal, [(0, 1)])
        return numbers(thalweg.compare(problem, "pso", runs=1, budget=9, workers=workers).runs)

    assert runs(workers=2) == runs(workers=1)

import contextlib
import errno
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import thalweg
from support.study_parts import numbers

STORED = Path(__file__).parent / "stored" / "version-1"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")

MINE = """
import json, pathlib, thalweg

TABLE = json.loads((pathlib.Path(__file__).parent / "data.json").read_text())
problem = thalweg.Problem(lambda x: TABLE["level"] + x[0], [(0, 1)], x0=[1])

class Algo:
    TO = 0.5

    def search(self, task, x0):
        yield task.value([self.TO])
"""


def stored_runs(folder):
    with contextlib.closing(sqlite3.connect(folder / "study.sqlite")) as db:
        return db.execute("SELECT key, run, result FROM runs ORDER BY 1, 2").fetchall()


def test_only_what_is_new_is_computed(tmp_path):
    calls = []

    def counted(x):
        calls.append(1)
        return x[0]

    def new_runs(algorithms, runs, budget=200):
        calls.clear()
        problem = thalweg.Problem(counted, [(0, 1)])
        study = thalweg.compare(
            problem, algorithms, runs=runs, budget=budget, out=tmp_path, workers=1
        )
        assert [run["nfev"] for run in study.runs] == [budget] * runs * len(algorithms)
        assert len(calls) // budget == study.stored - study.reused  # The check costs under a run.
        return study.stored - study.reused

    assert new_runs(["pso"], 2) == 2
    assert new_runs(["pso"], 2) == 0
    assert new_runs(["ga", "pso"], 3) == 4
    assert new_runs(["pso"], 1, budget=7) == 1
    assert new_runs(["pso"], 2) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["study.sqlite"]


def test_a_changed_data_file_or_source_is_never_mixed_with_old_runs(tmp_path):
    def best(source, level):
        (tmp_path / "data.json").write_text(f'{{"level": {level}}}')
        (tmp_path / "mine.py").write_text(source)
        for name in [name for name in sys.modules if name.startswith("thalweg_file_")]:
            del sys.modules[name]  # As in a new process.
        specs = f"{tmp_path}/mine.py:problem", f"{tmp_path}/mine.py:Algo"
        return thalweg.compare(*specs, runs=1, out=tmp_path, workers=1).runs[0]["fun"]

    assert best(MINE, 1) == 1.5
    assert best(MINE + "# A comment.", 1) == 1.5
    assert len(stored_runs(tmp_path)) == 1
    assert best(MINE, 2) == 2.5
    assert best(MINE.replace("TO = 0.5", "TO = 0.25"), 2) == 2.25
    assert best(MINE.replace("[self.TO]", "[0]"), 2) == 2


def test_a_change_anywhere_in_a_plugins_package_is_noticed(tmp_path, monkeypatch):
    (package := tmp_path / "changing_plugin").mkdir()
    (package / "__init__.py").write_text(
        "class Algo:\n    def search(self, task, x0):\n        from . import rule\n        yield\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    for rule in ("A = 1", "A = 1", "A = 2"):
        (package / "rule.py").write_text(rule)
        algorithm = __import__("changing_plugin").Algo
        thalweg.compare("sphere", algorithm, runs=1, out=tmp_path, workers=1)
    assert len(stored_runs(tmp_path)) == 2


def test_values_in_a_closure_are_part_of_a_problem(tmp_path):
    def best(levels):
        problem = thalweg.Problem(lambda x: sum(levels), [(0, 1)])
        return thalweg.compare(problem, "pso", runs=1, budget=1, out=tmp_path, workers=1).runs[0][
            "fun"
        ]

    assert [best([1, 2]), best([1, 3])] == [3, 4]


def test_a_run_that_ended_in_an_error_is_tried_again(tmp_path):
    problem = thalweg.Problem(lambda x: float((tmp_path / "licence").read_text()), [(0, 1)])
    settings = {"runs": 1, "budget": 1, "out": tmp_path, "workers": 1}
    assert thalweg.compare(problem, "pso", **settings).all_failed
    (tmp_path / "licence").write_text("1")
    assert thalweg.compare(problem, "pso", **settings).runs[0]["fun"] == 1
    assert len(stored_runs(tmp_path)) == 1


def resumed(folder, problem, algorithms="pso", **keywords):
    """Return how many runs were reused, having checked that they are those of a fresh study."""
    keywords = {"runs": 2, "budget": 100, "workers": 1} | keywords
    study = thalweg.compare(problem, algorithms, out=folder, **keywords)
    assert numbers(study.runs) == numbers(thalweg.compare(problem, algorithms, **keywords).runs)
    return study.reused


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("name", ["centre", "limit"])
def test_runs_that_no_longer_hold_are_set_aside_and_come_back(tmp_path, capsys, name, maximize):
    world = {"centre": 0.3, "limit": 5}
    problem = thalweg.Problem(
        lambda x: (x[0] - world["centre"]) ** 2,
        [(-1, 1)],
        constraints=lambda x: x[0] - world["limit"],
        maximize=maximize,
    )
    reused, first = [], world[name]
    for world[name] in (first, first, first + 1e-6, first + 1e-6, first):
        reused.append(resumed(tmp_path, problem, ["pso", "random"]))
    assert reused == [0, 4, 0, 4, 4]
    assert "4 of 4 runs found, checked and reused" in capsys.readouterr().err


def test_an_outage_loses_no_stored_run(tmp_path):
    server = {"is_up": True}
    problem = thalweg.Problem(lambda x: float(x[0]) / server["is_up"], [(0, 1)])
    assert [resumed(tmp_path, problem) for server["is_up"] in (True, False, True)] == [0, 0, 2]


def test_an_algorithm_that_reads_other_settings_is_run_again_alone(tmp_path):
    file = tmp_path / "step"

    class Stroll:
        def search(self, task, x0):
            while True:
                step = float(file.read_text()) * task.rng.normal(size=task.dimension)
                yield task.value(task.clip(task.best.x + step))

    reused = []
    for step in ("0.1", "0.1", "0.2"):
        file.write_text(step)
        reused.append(resumed(tmp_path, "sphere:dim=2", [Stroll(), "pso"], budget=30))
    assert reused == [0, 4, 2]


@pytest.mark.parametrize("noisy", [False, True])
def test_a_noisy_study_resumes_until_it_changes(tmp_path, noisy):
    rng, world, reused = np.random.default_rng(0), {}, []
    problem = thalweg.Problem(
        lambda x: x[0] + world["level"] + rng.normal(0, 0.01), [(0, 1)], noisy=noisy
    )
    for world["level"] in (0, 0, 0, 1):
        study = thalweg.compare(problem, "pso", runs=2, budget=100, out=tmp_path, workers=1)
        reused.append(study.reused)
    assert reused == [0, 2, 2, 0]


def test_networks_and_runs_that_the_clock_cut_are_reused(tmp_path):
    for problem, limits in [
        ("iris", {"budget": 100}),
        ("sphere", {"budget": 10**9, "seconds": 0.01}),
    ]:
        keywords = {"runs": 1, "out": tmp_path, "workers": 1} | limits
        studies = [thalweg.compare(problem, ["adam", "pso"], **keywords) for _ in range(2)]
        assert [study.reused for study in studies] == [0, 2]


def test_a_store_needs_no_shared_memory(tmp_path):
    seen = set()
    problem = thalweg.Problem(lambda x: seen.update(os.listdir(tmp_path)) or 0.0, [(0, 1)])  # noqa: PTH208
    thalweg.compare(problem, "pso", runs=3, budget=2, out=tmp_path, workers=1)
    assert seen - {"study.sqlite-journal"} == {"study.sqlite"}


def test_a_folder_without_locks_is_refused(tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "lockf", no_locks)
    with pytest.raises(thalweg.InputError, match="has no locks"):
        thalweg.compare("sphere", "pso", out=tmp_path)


def test_a_first_format_folder_takes_new_runs_and_keeps_the_old(tmp_path):
    shutil.copy(STORED / "study.sqlite", tmp_path)
    before = stored_runs(tmp_path)
    assert [resumed(tmp_path, "sphere:dim=2") for _ in range(2)] == [0, 2]
    assert set(before) < set(stored_runs(tmp_path))


def test_stored_times_hold_no_import(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import sys\nclass Algo:\n    def search(self, task, x0):\n"
        "        assert 'scipy.optimize' in sys.modules\n        yield"
    )
    algorithm = f"{tmp_path}/mine.py:Algo"
    assert not thalweg.compare("sphere", algorithm, runs=1, out=tmp_path, workers=2).all_failed


def check_resumes(folder, runs):
    before = stored_runs(folder)
    assert 0 < len(before) < runs
    resumed = thalweg.compare("sphere", "pso", runs=runs, budget=40, out=folder, workers=1)
    assert set(before) < set(stored_runs(folder))
    unbroken = thalweg.compare("sphere", "pso", runs=runs, budget=40, workers=1)
    assert numbers(resumed.runs) == numbers(unbroken.runs)


def command(folder, runs):
    words = f"-m thalweg compare sphere -a pso --runs {runs} --budget 40 --workers 1 --out"
    return [sys.executable, *words.split(), folder]


@posix_only
@pytest.mark.parametrize(("name", "code"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_study_that_is_killed_resumes_to_the_same_numbers(tmp_path, name, code):
    def heed_ctrl_c():  # A shell starts its background jobs with it ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        command(tmp_path, 100_000), stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as process:
        assert "100,000 runs" in process.stderr.readline()
        while process.poll() is None and len(stored_runs(tmp_path)) < 3:
            time.sleep(0.01)
        children = psutil.Process(process.pid).children()
        process.send_signal(getattr(signal, name))
        # The workers share the pipe, so this returns only once they have ended too.
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert children
    assert process.returncode == code
    check_resumes(tmp_path, len(stored_runs(tmp_path)) + 5)


@posix_only
def test_a_full_disk_loses_no_finished_run(tmp_path):
    thalweg.compare("sphere", "pso", runs=1, budget=40, out=tmp_path, workers=1)

    def fill_disk():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    done = subprocess.run(
        command(tmp_path, 100_000), capture_output=True, text=True, preexec_fn=fill_disk
    )
    assert done.returncode == 1
    assert "Stored runs are safe" in done.stderr
    assert "Traceback" not in done.stderr
    check_resumes(tmp_path, len(stored_runs(tmp_path)) + 5)


def test_format_version_1_is_read():
    study = thalweg.Study.load(STORED)
    assert [(row["algorithm"], row["runs"]) for row in study.summary] == [
        ("pso", 6),
        ("random", 6),
        ("lm", 0),
    ]
    assert study.verdict.startswith("sphere:dim=2: pso wins")
    assert len(study.points("sphere:dim=2", "pso")[0]) == 2
    assert study.plot().axes[0].lines[0].get_xdata()[-1] == pytest.approx(600)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ("PRAGMA user_version = 2", "format version 2"),
        ("PRAGMA application_id = 0", "not a Thalweg study"),
        (None, "not a database"),
    ],
)
def test_a_foreign_file_is_refused_and_left_alone(tmp_path, damage, complaint):
    path = Path(shutil.copy(STORED / "study.sqlite", tmp_path))
    if damage:
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute(damage)
    else:
        path.write_text("someone's notes" * 100)
    before = path.read_bytes()
    with pytest.raises(thalweg.InputError, match=complaint):
        thalweg.Study.load(tmp_path)
    with pytest.raises(thalweg.InputError, match=complaint):
        thalweg.compare("sphere", "pso", out=tmp_path)
    assert path.read_bytes() == before

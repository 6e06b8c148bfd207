"""Noise in other processes is independent, and what was meant to be fixed stays fixed."""

import importlib
import json
import multiprocessing
import os
import pickle
import random
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import thalweg
from thalweg.parallel.pool import Failed, open_pool

SIMULATOR = """
import random
import numpy as np

np.random.seed(0)
random.seed(0)
rng = np.random.default_rng(0)
DATA = rng.random()

class Model:
    rng = random.Random(0)

def draws(default=np.random.RandomState(0)):
    own = rng.random(), rng.spawn(1)[0].random(), Model.rng.random(), default.normal()
    return *own, np.random.rand(), random.random()
"""
LATE = """
import numpy as np
from noisy_simulator import rng as shared

DATA = shared.random()
rng = np.random.default_rng(0)
"""


@pytest.fixture
def work(tmp_path, monkeypatch):
    (tmp_path / "noisy_simulator.py").write_text(SIMULATOR)
    (tmp_path / "noisy_late.py").write_text(LATE)
    monkeypatch.syspath_prepend(tmp_path)
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    simulator = importlib.import_module("noisy_simulator")
    random.setstate(states[0])
    np.random.set_state(states[1])  # noqa: NPY002
    held = {"deep": [np.random.default_rng(0), np.random.RandomState(np.random.PCG64(0))]}
    sequence = np.random.SeedSequence(0)

    def work(job):
        if job == "crash":
            os._exit(1)
        inner = np.random.default_rng(0)
        import noisy_late

        noise = [*simulator.draws(), noisy_late.rng.random(), *(g.random() for g in held["deep"])]
        fixed = [inner.random(), np.random.default_rng(sequence).random()]
        return noise, [*fixed, simulator.DATA, noisy_late.DATA]

    yield work
    del sys.modules["noisy_simulator"]


def check(outcomes, count):
    noise, fixed = zip(*outcomes, strict=True)
    assert [len(set(source)) for source in zip(*noise, strict=True)] == [count] * 9
    first, second = np.random.default_rng(0).random(2)
    assert list(fixed) == [[first, first, first, second]] * count


def test_workers_and_their_replacements_draw_independently(work):
    with open_pool(work, 2) as pool:
        outcomes = [outcome for _, outcome in pool.run([0, 0, 0, "crash", 0, 0])]
        while not all(worker.is_ready() for worker in pool._workers):
            pool._workers[0].future.result(), pool._workers[1].future.result()
        outcomes += [outcome for _, outcome in pool.run([0, 0])]
    check([outcome for outcome in outcomes if not isinstance(outcome, Failed)], 7)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_executor_draws_independently_and_repeatably(work):
    def run(processes):
        with ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as executor:
            return sorted(outcome for _, outcome in open_pool(work, executor).run([0] * 6))

    check(outcomes := run(2), 6)
    # The last sources of the simulator are the global ones, which `random` seeds anew at a fork.
    assert [noise[:4] for noise, _ in run(1)] == [noise[:4] for noise, _ in outcomes]


def test_a_file_on_the_command_line_draws_independently(cli, tmp_path):
    (tmp_path / "noise.py").write_text(
        "import functools, numpy as np\nrng = np.random.default_rng(0)\n"
        "@functools.cache\ndef f(x):\n    return rng.random()\n"
    )
    journal = tmp_path / "run.jsonl"
    line = ["--var", "x=0:1", "--budget", "12", "-a", "random", "--workers", "2"]
    assert cli("minimize", f"{tmp_path}/noise.py:f", *line, "--journal", str(journal)).code == 0
    values = [json.loads(text).get("f") for text in journal.read_text().splitlines()]
    assert len(set(values) - {None}) == 12


def test_the_runs_of_a_study_draw_independently():
    rng = np.random.default_rng(0)
    problem = thalweg.Problem(lambda x: rng.random(), [(0, 1)], name="noise")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        study = thalweg.compare([problem], ["random"], budget=2, runs=4, workers=executor)
    assert len({run["fun"] for run in study.runs}) == 4


def test_an_executor_that_copies_within_this_process_leaves_its_generators_alone():
    class Copying(ThreadPoolExecutor):
        def submit(self, function, *arguments):
            return super().submit(pickle.loads(pickle.dumps(function)), *arguments)

    rng, before = np.random.default_rng(0), random.getstate()
    with Copying(2) as executor:
        draws = {draw for _, draw in open_pool(lambda _: rng.random(), executor).run([0] * 4)}
    assert len(draws) == 4
    assert (random.getstate(), rng.random()) == (before, np.random.default_rng(0).random())

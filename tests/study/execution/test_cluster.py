"""Against a real `dask scheduler` and two `dask worker` processes, on loopback."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

import thalweg
from support.study_parts import numbers

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", folder / "scheduler.json"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *words, *shared], cwd=folder)
        for words in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        with distributed.Client(scheduler_file=folder / "scheduler.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_plugin_that_a_worker_lacks_is_reported_first(cluster, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text(
        "class Algo:\n    def search(self, task, x0):\n        yield"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(thalweg.InputError, match=r"worker tcp.*No module named 'only_here'"):
        thalweg.compare("sphere", __import__("only_here").Algo, scheduler=cluster)


def test_a_users_file_and_its_neighbours_travel_to_the_workers(cluster, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "next_door.py").write_text("def centre(x):\n    return 0 * x")
    (tmp_path / "mine.py").write_text(
        "import next_door\n"
        "class Algo:\n    def search(self, task, x0):\n"
        "        yield task.value(next_door.centre(x0))"
    )
    words = "compare", "sphere", "iris", "-a", f"{tmp_path}/mine.py:Algo", "--runs", 2, "--json"
    runs = cli(*words, "--scheduler", cluster.scheduler.address).json["runs"]
    serial = thalweg.compare(["sphere", "iris"], words[4], runs=2, workers=1)
    assert numbers(runs) == numbers(serial.runs)
    assert not serial.all_failed


def test_data_is_sent_once_and_a_killed_worker_changes_no_number(cluster, tmp_path):
    data, here = np.random.default_rng(0).random(500_000), os.getpid()

    def mortal(x):
        if os.getpid() != here:
            time.sleep(0.001)
            with (tmp_path / "calls").open("a") as log:
                log.write(".")
            if (tmp_path / "calls").stat().st_size > 200 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").mkdir()
                os._exit(1)
        return float(x @ data[:2])

    sizes, submit = [], cluster.submit

    def measured(function, *arguments, **keywords):
        sizes.append(len(distributed.protocol.pickle.dumps((function, arguments))))
        return submit(function, *arguments, **keywords)

    cluster.submit = measured
    problem = thalweg.Problem(mortal, [(0, 1)] * 2)
    remote = thalweg.compare(problem, ["pso", "ga"], runs=10, budget=20, scheduler=cluster)
    assert len(cluster.nthreads()) == 1
    assert len(sizes) > 20
    assert data.nbytes < sum(sizes) < 1.5 * data.nbytes
    serial = thalweg.compare(problem, ["pso", "ga"], runs=10, budget=20, workers=1)
    assert numbers(remote.runs) == numbers(serial.runs)

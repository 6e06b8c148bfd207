import functools
import os
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import loky
import numpy as np
import pytest
import threadpoolctl

import thalweg
from support.objectives import SQUARE
from thalweg.parallel.pool import open_pool, pickled

SWARM = {"algorithm": "pso:size=8", "budget": 24, "seed": 0}


def test_a_closure_gives_the_same_result_on_processes_and_on_an_executor():
    centre = np.array([0.3, -0.2])

    def run(workers):
        return thalweg.minimize(
            lambda x: np.sum((x - centre) ** 2), SQUARE, workers=workers, **SWARM
        ).x

    with loky.ProcessPoolExecutor(1) as executor:
        assert run(1).tolist() == run(2).tolist() == run(executor).tolist()


def test_workers_share_the_cores_between_their_blas_threads():
    def threads(x):
        return -max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())

    assert -thalweg.minimize(threads, SQUARE, workers=2, **SWARM).fun <= max(
        loky.cpu_count() // 2, 1
    )


def test_a_hang_and_a_crash_are_failures_and_the_run_goes_on():
    points = []
    thalweg.minimize(lambda x: points.append(x[0]) or 0.0, SQUARE, **SWARM)
    hangs, crashes = points[2], points[5]

    def flaky(x):
        if x[0] == hangs:
            time.sleep(600)
        if x[0] == crashes:
            os._exit(1)
        return float(x @ x)

    result = thalweg.minimize(flaky, SQUARE, workers=2, timeout=1.5, on_error="skip", **SWARM)
    assert (result.failures, result.nfev, result.success) == (2, 24, True)


def test_an_exception_in_a_worker_keeps_its_type_and_its_point():
    class MeshError(Exception):
        pass

    def fenced(x):
        if x[0] > 0:
            raise MeshError("no mesh")
        return 1.0

    with pytest.raises(MeshError, match="no mesh") as caught:
        thalweg.minimize(fenced, SQUARE, x0=[-1, 0], workers=2, **SWARM)
    assert caught.value.point[0] > 0
    assert caught.value.result.fun == 1


def test_an_objective_that_cannot_travel_is_refused_by_name():
    lock = threading.Lock()
    with pytest.raises(thalweg.InputError, match="cannot be sent"):
        thalweg.minimize(lambda x: float(lock.locked()), SQUARE, workers=2)


def test_a_timeout_that_could_not_be_enforced_is_refused():
    with ThreadPoolExecutor(2) as threads, pytest.raises(thalweg.InputError, match="timeout"):
        thalweg.minimize(np.sum, SQUARE, workers=threads, timeout=1)


def test_cached_functions_travel_with_their_settings():
    @functools.lru_cache(maxsize=7)
    def factorial(n):
        return n * factorial(n - 1) if n else 1

    class Model:
        @functools.cached_property
        def scale(self):
            return factorial(4)

        @functools.cache  # noqa: B019
        def loss(self, a):
            return a * self.scale

    loss, copy = pickle.loads(pickled((Model().loss, factorial)))
    assert (loss(2), copy.cache_info()[2:], factorial.cache_info().currsize) == (48, (7, 5), 0)


def test_a_worker_that_keeps_growing_is_replaced_without_a_failure(monkeypatch):
    monkeypatch.setattr("thalweg.parallel.worker._LEAK_BYTES", 0)
    monkeypatch.setenv("LOKY_MAX_MEMORY_LEAK_SIZE", "1")
    kept = []

    def leak(megabytes):
        kept.append(b"x" * (megabytes * 10**6))
        time.sleep(1.05 if megabytes == 1 else 0)  # loky looks at the memory once a second.
        return os.getpid()

    with open_pool(leak, 1) as pool:
        first, *same, renewed = (pid for _, pid in pool.run([10, 1, 150, 0]))
    assert same == [first, first]
    assert isinstance(renewed, int)
    assert renewed != first

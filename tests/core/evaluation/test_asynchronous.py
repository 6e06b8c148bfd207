"""A free worker gets a new point at once, and one journal gives one result."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import thalweg
from support.objectives import BUILTIN, SQUARE, Spy, bowl, offsets, solve
from support.steady import Steady
from thalweg.search import conclusion


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as executor:
        yield executor


def uneven(x):
    time.sleep(random.Random().random() / 500)
    return bowl(x)


def run(f, workers, **keywords):
    keywords = {"algorithm": Steady(), "budget": 40, "seed": 0} | keywords
    return thalweg.minimize(f, SQUARE, workers=workers, asynchronous=True, **keywords)


def test_a_slow_start_holds_up_nothing(threads):
    others, is_done = [], threading.Event()

    def f(x):
        if not x.any():
            assert is_done.wait(30)
        elif others.append(x) or len(others) >= 30:
            is_done.set()
        return bowl(x)

    result = run(f, threads, x0=[0, 0])
    assert (result.nfev, len(others), result.success) == (40, 39, True)
    assert [trial["x[0]"] for trial in result.trials].index(0) > 25


@pytest.mark.parametrize("name", BUILTIN)
def test_every_algorithm_keeps_its_guarantees_and_replays(name, threads, tmp_path):
    keywords = {"workers": threads, "asynchronous": True, "budget": 45, "x0": [0.9, 0.1]}
    keywords |= {"constraints": lambda x: 0.5 - x[0], "journal": tmp_path / "run"}
    result = solve(name, spy := Spy(offsets), **keywords)
    assert len(spy.points) == result.nfev == result.spent <= 45
    assert np.array(spy.points).tolist().count([0.9, 0.1]) == 1 or name == "auto"
    assert result.x[0] >= 0.5
    again = solve(name, spy, trust_journal=True, **keywords)
    assert (again.x.tolist(), again.reused) == (result.x.tolist(), len(spy.points))


def test_a_run_that_is_cut_again_and_again_loses_nothing(threads, tmp_path):
    spy, path = Spy(uneven), tmp_path / "run"

    def interrupt(progress):
        if progress.nfev > kept + 5:
            raise KeyboardInterrupt

    kept = 0
    for _ in range(4):
        with pytest.raises(KeyboardInterrupt) as caught:
            run(spy, threads, journal=path, trust_journal=True, callback=interrupt)
        assert caught.value.result.reused == kept
        kept = len(list(thalweg.read_journal(path)))
        assert caught.value.result.nfev == caught.value.result.spent == kept
    results = [run(spy, threads, journal=path, trust_journal=True) for _ in range(3)]
    assert len({(result.fun, result.nfev, result.nit) for result in results}) == 1
    assert 40 == results[0].nfev <= len(spy.points) <= 40 + 4 * 4
    assert run(spy, threads, journal=path, budget=50).reused == 40


@pytest.mark.parametrize("algorithm", [Steady(), "pso"])
def test_what_is_in_flight_at_a_goal_or_an_error_is_kept(algorithm, threads):
    result = run(spy := Spy(uneven), threads, algorithm=algorithm, goal=0.1, budget=500)
    assert (result.stop, result.nfev, result.spent) == ("goal", *[len(spy.points)] * 2)

    def failing(x):
        return spy(x) / (len(spy.points) < 10)

    spy.points.clear()
    with pytest.raises(ZeroDivisionError) as caught:
        run(failing, threads, algorithm=algorithm)
    assert caught.value.result.nfev == len(spy.points) < 20


def test_a_discrete_point_is_paid_for_once(threads):
    calls = []
    result = thalweg.minimize(
        lambda n: calls.append(n) or abs(n - 20),
        {"n": thalweg.Integer(0, 30)},
        algorithm=Steady(),
        workers=threads,
        asynchronous=True,
    )
    assert len(calls) == len(set(calls)) == result.nfev
    assert result.x == {"n": 20}


def test_a_gradient_and_noise_work_too(threads):
    exact = run(uneven, threads, algorithm="lbfgs", gradient=lambda x: 2 * (x - 0.3))
    assert exact.x == pytest.approx(0.3)
    noisy = run(lambda x: bowl(x) + random.Random().gauss(0, 0.01), threads, noisy=True)
    assert (noisy.nfev, noisy.stderr > 0) == (40, True)


def test_without_the_setting_submissions_finish_together_and_a_seed_repeats(threads):
    results = [
        thalweg.minimize(uneven, SQUARE, algorithm=Steady(), budget=41, seed=0, batch=4, workers=w)
        for w in (1, threads)
    ]
    assert len({(result.fun, result.nfev, result.nit) for result in results}) == 1


def test_thalwegs_own_workers_go_on_past_a_hang():
    def f(x):
        return bowl(x) if x.any() else time.sleep(60)

    result = run(f, 2, x0=[0, 0], timeout=0.5, on_error="skip")
    assert (result.nfev, result.failures) == (40, 1)


def test_a_synchronous_run_says_that_its_workers_idled(threads, monkeypatch):
    monkeypatch.setattr(conclusion, "_IDLE_SECONDS", 0.01)
    result = thalweg.minimize(uneven, SQUARE, algorithm="nelder-mead", workers=threads, budget=60)
    assert "asynchronous=True" in result.message

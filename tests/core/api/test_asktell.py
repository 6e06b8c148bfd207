import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import thalweg
from support.objectives import BUILTIN, SQUARE, bowl, needs_residuals
from support.steady import Steady


def finish(optimizer, f):
    while not optimizer.done:
        optimizer.tell([f(x) for x in optimizer.ask()])
    return optimizer.result


@pytest.mark.parametrize("name", [name for name in BUILTIN if not needs_residuals(name)])
def test_asking_and_telling_is_the_same_run_as_minimize(name):
    keywords = {"algorithm": name, "budget": 40, "seed": 2}
    told = finish(thalweg.Optimizer(SQUARE, **keywords), bowl)
    called = thalweg.minimize(bowl, SQUARE, **keywords)
    assert (told.x.tolist(), told.nfev) == (called.x.tolist(), called.nfev)


def test_named_points_come_as_dicts():
    space = {"n": thalweg.Integer(0, 3), "shape": thalweg.Choice([(1, 2), "flat"])}
    optimizer = thalweg.Optimizer(space, algorithm="random", maximize=True, seed=0)
    result = finish(optimizer, lambda x: x["n"] + (x["shape"] == (1, 2)))
    assert (result.x, result.fun) == ({"n": 3, "shape": (1, 2)}, 4)


def test_a_wrong_tell_loses_nothing_and_closing_keeps_the_best():
    with thalweg.Optimizer(SQUARE, algorithm="pso", seed=0) as optimizer:
        points = optimizer.ask()
        with pytest.raises(thalweg.InputError, match="needs 1 values"):
            optimizer.tell([1, 2])
        assert np.array_equal(optimizer.ask(), points)
        optimizer.tell([7])
    assert (optimizer.done, optimizer.result.fun) == (True, 7)


def test_bad_input_is_raised_in_the_callers_thread():
    with pytest.raises(thalweg.InputError, match="budget"):
        thalweg.Optimizer(SQUARE, budget=0)


def test_a_journal_takes_up_where_the_last_loop_was_left(tmp_path):
    keywords = {"algorithm": "pso", "budget": 90, "journal": tmp_path / "lab"}
    with thalweg.Optimizer(SQUARE, **keywords) as first:
        for _ in range(2):
            first.tell([bowl(x) for x in first.ask()])
        waiting = first.ask()
    with thalweg.Optimizer(SQUARE, **keywords) as second:
        assert np.array_equal(second.ask(), waiting)
    assert (second.result.reused, second.result.rechecks) == (first.result.nfev, 0)


def test_an_abandoned_loop_lets_the_process_exit():
    code = "import thalweg; o = thalweg.Optimizer([(0, 1)], algorithm='pso'); o.ask()"
    done = subprocess.run([sys.executable, "-c", code], timeout=60, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_dropped_loop_lets_go_of_its_journal_at_once(tmp_path):
    def first_points():
        return thalweg.Optimizer(SQUARE, seed=0, journal=tmp_path / "lab").ask()

    assert np.array_equal(first_points(), first_points())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_during_tell_never_pairs_values_with_old_points():
    caught = threading.Event()

    def interrupt_once(progress):
        while progress.nfev == 1 and not caught.wait(0.05):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    def raise_once(*_):
        if not caught.is_set():
            caught.set()
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGUSR1, raise_once)
    try:
        optimizer = thalweg.Optimizer(SQUARE, budget=9, seed=0, callback=interrupt_once)
        with pytest.raises(KeyboardInterrupt):
            optimizer.tell([bowl(x) for x in optimizer.ask()])
        result = finish(optimizer, bowl)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert result.fun == bowl(result.x) == thalweg.minimize(bowl, SQUARE, budget=9, seed=0).fun


def test_points_are_asked_for_while_others_are_pending_and_told_in_any_order():
    optimizer = thalweg.Optimizer(SQUARE, algorithm=Steady(), budget=10, seed=0)
    points = [*optimizer.ask(3), *optimizer.ask(4)]
    assert len(np.unique(points, axis=0)) == 7
    optimizer.tell(bowl(points[5]), points[5])
    assert len(optimizer.ask()) == 6
    points += list(optimizer.ask(99))
    assert (len(points), len(optimizer.ask(1)), optimizer.done) == (10, 0, False)
    rest = [points[index] for index in (9, 0, 3, 1, 8, 2, 7, 4, 6)]
    optimizer.tell([bowl(x) for x in rest], rest)
    assert (optimizer.result.nfev, optimizer.result.fun) == (10, min(map(bowl, points)))
    assert len(optimizer.ask(1)) == 0


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_population_is_handed_out_in_parts(asynchronous):
    keywords = {"algorithm": "pso:size=6", "budget": 30, "seed": 0}
    optimizer = thalweg.Optimizer(SQUARE, asynchronous=asynchronous, **keywords)
    while not optimizer.done:
        points = [*optimizer.ask(4), *optimizer.ask(1)][::-1]
        optimizer.tell([bowl(x) for x in points], points)
    assert optimizer.result.fun == thalweg.minimize(bowl, SQUARE, **keywords).fun


@pytest.mark.parametrize("algorithm", ["random", Steady()])
def test_a_point_that_was_never_asked_for_is_kept_by_the_journal(algorithm, tmp_path):
    keywords = {"algorithm": algorithm, "budget": 6, "seed": 0, "journal": tmp_path / "lab"}
    with thalweg.Optimizer({"a": (0, 1)}, **keywords) as first:
        one, two, three = first.ask(3)
        first.tell([two["a"] + 1, 0.5], [two, {"a": 0.25}])
    with thalweg.Optimizer({"a": (0, 1)}, **keywords) as second:
        assert second.ask(2) == [one, three]
        result = finish(second, lambda x: x["a"] + 1)
    assert (result.x, result.fun, result.stage, result.nfev) == ({"a": 0.25}, 0.5, "known", 6)


def test_outcomes_are_told_and_a_wrong_one_loses_nothing():
    def measure(x):
        return thalweg.Outcome(bowl(x), constraints={"least": 0.5 - x[0]}, extras={"by": "hand"})

    optimizer = thalweg.Optimizer(SQUARE, algorithm="slsqp", budget=30, seed=0)
    optimizer.tell([measure(x) for x in optimizer.ask()])
    with pytest.raises(thalweg.InputError, match="inequalities changed"):
        optimizer.tell([bowl(x) for x in optimizer.ask()])
    with pytest.raises(thalweg.InputError, match="A point has 1 values"):
        optimizer.tell([1.0], [[0.5]])
    result = finish(optimizer, measure)
    assert result.x == pytest.approx([0.5, 0.3], abs=1e-4)
    assert result.extras == {"by": "hand"}

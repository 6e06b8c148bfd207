"""A resumed journal asks the objective whether its values still hold."""

import argparse
import dataclasses
import datetime as dt
import enum
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import thalweg
from support.objectives import SQUARE, bowl


@pytest.fixture
def run(tmp_path):
    def run(f, **keywords):
        defaults = {"algorithm": "pso", "budget": 60, "seed": 0, "journal": tmp_path / "run.jsonl"}
        bounds = None if isinstance(f, thalweg.Problem | str) else SQUARE
        return thalweg.minimize(f, bounds, **defaults | keywords)

    return run


def refused(words="has changed"):
    return pytest.raises(thalweg.InputError, match=words)


@dataclasses.dataclass
class Config:
    centre: float


Level = enum.Enum("Level", {"L1": 1, "L2": 2})


@pytest.mark.parametrize("as_args", [False, True])
@pytest.mark.parametrize(
    ("make", "read"),
    [
        (lambda n: argparse.Namespace(centre=n), lambda held: held.centre),
        (Config, lambda held: held.centre),
        (lambda n: type("Settings", (), {"CENTRE": n}), lambda held: held.CENTRE),
        (Level, lambda held: held.value),
        (lambda n: dt.date(2020, 1, n), lambda held: held.day),
        (lambda n: {n}, max),
        (lambda n: [n], max),
        (lambda n: {"y": np.full(2, n)}, lambda held: held["y"]),
        (lambda n: CubicSpline([0, 1], [n, n]), lambda held: held(0.5)),
    ],
)
def test_an_optimum_that_moves_through_any_object_is_refused(run, make, read, as_args):
    def launch(n):
        held = make(n)
        if as_args:
            return run(lambda x, given: bowl(x - read(given) / 10), args=(held,))
        return run(lambda x: bowl(x - read(held) / 10))

    launch(1)
    with refused():
        launch(2)
    result = launch(1)
    assert (result.reused, result.rechecks, result.nfev) == (60, 2, 60)


def test_an_optimum_that_moves_through_argv_is_refused_unless_trusted(run, monkeypatch, capsys):
    def f(x):
        return bowl(x - float(sys.argv[1]))

    monkeypatch.setattr(sys, "argv", ["job", "0"])
    first = run(f)
    assert (first.reused, first.rechecks, capsys.readouterr().err) == (0, 0, "")
    sys.argv[1] = "0.5"
    with refused(f"its value was {first.fun}, and is now"):
        run(f)
    assert run(f, trust_journal=True).rechecks == 0
    assert "60 evaluations reused, unchecked" in capsys.readouterr().err


CHANGES = {
    "tiny": lambda x, best: bowl(x + 1e-9),
    "offset": lambda x, best: bowl(x) + 1e-9,
    "spares the best": lambda x, best: bowl(x) - 2 * np.sum((x - best) ** 2),
    "only the best": lambda x, best: bowl(x) + np.array_equal(x, best),
    "the best is NaN": lambda x, best: np.nan if np.array_equal(x, best) else bowl(x),
    "the best raises": lambda x, best: bowl(x) / (not np.array_equal(x, best)),
}


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_small_or_partial_change_is_refused(run, tmp_path, change, on_error):
    world = [bowl]

    def f(x):
        return world[0](x)

    best = run(f).x
    before = (tmp_path / "run.jsonl").read_bytes()
    world[0] = lambda x: CHANGES[change](x, best)
    with refused("now fails .ZeroDivisionError" if "raises" in change else "now"):
        run(f, on_error=on_error)
    assert (tmp_path / "run.jsonl").read_bytes() == before


def test_a_penalty_does_not_hide_a_change(run):
    world = [0]

    def f(x):
        return 1e30 if np.abs(x).max() > 0.5 else bowl(x) + world[0]

    run(f)
    world[0] = 1e-6
    with refused():
        run(f)


@pytest.mark.parametrize(("limits", "words"), [([6], "a constraint was"), ([5, 5], "number of")])
def test_a_change_in_a_steady_constraint_shows_beside_a_noisy_value(run, limits, words):
    rng, world = np.random.default_rng(0), [5]

    def launch():
        return run(lambda x: bowl(x) + rng.normal(), constraints=lambda x: x[0] - np.array(world))

    launch()
    world[:] = limits
    with refused(words):
        launch()


def test_residuals_that_change_under_the_same_sum_of_squares_are_refused(run):
    sign = [1]
    problem = thalweg.Problem(lambda x: sign[0] * (x - 0.3), SQUARE, residuals=True)
    run(problem)
    sign[0] = -1
    with refused("a residual was"):
        run(problem)


@pytest.mark.parametrize(
    "rounded",
    [
        lambda x, ulps: bowl(x) * (1 + ulps * 2e-16),
        lambda x, ulps: bowl(x) + ulps * 1e-16,
        lambda x, ulps: np.float32(bowl(x)) * np.float32(1 + ulps * 1e-7),
    ],
)
def test_rounding_is_no_change(run, rounded):
    ulps = [0]
    for ulps[0] in (0, 3):
        result = run(lambda x: rounded(x, ulps[0]), algorithm="lbfgs")
    assert (result.fun < 1e-12, result.rechecks) == (True, 2)


NOISES = {
    "normal": lambda rng: rng.normal(),
    "heavy tails": lambda rng: rng.standard_cauchy(),
    "coin": lambda rng: rng.integers(2),
    "lucky": lambda rng: -float(rng.random() < 0.2),
    "flaky": lambda rng: np.nan if rng.random() < 0.3 else 0,
}


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("noise", NOISES)
def test_noise_resumes_and_a_change_far_beyond_it_does_not(run, noise, noisy):
    rng, level = np.random.default_rng(0), [0]

    def f(x):
        return bowl(x) + NOISES[noise](rng) + level[0]

    first = run(f, noisy=noisy)
    assert {run(f, noisy=noisy).fun for _ in range(5)} == {first.fun}
    level[0] = 1000
    with refused():
        run(f, noisy=noisy)


def test_the_check_draws_nothing_from_a_seeded_script(run):
    def f(x):
        return bowl(x) + np.random.normal()  # noqa: NPY002

    np.random.seed(0)  # noqa: NPY002
    unbroken = run(f, journal=None)
    np.random.seed(0)  # noqa: NPY002
    run(f, callback=lambda progress: progress.nfev > 10)
    assert np.array_equal(run(f).x, unbroken.x)


def test_a_vectorised_objective_is_checked_on_its_executor(run):
    centre = [0.3]
    with ThreadPoolExecutor(2) as executor:

        def launch():
            f = lambda X: np.sum((X - centre[0]) ** 2, axis=1)  # noqa: E731
            return run(f, vectorized=True, workers=executor)

        assert [launch().rechecks for _ in range(2)] == [0, 2]
        centre[0] = 0.4
        with refused():
            launch()


def test_a_check_that_hangs_is_ended_by_the_timeout(run):
    pause = [0]

    def f(x):
        time.sleep(pause[0])
        return 1.0

    run(f, budget=1)
    pause[0] = 60
    with refused("now fails .It took over"):
        run(f, budget=1, timeout=0.05)


@pytest.mark.parametrize("algorithm", ["pso", "lm"])
def test_a_network_resumes_although_its_populations_use_single_precision(run, algorithm):
    first, second = (run("iris", algorithm=algorithm, budget=100) for _ in range(2))
    assert second.fun == first.fun
    assert 1 <= second.rechecks <= 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs awk")
def test_a_commands_input_file_is_noticed(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = "awk '{ printf \"%.17g\", ({x} - $1) ^ 2 }' centre.txt"
    words = ["minimize", "--command", command, "--var", "x=0:1", "--budget", 9, "--journal", "run"]
    Path("centre.txt").write_text("0.3\n")
    cli(*words)
    again = cli(*words)
    assert "9 evaluations reused, checked by 2 more" in again.err
    assert "reused from the journal" in again.out
    Path("centre.txt").write_text("0.6\n")
    changed = cli(*words)
    assert (changed.code, "--trust-journal" in changed.err) == (2, True)


@pytest.mark.parametrize("kind", ["eq", "ineq"])
def test_the_point_that_is_checked_is_the_constrained_answer(run, kind):
    points = []
    limit = {"type": kind, "fun": lambda x: 1e-9 * (x[0] + x[1] - 1)}
    for _ in range(2):
        points.clear()
        result = run(lambda x: points.append(x) or bowl(x), constraints=limit, budget=300)
    assert len(points) == 2
    assert points[0] == pytest.approx(result.x, abs=1e-4)

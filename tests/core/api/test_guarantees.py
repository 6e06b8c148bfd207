"""Faults that users of other optimisers report, as tests over every algorithm."""

import logging
import random
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint

import thalweg
from support.objectives import BUILTIN, SQUARE, Spy, bowl, needs_residuals, offsets, solve

every = pytest.mark.parametrize("name", BUILTIN)
every_scalar = pytest.mark.parametrize("name", [n for n in BUILTIN if not needs_residuals(n)])


def effort(name, budget):
    """These take milliseconds for each evaluation."""
    return min(budget, 60) if name in ("bo", "cobyqa") else budget


@every
def test_an_objective_that_is_always_nan_fails_and_says_why(name):
    result = solve(name, lambda x: x * np.nan, budget=50)
    assert not result.success
    assert np.isnan(result.fun)
    assert "No valid value" in result.message
    assert result.failures == result.nfev > 0


@every
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("x0", [[0.9, 0.9], [-0.5, 0.5]])
def test_a_bad_half_of_the_box_never_wins(name, bad, x0):
    spy = Spy(lambda x: np.full(2, bad) if x[0] < 0 else x - 0.3)
    result = solve(name, spy, x0=x0, budget=effort(name, 200))
    assert result.fun == pytest.approx(bowl(result.x))
    assert result.x[0] >= 0
    assert result.failures == sum(point[0] < 0 for point in spy.points)


@every
@pytest.mark.parametrize(("dimension", "budget"), [(10, 1), (10, 3), (50, 10), (2, 53)])
def test_calls_never_pass_the_budget_and_are_all_counted(name, dimension, budget):
    spy = Spy(offsets)
    result = solve(name, spy, [(-1, 1)] * dimension, budget=budget)
    assert len(spy.points) == result.nfev == result.spent <= budget


@pytest.mark.parametrize("name", ["random", "pso", "ga", "bat"])
def test_no_second_cap_ends_a_large_budget(name):
    result = thalweg.minimize("rastrigin:dim=4", algorithm=name, budget=100_000, seed=0)
    assert (result.nfev, result.stop) == (100_000, "budget")


@every
def test_a_start_on_a_bound_is_never_stepped_over(name):
    def fenced(x):
        if not 0 <= x[0] <= 1:
            raise ValueError("outside")
        return np.array([(1 - x[0]) ** 0.25])

    assert solve(name, fenced, [(0, 1)], x0=[1], budget=effort(name, 100)).fun == 0


@every
def test_a_fixed_variable_stays_exact(name):
    spy = Spy(offsets)
    result = solve(name, spy, [(0.1, 0.1), (-5, 5)], budget=effort(name, 300))
    assert {point[0] for point in spy.points} == {0.1}
    assert result.x[1] == pytest.approx(0.3, abs=0.3)


@every
def test_with_every_variable_fixed_there_is_one_call(name):
    result = solve(name, offsets, [(1, 1), (2, 2)])
    assert (result.nfev, result.success, result.x.tolist()) == (1, True, [1, 2])


@every
def test_one_variable(name):
    assert solve(name, offsets, [(-1, 1)], budget=effort(name, 400)).fun < 1e-3


@pytest.mark.parametrize(
    "name", [name for name in BUILTIN if name not in ("bo", "cobyqa", "slsqp", "trust-region")]
)
def test_a_thousand_variables_with_the_optimum_in_a_corner(name):
    result = solve(name, lambda x: x - 1, [(-1, 1)] * 1000, x0=np.full(1000, -0.5), budget=1500)
    assert result.fun < 2250


@every_scalar
@pytest.mark.parametrize("offset", [100, -1000])
def test_an_offset_objective_is_reported_in_its_own_units(name, offset):
    result = thalweg.minimize(
        lambda x: bowl(x) + offset, SQUARE, algorithm=name, budget=effort(name, 400), seed=0
    )
    assert result.fun == bowl(result.x) + offset
    assert result.fun < offset + 0.05


@every
def test_a_constant_objective_gives_the_same_points_twice(name):
    spies = [Spy(np.zeros_like), Spy(np.zeros_like)]
    assert [solve(name, spy, budget=effort(name, 150)).fun for spy in spies] == [0, 0]
    assert np.array_equal(spies[0].points, spies[1].points)


@every_scalar
def test_maximising_mirrors_minimising(name):
    keywords = {"algorithm": name, "budget": effort(name, 300), "seed": 3}
    low = thalweg.minimize(bowl, SQUARE, goal=1e-2, **keywords)
    high = thalweg.maximize(lambda x: -bowl(x), SQUARE, goal=-1e-2, **keywords)
    assert (high.fun, high.nfev, high.stop) == (-low.fun, low.nfev, low.stop)
    assert np.array_equal(high.x, low.x)
    assert [step.fun for step in high.history] == [-step.fun for step in low.history]


@every
def test_an_objective_may_overwrite_its_argument_and_reuse_its_output(name):
    buffer, kept = np.empty(2), []

    def rude(x):
        buffer[:] = x - 0.3
        x[:] = 99
        return buffer

    def keep(progress):
        kept.append((progress.x, progress.x.copy()))

    clean = solve(name, offsets, budget=effort(name, 150))
    result = solve(name, rude, budget=effort(name, 150), callback=keep)
    assert (result.fun, result.x.tolist()) == (clean.fun, clean.x.tolist())
    assert kept
    assert all(np.array_equal(x, copy) for x, copy in kept)


@every
def test_the_number_of_workers_changes_nothing(name):
    def sleepy(x):
        time.sleep(random.Random().random() / 3000)
        return x - 0.3

    serial = solve(name, offsets, budget=50, batch=4)
    for count in (2, 4):
        with ThreadPoolExecutor(count) as threads:
            result = solve(
                name,
                sleepy,
                budget=50,
                workers=threads,
                batch=4 if name in ("auto", "bo", "trust-region") else None,
            )
        assert (result.x.tolist(), result.nfev) == (serial.x.tolist(), serial.nfev)


@every
def test_global_state_and_the_folder_are_left_alone(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def state():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return random.getstate(), numpy_state[1].tolist(), numpy_state[2], logging.root.handlers[:]

    before = state()
    solve(name, offsets, budget=50, seed=None)
    assert state() == before
    assert not list(tmp_path.iterdir())


@every
def test_a_start_at_the_optimum_is_never_lost(name):
    result = solve(name, offsets, x0=[0.3, 0.3], budget=effort(name, 100))
    assert (result.fun, result.x.tolist()) == (0, [0.3, 0.3])


@every
def test_a_small_grid_is_evaluated_at_most_once_per_point(name):
    calls = []

    def residuals(a, b):
        calls.append((a, b))
        return np.array([a - 2, b - 1])

    grid = {"a": thalweg.Integer(0, 3), "b": thalweg.Integer(0, 3)}
    result = solve(name, residuals, grid, budget=100)
    assert len(calls) == len(set(calls)) == result.nfev <= 16
    assert result.success


@every
def test_an_active_inequality(name):
    result = solve(
        name,
        lambda x: x - 5.67,
        [(0, 10)],
        constraints=[lambda x: 7 - x[0]],
        budget=effort(name, 600),
    )
    assert result.success
    assert result.violation <= 1e-6
    assert result.x[0] == pytest.approx(7, abs=1e-3)
    assert result.fun == pytest.approx((result.x[0] - 5.67) ** 2)


@every
def test_a_curved_equality(name):
    circle = NonlinearConstraint(lambda x: x @ x, 0.64, 0.64)
    budget = 100 if name in ("bo", "cobyqa") else 1500
    result = solve(name, offsets, x0=[0.1, 0.6], constraints=circle, budget=budget)
    assert result.success
    assert result.x @ result.x == pytest.approx(0.64, abs=1e-6)
    assert result.fun == pytest.approx((0.8 - np.hypot(0.3, 0.3)) ** 2, abs=0.02)


@every
def test_contradictory_constraints_fail_with_the_violation(name):
    apart = [lambda x: 7 - x[0], lambda x: x[0] - 5]
    result = solve(name, offsets, [(0, 10)], constraints=apart, budget=effort(name, 300))
    assert not result.success
    assert 1 <= result.violation < 1.5
    assert "No feasible point" in result.message


@every
def test_an_unbounded_problem_is_searched_from_its_start(name):
    result = solve(name, lambda x: x - [12, -3], None, x0=[10, -2], budget=effort(name, 600))
    assert result.fun < 1


@every
def test_a_run_cut_off_resumes_to_the_unbroken_result(name, tmp_path):
    def valley(x):
        return np.array([10 * (x[1] - x[0] ** 2), 1 - x[0], np.sin(9 * x[1])])

    budget = effort(name, 200)
    unbroken = solve(name, valley, budget=budget)
    spy, cut = Spy(valley), [unbroken.nfev // 3]

    def fragile(x):
        if len(spy.points) in cut:
            cut.clear()
            raise KeyboardInterrupt
        return spy(x)

    with pytest.raises(KeyboardInterrupt):
        solve(name, fragile, budget=budget, journal=tmp_path / "run")
    resumed = solve(name, fragile, budget=budget, journal=tmp_path / "run")
    assert (resumed.x.tolist(), resumed.nfev) == (unbroken.x.tolist(), unbroken.nfev)
    assert len(spy.points) == unbroken.nfev + 2


@every
def test_a_larger_budget_continues_without_repeating(name, tmp_path):
    spy = Spy(lambda x: np.array([10 * (x[1] - x[0] ** 2), 1 - x[0]]))
    results = [
        solve(name, spy, x0=[-0.9, 0.9], budget=budget, journal=tmp_path / "run")
        for budget in (10, 35, 35, 60, 60)
    ]
    assert len(spy.points) - 2 * 4 == results[-1].nfev > 10
    assert results[-1].fun == results[-2].fun <= results[1].fun == results[2].fun <= results[0].fun


@every
def test_a_noisy_run_reports_a_fair_mean(name):
    rng = np.random.default_rng(5)
    result = solve(
        name,
        lambda x: np.array([*(x - 0.3), np.sqrt(1 + 0.1 * rng.standard_normal())]),
        noisy=True,
        budget=effort(name, 400),
    )
    assert abs(result.fun - 1 - bowl(result.x)) < 4 * max(result.stderr, 0.02)


@pytest.mark.parametrize("name", [name for name in BUILTIN if needs_residuals(name)])
def test_a_singular_fit_converges(name):
    result = solve(name, lambda x: np.full(2, x[0] + x[1] - 1), None, x0=[3, 3])
    assert result.x.sum() == pytest.approx(1, abs=1e-6)


def test_memory_does_not_grow_with_the_evaluations():
    def peak(budget):
        tracemalloc.start()
        thalweg.minimize("sphere:dim=100", algorithm="pso", budget=budget, seed=0)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(100)
    assert peak(200_000) < peak(20_000) + 200_000

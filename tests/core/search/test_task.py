"""What the task does for, and about, algorithms that are not ours."""

import attrs
import numpy as np
import pytest

import thalweg
from support.objectives import SQUARE, Spy, bowl


@attrs.frozen
class Scripted:
    script: object

    def search(self, task, x0):
        return self.script(task, x0)


def run(script, f=bowl, bounds=SQUARE, **keywords):
    return thalweg.minimize(f, bounds, algorithm=Scripted(script), **{"seed": 0} | keywords)


def forever(task, x0):
    while True:
        task.values(task.sample(20))
        yield


def test_a_batch_is_cut_at_the_budget():
    spy = Spy()
    result = run(forever, spy, budget=53)
    assert (len(spy.points), result.nit, result.stop) == (53, 2, "budget")
    assert result.fun == min(map(bowl, spy.points))


def test_the_first_request_for_the_start_is_free_also_inside_a_batch():
    def script(task, x0):
        values = task.values(np.array([[0, 0], x0, [1, 1]]))
        assert values.tolist() == [bowl(np.zeros(2)), bowl(x0), bowl(np.ones(2))]
        assert task.spent == 3
        task.value(x0)
        assert task.spent == 4

    assert run(script).stop == "converged"


def test_a_request_outside_the_bounds_names_the_algorithm():
    spy = Spy()
    with pytest.raises(thalweg.AlgorithmError, match=r"Scripted .*outside the bounds.* 1 is 1\.5"):
        run(lambda task, x0: task.value([0, 1.5]), spy)
    assert len(spy.points) == 1


def test_a_request_that_is_not_finite_ends_the_search_and_keeps_the_best():
    result = run(lambda task, x0: task.value([np.nan, 0]), x0=[0.3, 0.3])
    assert (result.stop, result.fun, result.success, result.nfev) == ("diverged", 0, False, 1)


def test_a_chain_goes_on_after_a_stage_diverges():
    chain = thalweg.Chain((Scripted(lambda task, x0: task.value([np.inf, 0])), Scripted(forever)))
    result = thalweg.minimize(bowl, SQUARE, algorithm=chain, budget=100, seed=0)
    assert (result.nfev, result.success) == (100, True)


def test_a_chain_whose_last_stage_diverges_says_so():
    chain = thalweg.Chain((Scripted(forever), Scripted(lambda task, x0: task.value([np.inf, 0]))))
    result = thalweg.minimize(bowl, SQUARE, algorithm=chain, budget=101, seed=0)
    assert (result.nfev, result.stop) == (51, "diverged")


def only_yields(task, x0):
    while True:
        yield


def asks_for_nothing(task, x0):
    while True:
        task.values(np.empty((0, 2)))


def opens_empty_limits(task, x0):
    while True:
        with task.limit(0):
            task.value(np.zeros(2))


@pytest.mark.parametrize("script", [only_yields, asks_for_nothing, opens_empty_limits])
def test_a_search_that_spends_nothing_is_ended(script):
    assert run(script).stop == "stalled"


def test_an_algorithm_cannot_swallow_the_end_or_the_users_error():
    def careless(task, x0):
        while True:
            try:  # noqa: SIM105
                task.value(task.sample(1)[0])
            except Exception:
                pass

    assert run(careless, budget=10).nfev == 10
    with pytest.raises(ZeroDivisionError):
        run(careless, lambda x: 1 / int(x[0] == 0), x0=[0, 0])


def test_limits_nest_and_the_innermost_is_what_remains():
    def script(task, x0):
        with task.limit(30):
            with task.limit(10) as inner:
                assert task.remaining == 10
                yield from forever(task, x0)
            assert (task.remaining, inner.stop) == (20, "budget")
            with task.limit(500):
                yield from forever(task, x0)
            raise AssertionError("the outer limit ends its whole block")
        assert task.spent == 31

    assert run(script, budget=100).stop == "converged"


def test_interleaved_searches_keep_their_own_budgets():
    def script(task, x0):
        searches = [task.run(Scripted(forever), x0, budget, "part") for budget in (45, 70)]
        while searches:
            searches = [search for search in searches if next(search, "over") is None]
            yield

    result = run(script, budget=1000)
    assert (result.nfev, result.stage) == (1 + 45 + 70, "part")


def test_a_need_that_is_not_met_is_refused_before_any_evaluation():
    spy = Spy()
    with pytest.raises(thalweg.Mismatch, match="needs residuals"):
        thalweg.minimize(spy, SQUARE, algorithm="pso+lm")
    assert not spy.points


def test_a_users_gradient_costs_one_and_follows_logs_signs_and_fixed_variables():
    def script(task, x0):
        value, gradient = task.gradient(x0)
        assert (value, task.spent) == (-(2**2 + 5 * 3), 2)
        assert gradient.tolist() == pytest.approx([-2 * 2**2, -5])

    result = thalweg.maximize(
        lambda a, b, c: a**2 + b * c,
        {"a": thalweg.Real(1, 10, log=True), "b": (5, 5), "c": (0, 9)},
        gradient=lambda a, b, c: {"a": 2 * a, "b": c, "c": b},
        x0={"a": 2, "b": 5, "c": 3},
        algorithm=Scripted(script),
    )
    assert result.success  # The values agree with the gradient.


def test_the_history_is_thinned_and_ends_at_the_best():
    def descend(task, x0):
        for step in np.linspace(1, 0.3, 5000):
            task.value([step, step])

    result = run(descend, x0=[1, 1], budget=10_000)
    assert len(result.history) < 800
    assert (result.history[0].spent, result.history[-1].fun) == (1, result.fun)

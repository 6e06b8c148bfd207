import inspect
import time

import numpy as np
import pytest
from scipy import optimize

import thalweg
from support.objectives import SQUARE, Spy, bowl
from thalweg import Choice, Integer, Real


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"bounds": [(1, -1)]}, "x[0] are reversed"),
        ({"bounds": {"a": (0, np.nan)}}, "a hold NaN"),
        ({"bounds": (-1, 1)}, "pairs, one per variable"),
        ({"bounds": []}, "bounds"),
        ({"bounds": None}, "Give bounds"),
        ({"bounds": [(0, None)]}, "x0 is needed"),
        ({"x0": [0, 2]}, "x[1] = 2.0 is outside"),
        ({"x0": [0]}, "1 values, for 2 variables"),
        ({"x0": [0, np.nan]}, "not finite"),
        ({"bounds": {"rate": (0, 1)}, "x0": {"rat": 0}}, 'Did you mean "rate"'),
        ({"bounds": {"n": Integer(0, 3)}, "x0": {"n": 0.5}}, "not a whole number"),
        ({"budget": 0}, "budget must be"),
        ({"seed": -1}, "seed must be"),
        ({"goal": np.nan}, "goal must be"),
        ({"workers": 0}, "workers must be"),
        ({"on_error": "ignore"}, "raise or skip"),
        ({"algorithm": "psoo"}, 'Did you mean "pso"'),
        ({"algorithm": bowl}, "not an algorithm"),
        ({"constraints": [3]}, "A constraint is a function"),
        ({"constraints": optimize.LinearConstraint([1, 1, 1], 0, 1)}, "3 columns, for 2"),
        ({"bounds": [0.1, 0.2]}, "x0="),
        ({"bounds": {"a": (0, 1), "kind": ["x", "y"]}}, "variable kind must be"),
    ],
)
def test_bad_input_is_named_before_any_evaluation(keywords, words):
    spy = Spy()
    with pytest.raises(thalweg.InputError) as caught:
        thalweg.minimize(spy, **{"bounds": SQUARE} | keywords)
    assert words in str(caught.value)
    assert not spy.points


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize(
    ("f", "keywords", "words"),
    [
        (bowl, {"vectorized": True}, "must return shape (1,)"),
        (lambda X: np.sum(X**2, axis=0), {"vectorized": True}, "must return shape (1,)"),
        (lambda x: x, {}, "one number"),
        (lambda x: None, {}, "returned None"),
        (lambda x: "1.5", {}, "real numbers"),
        (lambda x: 1j, {}, "real numbers"),
        (bowl, {"constraints": lambda x: x[0] < 0}, "True or False"),
        (bowl, {"gradient": lambda x: x[:1], "algorithm": "lbfgs"}, "shape (2,)"),
    ],
)
def test_a_wrong_return_is_an_error_even_when_skipping(f, keywords, words, on_error):
    with pytest.raises(thalweg.InputError) as caught:
        thalweg.minimize(f, SQUARE, on_error=on_error, **keywords)
    assert words in str(caught.value)


def test_an_omitted_seed_is_drawn_and_repeats_the_run():
    first = thalweg.minimize(bowl, SQUARE, algorithm="pso", budget=100)
    again = thalweg.minimize(bowl, SQUARE, algorithm="pso", budget=100, seed=first.seed)
    assert first.fun == again.fun


def test_a_vectorised_function_gives_the_plain_ones_result():
    def run(f, **keywords):
        return thalweg.minimize(
            f, SQUARE, algorithm="pso", budget=200, seed=1, args=0.3, **keywords
        )

    plain = run(lambda x, centre: np.sum((x - centre) ** 2))
    batched = run(lambda X, centre: np.sum((X - centre) ** 2, axis=1), vectorized=True)
    assert np.array_equal(plain.x, batched.x)


def test_named_variables_arrive_in_their_own_types():
    seen = []

    def loss(rate, depth, kind):
        seen.append((rate, depth, kind))
        return np.log10(rate / 1e-3) ** 2 + (depth - 3) ** 2 + (kind is not None)

    space = {"rate": Real(1e-6, 1, log=True), "depth": Integer(1, 8), "kind": Choice(["a", None])}
    result = thalweg.minimize(loss, space, algorithm="random", budget=2000, seed=0)
    rates, depths, kinds = zip(*seen, strict=True)
    assert (result.x["depth"], result.x["kind"]) == (3, None)
    assert result.fun == loss(**result.x)
    assert np.median(np.log10(rates)) == pytest.approx(-3, abs=0.3)
    assert {type(depth) for depth in depths} == {int}
    assert min(np.bincount(depths)[1:]) > 200
    assert set(kinds) == {"a", None}


def test_a_start_on_a_log_scale_is_evaluated_exactly():
    space = {"rate": Real(1e-5, 7, log=True)}
    result = thalweg.minimize(lambda rate: abs(rate - 0.1), space, x0={"rate": 0.1}, budget=20)
    assert (result.x, result.fun) == ({"rate": 0.1}, 0)


def test_a_noisy_run_may_repeat_a_discrete_point_and_finds_the_best_mean():
    rng = np.random.default_rng(0)

    def lucky(n):
        return rng.normal(0, 0.1) if n == 2 else rng.normal(1, 1)

    result = thalweg.minimize(
        lucky, {"n": Integer(0, 3)}, noisy=True, algorithm="random", budget=600, seed=0
    )
    assert (result.x, result.nfev) == ({"n": 2}, 600)
    assert abs(result.fun) < 4 * result.stderr < 0.1


@pytest.mark.parametrize(
    "constraint",
    [
        optimize.LinearConstraint([[1, 1]], 1, np.inf),
        optimize.NonlinearConstraint(lambda x: [x[0] + x[1], x[0]], [1, -5], [9, 5]),
        {"type": "ineq", "fun": lambda x, least: x.sum() - least, "args": (1,)},
        {"type": "eq", "fun": lambda x: x.sum() - 1},
    ],
)
def test_scipys_constraints_keep_their_meaning(constraint):
    result = thalweg.minimize(
        bowl, optimize.Bounds(-1, 1), x0=[0, 0], constraints=constraint, algorithm="lbfgs"
    )
    assert result.x == pytest.approx([0.5, 0.5], abs=1e-4)


def test_a_missed_goal_is_no_success():
    result = thalweg.minimize(bowl, SQUARE, goal=-1, budget=50)
    assert not result.success
    assert "missed" in result.message


def test_the_clock_is_read_inside_a_batch():
    result = thalweg.minimize(
        lambda x: time.sleep(0.02) or 0, SQUARE, algorithm="pso:size=500", seconds=0.05
    )
    assert result.stop == "seconds"
    assert result.nfev <= 4


def test_a_callback_stops_the_run():
    result = thalweg.minimize(bowl, SQUARE, algorithm="pso", callback=lambda now: now.nfev >= 90)
    assert (result.stop, result.nfev) == ("callback", 90)


@pytest.mark.parametrize("error", [KeyError("mine"), StopIteration(), KeyboardInterrupt()])
@pytest.mark.parametrize("journalled", [False, True])
def test_the_users_own_exception_comes_back_with_the_best_so_far(error, journalled, tmp_path):
    spy = Spy()

    def failing(x):
        value = spy(x)
        if len(spy.points) == 20:
            raise error
        return value

    with pytest.raises(type(error)) as caught:
        thalweg.minimize(
            failing, SQUARE, algorithm="pso", journal=tmp_path / "j" if journalled else None
        )
    assert caught.value is error
    assert error.result.fun == min(map(bowl, spy.points[:19]))
    assert not error.result.success
    if isinstance(error, Exception):
        assert np.array_equal(error.point, spy.points[-1])


def test_skipping_counts_failures_even_if_the_start_is_one():
    def fenced(x):
        if x[0] < 0:
            raise RuntimeError("no mesh")
        return bowl(x)

    spy = Spy(fenced)
    result = thalweg.minimize(
        spy,
        SQUARE,
        x0=[-1, 0],
        constraints=lambda x: 0.5 - x[1],
        on_error="skip",
        algorithm="pso",
        seed=0,
    )
    assert result.failures == sum(point[0] < 0 for point in spy.points) > 0
    assert result.x == pytest.approx([0.3, 0.5], abs=0.01)


def test_progress_shows_the_best_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    thalweg.minimize(bowl, SQUARE, budget=30, progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "best" in err


def test_a_masked_value_is_a_failure_and_not_a_zero():
    result = thalweg.minimize(lambda x: np.ma.sqrt(x[0]) + 1, [(-1, 1)], budget=50, seed=0)
    assert result.failures > 0
    assert result.x[0] >= 0
    assert result.fun >= 1


def test_a_batch_beyond_the_budget_is_never_drawn():
    assert thalweg.minimize(bowl, SQUARE, batch=10**15, budget=20, seed=0).nfev == 20


def test_maximize_shows_the_arguments_of_minimize():
    assert inspect.signature(thalweg.maximize) == inspect.signature(thalweg.minimize)

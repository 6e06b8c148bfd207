import io
import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import thalweg
from thalweg.evaluation import front as keeping
from thalweg.numerics import fronts

BOX = [(-2, 3)] * 2
SMALL = "nsga2:size=12"


def two(x):
    return x @ x, (x - 1) @ (x - 1)


def named(x):
    near, far = two(x)
    return {"cost": near, "gain": -far}


def run(f=two, bounds=BOX, **keywords):
    return thalweg.pareto(f, bounds, **{"budget": 60, "seed": 1, "algorithm": SMALL} | keywords)


def undominated(rows):
    rows = {tuple(row) for row in rows}
    return sorted(a for a in rows if not any(b != a and np.less_equal(b, a).all() for b in rows))


def test_the_front_is_exactly_the_feasible_evaluations_that_no_other_dominates():
    seen = []

    def f(x):
        if x[1] > 2:
            return [-5, math.nan]
        seen.extend([two(x)] if x[0] >= 0.3 else [])
        return thalweg.Outcome(two(x), constraints={"left": 0.3 - x[0]}, extras={"x0": x[0]})

    front = run(f, budget=150, x0=[0, 2.5])
    assert list(map(tuple, front.fun)) == undominated(seen)
    assert np.array_equal([two(x) for x in front.x], front.fun)
    assert [each["x0"] for each in front.extras] == front.x[:, 0].tolist()
    assert front.constraints[0] == {"left": 0.3 - front.x[0, 0]}
    assert (front.nfev, front.success) == (150, True)
    assert front.failures == sum(trial["status"] == "failed" for trial in front.trials) > 0
    assert sum(trial["status"] == "ok" for trial in front.trials) == len(seen)


@pytest.mark.parametrize("maximize", [[False, True], ["gain"], "gain", {"gain": True}])
def test_everything_is_reported_in_the_users_signs(maximize):
    plain, front = run(), run(named, maximize=maximize)
    assert (front.names, front.maximize) == (("cost", "gain"), (False, True))
    assert np.array_equal(front.fun, plain.fun * [1, -1])
    assert front.knee == plain.knee
    assert front.hypervolume({"cost": 3, "gain": -3}) == plain.hypervolume([3, 3]) > 0
    assert [t["gain"] for t in front.trials] == [-t["f2"] for t in plain.trials]
    front.to_csv(text := io.StringIO())
    assert text.getvalue().splitlines()[0].endswith("cost,gain")
    assert front.to_dict()["fun"] == front.fun.tolist()


def test_dicts_may_list_their_objectives_in_any_order():
    calls = iter(range(100))
    front = run(lambda x: dict(sorted(named(x).items(), reverse=next(calls) % 2)), maximize="gain")
    assert np.array_equal(front.fun, run().fun * [1, -1])


@pytest.mark.parametrize("shape", [np.column_stack, tuple, lambda c: dict(enumerate(c))])
def test_a_vectorised_function_gives_the_same_front(shape):
    front = run(lambda X: shape([(X**2).sum(1), ((X - 1) ** 2).sum(1)]), vectorized=True)
    assert np.allclose(front.fun, run().fun)


@pytest.mark.parametrize(
    "algorithm", [SMALL, "nelder-mead", "lbfgs", "de:size=8", SMALL + "+lbfgs"]
)
def test_any_algorithm_finds_a_hollow_front_in_any_units(algorithm):
    def hollow(x):
        return 1e9 * x[0], 1 - x[0] ** 2 + (x[1] - 0.4) ** 2

    front = run(hollow, [(0, 1)] * 2, algorithm=algorithm, budget=500)
    assert front.hypervolume([1e9, 1]) > 0.8 * 1e9 / 3


@pytest.mark.parametrize("algorithm", ["slsqp", "nelder-mead", "auto"])
def test_a_sweep_meets_an_equality(algorithm):
    def f(x):
        return thalweg.Outcome(two(x), equalities=[x[0] - x[1] - 0.5])

    front = run(f, algorithm=algorithm, budget=600)
    assert len(front) >= 4
    assert np.allclose(front.x[:, 0] - front.x[:, 1], 0.5, atol=1e-6)


def test_a_small_mixed_space_is_searched_to_its_end():
    space = {"n": thalweg.Integer(1, 4), "kind": thalweg.Choice(["poor", "good"])}
    front = run(lambda n, kind: (n, 1 / n + (kind == "poor")), space)
    assert front.x == [{"n": n, "kind": "good"} for n in range(1, 5)]
    assert (front.nfev, front.stop) == (8, "exhausted")


def test_objectives_that_agree_give_a_front_of_one():
    front = run(lambda x: (x @ x, 2 * x @ x))
    assert (len(front), front.knee) == (1, 0)


@pytest.mark.parametrize(
    ("f", "cause"),
    [(lambda x: math.nan, "No valid"), (lambda x: thalweg.Outcome(x, constraints=[1]), "No feas")],
)
def test_a_run_with_nothing_to_show_has_an_empty_front(f, cause):
    front = run(f)
    assert (len(front), front.success, front.knee, front.hypervolume([1, 1])) == (0, False, None, 0)
    assert cause in front.message


@pytest.mark.parametrize(
    ("f", "keywords", "message"),
    [
        (lambda x: x[0], {}, "a single number.*minimize"),
        (lambda x: [1.0] * (2 + (x[0] > 0)), {}, "number of objectives changed"),
        (lambda x: {"a": 1, "bc"[int(x[0] > 0)]: 2}, {}, "names changed"),
        (lambda x: (each for each in x), {}, "generator is for one objective"),
        (lambda x: np.ones(500), {}, "least_squares"),
        (two, {"maximize": [True] * 3}, "3 entries, but there are 2"),
        (named, {"maximize": "gian"}, 'Did you mean "gain"'),
        (two, {"objectives": ["a", "a"]}, "distinct names"),
        (two, {"goal": 0}, "goal is for one objective"),
        (two, {"noisy": True}, "noisy is for one objective"),
        (two, {"known": [{"x[0]": 0, "x[1]": 0, "cost": 1}]}, 'no column "f1"'),
    ],
)
def test_bad_input_names_its_cause(f, keywords, message):
    with pytest.raises(thalweg.ThalwegError, match=message):
        run(f, **keywords)


@pytest.mark.parametrize("f", [two, named, thalweg.Problem(two, BOX, objectives=2)])
def test_minimize_points_to_pareto(f):
    with pytest.raises(thalweg.ThalwegError, match="se pareto"):
        thalweg.minimize(f, None if isinstance(f, thalweg.Problem) else BOX)


@pytest.mark.parametrize("algorithm", [SMALL, "nelder-mead"])
def test_an_interrupted_run_resumes_to_the_same_front(tmp_path, algorithm):
    def stop(progress):
        assert progress.fun.shape == (len(progress.x), 2)
        return progress.nfev >= 25

    same = {"maximize": "gain", "algorithm": algorithm}
    first = run(named, journal=tmp_path / "j", callback=stop, **same)
    second = run(named, journal=tmp_path / "j", **same)
    assert second.reused == first.nfev < 60
    assert np.array_equal(second.fun, run(named, **same).fun)
    with pytest.raises(thalweg.InputError, match="another set of objectives"):
        run(named, journal=tmp_path / "j", algorithm=algorithm)


def test_a_journal_notices_a_change_in_the_second_objective(tmp_path, monkeypatch):
    def f(x):
        return x @ x, x[0] + float(os.environ["SHIFT"])

    monkeypatch.setenv("SHIFT", "0")
    run(f, journal=tmp_path / "j")
    monkeypatch.setenv("SHIFT", "1")
    with pytest.raises(thalweg.InputError, match="f2 was"):
        run(f, journal=tmp_path / "j")


def test_workers_change_nothing_and_an_asynchronous_journal_replays(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal(run(workers=pool).fun, run().fun)
        first, second = (run(workers=pool, asynchronous=True, journal=tmp_path / "j") for _ in "12")
    assert second.reused == 60
    assert np.array_equal(first.fun, second.fun)


def test_known_members_join_the_front_only_by_a_fresh_evaluation():
    before = run(named, maximize="gain", budget=40)
    stale = {"x[0]": 3, "x[1]": 3, "cost": 0.001, "gain": -90}
    front = run(named, maximize="gain", known=[*before.trials, stale], budget=30, seed=2)
    assert front.hypervolume([9, -9]) >= before.hypervolume([9, -9])
    assert np.array_equal([[*named(x).values()] for x in front.x], front.fun)


def test_ask_and_tell_is_the_same_run():
    with thalweg.Optimizer(BOX, objectives=2, budget=60, seed=1, algorithm=SMALL) as optimizer:
        while not optimizer.done:
            optimizer.tell([two(x) for x in optimizer.ask()])
    assert np.array_equal(optimizer.result.fun, run().fun)


def test_ask_and_tell_takes_points_in_any_order_and_ones_never_asked_for():
    with thalweg.Optimizer(BOX, maximize=[False, True], seed=1, algorithm=SMALL) as optimizer:
        points = optimizer.ask(3)
        optimizer.tell(named(points[2]), points[2])
        optimizer.tell({"cost": 0.5, "gain": -0.5}, [0.5, 0.5])
        optimizer.tell([None, named(points[1])], points[:2])
    assert [0.5, -0.5] in optimizer.result.fun.tolist()
    assert "1 are known" in optimizer.result.message


def test_a_large_front_is_thinned_evenly_and_keeps_its_ends(monkeypatch):
    monkeypatch.setattr(keeping, "MOST_MEMBERS", 100)
    seen = []

    def line(X):
        seen.extend(X[:, 0])
        return X[:, 0], -X[:, 0]

    front = run(line, [(0, 1)], vectorized=True, budget=4500, algorithm="nsga2:size=500")
    assert len(front) == 100
    assert (front.fun[0, 0], front.fun[-1, 0]) == (min(seen), max(seen))
    assert np.diff(front.fun[:, 0]).max() < 0.03


def test_the_knee_is_the_bulge_or_else_the_middle():
    assert fronts.knee(np.array([[0, 9e9], [1, 2e9], [5, 1e9], [9, 0]])) == 1
    assert fronts.knee(np.array([[0, 9], [3, 8.5], [7, 7], [9, 0]])) == 2
    hollow = [[0, 1.2, 0.5], [1.2, 0, 0.5], [0.5, 1.2, 0], [0.01, 0.01, 1], [0.6, 0.6, 0.6]]
    assert fronts.knee(np.array([*hollow, [0.005, 0.005, 1.5]])) == 4
    assert fronts.hypervolume(np.array([[1, 3.0], [2, 1], [0, 9]]), np.array([4, 4.0])) == 7

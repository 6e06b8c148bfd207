"""Each kind of variable: the values that an objective gets, and what is refused."""

import itertools
import json
import math
import pickle

import numpy as np
import pytest

import thalweg
from thalweg import Choice, InputError, Integer, Permutation, Real
from thalweg.problems.space import Space

EVERY_KIND = {
    "leaves": Integer(1, 3, when={"depth": range(2, 5), "flag": True}),
    "depth": Integer(1, 4, when={"booster": ["tree", "dart"]}),
    "booster": Choice(["tree", "dart", "linear"]),
    "flag": [False, True],
    "units": Integer(2, 2000, log=True),
    "rate": Real(1e-4, 1, log=True, when={"booster": "dart"}),
    "share": Real(0.1, 0.95, step=0.1),
    "weights": Real(-1, 1, shape=(2, 2)),
    "counts": Integer(0, 20, step=5, shape=2),
    "route": Permutation(["a", "b", "c"]),
    "fixed": (2, 2),
}


def drawn(bounds, count=300):
    space = Space(bounds)
    box, rng = space.box, np.random.default_rng(0)
    positions = np.vstack([*rng.uniform(box.lower, box.upper, (count, 1, space.dimension))])
    return space, np.vstack([positions, box.lower, box.upper])


def values(variable, count=300):
    space, positions = drawn({"v": variable}, count)
    return [space.show(point)["v"] for point in space.points(positions)]


def loss(booster, units, share, weights, counts, route, flag, fixed, **conditional):
    assert conditional.keys() == {
        *["depth"] * (booster != "linear"),
        *["rate"] * (booster == "dart"),
        *["leaves"] * bool(flag and conditional.get("depth", 0) > 1),
    }
    assert type(units) is int
    assert (sorted(route), weights.shape, counts.dtype.kind) == (["a", "b", "c"], (2, 2), "i")
    return (weights**2).sum() + share + abs(math.log(units / 30)) + route.index("c")


@pytest.mark.parametrize(
    ("variable", "expected"),
    [
        (Real(0, 0.5, step=0.1), [0, 0.1, 0.2, 0.3, 0.4, 0.5]),
        (Real(0.1, 0.3, step=0.1), [0.1, 0.2, 0.3]),
        (Real(-0.3, 0.35, step=0.3), [-0.3, 0, 0.3]),
        (Real(1e-27, 3e-27, step=1e-27), [1e-27, 2e-27, 3e-27]),
        (Real(1e9, 1e9 + 0.3, step=0.1), [1e9, 1000000000.1, 1000000000.2, 1000000000.3]),
        (Real(0, 1, step=1 / 3), [0, 1 / 3, 2 / 3, 1]),
        (Real(0.1, 0.7, step=0.2, log=True), [0.1, 0.3, 0.5, 0.7]),
        (Real(1, 2, step=5), [1]),
        (Integer(1, 11, step=3), [1, 4, 7, 10]),
        (Integer(1, 9, log=True), list(range(1, 10))),
        (Integer(1, 10, log=True, step=4), [1, 5, 9]),
    ],
    ids=str,
)
def test_steps_are_clean_and_all_reached(variable, expected):
    assert sorted(set(values(variable))) == expected
    assert Space({"v": variable}).size == len(expected)


def test_a_log_integer_gives_each_decade_its_share_and_reaches_every_value():
    decades = np.bincount(np.log10(values(Integer(10, 9999, log=True), 1500)).astype(int))
    assert decades[1:] == pytest.approx([500] * 3, rel=0.15)
    for low, high in [(1, 5000), (10**12 - 500, 10**12)]:
        space, points = Space([Integer(1, high, log=True)]), np.arange(low, high + 1.0)[:, None]
        assert (space.points(space.position(points)) == points).all()


def test_random_positions_give_every_ordering_alike():
    _, counts = np.unique(values(Permutation(3), 1800), axis=0, return_counts=True)
    assert counts == pytest.approx([300] * 6, rel=0.2)


def test_a_point_survives_showing_reading_encoding_and_describing():
    space, positions = drawn(EVERY_KIND, 40)
    restored = Space.restore(json.loads(json.dumps(space.describe())))
    assert restored.describe() == space.describe()
    points, snapped = space.points(positions), space.snap(positions)
    assert (restored.points(positions) == points).all()
    assert (pickle.loads(pickle.dumps(space)).points(positions) == points).all()
    assert (space.points(snapped) == points).all()
    assert (space.snap(snapped) == snapped).all()
    for point in points:
        assert (space.read(space.show(point)) == point).all()


def test_a_plain_space_is_described_as_stored_journals_have_it():
    bounds = {"a": (0, None), "b": Real(1, 9, log=True), "c": Integer(1, 3), "d": Choice([1, "x"])}
    assert json.dumps(Space(bounds).describe()) == (
        '[{"name": "a", "kind": "real", "low": 0.0, "high": null}, '
        '{"name": "b", "kind": "log", "low": 1.0, "high": 9.0}, '
        '{"name": "c", "kind": "integer", "low": 1.0, "high": 3.0}, '
        '{"name": "d", "kind": "choice", "values": [1, "x"]}]'
    )
    for unnamed in [(0, 1), (2, 3)], [(0, None), Integer(1, 3)]:
        restored = Space.restore(Space(unnamed).describe())
        assert (restored.names, restored.describe()) == (None, Space(unnamed).describe())


@pytest.mark.parametrize(
    "algorithm",
    ["auto", "ordering", "cmaes", "de", "pso", "ga", "bat", "nelder-mead", "coordinate", "lbfgs"],
)
def test_an_algorithm_hands_over_only_valid_and_active_values(algorithm):
    result = thalweg.minimize(loss, EVERY_KIND, algorithm=algorithm, budget=40, seed=0)
    assert loss(**result.x) == result.fun


def test_a_journal_resumes_over_every_kind(tmp_path):
    settings = {"algorithm": "de", "budget": 40, "seed": 0, "journal": tmp_path / "run.jsonl"}
    first, again = (thalweg.minimize(loss, EVERY_KIND, **settings) for _ in range(2))
    assert (again.reused, again.to_dict()["x"]) == (40, first.to_dict()["x"])
    with pytest.raises(InputError, match="another space"):
        thalweg.minimize(loss, EVERY_KIND | {"rate": Real(1e-4, 1, log=True)}, **settings)


def test_every_kind_comes_back_as_known_from_trials_files_and_answers(tmp_path):
    journal, sheet = tmp_path / "run.jsonl", tmp_path / "run.csv"
    run = thalweg.minimize(loss, EVERY_KIND, algorithm="de", budget=12, seed=0, journal=journal)
    thalweg.export_journal(journal, sheet)
    assert None in {trial["depth"] for trial in run.trials}
    for known in run.trials, journal, sheet, [{**run.x, "value": run.fun}]:
        again = thalweg.minimize(loss, EVERY_KIND, known=known, budget=1)
        assert again.to_dict()["x"] == run.to_dict()["x"]
    linear = {**START, "weights": np.zeros((2, 2)), "value": 1}
    assert thalweg.minimize(loss, EVERY_KIND, known=[linear], budget=1).x["units"] == 7


@pytest.mark.parametrize("algorithm", ["auto", "random", "ordering"])
def test_points_that_differ_only_in_inactive_variables_are_one(algorithm):
    space = {
        "kind": Choice(["a", "b", "c"]),
        "n": Integer(1, 3, when={"kind": ["a", "b"]}),
        "order": Permutation(3, when={"kind": "a", "n": 2}),
        "m": Real(0, 1, step=0.5, when={"n": [1, 2]}),
    }
    calls = []
    result = thalweg.minimize(
        lambda **x: calls.append(str(x)) or len(x), space, algorithm=algorithm, budget=500, seed=0
    )
    assert len(calls) == len(set(calls)) == (3 + 18 + 1) + (3 + 3 + 1) + 1
    assert (result.stop, result.x) == ("exhausted", {"kind": "c"})


def test_many_switches_are_counted_without_trying_each_combination():
    space = {f"on{i}": [False, True] for i in range(30)}
    space |= {f"n{i}": Integer(1, 2, when={f"on{i}": True}) for i in range(30)}
    assert Space(space).size == 3**30


def test_a_condition_may_name_a_value_that_is_a_list_or_is_listed_twice():
    layers = Choice([(8,), (8, 8), (8, 8)])
    space, positions = drawn({"layers": layers, "n": Integer(1, 2, when={"layers": (8, 8)})}, 30)
    for x in map(space.show, space.points(positions)):
        assert ("n" in x) == (x["layers"] == (8, 8))
    assert Space.restore(space.describe()).size == space.size == 5


def test_a_vectorised_objective_gets_batches_that_share_their_keywords():
    def batched(**columns):
        assert columns["weights"].shape[1:] == (2, 2)
        rows = zip(*columns.values(), strict=True)
        xs = [dict(zip(columns, row, strict=True)) for row in rows]
        return [loss(**x | {"route": list(x["route"]), "units": int(x["units"])}) for x in xs]

    settings = {"algorithm": "de", "budget": 120, "seed": 0}
    together = thalweg.minimize(batched, EVERY_KIND, vectorized=True, **settings)
    assert together.to_dict()["x"] == thalweg.minimize(loss, EVERY_KIND, **settings).to_dict()["x"]


def test_a_gradient_by_name_has_arrays_and_skips_what_has_no_slope():
    target = np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
    space = {"w": Real(0.1, 9, log=True, shape=(2, 3)), "k": Choice(["a"])}
    space |= {"on": Integer(0, 0), "extra": Real(0, 1, when={"k": "a"})}
    result = thalweg.minimize(
        lambda w, extra, **_: ((w - target) ** 2).sum() + (extra - 0.25) ** 2,
        space,
        gradient=lambda w, extra, **_: {"w": 2 * (w - target), "extra": 2 * (extra - 0.25)},
        algorithm="lbfgs",
        seed=0,
    )
    assert result.x["w"] == pytest.approx(target, abs=1e-5)
    assert result.x["extra"] == pytest.approx(0.25, abs=1e-5)
    with pytest.raises(InputError, match="no derivative by extra"):
        thalweg.minimize(lambda **x: 1, space, gradient=lambda w, **_: {"w": w}, algorithm="lbfgs")


def test_a_fit_gives_an_array_its_standard_errors():
    t = np.linspace(0, 1, 20)
    y = 1 + 2 * t + 3 * t**2 + np.random.default_rng(0).normal(0, 0.01, 20)
    bounds = {"c": Real(-9, 9, shape=3)}
    fit = thalweg.curve_fit(lambda t, c: np.polyval(c, t), t, y, {"c": [1, 1, 1]}, bounds=bounds)
    best, covariance = np.polyfit(t, y, 2, cov=True)
    assert fit.x["c"] == pytest.approx(best, rel=1e-5)
    assert fit.stderr["c"] == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-3)
    lows, highs = fit.interval()["c"]
    assert highs - lows == pytest.approx(2 * 2.11 * fit.stderr["c"], rel=1e-3)  # t, 17 degrees
    assert np.ptp(fit.band([0.0])) == pytest.approx((highs - lows)[2], rel=1e-3)


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_a_fit_finds_a_stepped_parameter(loss):
    t = np.linspace(0, 1, 20)
    bounds = {"a": Real(0.5, 3, step=0.1), "b": (None, None)}
    y = 1.7 * t + 2 + 0.001 * np.cos(40 * t)
    fit = thalweg.curve_fit(lambda t, a, b: a * t + b, t, y, bounds=bounds, loss=loss, seed=0)
    assert fit.x == {"a": 1.7, "b": pytest.approx(2, abs=0.01)}


START = {"booster": "linear", "flag": True, "units": 7, "share": 0.1 + 0.2, "weights": 0.5}
START |= {"counts": [5, 20], "route": ("c", "a", "b"), "fixed": 2}


def test_a_start_is_evaluated_as_given_and_needs_no_inactive_variable():
    for x0 in START, START | {"depth": 99, "rate": None}:
        result = thalweg.minimize(loss, EVERY_KIND, x0=x0, budget=1)
        cleaned = {"share": 0.3, "weights": [[0.5] * 2] * 2, "route": ["c", "a", "b"]}
        assert result.to_dict()["x"] == START | cleaned


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"booster": "dart"}, "no value for depth, rate"),
        ({"share": 0.25}, "share = 0.25 is not a whole number of steps"),
        ({"units": 7.5}, "units = 7.5 is not a whole number"),
        ({"counts": [5, 25]}, r"counts\[1\] = 25.0 is outside"),
        ({"weights": [1, 2, 3]}, r"weights .* has the shape \(3,\), not \(2, 2\)"),
        ({"route": ["a", "a", "b"]}, "route .* holds 'a' too often"),
        ({"route": ["a", "b"]}, "route .* has 2 of its 3 items"),
        ({"route": ["a", "b", "z"]}, "holds 'z', which is not in"),
    ],
)
def test_a_wrong_start_is_refused_by_name(change, message):
    with pytest.raises(InputError, match=message):
        thalweg.Problem(loss, EVERY_KIND, x0=START | change)


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ({"boster": "tree"}, 'v has a condition on "boster", .* Did you mean "booster"'),
        ({"booster": "tre"}, "v has a condition on booster, which is never 'tre'.*'tree'"),
        ({"booster": ["tree", 3]}, "is never 3"),
        ({"booster": []}, "is given no value"),
        ({"depth": 5}, "depth, which is never 5"),
        ({"share": 0.25}, "share, which is never 0.25"),
        ({"rate": 0.1}, "rate, which is no single Choice"),
        ({"route": "a"}, "route, which is no single Choice"),
        ({"v": 1}, "cycle: v depends on v"),
        ("booster", "when must be a dict"),
    ],
)
def test_a_wrong_condition_is_refused_by_name(when, message):
    with pytest.raises(InputError, match=message):
        Space(EVERY_KIND | {"v": Integer(1, 2, when=when)})


def test_a_cycle_is_spelled_out():
    space = {a: Integer(0, 1, when={b: 1}) for a, b in itertools.pairwise("abca")}
    with pytest.raises(InputError, match="a depends on b, which depends on c, which depends on a"):
        Space(space)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Real(0, 1, step=0), "step that is a positive"),
        (lambda: Real(0, math.inf, step=1), "steps of zero"),
        (lambda: Integer(0, 9, step=0.5), "step that is a whole"),
        (lambda: Integer(0, 9, log=True), "positive and finite"),
        (lambda: Integer(0, math.inf), "whole numbers"),
        (lambda: Real(0, 1, shape=(2, 0)), "shape must be"),
        (lambda: Real(0, 1, shape=2.5), "shape must be"),
        (lambda: Real(0, 1, shape=(10**6, 10**6)), "the limit is 1,000,000"),
        (lambda: Permutation(10**12), "the limit is 1,000,000"),
        (lambda: Permutation(0), "at least one"),
        (lambda: Permutation({1, 2}), "takes a list"),
        (lambda: Space([Real(0, 1, shape=2)]), "needs a name"),
        (lambda: Space(Permutation(4)), "needs a name"),
    ],
)
def test_a_wrong_variable_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_task_tells_what_would_be_evaluated():
    class Looks:
        def search(self, task, x0):
            assert [each.tolist() for each in task.permutations] == [[2, 3, 4]]
            X = np.array([[0.2, 0.9, 1.7, -0.3, 0.1], [0.8, 7.0, 0.0, 0.1, 0.2]])
            assert task.snap(X).tolist() == [[0, 0.5, 2, 0, 1], [1, 1, 0, 1, 2]]
            assert task.active(X)[:, 1].tolist() == [False, True]
            assert task.snap(X[0]).shape == task.active(X[0]).shape == (5,)
            task.value(X[0])
            yield

    space = {"fixed": (1, 1), "on": [False, True], "r": Real(0, 1, when={"on": True})}
    calls = []
    space["order"] = Permutation(3)
    thalweg.minimize(lambda **x: calls.append(x) or 0, space, algorithm=Looks(), seed=0)
    assert {"fixed": 1, "on": False, "order": [1, 2, 0]} in calls

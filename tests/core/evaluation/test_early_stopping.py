"""Objectives that yield a value after each step."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import thalweg
from thalweg.problems.curves import Curve, Leader, follow, rung

STEPS = 20
BOX = [(-1, 1)] * 2


def bowl(x):
    return float(np.sum((x - 0.3) ** 2))


def training(x):
    for step in range(1, STEPS + 1):
        yield bowl(x) + 1 / step


def final(x):
    return bowl(x) + 1 / STEPS


def without_times(result):
    return [{**trial, "seconds": None} for trial in result.trials]


class Counted:
    """Counts the steps that are taken, and the generators that are open."""

    def __init__(self):
        self.steps, self.open, self.kept = [], set(), []

    def __call__(self, x):
        self.kept.append(trial := self._trial(x, object()))  # Not closed by losing its reference.
        return trial

    def _trial(self, x, token):
        self.open.add(token)
        try:
            for value in training(x):
                self.steps.append(value)
                yield value
        finally:
            self.open.remove(token)


@pytest.mark.parametrize("algorithm", ["auto", "random", "de", "cmaes", "pso", "nelder-mead"])
@pytest.mark.parametrize("asynchronous", [False, True])
def test_stopping_buys_more_trials_within_the_budget_in_steps(algorithm, asynchronous):
    f = Counted()
    with ThreadPoolExecutor(2) as pool:
        keywords = {"workers": pool, "asynchronous": True} if asynchronous else {}
        result = thalweg.minimize(f, BOX, algorithm=algorithm, budget=12, seed=1, **keywords)
    assert 11 * STEPS < len(f.steps) <= 12 * STEPS
    assert result.spent == pytest.approx(len(f.steps) / STEPS)
    assert sum(trial["steps"] for trial in result.trials) == len(f.steps)
    assert result.nfev == len(f.kept) == len(result.trials) > 12
    assert not f.open
    assert result.fun == final(result.x)
    assert all((t["status"] == "stopped") == (t["steps"] < STEPS) for t in result.trials)
    spent = [step.spent for step in result.history]
    assert spent == sorted(spent)


def test_without_early_stopping_a_generator_is_its_last_value():
    settings = {"algorithm": "de", "budget": 30, "seed": 0}
    result = thalweg.minimize(training, BOX, early_stop=False, **settings)
    assert (result.nfev, result.fun) == (30, thalweg.minimize(final, BOX, **settings).fun)
    assert thalweg.Problem(training, BOX)([0.3, 0.3]) == 1 / STEPS


@pytest.mark.parametrize(
    ("f", "early_stop", "expected"),
    [(training, True, True), (training, False, False), (final, True, False)],
)
def test_an_algorithm_is_told_whether_values_may_be_estimates(f, early_stop, expected):
    told = []

    class Asks:
        def search(self, task, x0):
            told.append(task.stops_early)
            yield

    thalweg.minimize(f, BOX, algorithm=Asks(), early_stop=early_stop)
    assert told == [expected]


def test_maximising_is_the_mirror():
    settings = {"algorithm": "de:size=5", "budget": 10, "seed": 0}
    low = thalweg.minimize(training, BOX, **settings)
    high = thalweg.maximize(lambda x: (-value for value in training(x)), BOX, **settings)
    assert [-t["value"] for t in high.trials] == [t["value"] for t in low.trials]
    assert (high.fun, high.spent) == (-low.fun, low.spent)


def test_a_stopped_trial_is_neither_the_answer_nor_seen_above_those_it_fell_behind():
    def rising(x):  # Every early value is lower than every final one.
        return (bowl(x) * (1 + 3 / step) - 50 / step for step in range(1, STEPS + 1))

    seen = []

    class Watches:
        def search(self, task, x0):
            while True:
                seen.append((x := task.sample(1), task.evaluate(x)))
                yield

    result = thalweg.minimize(rising, BOX, algorithm=Watches(), budget=12, seed=0)
    assert result.fun == [*rising(result.x)][-1]
    assert sum(found.stopped.item() for _, found in seen) > 5
    for at, (x, found) in enumerate(seen):
        ahead = [e for y, e in seen[:at] if bowl(y) < bowl(x) and not e.stopped.item()]
        assert all(found.values > each.values for each in ahead)


def test_a_slow_starter_that_is_catching_up_is_left_to_win():
    def curve(kind):
        end, handicap = {"quick": (1, 0.1), "slow": (0.9, 8), "poor": (2, 0.1)}[kind]
        return (end + handicap / step**1.2 for step in range(1, 101))

    space = {"kind": thalweg.Choice(["quick", "slow", "poor"])}
    result = thalweg.minimize(curve, space, x0={"kind": "quick"}, algorithm="random", seed=0)
    assert {t["kind"]: t["steps"] for t in result.trials} == {"quick": 100, "slow": 100, "poor": 5}
    assert result.x == {"kind": "slow"}


def test_noise_in_the_curves_spares_most_trials_that_are_as_good_as_the_leader():
    rng, stopped = np.random.default_rng(0), {0.0: 0, 0.1: 0}

    def curve(offset):
        return iter((offset + 1 / np.arange(1, 51) + rng.normal(0, 0.01, 50)).tolist())

    for _ in range(100):
        last, led = follow(curve(0), float, None)
        for offset in stopped:
            stopped[offset] += follow(curve(offset), float, Leader(led, last, 1, 50))[1].is_stopped
    assert stopped[0.0] < 40
    assert stopped[0.1] > 90


def test_a_long_curve_is_kept_at_few_rungs():
    steps = [step for step in range(1, 10_001) if rung(step) is not None]
    assert steps[:14] == [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24]
    assert [*map(rung, steps)] == list(range(len(steps)))
    assert follow(iter(range(1, 10_001)), float, None) == (10_000, Curve(10_000, tuple(steps)))


def test_only_a_feasible_trial_sets_the_pace():
    def limited(x):
        for value in training(x):
            yield thalweg.Outcome(value, constraints={"side": x[0] + 0.5}, extras={"seen": value})

    result = thalweg.minimize(limited, BOX, x0=[0.3, 0.3], algorithm="de", budget=40, seed=0)
    assert result.feasible
    assert result.extras == {"seen": final(result.x)}
    assert result.fun < final(np.array([-0.5, 0.3])) + 0.1
    assert "stopped" in {trial["status"] for trial in result.trials}


def test_a_trial_that_diverges_is_a_cheap_failure():
    def diverging(x):
        return (math.nan if x[0] < 0 else value for value in training(x))

    result = thalweg.minimize(diverging, BOX, x0=[1, 1], algorithm="random", budget=6, seed=0)
    failed = [trial["steps"] for trial in result.trials if trial["status"] == "failed"]
    assert failed == [2] * result.failures != []


def test_a_noisy_answer_is_the_mean_of_whole_trials():
    rng = np.random.default_rng(0)
    result = thalweg.minimize(
        lambda x: training(x + rng.normal(0, 0.1)),
        BOX,
        algorithm="de",
        noisy=True,
        budget=41,
        seed=0,
    )
    assert [trial["steps"] for trial in result.trials[-8:]] == [STEPS] * 8
    assert result.nfev > 41


def test_finite_differences_are_those_of_finished_trials():
    def scaled(x):
        return (bowl(x) * (1 + STEPS / step) for step in range(1, STEPS + 1))

    assert thalweg.minimize(scaled, BOX, algorithm="lbfgs", budget=40, seed=0).fun < 1e-12


def test_one_seed_gives_one_result_on_any_executor():
    def training(x):  # A local function travels to a worker by value.
        return (x @ x + 1 / step for step in range(1, 21))

    settings = {"algorithm": "de:size=6", "budget": 8, "seed": 0}
    alone = without_times(thalweg.minimize(training, BOX, **settings))
    with ThreadPoolExecutor(3) as pool:
        for workers in pool, 2:
            result = thalweg.minimize(training, BOX, workers=workers, **settings)
            assert without_times(result) == alone


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_journal_replays_exactly_and_goes_on(tmp_path, asynchronous):
    path = tmp_path / "run.jsonl"
    with ThreadPoolExecutor(2) as pool:
        settings = {"algorithm": "de:size=30", "seed": 0, "journal": path, "workers": pool}
        settings["asynchronous"] = asynchronous
        first, again = (thalweg.minimize(training, BOX, budget=10, **settings) for _ in range(2))
        assert without_times(again) == without_times(first)
        assert (again.reused, again.spent, again.rechecks) == (first.nfev, first.spent, 2)

        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(lines[:-7]))
        resumed = thalweg.minimize(training, BOX, budget=10, **settings)
        assert 0 < resumed.reused < resumed.nfev
        assert asynchronous or without_times(resumed) == without_times(first)
        more = thalweg.minimize(training, BOX, budget=14, **settings)
    assert (more.reused, 13 < more.spent <= 14) == (resumed.nfev, True)


def test_stopped_trials_are_not_taken_as_known_values(tmp_path):
    def rising(x):
        return (bowl(x) - 9 / step for step in range(1, STEPS + 1))

    path = tmp_path / "run.jsonl"
    first = thalweg.minimize(rising, BOX, algorithm="random", budget=5, seed=0, journal=path)
    assert min(r["fun"] for r in thalweg.read_journal(path) if r["fun"] is not None) == first.fun
    thalweg.export_journal(path, sheet := tmp_path / "run.csv")
    for known in first, first.trials, path, sheet:
        assert thalweg.minimize(rising, BOX, known=known, budget=1).fun == first.fun


@pytest.mark.parametrize(
    ("f", "message"),
    [(lambda x: iter(()), "yielded no value"), (lambda x: iter(["a"]), "real numbers")],
)
def test_a_generator_of_no_numbers_is_refused(f, message):
    with pytest.raises(thalweg.InputError, match=message):
        thalweg.minimize(f, BOX)


def test_a_generator_of_residuals_is_not_taken_for_steps():
    with pytest.raises(thalweg.InputError, match="real numbers"):
        thalweg.least_squares(lambda x: (each - 1 for each in x), [0, 0])

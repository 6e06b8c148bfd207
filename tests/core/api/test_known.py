"""Earlier evaluations cost nothing, and are never taken on trust."""

import math

import numpy as np
import pandas as pd
import pytest

import thalweg
from support.objectives import SQUARE, Spy, bowl

SPACE = {
    "rate": thalweg.Real(1e-4, 1, log=True),
    "depth": thalweg.Integer(1, 8),
    "kind": thalweg.Choice(["plain", "gated", None]),
}


def loss(rate, depth, kind):
    return math.log10(rate / 0.01) ** 2 + abs(depth - 3) + (kind is not None)


class Reader:
    """An algorithm that only looks at what is known."""

    def search(self, task, x0):
        self.known, self.pending = task.known, task.pending


@pytest.fixture
def earlier(tmp_path):
    keywords = {"algorithm": "random", "budget": 30, "seed": 0}
    return thalweg.minimize(loss, SPACE, journal=tmp_path / "old.jsonl", **keywords)


@pytest.mark.parametrize("form", ["result", "trials", "frame", "journal", "export", "csv", "xlsx"])
def test_every_source_gives_the_same_start(form, earlier, tmp_path):
    frame = pd.DataFrame(earlier.trials)
    frame.to_csv(tmp_path / "csv", sep=";", decimal=",", index=False)
    frame.rename(columns=str.title).to_excel(tmp_path / "a.xlsx", index=False)
    thalweg.export_journal(tmp_path / "old.jsonl", tmp_path / "export")
    files = {"journal": "old.jsonl", "export": "export", "csv": "csv", "xlsx": "a.xlsx"}
    sources = {"result": earlier, "trials": earlier.trials, "frame": frame}
    known = sources[form] if form in sources else tmp_path / files[form]
    result = thalweg.minimize(loss, SPACE, known=known, algorithm=(reader := Reader()))
    assert result.nfev == 1
    assert result.x == pytest.approx(earlier.x)
    assert reader.known.is_fresh.tolist() == [False] * 30 + [True]
    assert reader.known.evaluations.values[:30] == pytest.approx(frame.value.tolist())


def test_a_known_value_that_no_longer_holds_is_not_the_answer():
    known = [{"x[0]": 0.9, "x[1]": 0.9, "value": -100}, {"x[0]": 0, "x[1]": 0, "value": -99}]
    result = thalweg.minimize(bowl, SQUARE, known=known, algorithm="pso", budget=300, seed=0)
    assert result.fun == bowl(result.x) < 0.01


def test_a_start_and_the_best_known_point_are_both_tried():
    spy, known = Spy(), [{"x[0]": 0.3, "x[1]": 0.3, "value": 0}]
    result = thalweg.minimize(spy, SQUARE, x0=[1, 1], known=known, budget=2)
    assert (np.array(spy.points).tolist(), result.fun) == ([[1, 1], [0.3, 0.3]], 0)


def test_points_outside_the_bounds_are_learned_from_and_never_evaluated():
    spy, known = Spy(), [{"x[0]": 3, "x[1]": 0, "value": 9}]
    thalweg.maximize(spy, SQUARE, known=known, algorithm=(reader := Reader()))
    assert (reader.known.x[0].tolist(), reader.known.evaluations.values[0]) == ([3, 0], -9)
    assert np.abs(spy.points).max() <= 1


@pytest.mark.parametrize("name", ["pso", "de", "ga", "bat"])
def test_a_population_starts_from_the_best(name):
    earlier = thalweg.minimize(bowl, SQUARE, algorithm="random", budget=200, seed=0)
    thalweg.minimize(spy := Spy(), SQUARE, known=earlier, algorithm=name, budget=300, seed=1)
    for trial in sorted(earlier.trials, key=lambda trial: trial["value"])[:3]:
        assert [trial["x[0]"], trial["x[1]"]] in np.array(spy.points[:60]).tolist()


def test_a_row_without_its_constraint_is_not_taken_as_feasible():
    known = [{"a": 0.1, "value": 0.1}, {"a": 0.2, "value": 0.2, "least": 0.3}]
    known.append({"a": 0.6, "value": 0.6, "least": -0.1})
    result = thalweg.minimize(
        lambda a: thalweg.Outcome(a, constraints={"least": 0.5 - a}),
        {"a": (0, 1)},
        known=known,
        budget=2,
    )
    assert (result.x, result.success) == ({"a": 0.6}, True)


def test_rows_that_cannot_be_used_are_named_by_line(tmp_path):
    rows = ["0.1,2,plain,4", "0.1,2.5,plain,4", "0.1,2,odd,4", "-1,2,plain,4", "0.1,3,gated,"]
    (file := tmp_path / "lab.csv").write_text("\n".join(["rate,depth,kind,value", *rows]))
    with pytest.warns(thalweg.KnownWarning) as caught:
        thalweg.minimize(loss, SPACE, known=file, algorithm=(reader := Reader()))
    message = str(caught[0].message)
    for words in ["line 3: depth", 'line 4: kind = "odd"', "line 5: rate", "line 6: it has no"]:
        assert words in message
    assert (~reader.known.is_fresh).sum() == 1


@pytest.mark.parametrize(
    ("known", "words"),
    [
        ([{"rat": 1, "depth": 1, "kind": None, "value": 0}], 'no column "rate". Did you mean'),
        ([{"rate": "high", "depth": 1, "kind": None, "value": 0}], "No known evaluation can"),
        ([3], "a dict for each"),
        (3, "known takes"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_bad_known_is_refused(known, words):
    with pytest.raises(thalweg.InputError, match=words):
        thalweg.minimize(loss, SPACE, known=known)


def test_a_journal_keeps_what_was_known_and_takes_more(tmp_path):
    def run(known, budget):
        keywords = {"algorithm": "pso", "seed": 0, "journal": tmp_path / "run"}
        return thalweg.minimize(bowl, SQUARE, known=known, budget=budget, **keywords)

    first = run([{"x[0]": 0.2, "x[1]": 0.2, "value": 0.02}], 20)
    again = run(None, 20)
    assert (again.fun, again.reused) == (first.fun, 20)
    more = run([{"x[0]": 0.3, "x[1]": 0.3, "value": 0}], 25)
    assert (more.fun, more.reused, more.nfev) == (0, 20, 25)
    assert run(None, 25).reused == 25


def test_a_refused_journal_says_how_to_carry_it_over(earlier, tmp_path):
    wider, old = SPACE | {"depth": thalweg.Integer(1, 20)}, tmp_path / "old.jsonl"
    with pytest.raises(thalweg.InputError, match=f'known="{old}"'):
        thalweg.minimize(loss, wider, algorithm="random", journal=old)
    assert thalweg.minimize(loss, wider, known=old, budget=1).fun == earlier.fun


def test_in_ask_and_tell_a_known_best_is_marked_and_not_asked_for():
    known = [{"x[0]": 0.3, "x[1]": 0.3, "value": 0}]
    with thalweg.Optimizer(SQUARE, known=known, algorithm="random", budget=5) as optimizer:
        while not optimizer.done:
            optimizer.tell([bowl(x) for x in optimizer.ask()])
    result = optimizer.result
    assert (result.fun, result.stage, result.nfev) == (0, "known", 5)
    assert [trial["status"] for trial in result.trials] == ["known"] + ["ok"] * 5
    assert [trial["value"] for trial in result.trials].count(0) == 1

import json
from pathlib import Path

import numpy as np
import pytest

import thalweg
from thalweg.api.fitting.formula import LONGEST, parse_formula

SECS = np.arange(0, 600, 20)
TEMP = (20 + 60 * np.exp(-SECS / 150) + np.random.default_rng(0).normal(0, 0.5, 30)).round(2)
COOLING = "temp = room + excess * exp(-secs / tau)"
START = ("--start", "room=20,excess=50", "--start", "tau=100")


@pytest.fixture
def fit(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{s},{t},{s / 60},probe" for s, t in zip(SECS, TEMP, strict=True)]
    Path("cooling.csv").write_text("\n".join(["secs,temp,time (min),source", *rows]))
    return lambda *words: cli("fit", "cooling.csv", *words)


def test_a_formula_without_a_start_gives_what_curve_fit_gives(fit):
    shown = fit(COOLING, "--var", "tau=0:", "--json")
    found = json.loads(shown.out)
    best = thalweg.curve_fit(
        lambda t, r, e, tau: r + e * np.exp(-t / tau), SECS, TEMP, [20, 60, 99]
    )
    assert (shown.code, found["success"], found["rows"]) == (0, True, 30)
    assert list(found["x"].values()) == pytest.approx(best.x)
    assert found["interval"]["tau"] == pytest.approx(best.interval()[2])


def test_the_table_shows_each_parameter_and_a_failure_has_status_1(fit):
    shown = fit('temp = room + excess * e^(-"time (min)" / tau)', "--var", "room=20", *START[:2])
    assert shown.code == 0
    assert "95% low" in shown.out
    words = shown.out.split()
    assert float(words[words.index("tau") + 1]) == pytest.approx(2.5, abs=0.05)
    assert fit(COOLING, "--budget", "5").code == 1


def test_rows_with_gaps_are_left_out_and_counted(fit):
    with Path("cooling.csv").open("a") as file:
        file.write("\n700,,0,probe\nNA,3,0,probe\n")
    shown = fit(COOLING, *START, "--json")
    assert json.loads(shown.out)["rows"] == 30
    assert "Left out 2 of 32 rows" in shown.err


def test_out_writes_a_figure_and_replaces_only_its_own_files(fit):
    assert fit(COOLING, *START, "--out", "plots").code == 0
    assert "95% band" in Path("plots/fit.svg").read_text(encoding="utf-8")
    rows = np.genfromtxt("plots/fit.csv", delimiter=",", names=True)
    assert rows["fitted"] + rows["residual"] == pytest.approx(TEMP)
    assert fit('temp = a + b * secs + c * "time (min)"^2', "--out", "plots").code == 0
    Path("plots/fit.csv").write_text("my,own\n1,2\n")
    assert fit(COOLING, *START, "--out", "plots").code == 2
    assert Path("plots/fit.csv").read_text() == "my,own\n1,2\n"
    assert fit(COOLING, "--out", "cooling.csv", "--force").code == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tmep = a * secs"], 'no column "tmep". Did you mean "temp"'),
        (["temp = a * exp(-sec / tau)"], 'no column "sec". Did you mean "secs"'),
        (["temp = a * secs + b * sesc^2"], 'no column "sesc"'),
        (["temp = a * exp(-t / tau)"], "None of a, t, tau is a column"),
        (["temp = a * expo(secs)"], 'no function "expo". Did you mean "exp"'),
        (["temp = a * exp(secs, 2)"], "exp takes one argument"),
        (["temp = 2(a + secs)"], "needs its sign"),
        (["temp = a secs"], "Write every * out"),
        (["a * secs"], 'one "="'),
        (["temp = 2 * secs"], "nothing to fit"),
        (["temp = a * source"], 'line 2: "source" holds "probe"'),
        (["log(secs) = a * temp"], "line 2: log(secs) has no finite value"),
        (["temp = a * secs.real"], 'cannot hold "."'),
        (["temp = a * open('made', 'w')"], 'no function "open"'),
        (["temp = a * [secs][0]"], 'cannot hold "["'),
        (["temp = a * (secs, 1)"], "Cannot read"),
        (["temp = " + "(" * 900 + "a" + ")" * 900], "Cannot read"),
        (["temp = a" + " " * LONGEST], "the limit is 2,000"),
        ([COOLING, "--start", "taus=1"], 'no "taus". Did you mean "tau"'),
        ([COOLING, "--start", "tau=soon"], "must be a number"),
        ([COOLING, "--var", "secs=0:1"], "is a column"),
        ([COOLING, "--sigma", "secs"], "must be positive"),
        ([COOLING, "--level", "95"], "between 0 and 1"),
    ],
    ids=lambda given: str(given)[:40],
)
def test_bad_input_is_named(fit, words, message):
    shown = fit(*words)
    assert (shown.code, shown.out) == (2, "")
    assert message in shown.err


@pytest.mark.parametrize(
    "words", [["temp = temp0 * secs"], ["temp = sec * secs", "--var", "sec=:"]]
)
def test_a_parameter_may_resemble_a_column(fit, words):
    assert fit(*words).code == 0


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-x^2 * 3 + 2^3^2", 500),
        ("lambda / x - 1 - 1", 2),
        ("e^x * e / exp(x)", 5),
        ("max(x, 1e1) - min(.5, x) + step(x - 2) * cos(pi)", 8.5),
        ("1 / (x - 2)", np.inf),
        ("+".join("x" * 900), 1800),
    ],
    ids=lambda given: str(given)[:20],
)
def test_arithmetic(text, value):
    assert parse_formula(f"y = {text}")[1]({"x": 2.0, "lambda": 8.0, "e": 5.0}) == pytest.approx(
        value
    )

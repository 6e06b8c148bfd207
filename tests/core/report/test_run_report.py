import base64
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import thalweg
from thalweg.journal.trials import Trial
from thalweg.report import charts, tables
from thalweg.report.run import Run

HOSTILE = "<script>$x^$[/b]\x1b[31m"
HEADER = {"space": [{"name": "x", "kind": "real", "low": 0, "high": 1}], "maximize": False}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_of(values, **header):
    trials = (
        Trial(id, {"x": id % 7 / 7}, value, "failed" if value is None else "ok", 0, 1, None, {}, {})
        for id, value in enumerate(values, 1)
    )
    return Run("a.jsonl", HEADER | header, trials)


def test_a_run_with_constraints_extras_and_failures(cli):
    def simulate(width, kind, idle):
        if width > 0.9:
            raise RuntimeError(f"{HOSTILE} at {width}")
        value = width + 0.3 * (kind == "plain")
        return thalweg.Outcome(value, constraints={"stress": 0.2 - width}, extras={"mode": HOSTILE})

    space = {"width": (0, 1), "kind": thalweg.Choice(["plain", HOSTILE]), "idle": (0, 1)}
    result = thalweg.maximize(
        simulate, space, algorithm="random", budget=50, seed=0, journal="a.jsonl", on_error="skip"
    )
    report = cli("report", "a.jsonl", "--json").json
    assert (report["best"]["x"], report["best"]["value"]) == (result.x, result.fun)
    assert report["best"]["constraints"] == result.constraints
    assert report["best"]["extras"] == {"mode": HOSTILE}
    assert [kind["count"] for kind in report["failures"]] == [result.failures]
    assert report["statuses"]["infeasible"] > 0
    assert report["progress"][-1]["value"] == result.fun
    assert list(report["importance"]) == ["width", "kind", "idle"]

    shown = cli("report", "a.jsonl")
    assert f"The highest value is {result.fun:.10g}" in shown.out
    assert "\x1b" not in shown.out
    page = Path("a.html").read_text()
    assert "&lt;script&gt;" in page
    images = [base64.b64decode(text).decode() for text in re.findall('base64,([^"]+)', page)]
    assert len(images) == 5
    assert not any("<script" in text or "\x1b" in text for text in [page, *images])
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_a_journal_of_the_first_release(cli):
    shutil.copy(Path(__file__).parents[1] / "journal/journal-v1.jsonl", "old.log")
    report = cli("report", "old.log", "--json", "--out", "pages").json
    values = [record["fun"] for record in thalweg.read_journal("old.log")]
    assert report["best"]["value"] == min(filter(None, values))
    assert "Too few trials" in report["importance_note"]
    assert Path("pages/old.html").is_file()


def test_a_running_job_that_has_no_value_yet_and_a_page_that_is_not_ours(cli):
    with thalweg.Optimizer([(0, 1)], algorithm="random", journal="a.jsonl"):
        assert "No trial has given a value yet" in cli("report", "a.jsonl").out
    Path("a.html").write_text("<!DOCTYPE html>mine")
    assert "--force" in cli("report", "a.jsonl").err
    assert Path("a.html").read_text().endswith("mine")


def test_a_long_run_is_sampled_but_its_figures_are_exact():
    run = run_of(None if id % 10 == 3 else 1 / id for id in range(1, 30_001))
    assert run.digest.statuses == {"ok": 27_000, "failed": 3000}
    assert (run.best.id, run.digest.improvements[-1]) == (30_000, (30_000, 1 / 30_000))
    assert len(run.shown) <= 2100
    assert len(run.digest.improvements) < 1500
    later = [trial.id for trial in run.digest.sample[500:]]
    assert np.quantile(later, [0.1, 0.5, 0.9]) == pytest.approx([3450, 15_250, 27_050], abs=1000)
    assert tables.trials_table(run).rows[0][0] == "30000"
    assert len(tables.trials_table(run).rows) == 100


def test_a_penalty_does_not_flatten_the_plots():
    (progress,) = charts.overview(run_of([-1, -2, 1e9, -3, 0, None]))
    assert {kind: list(cloud.x) for kind, cloud in progress.series.items()} == {
        "trial": [1, 2, 5],
        "failed": [6],
        "far worse": [3],
        "best": [4],
    }

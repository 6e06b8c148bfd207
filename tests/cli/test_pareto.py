import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import thalweg
from thalweg.problems.program.reading import Reader

QUICK = "-a nsga2:size=10 --budget 30 --seed 1"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.py").write_text("def f(x):\n    return {'cost': x * x, 'gain': x}\n")

    def call(line, code=0):
        shown = cli(*shlex.split(line))
        assert shown.code == code, shown.err
        return shown

    return call


def rows(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def test_the_front_is_the_same_in_the_table_the_file_and_the_report(run):
    line = f"pareto m.py:f --var x=-1:2 --maximize gain {QUICK} --journal j.jsonl --out f.csv"
    assert "(knee)" in run(line).out
    front = json.loads(run(f"{line} --json").out)
    assert front["reused"] == 30
    assert [[float(row["cost"]), float(row["gain"])] for row in rows("f.csv")] == front["fun"]
    report = json.loads(run("report j.jsonl --json").out)
    assert [[row["cost"], row["gain"]] for row in report["front"]] == front["fun"]
    assert report["knee"] == front["knee"]
    assert "that it dominates" in Path("j.html").read_text(encoding="utf-8")
    thalweg.export_journal("j.jsonl", "all.csv")
    assert list(rows("all.csv")[0])[:4] == ["evaluation", "x", "cost", "gain"]
    for known in ("j.jsonl", "f.csv", "all.csv"):
        again = f"pareto m.py:f --var x=-1:2 --maximize gain -a nsga2 --budget 99 --known {known}"
        assert front["fun"][-1] in json.loads(run(f"{again} --seed 2 --json").out)["fun"]
    run(f"pareto m.py:f --var x=-1:2 {QUICK} --out m.py", 2)


def test_a_program_prints_its_objectives(run):
    line = "pareto --command 'echo {x} {x}' --var x=1:3:int --objective a,b --maximize 2 -a nsga2"
    assert json.loads(run(f"{line} --json").out)["fun"] == [[1, 1], [2, 2], [3, 3]]


@pytest.mark.parametrize(
    ("pattern", "names", "output", "value", "extras"),
    [
        (None, True, "log\n1, 2D1", [1, 20], {}),
        (None, True, '{"a": 1, "b": 2}', {"a": 1, "b": 2}, {}),
        (None, True, '{"value": [1, 2], "c": 3}', [1, 2], {"c": 3}),
        (None, ["b", "a"], '{"a": 1, "b": 2, "c": 3}', {"a": 1, "b": 2}, {"c": 3}),
        (r"a=(\d)|b=(\d)", True, "a=9 a=1 b=2", [1, 2], {}),
        (r"(?P<a>\d) (?P<b>\d) (?P<c>\d)", ["a", "b"], "1 2 3", {"a": 1, "b": 2}, {"c": 3}),
    ],
)
def test_the_ways_in_which_a_program_reports(pattern, names, output, value, extras):
    outcome = Reader(pattern, False, [], names).read(output, False)
    assert (outcome.value, outcome.extras) == (value, extras)


def test_each_command_points_to_the_other(run):
    assert "pareto" in run("minimize zdt1 --budget 9", 2).err
    assert "minimize" in run("pareto sphere --budget 9", 2).err


def test_a_campaign_with_two_objectives(run):
    run("suggest c.jsonl --var t=0:9 --objective cost,yield:max --seed 1 -n 5 --out s.csv")
    assert list(rows("s.csv")[0]) == ["id", "t", "cost", "yield"]
    assert "each of cost, yield" in run("record c.jsonl 1 5", 2).err
    run("record c.jsonl 1 -5 1")
    Path("s.csv").write_text("id,cost,yield\n2,1,7\n3,2,\n")
    assert "yield is empty" in run("record c.jsonl --from s.csv", 2).err
    Path("s.csv").write_text("id,cost,yield\n2,1,7\n3,2,6\n4,failed,\n5,,\n")
    assert "On the front: 1, 2." in run("record c.jsonl --from s.csv").out
    assert "no new result" in run("record c.jsonl --from s.csv").out
    assert len(json.loads(run("suggest c.jsonl -n 3 --json").out)["suggestions"]) == 3
    assert "The front has 2" in run("report c.jsonl").out


def test_compare_ranks_by_hypervolume_from_one_reference_point(tmp_path):
    def f(X):
        return X[:, 0], np.sqrt(X[:, 0]) - X[:, 1:].sum(axis=1)

    facts = {"vectorized": True, "objectives": 2, "maximize": [False, True]}
    problem = thalweg.Problem(f, [(0, 1)] * 6, **facts)
    settings = {"runs": 6, "budget": 300, "out": tmp_path, "workers": 1}
    study = thalweg.compare([problem], ["random", "nsga2:size=20"], **settings)
    assert "nsga2:size=20" in study.rankings[0]["winner"]
    assert "highest hypervolume" in study.verdict
    assert all(run["hypervolume"] > 0 for run in study.runs)
    assert study.report(tmp_path, ["csv", "md", "html"])
    assert thalweg.compare([problem], ["random", "nsga2:size=20"], **settings).reused == 12


def test_the_figures_show_every_objective():
    two, three = (thalweg.pareto(name, algorithm="nsga2", budget=30) for name in ("zdt1", "dtlz2"))
    drawn = {line.get_label(): line.get_xydata() for line in two.plot().axes[0].lines}
    assert np.array_equal(drawn["front"], two.fun)
    assert [tick.get_text() for tick in three.plot().axes[0].get_xticklabels()] == [*three.names]

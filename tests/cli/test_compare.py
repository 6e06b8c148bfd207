import shlex

import pytest

import thalweg
from support.study_parts import numbers

MINE = """
import threading, thalweg

LOCK = threading.Lock()  # No pickler can send this to a worker.
problem = thalweg.Problem(lambda x: LOCK and (x[0] - 0.5) ** 2, [(0, 1)], optimum=0)

class Algo:
    def search(self, task, x0):
        print("chatter")
        yield task.value([0.5])

class Broken:
    def search(self, task, x0):
        yield 1 / 0
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "project"


def test_the_default_table_fits_80_columns_and_the_report_repeats_it(cli, project):
    words = "compare iris rastrigin --runs 2 --budget 300 --goal 0.05 --workers 1 --out results"
    shown = cli(*words.split())
    assert shown.code == 0
    tables = shown.out.splitlines()
    assert max(map(len, tables)) <= 80
    assert (
        " ".join(tables[1].split())
        == "algorithm test loss IQR test error training loss evals goal time"
    )
    assert {line.split()[0] for line in tables[3:8]} == {"bp", "lm", "ga", "pso", "bat"}
    assert ["lm", "n/a"] in map(str.split, tables)
    assert "Too few runs to tell" in shown.out
    assert "18 runs with a budget of 300" in shown.err

    assert cli("report", "results", "--format", "md,csv").out.startswith(shown.out)
    assert (project.parent / "results/tables/summary.csv").is_file()
    repeated = cli(*shlex.split(thalweg.Study.load("results").outline.command)[1:])
    assert repeated.out == shown.out
    assert "18 of 18 runs found" in repeated.err
    assert cli("report", "results", "--format", "docx").code == 2
    assert "Measures: loss" in cli("report", "results", "--rank-by", "charm").err


def test_paths_start_at_the_study_file_and_flags_override_it(cli, project):
    (project / "study.toml").write_text(
        'problems = ["mine.py:problem"]\nruns = 50\nbudget = 1_0\nout = "kept"\n'
        '[algorithms]\nMine = "mine.py:Algo"\nPSO = "pso:size=4"\nUnused = "ga"\n'
    )
    flags = "--runs 2 --workers 1 --json -a Mine -a PSO -a project/mine.py:Broken"
    document = cli("compare", "project/study.toml", *flags.split()).json
    assert [(row["algorithm"], row["runs"], row["failed"]) for row in document["summary"]] == [
        ("Mine", 2, 0),
        ("PSO", 2, 0),
        ("project/mine.py:Broken", 2, 2),
    ]
    mine, _, swarm, *_, broken = document["runs"]
    assert (mine["problem"], mine["fun"], swarm["nfev"]) == ("mine.py:problem", 0, 10)
    assert "ZeroDivisionError" in broken["message"]
    assert not {"x", "history", "model"} & mine.keys()
    assert numbers(thalweg.Study.load(project / "kept").runs) == numbers(document["runs"])


def test_a_study_file_is_read_as_windows_saves_it(project):
    def labels(encoding):
        content = 'problems = ["sphere"]\r\n[algorithms]\r\n"Nuée" = "pso"\r\n'
        (path := project / "study.toml").write_bytes(content.encode(encoding))
        return thalweg.compare(path, runs=1, budget=5, workers=1).outline.algorithms

    assert labels("utf-16") == labels("utf-8-sig") == ("Nuée",)
    with pytest.raises(thalweg.InputError, match="not UTF-8"):
        labels("cp1252")


def test_a_label_with_a_line_break_keeps_to_its_row(capsys):
    thalweg.compare("sphere", {"a\nb\tc": "pso"}, runs=1, budget=5, workers=1).show()
    assert capsys.readouterr().out.splitlines()[3].startswith("a b c ")


def test_the_command_fails_if_every_run_does(cli, project):
    shown = cli("compare", "sphere", "-a", "project/mine.py:Broken", "--runs", 1)
    assert shown.code == 1
    assert "Every run failed" in shown.err


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('problems = ["iris"]\nbudgett = 5', 'Did you mean "budget"'),
        ('problems = ["iris"]\n[algorithms]\nA = "pso"\nruns = 5', "Move it above"),
        ('problems = ["iris"]\nruns = true', "runs must be a whole number"),
        ('problems = ["iris"]\nout = 3', "name of a folder"),
        ('problems = ["iris"]\nworkers = "many"', "workers must be"),
        ('problems = ["iris"]\nalgorithms = []', "empty"),
        ("problems = [3]", "a spec in quotes"),
        ("runs = 5", "names no problems"),
        ("problems = [", "not valid TOML"),
        ("problems = [“iris”]", "straight quotes"),
        (r'problems = ["data\new.csv"]', "paths take /"),
        ('problems = ["iris"]\n[algorithms]\nA = "pso"\nrank-by = "time"', "Move it above"),
        pytest.param("runs = " + "9" * 5000, "not valid TOML", id="endless number"),
    ],
)
def test_a_bad_study_file_gets_one_line(cli, project, content, complaint):
    (project / "study.toml").write_text(content, "utf-8")
    shown = cli("compare", project / "study.toml")
    assert (shown.code, shown.out, shown.err.count("\n")) == (2, "", 1)
    assert complaint in shown.err


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("compare absent.toml", "Cannot read absent.toml"),
        ("compare a.toml iris", "Give it alone"),
        ("compare sphere -a psoo", 'Did you mean "pso"'),
        ("compare sphere -a pso ga", "its own -a"),
        ("compare sphere --budget 0", "budget must be"),
        ("compare sphere --goal nan", "goal must be"),
        ("compare sphere --out project/mine.py", "add --force"),
        ("report project", "holds no study"),
    ],
)
def test_bad_arguments_get_one_line(cli, project, words, complaint):
    shown = cli(*words.split())
    assert (shown.code, shown.out, shown.err.count("\n")) == (2, "", 1)
    assert complaint in shown.err

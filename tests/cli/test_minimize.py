import csv
import json
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

MODEL = """
import numpy as np, thalweg

def loss(rate, n, kind):
    print("working")
    return np.log10(rate / 0.01) ** 2 + (n - 3) ** 2 + (kind != "b")

def bowl(x):
    return float(np.sum((x - 1) ** 2))

def fence(x):
    return x[0] - 0.5

def line(a, b):
    return a * np.arange(4) + b - [1, 3.1, 4.9, 7]

def broken(x):
    return 1 / 0

def blank(x):
    return float("nan")

def pair(x):
    return [x, x]

problem = thalweg.Problem(bowl, [(-2, 2)] * 2, optimum=0)
"""
SIMULATOR = """
import os, sys
x, label, folder = float(sys.argv[1]), sys.argv[2], sys.argv[3]
assert label in ("a b", "; echo $HOME") and os.listdir(folder) == [], "wrong arguments"
open(folder + "/mesh", "w").close()
print("loss:", (x - 1) ** 2)
print("Finished in 118 s")
"""
PYTHON = shlex.quote(sys.executable) + " -S"
needs_sh = pytest.mark.skipif(sys.platform == "win32", reason="needs sh and POSIX signals")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "sim.py").write_text(SIMULATOR)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def minimize(cli):
    return lambda line: cli("minimize", *shlex.split(line))


def test_a_named_problem_prints_its_budget_and_then_its_result(minimize):
    shown = minimize("sphere:dim=2 -a pso --seed 1")
    assert "3,000 evaluations" in shown.err
    fun = minimize("sphere:dim=2 -a pso --seed 1 --json").json["fun"]
    assert f"{fun:.10g}" in shown.out


def test_a_function_of_named_variables_whose_prints_stay_out_of_the_json(minimize):
    variables = "--var rate=1e-5:1:log --var n=1:8:int --var kind=a,b,c"
    x = minimize(
        f"model.py:loss {variables} --x0 rate=1,n=8,kind=c -a pso --budget 900 --seed 0 --json"
    ).json["x"]
    assert x == {"rate": pytest.approx(0.01, rel=0.1), "n": 3, "kind": "b"}


@pytest.mark.parametrize(
    ("line", "x"),
    [
        ("model.py:problem", [1, 1]),
        ("model.py:bowl --x0 3,4", [1, 1]),
        ("model.py:bowl --bounds=-2:2 --dim 2 --constraint model.py:fence", [0.5, 1]),
        ("model.py:bowl --bounds=0:3 --x0 2 --maximize", [3]),
    ],
)
def test_functions_of_an_array(minimize, line, x):
    assert minimize(f"{line} --seed 0 --budget 500 --json").json["x"] == pytest.approx(x, abs=1e-3)


def test_workers_get_a_function_whose_file_holds_what_cannot_be_pickled(minimize, tmp_path):
    source = "import threading\nlock = threading.Lock()\ndef f(x):\n  with lock: return x * x"
    (tmp_path / "locked.py").write_text(source)
    result = minimize("locked.py:f --var x=1:2 -a random --budget 9 --workers 2 --json").json
    assert result["fun"] == result["x"]["x"] ** 2


def test_residuals_are_fitted_with_standard_errors(minimize):
    fit = minimize("model.py:line --var a=-5:5 --var b=-5:5 --residuals --json").json
    assert fit["x"] == pytest.approx({"a": 1.98, "b": 1.03})
    assert fit["stderr"]["a"] == pytest.approx((0.018 / 2 / 5) ** 0.5, rel=1e-4)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Give one objective"),
        ("rastrign", 'Did you mean "rastrigin"'),
        ("sphere:dims=3", 'Did you mean "dim"'),
        ("sphere -a pso:sise=3", 'Did you mean "size"'),
        ("sphere -a lm", "needs residuals"),
        ("sphere --budget 0", "budget must be"),
        ("sphere --budget many", "--budget"),
        ("sphere --bugdet 3", "--budget"),
        ("sphere:dim=2 --x0 0,99", "outside its bounds"),
        ("missing.py:f --var x=0:1", "Cannot read missing.py"),
        ("model.py:bowel --var x=0:1", 'Did you mean "bowl"'),
        ("model.py:bowl", "needs variables"),
        ("model.py:bowl --var x=1:0", "reversed"),
        ("model.py:bowl --var x=nan:1", "numbers"),
        ("model.py:bowl --var x=0:1:log", "positive"),
        ("model.py:bowl --var y=0:1", "cannot be called with the keywords y"),
        ("model.py:pair --var x=0:1", "one number"),
        ("--command 'no-such-program {x}' --var x=0:1", "was not found"),
        ("--command 'echo {X}' --var x=0:1", "has no {x}"),
        ("--command 'echo {x} | tail -1' --var x=0:1", "without a shell"),
        ("model.py:bowl --x0 1,2 --dim 3", "none is given"),
        ("model.py:bowl --bounds=0:1 --dim 2000000", "--dim"),
        ("model.py:line --x0 a=1,b=2,a=3", "twice"),
        ("model.py:line --var a=0:1 --var b=1,", "empty choice"),
        ("model.py:line --var a=0:1 --var b=0:1 --constraint model.py:fence", "fence(x) cannot"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(minimize, line, words):
    shown = minimize(line if "budget" in line else f"{line} --budget 9")
    assert (shown.code, shown.out, shown.err.count("\n")) == (2, "", 1)
    assert words in shown.err


def test_a_failed_run_has_status_1(minimize):
    blank = minimize("model.py:blank --var x=0:1 --budget 5 --json")
    assert (blank.code, blank.json["fun"], blank.json["success"]) == (1, None, False)
    broken = minimize("model.py:broken --var x=0:1")
    assert broken.code == 1
    assert "ZeroDivisionError: division by zero (model.py, line 18)" in broken.err


def test_an_error_in_a_worker_names_its_line(minimize):
    assert "(model.py, line 18)" in minimize("model.py:broken --var x=0:1 --timeout 60").err


@needs_sh
def test_a_program_gets_choices_and_quoted_operators_as_they_were_typed(minimize):
    command = """sh -c 'test "$0" = "|" && echo ${#1}' '|' {version}"""
    result = minimize(f"--command {shlex.quote(command)} --var version=1.1,1.10 --maximize --json")
    assert (result.json["x"], result.json["fun"]) == ({"version": "1.10"}, 4)


def test_a_program_gets_whole_arguments_and_a_fresh_folder_and_resumes(minimize, cli):
    line = (
        f'--command "{PYTHON} sim.py {{x}} {{label}} {{dir}}" --var x=-3:3 '
        "--var 'label=a b,; echo $HOME' -a random --budget 5 --journal sim.jsonl"
    )
    unread = minimize(line)
    assert (unread.code, "Finished in 118 s" in unread.err) == (1, True)
    line += r" --pattern 'loss: (\S+)' --json"
    result = minimize(line).json
    assert result["fun"] == (result["x"]["x"] - 1) ** 2
    assert len(cli("journal", "sim.jsonl").out.splitlines()) == 6
    assert minimize(line).json["x"] == result["x"]
    with open("sim.py", "a") as file:  # noqa: PTH123
        file.write("# edited\n")
    assert "--trust-journal" in minimize(line).err


@needs_sh
def test_a_template_and_a_limit_reach_the_result_and_the_export(minimize, cli, tmp_path):
    (tmp_path / "deck").write_text("mass {x} stress {x} mode =bend")
    line = (
        "--command 'cp deck out' --template deck --output out --var x=0:1 --limit 'stress >= 0.5' "
        r"--pattern 'mass (\S+) stress (?P<stress>\S+) mode (?P<status>\S+)' "
        "-a random --budget 6 --seed 0 --journal a.jsonl"
    )
    shown = minimize(line)
    assert shown.code == 0
    assert "stress >= 0.5" in shown.out
    assert "=bend" in shown.out
    rows = list(csv.DictReader(cli("journal", "a.jsonl").out.splitlines()))
    assert {row["status"] for row in rows} == {"ok", "infeasible"}
    for row in rows:
        assert float(row["stress >= 0.5"]) == pytest.approx(0.5 - float(row["x"]))
        assert (row["stress"], row["extra_status"]) == (row["x"], "'=bend")
    (tmp_path / "deck").write_text("mass {x} stress {x} mode shear")
    assert "has changed" in minimize(line).err
    assert "part of the template" in minimize(line.replace("template deck", "template .")).err


@needs_sh
def test_a_program_may_print_residuals(minimize):
    command = """awk 'BEGIN { printf "%.17g, %.17g", {a} - 2, {a} - 4 }'"""
    fit = minimize(f"--command {shlex.quote(command)} --var a=0:9 --residuals --json").json
    assert (fit["x"]["a"], fit["fun"]) == pytest.approx((3, 2))


@needs_sh
def test_a_failing_program_shows_its_stderr(minimize):
    shown = minimize("""--command 'sh -c "echo {x}; echo no licence >&2; exit 3"' --var x=0:1""")
    assert shown.code == 1
    assert "status 3" in shown.err
    assert "no licence" in shown.err


@needs_sh
def test_a_timeout_ends_even_the_children_that_a_program_left_behind(minimize, tmp_path):
    command = 'sh -c "(sleep 600 & echo $! > child); sleep 600; echo {x}"'
    shown = minimize(f"--command '{command}' --var x=0:1 --timeout 1")
    assert (shown.code, "took over 1 s" in shown.err) == (1, True)
    child = int((tmp_path / "child").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie"


@needs_sh
@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_or_kill_prints_the_best_and_exits_130(tmp_path, interrupt):
    arguments = [
        "minimize",
        "rastrigin",
        "-a",
        "pso",
        "--budget",
        "1000000000",
        "--journal",
        "run",
        "--json",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "thalweg", *arguments], stdout=subprocess.PIPE
    ) as process:
        journal = tmp_path / "run"
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 50_000):
            time.sleep(0.01)
        process.send_signal(interrupt)
        try:
            result = json.loads(process.communicate(timeout=60)[0])
        finally:
            process.kill()  # A shell's background job ignores Ctrl-C, and would never end.
    assert (process.returncode, result["stop"]) == (130, "interrupted")
    assert result["fun"] > 0

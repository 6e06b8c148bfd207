import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from thalweg.plugins import registry
from thalweg.testing import check_algorithm

WORKING = """
import thalweg

@thalweg.hookimpl
def thalweg_algorithm():
    return type(thalweg.algorithm("thalweg/pso"))
"""


@pytest.fixture
def provide(tmp_path, monkeypatch):
    """Make a one-module package visible, as if it were installed."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)

    def write(package, source, **entries):
        module = f"{package}_{tmp_path.name}"
        (site / f"{module}.py").write_text(source)
        info = site / f"{package}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
        points = (f"[thalweg.{kind}s]\n{name} = {module}\n" for kind, name in entries.items())
        (info / "entry_points.txt").write_text("".join(points))
        monkeypatch.syspath_prepend(site)
        registry.refresh()

    yield write
    registry.refresh()


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_bare_command_lists_every_builtin_as_working(cli):
    rows = cli("plugins", "--json").json
    assert rows == cli("plugins", "list", "--json").json
    assert {"pso", "classic", "train"} <= {row["name"] for row in rows}
    assert [row for row in rows if row["error"] and row["distribution"] == "thalweg"] == []
    assert "pso algorithm thalweg" in " ".join(cli("plugins").out.split())


@pytest.mark.parametrize(
    ("kind", "source", "error"),
    [
        ("algorithm", "raise ValueError('[bold]no')", "ValueError: [bold]no"),
        ("algorithm", "import sys; print('bye'); sys.exit(3)", "SystemExit: 3"),
        ("algorithm", "", "has no thalweg_algorithm"),
        ("algorithm", WORKING.replace("return", "return 3 or"), "is not an algorithm"),
        ("command", "def broken(:", "SyntaxError"),
        (
            "problem",
            "import thalweg\n"
            "@thalweg.hookimpl\ndef thalweg_problem(name): pass\n"
            "@thalweg.hookimpl\ndef thalweg_problem_names(): return 1 / 0",
            "ZeroDivisionError",
        ),
    ],
)
def test_broken_plugin_is_listed_with_its_error(cli, provide, kind, source, error):
    provide("faulty", source, **{kind: "bad"})
    [row] = cli("plugins", "list", "faulty", "--json").json
    assert error in row.pop("error")
    assert row == {"name": "bad", "kind": kind, "distribution": "faulty", "version": "1.2"}
    table = cli("plugins", "list", "faulty", "pso")
    assert table.code == 0
    assert error.split()[-1] in table.out


def test_name_claimed_twice_is_listed_with_both_owners(cli, provide, monkeypatch):
    provide("rival", WORKING, algorithm="pso")
    errors = [row["error"] for row in cli("plugins", "list", "pso", "--json").json]
    assert ["thalweg and rival" in error for error in errors] == [True, True]
    monkeypatch.setenv("THALWEG_PLUGINS", "builtin")
    assert [row["error"] for row in cli("plugins", "list", "pso", "--json").json] == [None]


def test_unused_plugins_are_never_imported(cli, provide, tmp_path):
    arguments = ["minimize", "sphere", "-a", "pso", "--budget", "100", "--seed", "0", "--json"]
    alone, trace = cli(*arguments).json["x"], tmp_path / "imported"
    faults = {"raises": "1 / 0", "exits": "raise SystemExit", "slow": "time.sleep(5)"}
    for name, fault in faults.items():
        source = f"import time; open({str(trace)!r}, 'w').close(); {fault}"
        provide(name, source, algorithm=name, problem=name, command=name)
    assert cli(*arguments).json["x"] == alone
    assert cli("--help").code == cli("plugins", "list", "pso").code == 0
    assert not trace.exists()


def test_new_package_passes_its_checks_and_strict_mypy(cli, here):
    assert cli("plugins", "new", "thalweg-grey-wolf").code == 0
    assert [path.name for path in here.iterdir()] == ["thalweg-grey-wolf"]
    package = here / "thalweg-grey-wolf"
    module = runpy.run_path(package / "src/thalweg_grey_wolf/__init__.py")
    assert check_algorithm(module["GreyWolfSearch"]).passed
    mypy = [sys.executable, "-m", "mypy", "--strict"]
    typed = subprocess.run(mypy, cwd=package, capture_output=True, text=True)
    assert typed.returncode == 0, typed.stdout


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("../up", "cannot name"),
        ("My Algo", "cannot name"),
        ("2opt", "cannot name"),
        ("a" * 300, "cannot name"),
        ("pso", "registered by thalweg"),
        ("neural", "thalweg_neural is installed"),
        ("taken", "exists already"),
    ],
)
def test_new_refuses_and_writes_nothing(cli, here, name, complaint):
    (here / "thalweg-taken").mkdir()
    done = cli("plugins", "new", name)
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert complaint in done.err
    assert list(here.rglob("*")) == [here / "thalweg-taken"]


def test_check_reports_a_fault_and_exits_1(cli, here):
    Path("lazy.py").write_text(
        "class Lazy:\n    def search(self, task, x0):\n        yield print(1)\n"
    )
    table = cli("plugins", "check", "lazy.py:Lazy")
    assert table.code == 1
    assert "beats-random" in table.err
    report = cli("plugins", "check", "lazy.py:Lazy", "--json").json
    statuses = {check["check"]: check["status"] for check in report["checks"]}
    assert not report["passed"]
    assert (statuses["beats-random"], statuses["repeatable"]) == ("failed", "passed")
    assert report["centre_bias"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["check", "psp"], 'Did you mean "pso"'),
        (["list", "psp"], 'Did you mean "pso"'),
        (["uninstall", "thalweg"], "not a third-party plugin"),
        (["uninstall", "numpy"], "not a third-party plugin"),
        (["uninstall", "-y"], "Name the plugin"),
        (["install"], "Missing argument"),
    ],
)
def test_bad_input_gets_one_line(cli, pipx, arguments, complaint):
    done = cli("plugins", *arguments)
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert complaint in done.err


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    (folder := tmp_path / "thalweg").mkdir()
    monkeypatch.setattr(sys, "prefix", str(folder))
    return folder


@pytest.fixture
def pipx(prefix):
    (prefix / "pipx_metadata.json").write_text("{}")


def advice(done):
    assert done.code == 2
    return " ".join(shlex.split(done.err.splitlines()[-1]))


def test_pipx_environment_gets_the_commands_of_pipx(cli, pipx, provide):
    provide("mine", WORKING, algorithm="swarm")
    assert advice(cli("plugins", "install", "-e", "./a")) == "pipx inject thalweg -e ./a"
    assert advice(cli("plugins", "uninstall", "swarm")) == "pipx uninject thalweg mine"


def test_uv_tool_environment_keeps_what_it_was_installed_with(cli, prefix, provide):
    provide("mine", WORKING, algorithm="swarm")
    (prefix / "uv-receipt.toml").write_text("""
        [tool]
        python = "3.12"
        requirements = [
            { name = "thalweg", extras = ["dask"], git = "file:///repo?rev=main" },
            { name = "mine", editable = "/src/mine" },
            { name = "pandas", specifier = ">=2" },
        ]
    """)
    start = "uv tool install thalweg[dask] @ git+file:///repo@main --python 3.12"
    assert advice(cli("plugins", "install", "a", "-e", "./b", "-r", "c.txt")) == (
        f"{start} --with-editable /src/mine --with pandas>=2"
        " --with a --with-editable ./b --with-requirements c.txt"
    )
    assert advice(cli("plugins", "uninstall", "mine")) == f"{start} --with pandas>=2"

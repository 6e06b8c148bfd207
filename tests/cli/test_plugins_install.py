"""Real installs into scratch environments, as a plugin's author makes them."""

import importlib.util
import json
import zipfile
from pathlib import Path

import pytest

from support.scratch_env import ScratchEnvironment
from thalweg.plugins.scaffold import create_package

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def uv_env(tmp_path):
    return ScratchEnvironment(tmp_path, "uv")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(("installer", "flags"), [("pip", []), ("uv", ["-e"])])
def test_from_a_new_package_to_a_comparison_and_back(installer, flags, tmp_path):
    if installer == "pip" and not importlib.util.find_spec("pip"):
        pytest.skip("this environment has no pip to lend")
    env = ScratchEnvironment(tmp_path, installer)
    create_package("demo", tmp_path)

    added = json.loads(env.install("--json", *flags, "./thalweg-demo").stdout)
    assert added == [
        {
            "name": "demo",
            "kind": "algorithm",
            "distribution": "thalweg-demo",
            "version": "0.1.0",
            "error": None,
        }
    ]
    [record] = env.prefix.glob("**/site-packages/thalweg_demo-*.dist-info/INSTALLER")
    assert record.read_text().strip() == installer

    assert json.loads(env.thalweg("plugins", "check", "demo", "--json").stdout)["passed"]
    settings = ("--runs", 2, "--budget", 300, "--workers", 1, "--json")
    compared = env.thalweg("compare", "iris", "rastrigin", "-a", "demo", "-a", "pso", *settings)
    runs = json.loads(compared.stdout)["runs"]
    assert [run["success"] for run in runs if run["algorithm"] == "demo"] == [True] * 4

    name = "thalweg-demo" if installer == "pip" else "./thalweg-demo"
    assert "Removed thalweg-demo" in env.thalweg("plugins", "uninstall", name).stdout
    assert not record.exists()


def test_example_packages_install_and_pass_their_own_tests(uv_env):
    pytest.importorskip("nlopt")
    packages = [EXAMPLES / "thalweg-abc", EXAMPLES / "thalweg-nlopt"]
    added = json.loads(uv_env.install("--json", *packages).stdout)
    assert {row["name"]: row["error"] for row in added} == dict.fromkeys(
        ["abc", "bobyqa", "crs2", "subplex"]
    )
    uv_env.variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    tested = uv_env.run("pytest", "-q", "-p", "no:cacheprovider", *packages)
    assert tested.returncode == 0, tested.stdout


def test_install_says_when_a_plugin_does_not_load(uv_env):
    create_package("demo", uv_env.folder)
    source = uv_env.folder / "thalweg-demo/src/thalweg_demo/__init__.py"
    edit(source, "import attrs", "import missing_library")
    done = uv_env.install("./thalweg-demo", code=1)
    assert "missing_library" in done.stdout
    assert "not usable" in done.stderr

    edit(source, "import missing_library", "import attrs")
    assert " ok" in uv_env.install("./thalweg-demo").stdout


def test_plugin_cannot_bring_in_another_thalweg(uv_env):
    create_package("demo", uv_env.folder)
    edit(uv_env.folder / "thalweg-demo/pyproject.toml", "thalweg>=", "thalweg>=99.")
    with zipfile.ZipFile(uv_env.folder / "thalweg-100-py3-none-any.whl", "w") as wheel:
        info = "thalweg-100.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: thalweg\nVersion: 100\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    # A dry run, because this environment's Thalweg is only borrowed.
    done = uv_env.install("--dry-run", "--find-links", ".", "./thalweg-demo", code=1)
    assert "uv could not install" in done.stderr

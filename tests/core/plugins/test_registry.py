"""Plugins as they lie in site-packages: metadata and a module, on the path."""

import json
import sys

import pytest

import thalweg
from thalweg.plugins import registry

ALGORITHM = """
import attrs, thalweg
print("chatter")

@attrs.frozen
class Still:
    def search(self, task, x0):
        yield

@thalweg.hookimpl
def thalweg_algorithm():
    return Still
"""
PROBLEM = """
import thalweg

@thalweg.hookimpl
def thalweg_problem(name, options):
    return thalweg.Problem(sum, [(0, 1)], name="theirs") if name in ("slope", "sphere") else None
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    modules = []

    def add(distribution, kind, name, source):
        modules.append(distribution)
        (tmp_path / f"{distribution}.py").write_text(source)
        info = tmp_path / f"{distribution}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {distribution}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[thalweg.{kind}s]\n{name} = {distribution}\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry.refresh()

    yield add
    registry.refresh()
    for module in modules:
        sys.modules.pop(module, None)


@pytest.mark.parametrize("kind", ["algorithm", "problem", "command", "table"])
def test_a_plugin_that_is_not_asked_for_is_not_imported(install, cli, kind):
    install("unasked", kind, "aaa", "")
    assert cli("minimize", "sphere", "-a", "pso", "--budget", 50).code == 0
    assert cli("--help").code == 0
    assert "unasked" not in sys.modules


@pytest.mark.parametrize("source", ["raise RuntimeError('oops')", "import sys; sys.exit('oops')"])
def test_a_broken_plugin_is_listed_with_its_error(install, cli, source):
    install("shaky", "algorithm", "wobble", source)
    errors = {row["name"]: row["error"] for row in cli("algorithms", "--json").json}
    assert "oops" in errors["wobble"]
    assert errors["pso"] is None
    used = cli("minimize", "sphere", "-a", "wobble")
    assert (used.code, "shaky 1.0 is broken" in used.err) == (2, True)


def test_a_name_claimed_twice_names_both_and_can_be_qualified(install, monkeypatch):
    install("rival", "algorithm", "pso", ALGORITHM)
    with pytest.raises(thalweg.PluginError, match="thalweg and rival"):
        thalweg.algorithm("pso")
    assert type(thalweg.algorithm("rival/pso")).__name__ == "Still"
    assert thalweg.algorithm("thalweg/pso:size=7").size == 7
    monkeypatch.setenv("THALWEG_PLUGINS", "builtin")
    assert thalweg.algorithm("pso").size == 30


def test_what_a_plugin_prints_on_import_stays_out_of_json(install, cli):
    install("chatty", "algorithm", "still", ALGORITHM)
    assert cli("algorithms", "still", "--json").json["options"] == []


def test_a_problem_plugin_is_found_past_a_broken_one_and_cannot_take_a_name(install):
    install("shaky", "problem", "aaa", "1 / 0")
    install("hills", "problem", "sphere", PROBLEM)
    assert thalweg.problem("slope").name == thalweg.problem("hills/sphere").name == "theirs"
    with pytest.raises(thalweg.PluginError, match="thalweg and hills"):
        thalweg.problem("sphere")


TABLE = """
import json, thalweg

@thalweg.hookimpl
def thalweg_table(path):
    print("chatter")
    return json.loads(path.read_text()) if path.suffix == ".cols" else None
"""


def test_a_plugins_table_is_text_and_numbers(install, tmp_path, capsys):
    install("cols", "table", "cols", TABLE)
    (path := tmp_path / "a.cols").write_text('{"x": [0.5, null, NaN, "7", "tree"]}')
    table = thalweg.read_columns(path)
    assert table.cells == {"x": ["0.5", "", "", "7", "tree"]}
    assert str(table.numbers["x"].tolist()) == "[0.5, nan, nan, 7.0, nan]"
    assert (table.where(1), capsys.readouterr().out) == ("a.cols, row 2", "")
    for text, message in [('{"x": [1], "y": []}', "of 0 and of 1 rows"), ("{}", "is empty")]:
        path.write_text(text)
        with pytest.raises(thalweg.InputError, match=message):
            thalweg.read_columns(path)
    with pytest.raises(thalweg.InputError, match="There is no file"):
        thalweg.read_columns(tmp_path / "b.cols")


def test_every_command_reads_a_plugins_format(install, cli, tmp_path):
    install("cols", "table", "cols", TABLE)
    x = [(7 * n) % 40 / 3 for n in range(40)]
    columns = {"year": list(range(2019, 1979, -1)), "x": x, "y": [2 * value for value in x]}
    (path := tmp_path / "a.cols").write_text(json.dumps(columns))
    model = tmp_path / "model.json"
    assert cli("train", path, "--hidden", 0, "--seed", 0, "--out", model).code == 0
    predicted = cli("predict", model, path, "--json").json["predictions"]["predicted_y"]
    assert predicted == pytest.approx(columns["y"], abs=0.5)
    forecast = cli("forecast", path, "--value", "y", "--hidden", 0, "--json").json
    assert forecast["forecasts"][0]["year"] == 2020
    assert thalweg.problem(f"{path}:target=y").dataset.inputs.shape == (40, 2)
    assert "only decimal, dates and missing apply" in cli("train", path, "--skip", 1).err
    assert [row["error"] for row in cli("plugins", "list", "cols", "--json").json] == [None]


@pytest.mark.parametrize(
    "source",
    ["raise SystemExit('oops')", TABLE.replace('print("chatter")', "raise OSError('oops')")],
)
def test_a_broken_table_plugin_is_named_and_passed_over(install, tmp_path, capsys, source):
    install("shaky", "table", "cols", source)
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    assert thalweg.read_columns(tmp_path / "a.csv").cells == {"x": ["1"], "y": ["2"]}
    assert "shaky 1.0 is broken" in capsys.readouterr().err

"""The manual and the examples, followed literally.

Each `python` and `console` block of a page runs in order, in one scratch folder that holds a copy
of `examples/`. A block that opens with `# file: NAME` is saved as that file instead.
"""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("MPLBACKEND", "agg")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_its_links_lead_somewhere(page, cli):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", text)):
        assert (page.parent / target).exists(), target
    namespace = {"__name__": "page"}
    for language, body in BLOCK.findall(text):
        if named := re.match(r"# file: (\S+)\n", body):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(body[named.end() :], encoding="utf-8")
        elif language == "python":
            exec(compile(body, page.name, "exec"), namespace)
        elif language == "console":
            for line in re.findall(r"^\$ thalweg (.*)", body.replace("\\\n", " "), re.MULTILINE):
                shown = cli(*shlex.split(line, comments=True))
                assert shown.code == 0, f"{line}\n{shown.err}"


def example(name):
    return runpy.run_path(f"examples/{name}.py", run_name="__main__")


def test_the_curve_fit_example(capsys):
    example("curve_fit")
    assert "±" in capsys.readouterr().out


def test_the_constrained_design_example():
    # The best can of a litre is as tall as it is wide; here it may be only 8 cm tall.
    result = example("constrained_design")["result"]
    assert result.success
    assert result.x == pytest.approx(
        {"radius": (1000 / 8 / 3.14159265) ** 0.5, "height": 8}, rel=1e-4
    )


def test_the_external_program_example():
    names = example("external_program")
    assert (names["first"].nfev, names["more"].nfev) == (10, 25)
    assert names["more"].fun <= names["first"].fun
    assert len(Path("evaluations.csv").read_text().splitlines()) == 26


def test_the_mixed_space_example():
    result = example("mixed_space")["result"]
    assert result.fun < 0.02
    assert isinstance(result.x["centres"], int)


def test_the_pipeline_example():
    pytest.importorskip("sklearn")
    names = example("tune_pipeline")
    assert names["score"] > 0.9
    assert ("C" in names["result"].x) == (names["result"].x["model"] == "svm")


def test_the_early_stopping_example():
    pytest.importorskip("sklearn")
    names = example("tune_network")
    assert names["epochs"] <= 6 * names["EPOCHS"]
    assert names["result"].nfev > 6
    assert names["result"].fun < 0.5

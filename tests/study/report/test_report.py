import base64
import csv
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import thalweg
from support.study_parts import Faulty, Jump, bowl
from thalweg.figures import drawing
from thalweg.study.report.charts import problem_charts, study_charts

NAMES = ["<script>alert(1)</script>", "=1+1", r"_50% $\x$ a|b & 谷 (μ+λ)"]


def charts(analysis):
    yield from study_charts(analysis)
    yield from problem_charts(analysis, analysis.problems[0])


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.words = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.words += data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    algorithms = dict(zip(NAMES, ["pso:size=5", "ga", "random"], strict=True))
    study = thalweg.compare({"../../<i>": bowl()}, algorithms, runs=3, budget=50, workers=1)
    study.report(folder, ["html", "csv", "md", "tex", "svg"])
    return folder


def test_the_page_is_self_contained_and_keeps_names_as_text(folder):
    page = Tags((folder / "report.html").read_text("utf-8"))
    assert "script" not in dict(page.tags)
    assert all(name in page.words for name in [*NAMES, "Verdict", "thalweg.compare("])
    links = [
        link for _, given in page.tags for key, link in given.items() if key in ("src", "href")
    ]
    pictures = [link for link in links if not link.startswith("#")]
    assert len(pictures) == 5
    for picture in pictures:
        svg = base64.b64decode(picture.removeprefix("data:image/svg+xml;base64,"))
        words = "".join(ElementTree.fromstring(svg).itertext())
        assert NAMES[2] in " ".join(words.split())


def test_names_stay_text_in_every_table_and_file_name(folder):
    with (folder / "tables/runs.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["algorithm"] for row in rows[::3]] == [NAMES[0], "'=1+1", NAMES[2]]
    latex = (folder / "tables/tables.tex").read_text("utf-8")
    assert r"\_50\% \$\textbackslash{}x\$ a\textbar{}b \& 谷 ($\mu$+$\lambda$)" in latex
    assert "\n & {\\tiny " in latex
    assert (
        len({len(re.findall(r"(?<!\\)&", row)) for row in latex.splitlines() if " & " in row}) == 1
    )
    table = [
        line
        for line in (folder / "tables/tables.md").read_text("utf-8").splitlines()
        if line[:1] == "|"
    ]
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table}) == 1
    assert (folder / "figures/1-i-convergence.svg").is_file()


def test_figures_come_as_pdf_and_png():
    study = thalweg.compare(bowl(), "pso", runs=2, budget=40, workers=1)
    files = drawing.render(next(charts(study._analysis)), ["pso"], ["pdf", "png"])
    assert (files["pdf"][:4], files["png"][1:4]) == (b"%PDF", b"PNG")


def test_the_convergence_curve_is_the_median_of_the_runs():
    study = thalweg.compare("sphere", "pso", runs=5, budget=200, workers=1)
    evaluations, distances = study.plot().axes[0].lines[0].get_data()
    assert evaluations[[0, -1]] == pytest.approx([1, 200])
    assert distances[-1] == pytest.approx(study.summary[0]["median_loss"])
    assert (np.diff(distances) <= 0).all()


def test_the_curve_against_time_starts_no_higher_than_the_typical_start():
    study = thalweg.compare("sphere", "pso", runs=15, budget=50, workers=1)
    starts = [study.plot(kind).axes[0].lines[0].get_ydata()[0] for kind in ("time", "convergence")]
    assert starts[0] <= starts[1]


def test_long_names_that_differ_in_the_middle_stay_apart_in_figures():
    names = [f"swarm:{'early=1,' * 4}pull={pull},{'late=1,' * 4}end=1" for pull in (1, 2)]
    study = thalweg.compare(bowl(), dict.fromkeys(names, "pso"), runs=1, budget=5, workers=1)
    legend = [label.get_text() for label in study.plot().legends[0].get_texts()]
    assert legend == ["swarm:…pull=1,…", "swarm:…pull=2,…"]


def test_run_lengths_end_at_the_success_rate():
    study = thalweg.compare(bowl(), "random", runs=10, budget=20, goal=1, workers=1)
    shares = study.plot("run-length").axes[0].lines[0].get_ydata()
    assert 0 < shares[-1] == pytest.approx(100 * study.summary[0]["success_rate"]) != 100


@pytest.mark.parametrize(
    "f", [lambda x: 0.0, lambda x: x[0], lambda x: 1e300 * x[0], lambda x: x[0] ** 2 or np.nan]
)
def test_awkward_values_are_drawn_without_warnings(f):
    rivals = {"a": Jump(0), "b": "random", "broken": Faulty("raise")}
    study = thalweg.compare((f, [(-1, 1)]), rivals, runs=2, budget=5, workers=1)
    for chart in charts(study._analysis):
        assert b"</svg>" in drawing.render(chart, list(rivals), ["svg"])["svg"]
    assert "RuntimeError: boom" in study.to_markdown()

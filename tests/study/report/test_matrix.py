"""The paper's table, the control's tests, and the figures of a whole study."""

import csv
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import thalweg
from support.stored_runs import study_of
from support.study_parts import Jump, bowl, compare
from thalweg.study.report import names

NOISE = np.random.default_rng(0).uniform(0, 0.1, (4, 8))


@pytest.fixture
def study():
    """On each of five problems, `mine` loses to `good`, ties with `same` and beats `bad`."""
    levels = {"good": 1, "mine": 2, "same": 2, "bad": 3}
    runs = {name: level + noise for (name, level), noise in zip(levels.items(), NOISE, strict=True)}
    return study_of({f"p{k}": runs for k in range(5)}).against("mine")


def written(study, folder, kind):
    study.report(folder, kind)
    return (folder / f"tables/matrix.{kind}").read_text("utf-8")


def test_holm_corrects_for_the_controls_tests_alone(study):
    tests = [test for test in study.tests if test["problem"] == "p0"]
    assert [(t["first"], t["second"]) for t in tests] == [
        ("mine", n) for n in ("good", "same", "bad")
    ]
    assert tests[0]["p_holm"] == pytest.approx(3 * stats.wilcoxon(NOISE[1] + 1 - NOISE[0]).pvalue)
    assert (
        "mine is ahead of bad; it cannot be told apart from same; it is behind good"
        in study.verdict
    )
    # It was never tested against the others.
    assert study.rankings[0]["winner"] is None
    assert study.against("good").rankings[0]["winner"] == "good"


def test_the_matrix_has_means_signs_counts_and_ranks(study, tmp_path):
    first, *_, wins, ties, losses, ranks = csv.DictReader(
        written(study, tmp_path, "csv").splitlines()
    )
    assert float(first["bad mean"]) == pytest.approx(3 + NOISE[3].mean())
    assert float(first["bad std"]) == pytest.approx(NOISE[3].std(ddof=1))
    assert [first[f"{n} vs control"] for n in ("good", "same", "bad")] == ["win", "tie", "loss"]
    assert wins["good vs control"] == ties["same vs control"] == losses["bad vs control"] == "5"
    assert (float(ranks["good mean"]), float(ranks["bad mean"])) == (1, 4)
    lines = written(study, tmp_path, "md").splitlines()
    assert lines[2] == "| problem | mine | good | same | bad |"
    assert f"| **{1 + NOISE[0].mean():.2e} ± {NOISE[0].std(ddof=1):.1e} +** |" in lines[4]
    assert lines[9] == "| +/=/− |  | 5/0/0 | 0/5/0 | 0/0/5 |"
    study.report(tmp_path, ["csv", "md", "tex"])  # It knows its own files again.


def test_a_mean_that_leaves_out_failures_is_not_the_best(tmp_path):
    study = study_of({"p": {"lucky": [1, 1, None], "steady": [2, 3, 4], "unfit": None}})
    row = "| p | 1.00e+00 ± 0.0e+00 (1) | **3.00e+00 ± 1.0e+00** | n/a |"
    assert row in written(study, tmp_path, "md")


def test_the_highest_mean_is_best_where_the_problem_is_maximised(tmp_path):
    study = study_of({"p": {"low": [1], "high": [2]}}, maximize=True)
    assert "| p | 1.00e+00 | **2.00e+00** |" in written(study, tmp_path, "md")


def test_the_terminal_shows_many_problems_as_one_table_in_its_width(study, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    study.show()
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 60
    assert sum(line.count("±") for line in lines if line.startswith("p3 ")) == 4
    assert "p3" not in lines
    assert "Overall" in lines


def test_the_store_remembers_the_control(tmp_path):
    compare(bowl(), ["pso", "ga", "random"], control="ga", out=tmp_path, runs=1, budget=5)
    assert [test["first"] for test in thalweg.Study.load(tmp_path).tests] == ["ga", "ga"]


def test_short_names_are_used_only_where_they_stay_distinct():
    labels = ["niapy:method=PSO", "pymoo:method=PSO", "scipy:method=direct,eps=1", "a/my.py:Algo"]
    assert [*names.algorithms(labels).values()] == [*labels[:2], "direct:eps=1", "Algo"]
    suite, rows = names.problems([f"bbob:function=3,instance=2,dim={dim}" for dim in (2, 5)])
    assert (suite, [*rows.values()]) == ("bbob instance=2", ["F3 dim=2", "F3 dim=5"])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_a_large_matrix_with_odd_names_compiles_and_fits_the_page(tmp_path):
    odd = [r"_50% $\x$ a|b", "谷 (μ+λ)", "[x]*", "#~^{}&", '«ą» "Þ"', "🙂", "<é>"]
    rivals = {name: 100 * k + NOISE[0] for k, name in enumerate([*odd, *"abcde"])}
    problems = [*odd, *map(str, range(25))]
    written(study_of(dict.fromkeys(problems, rivals)).against(odd[0]), tmp_path, "tex")
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(page + r"\input{tables/matrix}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    assert "Overfull" not in log
    assert "too large" not in log


def test_pooled_run_lengths_count_each_problems_targets():
    pytest.importorskip("ioh")
    study = compare("bbob:function=1|3,dim=2", "random", runs=3, budget=10)
    costs, shares = study.plot("pooled").axes[0].lines[0].get_data()
    distances = [run["fun"] - thalweg.problem(run["problem"]).optimum for run in study.runs]
    reached = np.less_equal.outer(distances, np.logspace(2, -8, 51))
    assert 0 < shares[-1] == pytest.approx(100 * reached.mean())
    assert costs[[0, -1]] == pytest.approx([1 / 2, 10 / 2])


def test_other_problems_pooled_targets_end_at_the_best_median():
    problems = {"a": bowl(optimum=-500, x0=[5, 5]), "b": bowl(x0=[5, 5])}
    study = compare(problems, {"near": Jump(1), "far": Jump(5)}, runs=1, budget=10)
    assert [line.get_ydata()[-1] for line in study.plot("pooled").axes[0].lines] == [100, 0]


def test_a_suite_is_pooled_by_group_and_dimension():
    study = compare("classic:dim=3|4", Jump(0), runs=1, budget=1)
    with pytest.raises(thalweg.InputError, match=r"pooled-3-d, .*pooled-classic-unimodal-4-d"):
        study.plot("?")


def test_the_effect_of_an_option_is_drawn_in_the_order_of_its_values():
    study = compare("sphere", "pso:size=20|5|10", budget=40)
    axes = study.plot("sweep-pso-size").axes[0]
    medians = {row["algorithm"]: row["median_loss"] for row in study.summary}
    assert [label.get_text() for label in axes.get_xticklabels()] == ["5", "10", "20"]
    assert list(axes.lines[0].get_ydata()) == [medians[f"pso:size={n}"] for n in (5, 10, 20)]


def test_over_several_problems_an_effect_is_a_mean_rank():
    rivals = {"near": Jump(0.1), "far": Jump(3)}
    study = compare(["sphere:dim=2|3", "ackley:dim=2"], rivals, runs=1, budget=1)
    assert study.plot("sweep-sphere-dim").axes[0].get_ylabel() == "distance"
    study = compare(["sphere", "ackley"], "pso:size=5|10", runs=1, budget=20)
    ranks = study.plot("sweep-pso-size").axes[0].lines[0].get_ydata()
    assert list(ranks) == list(study.rankings[-1]["mean_ranks"].values())


def test_each_handling_of_constraints_is_named():
    study = compare("three-bar-truss", ["pso", "pso:handling=deb"], control="pso", runs=1)
    assert [row["handling"] for row in study.summary] == ["lagrangian", "deb"]
    assert "pso:handling=deb ran with Thalweg's constraint handling: deb" in repr(study)


def test_a_librarys_version_is_kept_and_its_runs_are_not_reused_under_another(tmp_path):
    class Borrowed(Jump):
        library = "Elsewhere 1.2"

    study = compare(bowl(), [Borrowed(0), "scipy:method=direct"], out=tmp_path, runs=1, budget=5)
    assert [row["library"].split()[0] for row in study.summary] == ["Elsewhere", "SciPy"]
    assert "Libraries: Elsewhere 1.2 for" in repr(thalweg.Study.load(tmp_path))
    Borrowed.library = "Elsewhere 1.3"
    assert compare(bowl(), Borrowed(0), out=tmp_path, runs=1, budget=5).reused == 0


def test_coco_files_hold_each_run_of_each_instance(tmp_path):
    pytest.importorskip("ioh")
    study = compare(["bbob:function=3,instance=4..5,dim=2", "sphere"], "pso", runs=2)
    study.report(tmp_path, "coco")
    study.report(tmp_path, "coco")
    header, _, entry = (tmp_path / "coco/pso/bbobexp.info").read_text().splitlines()
    file, *ends = entry.split(", ")
    assert "funcId = 3, DIM = 2" in header
    assert Counter(end.partition("|")[0] for end in ends) == {"4:60": 2, "5:60": 2}
    blocks = (tmp_path / "coco/pso" / file).read_text().split("% f")[1:]
    runs = [np.loadtxt(block.splitlines()[1:]) for block in blocks]
    assert [(run[0, 0], run[-1, 0]) for run in runs] == [(1, 60)] * 4
    assert np.median([run[-1, 2] for run in runs[:2]]) == pytest.approx(
        study.summary[0]["median_loss"]
    )


def test_coco_is_refused_for_a_study_without_bbob(study, tmp_path):
    with pytest.raises(thalweg.InputError, match="runs on bbob"):
        study.report(tmp_path, ["csv", "coco"])
    assert not list(tmp_path.iterdir())

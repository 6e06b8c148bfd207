import pytest

import thalweg
from support.study_parts import compare


def test_namesakes_are_kept_apart():
    problems = [(lambda x: 1.0, [(0, 1)]), (lambda x: 2.0, [(0, 1)])]
    summary = compare(problems, "random").summary
    assert {row["problem"]: row["median_loss"] for row in summary} == {
        "<lambda>": 1,
        "<lambda> #2": 2,
    }


def test_a_problems_own_reason_for_a_mismatch_is_shown_whole():
    class Huge(thalweg.Problem):
        def why_not(self, need):
            return "too large. Shrink it."

    summary = compare(Huge(sum, [(0, 1)]), ["lm", "pso"]).summary
    assert summary[0]["mismatch"] == "too large. Shrink it."


def test_a_blank_label_gives_way_to_the_spec():
    assert compare("sphere", {" ": "pso"}).outline.algorithms == ("pso",)


@pytest.mark.parametrize(
    ("problems", "algorithms", "keywords", "complaint"),
    [
        ([], "pso", {}, "list of problems is empty"),
        (sum, "pso", {}, "needs its bounds"),
        ("sphere", "lm", {}, "Nothing can run. For lm on sphere: needs residuals"),
        ("sphere", "pso", {"runs": 0}, "runs must be"),
        ("sphere", "pso", {"budget": 1.5}, "budget must be"),
        ("sphere", "pso", {"workers": 0}, "workers must be"),
        ("sphere", "pso", {"goal": -1}, "distance from it"),
        ("iris", "pso", {"rank_by": "test_eror"}, 'Did you mean "test_error"'),
        (["sphere"] * 11, "pso", {"runs": 10**6}, "11,000,000 runs"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(
    problems, algorithms, keywords, complaint, tmp_path
):
    with pytest.raises(thalweg.InputError, match=complaint):
        compare(problems, algorithms, out=tmp_path / "out", **keywords)
    assert not (tmp_path / "out").exists()


def test_without_algorithms_each_problem_brings_its_line_up():
    class Rugged(thalweg.Problem):
        line_up = ("de:size=5", "pso")

    rugged = Rugged(sum, [(0, 1)])
    assert compare(rugged, None, runs=1).outline.algorithms == ("de:size=5", "pso")
    both = compare([rugged, "sphere"], None, runs=1)
    assert both.outline.algorithms == ("de:size=5", "pso", "bp", "lm", "ga", "bat")

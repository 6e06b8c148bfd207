"""Specs that stand for many, and the control among them."""

import pytest

import thalweg
from support.study_parts import Jump, bowl, compare
from thalweg.plugins.specs import expand_sweep, split_chain
from thalweg.study.plan import sweeps
from thalweg.study.plan.request import Item


def expanded(spec):
    return [one for one, _ in expand_sweep(split_chain(spec), 100)]


@pytest.mark.parametrize(
    ("spec", "specs"),
    [
        ("a:n=-1..1", ["a:n=-1", "a:n=0", "a:n=1"]),
        ("a:n=1..2,m=x|y", ["a:n=1,m=x", "a:n=1,m=y", "a:n=2,m=x", "a:n=2,m=y"]),
        ("a:n=9..10 | 20,m='1|2'", ["a:n=9,m='1|2'", "a:n=10,m='1|2'", "a:n=20,m='1|2'"]),
        ("a:n=1e+3|2+b:m=3..3", ["a:n=1e+3+b:m=3", "a:n=2+b:m=3"]),
    ],
)
def test_ranges_and_alternatives_make_their_product(spec, specs):
    assert expanded(spec) == specs


@pytest.mark.parametrize(
    "spec",
    [
        "t.csv:separator=|",
        "t.csv:separator=|,target=y",
        "t.csv:separator=||",
        "t.csv:target=a|",
        "t.csv:target='a|b'",
        't.csv:target="1..3"',
        "../1..3/a|b.csv",
        "t.csv:test=../t.csv",
        "t.csv:test=1..3.csv",
        "a:n=0.1..0.3",
    ],
)
def test_other_values_stay_as_they_are(spec):
    assert expanded(spec) == [spec]


@pytest.mark.parametrize(
    ("problems", "algorithms", "complaint"),
    [
        (f"sphere:dim=1..{10**30}", "pso", "more than 10,000 entries"),
        ("sphere", "pso:size=1..40,inertia=1..40", "more than 1,000 entries"),
        ("classic:dim=3..2000", "pso", "may have 10,000 problems"),
        ("sphere:dim=1..1000", "pso:size=2..999", "998,000 pairs"),
        ("sphere:dim=5..2", "pso", r"Write 2\.\.5"),
    ],
)
def test_a_sweep_that_is_empty_or_too_large_is_refused(problems, algorithms, complaint):
    with pytest.raises(thalweg.InputError, match=complaint):
        compare(problems, algorithms)


def test_a_suites_name_is_all_its_problems_in_each_setting():
    specs = [item.given for item in sweeps.problems([Item("cec2022:dim=2|10")])]
    assert len(specs) == 9 + 12
    assert specs[-1] == "cec2022:function=12,dim=10"
    chosen = sweeps.problems([Item("bbob:function=2..3", "B"), Item("classic", "C")])
    assert [item.label for item in chosen[:2]] == ["B function=2", "B function=3"]
    assert "C sphere" in [item.label for item in chosen]


def test_a_study_file_sweeps_and_names_its_control(tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(
        'problems = ["sphere:dim=2..3"]\ncontrol = "Blind"\n'
        '[algorithms]\nSwarm = "pso:size=5|10"\nBlind = "random"\n'
    )
    outline = compare(file, None, runs=1, budget=10).outline
    assert [facts.dimension for facts in outline.problems] == [2, 3]
    assert outline.algorithms == ("Swarm size=5", "Swarm size=10", "Blind")
    assert outline.control == "Blind"


@pytest.mark.parametrize(
    ("control", "label"), [("A", "A"), ("pso:size=5", "A"), ("pso: size = 5", "A"), (Jump(1), "B")]
)
def test_the_control_is_found_however_it_is_named(control, label):
    rivals = {"C": Jump(2), "A": "pso:size=5", "B": Jump(1)}
    assert compare(bowl(), rivals, control=control, runs=1, budget=5).outline.control == label


def test_a_control_that_is_not_compared_is_refused():
    with pytest.raises(thalweg.InputError, match=r'"psoo" is not one of .* Did you mean "pso"'):
        compare(bowl(), ["pso", "ga"], control="psoo")


def test_variants_of_a_problem_are_one_piece_of_evidence():
    rivals = {"near": Jump(0.1), "far": Jump(3)}
    variants = ["sphere:dim=2..9", thalweg.problem("sphere:dim=10"), bowl(), bowl()]
    study = compare(variants, rivals, runs=1, budget=1)
    assert study.tests[-1]["pairs"] == 3
    assert study.rankings[-1]["winner"] is None
    assert "the tests count these 11 as 3. Too few problems" in study.verdict


def test_the_functions_of_a_suite_are_independent_and_their_instances_are_not():
    pytest.importorskip("ioh")
    study = compare("bbob:function=1..3,instance=1..2,dim=2", [Jump(0), Jump(1)], runs=1, budget=1)
    assert study.tests[-1]["pairs"] == 3

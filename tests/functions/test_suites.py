"""The suites and the constrained designs as named problems."""

import pickle
import sys

import numpy as np
import pytest

import thalweg
from thalweg.api.lookup import expand_suite
from thalweg_functions.constrained import cec2006

DESIGNS = [*cec2006.WRITTEN_OUT, "welded-beam", "tension-spring"]


def test_a_bbob_problem_is_the_reference_one_also_after_pickling():
    reference = pytest.importorskip("ioh").get_problem(8, 2, 10)
    problem = pickle.loads(pickle.dumps(thalweg.problem("bbob:function=8,instance=2,dim=10")))
    assert problem(reference.optimum.x) == problem.optimum == reference.optimum.y
    assert problem(np.ones(10)) == reference(np.ones(10))


def test_a_cec_problem_is_solved_down_to_its_stated_optimum():
    pytest.importorskip("pygmo")
    problem = thalweg.problem("cec2014:function=3,dim=2")
    assert thalweg.minimize(problem, budget=300, seed=0).fun == pytest.approx(300, abs=1e-8)
    assert problem.optimum == 300


@pytest.mark.parametrize(
    "spec", ["bbob:function=25", "cec2014:dim=7", "cec2014:function=17,dim=2", "cec2022:dim=30"]
)
def test_what_a_suite_lacks_is_refused(spec):
    with pytest.raises(thalweg.InputError, match=r"function|dim"):
        thalweg.problem(spec)


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ioh", None)
    with pytest.raises(thalweg.InputError, match=r"thalweg\[bbob\]"):
        thalweg.problem("bbob:instance=999")


@pytest.mark.parametrize("name", DESIGNS)
def test_auto_reaches_the_published_optimum_from_every_seed(name):
    problem = thalweg.problem(name)
    goal = problem.optimum + 1e-5 * abs(problem.optimum)
    for seed in range(10):
        result = thalweg.minimize(problem, budget=20_000, goal=goal, seed=seed)
        assert result.fun == pytest.approx(problem.optimum, rel=1e-4)
        assert result.violation <= 1e-6


@pytest.mark.parametrize("name", DESIGNS)
def test_no_feasible_point_lies_below_the_published_optimum(name):
    problem = thalweg.problem(name)
    result = thalweg.minimize(problem, algorithm="slsqp", budget=1500, seed=1)
    assert result.fun == pytest.approx(problem.optimum, rel=2e-5)


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("pressure-vessel", [13, 7, 42.0984455958549, 176.6365958424394]),
        ("pressure-vessel-continuous", [0.778168641375, 0.384649162628, 40.3196187240987, 200]),
        ("speed-reducer", [3.5, 0.7, 17, 7.3, 7.7153199115, 3.3502146661, 5.286654465]),
        ("three-bar-truss", [(3 + 3**0.5) / 6, 6**-0.5]),
    ],
)
def test_a_design_has_its_optimum_at_the_published_point_and_nothing_feasible_below(name, x):
    problem = thalweg.problem(name)
    assert problem(x) == pytest.approx(problem.optimum, rel=1e-10)
    assert thalweg.minimize(problem, x0=x, budget=1).violation < 1e-8
    polished = thalweg.minimize(problem, x0=x, algorithm="slsqp", budget=300, seed=0)
    assert 1 - 1e-10 < polished.fun / problem.optimum < 1 + 1e-6


def test_no_train_of_gears_beats_the_stated_one():
    problem, teeth = thalweg.problem("gear-train"), np.arange(12, 61)
    products = np.unique(np.outer(teeth, teeth))
    least = ((1 / 6.931 - products[:, None] / products) ** 2).min()
    assert least == problem.optimum == problem([43, 16, 19, 49])


@pytest.mark.parametrize("name", sorted(expand_suite("cec2006").keys() - {"g20", *DESIGNS}))
def test_the_best_known_point_of_cec_2006_is_feasible_and_has_the_stated_value(name):
    pygmo = pytest.importorskip("pygmo")
    problem = pickle.loads(pickle.dumps(thalweg.problem(name)))
    result = thalweg.minimize(problem, x0=pygmo.cec2006(int(name[1:])).best_known(), budget=1)
    assert result.violation < 1e-10
    assert result.fun == problem.optimum


@pytest.mark.parametrize(
    ("suite", "problems", "groups"),
    [
        ("bbob", 24, 5),
        ("cec2006", 24, 2),
        ("cec2014", 30, 4),
        ("cec2014:dim=2", 22, 3),
        ("cec2017:dim=30", 29, 4),
        ("cec2022:dim=10", 12, 4),
        ("classic", 12, 2),
        ("classic:dim=30", 10, 2),
        ("engineering", 7, 2),
        ("proben1", 45, 2),
    ],
)
def test_the_name_of_a_suite_is_all_its_problems(suite, problems, groups):
    members = expand_suite(suite)
    assert (len(members), len(set(members.values()))) == (problems, groups)


def test_each_problem_of_a_suite_keeps_the_options_as_typed():
    assert "cec2022:function=7,dim=20" in expand_suite("cec2022:dim=20")
    assert "card2:hidden='4,2'" in expand_suite("proben1:hidden='4,2'")
    assert {thalweg.problem(spec).dimension for spec in expand_suite("classic:dim=5")} == {5}


def test_one_problem_is_only_itself():
    assert expand_suite("bbob:dim=5,function=3") == {"bbob:dim=5,function=3": "separable"}
    for spec in ("sphere:dim=3", "bbob:function=25", "my.py:problem", "../a|b.csv"):
        assert expand_suite(spec) == {spec: ""}


def test_a_suite_is_listed_and_is_no_single_problem(cli):
    listed = cli("problems", "cec2022:dim=2", "--json").json["problems"]
    assert listed[-1] == {"spec": "cec2022:function=12,dim=2", "group": "composition"}
    assert "rastrigin" in cli("problems", "classic").out
    assert "cec2006" in cli("problems").out
    with pytest.raises(thalweg.InputError, match="suite of 12 problems"):
        thalweg.problem("classic")

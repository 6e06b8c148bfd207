"""Steps, arrays, orderings and conditions on the command line."""

import json

import pytest

from thalweg import Choice, InputError, Integer, Permutation, Real
from thalweg.cli.variables import parse_variables


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1:512:int:log", Integer(1, 512, log=True)),
        ("1:512:log:int", Integer(1, 512, log=True)),
        ("0:1:step=0.1", Real(0, 1, step=0.1)),
        ("0:8:int:step=2:shape=3x2", Integer(0, 8, step=2, shape=(3, 2))),
        ("4:perm", Permutation(4)),
        ("a,b,7:perm", Permutation(["a", "b", 7])),
        ("0:1 if k=a,b and n=2", Real(0, 1, when={"k": ["a", "b"], "n": ["2"]})),
        ("stop if late,go", Choice(["stop if late", "go"])),
    ],
)
def test_each_form_is_read(text, expected):
    assert parse_variables([f"v={text}"], False) == {"v": expected}


@pytest.mark.parametrize("text", ["0:1:step", "0:9:int:step=0.5", "0:1:shape=x", "0:1:lg"])
def test_a_wrong_form_is_refused(text):
    with pytest.raises(InputError, match="Cannot read"):
        parse_variables([f"v={text}"], False)


def test_a_start_and_a_result_hold_arrays_orderings_and_conditions(cli, tmp_path):
    (tmp_path / "f.py").write_text("def f(w, order, n, deep=0):\n    return w.sum() + order[0]\n")
    variables = ["w=0:1:shape=2", "order=3:perm", "n=1:2:int", "deep=0:1 if n=2"]
    words = ["minimize", f"{tmp_path}/f.py:f", *(f"--var={each}" for each in variables)]
    words += ["--x0", "w=0.5,0.25,order=2,0,1", "--x0", "n=1", "--budget", "1"]
    assert json.loads(cli(*words, "--json").out)["x"] == {
        "w": [0.5, 0.25],
        "order": [2, 0, 1],
        "n": 1,
    }
    shown = cli(*words).out
    assert ("w[1]" in shown, "[2, 0, 1]" in shown, "deep" in shown) == (True, True, False)

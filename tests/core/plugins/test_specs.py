from typing import Literal

import attrs
import pytest

import thalweg
from thalweg.plugins.specs import parse_spec, split_chain


@attrs.frozen
class Knobs:
    size: int = thalweg.option(30, "Members", ge=2)
    rate: "float | None" = thalweg.option(None, "Rate", gt=0, lt=1)
    mode: Literal["fast", "slow"] = thalweg.option("fast", "Mode")
    warm_up: bool = thalweg.option(False, "Warm up")
    drop: tuple[str, ...] = thalweg.option((), "Columns")


@pytest.mark.parametrize(
    ("text", "name", "options"),
    [
        ("pso", "pso", {}),
        ("pso:size=50, c1 = 2,", "pso", {"size": "50", "c1": "2"}),
        ("my.py:Algo:step=1", "my.py:Algo", {"step": "1"}),
        (r"C:\data\a.csv:target=unit price", r"C:\data\a.csv", {"target": "unit price"}),
        ("a.csv:target='a,b',target=\"c=d\"", "a.csv", {"target": ["a,b", "c=d"]}),
        ("a.csv:time=12:30", "a.csv", {"time": "12:30"}),
    ],
)
def test_a_spec_is_split_into_name_and_options(text, name, options):
    assert parse_spec(text) == (name, options)


@pytest.mark.parametrize("text", ["", ":a=1", "pso:size=5,fast", "a:b='open"])
def test_a_malformed_spec_is_refused(text):
    with pytest.raises(thalweg.InputError):
        parse_spec(text)


def test_a_plus_chains_only_before_a_letter_and_outside_quotes():
    assert split_chain("ga:size=1e+2+lm:a='x+y'+bp") == ["ga:size=1e+2", "lm:a='x+y'", "bp"]


def test_options_are_read_by_their_types():
    given = {"size": "1e2", "rate": "0.5", "mode": "SLOW", "warm-up": "yes", "drop": "id"}
    assert thalweg.configure(Knobs, given, "knobs") == Knobs(100, 0.5, "slow", True, ("id",))
    assert thalweg.configure(Knobs(size=5, rate=0.1), {"rate": "none"}, "knobs") == Knobs(size=5)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"sise": "3"}, 'knobs has no option "sise". Did you mean "size"?'),
        ({"size": "1"}, "size must be a whole number ≥ 2"),
        ({"size": "2.5"}, "size must be a whole number"),
        ({"size": ["3", "4"]}, "size takes one value"),
        ({"rate": "nan"}, "rate must be a number > 0 and < 1 or none"),
        ({"mode": "quick"}, "mode must be fast or slow"),
    ],
)
def test_a_wrong_option_is_named(given, words):
    with pytest.raises(thalweg.InputError) as caught:
        thalweg.configure(Knobs, given, "knobs")
    assert words in str(caught.value)


def test_an_instance_made_in_python_is_checked_too():
    with pytest.raises(thalweg.InputError, match="size must be"):
        Knobs(size=True)


def test_an_algorithm_gives_back_its_spec():
    assert thalweg.algorithm_spec(thalweg.algorithm("ga:size=50+lm")) == "ga:size=50+lm"

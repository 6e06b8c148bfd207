"""Starts and variables that look like real ranges, and are not."""

import numpy as np
import pytest

import thalweg
from thalweg.cli.variables import parse_variables


@pytest.mark.parametrize(
    "given",
    [
        {"x0": np.array([1 + 2j, 0])},
        {"x0": [np.complex64(1j)]},
        {"x0": {"a": 1j}},
        {"bounds": np.array([[0, 1 + 1j]])},
        {"bounds": {"a": (0, np.complex128(1j))}},
    ],
)
def test_complex_numbers_are_refused(given):
    with pytest.raises(thalweg.InputError, match="cannot be complex"):
        thalweg.minimize(lambda *x, **named: 0, **given)


@pytest.mark.parametrize("switch", [[False, True], (True, False), np.array([False, True])])
def test_false_and_true_are_a_choice(switch):
    seen = []
    result = thalweg.minimize(lambda on: seen.append(on) or -on, {"on": switch}, seed=0)
    assert result.x["on"] is True
    assert sorted(seen) == [False, True]
    assert thalweg.minimize(lambda x: (x[0] - 0.6) ** 2, [switch], seed=0).x == [1]


def test_false_and_true_on_the_command_line_are_text_only_for_a_program():
    assert parse_variables(["on=False,true"], False)["on"].values == (False, True)
    assert parse_variables(["on=False,true"], True)["on"].values == ("False", "true")

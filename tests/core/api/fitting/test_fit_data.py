"""A fit's data and bounds, as people really have them."""

import numpy as np
import pandas as pd
import pytest

import thalweg

X = np.arange(59_000, 61_000, 100)
NOISE = np.random.default_rng(0).normal(size=X.size)


def line(x, a, b):
    return a * x + b


@pytest.mark.parametrize(
    ("x", "column"),
    [
        (pd.Series(X), lambda x: x),
        (pd.Series(X, dtype="Int32"), lambda x: x),
        (pd.Index(X), lambda x: x),
        (X.astype(np.uint16), lambda x: x),
        (range(59_000, 61_000, 100), lambda x: x),
        (pd.DataFrame({"n": X, "label": "a"}), lambda x: x.n),
        ((pd.Series(X), X), lambda x: x[0]),
        ({"n": X, "order": 4}, lambda x: x["n"]),
        (np.array(X, dtype=[("n", "i4")]), lambda x: x["n"]),
    ],
)
def test_whole_numbers_do_not_overflow(x, column):
    result = thalweg.curve_fit(lambda x, a: a * column(x) ** 4, x, 3e-19 * X**4.0, [1e-19])
    assert result.x == pytest.approx([3e-19], rel=1e-9, abs=0)


@pytest.mark.parametrize("p0", [[1, 1], [0, 0]])
@pytest.mark.parametrize(("origin", "tick"), [(1.7e9, 0.1), (1.7e9, 60), (1.7e18, 1e9)])
def test_a_line_through_unix_times(origin, tick, p0):
    x, y = origin + tick * np.arange(X.size), 20 + 0.3 * np.arange(X.size) + NOISE
    (slope, _), covariance = np.polyfit(x - origin, y, 1, cov=True)
    result = thalweg.curve_fit(line, x, y, p0)
    assert result.message == "The search converged."
    assert result.x[0] / slope == pytest.approx(1, rel=1e-3)
    assert result.stderr[0] / np.sqrt(covariance[0, 0]) == pytest.approx(1, rel=1e-3)


DAYS = np.datetime64("2024-01-01") + np.arange(X.size)


@pytest.mark.parametrize(
    "x",
    [DAYS, DAYS - DAYS[0], list(DAYS), DAYS.tolist(), pd.Series(DAYS).dt.tz_localize("UTC")],
)
def test_dates_get_a_message_that_says_how_to_convert(x):
    with pytest.raises(thalweg.InputError, match=r"x holds dates.*timedelta64"):
        thalweg.curve_fit(line, x, NOISE, [1, 1])


def test_a_model_may_convert_dates_itself():
    def model(x, a, b):
        return line((x - DAYS[0]) / np.timedelta64(1, "D"), a, b)

    assert thalweg.curve_fit(model, DAYS, np.arange(X.size), [2, 2]).x[0] == pytest.approx(1)


@pytest.mark.parametrize("p0", [{"a": 0, "b": 0}, [0, 0]])
def test_parameters_without_named_bounds_are_unbounded(p0):
    result = thalweg.curve_fit(line, [-1, 0, 1], [12, 5, -2], p0, bounds={"b": (0, 3)})
    assert result.x == pytest.approx({"a": -7, "b": 3})


def test_a_misspelt_name_in_the_bounds_is_named():
    with pytest.raises(thalweg.InputError, match=r'"rat".*Did you mean "rate"'):
        thalweg.least_squares(lambda rate: [rate], {"rate": 1}, bounds={"rat": (0, 3)})


@pytest.mark.parametrize("p0", [[1, 1], [0, 10], None])
def test_scipys_lows_and_highs_as_tuples_do_not_fix_the_parameters(p0):
    result = thalweg.curve_fit(line, [0, 1], [3, 5], p0, bounds=((0, 0), (10, 10)))
    assert result.x == pytest.approx([2, 3])


@pytest.mark.parametrize(
    ("bounds", "p0"), [([(0, 0), (10, 10)], [1, 1]), (((0, 2), (5, 10)), [1, 6])]
)
def test_bounds_that_could_mean_either_are_refused(bounds, p0):
    with pytest.raises(thalweg.InputError, match="could be two"):
        thalweg.curve_fit(line, [0, 1], [3, 5], p0, bounds=bounds)

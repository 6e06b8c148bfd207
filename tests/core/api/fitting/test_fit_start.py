"""Fits that find their own start, or a better one than they were given."""

import math

import numpy as np
import pytest

import thalweg
from support.curves import HELD_OUT, TUNING, curves
from support.nist import cases, digits

T = np.linspace(0, 10, 100)
NOISE = np.random.default_rng(0).normal(0, 0.1, T.size)


def cooling(t, room, excess, tau):
    return room + excess * np.exp(-t / tau)


def peak(t, height, centre, width):
    return height * np.exp(-(((t - centre) / width) ** 2))


Y = cooling(T, 20, 60, 2) + NOISE
BEST = thalweg.curve_fit(cooling, T, Y, [20, 60, 2])
SOME = {name: (TUNING | HELD_OUT)[name] for name in ("sine", "arrhenius", "michaelis", "edge")}


@pytest.mark.parametrize("curve", list(curves(SOME, seed=0)), ids=lambda curve: curve.name)
def test_curves_in_odd_units(curve):
    found = thalweg.curve_fit(curve.model, curve.x, curve.y)
    best = thalweg.curve_fit(curve.model, curve.x, curve.y, curve.truth)
    assert found.success
    between = curve.x[1:] - np.diff(curve.x) / 3  # where an alias of a wave would differ
    assert found.model(between) == pytest.approx(best.model(between), abs=1e-4 * np.ptp(curve.y))


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"bounds": (0, np.inf)},
        {"bounds": [(0, 1e9)] * 3},
        {"bounds": {"tau": thalweg.Real(1e-3, 1e3, log=True)}},
        {"p0": {"tau": 5}},
    ],
    ids=str,
)
def test_any_part_of_a_start_or_of_bounds_may_be_missing(given):
    found = thalweg.curve_fit(cooling, T, Y, **given)
    values = list(found.x.values()) if isinstance(found.x, dict) else found.x
    assert values == pytest.approx(BEST.x, rel=1e-6)
    assert found.covariance == pytest.approx(BEST.covariance, rel=1e-4)


def test_least_squares_counts_its_variables_by_names_or_bounds():
    named = thalweg.least_squares(lambda room, excess, tau: cooling(T, room, excess, tau) - Y)
    assert named.x["tau"] == pytest.approx(BEST.x[2])
    with pytest.raises(thalweg.InputError, match="how many variables"):
        thalweg.least_squares(lambda p: cooling(T, *p) - Y)
    with pytest.raises(thalweg.InputError, match="does not show its parameters"):
        thalweg.curve_fit(lambda t, *p: cooling(t, *p), T, Y)


@pytest.mark.parametrize("budget", [1, 10, 100, 600])
@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_the_search_for_a_start_is_within_the_budget(budget, loss):
    calls = []

    def model(t, room, excess, tau):
        calls.append(tau)
        return cooling(t, room, excess, tau)

    found = thalweg.curve_fit(model, T, Y, budget=budget, loss=loss)
    assert len(calls) == found.nfev <= budget
    assert not found.success or found.x == pytest.approx(BEST.x, rel=0.01)


def test_a_linear_model_takes_one_solve():
    found = thalweg.curve_fit(lambda t, a, b, c: a + b * t + c * t**2, T, 1e15 * Y)
    assert found.x == pytest.approx(np.polyfit(T, 1e15 * Y, 2)[::-1])
    assert found.nfev < 250


def test_a_model_may_raise_at_a_guess():
    def model(t, a, k):
        return a * np.exp(-math.sqrt(k) * t)

    found = thalweg.curve_fit(model, T, model(T, 3, 0.25))
    assert found.x == pytest.approx([3, 0.25])
    assert found.failures > 0


def test_a_peak_on_a_clock_of_seconds_gets_a_positive_width():
    t = 1.7e9 + 100 * T
    found = thalweg.curve_fit(peak, t, peak(T, 3, 4, 0.5) + NOISE)
    assert found.x - [0, 1.7e9, 0] == pytest.approx([3, 400, 50], rel=0.05)
    assert found.seed == 0


def test_constraints_and_a_journal_work_without_a_start(tmp_path):
    def fit():
        given = {"constraints": lambda p: p[2] - 1.5, "journal": tmp_path / "fit", "seed": 0}
        return thalweg.curve_fit(cooling, T, Y, budget=1500, **given)

    first, resumed = fit(), fit()
    assert first.success
    assert first.x[2] == pytest.approx(1.5)
    assert (resumed.reused, resumed.x.tolist()) == (first.nfev, first.x.tolist())


def test_a_plainly_wrong_fit_is_tried_from_other_starts_unless_an_algorithm_is_named():
    def model(t, height, centre, width, base):
        return peak(t, height, centre, width) + base

    given = model, T + 500, model(T, 3, 4, 0.5, 1) + NOISE, [1, 1, 1, 1]
    found = thalweg.curve_fit(*given)
    assert found.x == pytest.approx([3, 504, 0.5, 1], rel=0.05)
    assert "comes from another" in found.message
    assert not thalweg.curve_fit(*given, algorithm="lm").success


TWO_PEAKS = peak(T, 2, 4, 0.5) + peak(T, 5, 6.5, 0.5) + NOISE


def test_a_start_on_the_smaller_of_two_peaks_keeps_to_it():
    found = thalweg.curve_fit(peak, T, TWO_PEAKS, [2, 4, 0.4])
    assert found.nfev > 500
    assert found.x[1] == pytest.approx(4, abs=0.1)


def test_the_first_fit_stands_if_the_model_refuses_another_start():
    def model(t, height, centre, width):
        if not 3 < centre < 5:
            raise ValueError("out of range")
        return peak(t, height, centre, width)

    found = thalweg.curve_fit(model, T, TWO_PEAKS, [2, 4, 0.4])
    assert (found.success, found.stop) == (True, "converged")
    assert found.x[1] == pytest.approx(4, abs=0.1)


def test_peaks_keep_the_order_of_the_start(reference_data):
    case = next(case for case in cases(reference_data / "nist") if case.name == "Gauss1/1")
    found = thalweg.least_squares(case.residuals, [130, 0.008, 100, 111, 33, 93, 126, 16])
    assert digits(found.x, case.solution) >= 6

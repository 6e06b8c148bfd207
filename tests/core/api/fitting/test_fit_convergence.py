"""A fit is a success exactly when it is at a minimum, whatever ended the search."""

import numpy as np
import pytest

import thalweg
from support.nist import cases

T = np.linspace(0, 10, 100)
NOISE = np.random.default_rng(0).normal(0, 0.1, T.size)
BOX = [(0, 10), (0, 10)]


def decay(t, a, k):
    return a * np.exp(-k * t)


def step(t, height, base, position):
    return base + height * (t > position)


Y = decay(T, 2.5, 0.7) + NOISE


@pytest.mark.parametrize("algorithm", ["lm", "de", "nelder-mead", "slsqp"])
@pytest.mark.parametrize(
    "constraints",
    [(), lambda p: p[0] * p[1] - 1, {"type": "eq", "fun": lambda p: p[0] + p[1] ** 2 - 2.5}],
    ids=["free", "inequality", "equality"],
)
def test_success_needs_a_minimum_on_any_budget(algorithm, constraints):
    def fit(algorithm, budget):
        given = {"bounds": BOX, "constraints": constraints, "budget": budget, "seed": 0}
        return thalweg.curve_fit(decay, T, Y, [9, 5], algorithm=algorithm, **given)

    best = fit("slsqp", 500)
    assert best.success
    for budget in (5, 25, 60, 150):
        result = fit(algorithm, budget)
        assert not result.success or result.fun < 1.002 * best.fun
    assert not fit(algorithm, 5).success


@pytest.mark.parametrize("algorithm", ["pso", "random"])
def test_a_spent_budget_is_a_success_at_the_minimum(algorithm):
    result = thalweg.curve_fit(
        decay, T, Y, None, bounds=BOX, algorithm=algorithm, budget=600, seed=0
    )
    assert (result.success, result.stop) == (True, "budget")
    assert result.fun == pytest.approx(thalweg.curve_fit(decay, T, Y, [1, 1]).fun, rel=1e-3)


def test_a_callback_or_the_clock_leave_no_evidence_but_a_goal_is_its_own():
    assert not thalweg.curve_fit(decay, T, Y, [9, 5], callback=lambda now: now.nfev > 5).success
    assert not thalweg.curve_fit(decay, T, Y, [9, 5], seconds=1e-9).success
    assert thalweg.curve_fit(decay, T, Y, [9, 5], goal=20).success


def test_an_enormous_first_value_does_not_make_the_rest_look_exact():
    result = thalweg.curve_fit(decay, T, Y, [1, -20], budget=150)
    assert result.fun < 1e-20 * result.history[0].fun
    assert not result.success


@pytest.mark.parametrize("budget", [10, 20, 100])
def test_a_whole_numbered_fit_is_examined_too(budget):
    bounds = {"a": thalweg.Integer(0, 99)}
    result = thalweg.curve_fit(decay, T, 10 * Y, {"a": 90, "k": 4}, bounds=bounds, budget=budget)
    assert result.success == (budget == 100)


@pytest.mark.parametrize("start", [1, 9])
def test_the_position_of_a_step_is_found(start):
    result = thalweg.curve_fit(step, T, step(T, 2, 1, 6.3) + NOISE, [1, 0, start])
    assert result.success
    assert ((result.x[2] < T) == (T > 6.3)).all()
    assert result.x[:2] == pytest.approx([2, 1], abs=0.05)
    assert 0.02 < result.stderr[2] < 0.1  # The samples are 0.1 apart.


def peak(t, height, base, centre):
    return base + height * np.exp(-((t - centre) ** 2))


@pytest.mark.parametrize("model", [step, peak])
def test_a_feature_that_starts_beyond_the_data_is_found_or_no_success(model):
    result = thalweg.curve_fit(model, T, model(T, 2, 1, 6.3) + NOISE, [1, 0, 50])
    assert result.fun < 1.1 * NOISE @ NOISE if result.success else "x[2]" in result.message


def test_a_noisy_fit_does_not_stop_where_its_differences_are_noise():
    rng = np.random.default_rng(0)
    result = thalweg.curve_fit(
        lambda *a: decay(*a) + rng.normal(0, 0.01, T.size), T, Y, [1, 1], noisy=True, seed=0
    )
    assert not result.success or result.fun < 1.3 * NOISE @ NOISE


@pytest.mark.parametrize("budget", [40, 200])
def test_nist_on_short_budgets(reference_data, budget):
    for case in cases(reference_data / "nist"):
        result = thalweg.least_squares(case.residuals, case.start, budget=budget, seed=0)
        best = np.sum(case.residuals(case.solution) ** 2)
        assert not result.success or result.fun < 1.01 * best, case.name


def test_a_scan_does_not_stray_to_values_that_the_model_refuses():
    def coarse(t, a, k):
        assert k > 0
        return decay(t, a, round(k, 2))

    assert thalweg.curve_fit(coarse, T, Y, [2, 1]).x[1] == pytest.approx(0.7, abs=0.03)

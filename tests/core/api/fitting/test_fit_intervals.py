"""Robust losses, intervals and bands."""

import pickle
import threading

import numpy as np
import pytest
import scipy.optimize
import scipy.stats

import thalweg

X = np.linspace(0, 10, 9)
Y = 2 * X + 1 + np.random.default_rng(0).normal(0, 0.5, X.size)
T = np.linspace(0, 10, 60)
LOSSES = {"soft_l1": 1.287, "huber": 1.345, "cauchy": 2.385}


def line(x, a, b):
    return a * x + b


def decay(t, a, k):
    return a * np.exp(-k * t)


def spoilt(outlier):
    y = decay(T, 5, 0.4) + np.random.default_rng(1).normal(0, 0.05, T.size)
    y[3::7] += outlier
    return y


@pytest.mark.parametrize("origin", [0, 1.7e9])
def test_a_line_gets_the_textbooks_intervals_and_bands(origin):
    fit, new = thalweg.curve_fit(line, X + origin, Y, [1, 1]), np.array([-3, 5, 20])
    plain, t = scipy.stats.linregress(X, Y), scipy.stats.t.ppf(0.95, 7)
    assert fit.interval(0.9)[0] == pytest.approx(
        plain.slope + t * plain.stderr * np.r_[-1, 1], 1e-4
    )
    leverage = 1 / 9 + (new - 5) ** 2 / np.sum((X - 5) ** 2)
    for observations in (False, True):
        low, high = fit.band(new + origin, 0.9, observations=observations)
        reach = t * np.sqrt(fit.fun / 7 * (leverage + observations))
        assert (high - low) / 2 == pytest.approx(reach, rel=1e-3)
        assert (high + low) / 2 == pytest.approx(line(new, plain.slope, plain.intercept), abs=1e-3)


def test_known_errors_take_the_normal_quantile():
    fit = thalweg.curve_fit(line, X, Y, {"a": 1, "b": 1}, sigma=0.5, absolute_sigma=True)
    low, high = fit.interval()["a"]
    assert (high - low) / 2 == pytest.approx(1.959964 * fit.stderr["a"])
    low, high = fit.band([5], observations=True)
    assert (high - low) / 2 == pytest.approx(1.959964 * 0.5 * np.sqrt(1 + 1 / 9))


def test_new_observations_need_a_sigma_of_their_own_if_the_fits_varied():
    fit = thalweg.curve_fit(line, X, Y, [1, 1], sigma=1 + X)
    with pytest.raises(thalweg.InputError, match="Give sigma="):
        fit.band([1, 2], observations=True)
    assert np.array(fit.band(X[:2], observations=True, sigma=1 + X[:2])) == pytest.approx(
        np.array(fit.band(X, observations=True))[:, :2]
    )


def test_intervals_and_the_steps_for_a_band_keep_within_the_bounds():
    def model(x, a, b):
        assert a <= 1.5
        return line(x, a, b)

    fit = thalweg.curve_fit(model, X, Y, [1, 1], bounds=[(0, 1.5), (None, None)])
    assert fit.interval()[0, 1] == 1.5
    low, high = fit.band([0])
    assert [*low, *high] == pytest.approx(fit.interval()[1])


def test_a_band_is_infinite_only_where_an_undetermined_parameter_shows():
    def model(x, a, c, b, later):
        return line(x, a * c, b) + later * (x > 50)

    low, high = thalweg.curve_fit(model, X, Y, [1, 2, 1, 1]).band([5, 60])
    expected = thalweg.curve_fit(line, X, Y, [1, 1]).band([5])
    assert (low[0], high[0]) == pytest.approx(np.ravel(expected))
    assert (low[1], high[1]) == (-np.inf, np.inf)


def test_what_has_no_interval_says_why():
    with pytest.raises(thalweg.InputError, match=r"no standard errors. The budget is spent"):
        thalweg.curve_fit(line, X, Y, [1, 1], budget=3).interval()
    with pytest.raises(thalweg.InputError, match="needs a curve"):
        thalweg.least_squares(lambda p: line(X, *p) - Y, [1, 1]).band(X)
    with pytest.raises(thalweg.InputError, match=r"such as 0.95, not 95"):
        thalweg.curve_fit(line, X, Y, [1, 1]).interval(95)
    with pytest.raises(thalweg.InputError, match='Did you mean "cauchy"'):
        thalweg.curve_fit(line, X, Y, [1, 1], loss="Cauchi")


def test_a_fit_can_be_pickled_whatever_its_model():
    fit = thalweg.curve_fit(lambda x, a, b: a * x + b, X, Y, [1, 1])
    assert np.array_equal(pickle.loads(pickle.dumps(fit)).band(X), fit.band(X))
    lock = threading.Lock()
    fit = thalweg.curve_fit(lambda x, a, b: lock and a * x + b, X, Y, [1, 1])
    assert np.array_equal(pickle.loads(pickle.dumps(fit)).interval(), fit.interval())


@pytest.mark.parametrize(("loss", "tuning"), LOSSES.items())
def test_a_robust_fit_is_scipys_at_the_scale_of_its_own_residuals(loss, tuning):
    def residuals(p):
        return decay(T, *p) - spoilt(2)

    fit = thalweg.least_squares(residuals, [1, 1], loss=loss)
    scale = np.median(np.sort(np.abs(residuals(fit.x)))[1:]) / 0.6745
    peer = scipy.optimize.least_squares(residuals, fit.x, loss=loss, f_scale=tuning * scale)
    assert (abs(fit.x - peer.x) < 0.05 * fit.stderr).all()
    assert fit.fun == pytest.approx(2 * peer.cost, rel=0.02)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("unit", "outlier"), [(1e-9, 3), (1e9, 1e6)])
def test_outliers_of_any_size_in_any_unit_are_resisted(loss, unit, outlier):
    fit = thalweg.curve_fit(decay, T, unit * spoilt(outlier), [unit, 1], loss=loss)
    assert fit.success
    assert (abs(fit.x - [5 * unit, 0.4]) < 3 * fit.stderr).all()
    assert 0.03 < fit.noise / unit < 0.1


def test_a_robust_fit_needs_no_start_and_uses_a_jacobian():
    def slopes(t, a, k):
        return np.column_stack([np.exp(-k * t), -t * decay(t, a, k)])

    fit = thalweg.curve_fit(decay, T, spoilt(1e3), loss="cauchy", jacobian=slopes)
    plain = thalweg.curve_fit(decay, T, spoilt(1e3), [1, 1], loss="cauchy")
    assert fit.njev > 0
    assert (abs(fit.x - plain.x) < 0.05 * plain.stderr).all()
    assert fit.stderr == pytest.approx(plain.stderr, rel=0.02)


@pytest.mark.parametrize("loss", LOSSES)
def test_exact_data_with_an_outlier(loss):
    fit = thalweg.curve_fit(line, X, 2 * X + 1 + 50 * (X == 2.5), [0, 0], loss=loss)
    assert fit.success
    assert fit.x == pytest.approx([2, 1], rel=1e-4)

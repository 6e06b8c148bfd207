import numpy as np
import pytest
import scipy.optimize

import thalweg
from support.nist import cases, digits

T = np.linspace(0, 4, 30)


def decay(t, a, k):
    return a * np.exp(-k * t)


def decay_slopes(t, a, k):
    return np.column_stack([np.exp(-k * t), -a * t * np.exp(-k * t)])


Y = decay(T, 2.5, 1.3) + 0.05 * np.random.default_rng(0).normal(size=T.size)
BEST, COVARIANCE = scipy.optimize.curve_fit(decay, T, Y, [1, 1], jac=decay_slopes, ftol=1e-14)
ERRORS = np.sqrt(COVARIANCE.diagonal())


def test_nist_certified_values(reference_data):
    solved = []
    for case in cases(reference_data / "nist"):
        result = thalweg.least_squares(case.residuals, case.start)
        solved.append(digits(result.x, case.solution) >= 6)
        assert result.success or not solved[-1], case.name
        # Lanczos1's residuals, and so its standard errors, are rounding noise.
        if solved[-1] and not case.name.startswith("Lanczos1"):
            assert digits(result.stderr, case.stderr) >= 3, case.name
    assert len(solved) == 54
    assert sum(solved) >= 53


@pytest.mark.parametrize("jacobian", [None, decay_slopes])
@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("sigma", [None, 0.1, 0.05 + T / 9, 0.01 * 0.6 ** abs(T - T[:, None])])
def test_curve_fit_agrees_with_scipy(sigma, absolute, jacobian):
    shared = {"sigma": sigma, "absolute_sigma": absolute}
    best, covariance = scipy.optimize.curve_fit(decay, T, Y, [1, 1], ftol=1e-14, **shared)
    result = thalweg.curve_fit(decay, list(T), list(Y), [1, 1], jacobian=jacobian, **shared)
    assert result.x == pytest.approx(best, rel=1e-5)
    assert result.covariance == pytest.approx(covariance, rel=1e-4)
    assert (result.njev > 0) == (jacobian is not None)
    assert result.message == "The search converged."


def test_named_logarithmic_and_fixed_parameters_keep_the_users_units():
    result = thalweg.curve_fit(
        lambda t, a, c, k: decay(t, a, k) + c,
        T,
        Y,
        None,
        bounds={"a": (0, 10), "c": (0, 0), "k": thalweg.Real(0.01, 10, log=True)},
        seed=0,
    )
    assert result.x == pytest.approx({"a": BEST[0], "c": 0, "k": BEST[1]})
    assert result.stderr == pytest.approx({"a": ERRORS[0], "c": 0, "k": ERRORS[1]}, rel=1e-5)


def test_only_undetermined_parameters_get_infinite_errors():
    start = {"a": 1, "b": 2, "k": 1, "unused": 5}
    result = thalweg.curve_fit(lambda t, a, b, k, unused: decay(t, a * b, k), T, Y, start)
    assert result.stderr == pytest.approx({**dict.fromkeys(start, np.inf), "k": ERRORS[1]}, 1e-5)
    assert "do not determine a, b, unused" in result.message
    assert result.x["unused"] == 5
    assert result.to_dict()["stderr"]["a"] is None


def test_an_exact_fit_shows_no_noise_unless_sigma_is_absolute():
    def fit(**options):
        return thalweg.curve_fit(lambda t, a, b: a + b * t, [0, 1], [1, 3], [0, 0], **options)

    assert np.isinf(fit().stderr).all()
    assert fit(sigma=0.5, absolute_sigma=True).stderr == pytest.approx([0.5, 0.5 * np.sqrt(2)])


def test_a_parameter_on_its_bound_is_named():
    result = thalweg.curve_fit(decay, T, Y, [1, 0.5], bounds=[(0, None), (0, 1)])
    assert result.x[1] == 1
    assert "On a bound, which the standard errors ignore: x[1]" in result.message


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ((0, 2), [2, 2]),
        (([0, 0], [2, 3]), [2, 3]),
        ((-np.inf, [2, 3]), [2, 3]),
        (([0, 2], [1, 3]), [2, 3]),
        (((0, 1), (1, 3)), [1, 3]),
        (((0, 0), (10, 5)), [7, 5]),
        (((0, 5), (0, 6)), [5, 6]),
        (((0, 5), (0, 5)), [5, 5]),
        (([0, None], [None, 3]), [7, 3]),
    ],
)
def test_bounds_are_read_in_the_one_way_that_fits(bounds, expected):
    assert thalweg.least_squares(lambda x: x - 7, [1, 1], bounds=bounds).x == pytest.approx(
        expected
    )


@pytest.mark.parametrize("budget", [1, 2, 5, 20, 26, 30, 40, 1000])
def test_every_call_is_counted_within_the_budget(budget):
    calls = []

    def residuals(p):
        calls.append(p)
        return decay(T, *p) - Y

    result = thalweg.least_squares(residuals, [30, 9], budget=budget)
    assert len(calls) == result.nfev <= budget
    assert result.stop == ("converged" if budget == 1000 else "budget")
    assert result.success == (result.stderr is not None) == (budget == 1000)


@pytest.mark.parametrize("algorithm", ["de", "lbfgs", "ga+lm"])
def test_any_algorithm_gets_standard_errors(algorithm):
    box = [(0, 10), (0, 10)]
    result = thalweg.curve_fit(decay, T, Y, None, bounds=box, algorithm=algorithm, seed=0)
    assert result.stderr == pytest.approx(ERRORS, rel=1e-3)


def test_constraints_hold_and_leave_no_covariance():
    result = thalweg.curve_fit(decay, T, Y, [1, 1], constraints=lambda p: p[0] + p[1] - 3, seed=0)
    assert result.x.sum() == pytest.approx(3, abs=1e-5)
    assert result.covariance is None
    assert "No covariance" in result.message


@pytest.mark.parametrize(
    "spoil", [np.float32, lambda y: y.round(4), lambda y: [float(f"{v:.5e}") for v in y]]
)
def test_a_simulator_that_rounds(spoil):
    result = thalweg.curve_fit(lambda t, a, k: spoil(decay(t, a, k)), T, Y, [1, 1])
    assert (abs(result.x - BEST) < 0.1 * ERRORS).all()
    assert result.stderr == pytest.approx(ERRORS, rel=0.02)


@pytest.mark.parametrize("units", [(1e-9, 1e9), (1e12, 1e-3)])
def test_the_units_of_the_parameters_change_nothing(units):
    plain = thalweg.least_squares(lambda p: decay(T, *p) - Y, [9, 9])
    scaled = thalweg.least_squares(lambda p: decay(T, *p / units) - Y, np.multiply(9, units))
    assert scaled.x / units == pytest.approx(plain.x)
    assert scaled.stderr / units == pytest.approx(plain.stderr)
    assert abs(scaled.nit - plain.nit) <= 2


@pytest.mark.parametrize("p0", [[0, 0], [1, 1e-30], [1e-20, 1e-20], [1e-12, 1], [1e6, 1]])
def test_starts_that_say_nothing_of_size(p0):
    assert thalweg.curve_fit(decay, T, Y, p0).x == pytest.approx(BEST)


@pytest.mark.parametrize("noise", [1e-8, 1e-6, 1e-4])
def test_a_simulator_that_jitters(noise):
    rng = np.random.default_rng(0)
    result = thalweg.curve_fit(lambda *a: decay(*a) * rng.normal(1, noise, T.size), T, Y, [1, 1])
    assert (abs(result.x - BEST) < 0.1 * ERRORS).all()
    assert result.stderr == pytest.approx(ERRORS, rel=0.03)


@pytest.mark.parametrize(("factor", "cause"), [(-1, "no minimum"), (np.nan, "No variable has")])
def test_a_wrong_jacobian_is_no_success(factor, cause):
    result = thalweg.curve_fit(decay, T, Y, [1, 1], jacobian=lambda *a: factor * decay_slopes(*a))
    assert not result.success
    assert cause in result.message
    assert result.stderr is None


def test_a_minimum_where_the_slope_vanishes_is_a_success():
    assert thalweg.least_squares(lambda x: x**2 + 1, [2, 3]).success


@pytest.mark.parametrize("start", [0, 9])
def test_a_whole_numbered_parameter(start):
    bounds = {"a": thalweg.Integer(0, 9), "k": (0, 5)}
    result = thalweg.curve_fit(decay, T, decay(T, 3, 1.3), {"a": start, "k": 1}, bounds=bounds)
    assert result.x == pytest.approx({"a": 3, "k": 1.3})
    assert result.nfev < 200


def test_very_many_parameters_need_no_square_matrix():
    A = np.random.default_rng(0).normal(size=(5, 50_000))
    result = thalweg.least_squares(lambda x: A @ x - 1, np.zeros(50_000), jacobian=lambda x: A)
    assert result.fun < 1e-20
    assert "over 5,000 variables" in result.message


def test_a_peak_on_a_clock_of_seconds():
    def peak(t, height, centre, width):
        return height * np.exp(-(((t - centre) / width) ** 2))

    t = np.linspace(-9000, 9000, 60)
    y = peak(t, 3, 500, 3600) + 0.05 * np.random.default_rng(0).normal(size=t.size)
    near = thalweg.curve_fit(peak, t, y, [1, 100, 2000])
    far = thalweg.curve_fit(peak, t + 1.7e9, y, [1, 100 + 1.7e9, 2000])
    assert far.x - [0, 1.7e9, 0] == pytest.approx(near.x, rel=1e-5)
    assert far.stderr == pytest.approx(near.stderr, rel=1e-4)


def test_a_journal_resumes_a_fit_under_a_larger_budget(tmp_path):
    def fit(budget):
        return thalweg.curve_fit(decay, T, Y, [30, 9], budget=budget, journal=tmp_path / "fit")

    assert fit(30).stop == "budget"
    assert fit(500).stderr == pytest.approx(ERRORS, rel=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": np.where(np.arange(30) == 7, np.nan, Y)}, r"y\[7\] is missing"),
        ({"y": np.ma.masked_less(Y, 3)}, r"y\[0\] is missing"),
        ({"y": Y[:, None]}, r"shaped like y, \(30, 1\)"),
        ({"y": Y + 1j}, "y must be real numbers"),
        ({"y": []}, "y is empty"),
        ({"x": [np.inf] * 30}, r"x\[0\] is missing"),
        ({"sigma": 0}, "sigma must be positive"),
        ({"sigma": [1, 2]}, r"has shape \(2,\)"),
        ({"sigma": -np.eye(30)}, "positive definite"),
        ({"diff_step": [0.1] * 3}, "diff_step must be"),
        ({"jacobian": lambda *a: decay_slopes(*a).T}, r"must return shape \(30, 2\)"),
        ({"bounds": ([0, 2], [1, 9]), "p0": [1, 3]}, "could be two"),
        ({"model": "decay"}, "must be a function"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(thalweg.InputError, match=message):
        thalweg.curve_fit(**{"model": decay, "x": T, "y": Y, "p0": [1, 1], **changes})


def test_scipys_lows_and_highs_may_be_a_list():
    result = thalweg.least_squares(lambda p: p - 5, [0, 0, 0], bounds=[[0, 0, 0], [1, 2, 9]])
    assert result.x == pytest.approx([1, 2, 5])

import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_iris, make_friedman1
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import check_estimator

import thalweg
from thalweg_neural import NetworkClassifier, NetworkRegressor
from thalweg_neural.datasets.dataset import Dataset
from thalweg_neural.training.trainer import LARGE_ROWS, Recipe, train_ensemble, train_linear


@pytest.mark.parametrize("estimator", [NetworkClassifier, NetworkRegressor])
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("algorithm", ["trainscg", "ga:size=20+lm", thalweg.algorithm("rprop")])
def test_any_algorithm_trains(algorithm):
    X, y = load_iris(return_X_y=True)
    model = NetworkClassifier(algorithm, hidden=4, budget=2000, random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.9
    assert thalweg.algorithm_name(thalweg.algorithm(algorithm)) in model.trainer_


def test_units_do_not_matter():
    X, y = make_friedman1(300, 5, noise=0.5, random_state=0)
    errors = []
    for inputs, targets in [(X, y), (1e6 * X, y + 1e4)]:
        model = NetworkRegressor(random_state=0).fit(inputs[:200], targets[:200])
        errors.append(np.std(model.predict(inputs[200:]) - targets[200:]))
    assert errors[0] < 1.2
    assert errors[1] == pytest.approx(errors[0], rel=0.1)


def test_gaps_and_wild_cells_spoil_nothing_and_the_callers_array_is_kept():
    X, y = make_friedman1(400, 5, noise=0.5, random_state=0)
    X[:5, 3], X[5, 0] = np.nan, 1e12
    before = X.copy()
    assert NetworkRegressor(random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9
    np.testing.assert_array_equal(X, before)


def test_pure_noise_is_not_learned():
    rng, confidences = np.random.default_rng(0), []
    # One draw in several holds a chance pattern that the folds confirm, so take the median.
    for _ in range(5):
        X, y = rng.standard_normal((600, 5)), rng.integers(2, size=600)
        model = NetworkClassifier(random_state=0).fit(X[:300], y[:300])
        confidences.append(np.abs(model.predict_proba(X[300:]) - 0.5).mean())
    assert np.median(confidences) < 0.08


def test_a_large_table_is_handed_to_mini_batches():
    X, y = make_friedman1(LARGE_ROWS + 500, 5, noise=1, random_state=0)
    model = NetworkRegressor(random_state=0).fit(X[500:], y[500:])
    assert "adam" in model.trainer_
    assert np.std(model.predict(X[:500]) - y[:500]) < 1.2


def test_a_large_table_with_little_to_learn_is_not_trained_for_long():
    X, batches = np.random.default_rng(0).standard_normal((LARGE_ROWS, 3)), []
    train_ensemble(Dataset(X[:, 1:], X[:, :1]), Recipe(members=1), 0, batches.append)
    assert len(batches) < 1000  # of 1,400 in the whole budget
    assert sum(batches) == pytest.approx(1)


def test_a_few_held_out_rows_seldom_overrule_the_even_blend():
    even = 0
    for seed in range(10):
        X, y = make_friedman1(25, 5, noise=3, random_state=seed)
        even += NetworkRegressor(random_state=seed).fit(X, y).ensemble_.shares == (0.25,) * 4
    assert even >= 5


def test_more_inputs_than_rows():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    X = rng.standard_normal((80, 500)) + y[:, None] * (np.arange(500) < 100)
    assert NetworkClassifier(random_state=0).fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9


def test_the_linear_baselines_are_ridge_and_logistic_regression():
    X, y = load_iris(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    ridge = train_linear(Dataset(X[:, 1:], X[:, :1]), seed=0).answers(X[:, 1:])[:, 0]
    np.testing.assert_allclose(ridge, Ridge().fit(X[:, 1:], X[:, 0]).predict(X[:, 1:]), atol=1e-3)
    logistic = train_linear(Dataset(X, y, (0, 1, 2)), seed=0).answers(X)
    assert np.abs(logistic - LogisticRegression().fit(X, y).predict_proba(X)).mean() < 0.02


def test_the_global_random_state_is_left_alone():
    before = np.random.get_state()  # noqa: NPY002
    NetworkClassifier().fit(*load_iris(return_X_y=True))
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"options": {"hiden": 3}}, 'Did you mean "hidden"'),
        ({"members": 0}, "members must be"),
        ({"outliers": "drop"}, "tame or keep"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        NetworkRegressor(**settings).fit(*load_iris(return_X_y=True))


def test_without_scikit_learn_the_error_says_what_to_install():
    script = (
        "import sys; sys.modules['sklearn'] = None; from thalweg_neural import NetworkRegressor"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'thalweg[sklearn]'" in done.stderr

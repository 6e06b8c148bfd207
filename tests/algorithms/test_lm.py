import numpy as np
import pytest
from scipy.optimize import lsq_linear

import thalweg
import thalweg_neural
from thalweg_algorithms._shared.damping import FLOOR, Marquardt, Nielsen, Norgaard

FAMILY = ["lm", "lm:damping=marquardt", "lm:damping=norgaard", "joint-lm", "trainlm"]


@pytest.mark.parametrize(
    ("rule", "events", "expected"),
    [
        (Marquardt(1, 10), [0.01, None, None, 1], [0.1, 1, 10, 1]),
        (Norgaard(1, 2), [0.76, 0.75, 0.26, 0.25, None], [0.5, 0.5, 0.5, 1, 2]),
        (Nielsen(3, 3), [1, 0.5, 0.25, None, None, 1e200, None], [1, 1, 1.125, 2.25, 9, 3, 6]),
        (Marquardt(FLOOR, 10), [1], [FLOOR]),
    ],
)
def test_damping_rules(rule, events, expected):
    for ratio, value in zip(events, expected, strict=True):
        rule.rejected() if ratio is None else rule.accepted(ratio)
        assert rule.value == pytest.approx(value, abs=0)


class Line:
    """A network with no hidden layer on a little noisy data."""

    def __init__(self):
        rng = np.random.default_rng(0)
        self.X = np.column_stack([rng.normal(size=(30, 8)), np.ones(30)])
        self.y = self.X[:, 0] + rng.normal(size=30)
        self.problem = thalweg_neural.problem(
            self.X[:, :-1], self.y, hidden=0, scaling="none", test=0, validation=0
        )

    def path(self, algorithm, steps):
        points = {}

        def keep(progress):
            points.setdefault(progress.nit, progress.x)
            return progress.nit >= steps

        thalweg.minimize(self.problem, x0=np.zeros(9), algorithm=algorithm, callback=keep)
        return [points[step + 1] for step in range(steps)]

    def step(self, w, mu):
        return np.linalg.solve(self.X.T @ self.X + mu * np.eye(9), self.X.T @ (self.y - self.X @ w))


def test_marquardt_steps_follow_the_equation():
    line, w = Line(), np.zeros(9)
    for mu, found in zip([30, 3, 0.3], line.path("lm:damping=marquardt,mu=30", 3), strict=True):
        w = w + line.step(w, mu)
        assert found == pytest.approx(w)


def test_joint_steps_add_a_growing_share_of_the_last_and_reset_it():
    line, w, last = Line(), np.zeros(9), 0
    path = line.path("joint-lm:mu=800,momentum=0.1,growth=2,ceiling=0.5", 4)
    for mu, alpha, found in zip([800, 400, 200, 100], [0.1, 0.2, 0.4, 0.1], path, strict=True):
        last = line.step(w, mu) + alpha * last
        w = w + last
        assert found == pytest.approx(w)


def test_bayes_finds_the_ridge_solution_of_greatest_evidence():
    line = Line()
    X, y = line.X, line.y

    def log_evidence(decay):
        covariance = np.eye(30) + X @ X.T / decay
        return -np.linalg.slogdet(covariance)[1] - 30 * np.log(y @ np.linalg.solve(covariance, y))

    decay = max(np.geomspace(0.1, 100, 2000), key=log_evidence)
    result = thalweg.minimize(line.problem, algorithm="bayes-lm:tolerance=1e-10", seed=0)
    assert result.stop == "converged"
    assert result.model.weights == pytest.approx(line.step(np.zeros(9), decay), abs=1e-3)


def test_matlabs_names_have_matlabs_defaults():
    documented = {
        "trainlm": {"mu": 0.001, "damping": "marquardt"},
        "trainbr": {"mu": 0.005, "damping": "marquardt"},
        "trainscg": {"sigma": 5e-5, "damping": 5e-7},
        "trainrp": {"step": 0.07, "largest": 50, "grow": 1.2, "shrink": 0.5},
        "traingdx": {"rate": 0.01, "momentum": 0.9, "grow": 1.05, "shrink": 0.7, "slack": 0.04},
    }
    for name, options in documented.items():
        assert {key: getattr(thalweg.algorithm(name), key) for key in options} == options


def test_bayes_generalises_where_plain_lm_overfits():
    rng = np.random.default_rng(1)
    X = rng.uniform(-3, 3, (340, 1))
    y = np.sin(X[:, 0]) + 0.2 * rng.normal(size=340)
    problem = thalweg_neural.problem(X, y, hidden=15, test=300, validation=0)
    plain, bayes = (
        thalweg.minimize(problem, algorithm=name, budget=4000, seed=0).metrics["test_rmse"]
        for name in ("lm", "trainbr")
    )
    assert bayes < 0.26
    assert plain > 1.3 * bayes


@pytest.mark.parametrize("algorithm", FAMILY)
def test_bounded_linear_fits_match_an_active_set_solver(algorithm):
    rng = np.random.default_rng(0)
    for _ in range(12):
        A = rng.normal(size=(12, 6)) + 2 * rng.normal(size=(12, 1))
        b = 5 * rng.normal(size=12)
        result = thalweg.least_squares(
            lambda x, A=A, b=b: A @ x - b, bounds=[(-0.5, 1)] * 6, algorithm=algorithm, seed=0
        )
        assert result.x == pytest.approx(lsq_linear(A, b, (-0.5, 1), "bvls").x, abs=1e-6)
        assert result.stop == "converged"


@pytest.mark.parametrize("algorithm", [*FAMILY, "bayes-lm"])
@pytest.mark.parametrize(
    ("residuals", "x0"),
    [
        (lambda x: [x[0] + x[1] - 1] * 2, [3, 4]),
        (lambda x: [10 * (x[1] - x[0] ** 2), 1 - x[0], 0, 0, 0, 0], [0.5, 1]),
        (lambda x: [x[0] - 2 if x[0] > 1 else np.nan] * 3, [0.9]),
    ],
    ids=["singular", "valley", "failing start"],
)
def test_awkward_fits_converge(algorithm, residuals, x0):
    result = thalweg.least_squares(residuals, x0, algorithm=algorithm, seed=0)
    assert result.fun < 1e-16
    assert result.stop == "converged"


def test_acceleration_shortens_a_curved_valley():
    def valley(x):
        return [1000 * (x[1] - x[0] ** 2), 1 - x[0]]

    plain, bent = (
        thalweg.least_squares(valley, [-1.2, 1], algorithm=f"lm:geodesic={on}") for on in (0, 1)
    )
    assert bent.x == pytest.approx([1, 1])
    assert bent.nfev < plain.nfev / 2

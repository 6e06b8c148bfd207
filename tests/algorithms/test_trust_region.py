"""The trust-region method, and its model and step against their definitions."""

import math

import attrs
import numpy as np
import pytest
from scipy import optimize

import thalweg
from support.landscapes import bowl, tilted_ellipsoid
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms.trust_region.descent import Descent
from thalweg_algorithms.trust_region.model import Model
from thalweg_algorithms.trust_region.step import in_ball

ONE = np.ones(1)


def solve(f, bounds=None, **options):
    return thalweg.minimize(f, bounds, algorithm="trust-region", seed=0, **options)


def quadratic_terms(offsets):
    rows, columns = np.triu_indices(offsets.shape[1])
    return np.column_stack([np.ones(len(offsets)), offsets, offsets[:, rows] * offsets[:, columns]])


def test_with_few_points_the_model_has_the_least_hessian_that_interpolates():
    rng = np.random.default_rng(0)
    offsets, values = rng.normal(size=(7, 3)), rng.normal(size=7)
    model = Model(offsets, values[:, None], 0, np.zeros(7))
    squares = np.einsum("ni,nj->nij", offsets, offsets).reshape(7, 9) / 2
    contrasts = np.linalg.svd(quadratic_terms(offsets)[:, :4])[0][:, 4:].T  # Blind to planes.
    least = np.linalg.pinv(contrasts @ squares) @ contrasts @ values
    assert model.hessian(np.zeros(3), ONE).ravel() == pytest.approx(least, abs=1e-6)


def test_with_many_noisy_points_the_model_is_the_weighted_least_squares_quadratic():
    rng = np.random.default_rng(1)
    offsets, noise = rng.normal(size=(40, 2)), rng.uniform(1e-6, 1e-5, 40)
    values = offsets[:, 0] * offsets[:, 1] + rng.normal(size=40)
    model = Model(offsets, values[:, None], 0, noise)
    weights = noise**-0.5
    fit = np.linalg.lstsq(quadratic_terms(offsets) * weights[:, None], values * weights)[0]
    assert [*model.level, *model.slopes[:, 0]] == pytest.approx(fit[:3], abs=1e-4)


def test_the_models_derivatives_are_those_of_its_values():
    rng = np.random.default_rng(2)
    offsets, u = rng.normal(size=(15, 3)), rng.normal(size=3) / 2
    values = (offsets**2).sum(axis=1) + rng.normal(size=15) / 10
    model = Model(offsets, values[:, None], 0.1, np.zeros(15))
    assert model.jacobian(u)[0] == pytest.approx(optimize.approx_fprime(u, model).ravel(), abs=1e-5)
    slopes = optimize.approx_fprime(u, lambda u: model.jacobian(u)[0])
    assert model.hessian(u, ONE) == pytest.approx(slopes, abs=1e-5)


def test_the_metric_gradient_is_that_of_the_likelihood():
    rng = np.random.default_rng(3)
    offsets, values = rng.normal(size=(12, 2)), rng.normal(size=(12, 1))

    def fit(change):
        stretched = offsets * np.sqrt([1 + change, 1 - change])
        return Model(stretched, values, 0.3, np.full(12, 1e-3))

    slope = (fit(-1e-5).deviance([True]) - fit(1e-5).deviance([True])) / 4e-5
    gradient = fit(0).metric_gradient() * 9 / 2  # It is given for each point and direction.
    assert gradient[0, 0] - gradient[1, 1] == pytest.approx(slope, rel=0.2)


@pytest.mark.parametrize("curvatures", [[5, 9], [0.1, 0.2], [-2, 3], [0, 0]])
def test_the_step_is_the_lowest_point_of_a_quadratic_in_the_ball(curvatures):
    gradient, hessian = np.array([1.0, -2]), np.diag(curvatures).astype(float)
    angles, radii = np.meshgrid(np.linspace(0, 2 * math.pi, 300), np.linspace(0, 1, 100))
    grid = np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=-1)
    step = in_ball(gradient, hessian, 1)
    assert math.hypot(*step) <= 1.01
    assert (
        step @ (gradient + hessian @ step / 2) <= (grid @ gradient + grid**2 @ curvatures / 2).min()
    )


def test_a_quadratic_takes_little_more_than_its_number_of_terms():
    assert solve(tilted_ellipsoid, [(-5, 5)] * 4, goal=1e-8, budget=40).success


def test_a_curved_valley_is_followed_to_convergence():
    result = solve(optimize.rosen, x0=[-1.2, 1])
    assert (result.stop, result.nfev < 120) == ("converged", True)
    assert result.x == pytest.approx(1, abs=1e-5)


def test_walls_are_met_exactly():
    result = solve(lambda x: bowl(x - [2, 0, -2]) + x[0] * x[1] / 5, [(-1, 1)] * 3)
    assert result.x[[0, 2]].tolist() == [1, -1]
    assert result.x[1] == pytest.approx(0.2)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_hock_and_schittkowskis_71st_problem_in_any_units(unit):
    constraints = [
        {"type": "ineq", "fun": lambda x: unit * (x.prod() - 25)},
        {"type": "eq", "fun": lambda x: (x @ x - 40) / unit},
    ]
    result = solve(
        lambda x: x[0] * x[3] * x[:3].sum() + x[2],
        [(1, 5)] * 4,
        x0=[1, 5, 5, 1],
        constraints=constraints,
        budget=60,
    )
    assert (result.success, result.fun) == (True, pytest.approx(17.0140173, abs=1e-5))


def test_redundant_equalities_do_no_harm():
    twice = {"type": "eq", "fun": lambda x: [x.sum() - 3, 2 * x.sum() - 6]}
    result = solve(lambda x: x @ x, x0=[4, 0, 1], constraints=twice, budget=50)
    assert result.x == pytest.approx(1, abs=1e-5)


@attrs.frozen
class Script:
    steps: object

    def search(self, task, x0):
        self.steps(task, Archive(task))
        yield


def test_earlier_points_take_the_place_of_the_opening():
    def steps(task, archive):
        archive.evaluate(0.4 + 0.2 * task.rng.random((12, 2)))
        descent = Descent(archive, archive.points[archive.values.argmin()])
        archive.evaluate(descent.propose(1))

    assert thalweg.minimize(bowl, [(0, 1)] * 2, algorithm=Script(steps), seed=0).fun < 1e-10


def test_proposals_keep_clear_of_pending_points_and_results_may_come_in_any_order():
    def steps(task, archive):
        archive.evaluate(np.array([[-1.2, 1]]))
        descent = Descent(archive, archive.points[0])
        for _ in range(200):
            while len(archive.pending) < 3 and len(point := descent.propose(1)):
                assert not (archive.pending == point).all(axis=1).any()
                archive.pending = np.vstack([archive.pending, point])
            done = archive.pending[task.rng.integers(len(archive.pending))][None]
            descent.observe(done, archive.evaluate(done))

    assert thalweg.minimize(
        optimize.rosen, x0=[0, 0], algorithm=Script(steps), goal=1e-6, seed=0
    ).success

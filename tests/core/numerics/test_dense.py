import numpy as np
import pytest

from thalweg.numerics.dense import DenseModels


def model_of(jacobian, residuals, evaluate=None, reach=np.inf):
    size = jacobian.shape[1]
    box = np.full(size, reach)
    return DenseModels(size).linearize(np.zeros(size), residuals, jacobian, evaluate, -box, box)


@pytest.mark.parametrize("shape", [(9, 4), (4, 4), (3, 6), (1, 1)])
@pytest.mark.parametrize("hold", [False, True])
def test_the_model_agrees_with_the_normal_equations(shape, hold):
    rng = np.random.default_rng(0)
    J, r = rng.normal(size=shape) * 10.0 ** np.arange(shape[1]), rng.normal(size=shape[0])
    other = rng.normal(size=shape[1])
    free = np.arange(shape[1]) >= hold
    model = model_of(J, r).hold(~free) if hold else model_of(J, r)
    gram = (J.T @ J)[np.ix_(free, free)]
    damped = gram + 0.3 * np.diag(model.scaling[free] ** 2)

    assert model.value == pytest.approx(r @ r)
    assert model.gradient == pytest.approx(2 * J.T @ r)
    for step, gradient in [(model.solve(0.3), model.gradient), (model.solve(0.3, other), other)]:
        assert damped @ step[free] == pytest.approx(-gradient[free] / 2)
        assert step[~free] == pytest.approx(0, abs=0)
        assert model.decrease(step) == pytest.approx(r @ r - np.sum((r + J @ step) ** 2))
        assert model.norm(step) == pytest.approx(np.linalg.norm(model.scaling * step))
    assert model.effective_parameters(0.3) == pytest.approx(np.trace(np.linalg.solve(damped, gram)))


def test_it_solves_what_the_normal_equations_cannot():
    J = np.vander(np.linspace(1, 2, 30), 9)
    assert np.linalg.cond(J.T @ J) > 1e16
    assert model_of(J, -J.sum(axis=1)).solve(0.0) == pytest.approx(np.ones(9), rel=1e-5)


def test_singular_and_broken_columns_get_finite_steps():
    J = np.array([[1.0, 1.0, 0.0, np.nan], [1.0, 1.0, 0.0, 1.0]])
    assert model_of(J, -np.ones(2)).solve(1e-9) == pytest.approx([0.5, 0.5, 0, 0], abs=1e-6)


def test_acceleration_is_exact_for_quadratic_residuals_and_stays_inside():
    def evaluate(points):
        return 1 + 2 * points + 3 * points**2

    model = model_of(np.array([[2.0]]), np.array([1.0]), evaluate, reach=1)
    assert model.acceleration(np.array([0.5]), 0.0) == pytest.approx([-6 * 0.5**2 / 2])
    assert model.acceleration(np.array([11.0]), 0.0) is None

"""Every fast path, against a plain loop over the weights and finite differences of it."""

import attrs
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from thalweg_neural.networks import gram, objective, population
from thalweg_neural.networks.activations import ACTIVATIONS, tanh_by_exp
from thalweg_neural.networks.linearization import ResidualSpace
from thalweg_neural.networks.losses import LOSSES
from thalweg_neural.networks.objective import Objective
from thalweg_neural.networks.perceptron import Perceptron
from thalweg_neural.networks.radial import RadialBasis
from thalweg_neural.networks.routes import best_route, routes

PLAIN = {
    "tanh": np.tanh,
    "logistic": lambda z: 1 / (1 + np.exp(-z)),
    "softsign": lambda z: z / (1 + abs(z)),
    "relu": lambda z: np.maximum(z, 0),
    "linear": lambda z: z,
}
examples = settings(max_examples=12, derandomize=True, deadline=None, database=None)
every_kind = pytest.mark.parametrize(
    ("hidden", "output"),
    [(hidden, output) for hidden in [*ACTIVATIONS, "rbf"] for output in LOSSES],
)


class Case:
    def __init__(self, hidden, output, sizes, rows, decay=0.0, seed=0):
        if hidden == "rbf":
            sizes = (sizes[0], sizes[1], sizes[-1])
        if output == "softmax":
            sizes = (*sizes[:-1], sizes[-1] + 1)
        self.hidden, self.output, self.decay = hidden, output, decay
        self.shape = (
            RadialBasis(sizes) if hidden == "rbf" else Perceptron(sizes, ACTIVATIONS[hidden])
        )
        self.rng = rng = np.random.default_rng(seed)
        self.X = rng.normal(size=(rows, sizes[0]))
        self.Y = np.eye(sizes[-1])[rng.integers(sizes[-1], size=rows)]
        self.x = rng.normal(scale=0.7, size=self.shape.size)
        columns = self.shape.columns(self.X)
        self.objective = Objective(self.shape, LOSSES[output], columns, self.Y.T.copy(), decay)
        self.weight = 1 / (2 * rows) if output == "softmax" else 1 / self.Y.size

    def outputs(self, x):
        """Of the output units, before any softmax."""
        signal, sizes = self.X, self.shape.sizes
        for depth, units in enumerate(sizes[1:], 1):
            layer, x = np.split(x, [units * (signal.shape[1] + 1)])
            W, b = np.hsplit(layer.reshape(units, -1), [-1])
            if depth == len(sizes) - 1:
                return PLAIN.get(self.output, PLAIN["linear"])(signal @ W.T + b.T)
            if self.hidden == "rbf":
                signal = np.exp(-((signal[:, None] - W) ** 2).mean(axis=2) / np.exp(b.T))
            else:
                signal = PLAIN[self.hidden](signal @ W.T + b.T)
        raise AssertionError

    def value(self, x):
        z = self.outputs(x)
        if self.output == "softmax":
            total = -2 * (self.Y * (z - np.log(np.exp(z).sum(axis=1, keepdims=True)))).sum()
        else:
            total = ((z - self.Y) ** 2).sum()
        return self.weight * (total + self.decay * x @ x)

    def slopes(self, f):
        steps = 1e-7 * np.eye(len(self.x))
        return np.stack([(f(self.x + h) - f(self.x - h)) / 2e-7 for h in steps], axis=-1)

    def gauss_newton(self):
        J, z = self.slopes(self.outputs), self.outputs(self.x)
        if self.output != "softmax":
            return np.einsum("nki,nkj->ij", J, J)
        p = np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)
        mean = np.einsum("nk,nki->ni", p, J)
        return np.einsum("nk,nki,nkj->ij", p, J, J) - mean.T @ mean


drawn = given(
    sizes=st.lists(st.integers(1, 4), min_size=2, max_size=5).map(tuple),
    rows=st.integers(1, 12),
    decay=st.sampled_from([0.0, 0.3]),
    seed=st.integers(0, 1000),
)


def check_first_order(case):
    value, gradient = case.objective.gradient(case.x)
    assert value == pytest.approx(case.value(case.x), rel=1e-10)
    assert case.objective.value(case.x) == pytest.approx(value, rel=1e-12)
    np.testing.assert_allclose(gradient, case.slopes(case.value), atol=1e-6)
    for members in (1, 7):
        X = case.rng.normal(scale=0.7, size=(members, case.shape.size))
        expected = [case.value(x) for x in X]
        np.testing.assert_allclose(case.objective.values(X), expected, rtol=1e-4, atol=1e-6)


def check_every_route(case):
    H, identity = case.gauss_newton(), np.eye(case.shape.size)
    gradient, other, step = case.slopes(case.value), *case.rng.normal(size=(2, len(H)))
    damped = H + (0.2 + case.decay) * identity
    for route in routes(case.shape, case.objective.loss, len(case.X)):
        model = route.linearizer(case.objective)(case.x)
        assert model.value == pytest.approx(case.value(case.x), rel=1e-10)
        assert model.weight == case.weight
        for given_gradient, slope in ((None, gradient), (other, other)):
            expected = np.linalg.solve(damped, -slope / (2 * case.weight))
            found = model.solve(0.2, given_gradient)
            np.testing.assert_allclose(found, expected, atol=1e-5 * (1 + abs(expected).max()))
        predicted = -gradient @ step - case.weight * step @ (H + case.decay * identity) @ step
        assert model.decrease(step) == pytest.approx(predicted, rel=1e-5, abs=1e-5)
        effective = np.trace(np.linalg.solve(damped, H))
        assert model.effective_parameters(0.2) == pytest.approx(effective, abs=1e-4)


@every_kind
@examples
@drawn
def test_losses_and_gradients_match_the_plain_network(hidden, output, sizes, rows, decay, seed):
    check_first_order(Case(hidden, output, sizes, rows, decay, seed))


@every_kind
@examples
@drawn
def test_every_linearisation_matches_finite_differences(hidden, output, sizes, rows, decay, seed):
    case = Case(hidden, output, sizes, rows, decay, seed)
    assume(case.value(case.x) < 1e3)  # Or rounding swamps the differences.
    check_every_route(case)


@pytest.mark.parametrize("output", LOSSES)
@pytest.mark.parametrize(
    ("hidden", "sizes"),
    [("tanh", (12, 3, 2)), ("softsign", (2, 6, 3)), ("tanh", (3, 4, 2, 2)), ("rbf", (3, 4, 2))],
)
@pytest.mark.parametrize("kept_bytes", [0, 2**20])
def test_blocks_of_rows_add_up(monkeypatch, hidden, sizes, output, kept_bytes):
    monkeypatch.setattr(objective, "BLOCK_BYTES", 1)
    monkeypatch.setattr(population, "TILE_BYTES", 8000)
    monkeypatch.setattr(gram, "BLOCK_BYTES", 1)
    monkeypatch.setattr(gram, "MOST_KEPT_BYTES", kept_bytes)
    case = Case(hidden, output, sizes, rows=301, decay=0.1)
    check_first_order(case)
    check_every_route(case)


@pytest.mark.parametrize("output", LOSSES)
def test_equal_mini_batches_average_to_the_whole(output):
    case = Case("tanh", output, (3, 4, 2), rows=30, decay=0.5)
    parts = [
        case.objective.gradient(case.x, rows) for rows in case.rng.permutation(30).reshape(3, 10)
    ]
    value, gradient = case.objective.gradient(case.x)
    assert parts[0][0] != pytest.approx(value)
    assert np.mean([part[0] for part in parts]) == pytest.approx(value)
    np.testing.assert_allclose(np.mean([part[1] for part in parts], axis=0), gradient)


def test_changing_a_point_in_place_does_not_bring_back_its_old_pass():
    case = Case("tanh", "linear", (3, 4, 2), rows=9)
    x = case.x.copy()
    case.objective.value(x)
    x += 1
    assert case.objective.value(case.x) == pytest.approx(case.value(case.x))
    assert case.objective.value(x) == pytest.approx(case.value(x))


def test_a_singular_system_without_damping_gives_a_step_downhill():
    case = Case("tanh", "linear", (2, 3, 1), rows=6)
    columns = case.objective.columns.copy()
    columns[1] = columns[0]
    twin_columns = attrs.evolve(case.objective, columns=columns)
    for route in routes(case.shape, twin_columns.loss, 6):
        model = route.linearizer(twin_columns)(case.x)
        assert 0 < model.decrease(model.solve(0.0)) <= model.value * (1 + 1e-6)


def test_an_undamped_step_in_residual_space_fits_the_linear_model_exactly():
    case = Case("tanh", "linear", (20, 10, 2), rows=5)
    model = best_route(case.shape, case.objective.loss, 5).linearizer(case.objective)(case.x)
    assert isinstance(model, ResidualSpace)
    assert model.decrease(model.solve(1e-14)) == pytest.approx(model.value, rel=1e-9)


def test_cross_entropy_stays_finite_where_softmax_saturates():
    case = Case("relu", "softmax", (3, 4, 2), rows=10)
    for route in routes(case.shape, case.objective.loss, 10):
        model = route.linearizer(case.objective)(case.x * 1e3)
        assert 1e3 < model.value < np.inf
        assert np.isfinite(model.solve(1.0)).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tanh_by_exp_is_tanh_over_the_whole_range(dtype):
    sizes = np.geomspace(1e-30, 1e30, 20_001)
    z = np.concatenate([sizes, -sizes, [0, np.inf, -np.inf, np.nan]]).astype(dtype)
    expected = np.tanh(z.astype(np.float64))
    tanh_by_exp(z)
    np.testing.assert_allclose(z, expected, rtol=0, atol=3 * np.finfo(dtype).eps)
    assert z[-4:-1].tolist() == [0, 1, -1]

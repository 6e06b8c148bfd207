import tracemalloc

import numpy as np
import pytest

from thalweg.numerics.differences import Differences


class Probe:
    """A function with its differences, which keeps every batch and refuses points outside."""

    def __init__(self, f, x0, lower=-np.inf, upper=np.inf, **options):
        self.f, self.x0, self.batches = f, np.array(x0, dtype=float), []
        self.lower, self.upper = np.full_like(self.x0, lower), np.full_like(self.x0, upper)
        width = self.upper - self.lower
        scale = np.where(np.isfinite(width), width, np.maximum(np.abs(self.x0), 1))
        self.differences = Differences(self.lower, self.upper, scale, self.x0, **options)

    def evaluate(self, points):
        assert ((self.lower <= points) & (points <= self.upper)).all()
        self.batches.append(points.copy())
        return np.array([np.atleast_1d(self.f(point)) for point in points])

    def jacobian(self, x=None):
        x = self.x0 if x is None else np.array(x, dtype=float)
        self.batches.clear()
        return self.differences.jacobian(self.evaluate, x, np.atleast_1d(self.f(x)))

    @property
    def calls(self):
        return sum(map(len, self.batches))


T = np.linspace(0.1, 3, 40)


def decay(b):
    return b[0] * np.exp(-b[1] * T)


def decay_jacobian(b):
    return np.column_stack([np.exp(-b[1] * T), -b[0] * T * np.exp(-b[1] * T)])


def error(found, exact):
    return (np.abs(found - exact).max(axis=0) / np.abs(exact).max(axis=0)).max()


def test_a_smooth_function_costs_one_batch_and_refining_gains_digits():
    probe = Probe(decay, [2, 0.7])
    assert error(probe.jacobian(), decay_jacobian(probe.x0)) < 1e-7
    assert [len(batch) for batch in probe.batches] == [2]
    assert probe.differences.refine()
    assert error(probe.jacobian(), decay_jacobian(probe.x0)) < 1e-10
    assert [len(batch) for batch in probe.batches] == [4]
    assert not probe.differences.refine()


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_steps_follow_the_size_of_each_variable(unit):
    probe = Probe(lambda b: decay(b / [1, unit]), [2, 0.7 * unit])
    assert error(probe.jacobian() * [1, unit], decay_jacobian([2, 0.7])) < 1e-7


@pytest.mark.parametrize("x", [0.0, 1.0, 1 - 1e-9])
def test_central_differences_keep_their_order_at_a_bound(x):
    probe = Probe(np.exp, [x], 0, 1)
    assert probe.jacobian()[0, 0] == pytest.approx(np.exp(x), rel=1e-6)
    probe.differences.refine()
    assert probe.jacobian()[0, 0] == pytest.approx(np.exp(x), rel=1e-8)


def test_a_narrow_box_far_from_zero_gets_a_narrow_step():
    probe = Probe(lambda x: (x - 1e6) ** 2, [1e6 + 0.5], 1e6, 1e6 + 1)
    assert probe.jacobian()[0, 0] == pytest.approx(1, rel=1e-6)


@pytest.mark.parametrize("refined", [False, True])
@pytest.mark.parametrize("failure", [np.nan, np.inf])
def test_the_other_side_is_taken_when_one_fails(refined, failure):
    probe = Probe(lambda x: failure if x[0] > 1 or x[1] != 2 else 3 * x[0], [1, 2])
    if refined:
        probe.differences.refine()
    assert probe.jacobian()[0] == pytest.approx([3, 0])


def test_a_failed_point_costs_nothing():
    probe = Probe(lambda x: np.inf, [1, 2])
    assert not probe.jacobian().any()
    assert probe.calls == 0


@pytest.mark.parametrize("decimals", [3, 5, 7, 8])
def test_steps_widen_for_outputs_that_are_rounded(decimals):
    probe = Probe(lambda b: decay(b).round(decimals), [2.1, 0.73])
    assert error(probe.jacobian(), decay_jacobian(probe.x0)) < 0.03


@pytest.mark.parametrize("decimals", [3, 5, 7])
def test_steps_widen_for_one_rounded_output(decimals):
    probe = Probe(lambda x: np.sin(x).sum().round(decimals), [0.4, 0.9])
    assert probe.jacobian()[0] == pytest.approx(np.cos(probe.x0), rel=0.05)


def test_a_start_near_zero_does_not_leave_the_step_under_the_rounding():
    assert Probe(np.exp, [1e-14]).jacobian()[0, 0] == pytest.approx(1, rel=0.02)


def test_steps_narrow_for_a_sharp_feature_far_from_zero():
    times = np.linspace(-9000, 9000, 50)
    probe = Probe(lambda b: np.exp(-(((1.7e9 + times - b) / 3600) ** 2)), [1.7e9])
    probe.differences.refine()
    exact = 2 * times / 3600**2 * np.exp(-((times / 3600) ** 2))
    assert error(probe.jacobian(), exact[:, None]) < 1e-5


def test_sparse_outputs_and_unused_variables_are_searched_only_once():
    probe = Probe(lambda x: x[:5] ** 2, np.arange(1, 7))
    probe.jacobian()
    assert probe.jacobian() == pytest.approx(np.diag(2 * probe.x0)[:5])
    assert probe.calls == 5 + 2


def test_a_variable_that_comes_alive_gets_a_fine_step_again():
    probe = Probe(decay, [0, 0.7])
    assert not probe.jacobian()[:, 1].any()
    assert error(probe.jacobian([2, 0.7]), decay_jacobian([2, 0.7])) < 1e-7


def test_the_users_step_is_relative():
    probe = Probe(decay, [2, 0.5], step=1e-3)
    probe.jacobian()
    assert probe.batches[0] - probe.x0 == pytest.approx(np.diag([2e-3, 5e-4]))


@pytest.mark.parametrize("x", [-0.5, 0.2, 1.0, 1.5])
def test_rounded_coordinates_step_by_one(x):
    probe = Probe(lambda x: 5 * x, [x], -0.5, 1.5, integral=np.array([True]))
    probe.differences.refine()
    assert probe.jacobian()[0, 0] == pytest.approx(5)
    assert abs(probe.batches[0][0, 0] - x) == pytest.approx(1)


def test_thousands_of_variables_need_no_square_matrix():
    ones = np.ones(5000)
    differences = Differences(-ones, 2 * ones, ones, ones)
    tracemalloc.start()
    jacobian = differences.jacobian(lambda X: X.sum(axis=1)[:, None], ones, np.array([5000.0]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert jacobian[0] == pytest.approx(ones, rel=1e-3)
    assert peak < 50e6


def test_true_zero_slopes_among_clear_ones_cost_no_wider_steps():
    hinges = Probe(lambda x: np.maximum(x, 0).sum(), [1, -1] * 10, -5, 5)
    assert hinges.jacobian()[0] == pytest.approx([1, 0] * 10)
    assert hinges.calls == 20


def test_a_slope_that_a_tiny_step_hides_among_clear_ones_is_found():
    line = Probe(np.sum, [1e-12, 1, 1, 1, 1], -5, 5)
    assert line.jacobian()[0] == pytest.approx(np.ones(5), rel=0.05)

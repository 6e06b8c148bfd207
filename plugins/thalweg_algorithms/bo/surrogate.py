"""What the evaluations so far say of the objective and the constraints, as a score for a point."""

import math
from statistics import NormalDist

import numpy as np

from thalweg import Indices, Mask, Matrix, Vector
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms._shared.ranking import ranking, violations
from thalweg_algorithms.bo.gaussian_process import GaussianProcess

MOST_POINTS = 200
"""A fit takes time as the cube of its points. Past this it reads the best and the latest."""

MOST_CONSTRAINTS = 6
"""So many get a process each. More share one, of the worst among them."""

BAND = 0.2
"""An equality counts as met where it is as near to zero as at this share of the points."""


class Surrogate:
    """Gaussian processes for the objective and the constraints, fitted to an archive.

    After a fit, `leaders` holds the points from best to worst and `values` their values; under
    noise, or with earlier evaluations, the order is the model's.
    """

    def __init__(self, archive: Archive) -> None:
        self.task, self.archive = archive.task, archive
        self._objective = GaussianProcess(self.task)
        self._constraints: list[GaussianProcess] = []

    def fit(self) -> None:
        archive, objective = self.archive, self._objective
        points, outputs, is_old = self._training_set()
        is_outdated, warped = archive.earlier.is_outdated, _warp(outputs[:, 0])
        objective.fit(points, warped, is_old, is_outdated)
        is_complete = np.isfinite(outputs).all(axis=1)
        limits = _limits(outputs[is_complete, 1:], archive.inequalities)
        self._constraints += [GaussianProcess(self.task) for _ in limits[len(self._constraints) :]]
        self._bands = [band for _, band in limits]
        excess = np.zeros((len(points), len(limits)))
        for at, (column, (low, high)) in enumerate(limits):
            rows = points[is_complete], column, is_old[is_complete]
            self._constraints[at].fit(*rows, is_outdated)
            excess[is_complete, at] = np.maximum(column - high, low - column)
        estimates = objective.fitted if self.task.noisy or is_old.any() else warped
        violation = violations(np.column_stack([estimates, excess]), len(limits))
        violation[~is_complete] = math.inf
        order = np.lexsort((estimates, violation))
        self.leaders, self.values = self.task.snap(points[order]), outputs[order, 0]
        # A point outside the box shows the way, but is nothing to improve on.
        is_rival = archive.is_inside(points) & ((violation == 0) | (not limits))
        self._lowest = float(estimates[is_rival].min(initial=math.inf if limits else warped.max()))

    def assume(self, x: Vector) -> None:
        """Take the predictions at a pending point for its outputs."""
        value = self._objective.assume_mean(x)
        bands = zip(self._constraints, self._bands, strict=False)
        are_met = [low <= process.assume_mean(x) <= high for process, (low, high) in bands]
        if all(are_met):
            self._lowest = min(self._lowest, value)

    def score(self, candidates: Matrix) -> Vector:
        """The logarithm of the expected improvement, times the chance of being feasible."""
        scores = np.zeros(len(candidates))
        if self._lowest < math.inf:
            mean, deviation = self._objective.predict(candidates)
            scores += np.log(deviation) + _look_up(_LOG_GAIN, (self._lowest - mean) / deviation)
        for process, (low, high) in zip(self._constraints, self._bands, strict=False):
            mean, deviation = process.predict(candidates)
            scores += _look_up(_LOG_CHANCE, (high - mean) / deviation)
            if low > -math.inf:
                scores += _look_up(_LOG_CHANCE, (mean - low) / deviation)
        return scores

    def _training_set(self) -> tuple[Matrix, Matrix, Mask]:
        """The run's own evaluations, and earlier ones for as long as those leave room."""
        archive, earlier = self.archive, self.archive.earlier
        points, outputs = archive.points[archive.own], archive.outputs[archive.own]
        own = self._best_and_latest(outputs, MOST_POINTS)
        points, outputs = self.task.snap(points[own]), outputs[own]
        if len(earlier):
            old = self._best_and_latest(earlier.outputs, MOST_POINTS - len(own))
            points = np.vstack([points, earlier.points[old]])
            outputs = np.vstack([outputs, earlier.outputs[old]])
        # With nothing fresh to compare them with, earlier values are taken as they are.
        return points, outputs, (np.arange(len(points)) >= len(own)) & bool(len(own))

    def _best_and_latest(self, outputs: Matrix, count: int) -> Indices:
        if len(outputs) <= count:
            return np.arange(len(outputs))
        order = ranking(outputs, self.archive.inequalities)
        others = np.sort(order[count // 2 :])[::-1]
        return np.sort(np.append(order[: count // 2], others[: count - count // 2]))


def _warp(values: Vector) -> Vector:
    """Standardised values, with failures made the worst and a long upper tail pulled in."""
    valid = values[np.isfinite(values)] / 8  # So that no sum below overflows.
    if len(valid) == 0 or valid.min() == valid.max():
        return np.isinf(values).astype(float)
    heights = np.minimum(values / 8, valid.max()) - valid.min()
    # Once the points crowd around one minimum, its last digits must not drown all the rest.
    low, high = np.quantile(heights[heights > 0], [0.3, 0.9])
    typical = max(low, 0.01 * high)
    warped = np.log(heights + typical) + np.isinf(values)
    return np.asarray((warped - warped.mean()) / (warped.std() or 1))


def _limits(constraints: Matrix, inequalities: int) -> list[tuple[Vector, tuple[float, float]]]:
    """The columns to model, with their tails pulled in, and the band that each must keep to."""
    if not constraints.size:
        return []
    units = np.median(np.abs(constraints), axis=0)
    columns = np.arcsinh(constraints / np.where(units > 0, units, 1) / 2)
    is_equality = np.arange(columns.shape[1]) >= inequalities
    highs = is_equality * np.quantile(np.abs(columns), BAND, axis=0)
    lows = np.where(is_equality, -highs, -math.inf)
    if columns.shape[1] > MOST_CONSTRAINTS:
        return [(np.maximum(columns - highs, lows - columns).max(axis=1), (-math.inf, 0))]
    return [(each, (low, high)) for each, low, high in zip(columns.T, lows, highs, strict=True)]


def _look_up(table: Vector, z: Vector) -> Vector:
    """Interpolate. Below the table both logarithms fall as −z²/2, and only their order matters."""
    return np.asarray(np.interp(z, _Z, table) - (np.minimum(z, _Z[0]) ** 2 - _Z[0] ** 2) / 2)


# A standard normal's chance of lying under z, and its expected improvement on z, as logarithms.
# They are tabulated since NumPy has no error function.
_Z = np.concatenate([np.linspace(-6, 6, 97), np.geomspace(7, 1e7, 40)])
_LOG_CHANCE = np.log([NormalDist().cdf(z) for z in _Z])
_LOG_GAIN = np.log([z * NormalDist().cdf(z) + NormalDist().pdf(z) for z in _Z])

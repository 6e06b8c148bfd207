"""A Gaussian process over real, integer and categorical variables."""

import math
from statistics import NormalDist

import numpy as np

from thalweg import Matrix, Task, Vector

PRIOR_LOG_WEIGHT = 2.5
"""Of an ordered variable, before ln D is taken off: length scales grow as √D."""

PRIOR_LOG_NOISE = {False: -9.0, True: -3.0}
"""Of the noise variance, by whether the task is known to be noisy."""

PRIOR_WIDTHS = 2.0, 3.0
"""The standard deviations of those two normal priors."""

LOG_RANGE = -16, 10
"""Outside it the covariance matrix would be singular or the identity."""

FIRST_STEP, STEPS, LATE_STEPS, LATE = 0.3, 6, 2, 40
"""Rprop's steps in a fit. From `LATE` points on they cost more, and the optimum moves less."""


class GaussianProcess:
    """A Gaussian process with a Matérn 5/2 kernel and a length scale for each variable.

    Two values of a choice are equally far apart whatever their order. `logs` holds the logarithms
    of the inverse squared length scales, then of the noise variance.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.logs = self.prior

    @property
    def prior(self) -> Vector:
        task = self.task
        weights = np.where(task.categorical, 0.0, PRIOR_LOG_WEIGHT) - math.log(task.dimension)
        return np.append(weights, PRIOR_LOG_NOISE[task.noisy])

    def fit(self, points: Matrix, values: Vector) -> None:
        """Take these evaluations, and climb the posterior of `logs` a little further."""
        self.points, self.values, self.lowest = points, values, float(values.min())
        n = len(points)
        gaps = np.abs(points[:, None] - points).reshape(n * n, -1)
        squares = np.where(self.task.categorical, gaps > 0, (gaps / self.task.scale) ** 2)
        steps, last = np.full(len(self.logs), FIRST_STEP), np.zeros(len(self.logs))
        widths = np.repeat(PRIOR_WIDTHS, [self.task.dimension, 1])
        for _ in range(STEPS if n < LATE else LATE_STEPS):
            distances = np.sqrt(5 * squares @ np.exp(self.logs[:-1])).reshape(n, n)
            self._solve(distances)
            misfit = np.outer(self.alpha, self.alpha) / self.variance - self.inverse
            slopes = -5 / 6 * (1 + distances) * np.exp(-distances)
            gradient = np.append((misfit * slopes).ravel() @ squares, np.trace(misfit))
            gradient = gradient * np.exp(self.logs) / 2 - (self.logs - self.prior) / widths**2
            # Rprop, which needs no line search.
            steps *= np.where(gradient * last < 0, 0.5, 1.2)
            self.logs, last = np.clip(self.logs + steps * np.sign(gradient), *LOG_RANGE), gradient
        self._solve(self._distances(points))

    def assume_mean(self, x: Vector) -> None:
        """Take the prediction at `x` for its value, so that the next choice goes elsewhere."""
        predicted = _matern(self._distances(x[None])) @ self.alpha + self.level
        self.points, self.values = np.vstack([self.points, x]), np.append(self.values, predicted)
        self.lowest = min(self.lowest, float(predicted[0]))
        self._solve(self._distances(self.points))

    def log_expected_improvement(self, candidates: Matrix) -> Vector:
        """The logarithm of the expected improvement, nearly; -inf for a point already tried."""
        distances = self._distances(candidates)
        near = _matern(distances)
        unknown = np.maximum(1 - np.einsum("ij,ij->i", near @ self.inverse, near), 1e-12)
        deviation = np.sqrt(self.variance * unknown)
        z = (self.lowest - self.level - near @ self.alpha) / deviation
        gain = np.log(deviation) + np.interp(z, _Z, _LOG_GAIN) + np.minimum(z - _Z[0], 0)
        return np.where((distances.min(axis=1) < 1e-6) & (not self.task.noisy), -np.inf, gain)

    def _distances(self, candidates: Matrix) -> Matrix:
        weights, choices = np.exp(self.logs[:-1]), self.task.categorical
        stretch = np.sqrt(weights) * ~choices / self.task.scale
        a, b = (candidates - self.points[0]) * stretch, (self.points - self.points[0]) * stretch
        squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
        for i in np.flatnonzero(choices):
            squares += weights[i] * (candidates[:, i, None] != self.points[:, i])
        return np.asarray(np.sqrt(5 * np.maximum(squares, 0)))

    def _solve(self, distances: Matrix) -> None:
        self.noise = math.exp(self.logs[-1])
        self.inverse = np.linalg.inv(_matern(distances) + self.noise * np.eye(len(distances)))
        self.level = float((self.inverse @ self.values).sum() / self.inverse.sum())
        self.alpha = self.inverse @ (self.values - self.level)
        self.variance = max(1e-12, float((self.values - self.level) @ self.alpha) / len(distances))


def _matern(distances: Matrix) -> Matrix:
    return np.asarray((1 + distances + distances**2 / 3) * np.exp(-distances))


# The expected improvement of a standard normal over -z, tabulated: NumPy has no error function.
_Z = np.concatenate([np.linspace(-6, 6, 97), np.geomspace(7, 1e7, 40)])
_LOG_GAIN = np.log([z * NormalDist().cdf(z) + NormalDist().pdf(z) for z in _Z])

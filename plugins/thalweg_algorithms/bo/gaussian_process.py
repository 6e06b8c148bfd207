"""A Gaussian process over real, integer and categorical variables."""

import math

import numpy as np

from thalweg import Mask, Matrix, Task, Vector

PRIOR_LOG_WEIGHT = {False: 2.5, True: 1.5}
"""Of an ordered variable, before ln D is taken off: length scales grow as √D. It is by whether the
space has integers or choices, as a learner's settings do, few of which matter much."""

PRIOR_LOG_NOISE = {False: -9.0, True: -3.0}
"""Of the noise variance, by whether values are noisy, as stopped trials' estimates are."""

PRIOR_LOG_DRIFT = {False: -8.0, True: -1.0}
"""Of the variance of the change since earlier evaluations, by whether they are out of date."""

PRIOR_WIDTHS = 2.0, 3.0, 4.0
"""The standard deviations of those three normal priors."""

ROUGH_DRIFT = 0.05
"""The share of that change which is independent from point to point, as rounding is."""

LOG_RANGE = -16, 10
"""Outside it the covariance matrix would be singular or the identity."""

FIRST_STEP, STEPS, LATE_STEPS, LATE = 0.3, 6, 2, 40
"""Rprop's steps in a fit. From `LATE` points on they cost more, and the optimum moves less."""

COLD_STEPS = 15
"""Of a first fit that has many points, and so has not followed them as they came."""


class GaussianProcess:
    """A Gaussian process with a Matérn 5/2 kernel and a length scale for each variable.

    Two values of a choice are equally far apart whatever their order. An old value is that of the
    objective plus a second process, the drift, so it counts for as much as fresh ones bear it out.
    `logs` holds the logarithms of the inverse squared length scales, then of the variances of the
    noise and of the drift.
    """

    def __init__(self, task: Task) -> None:
        self.task, self._choices = task, np.flatnonzero(task.categorical)
        self.logs = self._prior = self._priors(False)
        self._is_cold = True
        self._inverse: Matrix = np.empty((0, 0))  # Of the covariances.
        self._alpha: Vector = np.empty(0)

    def fit(self, points: Matrix, values: Vector, is_old: Mask, is_outdated: bool) -> None:
        """Take these evaluations, and climb the posterior of `logs` a little further."""
        prior, n = self._priors(is_outdated), len(points)
        self.logs, self._prior = self.logs + prior - self._prior, prior
        self.points, self._values = points, values
        self._old = np.outer(is_old, is_old) if is_old.any() else None
        count = STEPS if n < LATE else LATE_STEPS
        count = COLD_STEPS if self._is_cold and n > self.task.dimension + 2 * STEPS else count
        steps, last = np.full(len(self.logs), FIRST_STEP), np.zeros(len(self.logs))
        widths, self._is_cold = np.repeat(PRIOR_WIDTHS, [self.task.dimension, 1, 1]), False
        for _ in range(count):
            gradient = self._likelihood_gradient() - (self.logs - prior) / widths**2
            # Rprop, which needs no line search.
            steps *= np.where(gradient * last < 0, 0.5, 1.2)
            self.logs, last = np.clip(self.logs + steps * np.sign(gradient), *LOG_RANGE), gradient
        self._solve(correlations := _matern(self._distances(points)))
        self.fitted: Vector = self.level + correlations @ self._alpha
        """The estimate at each point that was fitted, free of noise and drift."""

    def predict(self, candidates: Matrix) -> tuple[Vector, Vector]:
        """The mean and the standard deviation at each candidate."""
        near = _matern(self._distances(candidates))
        unknown = np.maximum(1 - np.vecdot(near @ self._inverse, near), 1e-12)
        return self.level + near @ self._alpha, np.sqrt(self._variance * unknown)

    def assume_mean(self, x: Vector) -> float:
        """Take the prediction at `x` for its value, so that the next choice goes elsewhere."""
        near = _matern(self._distances(x[None]))[0]
        predicted, column = self.level + near @ self._alpha, np.append(self._inverse @ near, -1)
        unknown = max(1 - near @ column[:-1], 0) + math.exp(self.logs[-2])
        inverse = np.outer(column, column / unknown)  # The inverse of a bordered matrix.
        inverse[:-1, :-1] += self._inverse
        self.points, self._inverse = np.vstack([self.points, x]), inverse
        self._alpha = np.append(self._alpha, 0)
        return float(predicted)

    def _priors(self, is_outdated: bool) -> Vector:
        task = self.task
        ordered = PRIOR_LOG_WEIGHT[bool(task.integral.any())]
        weights = np.where(task.categorical, 0.0, ordered) - math.log(task.dimension)
        is_noisy = task.noisy or task.stops_early
        return np.append(weights, [PRIOR_LOG_NOISE[is_noisy], PRIOR_LOG_DRIFT[is_outdated]])

    def _likelihood_gradient(self) -> Vector:
        points, distances = self.points, self._distances(self.points)
        decay = np.exp(-distances)
        self._solve(correlations := (1 + distances + distances**2 / 3) * decay)
        misfit = np.outer(self._alpha, self._alpha / self._variance) - self._inverse
        pulls, drift = -5 / 6 * (1 + distances) * decay * misfit, 0.0
        if self._old is not None:
            pulls *= 1 + math.exp(self.logs[-1]) * self._old
            drift = (misfit * _drift(self._old, correlations)).sum()
        # Σ pulls · (a − b)² for each variable, without an array of all the differences.
        a = (points - points[0]) / self.task.scale
        slopes = 2 * (pulls.sum(axis=1) @ a**2 - (a * (pulls @ a)).sum(axis=0))
        for i in self._choices:
            slopes[i] = (pulls * (points[:, i, None] != points[:, i])).sum()
        return np.asarray(np.append(slopes, [np.trace(misfit), drift]) * np.exp(self.logs) / 2)

    def _distances(self, candidates: Matrix) -> Matrix:
        weights = 5 * np.exp(self.logs[:-2])
        stretch = np.sqrt(weights) * ~self.task.categorical / self.task.scale
        a, b = (candidates - self.points[0]) * stretch, (self.points - self.points[0]) * stretch
        squares = np.vecdot(a, a)[:, None] + np.vecdot(b, b) - 2 * a @ b.T
        for i in self._choices:
            squares += weights[i] * (candidates[:, i, None] != self.points[:, i])
        return np.asarray(np.sqrt(np.maximum(squares, 0)))

    def _solve(self, correlations: Matrix) -> None:
        noise, drift = np.exp(self.logs[-2:])
        covariances = correlations + noise * np.eye(len(correlations))
        if self._old is not None:
            covariances += drift * _drift(self._old, correlations)
        self._inverse = inverse = np.linalg.inv(covariances)
        self.level = float((inverse @ self._values).sum() / inverse.sum())
        self._alpha = inverse @ (self._values - self.level)
        self._variance = max(1e-12, float((self._values - self.level) @ self._alpha) / len(inverse))


def _drift(are_old: Mask, correlations: Matrix) -> Matrix:
    """The drift's correlations among old points: an offset, a smooth and a rough part."""
    return np.asarray(are_old * (1 + correlations + ROUGH_DRIFT * np.eye(len(correlations))))


def _matern(distances: Matrix) -> Matrix:
    return np.asarray((1 + distances + distances**2 / 3) * np.exp(-distances))

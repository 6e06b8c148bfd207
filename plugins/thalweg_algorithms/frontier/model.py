"""A Gaussian process of one objective or constraint, on the scale that suits it best."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from thalweg import Mask, Matrix, Vector

PRIOR_LOG_WEIGHT, PRIOR_LOG_NOISE, PRIOR_WIDTHS = 1.0, -12.0, (2.0, 4.0)
"""Normal priors on the logarithms of D / length scale² and of the noise's share of the variance."""

LOG_RANGE = -20, 9
FIRST_STEP, LEAST_STEP, LONGEST_STEP = 0.4, 0.05, 1.0
"""Of Rprop, which climbs the posterior and needs no line search."""

OFFSETS = 0.03, 0.3, 2.0
"""How far under the least value a logarithm's origin is tried, in distances to the median."""

NEAR_ZERO = 1e-5
"""A value under this share of the largest is taken for a zero, which has no logarithm."""


class Scale(NamedTuple):
    """The values themselves if `side` is 0, else the logarithm of their distance from `origin`."""

    side: int = 0
    origin: float = 0.0

    def forth(self, values: Matrix) -> Matrix:
        if not self.side:
            return values
        distances = np.maximum(self.side * (values - self.origin), 1e-300)
        return np.asarray(self.side * np.log(distances))

    def back(self, values: Matrix) -> Matrix:
        if not self.side:
            return values
        return np.asarray(self.origin + self.side * np.exp(np.minimum(self.side * values, 300)))


class Model:
    """A Matérn 5/2 kernel with a length scale for each variable, over points in the unit box.

    A stress or a deflection often spans decades, and is smooth only in its logarithm. So the scale
    is chosen with the rest, by likelihood. Values are in `unit`s, so theirs does not matter.
    """

    def __init__(self, categorical: Mask) -> None:
        self._categorical, count = categorical, len(categorical)
        self._prior = np.append(np.full(count, PRIOR_LOG_WEIGHT - math.log(count)), PRIOR_LOG_NOISE)
        self._widths = np.repeat(PRIOR_WIDTHS, [count, 1])
        self._logs = self._prior.copy()
        self._steps, self._last = np.full(count + 1, FIRST_STEP), np.zeros(count + 1)

    def tune(self, points: Matrix, values: Vector, steps: int) -> None:
        """Climb the posterior of the length scales and the noise a little further."""
        for _ in range(steps):
            distances = self.fit(points, values)
            misfit = np.outer(self._alpha, self._alpha) / self._variance - self._root.T @ self._root
            pulls = misfit * (1 + distances) * np.exp(-distances) * (-5 / 6)
            # Σ pulls·(a − b)² over pairs, without a table of all the differences.
            gradient = 2 * (pulls.sum(axis=1) @ points**2 - (points * (pulls @ points)).sum(axis=0))
            for i in np.flatnonzero(self._categorical):
                gradient[i] = pulls.sum(where=points[:, i, None] != points[:, i])
            gradient = np.append(gradient, np.trace(misfit)) * np.exp(self._logs) / 2
            gradient -= (self._logs - self._prior) / self._widths**2
            self._steps *= np.where(gradient * self._last < 0, 0.5, 1.2)
            self._steps = self._steps.clip(LEAST_STEP, LONGEST_STEP)
            self._logs = (self._logs + self._steps * np.sign(gradient)).clip(*LOG_RANGE)
            self._last = gradient

    def fit(self, points: Matrix, values: Vector) -> Matrix:
        """Take these evaluations, and return their distances from each other."""
        self._points, count = points, len(points)
        kernel = _matern(distances := self._distances(points))
        while True:
            noisy = kernel + math.exp(self._logs[-1]) * np.eye(count)
            factor, has_failed = lapack.dpotrf(noisy, lower=1)
            if not has_failed:
                break
            self._logs[-1] += 2
        self._root = lapack.dtrtri(factor, lower=1)[0]
        self.unit = float(np.abs(values).max()) or 1.0
        scales = _scales(values := values / self.unit)
        columns = np.column_stack([scale.forth(values) for scale in scales])
        ones, whitened = self._root.sum(axis=1), self._root @ columns
        levels = ones @ whitened / (ones @ ones)
        whitened -= np.outer(ones, levels)
        variances = np.maximum((whitened**2).mean(axis=0), 1e-30)
        # The likelihood of the values themselves, which takes in each scale's Jacobian.
        stretches = columns.mean(axis=0) * [scale.side for scale in scales]
        top = int((np.log(variances) / 2 + stretches).argmin())
        self.scale, self._level, self._variance = scales[top], levels[top], variances[top]
        self._alpha = whitened[:, top] @ self._root
        return distances

    def predict(self, points: Matrix) -> tuple[Vector, Vector]:
        """Return the mean and the standard deviation at each point, on the model's `scale`."""
        near = _matern(self._distances(points))
        explained = near @ self._root.T
        unknown = np.maximum(1 - np.einsum("ij,ij->i", explained, explained), 1e-14)
        return self._level + near @ self._alpha, np.sqrt(self._variance * unknown)

    def _distances(self, points: Matrix) -> Matrix:
        weights = 5 * np.exp(self._logs[:-1])
        stretch = np.sqrt(weights) * ~self._categorical
        a, b = points * stretch, self._points * stretch
        squares = (-2 * a) @ b.T
        squares += (a * a).sum(axis=1)[:, None]
        squares += (b * b).sum(axis=1)
        for i in np.flatnonzero(self._categorical):
            squares += weights[i] * (points[:, i, None] != self._points[:, i])
        return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))


def _scales(values: Vector) -> list[Scale]:
    low, high = values.min(), values.max()
    scales = [Scale(), *[Scale(1)] * int(low > NEAR_ZERO), *[Scale(-1)] * int(high < -NEAR_ZERO)]
    # Of distinct values, since many points may share the least.
    if (spread := np.median(np.unique(values.round(9))) - low) > 1e-9:
        # An origin just under a value that several points share would win for no good reason.
        offsets = OFFSETS if np.count_nonzero(values < low + 1e-9) == 1 else OFFSETS[-1:]
        scales += [Scale(1, low - offset * spread) for offset in offsets]
    return scales


def _matern(distances: Matrix) -> Matrix:
    kernel = distances / 3
    kernel += 1
    kernel *= distances
    kernel += 1
    kernel *= np.exp(-distances)
    return kernel

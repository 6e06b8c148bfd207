"""The hypervolume that each of many points would add to a front, in units of the front's range."""

import bisect

import moocore
import numpy as np

from thalweg import Matrix, Vector

REFERENCE = 1.1
"""Each coordinate of the usual reference point, in units of the front's range."""

RAYS = 1000
"""Directions along which a gain is estimated, with more than three objectives."""


class Gains:
    """Exact for two or three objectives, by boxes that fill the space that is not dominated.

    With more there are too many boxes. The volume is then a mean over rays from the reference
    point, each as long as it stays dominated (Deng and Zhang, 2019), up to a constant factor.
    """

    def __init__(self, front: Matrix, reference: float, rng: np.random.Generator) -> None:
        self._reference, count = reference, front.shape[1]
        front = front[(front < reference).all(axis=1)]
        self._rays = None
        if count > 3:
            rays = np.abs(rng.standard_normal((count, RAYS))) + 1e-9
            self._rays = np.linalg.norm(rays, axis=0) / rays
            self._reached = self._volumes(front).max(axis=0, initial=0)
        else:
            self._lows, self._highs = (_strips if count == 2 else _boxes)(front, reference)

    def __call__(self, points: Matrix) -> Vector:
        if self._rays is not None:
            return np.asarray(np.maximum(self._volumes(points) - self._reached, 0).mean(axis=1))
        volumes = np.ones((len(points), self._lows.shape[1]))
        for column, low, high in zip(points.T, self._lows, self._highs, strict=True):
            sides = high - np.maximum(low, column[:, None])
            volumes *= np.maximum(sides, 0, out=sides)
        return np.asarray(volumes.sum(axis=1))

    def _volumes(self, points: Matrix) -> Matrix:
        assert self._rays is not None
        lengths = np.full((len(points), RAYS), np.inf)
        for room, stretch in zip(
            np.maximum(self._reference - points, 0).T, self._rays, strict=True
        ):
            np.minimum(lengths, room[:, None] * stretch, out=lengths)
        return np.asarray(lengths ** len(self._rays))


def contributions(unit: Matrix) -> Vector:
    """Return the hypervolume that each point of two or three objectives alone encloses."""
    return np.asarray(moocore.hv_contributions(unit, ref=np.full(unit.shape[1], REFERENCE)))


def in_unit_box(objectives: Matrix) -> Matrix:
    """Return the points with each objective's best at 0 and its worst at 1."""
    span = np.ptp(objectives, axis=0)
    return np.asarray((objectives - objectives.min(axis=0)) / np.where(span > 0, span, 1))


def _strips(front: Matrix, reference: float) -> tuple[Matrix, Matrix]:
    """Return the corners of the strips under a staircase, with a row for each objective."""
    x, y = front[front[:, 0].argsort()].T
    lows = np.array([np.append(-np.inf, x), np.full(len(x) + 1, -np.inf)])
    return lows, np.array([np.append(x, reference), np.minimum.accumulate(np.append(reference, y))])


def _boxes(front: Matrix, reference: float) -> tuple[Matrix, Matrix]:
    """Sweep along the third objective. A strip of the first two ends when a point covers it."""
    lefts, tops, since = [-np.inf, reference], [reference], [-np.inf]
    boxes: list[tuple[float, ...]] = []

    def close(strips: range, z: float) -> None:
        boxes.extend((lefts[i], -np.inf, since[i], lefts[i + 1], tops[i], z) for i in strips)

    for x, y, z in front[front[:, 2].argsort()].tolist():
        first = last = bisect.bisect_right(lefts, x) - 1
        while last < len(tops) and tops[last] > y:
            last += 1
        if last > first:
            close(range(first, last), z)
            lefts[first:last], tops[first:last] = [lefts[first], x], [tops[first], y]
            since[first:last] = z, z
    close(range(len(tops)), reference)
    corners = np.array(boxes).T
    return corners[:3], corners[3:]

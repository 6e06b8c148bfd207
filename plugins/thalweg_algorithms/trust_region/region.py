"""The trust region: an ellipsoid that takes on the shape of the objective's contours."""

import numpy as np

from thalweg import Matrix, Task, Vector

LARGEST_CHANGE = 0.7
"""The most by which the logarithm of an axis changes in a step, about a doubling."""

SHORTEST, FLATTEST = 1e-15, 1e-12
"""The least axis, relative to its variables and to the longest axis: what rounding can bear."""

WIDEST_BOX = 10
"""A box more than this many times as wide as the user's start is large only sets limits."""

TINY_START = 1e-4
"""A start that is this much nearer to zero than `scale`, in every variable, sets the scale."""


class Region:
    """The points `centre + u @ axes` with |u| ≤ 1, over the real variables.

    When the contours are round in u, a model needs few points and one radius suits all directions,
    however ill-conditioned the objective is.
    """

    def __init__(self, task: Task, centre: Vector, radius: float) -> None:
        self.task, self.centre, self.real = task, centre, np.flatnonzero(~task.integral)
        self.dimension = len(self.real)
        self._sizes = _typical_sizes(task, centre)[self.real]
        is_open = np.isinf(task.lower) | np.isinf(task.upper)
        self._widths = np.where(is_open, np.inf, task.scale)[self.real]
        self._set(np.diag(radius * self._sizes))

    def offsets(self, points: Matrix) -> Matrix:
        """The u of each point."""
        return np.asarray((points - self.centre)[..., self.real] @ self.inverse)

    def points(self, offsets: Matrix) -> Matrix:
        """The point for each u, moved into the box."""
        points = np.repeat(self.centre[None], len(offsets), axis=0)
        points[:, self.real] += offsets @ self.axes
        return self.task.clip(points)

    def room(self) -> tuple[Vector, Vector]:
        """How far each variable may move down and up."""
        task = self.task
        return (task.lower - self.centre)[self.real], (task.upper - self.centre)[self.real]

    def reshape(self, shortening: Matrix) -> None:
        """Shorten it by e^λ along each eigenvector of this matrix, and keep the volume."""
        logs, directions = np.linalg.eigh(shortening)
        changes = np.clip(logs.mean() - logs, -LARGEST_CHANGE, LARGEST_CHANGE)
        self._set(directions * np.exp(changes) @ directions.T @ self.axes)

    def scale(self, factors: float | Matrix) -> None:
        """Scale all axes, or each by its row of `factors`."""
        self._set(factors * self.axes)

    def _set(self, axes: Matrix) -> None:
        """Take these axes, kept no longer than the variables are large or the box is wide."""
        sizes = np.minimum(np.maximum(self._sizes, np.abs(self.centre[self.real])), self._widths)
        turn, lengths, directions = np.linalg.svd(axes / sizes)
        lengths = np.clip(lengths, min(max(SHORTEST, FLATTEST * lengths[0]), 1), 1)
        self.longest, self.shortest = float(lengths[0]), float(lengths[-1])
        self.axes: Matrix = turn * lengths @ directions * sizes
        self.inverse: Matrix = (directions / sizes).T / lengths @ turn.T


def _typical_sizes(task: Task, x: Vector) -> Vector:
    if not task.has_start:
        return task.scale
    magnitudes = np.abs(x)
    sizes = np.minimum(task.scale, WIDEST_BOX * np.maximum(magnitudes, 1))
    if x.any() and (magnitudes < TINY_START * sizes).all():
        return np.maximum(np.where(x, magnitudes, magnitudes.max()), 1e-100)
    return np.asarray(sizes)

"""Bounds for a search that roams the whole space."""

import numpy as np

from thalweg import Matrix, Task, Vector

FAR = 1e150
"""A bound beyond this is never met, and doubling it might overflow."""


class Mirror:
    """A smooth map from all of space onto the task's box, which is the identity well inside it.

    Clipping would make everything outside a plateau, on which the step size is lost. Here the
    outside is a mirror image of the inside, and a parabola near each bound rounds off the crease,
    so that an optimum on the bound becomes an ordinary smooth minimum.
    """

    def __init__(self, task: Task) -> None:
        self.clip = task.clip
        lower = np.where(task.lower > -FAR, task.lower, -np.inf)
        upper = np.where(task.upper < FAR, task.upper, np.inf)
        self.width = upper - lower
        # The parabolas begin this far inside the bounds, and the mirrors stand as far outside.
        self.margin = np.minimum(task.scale, self.width) / 40
        self.inner = lower + self.margin, upper - self.margin
        self.outer = lower - self.margin, upper + self.margin

    def fold(self, points: Matrix) -> Matrix:
        """Return the points of the box that these stand for."""
        if not ((points < self.inner[0]) | (points > self.inner[1])).any():
            return points
        low, high = self.outer
        points = np.maximum(points, 2 * low - points)
        points = np.minimum(points, 2 * high - points)
        if (beyond := points < low).any():  # Between two mirrors the images repeat without end.
            span = np.broadcast_to(high - low, points.shape)[beyond]
            start = np.broadcast_to(low, points.shape)[beyond]
            points[beyond] = start + np.abs((points[beyond] - start + span) % (2 * span) - span)
        under, over = self._depths(points)
        return self.clip(points + self.margin / 4 * (under * under - over * over))

    def unfold(self, x: Vector) -> Vector:
        """Return the point nearest the box that folds to `x`."""
        x = self.clip(x)
        under, over = (1 - np.sqrt(1 - np.minimum(self._depths(x), 1))) ** 2
        return np.asarray(x - self.margin * (under - over))

    def _depths(self, points: Matrix) -> tuple[Matrix, Matrix]:
        """Return how far past the start of the lower and of the upper parabola, in margins."""
        under, over = self.inner[0] - points, points - self.inner[1]
        return np.maximum(under, 0) / self.margin, np.maximum(over, 0) / self.margin

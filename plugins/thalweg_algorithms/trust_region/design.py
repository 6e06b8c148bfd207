"""Points that are chosen for what they tell the model, not for their value."""

import math

import numpy as np

from thalweg import Matrix, Vector
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms.trust_region.fitting import usual_size
from thalweg_algorithms.trust_region.model import Model
from thalweg_algorithms.trust_region.region import Region

STEEP, SHORTENING, RETRIES = 1e3, 0.1, 3
"""An axis that fails, or rises so many times more than the usual one, is shortened so, so often."""

NEARBY = 2
"""In radii. With more than 2D points so near, a model can be fitted at once."""

BESIDE = 0.5
"""In radii: how far from a step lie the points that fill its batch, ready for the next model."""


class Opening:
    """One point along each axis, which gives the first slopes and shows badly scaled variables."""

    def __init__(self, archive: Archive, region: Region) -> None:
        self.region, self.retries = region, RETRIES
        offsets = region.offsets(archive.points[archive.values < math.inf])
        is_known = (np.vecdot(offsets, offsets) < NEARBY**2).sum() > 2 * region.dimension
        self.untried = [] if is_known else list(range(region.dimension))
        self._awaited: dict[bytes, int] = {}
        self._rises = np.zeros(region.dimension)

    def propose(self, count: int) -> Matrix:
        """Points along the next axes, and random ones if the batch has room."""
        region, (down, up) = self.region, self.region.room()
        signs = np.where(up >= np.minimum(region.axes.diagonal(), -down), 1.0, -1.0)
        axes, self.untried = self.untried[:count], self.untried[count:]
        spare = region.task.rng.standard_normal((count - len(axes), region.dimension))
        points = region.points(np.vstack([np.diag(signs)[axes], spare / math.sqrt(len(signs))]))
        self._awaited |= {x.tobytes(): axis for x, axis in zip(points, axes, strict=False)}
        return points

    def observe(self, x: Vector, rise: float) -> bool:
        """Take note of a point if it is one along an axis, and say whether it is."""
        if (axis := self._awaited.pop(x.tobytes(), None)) is None:
            return False
        self._rises[axis] = abs(rise)
        if self.retries and not (self.untried or self._awaited):
            is_steep = self._rises > STEEP * usual_size(self._rises)
            self.region.scale(np.where(is_steep, SHORTENING, 1)[:, None])
            self.untried, self.retries = np.flatnonzero(is_steep).tolist(), self.retries - 1
        return True


def probes(
    model: Model, region: Region, pending: Matrix, count: int, beside: Vector | None = None
) -> Matrix:
    """The points on the region's edge, or `beside` a step, that tell most about the slopes."""
    if not count:
        return pending[:0]
    task, n = region.task, region.dimension
    # Noise needs many directions in turn; without it the least known one is nearly always best.
    normals = task.rng.standard_normal((2 * count + n * task.noisy, n))
    # The rows of the inverse move one variable each, so some stay whole beside a wall.
    directions = np.vstack([model.slope_variances[1], normals, region.inverse])
    directions /= np.linalg.norm(directions, axis=1)[:, None]
    offsets = np.vstack([directions, -directions])
    if beside is not None:
        offsets, pending = region.offsets(beside) + BESIDE * offsets, np.vstack([pending, beside])
    points = region.points(offsets)
    is_taken = (points[:, None] == np.vstack([pending, region.centre])).all(axis=2).any(axis=1)
    points = points[~is_taken] if (~is_taken).sum() >= count else points
    return points[model.most_informative(region.offsets(points), region.offsets(pending), count)]

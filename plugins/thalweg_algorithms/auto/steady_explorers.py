"""Searches that cost microseconds for each point, and never wait for a result."""

import math

import numpy as np

from thalweg import Matrix, Vector
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms._shared.mirror import FAR, Mirror
from thalweg_algorithms._shared.neighbours import neighbours
from thalweg_algorithms._shared.novelty import is_new
from thalweg_algorithms._shared.ranking import ranking
from thalweg_algorithms.cmaes.distribution import Distribution, default_size

SPREAD = 0.2
"""The first standard deviation of CMA-ES, as a share of `scale`."""

INTEGER_SPREAD = 0.2
"""In steps. Without a floor an integer freezes as soon as all samples round to one value."""

DIAGONAL_VARIABLES = 50
"""With more, a full covariance takes too long to learn."""

GROWTH, LARGEST_POPULATION = 2, 512
"""Each restart has a larger population, which sees past more of the local minima."""

SETTLED = 1e-12
"""Of `scale`, or of the values: a run whose samples differ by less has ended."""

TRIES = 10
"""Candidates for each point that is wanted, since in a grid many are repeats."""


class SteadyEvolution:
    """CMA-ES with restarts, whose generation is whichever samples come back next.

    A sample that was drawn before the last update still counts, as a direction. With a population
    of at least the number of workers, few are older than that.
    """

    def __init__(self, archive: Archive) -> None:
        self.task, self.archive, self._mirror = archive.task, archive, Mirror(archive.task)
        self._normal: Distribution | None = None
        self._size = 0
        self._drawn: dict[bytes, Vector] = {}  # The normal numbers behind each pending point.
        self._generation: list[tuple[Vector, Vector]] = []
        self._record, self._idle = math.inf, 0

    def propose(self, count: int) -> Matrix:
        task = self.task
        normal = self._normal = self._normal or self._begin(len(self.archive.pending) + count)
        normal.confine(np.where(task.integral, INTEGER_SPREAD, 0.0), self._mirror.width / 3)
        normals = task.rng.standard_normal((count, task.dimension))
        points = task.snap(self._mirror.fold(normal.points(normals)))
        rows = _unseen(self.archive, points, count)
        self._drawn |= {points[row].tobytes(): normals[row] for row in rows}
        self._idle += len(rows) < count
        if self._idle > self._patience:
            self._normal = None
        return points[rows]

    def observe(self, points: Matrix, outputs: Matrix) -> None:
        for x, row in zip(points, outputs, strict=True):
            if (z := self._drawn.pop(x.tobytes(), None)) is not None and self._normal is not None:
                self._generation.append((z, row))
                if len(self._generation) == self._size and not self._update(self._normal):
                    self._normal = None

    @property
    def _patience(self) -> float:
        """Generations without a gain that end a run: twice the span of Hansen's tutorial."""
        return 2 * (10 + 30 * self.task.dimension / self._size)

    def _begin(self, workers: int) -> Distribution:
        task, n = self.task, self.task.dimension
        start = task.best.x
        if self._size or not (task.has_start or n <= DIAGONAL_VARIABLES):
            start = task.sample(4 if self._size else n).mean(axis=0)
        self._size = max(default_size(n), workers, min(GROWTH * self._size, LARGEST_POPULATION))
        self._drawn, self._generation, self._record, self._idle = {}, [], math.inf, 0
        mean = self._mirror.unfold(start)
        return Distribution(mean, SPREAD * task.scale, self._size, n > DIAGONAL_VARIABLES)

    def _update(self, normal: Distribution) -> bool:
        """Learn from a generation, and say whether the run goes on."""
        normals, outputs = map(np.array, zip(*self._generation, strict=True))
        order, self._generation = ranking(outputs, self.archive.inequalities), []
        try:
            normal.update(normals[order])
        except np.linalg.LinAlgError:
            return False
        if self.task.noisy:
            self.task.nominate(self._mirror.fold(normal.mean))
        best, typical = outputs[order[[0, len(order) // 2]], 0].tolist()
        self._idle = 0 if typical < self._record else self._idle + 1
        self._record = min(self._record, typical)
        is_level = 0 < abs(typical - best) < SETTLED * abs(best)
        spread = (normal.deviations / self.task.scale).max()
        return bool(SETTLED < spread < math.sqrt(FAR)) and not is_level


class SteadyClimb:
    """Moves to any neighbour that is no worse, and so can cross a plateau."""

    def __init__(self, archive: Archive) -> None:
        self.task, self.archive = archive.task, archive
        self._x, self._outputs = archive.points[:0], archive.outputs[:0]
        self.observe(archive.points[archive.own], archive.outputs[archive.own])

    def propose(self, count: int) -> Matrix:
        task = self.task
        x = task.snap(self._x[0] if len(self._x) else task.best.x)
        points = neighbours(task, x, TRIES * count)
        if not (rows := _unseen(self.archive, points, count)):  # Then two moves at once.
            points = neighbours(task, points[0], TRIES * count)
            rows = _unseen(self.archive, points, count)
        return points[rows]

    def sample(self, count: int) -> Matrix:
        """New random points, for when no search has any."""
        points = self.task.snap(self.task.sample(TRIES**2 * count))
        return points[_unseen(self.archive, points, count)]

    def observe(self, points: Matrix, outputs: Matrix) -> None:
        if len(points) and self.task.integral.any():
            points, outputs = np.vstack([points, self._x]), np.vstack([outputs, self._outputs])
            best = ranking(outputs, self.archive.inequalities)[:1]
            self._x, self._outputs = points[best], outputs[best]


def _unseen(archive: Archive, points: Matrix, count: int) -> list[int]:
    """The first rows that repeat neither a pending point, nor each other, nor one that is known."""
    task, earlier = archive.task, archive.earlier
    taken = [archive.pending, *([] if earlier.is_outdated else [earlier.points])]
    if task.integral.any() and not task.noisy:
        taken.append(archive.points[archive.own])
    rows: list[int] = []
    for row, x in enumerate(points):
        if all(is_new(task, x, others, 0) for others in [points[rows], *taken]):
            rows.append(row)
            if len(rows) == count:
                break
    return rows

"""Trust-region descents, one after another, that share the workers with other stages."""

import math

import numpy as np

from thalweg import Matrix, Vector
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms._shared.novelty import is_new
from thalweg_algorithms._shared.ranking import ranking
from thalweg_algorithms.auto import stopping
from thalweg_algorithms.trust_region import LIMIT
from thalweg_algorithms.trust_region.descent import COARSE_GAP, FIRST_RADIUS, Descent

FOLLOWING_RADIUS = 0.1
"""The first trust radius from an explorer's best, which is already in the right basin."""

EARLY_EVALUATIONS = 60
"""So many may be experiments by hand. In a box none of them goes on the last digits."""

WORKERS_SHARE = 0.75
"""The most of the workers that a descent gets, so that others can still find a better basin."""

RESTARTS_SHARE = 0.25
"""Of the evaluations: what descents may have spent for one to start from a point not the best."""


class SteadyDescents:
    """Proposes points of the current descent, and starts the next when that may pay.

    A descent that gains gets a worker for its step and others for its model. One that does not is
    left with a single worker, since it can only shrink or end when all its results are in.
    """

    def __init__(self, archive: Archive, *, restarts: bool) -> None:
        self.task, self.archive, self._restarts = archive.task, archive, restarts
        self._descent: Descent | None = None
        self._pending = self._held = archive.points[:0]
        self._values: list[float] = []  # Of the current descent, after each of its results.
        self._spent = self._idle = 0
        self._minimum: Vector | None = None  # The run's best when the last descent ended.
        self._has_box = bool(np.isfinite([self.task.lower, self.task.upper]).all())
        self.is_over = False
        """Whether it has found a smooth minimum, and is not to look for others."""

    def propose(self, count: int, estimate: Vector | None) -> Matrix:
        """Return up to `count` points. Under noise a descent starts at the `estimate`."""
        task, archive = self.task, self.archive
        descent = self._descent = self._descent or self._begin(estimate)
        if descent is None:
            return archive.points[:0]
        workers, useful = len(archive.pending) + count, descent.region.dimension + 1
        share = math.ceil(WORKERS_SHARE * workers) if self._has_box else workers
        is_gaining = self._idle <= useful or task.noisy
        count = min(count, (min(share, 2 * useful) if is_gaining else 1) - len(self._pending))
        if count > 0 and not len(self._held):
            others, archive.pending = archive.pending, self._pending
            self._held, archive.pending = descent.propose(count), others
            if not len(self._held):
                self._end(descent)
        return self._release(max(count, 0))

    def observe(self, points: Matrix, outputs: Matrix) -> None:
        if (descent := self._descent) is None:
            return
        matches = (points[:, None] == self._pending).all(axis=2)
        self._pending, is_own = self._pending[~matches.any(axis=0)], matches.any(axis=1)
        for x, row in zip(points[is_own], outputs[is_own], strict=True):
            centre = descent.x
            descent.observe(x[None], row[None])
            self._idle = self._idle + 1 if descent.x is centre else 0
            self._values.append(descent.value)
        if self.task.noisy:
            self.task.nominate(descent.x)
        elif self._is_outdone(descent):
            self._descent, self._pending, self._held = None, points[:0], points[:0]

    def _release(self, count: int) -> Matrix:
        """Hand out held points. Early in a run, near-repeats are kept for later."""
        task, archive = self.task, self.archive
        rows = list(range(len(self._held)))[:count]
        if self._has_box and task.spent < EARLY_EVALUATIONS and not archive.has_equalities:
            taken, rows = np.vstack([archive.points, archive.pending]), []
            for row, x in enumerate(self._held):
                if len(rows) < count and is_new(task, x, taken, COARSE_GAP):
                    taken, rows = np.vstack([taken, x]), [*rows, row]
        points, self._held = self._held[rows], np.delete(self._held, rows, axis=0)
        self._pending, self._spent = np.vstack([self._pending, points]), self._spent + len(points)
        return points

    def _begin(self, estimate: Vector | None) -> Descent | None:
        """Start at a best point that is new, or now and then at the best of the latest."""
        task, archive = self.task, self.archive
        if not (0 < (~task.integral).sum() <= LIMIT and len(archive)):
            return None
        points, outputs = archive.points[archive.own], archive.outputs[archive.own]
        start, radius = task.best.x if estimate is None else estimate, FOLLOWING_RADIUS
        is_known = self._minimum is not None and not is_new(task, start, self._minimum, COARSE_GAP)
        if is_known or not archive.holds(start):
            if self._spent > RESTARTS_SHARE * task.spent:
                return None
            latest = slice(-task.dimension - 1, None)
            start = points[latest][ranking(outputs[latest], archive.inequalities)[0]]
        if is_known or task.noisy or len(archive) <= task.dimension + 1:
            radius = FIRST_RADIUS
        # The model takes every real variable to count.
        if archive.outputs_at(start)[0] == math.inf or not task.active(start)[~task.integral].all():
            return None
        self._values, self._idle = [archive.outputs_at(start)[0]], 0
        return Descent(archive, start, radius)

    def _is_outdone(self, descent: Descent) -> bool:
        """Whether another stage has found a point that this descent will not catch up with."""
        best, steps = self.task.best, 2 * (descent.region.dimension + 1)
        if best.violation:
            return False
        is_stuck = len(self._held) > 0 and not len(self._pending) and best.value < descent.value
        is_stuck = is_stuck and not self.archive.constrained
        return is_stuck or stopping.is_hopeless(self._values, steps, best.value)

    def _end(self, descent: Descent) -> None:
        best = self.task.best
        self.is_over = descent.stationary and not (self._restarts or best.violation)
        if not is_new(self.task, best.x, descent.x[None], COARSE_GAP):
            self._minimum = best.x[None]
        self._descent, self._pending = None, self._held

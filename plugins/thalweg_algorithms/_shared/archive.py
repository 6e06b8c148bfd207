"""The evaluations that models are fitted to."""

import math

import numpy as np

from thalweg import Evaluations, Mask, Matrix, Task, Vector
from thalweg_algorithms._shared.earlier import Earlier

CAPACITY = 2000
"""No model reads nearly so many points. Beyond it the older half is dropped, so time stays flat."""

ROUNDING = 1e-10
"""Values at one point that differ by less, relatively, are sums in another order and not noise."""

NOISE_TESTS = 2
"""The most repeats that it takes to find out. The second is for a start that seemed to differ."""

LOAN = 3
"""Times D + 1: the evaluations after which a local model has enough of its own to go by."""


class Archive:
    """Evaluated points in any order and from any source, and points still being evaluated.

    A row of `outputs` holds the value, which is inf where the evaluation failed. If `constrained`,
    the inequalities and the equalities follow; otherwise a constrained task's value is its merit.
    Each row is the mean of as many evaluations as `draws` says.

    What the user knew before the run is kept apart, in `earlier`. A model that interpolates cannot
    doubt a value, so the best of those are only lent to the first rows, until the run has enough
    of its `own` or shows them to be out of date. The length counts only the run's own.

    A point that comes twice shows whether the objective is noisy, and noise is reported.
    """

    def __init__(self, task: Task, *, constrained: bool = False, is_steady: bool = False) -> None:
        """If `is_steady`, the search does not evaluate its start, so it inherits the run so far."""
        self.task, self.constrained = task, constrained and task.has_constraints
        self.points = self.pending = np.empty((0, task.dimension))
        self.outputs, self.draws = np.empty((0, 1)), np.empty(0)
        self.inequalities = self._lent = 0
        self.is_noise_tested = task.noisy
        self.earlier = Earlier(self.points, self.outputs)
        if self.constrained or not task.has_constraints:  # A merit changes from round to round.
            self._recall(is_steady)

    def __len__(self) -> int:
        return len(self.points) - self._lent

    @property
    def own(self) -> slice:
        """The rows that this search has paid for."""
        return slice(self._lent, None)

    @property
    def values(self) -> Vector:
        return self.outputs[:, 0]

    @property
    def has_equalities(self) -> bool:
        return self.outputs.shape[1] > 1 + self.inequalities

    def add(self, points: Matrix, outputs: Matrix, draws: int = 1) -> None:
        """Keep finished evaluations, which are then no longer pending."""
        if len(self.pending):
            self.pending = self.pending[~(self.pending[:, None] == points).all(axis=2).any(axis=1)]
        if not self.is_noise_tested:
            self._compare_repeats(points, outputs[:, 0])
        first = len(self.points) - CAPACITY // 2 if len(self) > CAPACITY else 0
        if len(self.earlier):
            self.earlier.check(points, outputs)
            if self.earlier.is_outdated or len(self) >= LOAN * (self.task.dimension + 1):
                first, self._lent = max(first, self._lent), 0
        kept = slice(first, None)
        self.points = np.concatenate([self.points[kept], points])
        self.outputs = np.concatenate([self.outputs[kept].reshape(-1, outputs.shape[1]), outputs])
        self.draws = np.append(self.draws[kept], np.full(len(points), draws))

    def evaluate(self, points: Matrix, draws: int = 1) -> Matrix:
        """Evaluate each point `draws` times, and keep and return the mean outputs."""
        repeated = np.tile(points, (draws, 1))
        if self.constrained:
            outputs = self._outputs(self.task.evaluate(repeated))
        else:
            outputs = self.task.values(repeated)[:, None]
        if draws > 1:
            outputs = (outputs / draws).reshape(draws, len(points), -1).sum(axis=0)
        self.add(points, outputs, draws)
        return outputs

    def wait(self) -> tuple[Matrix, Matrix]:
        """Keep and return what has finished. What the user tells unasked may go to `earlier`."""
        points, found = self.task.wait()
        outputs = self._outputs(found)
        if not (is_own := self.is_inside(points) & ~_lacks_constraints(outputs)).all():
            self.earlier.extend(points[~is_own], outputs[~is_own])
            points, outputs = points[is_own], outputs[is_own]
        if len(points):
            self.add(points, outputs)
        return points, outputs

    def holds(self, x: Vector) -> bool:
        return bool((self.points[self.own] == x).all(axis=1).any())

    def outputs_at(self, x: Vector) -> Vector:
        """The latest outputs of a point that the archive holds."""
        return np.asarray(self.outputs[(self.points == x).all(axis=1)][-1])

    def gap(self, x: Vector) -> float:
        """The distance to the nearest point: the largest share of `scale` in any variable."""
        return float((np.abs(self.points[self.own] - x) / self.task.scale).max(axis=1).min())

    def is_inside(self, points: Matrix) -> Mask:
        return np.asarray((self.task.clip(points) == points).all(axis=1))

    def _outputs(self, found: Evaluations) -> Matrix:
        self.inequalities = found.inequalities.shape[1]
        values = np.where(np.isfinite(found.values), found.values, math.inf)
        return np.column_stack([values, found.constraints])

    def _recall(self, is_steady: bool) -> None:
        task = self.task
        points, found, is_fresh = task.known
        if is_fresh.all() and not is_steady:
            return
        outputs = self._outputs(found)
        # Any other search is about to ask for its start, which must not pass for a repeat.
        is_own = is_fresh & (is_steady | (points == task.best.x).all(axis=1))
        self.earlier = Earlier(points[~is_own], outputs[~is_own])
        self.points, self.outputs = self.earlier.complete()
        self.draws, self._lent = np.ones(len(self.points)), len(self.points)
        if is_steady and is_own.any():
            self.add(points[is_own][-CAPACITY:], outputs[is_own][-CAPACITY:])

    def _compare_repeats(self, points: Matrix, values: Vector) -> None:
        for new, old in np.argwhere((points[:, None] == self.points[self.own]).all(axis=2)):
            first, second = float(self.values[self.own][old]), float(values[new])
            if max(first, second) == math.inf or self.is_noise_tested:
                continue
            if math.isclose(first, second, rel_tol=ROUNDING):
                self.is_noise_tested = True
            # The start was evaluated at the user's own digits, which a repeat may miss by a bit.
            elif old:
                self.is_noise_tested = True
                self.task.report_noise(abs(first - second) / math.sqrt(2))


def _lacks_constraints(outputs: Matrix) -> Mask:
    return np.asarray(np.isnan(outputs).any(axis=1) & (outputs[:, 0] < math.inf))

"""The evaluations that models are fitted to."""

import math

import numpy as np

from thalweg import Matrix, Task, Vector

CAPACITY = 2000
"""No model reads nearly so many points. Beyond it the older half is dropped, so time stays flat."""

ROUNDING = 1e-10
"""Values at one point that differ by less, relatively, are sums in another order and not noise."""

NOISE_TESTS = 2
"""The most repeats that it takes to find out. The second is for a start that seemed to differ."""


class Archive:
    """Evaluated points in any order and from any source, and points still being evaluated.

    A row of `outputs` holds the value, which is inf where the evaluation failed. If `constrained`,
    the inequalities and the equalities follow; otherwise a constrained task's value is its merit.
    Each row is the mean of as many evaluations as `draws` says.

    A point that comes twice shows whether the objective is noisy, and noise is reported.
    """

    def __init__(self, task: Task, *, constrained: bool = False) -> None:
        self.task, self.constrained = task, constrained and task.has_constraints
        self.points = self.pending = np.empty((0, task.dimension))
        self.outputs, self.draws = np.empty((0, 1)), np.empty(0)
        self.inequalities = 0
        self.is_noise_tested = task.noisy

    def __len__(self) -> int:
        return len(self.points)

    @property
    def values(self) -> Vector:
        return self.outputs[:, 0]

    def add(self, points: Matrix, outputs: Matrix, draws: int = 1) -> None:
        """Keep finished evaluations, which are then no longer pending."""
        if len(self.pending):
            self.pending = self.pending[~(self.pending[:, None] == points).all(axis=2).any(axis=1)]
        if not self.is_noise_tested:
            self._compare_repeats(points, outputs[:, 0])
        kept = slice(-CAPACITY // 2 if len(self) > CAPACITY else 0, None)
        self.points = np.concatenate([self.points[kept], points])
        self.outputs = np.concatenate([self.outputs[kept].reshape(-1, outputs.shape[1]), outputs])
        self.draws = np.append(self.draws[kept], np.full(len(points), draws))

    def evaluate(self, points: Matrix, draws: int = 1) -> Matrix:
        """Evaluate each point `draws` times, and keep and return the mean outputs."""
        repeated = np.tile(points, (draws, 1))
        if self.constrained:
            found = self.task.evaluate(repeated)
            self.inequalities = found.inequalities.shape[1]
            outputs = np.column_stack([found.values, found.inequalities, found.equalities])
        else:
            outputs = self.task.values(repeated)[:, None]
        if draws > 1:
            outputs = (outputs / draws).reshape(draws, len(points), -1).sum(axis=0)
        self.add(points, outputs, draws)
        return outputs

    def holds(self, x: Vector) -> bool:
        return bool((self.points == x).all(axis=1).any())

    def outputs_at(self, x: Vector) -> Vector:
        """The latest outputs of a point that the archive holds."""
        return np.asarray(self.outputs[(self.points == x).all(axis=1)][-1])

    def gap(self, x: Vector) -> float:
        """The distance to the nearest point: the largest share of `scale` in any variable."""
        return float((np.abs(self.points - x) / self.task.scale).max(axis=1).min())

    def _compare_repeats(self, points: Matrix, values: Vector) -> None:
        for new, old in np.argwhere((points[:, None] == self.points).all(axis=2)):
            first, second = float(self.values[old]), float(values[new])
            if max(first, second) == math.inf or self.is_noise_tested:
                continue
            if math.isclose(first, second, rel_tol=ROUNDING):
                self.is_noise_tested = True
            # The start was evaluated at the user's own digits, which a repeat may miss by a bit.
            elif old:
                self.is_noise_tested = True
                self.task.report_noise(abs(first - second) / math.sqrt(2))

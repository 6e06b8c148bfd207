"""Choosing each evaluation by its expected improvement."""

import numpy as np

from thalweg import Matrix, Search, Task, Vector
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms._shared.batches import whole_batches
from thalweg_algorithms._shared.grid import snap
from thalweg_algorithms._shared.mutation import mutate
from thalweg_algorithms.bo.gaussian_process import GaussianProcess

MOST_POINTS = 200
"""A fit takes time as the cube of its points. Past this it reads the best and the latest."""

LEADERS = 3
"""Candidates are drawn near this many of the best points."""

FAR, NEAR, REFINED = 150, 75, 100
"""Candidates from the whole box, near each leader, and twice over near the winner so far."""

FORCED_CHOICE_EVERY = 4
"""An option that was tried with poor settings of the other variables needs a second chance."""

SPACING = 0.005
"""Points closer than this share of `scale` in every variable are one experiment."""


def initial_points(task: Task, evaluations: int) -> int:
    """Enough for a slope and a little more, but never much above a quarter of the evaluations."""
    return 1 + max(2, min(task.dimension + 2, evaluations // 4))


class BayesianSearch:
    """Iterate over it to evaluate one batch at a time, or call `propose`.

    It learns from whatever the archive holds, after filling it to `initial` random points.
    `x` and `value` are the best point; under noise, by the model's estimate.
    """

    def __init__(self, archive: Archive, initial: int) -> None:
        self.task, self.archive, self.initial = archive.task, archive, initial
        self.process = GaussianProcess(self.task)
        self.x, self.value = archive.points[archive.values.argmin()], float(archive.values.min())

    def __iter__(self) -> Search:
        task, archive = self.task, self.archive
        while True:
            count = whole_batches(max(self.initial - len(archive), 1), task.batch)
            values = archive.evaluate(points := self.propose(count))[:, 0]
            if values.min() < self.value and not task.noisy:
                self.x, self.value = points[values.argmin()], float(values.min())
            yield

    def propose(self, count: int) -> Matrix:
        """Return points worth evaluating, apart from each other and from the pending ones."""
        task, archive, process = self.task, self.archive, self.process
        if len(archive) < self.initial:
            return snap(task, task.sample(count))
        points, values = self._training_set()
        process.fit(snap(task, points), _warp(values))
        ranks = process.values - process.alpha * process.noise if task.noisy else values
        leaders = points[ranks.argsort()[:LEADERS]]
        if task.noisy:
            self.x, self.value = leaders[0], float(values[ranks.argmin()])
            task.nominate(self.x)
        for x in archive.pending:
            process.assume_mean(x)
        chosen = np.empty((count, task.dimension))
        for row in range(count):
            if row:
                process.assume_mean(chosen[row - 1])
            turn = len(archive) + len(archive.pending) + row
            chosen[row] = self._choose(leaders, turn % FORCED_CHOICE_EVERY == 0)
        return chosen

    def _training_set(self) -> tuple[Matrix, Vector]:
        values = self.archive.values
        rows = np.arange(len(values))
        if len(rows) > MOST_POINTS:
            rows = np.union1d(values.argsort()[: MOST_POINTS // 2], rows[-MOST_POINTS // 2 :])
        return self.archive.points[rows], values[rows]

    def _choose(self, leaders: Matrix, force_choice: bool) -> Vector:
        """The best of many candidates, drawn widely at first and then near the winner."""
        task = self.task
        near = [mutate(task, leader, NEAR) for leader in leaders]
        candidates = np.vstack([snap(task, task.sample(FAR)), *near])
        held = np.zeros(task.dimension, dtype=bool)
        if force_choice and task.categorical.any():
            held[task.rng.choice(np.flatnonzero(task.categorical))] = True
            candidates[:, held] = snap(task, task.sample(1))[:, held]
        for _ in range(2):
            winner = self._winner(candidates)
            candidates = np.vstack([winner, np.where(held, winner, mutate(task, winner, REFINED))])
        return self._winner(candidates)

    def _winner(self, candidates: Matrix) -> Vector:
        """The candidate with the greatest expected improvement that is a new experiment."""
        task, process = self.task, self.process
        ranked = candidates[
            np.argsort(-process.log_expected_improvement(candidates), kind="stable")
        ]
        if task.integral.all():  # Here a repeat is exact, and under noise it is worth its price.
            return np.asarray(ranked[0])
        spacing = np.where(task.integral, 0.5, SPACING * task.scale)
        new = (x for x in ranked if (np.abs(process.points - x) > spacing).any(axis=1).all())
        return np.asarray(next(new, ranked[0]))


def _warp(values: Vector) -> Vector:
    """Standardised values, with failures made the worst and a long upper tail pulled in."""
    valid = values[np.isfinite(values)] / 8  # So that no sum below overflows.
    if len(valid) == 0 or valid.min() == valid.max():
        return np.isinf(values).astype(float)
    heights = np.minimum(values / 8, valid.max()) - valid.min()
    # Once the points crowd around one minimum, its last digits must not drown all the rest.
    low, high = np.quantile(heights[heights > 0], [0.3, 0.9])
    typical = max(low, 0.01 * high)
    warped = np.log(heights + typical) + np.isinf(values)
    return np.asarray((warped - warped.mean()) / (warped.std() or 1))

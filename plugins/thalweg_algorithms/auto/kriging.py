"""The stage for small budgets: a Gaussian process chooses every evaluation."""

import numpy as np

from thalweg import Matrix, Search, Task, Vector
from thalweg_algorithms._shared.batches import whole_batches
from thalweg_algorithms._shared.grid import snap
from thalweg_algorithms.auto.gaussian_process import Process
from thalweg_algorithms.auto.mutation import mutate

CANDIDATES = 300


class Kriging:
    """Iterate over it to evaluate where the expected improvement is greatest.

    Jones, Schonlau and Welch (1998). It takes milliseconds to choose each point.
    """

    def __init__(self, task: Task, x: Vector, value: float, evaluations: int) -> None:
        self.task, self.x, self.value, self.evaluations = task, x, value, evaluations

    def __iter__(self) -> Search:
        task, process = self.task, Process(self.task)
        points, values = snap(task, self.x)[None], np.array([self.value])
        first = max(2, min(task.dimension + 2, self.evaluations // 4))
        chosen = snap(task, task.sample(whole_batches(first, task.batch)))
        while True:
            points, values = np.vstack([points, chosen]), np.append(values, task.values(chosen))
            self.x, self.value = points[values.argmin()], float(values.min())
            yield
            if len(points) > self.evaluations:
                return
            process.fit(points, _warp(values))
            ranks = process.values - process.alpha * process.noise if task.noisy else values
            leaders = points[ranks.argsort()[:3]]
            if task.noisy:
                task.nominate(leaders[0])
            chosen = np.empty((task.batch, task.dimension))
            for row in range(task.batch):
                if row:
                    process.believe(chosen[row - 1])
                chosen[row] = _choose(task, process, leaders, (len(points) + row) % 4 == 0)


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


def _choose(task: Task, process: Process, leaders: Matrix, stray: bool) -> Vector:
    """The most promising of many candidates, drawn widely at first and then near the winner.

    To stray is to insist on a random value of some choice. An option that was tried with poor
    settings of the other variables would otherwise never get a second chance.
    """
    candidates = np.vstack(
        [
            snap(task, task.sample(CANDIDATES // 2)),
            *(mutate(task, leader, CANDIDATES // 4) for leader in leaders),
        ]
    )
    held = np.zeros(task.dimension, dtype=bool)
    if stray and task.categorical.any():
        held[task.rng.choice(np.flatnonzero(task.categorical))] = True
        candidates[:, held] = snap(task, task.sample(1))[:, held]
    for _ in range(2):
        winner = candidates[process.promise(candidates).argmax()]
        candidates = np.vstack(
            [winner, np.where(held, winner, mutate(task, winner, CANDIDATES // 3))]
        )
    return np.asarray(candidates[process.promise(candidates).argmax()])

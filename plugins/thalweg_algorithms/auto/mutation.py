"""The stage for integers and choices: change a few variables at a time."""

import math

import numpy as np

from thalweg import Matrix, Search, Task, Vector
from thalweg_algorithms._shared.grid import snap


def mutate(task: Task, x: Vector, count: int) -> Matrix:
    """Neighbours of `x`. Most differ in one or two variables, by steps of every size."""
    rng, shape = task.rng, (count, task.dimension)
    u = rng.random((4, count, 1))
    # A heavy tail in the number of changes escapes local minima (Doerr et al., 2017).
    changed = rng.random(shape) < (1 / (1 - u[0]) - 1) / (2 * task.dimension)
    changed |= np.arange(task.dimension) == (u[1] * task.dimension).astype(int)
    steps = rng.standard_normal(shape) * task.scale * 0.4 * 0.01 ** (u[2] * u[3] ** 0.5)
    steps += task.integral * np.copysign(0.5, steps)
    moved = x + steps
    outside = (moved < task.lower) | (moved > task.upper)
    at_wall = (x - task.lower < 1) & (steps < 0) | (task.upper - x < 1) & (steps > 0)
    moved = np.where(task.integral & outside & at_wall, x - steps, moved)
    if (choices := task.categorical).any():
        first, options = task.lower[choices] + 0.5, np.rint(task.scale[choices])
        turns = rng.integers(1, np.maximum(options, 2).astype(int), (count, len(options)))
        moved[:, choices] = first + (np.rint(x[choices]) - first + turns) % options
    return snap(task, np.where(changed, moved, x))


class Climb:
    """Iterate over it to move to neighbours that are no worse, until none has helped for long."""

    def __init__(self, task: Task, x: Vector, value: float) -> None:
        self.task, self.x, self.value = task, snap(task, x), value

    def __iter__(self) -> Search:
        task, idle = self.task, 0
        moves = np.where(task.categorical, task.scale, 3).sum()
        while idle < 3 * moves * math.log(moves + 2):
            neighbours = mutate(task, self.x, task.batch)
            values = task.values(neighbours)
            best = values.argmin()
            idle = 0 if values[best] < self.value else idle + task.batch
            if values[best] <= self.value:
                self.x, self.value = neighbours[best], float(values[best])
            yield

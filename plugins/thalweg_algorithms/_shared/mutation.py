"""Neighbours in any kind of space: change a few variables at a time."""

import numpy as np

from thalweg import Matrix, Task, Vector
from thalweg_algorithms._shared.grid import snap

LONGEST_STEP, STEP_RANGE = 0.4, 0.01
"""Steps have deviations from this share of `scale` down to a hundredth of that."""


def mutate(task: Task, x: Vector, count: int) -> Matrix:
    """Neighbours of `x`. Most differ in one or two variables, by steps of every size."""
    rng, shape = task.rng, (count, task.dimension)
    u = rng.random((4, count, 1))
    # A heavy tail in the number of changes escapes local minima (Doerr et al., 2017).
    changed = rng.random(shape) < (1 / (1 - u[0]) - 1) / (2 * task.dimension)
    changed |= np.arange(task.dimension) == (u[1] * task.dimension).astype(int)
    steps = (
        rng.standard_normal(shape) * task.scale * LONGEST_STEP * STEP_RANGE ** (u[2] * u[3] ** 0.5)
    )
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

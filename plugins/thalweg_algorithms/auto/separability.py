"""Finding out whether the objective is a sum of terms in one variable each, and using it."""

import numpy as np

from thalweg import Search, Task, Vector
from thalweg_algorithms._shared.rounding import resolution
from thalweg_algorithms.auto.stages import Stages
from thalweg_algorithms.coordinate import Sweeps

PATIENCE = 60
"""Sweeps without progress after which no line is likely to hide a better minimum."""

RECHECK = 8
"""Sweeps between checks. A coupling that is lost in the values of a wide box shows up later."""


def sweep_if_separable(stages: Stages) -> Search:
    """Search each coordinate globally from the best point, if the variables do not interact."""
    task = stages.task
    if task.remaining <= 15 * task.dimension + 12:
        return
    for _ in range(2 if task.dimension > 1 else 0):
        ends = task.sample(2)
        if not _adds_up(task, ends[0], ends[1], [], tolerance=1e-6):
            return
    sweeps = Sweeps(task, stages.x, stages.value, task.batch)
    x, value = stages.x, stages.value

    def is_done() -> bool:
        nonlocal x, value
        if sweeps.count % RECHECK == 0 and value - sweeps.value > 1e-9 * abs(value):
            if not _adds_up(task, x, sweeps.x, [value, sweeps.value], tolerance=1e-3):
                return True
            x, value = sweeps.x.copy(), sweeps.value
        return sweeps.idle > PATIENCE

    yield from stages.run("coordinate", sweeps, is_done, 0.9 * task.remaining)


def _adds_up(task: Task, a: Vector, b: Vector, known: list[float], tolerance: float) -> bool:
    """Whether swapping half of the coordinates of two points keeps the sum of their values.

    `known` holds the two values, or nothing.
    """
    swap = task.rng.permutation(task.dimension) % 2 == 0
    points = np.array([a, b, np.where(swap, a, b), np.where(swap, b, a)])
    fa, fb, fc, fd = values = known + task.values(points[len(known) :]).tolist()
    spread = max(values) - min(values)
    rounding = sum(resolution(np.array([value])) for value in values)
    if not known:  # On a few coarse steps anything would seem to add up, which is no evidence.
        rounding = min(rounding, 0.01 * spread)
    return bool(abs(fa + fb - fc - fd) < tolerance * spread + rounding)

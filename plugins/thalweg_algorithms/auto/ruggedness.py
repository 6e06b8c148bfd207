"""Finding out whether the objective has many minima, before a descent polishes one of them."""

import numpy as np

from thalweg_algorithms._shared.batches import whole_batches
from thalweg_algorithms.auto.stages import Stages

POINTS = 16


def is_rugged(stages: Stages) -> bool:
    """Whether a line from the best point to a random one crosses two ridges or more.

    No line through a convex objective crosses any, and a curved valley accounts for one.
    """
    task, value = stages.task, stages.value
    shares = np.linspace(0, 1, whole_batches(POINTS, task.batch) + 1)[1:, None]
    line = task.clip(stages.x + shares * (task.sample(1)[0] - stages.x))
    values = np.array([value, *stages.try_points(line)])
    values = values[np.isfinite(values)]
    ridges = (values[1:-1] > values[:-2]) & (values[1:-1] > values[2:])
    return int(ridges.sum()) >= 2

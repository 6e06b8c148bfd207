"""Integer variables as the objective sees them."""

import numpy as np

from thalweg import Matrix, Task


def snap(task: Task, points: Matrix) -> Matrix:
    """The points as the objective will see them: inside the box, with integers rounded."""
    whole = np.minimum(np.maximum(np.rint(points), task.lower + 0.5), task.upper - 0.5)
    return np.where(task.integral, whole, task.clip(points))

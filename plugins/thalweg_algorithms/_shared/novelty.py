"""Telling a new experiment from one that has as good as been made."""

import numpy as np

from thalweg import Matrix, Task, Vector


def is_new(task: Task, x: Vector, taken: Matrix, spacing: float) -> bool:
    """Whether `x` differs from each row in some variable, by more than this share of `scale`.

    Both must be snapped. An integer need only differ, unless it is finer than the spacing.
    """
    least = np.where(task.categorical, 0, spacing * task.scale)
    least = least if not task.integral.all() else 0 * least  # A grid must be exhaustible.
    return bool((np.abs(taken - x) > least).any(axis=1).all())

"""Neighbours as the objective will see them, in spaces with conditions and orderings too."""

import numpy as np

from thalweg import Matrix, Task, Vector
from thalweg_algorithms._shared.moves import MOVES
from thalweg_algorithms._shared.mutation import mutate


def neighbours(task: Task, x: Vector, count: int) -> Matrix:
    """Mutations of the snapped point `x`. Where one touches an ordering, it is a move on that."""
    points = mutate(task, x, count)
    for items in task.permutations:
        rows = np.flatnonzero((points[:, items] != x[items]).any(axis=1))
        points[:, items] = x[items]
        if len(items) > 1:
            moved = np.stack([move(task.rng, len(items), len(rows)) for move in MOVES])
            places = moved[task.rng.integers(len(MOVES), size=len(rows)), np.arange(len(rows))]
            points[rows[:, None], items[x[items].argsort()][places]] = np.sort(x[items])
    return task.snap(points)

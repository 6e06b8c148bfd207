"""The stage for integers and choices: a hill climb that changes a few variables at a time."""

import math

import numpy as np

from thalweg import Search, Task, Vector
from thalweg_algorithms._shared.grid import snap
from thalweg_algorithms._shared.mutation import mutate

MOVES = 3
"""The kinds of move that an ordered variable is taken to have: down, up and far."""

PATIENCE = 3
"""Times the m ln m random tries that it takes to meet each of m moves."""


class HillClimb:
    """Iterate over it to move to neighbours that are no worse, until none has helped for long."""

    def __init__(self, task: Task, x: Vector, value: float) -> None:
        self.task, self.x, self.value = task, snap(task, x), value

    def __iter__(self) -> Search:
        task, idle = self.task, 0
        moves = np.where(task.categorical, task.scale, MOVES).sum()
        while idle < PATIENCE * moves * math.log(moves + 2):
            neighbours = mutate(task, self.x, task.batch)
            values = task.values(neighbours)
            best = values.argmin()
            idle = 0 if values[best] < self.value else idle + task.batch
            if values[best] <= self.value:
                self.x, self.value = neighbours[best], float(values[best])
            yield

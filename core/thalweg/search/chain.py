"""Algorithms that are made of others."""

from typing import ClassVar

import attrs

from thalweg.arrays import Vector
from thalweg.search.algorithms import Algorithm, Search, algorithm_name, needs_of
from thalweg.search.task import Task


@attrs.frozen
class Chain:
    """Run algorithms in turn, each from the best point so far: the spec `ga+lm`.

    Each stage may spend an equal share of what is left, so one that converges early hands the
    rest of its share on.
    """

    stages: tuple[Algorithm, ...]

    handles_constraints: ClassVar[bool] = True

    @property
    def name(self) -> str:
        return "+".join(map(algorithm_name, self.stages))

    @property
    def needs(self) -> frozenset[str]:
        return frozenset().union(*map(needs_of, self.stages))

    def search(self, task: Task, x0: Vector) -> Search:
        start, stop = x0, None
        for done, stage in enumerate(self.stages):
            left = len(self.stages) - done
            share = task.remaining // left if left > 1 else None
            stop = yield from task.run(stage, start, share, algorithm_name(stage))
            start = task.best.x
        if stop is not None:
            task.end(stop)

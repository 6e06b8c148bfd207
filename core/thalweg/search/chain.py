"""Algorithms that are made of others."""

from typing import ClassVar

import attrs

from thalweg.arrays import Vector
from thalweg.options import option
from thalweg.search.algorithms import Composite, algorithm_name
from thalweg.search.merit import Handling
from thalweg.search.task import Algorithm, Search, Task


@attrs.frozen
class Chain(Composite):
    """Run algorithms in turn, each from the best point so far: the spec `ga+lm`.

    Each stage may spend an equal share of what is left, so one that converges early hands the
    rest of its share on.
    """

    stages: tuple[Algorithm, ...]

    handles_constraints: ClassVar[bool] = True
    handles_objectives: ClassVar[bool] = True

    def search(self, task: Task, x0: Vector) -> Search:
        start, stop = x0, None
        for done, stage in enumerate(self.stages):
            left = len(self.stages) - done
            share = task.remaining // left if left > 1 else None
            stop = yield from task.run(stage, start, share, algorithm_name(stage))
            start = task.best.x
        if stop is not None:
            task.end(stop)


@attrs.frozen
class Handled(Composite):
    """One algorithm under a chosen handling of constraints: the spec `pso:handling=deb`."""

    stages: tuple[Algorithm]
    handling: Handling = option("lagrangian", "How constraints become one number")

    handles_constraints: ClassVar[bool] = True
    handles_objectives: ClassVar[bool] = True

    @property
    def spec(self) -> str:
        spec = super().spec
        return f"{spec}{',' if '=' in spec else ':'}handling={self.handling}"

    def search(self, task: Task, x0: Vector) -> Search:
        return task.drive(self.stages[0], x0, self.handling)

"""A search that ends with the evidence of its convergence."""

import functools
import math
from collections.abc import Generator

import attrs
import numpy as np

from thalweg.api.fitting import convergence
from thalweg.api.fitting.covariance import listed
from thalweg.api.fitting.tangent import Tangent, measure_tangent
from thalweg.arrays import Vector
from thalweg.problems.space import Space
from thalweg.result import Stop
from thalweg.search.algorithms import Composite, stages_of
from thalweg.search.task import Algorithm, Search, Task

_UNCHECKED = "The run ended before the fit could be shown to be at a minimum."
# Each examination ends with a Gauss-Newton step, so a few finish what a global search leaves.
_EXAMINATIONS = 4
# Gauss-Newton steps that go on for this many Jacobians are creeping, and pause to be examined.
_PATIENCE = 300
_SETTLED = 0.9999  # of the value halfway through a search


class Examined(Composite):
    """Runs an algorithm on a little less than the budget, then examines the best point.

    If the examination comes upon a lower point, the search goes on from there.
    """

    handles_constraints = True

    def __init__(self, algorithm: Algorithm, space: Space) -> None:
        self.stages = (algorithm,)
        self._names = functools.partial(listed, space)
        self.tangent: Tangent | None = None
        self.doubt: str | None = _UNCHECKED

    def search(self, task: Task, x0: Vector) -> Search:
        self.tangent, self.doubt = None, _UNCHECKED
        cost, first = convergence.cost(task), task.best.value
        # On a budget that barely lets the fit move, the evidence is not worth saving for.
        reserve = min(max(task.remaining // 10, cost), _EXAMINATIONS * cost)
        reserve = reserve if task.remaining >= 2 * cost else 0
        stop, has_settled, is_smooth = None, False, True
        while True:
            if is_smooth and task.remaining > reserve:
                stop, has_settled = yield from self._descend(task, x0, reserve)
            if task.best.value == math.inf:
                break
            self.tangent = measure_tangent(task)
            examination = convergence.Examination(task, self.tangent, first, self._names)
            self.doubt, x0 = examination.doubt(has_settled), task.best.x
            self.tangent = attrs.evolve(self.tangent, treads=examination.treads)
            # On a staircase, the examination's own steps get further than a search by slopes.
            is_smooth = not examination.flat.any()
            is_moved = examination.has_found_lower and not np.array_equal(x0, self.tangent.x)
            is_paused = is_smooth and stop is Stop.BUDGET and task.remaining > 2 * reserve
            if not (is_moved or is_paused):
                break
        if stop is not None and (stop is not Stop.BUDGET or task.remaining <= reserve):
            task.end(stop)

    def _descend(
        self, task: Task, x0: Vector, reserve: int
    ) -> Generator[None, None, tuple[Stop | None, bool]]:
        """Run the algorithm; return what ended it, and whether it had stopped gaining by then."""
        share = task.remaining - reserve
        if "residuals" in self.needs and len(stages_of(self)) < 2:
            share = min(share, max(_PATIENCE * (task.dimension + 1), share // 2))
        midway, value_midway = task.spent + share / 2, math.inf
        with task.limit(share if share < task.remaining else None) as limit:
            for _ in task.drive(self.stages[0], x0):
                value_midway = task.best.value if task.spent <= midway else value_midway
                yield
        return limit.stop, limit.stop is None or task.best.value > _SETTLED * value_midway

"""Constraints for an algorithm that knows none: rounds on a merit, each followed by a repair."""

from collections.abc import Generator
from typing import TYPE_CHECKING

import numpy as np

from thalweg.arrays import Vector
from thalweg.evaluation.gate import Gate
from thalweg.result import Stop
from thalweg.search.algorithms import Algorithm, iterate
from thalweg.search.merit import Lagrangian, Merit
from thalweg.search.repair import Repair

if TYPE_CHECKING:
    from thalweg.search.task import Task

_ROUND_SHARE = 0.6
_MOST_ROUNDS = 40


def search_on_merit(
    algorithm: Algorithm, x0: Vector, task: "Task", gate: Gate, merit: Merit, repair: Repair
) -> Generator[None, None, None]:
    """Minimise the merit. One that learns is improved from what was found, for another round.

    The merit is fixed during each search, so an algorithm may compare new values with old ones.
    """
    x, row = x0, gate.recall(x0)
    if not merit.is_calibrated:
        probes = min(max(task.remaining // 20, 2), 2 * task.dimension + 10)
        merit.calibrate(np.vstack([row, gate.evaluate(task.sample(probes))]))
    if not isinstance(merit, Lagrangian):
        gate.make_free(x, row)
        yield from iterate(algorithm, task, x, gate.ledger)
        return
    for _ in range(_MOST_ROUNDS):
        merit.lowest = None
        merit(x[None], row[None])
        gate.make_free(x, row)
        with task.limit(max(_ROUND_SHARE * task.remaining, 1)) as limit:
            yield from iterate(algorithm, task, x, gate.ledger)
        if merit.lowest is not None:
            _, x, row = merit.lowest
            if not task.integral.all():
                repair.restore(x, row)
            repair.settle()
            if merit.update(row) and limit.stop is not Stop.BUDGET:
                return
        if task.remaining < 1:
            return

"""Constraints for an algorithm that knows none: rounds on a merit, each followed by a repair."""

from collections.abc import Generator
from typing import TYPE_CHECKING

import numpy as np

from thalweg.arrays import Vector
from thalweg.evaluation.gate import Gate
from thalweg.problems.constraints import TOLERANCE
from thalweg.result import Stop
from thalweg.search.algorithms import Algorithm, iterate
from thalweg.search.derivatives import Derivatives
from thalweg.search.merit import Merit

if TYPE_CHECKING:
    from thalweg.search.task import Task

_ROUND_SHARE = 0.6
_MOST_ROUNDS = 40
_REPAIR_STEPS = 12


def search_in_rounds(
    algorithm: Algorithm, x0: Vector, task: "Task", gate: Gate, derivatives: Derivatives
) -> Generator[None, None, None]:
    """Minimise the merit, improve the merit from what was found, and search again from there.

    The merit is fixed during each search, so an algorithm may compare new values with old ones.
    """
    merit = derivatives.merit
    assert merit is not None
    x, row = x0, gate.recall(x0)
    if not merit.is_calibrated:
        probes = min(max(task.remaining // 20, 2), 2 * task.dimension + 10)
        merit.calibrate(np.vstack([row, gate.evaluate(task.sample(probes))]))
    for _ in range(_MOST_ROUNDS):
        merit.lowest = None
        merit(x[None], row[None])
        gate.make_free(x, row)
        with task.limit(max(_ROUND_SHARE * task.remaining, 1)) as limit:
            yield from iterate(algorithm, task, x, gate.ledger)
        if merit.lowest is not None:
            _, x, row = merit.lowest
            repair(x, row, task, gate, derivatives, merit)
            if merit.update(row) and limit.stop is not Stop.BUDGET:
                return
        if task.remaining < 1:
            return


def repair(
    x: Vector, row: Vector, task: "Task", gate: Gate, derivatives: Derivatives, merit: Merit
) -> None:
    """Take the shortest Newton steps from `x` onto the constraints that it breaks.

    A merit's minimum lies just outside, and few algorithms can meet an equality to six digits by
    themselves. The gate keeps any feasible point that this finds.
    """
    active = merit.floors < 0
    jacobian = None
    for _ in range(_REPAIR_STEPS):
        violation = gate.violations(row[None])[0]
        if not TOLERANCE < violation < np.inf or task.integral.all():
            return
        if is_fresh := jacobian is None:
            jacobian = derivatives.differences(x, row)[merit.columns]
        assert jacobian is not None
        values = row[merit.columns]
        active |= values > 0
        step = _shortest_step(x, values[active], jacobian[active], task)
        if not np.isfinite(step).all():
            return
        trial = task.domain.clip(x + step)
        trial_row = gate.evaluate(trial[None], single=True)[0]
        after = gate.violations(trial_row[None])[0]
        if after > violation / 4:
            if is_fresh and after > 4 * violation:
                return
            jacobian = None
        if after < violation or is_fresh:
            x, row = trial, trial_row


def _shortest_step(x: Vector, values: Vector, jacobian: Vector, task: "Task") -> Vector:
    scaled = np.nan_to_num(jacobian, nan=0, posinf=0, neginf=0) * task.scale
    sizes = np.abs(scaled).max(axis=1)
    sizes[sizes == 0] = 1
    movable = ~task.integral
    step = np.zeros_like(x)
    # A coordinate that would leave the box stops at its bound, and the others make up for it.
    for _ in range(len(x)):
        wanted = -(values + scaled[:, ~movable] @ step[~movable]) / sizes
        step[movable] = np.linalg.lstsq(scaled[:, movable] / sizes[:, None], wanted, 1e-7)[0]
        inside = np.clip(step, (task.lower - x) / task.scale, (task.upper - x) / task.scale)
        movable &= inside == step
        if (inside == step).all() or not movable.any():
            break
        step = inside
    moved: Vector = step * task.scale
    return moved

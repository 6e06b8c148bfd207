"""The best point of a run so far."""

import math
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Indices, Matrix, Vector
from thalweg.evaluation.feasibility import Feasibility
from thalweg.evaluation.ledger import Ledger
from thalweg.problems.adapter import Adapter
from thalweg.problems.evaluations import VALUE_ALONE, Evaluations
from thalweg.problems.problem import Problem
from thalweg.result import Improvement, Progress

_HISTORY_SPACING = 1.02  # Improvements this close in `spent` are merged, so memory stays flat.


class Best(NamedTuple):
    """The best position so far: the least violation first, then the lowest value.

    `violation` is 0 if the position is feasible, and else its largest breach of a constraint.
    """

    x: Vector
    value: float
    violation: float
    stage: str | None


class Incumbent:
    """Keeps the `best`, with its `point` in the user's variables and its `evaluation`."""

    def __init__(
        self, problem: Problem, adapter: Adapter | None, ledger: Ledger, start: Vector
    ) -> None:
        self._problem, self._adapter, self._ledger = problem, adapter, ledger
        self.best = Best(problem.space.position(start), math.inf, math.inf, None)
        self.point = start
        self.evaluation: Evaluations | None = None
        self.feasible_value = math.inf
        self.feasibility: Feasibility | None = None
        self.history: list[Improvement] = []
        self.is_final = False
        """Whether the adapter has seen enough, as when a validation loss has turned."""

    def consider(self, positions: Matrix, points: Matrix, evaluations: Evaluations) -> None:
        """Take a batch that has just been paid for. Its failed values become +inf."""
        values = evaluations.values
        # Most steps of a search by single points change nothing, and need no more than this.
        if (
            evaluations.layout is VALUE_ALONE
            and values.size == 1
            and self.feasible_value <= values.item() < math.inf
        ):
            return
        top, violation = int(values.argmin()), 0.0
        # A span that is finite shows in one step that every value is.
        if (
            evaluations.constraints.size
            or not values.item(values.argmax()) - values.item(top) < math.inf
        ):
            values[failed := ~evaluations.is_finite] = math.inf
            self._ledger.failures += int(np.count_nonzero(failed))
            if evaluations.constraints.size:
                self.feasibility = self.feasibility or Feasibility(evaluations.layout)
                self.feasibility.observe(evaluations)
            violations = self.violations(evaluations)
            if self.feasibility is not None:
                self.feasibility.note_near_misses(
                    positions, evaluations, violations, self._ledger.stage
                )
            top = int(rank(values, violations)[0])
            violation = violations.item(top)
        if self._is_beaten_by(values.item(top), violation):
            spent = self._ledger.spent - len(values) + top + 1
            self.keep(positions[top], points[top], evaluations[top], not violation, spent)

    def keep(
        self, x: Vector, point: Vector, evaluation: Evaluations, is_feasible: bool, spent: float
    ) -> None:
        """Take a new best, which was found when `spent` had been spent."""
        ledger, value = self._ledger, evaluation.values.item()
        violation = 0.0 if is_feasible else evaluation.breaches.max().item()
        x = x.copy()
        x.flags.writeable = False
        self.best = Best(x, value, violation, ledger.stage if ledger.limits else None)
        self.point, self.evaluation = point.copy(), evaluation
        self.feasible_value = value if is_feasible else math.inf
        if self.history:  # Trials in flight are paid for whole, and may give some of that back.
            spent = max(spent, self.history[-1].spent)
        if len(self.history) > 1 and spent < self.history[-2].spent * _HISTORY_SPACING:
            self.history.pop()
        self.history.append(Improvement(spent, ledger.seconds, value, violation))
        if self._adapter is not None and self._adapter.improved(x, value):
            self.is_final = True

    def violations(self, evaluations: Evaluations) -> Vector:
        """Return how far each evaluation is from feasible, in no unit; inf where it failed."""
        if self.feasibility is not None:
            return self.feasibility.violations(evaluations)
        return np.where(evaluations.values < math.inf, 0, math.inf)

    def progress(self) -> Progress:
        """Return the state of the run in the user's terms."""
        ledger, best = self._ledger, self.best
        fun = self._problem.sign * best.value if best.value < math.inf else math.nan
        work = ledger.spent, ledger.nfev, ledger.nit, ledger.seconds
        return Progress(self._problem.space.show(self.point), fun, best.violation, *work)

    def _is_beaten_by(self, value: float, violation: float) -> bool:
        if not violation:
            return value < self.feasible_value
        if self.evaluation is None or not self.best.violation:
            return value < math.inf and self.evaluation is None
        # Measured again, since the constraints' scales have grown with every point.
        return (violation, value) < (self.violations(self.evaluation).item(), self.best.value)


def rank(values: Vector, violations: Vector) -> Indices:
    """Order evaluations from best to worst, by the rule of `Best`."""
    return np.lexsort((values, violations))

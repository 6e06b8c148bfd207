"""Which evaluations meet the constraints, judged without regard to the constraints' units."""

import math
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.problems.evaluations import Evaluations, Layout

# Violations, as shares of each constraint's scale, under which a better point is worth repairing.
# There are several so that a loose one, which may be beyond repair, never hides a close one.
_NEAR_MISSES = (1e-12, 1e-8, 1e-4)
_TINY = float(np.finfo(float).tiny)


class NearMiss(NamedTuple):
    """A position that only just breaks a constraint, and the stage that found it."""

    value: float
    x: Vector
    evaluation: Evaluations
    stage: str | None


class Feasibility:
    """The constraints of one run.

    A constraint is met exactly or not at all, until a repair has shown from its slopes how much
    of a breach is only rounding: that is its `allowance`.
    """

    def __init__(self, layout: Layout) -> None:
        count = layout.inequalities + layout.equalities
        self.is_equality = np.arange(count) >= layout.inequalities
        self.allowance = np.zeros(count)
        self.slopes = np.zeros(count)
        """How much each constraint changed across the box, by its slope at the last repair."""
        self.has_interior = False
        self._lowest, self._highest = np.full(count, np.inf), np.full(count, -np.inf)
        self._near_misses: dict[float, NearMiss] = {}

    @property
    def scale(self) -> Vector:
        """Each constraint's unit: by its slope where that is known, else by its range so far."""
        spread = self._highest - self._lowest
        spread = np.where(spread > 0, spread, np.where(self._highest, np.abs(self._highest), 1))
        return np.where(self.slopes > 0, self.slopes, spread)

    def observe(self, evaluations: Evaluations) -> None:
        """Learn the constraints' ranges from the evaluations that did not fail."""
        values = evaluations.constraints[evaluations.values < math.inf]
        np.minimum(self._lowest, values.min(axis=0, initial=np.inf), out=self._lowest)
        np.maximum(self._highest, values.max(axis=0, initial=-np.inf), out=self._highest)
        self.has_interior = self.has_interior or bool((values < 0).all(axis=1).any())

    def violations(self, evaluations: Evaluations) -> Vector:
        """Return each worst breach as a share of its scale: 0 if feasible, inf if failed."""
        breaches = evaluations.breaches
        with np.errstate(all="ignore"):
            shares = np.maximum(breaches / self.scale, _TINY)
        worst = shares.max(axis=1, initial=0, where=breaches > self.allowance)
        return np.where(evaluations.values < math.inf, worst, math.inf)

    def note_near_misses(
        self, positions: Matrix, evaluations: Evaluations, violations: Vector, stage: str | None
    ) -> None:
        """Keep the lowest of the points that only just break a constraint."""
        for at in np.flatnonzero((violations > 0) & (violations <= _NEAR_MISSES[-1])).tolist():
            tier = next(limit for limit in _NEAR_MISSES if violations[at] <= limit)
            value = evaluations.values.item(at)
            if tier not in self._near_misses or value < self._near_misses[tier].value:
                self._near_misses[tier] = NearMiss(
                    value, positions[at].copy(), evaluations[at], stage
                )

    def near_misses(self, value: float) -> list[NearMiss]:
        """Return those that are kept and lie under `value`, the closest to feasible first."""
        return [miss for _, miss in sorted(self._near_misses.items()) if miss.value < value]

    def forget(self, miss: NearMiss) -> None:
        """Drop a near miss that has had its repair."""
        self._near_misses = {t: kept for t, kept in self._near_misses.items() if kept is not miss}

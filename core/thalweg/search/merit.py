"""The merit that stands for objective and constraints together: an augmented Lagrangian."""

import math

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.problems.calls import Layout
from thalweg.problems.constraints import TOLERANCE

# Breaking a constraint by its typical spread costs this many typical spreads of the objective.
_FIRST_PENALTY = 10.0
_GROWTH = 10.0


class Merit:
    """f + Σ (weight·(c + shift))², where an inequality counts only while c + shift > 0.

    The shifts are the multipliers over the penalties. They let the merit's minimum reach the
    constraint at a finite weight. The merit also remembers the lowest position that it has seen.
    """

    def __init__(self, layout: Layout) -> None:
        count = layout.inequalities + layout.equalities
        self.columns = slice(1, 1 + count)
        self.weights = np.full(count, math.sqrt(_FIRST_PENALTY))
        self.shifts = np.zeros(count)
        self.floors = np.where(np.arange(count) < layout.inequalities, 0, -np.inf)
        self.is_calibrated = False
        self.lowest: tuple[float, Vector, Vector] | None = None
        self._last_breach = np.full(count, np.inf)

    def __call__(self, positions: Matrix, rows: Matrix) -> Vector:
        penalties = self.penalties(rows)
        with np.errstate(over="ignore"):
            merits: Vector = rows[:, 0] + np.einsum("ij,ij->i", penalties, penalties)
        merits[np.isnan(merits)] = math.inf
        if len(merits):
            top = merits.argmin()
            if merits[top] < (self.lowest[0] if self.lowest else math.inf):
                self.lowest = merits[top], positions[top].copy(), rows[top].copy()
        return merits

    def penalties(self, rows: Matrix) -> Matrix:
        """Return the terms whose squares are added to the objective."""
        penalties: Matrix = self.weights * np.maximum(
            rows[..., self.columns] + self.shifts, self.floors
        )
        return penalties

    def penalty_jacobian(self, row: Vector, jacobian: Matrix) -> Matrix:
        """Return the derivatives of the penalties, from those of a whole row."""
        counts = row[self.columns] + self.shifts > self.floors
        slopes: Matrix = (self.weights * counts)[:, None] * jacobian[self.columns]
        return slopes

    def calibrate(self, rows: Matrix) -> None:
        """Set the weights from scattered evaluations, so that no unit of measure matters."""
        self.is_calibrated = True
        rows = rows[rows[:, 0] < math.inf, : self.columns.stop]
        if len(rows) > 1:
            deviations = np.abs(rows - np.median(rows, axis=0))
            spreads = np.median(deviations, axis=0)
            spreads = np.where(spreads > 0, spreads, deviations.max(axis=0))
            spreads[spreads == 0] = 1
            self.weights = math.sqrt(_FIRST_PENALTY * spreads[0]) / spreads[1:]

    def update(self, row: Vector) -> bool:
        """Learn from the row at the merit's minimum. Return whether the merit was right already."""
        shifts = np.maximum(row[self.columns] + self.shifts, self.floors)
        breach = np.abs(shifts - self.shifts)
        # Moving the shifts is enough while it cuts the breach fast; a stiffer merit is harder.
        growth = np.where((breach > self._last_breach / 4) & (breach > TOLERANCE), _GROWTH, 1)
        self.weights, self.shifts = self.weights * np.sqrt(growth), shifts / growth
        self._last_breach = breach
        return bool((breach <= TOLERANCE).all())

"""Merits: the one number that stands for objective and constraints together."""

import math
from typing import Literal, TypeAlias

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import Mismatch
from thalweg.evaluation.feasibility import Feasibility

Handling: TypeAlias = Literal["lagrangian", "penalty", "deb"]

_GROWTH = 10.0
_SETTLED = 1e-8  # The share of a constraint's scale under which a shift has stopped moving.
_DEB_EQUALITY = 1e-4  # The share within which an equality counts as met, after CEC 2006.
_INFEASIBLE = 1e80  # Above any objective, and yet its square is finite.


class Merit:
    """A static penalty: f + Σ (weight·(c + shift))², an inequality counting while c + shift > 0."""

    penalty = 1e6
    """Breaking a constraint by its typical spread costs this many spreads of the objective."""

    def __init__(self, feasibility: Feasibility) -> None:
        self._feasibility, self.columns = feasibility, feasibility.columns
        self.floors = np.where(feasibility.is_equality, -np.inf, 0)
        self.shifts = np.zeros(len(self.floors))
        self._spreads = np.ones(1 + len(self.floors))
        self.weights = np.full(len(self.floors), math.sqrt(self.penalty))
        self.is_calibrated = False

    def __call__(self, positions: Matrix, rows: Matrix) -> Vector:
        with np.errstate(over="ignore"):
            penalties = self.penalties(rows)
            merits: Vector = rows[:, 0] + np.einsum("ij,ij->i", penalties, penalties)
        merits[np.isnan(merits)] = math.inf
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
        if len(rows):
            deviations = np.abs(rows - np.median(rows, axis=0))
            spreads = np.median(deviations, axis=0)
            for fallback in (deviations.max(axis=0), np.abs(rows[0]), 1):
                spreads = np.where(spreads > 0, spreads, fallback)
            self._spreads = spreads
            self.weights = math.sqrt(self.penalty * spreads[0]) / spreads[1:]


class Lagrangian(Merit):
    """The augmented Lagrangian, which also remembers the lowest position that it has seen.

    The shifts are the multipliers over the penalties. They let the merit's minimum reach the
    constraint at a finite weight.
    """

    penalty = 10.0

    def __init__(self, feasibility: Feasibility) -> None:
        super().__init__(feasibility)
        self.lowest: tuple[float, Vector, Vector] | None = None
        self._last_breach = np.full(len(self.floors), np.inf)

    def __call__(self, positions: Matrix, rows: Matrix) -> Vector:
        merits = super().__call__(positions, rows)
        if len(merits):
            top = merits.argmin()
            if merits[top] < (self.lowest[0] if self.lowest else math.inf):
                self.lowest = merits[top], positions[top].copy(), rows[top].copy()
        return merits

    def update(self, row: Vector) -> bool:
        """Learn from the row at the merit's minimum. Return whether the merit was right already."""
        shifts = np.maximum(row[self.columns] + self.shifts, self.floors)
        breach, scale = np.abs(shifts - self.shifts), self._feasibility.scale
        is_moving = breach > _SETTLED * np.minimum(scale, self._spreads[1:])
        # Moving the shifts is enough while it cuts the breach fast; a stiffer merit is harder.
        growth = np.where((breach > self._last_breach / 4) & is_moving, _GROWTH, 1)
        # A constraint that is far flatter at its edge than across the box starts again from there.
        least = math.sqrt(self.penalty * self._spreads[0]) / scale
        is_slack = (least > _GROWTH * self.weights) & (self._feasibility.slopes > 0) & is_moving
        self.weights = np.where(is_slack, least, self.weights * np.sqrt(growth))
        self.shifts = np.where(is_slack, 0, shifts / growth)
        self._last_breach = breach
        return not is_moving.any()


class DebRules(Merit):
    """Deb's (2000) order: feasible points by value, then the others by their total violation."""

    def __call__(self, positions: Matrix, rows: Matrix) -> Vector:
        shares = self._feasibility.breaches(rows) / self._spreads[1:]
        total = np.maximum(shares - _DEB_EQUALITY * self._feasibility.is_equality, 0).sum(axis=1)
        # The logarithm keeps the order of both tiny and huge violations within a float.
        penalised = _INFEASIBLE * (1000 + np.log(np.maximum(total, 1e-300)))
        return np.where((total > 0) & (rows[:, 0] < math.inf), penalised, rows[:, 0])

    def penalties(self, rows: Matrix) -> Matrix:
        raise Mismatch(
            "handling=deb only ranks points, and this algorithm needs slopes. "
            "Use handling=lagrangian or handling=penalty."
        )


MERITS: dict[Handling, type[Merit]] = {"lagrangian": Lagrangian, "penalty": Merit, "deb": DebRules}

"""Merits: the one number that stands for objective and constraints together."""

import math
from typing import Literal, TypeAlias

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import Mismatch
from thalweg.evaluation.feasibility import Feasibility
from thalweg.problems.evaluations import Evaluations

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
        self._feasibility = feasibility
        self.floors = np.where(feasibility.is_equality, -np.inf, 0)
        self.shifts = np.zeros(len(self.floors))
        self._spreads = np.ones(1 + len(self.floors))
        self.weights = np.full(len(self.floors), math.sqrt(self.penalty))
        self.is_calibrated = False

    def __call__(self, positions: Matrix, batch: Evaluations) -> Vector:
        with np.errstate(over="ignore"):
            penalties = self.penalties(batch)
            merits: Vector = batch.values + np.einsum("ij,ij->i", penalties, penalties)
        merits[np.isnan(merits)] = math.inf
        return merits

    def penalties(self, batch: Evaluations) -> Matrix:
        """Return the terms whose squares are added to the objective."""
        penalties: Matrix = self.weights * np.maximum(batch.constraints + self.shifts, self.floors)
        return penalties

    def penalty_slopes(self, here: Evaluations, slopes: Matrix) -> Matrix:
        """Return the derivatives of the penalties, from those of the constraints."""
        counts = here.constraints[0] + self.shifts > self.floors
        weighted: Matrix = (self.weights * counts)[:, None] * slopes
        return weighted

    def calibrate(self, batch: Evaluations) -> None:
        """Set the weights from scattered evaluations, so that no unit of measure matters."""
        self.is_calibrated = True
        rows = np.column_stack([batch.values, batch.constraints])[batch.values < math.inf]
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
        self.lowest = math.inf, np.empty(0), Evaluations.of(np.empty(0))
        self._last_breach = np.full(len(self.floors), np.inf)

    def __call__(self, positions: Matrix, batch: Evaluations) -> Vector:
        merits = super().__call__(positions, batch)
        if len(merits) and merits[top := int(merits.argmin())] < self.lowest[0]:
            self.lowest = merits[top], positions[top].copy(), batch[top]
        return merits

    def update(self, lowest: Evaluations) -> bool:
        """Learn from the merit's minimum. Return whether the merit was right already."""
        shifts = np.maximum(lowest.constraints[0] + self.shifts, self.floors)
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

    def __call__(self, positions: Matrix, batch: Evaluations) -> Vector:
        shares = batch.breaches / self._spreads[1:]
        total = np.maximum(shares - _DEB_EQUALITY * self._feasibility.is_equality, 0).sum(axis=1)
        # The logarithm keeps the order of both tiny and huge violations within a float.
        penalised = _INFEASIBLE * (1000 + np.log(np.maximum(total, 1e-300)))
        return np.where((total > 0) & (batch.values < math.inf), penalised, batch.values)

    def penalties(self, batch: Evaluations) -> Matrix:
        raise Mismatch(
            "handling=deb only ranks points, and this algorithm needs slopes. "
            "Use handling=lagrangian or handling=penalty."
        )


MERITS: dict[Handling, type[Merit]] = {"lagrangian": Lagrangian, "penalty": Merit, "deb": DebRules}

"""The step under constraints, and the merit that judges it."""

import math
from collections.abc import Callable

import numpy as np

from thalweg import Matrix, Vector
from thalweg_algorithms.trust_region.model import Model
from thalweg_algorithms.trust_region.region import Region
from thalweg_algorithms.trust_region.step import minimise

NORMAL_RADIUS = 0.8
"""The share of the radius that may go on feasibility, so that some is left for the objective."""

PENALTY_MARGIN = 2
"""The penalty over the norm of the multipliers. Above 1, the merit's minimum is the problem's."""

LEAST_PENALTY = 0.1
"""Without it, a constraint that has no multiplier could be broken for nothing."""

SLSQP_STEPS = 25
"""On the models, whose own errors are greater than what more steps would gain."""

MARGIN = 1e-10
"""In radii: the room that an equality gets, and how far inside an inequality a step aims."""

ACTIVE = 1e-4
"""A constraint or wall within this many radii of the step's end has a multiplier."""


def infeasibility(constraints: Vector, inequalities: int) -> float:
    """The norm of the violations of so many inequalities, followed by equalities."""
    return math.hypot(*np.maximum(constraints[:inequalities], 0), *constraints[inequalities:])


class CompositeStep:
    """Byrd and Omojokun's step, on the curved models: first towards feasibility, then downhill.

    `outputs` are those at the centre, in the model's units. Each output is measured in units of
    its change across the region, so that a violation is about a distance in radii.

    Attributes:
        offset: The step.
        multipliers: The weights of the model's outputs in the Lagrangian.
        penalties: Their weights in the merit, f + |penalties · violations|.
    """

    def __init__(self, model: Model, region: Region, outputs: Vector, inequalities: int) -> None:
        self.model, self.region, self.outputs = model, region, outputs
        self.inequalities = inequalities
        self.is_equality = np.arange(len(outputs) - 1) >= inequalities
        # A slope may vanish, at a saddle or a minimum of its function; then the curvature counts.
        units = np.hypot(np.linalg.norm(model.slopes, axis=0), np.sqrt(model.variance) / 10)
        self.units = np.maximum(units, 1e-12)
        self.walls, self.room = self._walls()
        normal = minimise(self._infeasibility, self._gauss_newton, region, NORMAL_RADIUS)
        tangential = self._tangential(normal)
        multipliers = self._multipliers(tangential)
        penalty = max(PENALTY_MARGIN * math.hypot(*multipliers), LEAST_PENALTY)
        rise, relief = self._effect(normal)
        if relief > 0:  # Whatever the objective does, a step towards feasibility must pay.
            penalty = max(penalty, 2 * rise / relief)
        gains = [
            penalty * relief - rise for rise, relief in map(self._effect, [normal, tangential])
        ]
        self.offset = tangential if gains[1] >= gains[0] else normal
        self.multipliers = np.append(1, multipliers * self.units[0] / self.units[1:])
        self.penalties = penalty * self.units[0] / self.units[1:]

    def _constraints(self, u: Vector) -> Vector:
        return np.asarray(((self.outputs + self.model(u)) / self.units)[1:])

    def _jacobian(self, u: Vector) -> Matrix:
        return np.asarray(self.model.jacobian(u) / self.units[:, None])

    def _infeasibility(self, u: Vector) -> float:
        return infeasibility(self._constraints(u), self.inequalities)

    def _gauss_newton(self, u: Vector) -> tuple[Vector, Matrix]:
        values = self._constraints(u)
        counts = self.is_equality | (values > 0)
        jacobian = self._jacobian(u)[1:][counts]
        hessian = jacobian.T @ jacobian + 1e-8 * np.eye(len(u))  # Of many such steps, the shortest.
        return values[counts] @ jacobian, hessian

    def _effect(self, u: Vector) -> tuple[float, float]:
        """The rise of the objective, and the fall of the infeasibility."""
        rise = self.model(u)[0] / self.units[0]
        return rise, self._infeasibility(0 * u) - self._infeasibility(u)

    def _walls(self) -> tuple[Matrix, Vector]:
        """The walls of the box that cut the region, as `walls @ u ≤ room`."""
        axes, (down, up) = self.region.axes.T, self.region.room()
        lengths = np.tile(np.linalg.norm(axes, axis=1), 2)
        walls, room = np.vstack([axes, -axes]) / lengths[:, None], np.append(up, -down) / lengths
        return walls[room < 1], room[room < 1]

    def _tangential(self, normal: Vector) -> Vector:
        """The lowest point at which no constraint is broken by more than after the normal step."""
        from scipy import optimize

        # An equality is two inequalities here, since SLSQP gives up on redundant equalities.
        rows = np.append(np.arange(len(self.is_equality)), np.flatnonzero(self.is_equality))
        signs = np.where(np.arange(len(rows)) < len(self.is_equality), 1, -1)
        allowed = np.maximum(signs * self._constraints(normal)[rows], 0)
        allowed += np.where(self.is_equality[rows], MARGIN, -MARGIN * (allowed == 0))

        def slack(u: Vector) -> Vector:
            left = allowed - signs * self._constraints(u)[rows]
            return np.concatenate([left, self.room - self.walls @ u, [(1 - u @ u) / 2]])

        def slack_jacobian(u: Vector) -> Matrix:
            return -np.vstack([signs[:, None] * self._jacobian(u)[1:][rows], self.walls, u])

        solve: Callable[..., optimize.OptimizeResult] = optimize.minimize
        found = solve(
            lambda u: self.model(u)[0] / self.units[0],
            normal,
            jac=lambda u: self._jacobian(u)[0],
            method="SLSQP",
            constraints={"type": "ineq", "fun": slack, "jac": slack_jacobian},
            options={"maxiter": SLSQP_STEPS, "ftol": 1e-10},
        ).x
        if not np.isfinite(found).all():
            return normal
        found /= max(1, math.hypot(*found))
        return np.asarray(self.region.offsets(self.region.points(found[None]))[0])

    def _multipliers(self, u: Vector) -> Vector:
        """The least-squares multipliers of the constraints that are active at `u`."""
        jacobian = self._jacobian(u)
        active = self.is_equality | (self._constraints(u) > -ACTIVE)
        normals = np.vstack([jacobian[1:][active], self.walls[self.room - self.walls @ u < ACTIVE]])
        multipliers = np.zeros(len(active))
        multipliers[active] = np.linalg.lstsq(normals.T, -jacobian[0], 1e-4)[0][: active.sum()]
        return np.where(self.is_equality, multipliers, np.maximum(multipliers, 0))

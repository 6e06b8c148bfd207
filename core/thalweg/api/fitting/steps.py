"""Gauss-Newton steps that keep to the bounds, and to the constraints' tangents."""

import numpy as np

from thalweg.api.fitting.tangent import Tangent
from thalweg.arrays import Matrix, Vector
from thalweg.search.task import Task

# Keeps directions that the residuals ignore open, as a constraint may need them.
_LEAST_DAMPING = 1e-24


class Steps:
    """The steps from a tangent's point. Rounded variables move only by a given jump."""

    def __init__(self, task: Task, tangent: Tangent) -> None:
        x, self._domain = tangent.x, task.domain
        self._normals: Matrix = np.empty((0, len(x)))
        self._slack: Vector = np.empty(0)
        held = task.integral.copy()
        if task.has_constraints:
            self._normals, self._slack = _linear_constraints(task, x)
        else:
            pull = -tangent.residuals @ tangent.jacobian
            held |= np.where(pull > 0, x >= task.domain.upper, x <= task.domain.lower)
        self._tangent, self._held = tangent, held
        self._free = tangent.holding(held)

    def best(self, damping: float = 0.0, jump: Vector | None = None) -> Vector:
        """Return the step of least linearised sum of squares, which includes `jump` if given.

        `damping` is relative to Jacobian columns of unit length.
        """
        x, free = self._tangent.x, self._free
        lengths, singular, axes, residuals = free.factors
        jump = np.zeros_like(x) if jump is None else jump
        if jump.any():
            change = self._tangent.jacobian @ jump
            residuals = residuals + axes @ (change @ free.jacobian / lengths) / singular
        root = np.sqrt(singular**2 + max(damping, _LEAST_DAMPING))
        # In the coordinates z of step = unbounded + z·basis, the sum of squares grows as |z|².
        basis = axes / root[:, None] / lengths * ~self._held
        step = unbounded = jump - (singular * residuals / root) @ basis
        below, above = self._domain.lower - x, self._domain.upper - x
        low, high = np.zeros((2, len(x)), dtype=bool)
        is_bound = bool((self._normals @ step > self._slack).any())
        # Only the bounds that a step crosses are taken in, as there may be very many.
        while is_bound or ((step < below) & ~low).any() or ((step > above) & ~high).any():
            low, high, is_bound = low | (step < below), high | (step > above), False
            rows = np.vstack([self._normals @ basis.T, -basis.T[low], basis.T[high]])
            room = self._slack - self._normals @ unbounded
            room = np.concatenate([room, (unbounded - below)[low], (above - unbounded)[high]])
            if (shift := _shortest(rows, room)) is None:
                return np.zeros_like(x)
            step = unbounded + shift @ basis
        return np.clip(step, below, above)


def _linear_constraints(task: Task, x: Vector) -> tuple[Matrix, Vector]:
    """Return A and b, such that a step s breaks no constraint by more than now where As ≤ b."""
    _, g, h = task.constrained(x)
    slopes = np.nan_to_num(task.jacobian(x)[1:], posinf=0, neginf=0)
    return np.vstack([slopes, -slopes[len(g) :]]), np.maximum(-np.hstack([g, h, -h]), 0)


def _shortest(rows: Matrix, room: Vector) -> Vector | None:
    """Return the shortest z with rows·z ≤ room, by Lawson and Hanson's reduction to NNLS."""
    from scipy.optimize import nnls

    lengths = np.linalg.norm(rows, axis=1)
    rows, room = (
        rows[lengths > 0] / lengths[lengths > 0, None],
        (room / np.where(lengths, lengths, 1))[lengths > 0],
    )
    if (unit := -room.min(initial=0)) == 0:
        return np.zeros(rows.shape[1])
    system = -np.vstack([rows.T, room / unit + 1e-9])  # An equality's two sides need some play.
    target = np.eye(len(system))[-1]
    miss = system @ nnls(system, target, maxiter=30 * len(room))[0] - target
    return -unit * miss[:-1] / miss[-1] if miss[-1] < -1e-12 else None

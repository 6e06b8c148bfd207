"""The quasi-Newton stage: BFGS in a box, sparing with evaluations."""

import contextlib
import math

import numpy as np

from thalweg import Mask, Matrix, Search, Task, Vector
from thalweg_algorithms._shared.mirror import FAR
from thalweg_algorithms._shared.rounding import resolution
from thalweg_algorithms.auto.line_search import search_line

EPSILON = float(np.finfo(float).eps)

DENSE, DENSE_EXACT = 200, 50
"""The most variables for a whole Hessian: with differences, and with the user's cheap gradient."""

STATIONARY = 1e-3
"""At a smooth minimum the slope falls below this share of its recent size; at a kink it stays."""


def fits_dense_hessian(task: Task) -> bool:
    """Whether the D³ work of a step is small beside the cost of its gradient."""
    return int((~task.integral).sum()) <= (DENSE_EXACT if "gradient" in task.offers else DENSE)


class QuasiNewton:
    """Iterate over it to take one step at a time, until no step helps. Integers stay fixed.

    Unlike `slsqp` it can pause, and keeps its Hessian where the next stage can read it. It takes
    its finite differences along directions that are conjugate under that Hessian. All of those
    have the same curvature, so one step length suits them all, and forward differences
    stay accurate however ill-conditioned the objective is.

    Vectors and the Hessian are in units of `scale`, over the real variables only. `reach` is the
    length of the first step in those units.
    """

    def __init__(
        self, task: Task, x: Vector, value: float, reach: float = 0.1, scale: Vector | None = None
    ) -> None:
        self.task, self.x, self.value, self.reach = task, x, value, reach
        self.real = np.flatnonzero(~task.integral)
        self.scale = (task.scale if scale is None else scale)[self.real]
        self.hessian = np.eye(len(self.real))
        self.values = [value]
        self.step = self.gradient = np.zeros(len(self.real))
        self.slopes: list[float] = []
        self.foreseen: list[bool] = []  # For each step, whether it was about as long as Newton's.
        self.updates, self.central, self.finished = 0, False, False
        self.resolution = 0.0  # Of the latest values, if they are rounded.
        self.memory = len(self.real) + 5  # The steps in which BFGS renews its Hessian.
        self.exact = "gradient" in task.offers

    def __iter__(self) -> Search:
        if self.finished:
            return
        # A LinAlgError says that the Hessian or the differences have run out of digits.
        with contextlib.suppress(np.linalg.LinAlgError):
            while len(self.real) and math.isfinite(self.value):
                previous, self.gradient = self.gradient, self._gradient()
                if self.step.any():
                    self._learn(previous)
                if self._move():
                    yield
                    if self._is_precise():
                        break
                elif self.central or self.exact or not self.updates:
                    break
                else:
                    self.central = True
        self.finished = True

    @property
    def stationary(self) -> bool:
        """Whether the slope has all but vanished, which it never does at a kink."""
        recent = self.slopes[-self.memory :]
        return self._is_precise() or (bool(recent) and recent[-1] < STATIONARY * max(recent))

    def _is_precise(self) -> bool:
        """Whether two steps in a row have gained less than the user's `tolerance`."""
        if self.task.precision is None or len(self.values) < 3:
            return False
        return self.values[-3] - self.value < self.task.precision * max(abs(self.value), 1)

    def widths(self) -> Vector:
        """Return `scale`, narrowed for the variables that are far stiffer than the others.

        Where a kink or noise has stopped the descent, that is all of the Hessian to be trusted:
        CMA-ES does worse from its correlations than from none.
        """
        curvatures = np.clip(np.nan_to_num(self.hessian.diagonal()), 1e-300, 1e300)
        return np.asarray(
            self.scale * np.sqrt(np.clip(curvatures.min() / curvatures * 1e3, 1e-24, 1))
        )

    @np.errstate(over="ignore")
    def _room(self) -> tuple[Vector, Vector]:
        """How far each variable may move down and up."""
        task, real = self.task, self.real
        return (task.lower - self.x)[real] / self.scale, (task.upper - self.x)[real] / self.scale

    def _move(self) -> bool:
        """Search along the Newton step, and say whether the value fell."""
        self.step = np.zeros(len(self.real))
        step, slope, share = self._aim()
        least_gain = 2 * EPSILON * abs(self.value) + self.resolution
        if not (slope < -least_gain and np.abs(step).max() < FAR):
            return False
        effort = 1 if self.exact else min(4, 1 + len(self.real) // 3)
        x, value, length = search_line(self.task, self.x, self.value, step, slope, effort)
        if value >= self.value:
            return False
        self.step = (x - self.x)[self.real] / self.scale
        self.x, self.value = x, value
        self.values.append(value)
        self.foreseen.append(0.4 < share * length < 4)
        return True

    @np.errstate(all="ignore")
    def _aim(self) -> tuple[Vector, float, float]:
        """The step in the task's units, the slope along it, and its share of the Newton step."""
        gradient, (down, up) = self.gradient, self._room()
        free = ~(((down == 0) & (gradient >= 0)) | ((up == 0) & (gradient <= 0)))
        self.slopes.append(math.hypot(*gradient[free]))
        newton, full = np.zeros(len(free)), np.zeros(self.task.dimension)
        if not 0 < self.slopes[-1] < math.inf:
            return full, 0, 0
        if not self.updates:
            self.hessian = np.eye(len(free)) * self.slopes[-1] / self.reach / math.sqrt(free.sum())
        newton[free] = np.linalg.solve(self.hessian[np.ix_(free, free)], -gradient[free])
        share = 1.0
        if self.updates:
            # A Hessian that is still too flat promises far more than the last step gave.
            promise, last = -float(gradient @ newton), self.values[-2] - self.value
            share = min(1, 4 * last / promise) if promise > 0 else 0
        step = _step_in_box(self.hessian, share * newton, share * gradient, free, down, up)
        full[self.real] = step * self.scale
        return full, float(gradient @ step), share

    @np.errstate(all="ignore")
    def _learn(self, previous: Vector) -> None:
        step, hessian, change = self.step, self.hessian, self.gradient - previous
        curvature = float(step @ change)
        if not self.updates and 0 < curvature < math.inf:
            # BFGS mends a Hessian that is too flat much faster than one that is too steep.
            hessian = np.eye(len(step)) * (1e-4 * curvature / float(step @ step))
        self.updates += 1
        pushed = hessian @ step
        expected = float(step @ pushed)
        if not (expected > 0 and math.isfinite(curvature)):
            return
        if curvature < 1e-3 * expected:  # Powell's damping keeps it positive definite.
            blend = 0.8 * expected / (expected - curvature)
            change, curvature = blend * change + (1 - blend) * pushed, 0.2 * expected
        elif curvature < expected:  # Too steep here is likely too steep elsewhere (Al-Baali).
            tau = max(curvature / expected, 0.5)
            hessian, pushed, expected = hessian * tau, pushed * tau, expected * tau
        gained, lost = change / math.sqrt(curvature), pushed / math.sqrt(expected)
        self.hessian = hessian + gained[:, None] * gained - lost[:, None] * lost

    def _gradient(self) -> Vector:
        """The gradient at `x`; not finite if the objective fails on both sides of it."""
        if self.exact:
            return self.task.gradient(self.x)[1][self.real] * self.scale
        probes = self._probes()
        shifts, rises = self._measure(probes)
        if not self.updates and 30 * self.resolution > np.abs(rises).max():
            shifts, rises = self._measure(probes := self._probes())
        if self.central:
            back_shifts, back_rises = self._measure(-probes)
            both = np.isfinite(rises) & np.isfinite(back_rises)
            shifts[both] = shifts[both] / 2 - back_shifts[both] / 2
            rises[both] = rises[both] / 2 - back_rises[both] / 2
        if (failed := np.isinf(rises)).any():
            shifts[failed], rises[failed] = self._measure(-probes[failed])
        return np.asarray(np.linalg.solve(shifts, rises))

    def _measure(self, probes: Matrix) -> tuple[Matrix, Vector]:
        """The shifts as rounding left them, and the linear part of the rise along each."""
        points = np.repeat(self.x[None], len(probes), axis=0)
        points[:, self.real] += probes * self.scale
        points = self.task.clip(points)
        shifts, values = (points - self.x)[:, self.real] / self.scale, self.task.values(points)
        self.resolution = resolution(np.append(values, self.value))
        with np.errstate(all="ignore"):
            bends = np.vecdot(shifts @ self.hessian, shifts) / 2 if self.updates else 0
            return shifts, values - self.value - bends

    @np.errstate(all="ignore")
    def _probes(self) -> Matrix:
        """One short shift for each variable, all inside the box."""
        down, up = self._room()
        position = np.abs(self.x[self.real]) / self.scale
        longest = np.maximum(1e-2 if self.resolution else 1e-5, 1e-10 * position)
        if not self.updates:
            return np.diag(np.where(up > -down, 1e-2, -1e-2) * longest)
        # Conjugate directions mix the variables, so one near a wall is probed alone, inwards.
        inside = np.minimum(up, -down) > longest
        probes = np.diag(np.where(up > -down, 1, -1) / np.sqrt(self.hessian.diagonal()))
        probes[np.ix_(inside, inside)] = _conjugate(self.hessian[np.ix_(inside, inside)])
        noise = EPSILON * (abs(self.value) + float(np.abs(self.gradient) @ position))
        length = math.sqrt(noise + self.resolution / 10) * (100 if self.central else 10)
        sizes = np.abs(probes)
        least = 1 / (sizes / (100 * EPSILON * position + 1e-100)).max(axis=1)
        most = 1 / (sizes / longest).max(axis=1)
        return np.asarray(probes * np.minimum(np.maximum(length, least), most)[:, None])


def _conjugate(hessian: Matrix) -> Matrix:
    """Rows that are conjugate under the Hessian, each with curvature 1."""
    return np.asarray(np.linalg.inv(np.linalg.cholesky(hessian)))


def _step_in_box(
    hessian: Matrix,
    newton: Vector,
    gradient: Vector,
    free: Mask,
    down: Vector,
    up: Vector,
) -> Vector:
    """Follow the Newton step to the first wall, hold that variable there, and aim again."""
    step, aim, free = np.zeros(len(newton)), newton, free.copy()
    while (outside := np.flatnonzero(free & ((aim < down) | (aim > up)))).size:
        walls = np.where(aim < down, down, up)[outside]
        shares = (walls - step[outside]) / (aim - step)[outside]
        first = shares.argmin()
        step += shares[first] * (aim - step)
        # A little past the wall, so that rounding cannot leave the variable just short of it.
        step[outside[first]], free[outside[first]] = walls[first] * (1 + 1e-12), False
        aim = step.copy()
        aim[free] -= np.linalg.solve(hessian[np.ix_(free, free)], (gradient + hessian @ step)[free])
    return aim

"""What the derivative methods share: a valid start, the bounds, and units free of any scale."""

import math

import numpy as np

from thalweg import Box, Indices, Mask, Task, Vector

RESOLUTION = 1e-13
"""The share of a variable's range under which a step counts as none."""

_NUDGE = 1e-9
"""The share of a range by which a variable is moved to see whether the objective fails there."""


def valid_start(task: Task, x0: Vector) -> Vector:
    """Return `x0`, or where it has no value, the first random point that has one."""
    x = x0
    while not (task.best.value < math.inf and np.array_equal(task.best.x, x)):
        if task.value(x) < math.inf:
            break
        x = task.sample(1)[0]
    return x


def blocked(box: Box, x: Vector, direction: Vector) -> Mask:
    """Mark the variables that `direction` pushes against a bound which they touch."""
    return np.where(direction > 0, x >= box.upper, x <= box.lower)


class ScaledObjective:
    """The objective in units where each variable's range and the first slope are about 1.

    Points stay in the task's units. Values, gradients and steps are in the scaled ones, so the same
    constants suit any problem, and the squares of gradients neither overflow nor vanish.
    """

    def __init__(self, task: Task, x0: Vector) -> None:
        self._task, self._scale, self._box = task, task.scale, task.domain
        self.bounded = task.domain.bounded
        self._has_failed = False
        self.start = valid_start(task, x0)
        value, gradient = task.gradient(self.start)
        steepest = float(np.abs(gradient * task.scale).max())
        # A start that is level, or infinitely steep, says nothing of the objective's scale.
        self.unit = steepest if 1e-300 < steepest < math.inf else 1.0
        self._factor = task.scale / self.unit
        self.first = self._convert(value, gradient)

    def value(self, x: Vector) -> float:
        """Return the objective at `x`."""
        value = self._task.value(x)
        self._has_failed |= value == math.inf
        return value / self.unit

    def gradient(self, x: Vector, rows: Indices | None = None) -> tuple[float, Vector]:
        """Return the value and gradient; a point without a usable gradient is a failed one."""
        return self._convert(*self._task.gradient(x, rows))

    def probe(self, x: Vector, ceiling: float) -> tuple[float, Vector | None]:
        """Return the value, with the gradient only if that value is under `ceiling`."""
        # A problem that works through rows gets the value from the gradient's own forward pass.
        if not self._task.rows and not (value := self.value(x)) < ceiling:
            return value, None
        value, gradient = self.gradient(x)
        return value, gradient if value < ceiling else None

    def move(self, x: Vector, step: Vector) -> Vector:
        """Return the point that `step` leads to, within the bounds."""
        moved = x + step * self._scale
        return self._box.clip(moved) if self.bounded else moved

    def between(self, x: Vector, moved: Vector) -> Vector:
        """Return the step that leads from `x` to `moved`."""
        return (moved - x) / self._scale

    def free(self, x: Vector, direction: Vector) -> Vector:
        """Return `direction` without the parts that the bounds stop."""
        if not self.bounded:
            return direction
        return np.where(blocked(self._box, x, direction), 0.0, direction)

    def refine(self, x: Vector, gradient: Vector) -> bool:
        """Look for a reason why no step descends from `x`; False if there is none to remove.

        The gradient may be too rough, or `x` may lie at the edge of a region where the objective
        fails. A variable that cannot go downhill there is given a bound, and the others go on.
        """
        if self._task.refine():
            return True
        if not self._has_failed or self._task.rows:
            return False
        self._has_failed = False
        lower, upper, downhill = self._box.lower.copy(), self._box.upper.copy(), np.sign(-gradient)
        nudged = self.move(x, _NUDGE * downhill)
        for index in np.flatnonzero(nudged != x):
            if self.value(np.where(np.arange(len(x)) == index, nudged, x)) == math.inf:
                (upper if downhill[index] > 0 else lower)[index] = x[index]
        if self._has_failed:
            self._box, self.bounded = Box(lower, upper), True
        return self._has_failed

    def _convert(self, value: float, gradient: Vector) -> tuple[float, Vector]:
        gradient *= self._factor
        # The limit leaves room for products of gradients, and NaN does not pass it.
        if value < math.inf and np.vdot(gradient, gradient) < 1e200:
            return value / self.unit, gradient
        self._has_failed = True
        return math.inf, np.zeros_like(gradient)


def negligible(step: Vector) -> bool:
    """Say whether a step, in scaled units, is too short to matter."""
    return not step.dot(step) > RESOLUTION**2

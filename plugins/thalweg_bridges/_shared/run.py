"""One search by a library: what it is given, and its way to the objective."""

from collections.abc import Callable
from math import inf
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

import thalweg
from thalweg import Matrix, Vector
from thalweg_bridges._shared.quarantine import Quarantine

T = TypeVar("T")

FAILED = 1e100
"""What a library sees for a failed point. Infinity would turn its means and ratios into NaN."""

MOST_PLANNED = 2**31 - 1
"""Native libraries count evaluations in 32 bits."""

MOST_LOST = 1000
"""After this many points in a row that are not finite, a library is past recovery."""


class Ended(Exception):
    """Unwinds a library once the task has ended the search."""


class Run:
    """The task as a library can use it: any point may be asked for, and every value is finite.

    A point outside the bounds gets the value of the nearest one inside. Whatever the task raises
    is kept in `ending`, because libraries wrap, replace or swallow what passes through them.

    Attributes:
        budget: The evaluations to plan for, counting the start, which is paid for already.
    """

    def __init__(
        self, task: thalweg.Task, x0: Vector, seed: int, quarantine: Quarantine | None
    ) -> None:
        self.task, self.x0, self.seed = task, task.clip(x0), seed
        self.budget = min(task.remaining + 1, MOST_PLANNED)
        self.bounds = list(zip(task.lower.tolist(), task.upper.tolist(), strict=True))
        self.ending: BaseException | None = None
        self._quarantine = quarantine
        self._lost = 0

    def value(self, x: Vector) -> float:
        """Return the value at one point, from within the library's own loop."""
        return self._call_back(self._value, x)

    def values(self, points: ArrayLike) -> Vector:
        """The same for a batch, with a row for each point."""
        return self._call_back(self.evaluate, points)

    def gradient(self, x: Vector) -> tuple[float, Vector]:
        """The same with the gradient: the problem's own, or the task's finite differences."""
        return self._call_back(self._gradient, x)

    def evaluate(self, batch: ArrayLike) -> Vector:
        """Return the values of a batch, from outside the library."""
        points: Matrix = np.asarray(batch, dtype=np.float64)
        if len(points) == 1:
            return np.array([self._value(points[0])])
        if np.isfinite(points).all():
            self._lost = 0
            values = self.task.values(self.task.domain.clip(points))
        else:
            values = np.full(len(points), inf)
            if (is_finite := np.isfinite(points).all(axis=1)).any():
                values[is_finite] = self.evaluate(points[is_finite])
            self._lose(np.count_nonzero(~is_finite))
        values[values == inf] = FAILED
        return values

    def _call_back(self, request: Callable[[Any], T], points: ArrayLike) -> T:
        if self.ending is not None:
            raise Ended
        if quarantine := self._quarantine:
            quarantine.leave()
        try:
            return request(points)
        except BaseException as error:
            self.ending = error
            raise Ended from None
        finally:
            if quarantine:
                quarantine.enter()

    def _value(self, x: Vector) -> float:
        # The extremes settle it, since NaN is both, in a third of the time of np.isfinite.
        if not -inf < x.item(x.argmin()) <= x.item(x.argmax()) < inf:
            return self._lose(1)
        self._lost = 0
        try:
            value = self.task.value(x)
        except thalweg.AlgorithmError:
            # The task checks the bounds anyway, and most libraries never leave them.
            value = self.task.value(self.task.domain.clip(x))
        return value if value < inf else FAILED

    def _gradient(self, x: Vector) -> tuple[float, Vector]:
        if not np.isfinite(x).all():
            return self._lose(1), np.zeros_like(x)
        self._lost, inside = 0, self.task.domain.clip(x)
        value, slopes = self.task.gradient(inside)
        # Clipping makes the function flat beyond a bound.
        return min(value, FAILED), np.where((inside == x) & np.isfinite(slopes), slopes, 0.0)

    def _lose(self, count: int | np.integer) -> float:
        """A population survives a member that is NaN, so that is only a failed point."""
        self._lost += int(count)
        if self._lost >= MOST_LOST:
            self.task.end(thalweg.Stop.DIVERGED)
        return FAILED

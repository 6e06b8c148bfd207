"""A run's accounts: what has been spent, within which limits, and whether the run is over."""

import contextlib
import math
import time
from collections.abc import Iterator

import attrs

from thalweg.arrays import Vector
from thalweg.result import Stop

# Requests and iterations in a row that spend nothing, before a search counts as stalled. A whole
# run gets ten times as many, so that a portfolio can try its other stages.
_IDLE_STEPS = 1000


@attrs.define(eq=False)
class Limit:
    """A sub-budget: the `spent` at which it ends, and the stage that it is for."""

    end: float
    stage: str | None = None
    stop: Stop | None = None


class Halt(BaseException):
    """Ends the search inside `limit`, or the whole run.

    It is no `Exception`, so that it passes through algorithms and the libraries that they wrap.
    """

    def __init__(self, stop: Stop, limit: Limit | None = None) -> None:
        self.stop, self.limit = stop, limit


class Ledger:
    """Counts the work of one run, and ends a search that may not go on."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.spent: float = 0
        self.reserved = 0
        """Of the budget, what no search may spend."""
        self.nfev = self.njev = self.nit = self.failures = 0
        self.limits: list[Limit] = []
        self.stop: Stop | None = None
        self.error: BaseException | None = None
        self.culprit: Vector | None = None
        """The point at which the error was raised."""
        self.began = time.perf_counter()
        self._idle = 0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.began

    @property
    def room(self) -> float:
        """What may still be spent within the budget and every limit."""
        end = self.budget - self.reserved
        if not self.limits:
            return end - self.spent
        return min(end, *(limit.end for limit in self.limits)) - self.spent

    @property
    def unspent(self) -> float:
        """The same without regard to limits."""
        return self.budget - self.reserved - self.spent

    @property
    def stage(self) -> str | None:
        return next((limit.stage for limit in reversed(self.limits) if limit.stage), None)

    @property
    def remaining(self) -> int:
        """The whole evaluations that `room` pays for."""
        return max(int(self.room), 0)

    @contextlib.contextmanager
    def limit(self, budget: float | None, stage: str | None = None) -> Iterator[Limit]:
        """End the search inside the block when it has spent `budget`, diverges or stalls."""
        self.idle()
        limit = Limit(math.inf if budget is None else self.spent + budget, stage)
        self.limits.append(limit)
        try:
            yield limit
        except Halt as halt:
            if halt.limit is not limit:
                raise
            limit.stop = halt.stop
        finally:
            if limit in self.limits:
                self.limits.remove(limit)

    @contextlib.contextmanager
    def aside(self, stage: str | None) -> Iterator[None]:
        """Do the core's own work, which only the whole budget limits."""
        limits, self.limits = self.limits, [Limit(math.inf, stage)]
        try:
            yield
        finally:
            self.limits = limits

    def spend(self, cost: float) -> None:
        self.spent += cost
        if cost:
            self._idle = 0

    def check(self) -> None:
        """Raise if the run is over. It stays over, even if an algorithm swallows the exception."""
        if self.stop is not None:
            raise Halt(self.stop)

    def idle(self) -> None:
        """Count a step that spent nothing."""
        self._idle += 1
        if self._idle >= 10 * _IDLE_STEPS:
            raise self.end_run(Stop.STALLED)
        if self._idle % _IDLE_STEPS == 0:
            raise self.end_search(Stop.STALLED)

    def end_run(self, stop: Stop) -> Halt:
        """Mark the run as over, for the first reason given, and return what to raise."""
        self.stop = self.stop or stop
        return Halt(self.stop)

    def fail(self, error: BaseException, point: Vector | None = None) -> Halt:
        """Return what to raise to carry an error past the algorithm, which might catch it."""
        self.error, self.culprit = error, None if point is None else point.copy()
        self.stop = Stop.ERROR
        return Halt(self.stop)

    def end_search(self, stop: Stop) -> Halt:
        """Return what to raise to end the innermost search."""
        return Halt(stop, self.limits[-1]) if self.limits else self.end_run(stop)

    def out_of_room(self, cost: float) -> Halt:
        """Return what to raise when `cost` is too much: it ends the outermost limit in the way."""
        for limit in self.limits:
            if self.spent + cost > limit.end < self.budget - self.reserved:
                return Halt(Stop.BUDGET, limit)
        return self.end_run(Stop.BUDGET)

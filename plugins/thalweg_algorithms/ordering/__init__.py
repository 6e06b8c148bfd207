"""Annealing for orderings: tours, schedules and assignments."""

import math

import attrs
import numpy as np

import thalweg
from thalweg import Search, Task, Vector
from thalweg_algorithms._shared.batches import whole_batches
from thalweg_algorithms.ordering.proposals import Step, proposals

FIRST_ROUND = 30
"""The evaluations of the first round for each coordinate. Each later one is twice as long."""

LEAST_SHARE = 0.1
"""Of the steps, what is shared evenly between the moves however little they have paid."""

MEMORY = 0.98
"""How much of a move's record counts after another try."""

COOLING = 0.1
"""How fast the logarithm of the temperature follows the wanted rate of steps uphill."""

REMEMBERED = 100_000
"""The points that are not proposed twice. With more, the search forgets them all."""

BATCH = 4
"""The least neighbours in a step. Two took half as long again, and were no better."""

PATIENCE = 20
"""After this many steps in a row without a new point, the walk goes on from a random one."""


@attrs.frozen
class Ordering:
    """Simulated annealing with moves made for orderings: 2-opt, or-opt and swaps.

    Each move is tried as often as it has lately paid. Of many random neighbours, only those that
    look best to a model of the evaluations so far are evaluated. The temperature follows a falling
    rate of steps uphill, so the objective's units do not matter. Rounds of doubling length start
    from the best. Other variables get steps of their own.
    """

    uphill: float = thalweg.option(0.3, "Share of worse moves taken as a round begins", ge=0, lt=1)

    def search(self, task: Task, x0: Vector) -> Search:
        walk, length = _Walk(task, x0), FIRST_ROUND * task.dimension
        while True:
            # A round that would leave less than the next one needs takes all that is left.
            length = length if task.remaining >= 3 * length else max(task.remaining, 1)
            start = task.spent
            while (progress := (task.spent - start) / length) < 1:
                walk.step(self.uphill * (1 - progress) ** 2)
                yield
            walk.x, walk.value = walk.best
            length *= 2


class _Walk:
    """The current point, and what has been learned about the moves."""

    def __init__(self, task: Task, x0: Vector) -> None:
        self._task, self._proposals = task, proposals(task)
        self.x, self.value = self.best = task.snap(x0), task.value(x0)
        self._success = np.ones(len(self._proposals))
        self._temperature = 0.0
        self._seen: set[int] = set()
        self._idle, self._spent = 0, task.spent

    def step(self, uphill: float) -> None:
        """Evaluate a batch of one move, and perhaps go to the best of it."""
        task, count = self._task, whole_batches(BATCH, self._task.batch)
        self._idle, self._spent = (self._idle + 1) * (task.spent == self._spent), task.spent
        if self.value == math.inf or self._idle > PATIENCE:
            points = task.snap(task.sample(max(count, self._idle - PATIENCE)))
            values = task.values(points)
            self._go(points[values.argmin()], values.min())
            return
        proposal = self._proposals[chosen := self._choose()]
        changed = np.array(proposal.propose(self.x, count, self._is_new))
        if not len(changed):
            self._success[chosen] *= MEMORY
            return
        values = task.values(changed)
        proposal.hear(self.x, changed, changes := values - self.value)
        change = changes.item(row := values.argmin())
        self._success[chosen] += (1 - MEMORY) * ((change < 0) - self._success[chosen])
        if change <= 0 or (not isinstance(proposal, Step) and self._climbs(change, uphill)):
            self._go(changed[row], values.item(row))

    def _choose(self) -> int:
        """Draw a move on an active variable, by probability matching (Thierens, 2005)."""
        active = self._task.active(self.x)
        is_open = np.array([active[each.coordinates].any() for each in self._proposals])
        weights = (is_open * (self._success + LEAST_SHARE * self._success.mean() + 1e-9)).cumsum()
        return int(weights.searchsorted(weights[-1] * self._task.rng.random(), side="right"))

    def _climbs(self, rise: float, uphill: float) -> bool:
        """Apply Metropolis's rule, and steer the temperature to take this share of rises."""
        if rise == math.inf or not uphill:
            return False
        self._temperature = self._temperature or rise / -math.log(uphill)
        is_taken = rise < self._temperature * self._task.rng.exponential()
        self._temperature *= math.exp(COOLING * (uphill - is_taken) / math.sqrt(uphill))
        return is_taken

    def _go(self, x: Vector, value: float) -> None:
        self.x, self.value = x, float(value)
        if value < self.best[1]:
            self.best = x, self.value

    def _is_new(self, x: Vector) -> bool:
        if len(self._seen) >= REMEMBERED:
            self._seen.clear()
        known = len(self._seen)
        self._seen.add(hash(tuple(x.tolist())))
        return len(self._seen) > known


@thalweg.hookimpl
def thalweg_algorithm() -> type[Ordering]:
    """Register `ordering`."""
    return Ordering

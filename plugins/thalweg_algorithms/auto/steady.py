"""The plan of `auto` when results come one by one: a point worth running for each vacancy.

Stages cannot take turns here, since no worker may wait for one to end. They run side by side: a
descent gets as many workers as it can use, and the others explore, by the Gaussian process while
that repays its time and by cheaper means from then on.
"""

import math

import numpy as np

from thalweg import Matrix, Search, Task
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms._shared.steady import keep_busy
from thalweg_algorithms.auto import probes, stopping
from thalweg_algorithms.auto.steady_descents import SteadyDescents
from thalweg_algorithms.auto.steady_explorers import SteadyClimb, SteadyEvolution
from thalweg_algorithms.bo.acquisition import BayesianSearch, initial_points
from thalweg_algorithms.bo.surrogate import MOST_POINTS

MODEL_VARIABLES = 50
"""With more, the points that a Gaussian process can read tell it too little."""

OPENING, OPENING_SHARE, LONGEST_OPENING = 4, 0.5, 60
"""Times D + 1, a share of the budget, and a count. `bo` has the least of them to find a basin."""

MIXED_OPENING = 100
"""A descent cannot change integers, so `bo` first gets this long to settle them."""

PATIENCE = 60
"""Times D + 1: with no budget, it ends after this long without a gain, or as long as that took."""

SLIGHT = 1e-9
"""Of the whole way down: a gain that does not count as one."""


class SteadyState:
    """Iterate over it to keep every worker busy."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.archive = archive = Archive(task, constrained=True, is_steady=True)
        self._has_box = bool(np.isfinite([task.lower, task.upper]).all())
        self._bo = BayesianSearch(archive, initial_points(task, task.remaining))
        self._descents = SteadyDescents(archive, restarts=task.has_budget or self._has_box)
        self._evolution, self._climb = SteadyEvolution(archive), SteadyClimb(archive)
        self._first_value = self._record = math.inf
        self._start = self._gained_at = task.spent
        self._violation, self._opening = math.inf, self._opening_length()

    def __iter__(self) -> Search:
        with self.task.limit(None, "steady-state") as limit:
            for _ in keep_busy(self.archive, self._propose, self._observe):
                yield
                if not self.task.has_budget and self._is_done():
                    return
        if limit.stop is not None:
            self.task.end(limit.stop)

    def _opening_length(self) -> float:
        task = self.task
        if task.integral.any():
            return min(MIXED_OPENING, max(OPENING_SHARE * task.remaining, LONGEST_OPENING))
        if not self._has_box or (task.has_start and not task.noisy):
            return 1
        return min(OPENING * (task.dimension + 1), OPENING_SHARE * task.remaining, LONGEST_OPENING)

    def _propose(self, count: int) -> Matrix:
        task, archive = self.task, self.archive
        if not self._has_box and len(archive) and task.best.value == math.inf:
            return probes.widening_sample(task, count, int(task.spent))
        points = archive.points[:0]
        if len(archive) + len(archive.pending) >= self._opening:
            points = self._descents.propose(count, self._bo.x if task.noisy else None)
        is_modelled = task.dimension <= MODEL_VARIABLES and task.spent - self._start < MOST_POINTS
        explorers = [self._bo.propose] if is_modelled else []
        # CMA-ES and small moves take turns where there are integers. Orderings get only moves.
        if task.permutations or (task.integral.any() and task.rng.random() < 0.5):
            explorers.append(self._climb.propose)
        for propose in [*explorers, self._evolution.propose, self._climb.sample]:
            if len(points) < count:
                archive.pending = np.vstack([task.pending, points])
                points = np.vstack([points, propose(count - len(points))])
        return points

    def _observe(self, points: Matrix, outputs: Matrix) -> None:
        for stage in (self._evolution, self._climb, self._descents):
            stage.observe(points, outputs)
        task, best = self.task, self.task.best
        if self._first_value == math.inf:
            self._first_value = best.value
        gain = self._record - best.value
        is_gain = gain > SLIGHT * abs(self._first_value - best.value)
        is_gain = is_gain and not stopping.is_negligible(task, gain, best.value)
        if is_gain or best.violation < self._violation / 2:
            self._record, self._violation, self._gained_at = best.value, best.violation, task.spent

    def _is_done(self) -> bool:
        task = self.task
        if self._descents.is_over:
            return True
        idle, needed = task.spent - self._gained_at, self._gained_at - self._start
        return idle > max(PATIENCE * (task.dimension + 1), needed)

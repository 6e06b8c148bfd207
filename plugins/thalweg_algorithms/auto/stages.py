"""What the plans of `auto` share: the best point so far, and a way to run each kind of stage."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

import thalweg
from thalweg import Matrix, Search, Task, Vector
from thalweg_algorithms._shared.batches import whole_batches
from thalweg_algorithms.auto.kriging import Kriging
from thalweg_algorithms.auto.line_search import steepest_step
from thalweg_algorithms.cmaes.distribution import default_size
from thalweg_algorithms.cmaes.evolution import Evolution

MODEL_VARIABLES = 20
"""The most variables for which a model of the objective, of either kind, repays its time."""

MODEL_BUDGET = 200
"""The most evaluations that the Gaussian process chooses; its time grows with their cube."""

SURROGATE_SIZE = 24
"""Larger populations are for rugged objectives, where a quadratic only misleads."""


class Stage(Protocol):
    """A search that can be watched, paused and resumed. `x` and `value` are its own best."""

    x: Vector
    value: float

    def __iter__(self) -> Search: ...


class Stages:
    """Runs stages and keeps their best, since under constraints `task.best` is not the merit's."""

    def __init__(self, task: Task, x0: Vector) -> None:
        self.task, self.x, self.value = task, x0, task.value(x0)
        # A late, short round on a merit is no sign that evaluations are dear.
        is_early = task.spent <= MODEL_BUDGET and task.batch <= MODEL_BUDGET / 4
        self.can_model = is_early and task.dimension <= MODEL_VARIABLES

    def offer(self, x: Vector, value: float) -> None:
        """Keep a point if it is the best."""
        if value < self.value:
            self.x, self.value = x, value

    def run(
        self,
        name: str,
        stage: Stage,
        until: Callable[[], bool] = lambda: False,
        budget: float | None = None,
    ) -> Search:
        """Run a stage until it ends, has spent `budget`, or `until` holds after an iteration."""
        with self.task.limit(budget, name):
            for _ in stage:
                yield
                if until():
                    break
        self.offer(stage.x, stage.value)

    def try_samples(self, count: int) -> tuple[Vector, float]:
        """Evaluate random points, and return the best of them."""
        points = self.task.sample(whole_batches(count, self.task.batch))
        values = self.try_points(points)
        return points[values.argmin()], float(values.min())

    def try_points(self, points: Matrix) -> Vector:
        """Evaluate points outside any stage."""
        values = np.full(len(points), math.inf)
        with self.task.limit(None, "sampling"):
            values = self.task.values(points)
        self.offer(points[values.argmin()], float(values.min()))
        return values

    def find_valid_point(self) -> Search:
        """Sample until the objective has a value somewhere, also far off where there is no box."""
        task, tries = self.task, 0
        is_open = np.isinf(task.lower) | np.isinf(task.upper)
        while self.value == math.inf:
            points, tries = task.sample(task.batch), tries + 1
            if is_open.any() and tries % 2 == 0:
                # Logarithms and roots fail unless every variable is on one side.
                shifts = task.scale * task.rng.choice([-1, 1]) * tries ** task.rng.uniform(0, 2)
                points = task.clip(points + is_open * shifts)
            self.try_points(points)
            yield

    def model(self, evaluations: float) -> Search:
        """Let the Gaussian process choose some evaluations, if the problem is small enough."""
        if self.can_model:
            count = int(min(evaluations, MODEL_BUDGET))
            yield from self.run("kriging", Kriging(self.task, self.x, self.value, count))

    def lbfgs(self, start: Vector, budget: float) -> Search:
        """Descend where a whole Hessian would be too large."""
        task = self.task
        # Not task.run, which under constraints would start rounds within the current round.
        with task.limit(budget, "lbfgs"):
            if "gradient" not in task.offers:
                # Its own first line search would pay for several gradients.
                start = steepest_step(task, start)
            yield from thalweg.algorithm("lbfgs").search(task, start)
        best = task.best
        self.offer(best.x, task.value(best.x) if task.has_constraints else best.value)

    def evolution(self, start: Vector, spread: Vector, size: float) -> Evolution:
        """Prepare a run of CMA-ES."""
        task = self.task
        rounds = round(max(size, default_size(task.dimension)) / task.batch)
        size = max(task.batch * rounds, whole_batches(4, task.batch))  # No worker is left idle.
        small = task.dimension <= MODEL_VARIABLES and task.batch < size <= SURROGATE_SIZE
        # A full covariance learns next to nothing in under D² evaluations.
        diagonal = None if task.remaining > task.dimension**2 or task.dimension < 50 else True
        surrogate = small and not (task.noisy or task.categorical.any())
        return Evolution(
            task, start, spread, size, surrogate=surrogate, diagonal=diagonal, batch=task.batch
        )

    def outdone(self, run: Evolution) -> bool:
        """Whether a run is settling at a level well above the best."""
        return run.variation(5) < 0.1 * (run.value - self.value)

    def affordable_size(self) -> float:
        """The largest population that can still converge in what is left of the budget."""
        return self.task.remaining / (80 * math.sqrt(self.task.dimension))

    def central_point(self, count: int) -> Vector:
        """The mean of random points, which is nearer than they are to wherever the optimum is."""
        return self.task.clip(np.asarray(self.task.sample(count).mean(axis=0)))

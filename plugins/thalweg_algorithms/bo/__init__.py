"""Bayesian optimisation with a Gaussian process."""

import math
from typing import ClassVar

import attrs

import thalweg
from thalweg_algorithms import trust_region
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms._shared.limits import refuse_above
from thalweg_algorithms._shared.steady import keep_busy
from thalweg_algorithms.bo.acquisition import BayesianSearch, initial_points
from thalweg_algorithms.bo.surrogate import MOST_POINTS
from thalweg_algorithms.trust_region.descent import Descent

LIMIT = 200
"""With more variables than the process reads points, it can learn nothing."""

DESCENT, BEFORE_EQUALITIES = 12, 15
"""Times D + 1: the most that is kept for a descent, and that goes before one onto equalities."""

DESCENT_RADIUS = 0.1
"""The first trust radius, from a point that is already in the right basin."""


@attrs.frozen
class BayesianOptimisation:
    """Fit a Gaussian process to the evaluations, and go where it expects the most improvement.

    Jones, Schonlau and Welch (1998), for every kind of variable. Each constraint has a process of
    its own, and known and pending points are allowed for. It takes milliseconds to choose each
    point, and finds the right region in few evaluations, but not the last digits: follow it with
    `trust-region` for those.
    """

    initial: int | None = thalweg.option(
        None, "Points before the first model, the start included; by default 3 to D + 3", ge=2
    )

    handles_constraints: ClassVar[bool] = True

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        refuse_above(LIMIT, "bo", task)
        archive = Archive(task, constrained=True, is_steady=task.asynchronous)
        if not task.asynchronous:
            archive.evaluate(task.snap(x0)[None])
        # With no budget, stop where the process would have to start forgetting points.
        count = task.remaining if task.has_budget else min(task.remaining, MOST_POINTS)
        search = BayesianSearch(archive, self.initial or initial_points(task, count))
        steps = keep_busy(archive, search.propose) if task.asynchronous else iter(search)
        with task.limit(None if task.has_budget else count):
            descent_at = task.spent + _before_descent(archive, count)
            for _ in steps:
                yield
                if task.spent >= descent_at and (start := search.leader()) is not None:
                    archive.pending, descent_at = archive.points[:0], math.inf
                    yield from Descent(archive, start, DESCENT_RADIUS)
                    if archive.has_equalities:  # No later sample could be feasible.
                        return


def _before_descent(archive: Archive, count: int) -> float:
    """The evaluations that come before a descent onto the constraints, where no sample lies."""
    task = archive.task
    if not (task.has_constraints and 0 < (~task.integral).sum() <= trust_region.LIMIT):
        return math.inf
    gradient = task.dimension + 1
    before = count - min(DESCENT * gradient, count // 2)
    if archive.has_equalities:
        return min(before, BEFORE_EQUALITIES * gradient)
    # It goes batch by batch, which only an equality is worth if that leaves workers idle.
    return math.inf if task.asynchronous else before


@thalweg.hookimpl
def thalweg_algorithm() -> type[BayesianOptimisation]:
    """Register `bo`."""
    return BayesianOptimisation

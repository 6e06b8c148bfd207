"""Bayesian optimisation with a Gaussian process."""

import attrs

import thalweg
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms._shared.grid import snap
from thalweg_algorithms._shared.limits import refuse_above
from thalweg_algorithms.bo.acquisition import MOST_POINTS, BayesianSearch, initial_points

LIMIT = 200
"""With more variables than the process reads points, it can learn nothing."""


@attrs.frozen
class BayesianOptimisation:
    """Fit a Gaussian process to the evaluations, and go where it expects the most improvement.

    Jones, Schonlau and Welch (1998), for real, integer and categorical variables. It takes
    milliseconds to choose each point, and finds the right region in few evaluations, but not the
    last digits: follow it with `trust-region` for those.
    """

    initial: int | None = thalweg.option(
        None, "Points before the first model, the start included; by default up to D + 3", ge=2
    )

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        refuse_above(LIMIT, "bo", task)
        archive = Archive(task)
        archive.evaluate(snap(task, x0)[None])
        # With no budget, stop where the process would have to start forgetting points.
        with task.limit(None if task.has_budget else MOST_POINTS):
            yield from BayesianSearch(archive, self.initial or initial_points(task, task.remaining))


@thalweg.hookimpl
def thalweg_algorithm() -> type[BayesianOptimisation]:
    """Register `bo`."""
    return BayesianOptimisation

"""The covariance matrix adaptation evolution strategy."""

from typing import Literal

import attrs

import thalweg
from thalweg import Search, Task, Vector
from thalweg_algorithms._shared.limits import refuse_above
from thalweg_algorithms._shared.population import MAX_SIZE
from thalweg_algorithms.cmaes.distribution import default_size
from thalweg_algorithms.cmaes.evolution import Evolution

SURROGATE_LIMIT = 60
"""A quadratic in more variables than this has too many terms to fit in every generation."""

COVARIANCE_LIMIT = 5000
"""The most variables for a full covariance, which then takes 200 MB, and its factor as much."""

LARGEST_GROWTH = 2**9
"""The population doubles at nine restarts, and no more."""


@attrs.frozen
class Cmaes:
    """CMA-ES: sample a normal distribution, and move and reshape it towards the better points.

    Hansen's tutorial (arXiv:1604.00772), with the active update. It learns the scale of and the
    correlations between the variables from ranks alone, so it suits ill-conditioned, rugged and
    non-smooth objectives. IPOP doubles the population at each restart (Auger and Hansen, 2005).
    BIPOP spends as much again on small, local runs (Hansen, 2009).
    """

    size: int | None = thalweg.option(
        None, "Population of the first run; by default 4 + 3 ln D", ge=4, le=MAX_SIZE
    )
    sigma: float = thalweg.option(0.2, "First step size, as a share of each range", gt=0, le=10)
    restarts: Literal["ipop", "bipop", "none"] = thalweg.option(
        "ipop", "What follows a run that has converged"
    )
    surrogate: bool = thalweg.option(
        False, "Save evaluations with a linear-quadratic model (lq-CMA-ES), at a cost in time"
    )
    diagonal: bool | None = thalweg.option(
        None, "Learn only a scale for each variable; by default above 200 variables"
    )

    def search(self, task: Task, x0: Vector) -> Search:
        if self.surrogate:
            refuse_above(SURROGATE_LIMIT, "The surrogate of cmaes", task, "Use surrogate=false.")
        if self.diagonal is False:
            refuse_above(COVARIANCE_LIMIT, "A full covariance", task, "Use diagonal=true.")
        first = large = self.size or default_size(task.dimension)
        yield from self._evolve(task, x0, first, self.sigma)
        credit = 0.0  # What large runs have spent beyond small ones.
        while self.restarts != "none":
            start, before = task.sample(1)[0], task.spent
            if self.restarts == "bipop" and credit > 0:
                # A small run: its population is between the first and half the last large one,
                # and its step size between the usual one and a hundredth of it.
                u, v = task.rng.random(2)
                size = int(first * (large / first / 2) ** (u * u))
                with task.limit(max(size, int(credit))):
                    yield from self._evolve(task, start, size, self.sigma * 0.01**v)
                credit -= max(1, task.spent - before)
            else:
                large = min(2 * large, LARGEST_GROWTH * first)
                yield from self._evolve(task, start, large, self.sigma)
                credit += task.spent - before

    def _evolve(self, task: Task, start: Vector, size: int, sigma: float) -> Evolution:
        # Points past the budget would only take memory.
        size, spread = min(size, task.remaining + 4), sigma * task.scale
        return Evolution(
            task, start, spread, size, surrogate=self.surrogate, diagonal=self.diagonal
        )


@thalweg.hookimpl
def thalweg_algorithm() -> type[Cmaes]:
    """Register `cmaes`."""
    return Cmaes

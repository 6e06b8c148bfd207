"""NSGA-II, after Deb, Pratap, Agarwal and Meyarivan (2002), with that paper's settings."""

from typing import ClassVar

import attrs
import numpy as np

import thalweg
from thalweg_algorithms._shared.dominance import best_first
from thalweg_algorithms._shared.population import MAX_SIZE, first_population
from thalweg_algorithms._shared.variation import finite_box, mutate, simulated_binary


@attrs.frozen
class NSGA2:
    """NSGA-II: a genetic algorithm for several objectives.

    Parents win binary tournaments, and children come from simulated binary crossover and
    polynomial mutation. Of both together, the lowest non-domination ranks survive, and within a
    rank the least crowded. A feasible point beats an infeasible one, and of two infeasible points
    the smaller violation wins. A child that is a copy of its parent is not evaluated.
    """

    handles_objectives: ClassVar[bool] = True

    size: int = thalweg.option(100, "Members of the population", ge=2, le=MAX_SIZE)
    crossover: float = thalweg.option(0.9, "The chance that a pair is crossed", ge=0, le=1)
    mutation: float | None = thalweg.option(
        None, "The chance that a variable mutates; by default 1 / variables", ge=0, le=1
    )
    eta_c: float = thalweg.option(20.0, "Crossover's distribution index", ge=0, le=1e6)
    eta_m: float = thalweg.option(20.0, "Mutation's distribution index", ge=0, le=1e6)

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        members = first_population(task, x0, self.size)
        objectives, violations = _judge(task, members)
        rate = 1 / task.dimension if self.mutation is None else self.mutation
        size = len(members)
        while True:
            survivors = best_first(objectives, violations)[:size]
            members, objectives = members[survivors], objectives[survivors]
            violations = violations[survivors]
            yield
            # The members are in order, so the lower index wins a tournament.
            entrants = np.concatenate([task.rng.permutation(size) for _ in range(3)])
            winners = entrants[: 4 * -(-size // 2)].reshape(2, -1, 2).min(axis=2)
            parents, box = members[winners], finite_box(task, members)
            children = simulated_binary(
                parents[0], parents[1], box, self.eta_c, self.crossover, task.rng
            )
            children = mutate(task, children, box, self.eta_m, rate)
            children = children[(children != np.vstack(parents)).any(axis=1)][:size]
            new_objectives, new_violations = _judge(task, children)
            members = np.vstack([members, children])
            objectives = np.vstack([objectives, new_objectives])
            violations = np.concatenate([violations, new_violations])


def _judge(task: thalweg.Task, points: thalweg.Matrix) -> tuple[thalweg.Matrix, thalweg.Vector]:
    """Return the objectives and the violations. One objective comes with constraints folded in."""
    if task.objectives == 1:
        return task.values(points)[:, None], np.zeros(len(points))
    found = task.evaluate(points)
    return found.objectives, task.violations(found)


@thalweg.hookimpl
def thalweg_algorithm() -> type[NSGA2]:
    """Register `nsga2`."""
    return NSGA2

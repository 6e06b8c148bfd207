"""NiaPy's nature-inspired algorithms."""

import functools
from math import inf
from typing import Any, ClassVar

import thalweg
from thalweg_bridges._shared.library import Library, Steps
from thalweg_bridges._shared.options import keyword_defaults
from thalweg_bridges._shared.run import Run

OURS = ("seed", "callbacks", "individual_type")


class NiaPy(Library):
    """NiaPy's nature-inspired algorithms: grey wolf, firefly, cuckoo, Harris hawks and others."""

    name = package = "niapy"
    title = "NiaPy"
    default = "DifferentialEvolution"
    dimensions: ClassVar = dict.fromkeys(
        ("AnarchicSocietyOptimization", "MonarchButterflyOptimization", "NelderMeadMethod"),
        (2, inf),
    )

    def catalogue(self) -> dict[str, Any]:
        return _classes()

    def defaults(self, method: str) -> dict[str, object]:
        return keyword_defaults(_classes()[method], OURS)

    def solve(self, method: str, given: dict[str, Any], run: Run) -> Steps:
        from niapy.problems import Problem
        from niapy.task import Task

        kind = type("Objective", (Problem,), {"_evaluate": staticmethod(run.value)})
        problem = kind(run.task.dimension, run.task.lower.copy(), run.task.upper.copy())
        task = Task(problem, max_evals=run.budget)
        algorithm = _classes()[method](seed=run.seed, **given)
        # NiaPy's own `run` cannot pause, and hides errors on any thread but the main one.
        population, values, state = algorithm.init_population(task)
        standing = population, values, *algorithm.get_best(population, values)
        while not task.stopping_condition():
            *standing, state = algorithm.run_iteration(task, *standing, **state)
            task.next_iter()
            yield None


@functools.cache
def _classes() -> dict[str, Any]:
    from niapy.algorithms import basic, modified, other

    offered = {n: getattr(part, n) for part in (basic, modified, other) for n in part.__all__}
    return {name: item for name, item in offered.items() if isinstance(item, type)}


@thalweg.hookimpl
def thalweg_algorithm() -> Library:
    """Offer the library, which the option `method` then picks from."""
    return NiaPy()

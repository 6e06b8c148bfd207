"""pygmo's single-objective algorithms."""

import ast
import math
import re
from collections.abc import Collection
from typing import Any

import thalweg
from thalweg import Vector
from thalweg_bridges._shared.library import Library
from thalweg_bridges._shared.run import Run

SIZES = {
    **dict.fromkeys(("de", "de1220", "sade", "gwo", "ihs", "pso", "pso_gen", "sga"), 50),
    **dict.fromkeys(("bee_colony", "cmaes", "xnes"), 20),
    **dict.fromkeys(("compass_search", "sea", "simulated_annealing"), 1),
    "gaco": 63,  # No fewer than its archive holds.
}
"""pygmo has no default size of population, so these are the bridge's."""

PRESETS: dict[str, dict[str, bool]] = {"cmaes": {"force_bounds": True}}
"""Left to stray beyond the bounds, CMA-ES gets lost where clipping makes the function flat."""

MULTIOBJECTIVE = ("maco", "moead", "nsga2", "nspso")
PLANNED = {"gen", "max_fevals", "n_T_adj", "n_range_adj"}


class Pygmo(Library):
    """pygmo's algorithms: differential evolution, grey wolf, bee colony and others."""

    name = package = title = "pygmo"
    default = "sade"
    conduct = "silent"

    def catalogue(self) -> list[str]:
        import pygmo

        return [name for name in (*SIZES, *MULTIOBJECTIVE) if hasattr(pygmo, name)]

    def refusals(self) -> dict[str, Collection[str]]:
        return {"it needs several objectives": MULTIOBJECTIVE}

    def defaults(self, method: str) -> dict[str, object]:
        import pygmo

        # A native class has its signature only as the first line of its manual.
        signature = getattr(pygmo, method).__doc__.strip().partition("\n")[0]
        pairs = re.findall(r"(\w+) ?= ?(\[.*?\]|[^,)]+)", signature.replace("false", "False"))
        defaults = {k: ast.literal_eval(v.removesuffix("u")) for k, v in pairs if k != "seed"}
        return (
            {"size": SIZES[method]}
            | defaults
            | PRESETS.get(method, {})
            | dict.fromkeys(PLANNED & defaults.keys())
        )

    def solve(self, method: str, given: dict[str, Any], run: Run) -> None:
        import pygmo

        size = given.pop("size", SIZES[method])
        algorithm = getattr(pygmo, method)(**_plan(method, size, given, run) | given)
        batches = pygmo.bfe(pygmo.member_bfe())
        if hasattr(algorithm, "set_bfe"):
            algorithm.set_bfe(batches)
        population = pygmo.population(_Problem(run), size - 1, batches, run.seed)
        population.push_back(run.x0)
        pygmo.algorithm(algorithm).evolve(population)


def _plan(method: str, size: int, given: dict[str, Any], run: Run) -> dict[str, int]:
    """What the bridge sets: above all, a length that spends the budget and times any schedule."""
    if method == "compass_search":
        return {"max_fevals": run.budget}
    if method == "simulated_annealing":
        each = given.get("n_range_adj", 1) * given.get("bin_size", 10) * run.task.dimension
        steps = {"n_T_adj": math.ceil(run.budget / each), "n_range_adj": 1}
    else:
        each = {"bee_colony": 2 * size, "ihs": 1, "sea": 1}.get(method, size)
        steps = {"gen": max(math.ceil((run.budget - size) / each), 1)}
    return steps | PRESETS.get(method, {}) | {"seed": run.seed}


class _Problem:
    def __init__(self, run: Run) -> None:
        self._run = run

    def __deepcopy__(self, _: object) -> "_Problem":
        return self  # pygmo copies its problems, and there is only one task.

    def get_bounds(self) -> tuple[Vector, Vector]:
        return self._run.task.lower, self._run.task.upper

    def fitness(self, x: Vector) -> tuple[float]:
        return (self._run.value(x),)

    def batch_fitness(self, flat: Vector) -> Vector:
        return self._run.values(flat.reshape(-1, self._run.task.dimension))


@thalweg.hookimpl
def thalweg_algorithm() -> Library:
    """Offer the library, which the option `method` then picks from."""
    return Pygmo()

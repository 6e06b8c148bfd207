"""pymoo's single-objective algorithms."""

import functools
import importlib
import pkgutil
from collections.abc import Collection
from typing import Any

import thalweg
from thalweg import Matrix
from thalweg_bridges._shared.library import Library, Steps
from thalweg_bridges._shared.options import keyword_defaults
from thalweg_bridges._shared.run import Run

OURS = {"archive", "callback", "display", "evaluator", "output", "save_history", "seed", "x0"}
OURS |= {"termination", "verbose", "return_least_infeasible", "cmaes_verbose", "verb_log"}


class Pymoo(Library):
    """pymoo's single-objective algorithms: GA, DE, PSO, evolution strategies and others."""

    name = package = title = "pymoo"
    default = "DE"
    conduct = "draws globally"

    def catalogue(self) -> dict[str, Any]:
        return _classes()

    def refusals(self) -> dict[str, Collection[str]]:
        return {
            "it searches bits, not numbers": ("BGA",),
        }

    def defaults(self, method: str) -> dict[str, object]:
        return keyword_defaults(_classes()[method], OURS)

    def solve(self, method: str, given: dict[str, Any], run: Run) -> Steps:
        from pymoo.algorithms.base.local import LocalSearch
        from pymoo.core.problem import Problem

        def evaluate(_: object, points: Matrix, out: dict[str, Any], *__: Any, **___: Any) -> None:
            out["F"] = run.values(points)

        kind = type("Objective", (Problem,), {"_evaluate": evaluate})
        problem = kind(run.task.dimension, xl=run.task.lower.copy(), xu=run.task.upper.copy())
        start = {"x0": run.x0} if issubclass(_classes()[method], LocalSearch) else {}
        algorithm = _classes()[method](**start, **given)
        algorithm.setup(problem, termination=("n_eval", run.budget), seed=run.seed)
        while algorithm.has_next():
            algorithm.next()
            yield None


@functools.cache
def _classes() -> dict[str, Any]:
    from pymoo.algorithms.soo import nonconvex
    from pymoo.core.algorithm import Algorithm

    names = [part.name for part in pkgutil.iter_modules(nonconvex.__path__)]
    modules = [f"{nonconvex.__name__}.{name}" for name in names if name != "optuna"]
    return {
        name: item
        for module in modules
        for name, item in vars(importlib.import_module(module)).items()
        if isinstance(item, type) and issubclass(item, Algorithm) and item.__module__ == module
    }


@thalweg.hookimpl
def thalweg_algorithm() -> Library:
    """Offer the library, which the option `method` then picks from."""
    return Pymoo()

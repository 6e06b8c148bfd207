"""Optuna's samplers."""

from collections.abc import Collection
from typing import Any, ClassVar

import thalweg
from thalweg_bridges._shared.library import Library, Steps
from thalweg_bridges._shared.options import keyword_defaults
from thalweg_bridges._shared.run import Run

OURS = ("seed", "x0", "constraints_func", "source_trials", "warn_independent_sampling")


class Optuna(Library):
    """Optuna's samplers: the tree-structured Parzen estimator, Gaussian processes and others."""

    name = package = "optuna"
    title = "Optuna"
    default = "TPESampler"
    requires: ClassVar = {"cmaes": ("CmaEsSampler",), "torch": ("GPSampler",)}

    def catalogue(self) -> list[str]:
        from optuna import samplers

        return [n for n in samplers.__all__ if n.endswith("Sampler") and not n.startswith("Base")]

    def refusals(self) -> dict[str, Collection[str]]:
        return {
            "it needs a finite set of values for each variable": (
                "BruteForceSampler",
                "GridSampler",
            ),
            "it only wraps another sampler": ("PartialFixedSampler",),
        }

    def defaults(self, method: str) -> dict[str, object]:
        from optuna import samplers

        return keyword_defaults(getattr(samplers, method), OURS)

    def solve(self, method: str, given: dict[str, Any], run: Run) -> Steps:
        import optuna

        kind = getattr(optuna.samplers, method)
        if "warn_independent_sampling" in keyword_defaults(kind):
            given["warn_independent_sampling"] = False
        sampler = kind(seed=run.seed, **given)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(sampler=sampler)
        optuna.logging.set_verbosity(verbosity)
        real = optuna.distributions.FloatDistribution
        space: dict[str, Any] = {f"x{i}": real(*pair) for i, pair in enumerate(run.bounds)}
        study.enqueue_trial(dict(zip(space, run.x0.tolist(), strict=True)))
        size = getattr(sampler, "population_size", 1)
        for spent in range(0, run.budget, size):
            trials = [study.ask(space) for _ in range(min(size, run.budget - spent))]
            points = (trial.params for trial in trials)
            values = yield [[point[name] for name in space] for point in points]
            for trial, value in zip(trials, values.tolist(), strict=True):
                study.tell(trial, value)


@thalweg.hookimpl
def thalweg_algorithm() -> Library:
    """Offer the library, which the option `method` then picks from."""
    return Optuna()

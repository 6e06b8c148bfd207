"""pycma, the reference implementation of CMA-ES."""

import math
from typing import Any

import numpy as np

import thalweg
from thalweg_bridges._shared.library import Library
from thalweg_bridges._shared.options import keyword_defaults
from thalweg_bridges._shared.run import Run

SIGMA = 0.25
"""The first step as a share of each range, as pycma's manual advises."""

RESTARTS = ("restarts", "restart_from_best", "incpopsize", "bipop")
OURS = ("verb", "bounds", "seed", "randn", "signals_filename", "CMA_stds", "maxfevals", "timeout")


class Pycma(Library):
    """CMA-ES from pycma, its reference implementation: with restarts, or with a surrogate."""

    name = title = "pycma"
    package = "cma"
    default = "fmin2"
    conduct = "draws globally"

    def catalogue(self) -> list[str]:
        import cma

        return [name for name in ("fmin2", "fmin_lq_surr2") if hasattr(cma, name)]

    def needs_bounds(self, method: str) -> bool:
        return False

    def defaults(self, method: str) -> dict[str, object]:
        import cma

        restarts = {
            k: v for k, v in keyword_defaults(getattr(cma, method)).items() if k in RESTARTS
        }
        settings = [key for key in cma.CMAOptions.defaults() if not key.startswith(OURS)]
        return {"sigma0": SIGMA} | restarts | dict.fromkeys(settings)

    def solve(self, method: str, given: dict[str, Any], run: Run) -> None:
        import cma

        # pycma runs text as code, and a spec is only data.
        if words := [key for key, value in given.items() if isinstance(value, str)]:
            raise thalweg.InputError(f"{words[0]} must be a number, true or false")
        sigma, domain = given.pop("sigma0", SIGMA), run.task.domain
        keywords = {key: given.pop(key) for key in RESTARTS if key in given}
        settings = {
            "bounds": [domain.lower.tolist(), domain.upper.tolist()],
            "CMA_stds": run.task.scale.copy(),
            "maxfevals": run.budget,
            "maxiter": run.budget,
            "randn": np.random.RandomState(run.seed).randn,
            "seed": math.nan,
            "signals_filename": "",
            "verb_log": 0,
            "verbose": -9,
        }
        if method == "fmin2":
            keywords["parallel_objective"] = lambda points: run.values(points).tolist()
        getattr(cma, method)(run.value, run.x0, sigma, settings | given, **keywords)


@thalweg.hookimpl
def thalweg_algorithm() -> Library:
    """Offer the library, which the option `method` then picks from."""
    return Pycma()

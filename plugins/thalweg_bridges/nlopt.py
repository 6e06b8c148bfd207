"""NLopt's global and local algorithms."""

import contextlib
import re
from collections.abc import Collection
from math import inf
from typing import Any, ClassVar

import thalweg
from thalweg import Vector
from thalweg_bridges._shared.library import Library
from thalweg_bridges._shared.run import FAILED, Ended, Run

LOCAL_TOLERANCE = 1e-8
"""The relative step at which an inner search ends. Without one, the first would never do so."""


class NLopt(Library):
    """NLopt's algorithms: BOBYQA, Subplex, controlled random search, DIRECT and others."""

    name = package = "nlopt"
    title = "NLopt"
    default = "LN_BOBYQA"
    conduct = "silent"
    dimensions: ClassVar = {"GN_AGS": (1, 10), "LN_NEWUOA": (2, inf), "LN_NEWUOA_BOUND": (2, inf)}

    def catalogue(self) -> list[str]:
        import nlopt

        # G or L for global or local, then D or N for with derivatives or not.
        return [name for name in dir(nlopt) if re.match("[GL][DN]_", name)]

    def needs_bounds(self, method: str) -> bool:
        return method.startswith("G")

    def refusals(self) -> dict[str, Collection[str]]:
        return {
            "it is left out of NLopt's builds": ("LD_LBFGS_NOCEDAL",),
            "it crashes the process on a small budget; use GN_DIRECT": ("GN_ORIG_DIRECT*",),
            "it cannot be stopped before the end that it has planned": ("GD_STOGO*",),
        }

    def defaults(self, method: str) -> dict[str, object]:
        tolerances = dict.fromkeys(("ftol_abs", "ftol_rel", "xtol_abs", "xtol_rel"), 0.0)
        return tolerances | {"initial_step": None, "population": 0, "vector_storage": 0}

    def solve(self, method: str, given: dict[str, Any], run: Run) -> None:
        import nlopt

        solver = nlopt.opt(getattr(nlopt, method), run.task.dimension)

        def objective(x: Vector, slopes: Vector) -> float:
            # NLopt may call again after an exception, which Python takes for a fatal error.
            try:
                if not slopes.size:
                    return run.value(x)
                value, slopes[:] = run.gradient(x)
            except Ended:
                solver.force_stop()
                return FAILED
            return value

        box = run.task if self.needs_bounds(method) else run.task.domain
        solver.set_min_objective(objective)
        solver.set_lower_bounds(box.lower)
        solver.set_upper_bounds(box.upper)
        solver.set_maxeval(run.budget)
        if "MLSL" in method or "AUGLAG" in method:
            inner = nlopt.LD_LBFGS if method[1] == "D" else nlopt.LN_BOBYQA
            local = nlopt.opt(inner, run.task.dimension)
            local.set_xtol_rel(LOCAL_TOLERANCE)
            solver.set_local_optimizer(local)
        for key, value in given.items():
            getattr(solver, f"set_{key}")(value)
        nlopt.srand(run.seed)  # Each thread has a generator of its own.
        # With no tolerance set, these are how a search says that it can get no further.
        with contextlib.suppress(nlopt.RoundoffLimited, nlopt.runtime_error):
            solver.optimize(run.x0)


@thalweg.hookimpl
def thalweg_algorithm() -> Library:
    """Offer the library, which the option `method` then picks from."""
    return NLopt()

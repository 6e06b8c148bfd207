"""SciPy's global and local minimisers."""

import re
from collections.abc import Collection
from typing import Any, ClassVar

import thalweg
from thalweg_bridges._shared.library import Library
from thalweg_bridges._shared.options import keyword_defaults
from thalweg_bridges._shared.run import Run

GLOBAL = ("basinhopping", "differential_evolution", "direct", "dual_annealing", "shgo")
BOUNDED = ("Nelder-Mead", "Powell", "L-BFGS-B", "TNC", "COBYLA", "COBYQA", "SLSQP", "trust-constr")
UNBOUNDED = ("BFGS", "CG")
NEWTON = ("Newton-CG", "trust-krylov", "trust-ncg")
"""These insist on a gradient, and the last two on differences of it for the curvature."""
WITH_HESSIAN = ("dogleg", "trust-exact")
DIRECT_SEARCH = ("Nelder-Mead", "Powell", "COBYLA", "COBYQA")

CAPS = ("maxiter", "maxfev", "maxfun", "niter")
"""The limits that would otherwise end a search before its budget."""

MOST_DIRECT = 1_000_000
"""DIRECT reserves memory for every evaluation that it is allowed, before it makes the first."""

OURS = {"args", "callback", "constraints", "disp", "rng", "seed", "vectorized", "workers", "x0"}
OURS |= {"integrality", "iprint", "return_all", "verbose", "minimizer_kwargs", "options"}


class SciPy(Library):
    """SciPy's minimisers: differential evolution, dual annealing, DIRECT, BFGS and others."""

    name = package = "scipy"
    title = "SciPy"
    default = "differential_evolution"
    # Its triangulation cannot be interrupted, and takes several times longer with each variable.
    dimensions: ClassVar = {"shgo": (1, 7)}

    def catalogue(self) -> tuple[str, ...]:
        import scipy.optimize  # noqa: F401

        return GLOBAL + BOUNDED + UNBOUNDED + NEWTON + WITH_HESSIAN

    def needs_bounds(self, method: str) -> bool:
        return method in GLOBAL and method != "basinhopping"

    def refusals(self) -> dict[str, Collection[str]]:
        return {"it needs the exact Hessian, which a problem does not have": WITH_HESSIAN}

    def defaults(self, method: str) -> dict[str, object]:
        from scipy import optimize

        if method in GLOBAL:
            return keyword_defaults(getattr(optimize, method), OURS) | _preset(method)
        # The local methods declare their options only in their manual.
        manual = optimize.show_options("minimize", method, disp=False)  # type: ignore[call-overload]
        lines = re.findall(r"^(\w+(?:, \w+)*) ?: ", manual, re.MULTILINE)
        return {key: None for line in lines for key in line.split(", ") if key not in OURS}

    def solve(self, method: str, given: dict[str, Any], run: Run) -> None:
        from scipy import optimize

        budget = min(run.budget, MOST_DIRECT) if method == "direct" else run.budget
        caps = {key: budget for key in CAPS if key in self.defaults(method)}
        options: dict[str, Any] = _preset(method) | caps | given
        minimize: Any = getattr(optimize, method if method in GLOBAL else "minimize")
        if method == "differential_evolution":
            if len(options.get("mutation", ())) == 1:
                (options["mutation"],) = options["mutation"]
            is_batched = options["updating"] == "deferred"
            f = (lambda columns: run.values(columns.T)) if is_batched else run.value
            minimize(f, run.bounds, x0=run.x0, rng=run.seed, vectorized=is_batched, **options)
        elif method == "dual_annealing":
            minimize(run.value, run.bounds, x0=run.x0, rng=run.seed, **options)
        elif method == "basinhopping":
            local = {"bounds": run.bounds}
            minimize(run.value, run.x0, rng=run.seed, minimizer_kwargs=local, **options)
        elif method in GLOBAL:
            minimize(run.value, run.bounds, **options)
        else:
            has_gradient = "gradient" in run.task.offers and method not in DIRECT_SEARCH
            uses_gradient = has_gradient or method in NEWTON
            domain = run.task.domain
            minimize(
                run.gradient if uses_gradient else run.value,
                run.x0,
                method=method,
                jac=uses_gradient or None,
                hess="2-point" if method in NEWTON[1:] else None,
                bounds=optimize.Bounds(domain.lower, domain.upper) if method in BOUNDED else None,
                options=options,
            )


def _preset(method: str) -> dict[str, Any]:
    """Where the bridge departs from SciPy's defaults."""
    return {
        # Only this updating evaluates a generation as one batch.
        "differential_evolution": {"updating": "deferred"},
        # The default builds all 2^D corners of the box before it evaluates one.
        "shgo": {"sampling_method": "sobol"},
    }.get(method, {})


@thalweg.hookimpl
def thalweg_algorithm() -> Library:
    """Offer the library, which the option `method` then picks from."""
    return SciPy()

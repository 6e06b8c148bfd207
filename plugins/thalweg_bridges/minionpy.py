"""Minion's algorithms, among them the winners of the CEC competitions."""

import ast
import inspect
import re
from typing import Any

import thalweg
from thalweg_bridges._shared.library import Library
from thalweg_bridges._shared.run import FAILED, Ended, Run

WITH_LBFGS = ("Dual_Annealing", "L_BFGS", "L_BFGS_B")
"""These print any exception from native code, so a deep, flat floor ends them instead."""

_DEFAULT = re.compile(r'"(\w+)"\s*:\s*("[^"]*"|[\w.+-]+)')


class Minionpy(Library):
    """Minion's algorithms: jSO, L-SHADE, IMODE and other winners of the CEC competitions."""

    name = package = title = "minionpy"
    default = "ARRDE"
    conduct = "silent"

    def catalogue(self) -> list[str]:
        import minionpy

        names = [kind.__name__ for kind in minionpy.MinimizerBase.__subclasses__()]
        return [name for name in names if name != "Minimizer"] + ["NLSHADE_LBC"]

    def defaults(self, method: str) -> dict[str, object]:
        import minionpy

        # The options are declared only in the manual, and a misspelt one would be ignored.
        kind = getattr(minionpy, method, None)
        manual = f"{inspect.getdoc(kind)} {inspect.getdoc(kind.__init__)}" if kind else ""
        stated = {key: ast.literal_eval(text) for key, text in _DEFAULT.findall(manual)}
        return stated or {"population_size": 0}

    def solve(self, method: str, given: dict[str, Any], run: Run) -> None:
        import minionpy

        defaults = self.defaults(method) if given else {}
        for key, value in given.items():
            if type(value) is not type(defaults[key]):  # Minion would print a note and go on.
                raise thalweg.InputError(f"{key} must be a whole number")

        def batch(points: list[list[float]]) -> list[float]:
            try:
                values: list[float] = run.values(points).tolist()
            except Ended:
                if method not in WITH_LBFGS:
                    raise
                values = [-FAILED] * len(points)
            return values

        # By name, since the class JADE runs LSHADE's code.
        minionpy.Minimizer(
            batch,
            callback=(lambda _: run.ending is not None) if method in WITH_LBFGS else None,
            bounds=run.bounds,
            x0=[run.x0.tolist()],
            algo="DE" if method == "Differential_Evolution" else method,
            maxevals=run.budget,
            seed=run.seed,
            options=given,
        ).optimize()


@thalweg.hookimpl
def thalweg_algorithm() -> Library:
    """Offer the library, which the option `method` then picks from."""
    return Minionpy()

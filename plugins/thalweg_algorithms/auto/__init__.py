"""The default algorithm: a portfolio that drives the others. `plan` says which, and when."""

from typing import ClassVar

import attrs

import thalweg
from thalweg_algorithms.auto import plan


@attrs.frozen
class Auto:
    """A portfolio that chooses its methods from the problem, the budget and the progress so far.

    Real variables get a trust region on a quadratic model, constraints and noise included. A probe
    for separability may bring in the coordinate search, and one for ruggedness may put CMA-ES
    first. Then local searches and CMA-ES restart, sharing the budget by their results. Residuals
    go to Levenberg-Marquardt, and small budgets and mixed spaces to a Gaussian process. Given no
    budget, it stops when more search is unlikely to pay. `result.stage` names the finder.
    """

    handles_constraints: ClassVar[bool] = True
    handles_objectives: ClassVar[bool] = True

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        if task.objectives > 1:
            from thalweg_algorithms import frontier  # It loads SciPy, which takes a while.

            return frontier.search(task, x0, self)
        return plan.search(task, x0)


@thalweg.hookimpl
def thalweg_algorithm() -> type[Auto]:
    """Register `auto`."""
    return Auto

"""Sequential least-squares quadratic programming, by SciPy."""

from typing import ClassVar

import attrs

import thalweg
from thalweg_algorithms._shared.limits import refuse_above
from thalweg_algorithms._shared.scipy_solver import solve_repeatedly

LIMIT = 2000


@attrs.frozen
class Slsqp:
    """SLSQP: step to the minimum of a quasi-Newton model under the linearised constraints.

    Kraft (1988), as SciPy has it, with the variables and functions scaled. The fastest way to a
    local minimum of a smooth problem with constraints.
    """

    tolerance: float = thalweg.option(
        1e-14, "Stop at gains below this share of the slope at the start", gt=0
    )

    handles_constraints: ClassVar[bool] = True

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        refuse_above(LIMIT, "slsqp", task)
        options = {"ftol": self.tolerance, "maxiter": 100 + 10 * task.dimension}
        yield from solve_repeatedly(task, x0, "SLSQP", options, derivatives=True)


@thalweg.hookimpl
def thalweg_algorithm() -> type[Slsqp]:
    """Register `slsqp`."""
    return Slsqp

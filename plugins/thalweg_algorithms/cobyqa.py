"""Constrained optimisation by quadratic approximations, by SciPy."""

import threading
from typing import ClassVar

import attrs

import thalweg
from thalweg_algorithms._shared.limits import refuse_above
from thalweg_algorithms._shared.scipy_solver import solve_repeatedly

LIMIT = 200

# SciPy holds a lock of its own for a whole solve, and a second solve would wait on it for ever
# if the first were its caller, or an ask/tell loop in the same thread.
_running = threading.Lock()


@attrs.frozen
class Cobyqa:
    """COBYQA: a trust region on quadratic models that interpolate the objective and constraints.

    Ragonneau and Zhang (2022), as SciPy has it. It needs no derivatives and few evaluations, but
    milliseconds of its own for each, and only one can run in a process at a time.
    """

    radius: float = thalweg.option(0.1, "First trust radius, as a share of each range", gt=0, le=1)
    tolerance: float = thalweg.option(1e-9, "Last trust radius, likewise", gt=0, le=1)

    handles_constraints: ClassVar[bool] = True

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        refuse_above(LIMIT, "cobyqa", task)
        options = {
            "initial_tr_radius": self.radius,
            "final_tr_radius": min(self.tolerance, self.radius),
            "maxfev": 2**62,
            "maxiter": 2**62,
        }
        if not _running.acquire(blocking=False):
            raise thalweg.InputError(
                "cobyqa is already running in this process, and SciPy allows only one at a time. "
                "Finish or close the other run, or choose another algorithm, such as auto."
            )
        try:
            solves = list(solve_repeatedly(task, x0, "COBYQA", options, derivatives=False))
        finally:
            _running.release()
        yield from solves


@thalweg.hookimpl
def thalweg_algorithm() -> type[Cobyqa]:
    """Register `cobyqa`."""
    return Cobyqa

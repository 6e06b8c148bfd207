"""Runs within a run: a fit solves derived problems, and the run itself pays for their points.

So a projection or a robust loss gets any algorithm as it is, while the budget, the journal and the
workers see only the user's own residuals.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from thalweg.api.fitting.losses import Loss
from thalweg.api.run import minimize
from thalweg.arrays import Matrix, Vector
from thalweg.evaluation.ledger import Halt
from thalweg.numerics.dense import DenseModel
from thalweg.problems.evaluations import Evaluations
from thalweg.problems.problem import Problem
from thalweg.problems.variables import Integer
from thalweg.result import Result
from thalweg.search.task import Algorithm, Task


class _OuterEnd(Exception):
    """Carries the end of the outer run through the inner one, which would take it for its own."""


def relayed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function of an inner problem that evaluates through the outer task."""

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Halt as halt:
            raise _OuterEnd(halt) from None

    return call


def solve_within(
    task: Task,
    problem: Problem,
    algorithm: Algorithm,
    budget: int,
    keep: Callable[[Result], object] = lambda _: None,
) -> Result:
    """Minimise an inner problem. `keep` gets its result even if the outer run ends meanwhile."""
    seed = int(task.rng.integers(2**31))
    try:
        result = minimize(problem, algorithm=algorithm, budget=budget, seed=seed, batch=task.batch)
    except _OuterEnd as end:
        keep(vars(end)["result"])
        raise end.args[0] from None
    keep(result)
    return result


def under_loss(task: Task, outer: Problem, x0: Vector, loss: Loss, scale: float) -> Problem:
    """Return the task as a problem over its positions, whose sum of squares is the loss."""
    latest: dict[bytes, Evaluations] = {}

    def roots(positions: Matrix) -> Matrix:
        found = task.evaluate(positions)
        if task.has_constraints:  # The inner run asks for them next, and they are paid for.
            latest.clear()
            latest.update((x.tobytes(), found[row]) for row, x in enumerate(positions))
        with np.errstate(invalid="ignore"):
            return loss.roots(found.residuals, scale)

    def jacobian(x: Vector) -> Matrix:
        model = task.linearize(x)
        assert isinstance(model, DenseModel)
        return loss.root_slopes(model.residuals, scale)[:, None] * model.jacobian

    constraints = [
        lambda x: latest[x.tobytes()].inequalities[0],
        {"type": "eq", "fun": lambda x: latest[x.tobytes()].equalities[0]},
    ]
    # A whole number's positions reach half a step beyond its bounds.
    ends = zip(task.domain.lower, task.domain.upper, task.integral, strict=True)
    bounds = [Integer(low + 0.5, high - 0.5) if whole else (low, high) for low, high, whole in ends]
    space, step = outer.space, outer.diff_step
    return Problem(
        relayed(roots),
        bounds,
        x0=np.where(task.integral, task.snap(x0), x0),
        vectorized=True,
        residuals=True,
        jacobian=relayed(jacobian) if outer.jacobian and not task.has_constraints else None,
        constraints=constraints if task.has_constraints else (),
        noisy=task.noisy,
        diff_step=step[space.free] if np.ndim(step) else step,
    )

"""A fit's standard errors, from a last Jacobian that is paid for within its budget."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from thalweg.api.run import minimize
from thalweg.arrays import Indices, Matrix, Vector
from thalweg.numerics.dense import DenseModel
from thalweg.problems.problem import Problem
from thalweg.problems.space import Space
from thalweg.result import Result, Stop
from thalweg.search.algorithms import Algorithm, Search, algorithm_name
from thalweg.search.task import Task

# Singular values under this share of the largest are within the error of the Jacobian.
_DIFFERENCED_ERROR = 1e-8
_EXACT_ERROR = 1e-13
_MOST_VARIABLES = 5000  # whose covariance takes 200 MB


def fit(
    problem: Problem, algorithm: Algorithm, absolute_sigma: bool, keywords: Mapping[str, Any]
) -> Result:
    """Minimise a sum of squares, and add the covariance of the variables to the result."""
    if problem.constraints or problem.noisy or problem.space.integral.any():
        result = minimize(problem, algorithm=algorithm, **keywords)
        return _with_note(result, "No covariance: it needs a smooth fit without constraints.")
    search = _ThenLinearize(algorithm)
    result = minimize(problem, algorithm=search, **keywords)
    if search.model is None:
        return _with_note(result, "No covariance: the run ended before a last Jacobian.")
    if result.stop is Stop.CONVERGED and (doubt := _doubt(result, problem, search.model)):
        return _with_note(result, doubt, success=False)
    if problem.dimension > _MOST_VARIABLES:
        return _with_note(result, f"No covariance: there are over {_MOST_VARIABLES:,} variables.")
    return _with_covariance(result, problem, search.model, absolute_sigma)


class _ThenLinearize:
    """Runs an algorithm on a little less than the budget, then linearises at the best point."""

    def __init__(self, algorithm: Algorithm) -> None:
        self.stages, self.needs = (algorithm,), getattr(algorithm, "needs", ())
        self.model: DenseModel | None = None

    @property
    def name(self) -> str:
        return algorithm_name(self.stages[0])

    def search(self, task: Task, x0: Vector) -> Search:
        self.model = None
        reserve = 1 if "gradient" in task.offers else 3 * task.dimension
        # On a budget that barely lets the fit move, its errors are not worth paying for.
        with task.limit(
            task.remaining - reserve if task.remaining > 4 * reserve else None
        ) as limit:
            yield from task.drive(self.stages[0], x0)
        if task.best.value < math.inf:
            self._linearize(task)
            if task.refine():
                self._linearize(task)
        if limit.stop is not None:
            task.end(limit.stop)

    def _linearize(self, task: Task) -> None:
        model = task.linearize(task.best.x)
        assert isinstance(model, DenseModel)
        self.model = model


def _doubt(result: Result, problem: Problem, model: DenseModel) -> str | None:
    """Say why a search that could find no lower point has still not found a minimum."""
    space = problem.space
    # The residuals of an exact fit are rounding errors, which point anywhere.
    if result.fun <= 1e-12 * result.history[0].fun:
        return None
    advice = "Check the jacobian" if problem.jacobian else "Try another start, or a diff_step"
    steps, shares = model.descents()
    if np.isnan(steps).all():
        return f"But no variable has a usable effect on the residuals here. {advice}."
    x = space.position(space.read(result.x))
    room = np.where(steps > 0, space.box.upper - x, x - space.box.lower)
    # A far longer step comes from a slope that vanishes, as it may at a true minimum.
    telling = (np.abs(steps) > 1e-3 * np.abs(x)) & (np.abs(steps) < 10 * np.abs(x))
    if (sloping := telling & (shares > 0.05) & (np.abs(steps) < room)).any():
        names = _listed(space, np.flatnonzero(space.free)[sloping])
        return f"But this is no minimum: the residuals still slope along {names}. {advice}."
    return None


def _with_covariance(result: Result, problem: Problem, model: DenseModel, absolute: bool) -> Result:
    space = problem.space
    error = _DIFFERENCED_ERROR if problem.jacobian is None else _EXACT_ERROR
    inverse, unknown, rank = model.inverse(error)
    variance, notes = 1.0, []
    if not absolute and model.count > rank:
        variance = result.fun / (model.count - rank)
    elif not absolute:
        unknown[:] = True
        notes.append("The standard errors are infinite: no residual is left to show the noise.")

    point, free = space.read(result.x), np.flatnonzero(space.free)
    if unknown.any() and not notes:
        notes.append(f"The data do not determine {_listed(space, free[unknown])}.")
    touching = free[((point == space.low) | (point == space.high))[free]]
    if touching.size:
        names = _listed(space, touching)
        notes.append(f"On a bound, which the standard errors ignore: {names}.")

    stretch = np.where(space.log, point, 1.0)[free]
    with np.errstate(over="ignore", invalid="ignore"):
        block = variance * inverse * np.outer(stretch, stretch)
    block[unknown] = block[:, unknown] = math.inf
    covariance: Matrix = np.zeros((len(point), len(point)))
    covariance[np.ix_(free, free)] = block
    errors = np.sqrt(covariance.diagonal())
    stderr = errors if space.names is None else dict(zip(space.names, errors.tolist(), strict=True))
    return _with_note(result, *notes, stderr=stderr, covariance=covariance)


def _listed(space: Space, variables: Indices) -> str:
    more = f" and {len(variables) - 8:,} more" if len(variables) > 8 else ""
    return ", ".join(map(space.label, variables[:8])) + more


def _with_note(result: Result, *notes: str, **fields: Any) -> Result:
    if math.isnan(result.fun):
        return result
    return attrs.evolve(result, message=" ".join([result.message, *notes]), **fields)

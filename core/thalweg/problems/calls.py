"""Calling a user's functions in the way that they expect, and checking what comes back."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError
from thalweg.problems.constraints import Constraint
from thalweg.problems.problem import Problem

Request: TypeAlias = Literal["value", "gradient", "jacobian", "jac"]
"""What is asked of a problem; "jac" is the derivatives of its constraints, as SciPy calls them."""

_HUGE = 1e150  # An infinite constraint value still says which side it is on.


class ReturnError(InputError):
    """A function returned the wrong kind or shape. It is a bug, so it is never skipped."""


class Layout(NamedTuple):
    """How many numbers of each kind follow the objective's value in a row."""

    inequalities: int = 0
    equalities: int = 0
    residuals: int = 0


class Answer(NamedTuple):
    """One row for each point: `[f, *g, *h, *residuals]`, or a flattened derivative."""

    rows: Matrix
    layout: Layout = Layout()


class Calls:
    """A problem's functions behind one signature; this is what travels to a worker.

    Each function gets a copy of the point and its output is copied, so that neither a changed
    argument nor a reused buffer does harm.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def __call__(self, request: Request, points: Matrix) -> Answer:
        """Answer for one point, or for any number if the request is for vectorised values."""
        problem = self.problem
        if request == "jac":
            return Answer(self._constraint_slopes(points[0]).reshape(1, -1))
        if request != "value":
            output = self.at(getattr(problem, request), points[0], problem.args)
            return Answer(self._derivative(request, output).reshape(1, -1))
        if problem.vectorized:
            outputs = self.vectorized(points)
        else:
            output = self.at(problem.f, points[0], problem.args)
            outputs = residual_row(output) if problem.residuals else np.array([scalar(output)])
        if problem.residuals:
            values, residuals = np.einsum("ij,ij->i", outputs, outputs)[:, None], outputs
        else:
            values, residuals = outputs[:, None], np.empty((len(points), 0))
        if not problem.constraints:
            return Answer(np.concatenate([values, residuals], 1), Layout(0, 0, residuals.shape[1]))
        g, h = self._constraints(points)
        layout = Layout(g.shape[1], h.shape[1], residuals.shape[1])
        return Answer(np.concatenate([values, g, h, residuals], 1), layout)

    def at(self, function: Callable[..., Any], point: Vector, args: tuple[Any, ...]) -> Any:
        """Call a function of one point."""
        space = self.problem.space
        if space.names is None:
            return function(point.copy(), *args)
        return function(*args, **space.show(point))

    def vectorized(self, points: Matrix) -> Matrix:
        """Call the vectorised objective."""
        problem, count = self.problem, len(points)
        if (names := problem.space.names) is None:
            output = problem.f(points.copy(), *problem.args)
        else:
            columns = dict(zip(names, problem.space.columns(points), strict=True))
            output = problem.f(*problem.args, **columns)
        outputs = _array(output, "objective")
        if outputs.shape[:1] != (count,) or outputs.ndim != 1 + problem.residuals:
            expected = f"({count}, residuals)" if problem.residuals else f"({count},)"
            raise ReturnError(
                f"With vectorized=True the objective must return shape {expected} for points of "
                f"shape {points.shape}, but it returned shape {outputs.shape}."
            )
        return outputs

    def _constraints(self, points: Matrix) -> tuple[Matrix, Matrix]:
        constraints = self.problem.constraints
        # Point by point, since constraints often share work with each other through a cache.
        outputs = [[self._constraint(each, point) for each in constraints] for point in points]
        try:
            parts = [
                constraint.split(np.array(values).reshape(len(points), -1))
                for constraint, values in zip(constraints, zip(*outputs, strict=True), strict=True)
            ]
        except ValueError:
            raise ReturnError(
                "A constraint must always return as many values as it has bounds."
            ) from None
        g, h = (np.concatenate(kind, axis=1) for kind in zip(*parts, strict=True))
        return np.minimum(np.maximum(g, -_HUGE), _HUGE), h

    def _constraint(self, constraint: Constraint, point: Vector) -> float | Vector:
        output = self.at(constraint.function, point, constraint.args)
        if isinstance(output, float):
            return output
        if np.asarray(output).dtype == bool:
            raise ReturnError(
                "A constraint returned True or False. It must return a number that is at most 0 "
                "where x is feasible: for a <= b, return a - b."
            )
        return _array(output, "constraint")

    def _constraint_slopes(self, point: Vector) -> Matrix:
        """Return a row for each inequality and equality; NaN for those that have no `jac`."""
        parts = []
        for each in self.problem.constraints:
            if each.jacobian is None:
                slopes = np.full((np.size(self._constraint(each, point)), len(point)), np.nan)
            else:
                output = self.at(each.jacobian, point, each.args)
                is_sparse = hasattr(output, "toarray")
                slopes = self._derivative("jac", output.toarray() if is_sparse else output)
            parts.append(each.split(slopes.T, are_slopes=True))
        return np.hstack([part for kind in zip(*parts, strict=True) for part in kind]).T

    def _derivative(self, request: Request, output: Any) -> Matrix:
        problem, size = self.problem, self.problem.dimension
        if isinstance(output, Mapping) and problem.space.names:
            output = np.array([output[name] for name in problem.space.names]).T
        derivative = _array(output, request)
        rank = 1 if request == "gradient" else 2
        if size == 1 and derivative.ndim == rank - 1:
            derivative = derivative[..., None]
        if request == "jac":
            derivative = np.atleast_2d(derivative)
        if derivative.ndim != rank or derivative.shape[-1] != size:
            rows = "values" if request == "jac" else "residuals"
            expected = f"({size},)" if rank == 1 else f"({rows}, {size})"
            raise ReturnError(
                f"The {request} must return shape {expected}, but returned {derivative.shape}."
            )
        return derivative


def scalar(output: object) -> float:
    """Return the one number that a scalar objective gave."""
    values = _array(output, "objective")
    if values.size != 1:
        raise ReturnError(
            f"The objective must return one number, but returned shape {values.shape}. "
            "For a vector of residuals use least_squares (--residuals); for batches, "
            "vectorized=True (--vectorized)."
        )
    return values.item()


def residual_row(output: object) -> Matrix:
    """Return the vector that a residual function gave, as one row."""
    residuals = _array(output, "residual function")
    if residuals.ndim > 1 or not residuals.size:
        raise ReturnError(f"The residuals must be a vector, but have shape {residuals.shape}.")
    return residuals.reshape(1, -1)


def _array(output: Any, role: str) -> Matrix:
    try:
        values = np.asarray(output)
        if values.dtype.kind in "fiub":
            if hasattr(output, "mask") and np.ma.isMaskedArray(output):
                return np.where(output.mask, np.nan, values).astype(np.float64)
            return values.astype(np.float64)
        if values.dtype == object:  # Such as Decimal. NumPy's own cast would read None as NaN.
            return np.array([float(value) for value in values.flat]).reshape(values.shape)
    except (TypeError, ValueError):
        pass
    raise ReturnError(f"The {role} must return real numbers, but returned {output!r:.60}.")

"""Calling a user's functions in the way that they expect, and checking what comes back."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import ReturnError
from thalweg.problems.constraints import Constraint
from thalweg.problems.evaluations import Evaluations, Layout
from thalweg.problems.space import Space

Request: TypeAlias = Literal["value", "gradient", "jacobian", "jac"]
"""What is asked of a problem; "jac" is the derivatives of its constraints, as SciPy calls them."""

_HUGE = 1e150  # An infinite constraint value still says which side it is on.


class Job(NamedTuple):
    """A request about some points, and the row of their batch at which they begin."""

    request: Request
    points: Matrix
    row: int = 0


@attrs.frozen(eq=False)
class Calls:
    """A problem's functions behind one signature; this is what travels to a worker.

    Each function gets a copy of the point and its output is copied, so that neither a changed
    argument nor a reused buffer does harm. The fields are those of `Problem`.
    """

    f: Callable[..., Any]
    space: Space
    args: tuple[Any, ...]
    vectorized: bool
    residuals: bool
    constraints: tuple[Constraint, ...]
    gradient: Callable[..., Any] | None
    jacobian: Callable[..., Any] | None

    def __call__(self, job: Job) -> Evaluations:
        """Return the answer to a request about some points."""
        parts: list[Evaluations] = []
        self.answer(job.request, job.points, parts)
        return parts[0]

    def answer(self, request: Request, points: Matrix, parts: list[Evaluations]) -> None:
        """Add the answer to `parts`; after an exception, that for the points before it."""
        if request != "value":
            parts.append(Evaluations.of_slopes(self._slopes(request, points[0])))
        elif self.vectorized:
            outputs = self._call_vectorized(points)
            parts.append(
                self._record(outputs, [*map(self._limits, points)] if self.constraints else [])
            )
        else:
            self._call_each(points, parts)

    def _call_each(self, points: Matrix, parts: list[Evaluations]) -> None:
        # A bare function is called as it is: any wrapper would triple the cost of a call.
        is_bare = self.space.names is None and not self.args
        f: Callable[[Vector], Any] = (
            self.f if is_bare else lambda x: self._call(self.f, x, self.args)
        )
        usual, has_constraints = () if self.residuals else float, bool(self.constraints)
        outputs: list[Any] = []
        limits = []
        try:
            for x in points.copy():
                if not isinstance(output := f(x), usual):
                    output = self._read(output, outputs)
                if has_constraints:
                    limits.append(self._limits(points[len(outputs)]))
                outputs.append(output)
        finally:
            if outputs:
                parts.append(self._record(np.array(outputs), limits))

    def _call(self, function: Callable[..., Any], point: Vector, args: tuple[Any, ...]) -> Any:
        if self.space.names is None:
            return function(point.copy(), *args)
        return function(*args, **self.space.show(point))

    def _call_vectorized(self, points: Matrix) -> Matrix:
        if self.space.names is None:
            return self._read_batch(self.f(points.copy(), *self.args), points)
        # One call for each set of active variables, since those are its keywords.
        groups = list(self.space.columns(points))
        outputs = [self._read_batch(self.f(*self.args, **c), points[rows]) for rows, c in groups]
        return np.concatenate(outputs)[np.concatenate([rows for rows, _ in groups]).argsort()]

    def _read_batch(self, output: object, points: Matrix) -> Matrix:
        outputs, count = _array(output, "objective"), len(points)
        if outputs.shape[:1] != (count,) or outputs.ndim != 1 + self.residuals:
            expected = f"({count}, residuals)" if self.residuals else f"({count},)"
            raise ReturnError(
                f"With vectorized=True the objective must return shape {expected} for points of "
                f"shape {points.shape}, but it returned shape {outputs.shape}."
            )
        return outputs

    def _read(self, output: object, earlier: list[Any]) -> float | Vector:
        """Return what the objective gave for one point."""
        if self.residuals:
            residuals = _array(output, "residual function")
            if residuals.ndim > 1 or not residuals.size:
                shape = residuals.shape
                raise ReturnError(f"The residuals must be a vector, but have shape {shape}.")
            if earlier and (before := earlier[0].size) != residuals.size:
                now = residuals.size
                raise ReturnError(f"The number of residuals changed from {before} to {now}.")
            return residuals.reshape(-1)
        if (values := _array(output, "objective")).size != 1:
            raise ReturnError(
                f"The objective must return one number, but returned shape {values.shape}. "
                "For a vector of residuals use least_squares (--residuals); for batches, "
                "vectorized=True (--vectorized)."
            )
        return values.item()

    def _limits(self, point: Vector) -> list[float | Vector]:
        # Point by point, since constraints often share work with each other through a cache.
        return [self._constraint(each, point) for each in self.constraints]

    def _record(self, outputs: Matrix, limits: list[list[float | Vector]]) -> Evaluations:
        """Return the record of the objective's outputs and of the constraints', by point."""
        squares = np.einsum("ij,ij->i", outputs, outputs) if self.residuals else outputs
        record = Evaluations.of(squares)
        if self.residuals:
            record.residuals, record.layout = outputs, Layout(0, 0, outputs.shape[1])
        if limits:
            g, h = self._split(list(zip(*limits, strict=True)), are_slopes=False)
            record.constraints = np.concatenate([np.minimum(np.maximum(g, -_HUGE), _HUGE), h], 1)
            record.layout = Layout(g.shape[1], h.shape[1], record.layout.residuals)
        return record

    def _split(self, outputs: list[Any], are_slopes: bool) -> list[Matrix]:
        """Return the inequalities and the equalities, from the rows that each constraint gave."""
        try:
            parts = [
                constraint.split(np.array(rows).reshape(len(rows), -1), are_slopes)
                for constraint, rows in zip(self.constraints, outputs, strict=True)
            ]
        except ValueError:
            cause = "A constraint must always return as many values as it has bounds."
            raise ReturnError(cause) from None
        return [np.concatenate(kind, axis=1) for kind in zip(*parts, strict=True)]

    def _constraint(self, constraint: Constraint, point: Vector) -> float | Vector:
        output = self._call(constraint.function, point, constraint.args)
        if isinstance(output, float):
            return output
        if np.asarray(output).dtype == bool:
            raise ReturnError(
                "A constraint returned True or False. It must return a number that is at most 0 "
                "where x is feasible: for a <= b, return a - b."
            )
        return _array(output, "constraint")

    def _slopes(self, request: Request, point: Vector) -> Matrix:
        """Return a row for each output; NaN for the constraints that have no `jac`."""
        if request != "jac":
            return self._derivative(request, getattr(self, request), point, self.args)
        columns = [
            np.full((len(point), np.size(self._constraint(each, point))), np.nan)
            if each.jacobian is None
            else self._derivative(request, each.jacobian, point, each.args).T
            for each in self.constraints
        ]
        return np.hstack(self._split(columns, are_slopes=True)).T

    def _derivative(
        self, request: Request, function: Callable[..., Any], point: Vector, args: tuple[Any, ...]
    ) -> Matrix:
        output = self._call(function, point, args)
        size, rank = len(self.space.low), 1 if request == "gradient" else 2
        if isinstance(output, Mapping) and self.space.names:
            output = self._by_number(request, output, point)
        derivative = _array(output.toarray() if hasattr(output, "toarray") else output, request)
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
        return derivative.reshape(-1, size)

    def _by_number(self, request: Request, output: Mapping[str, Any], point: Vector) -> Matrix:
        """Lay out derivatives that were given by name. Discrete and inactive ones need none."""
        blocks = []
        for name, variable, slots in self.space.present(point):
            shape = variable.shape or ()
            if name in output:
                block = _array(output[name], request)
                if block.shape[(rows := block.ndim - len(shape)) :] != shape:
                    raise ReturnError(
                        f"The {request} by {name} has shape {block.shape}, which must end in the "
                        f"variable's own, {shape}."
                    )
                blocks.append((slots, block.reshape(*block.shape[:rows], -1)))
            elif variable.count == np.inf and not variable.encoding.is_integral:
                raise ReturnError(f"The {request} has no derivative by {name}.")
        leading = np.broadcast_shapes(*(block.shape[:-1] for _, block in blocks))
        derivative = np.zeros((*leading, len(point)))
        for slots, block in blocks:
            derivative[..., slots] = block
        return derivative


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

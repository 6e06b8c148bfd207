"""Calling a user's functions in the way that they expect, and checking what comes back."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import ReturnError
from thalweg.files import plain
from thalweg.problems.constraints import Constraint
from thalweg.problems.curves import Leader, follow
from thalweg.problems.evaluations import Detail, Evaluations, Layout
from thalweg.problems.objectives import Objectives
from thalweg.problems.outcome import Outcome
from thalweg.problems.space import Space

Request: TypeAlias = Literal["value", "gradient", "jacobian", "jac"]
"""What is asked of a problem; "jac" is the derivatives of its constraints, as SciPy calls them."""

_MORE_THAN_A_VALUE = (Outcome, Iterator)
_HUGE = 1e150  # An infinite constraint value still says which side it is on.
_SEVERAL = "For several objectives, use pareto"


class Job(NamedTuple):
    """A request about some points, and the row of their batch at which they begin.

    A trial that falls behind the `leader` is stopped.
    """

    request: Request
    points: Matrix
    row: int = 0
    leader: Leader | None = None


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
    gradient: Callable[..., Any] | Literal[True] | None
    jacobian: Callable[..., Any] | None
    objectives: Objectives | None

    def __call__(self, job: Job) -> Evaluations:
        """Return the answer to a job, with the time that it took."""
        began = time.perf_counter()
        return timed(self.evaluate(job), time.perf_counter() - began)

    def evaluate(self, job: Job) -> Evaluations:
        """Return the answer to a job."""
        parts: list[Evaluations] = []
        self.answer(job.request, job.points, parts, job.leader)
        return Evaluations.join(parts)

    def answer(
        self, request: Request, points: Matrix, parts: list[Evaluations], leader: Leader | None
    ) -> None:
        """Add the answer to `parts`; after an exception, that for the points before it."""
        if request != "value":
            parts.append(Evaluations.of_slopes(self._slopes(request, points[0])))
        elif self.vectorized:
            parts.append(self._call_vectorized(points))
        elif self.objectives is not None:
            for point in points:
                parts.append(self._read_outcome(self._call(self.f, point, self.args), point))
        else:
            self._call_each(points, parts, leader)

    def _call_each(self, points: Matrix, parts: list[Evaluations], leader: Leader | None) -> None:
        # A bare function is called as it is: any wrapper would triple the cost of a call.
        is_bare = self.space.names is None and not self.args
        f: Callable[[Vector], Any] = (
            self.f if is_bare else lambda x: self._call(self.f, x, self.args)
        )
        usual = () if self.residuals or self.gradient is True else float
        has_constraints, done = bool(self.constraints), 0
        outputs: list[Any] = []
        limits: list[list[float | Vector]] = []
        try:
            for x in points.copy():
                if not isinstance(output := f(x), usual):
                    if self.gradient is True or isinstance(output, _MORE_THAN_A_VALUE):
                        parts += [self._record(np.array(outputs), limits)] if outputs else []
                        done, outputs, limits = done + len(outputs), [], []
                        parts.append(self._read_trial(output, points[done], leader))
                        done += 1
                        continue
                    output = self._read(output, outputs)
                if has_constraints:
                    limits.append(self._limits(points[done + len(outputs)]))
                outputs.append(output)
        finally:
            if outputs:
                parts.append(self._record(np.array(outputs), limits))

    def _call(self, function: Callable[..., Any], point: Vector, args: tuple[Any, ...]) -> Any:
        if self.space.names is None:
            return function(point.copy(), *args)
        return function(*args, **self.space.show(point))

    def _call_vectorized(self, points: Matrix) -> Evaluations:
        if self.space.names is None:
            return self._read_batch(self.f(points.copy(), *self.args), points)
        # One call for each set of active variables, since those are its keywords.
        groups = list(self.space.columns(points))
        parts = [self._read_batch(self.f(*self.args, **c), points[rows]) for rows, c in groups]
        return Evaluations.join(parts)[np.concatenate([rows for rows, _ in groups]).argsort()]

    def _read_batch(self, output: object, points: Matrix) -> Evaluations:
        if isinstance(output, Outcome):
            raise ReturnError("An Outcome is for one point. Leave out vectorized=True.")
        if self.objectives is not None:
            return self._read_objectives(output, points, len(points))
        output, gradients = _pair(output) if self.gradient is True else (output, None)
        outputs, count = _array(output, "objective"), len(points)
        if outputs.shape[:1] != (count,) or outputs.ndim != 1 + self.residuals:
            expected = f"({count}, residuals)" if self.residuals else f"({count},)"
            raise ReturnError(
                f"With vectorized=True the objective must return shape {expected} for points of "
                f"shape {points.shape}, but it returned shape {outputs.shape}."
                + f" {_SEVERAL}."
                * (outputs.ndim == 2)
            )
        record = self._record(outputs, [*map(self._limits, points)] if self.constraints else [])
        if gradients is not None:
            record.details = [
                Detail(gradient=self._derivative("gradient", g, x))
                for g, x in zip(gradients, points, strict=True)
            ]
        return record

    def _read_trial(self, output: Any, point: Vector, leader: Leader | None) -> Evaluations:
        """Return the record of one call, following it step by step if it is a generator."""
        # Residuals in a generator expression must not pass for steps, of which the last counts.
        if self.residuals or not isinstance(output, Iterator):
            return self._read_outcome(output, point)
        if self.objectives is not None:  # With several, no one trial leads.
            return self._read_outcome(follow(output, lambda _: np.nan, None)[0], point)
        last, curve = follow(output, self._read_step, leader)
        record = self._read_outcome(last, point)
        record.details = [each._replace(curve=curve) for each in record.details or ()]
        return record

    def _read_step(self, output: Any) -> float:
        output = _pair(output)[0] if self.gradient is True else output
        return float(self._read(output.value if isinstance(output, Outcome) else output, []))

    def _read_outcome(self, output: Any, point: Vector) -> Evaluations:
        """Return the record of one call that gave more than its value."""
        output, gradient = _pair(output) if self.gradient is True else (output, None)
        outcome = output if isinstance(output, Outcome) else Outcome(output)
        if self.objectives is None:
            limits = [self._limits(point)] if self.constraints else []
            record = self._record(np.array([self._read(outcome.value, [])]), limits)
        else:
            record = self._read_objectives(outcome.value, point[None], None)
            if outcome is not output:
                return record
            if record.several is None:  # A failure settles no layout.
                outcome = Outcome(outcome.value, extras=outcome.extras)
        (g_names, g), (h_names, h) = _named(outcome.constraints), _named(outcome.equalities)
        own_g, own_h, residuals, _, objectives = record.layout
        names = (*[""] * own_g, *g_names, *[""] * own_h, *h_names)
        columns = record.inequalities[0], np.clip(g, -_HUGE, _HUGE), record.equalities[0], h
        record.constraints = np.concatenate(columns)[None]
        counts = own_g + len(g), own_h + len(h), residuals
        record.layout = Layout(*counts, names * any(names), objectives)
        if not isinstance(outcome.extras, Mapping | None):
            raise ReturnError(f"An Outcome's extras must be a dict, not {outcome.extras!r:.60}.")
        is_sloped = gradient is not None and np.isfinite(record.values.item())
        slopes = self._derivative("gradient", gradient, point) if is_sloped else None
        record.details = [Detail(extras=plain(outcome.extras or {}), gradient=slopes)]
        return record

    def _read_objectives(self, output: object, points: Matrix, batch: int | None) -> Evaluations:
        """Return the record of several objectives. A point fails if any of them does."""
        assert self.objectives is not None
        names, rows = self.objectives.columns(output, batch, _array)
        if not (names and (is_valid := np.isfinite(rows).all(axis=1)).any()):
            return Evaluations.of(np.full(len(points), np.nan))
        limits = [*map(self._limits, points)] if self.constraints else []
        record = self._record(np.where(is_valid, rows[:, 0], np.nan), limits)
        record.several, record.layout = rows, record.layout._replace(objectives=names)
        return record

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
        if isinstance(output, Mapping):
            raise ReturnError(
                f"The objective must return one number, but returned {output!r:.60}. {_SEVERAL}."
            )
        if (values := _array(output, "objective")).size != 1:
            raise ReturnError(
                f"The objective must return one number, but returned shape {values.shape}. "
                f"{_SEVERAL}; for a vector of residuals, least_squares (--residuals); for batches, "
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
        return output if isinstance(output, float) else _constraint_values(output)

    def _slopes(self, request: Request, point: Vector) -> Matrix:
        """Return a row for each output; NaN for the constraints that have no `jac`."""
        if request != "jac":
            return self._derivative(
                request, self._call(getattr(self, request), point, self.args), point
            )
        columns = [
            np.full((len(point), np.size(self._constraint(each, point))), np.nan)
            if each.jacobian is None
            else self._derivative(request, self._call(each.jacobian, point, each.args), point).T
            for each in self.constraints
        ]
        return np.hstack(self._split(columns, are_slopes=True)).T

    def _derivative(self, request: Request, output: Any, point: Vector) -> Matrix:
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


def timed(evaluations: Evaluations, seconds: float) -> Evaluations:
    """Share the time of a job among its evaluations."""
    details = evaluations.details or [Detail()] * len(evaluations)
    evaluations.details = [each._replace(seconds=seconds / len(details)) for each in details]
    return evaluations


def _pair(output: Any) -> tuple[Any, Any]:
    if isinstance(output, float) and not np.isfinite(output):
        return output, None
    if not isinstance(output, tuple | list) or len(output) != 2:
        raise ReturnError(
            f"With gradient=True the objective must return (value, gradient), not {output!r:.60}."
        )
    return output[0], output[1]


def _named(constraints: Any) -> tuple[list[str], Vector]:
    """Return an outcome's constraints as a name and a number for each, in a fixed order."""
    if not isinstance(constraints, Mapping):
        values = _constraint_values(() if constraints is None else constraints).ravel()
        return [""] * len(values), values
    named = {str(name): _constraint_values(each).ravel() for name, each in constraints.items()}
    cells = [
        (name if len(values) == 1 else f"{name}[{index}]", value)
        for name, values in sorted(named.items())
        for index, value in enumerate(values.tolist())
    ]
    return [name for name, _ in cells], np.array([value for _, value in cells])


def _constraint_values(output: Any) -> Vector:
    if np.asarray(output).dtype == bool:
        raise ReturnError(
            "A constraint returned True or False. It must return a number that is at most 0 "
            "where x is feasible: for a <= b, return a - b."
        )
    return _array(output, "constraint")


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

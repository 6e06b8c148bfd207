"""Gradients and linearisations of what an algorithm minimises, from whatever the problem offers."""

import functools
import math

import numpy as np

from thalweg.arrays import Indices, Matrix, Vector
from thalweg.errors import AlgorithmError
from thalweg.evaluation.gate import Gate
from thalweg.numerics.dense import DenseModels
from thalweg.numerics.differences import Differences
from thalweg.numerics.linearization import Linearization
from thalweg.search.merit import Merit


class Derivatives:
    """Uses the problem's own derivatives where it has them, and finite differences elsewhere."""

    def __init__(self, gate: Gate, start: Vector, scale: Vector) -> None:
        self.merit: Merit | None = None
        self.latest: tuple[Vector, Matrix] | None = None
        """The last `jacobian`, with its position."""
        self._gate, self._start, self._scale = gate, start, scale
        self._has_differenced = False

    def gradient(self, x: Vector, rows: Indices | None) -> tuple[float, Vector]:
        """Return the value and the gradient, of the merit if there are constraints."""
        gate, problem = self._gate, self._gate.problem
        if rows is not None and "minibatch" not in problem.offers:
            raise AlgorithmError('asked for a mini-batch without "minibatch" in its needs')
        if (adapter := gate.adapter) is not None:
            share = 1 if rows is None else max(len(rows), 1) / adapter.rows
            gate.charge(x, adapter.gradient_cost * share)
            value, gradient = adapter.gradient(x, rows)
            gate.observe(x, value if rows is None else None)
            return math.inf if math.isnan(value) else value, gradient
        row, value = self.at(x)
        if value == math.inf:
            return value, np.full_like(x, np.nan)
        if self.merit is not None and self.merit.penalties(row).any():
            jacobian = self.jacobian(x, row)
            slopes = self.merit.penalty_jacobian(row, jacobian)
            return value, jacobian[0] + 2 * self.merit.penalties(row) @ slopes
        if problem.gradient is not None:
            return value, gate.derivative("gradient", x, 1)[0]
        if problem.residuals:
            residuals, jacobian = self._residual_model(x, row)
            return value, 2 * residuals @ jacobian
        return value, self._difference(x, row, slice(0, 1))[0]

    def linearize(self, x: Vector) -> Linearization:
        """Return the Gauss-Newton model; the penalties of constraints are further residuals."""
        gate = self._gate
        if "residuals" not in gate.problem.offers:
            raise AlgorithmError('asked for a linearisation without "residuals" in its needs')
        if gate.adapter is not None:
            gate.charge(x, gate.adapter.linearization_cost)
            model = gate.adapter.linearize(x)
            gate.observe(x, model.value)
            return model
        residuals, jacobian = self._residual_model(x, self.at(x)[0])
        return self._models.linearize(
            x,
            residuals,
            jacobian,
            lambda positions: self._residuals(gate.evaluate(positions)),
            gate.domain.lower,
            gate.domain.upper,
        )

    def jacobian(self, x: Vector, row: Vector, objective: bool = True) -> Matrix:
        """Return a row of slopes for the objective, if it is wanted, and for each constraint."""
        slopes = self.own(x, row, objective)
        unknown = np.isnan(slopes.sum(axis=1))
        if unknown[0 if objective else 1 :].any():
            slopes[unknown] = self._difference(x, row, slice(0, len(slopes)), False)[unknown]
        self.latest = x.copy(), slopes.copy()
        return slopes

    def own(self, x: Vector, row: Vector, objective: bool = True) -> Matrix:
        """Return the same from the user's derivatives alone, with NaN where there are none."""
        gate, problem, layout = self._gate, self._gate.problem, self._gate.layout
        slopes = np.full((1 + layout.inequalities + layout.equalities, len(x)), np.nan)
        if objective and problem.gradient is not None:
            slopes[0] = gate.derivative("gradient", x, 1)
        elif objective and problem.jacobian is not None:
            count = layout.residuals
            slopes[0] = 2 * row[-count:] @ gate.derivative("jacobian", x, count)
        if any(constraint.jacobian for constraint in problem.constraints):
            slopes[1:] = gate.derivative("jac", x, len(slopes) - 1)
        return slopes

    def refine(self) -> bool:
        """Make finite differences more exact; False if they cannot be, or none are used."""
        return self._has_differenced and self._differences.refine()

    def at(self, x: Vector) -> tuple[Vector, float]:
        """Return the row at `x` and its merit, without paying for them twice."""
        spent = self._gate.ledger.spent
        row = self._gate.recall(x)
        if self._gate.ledger.spent == spent:
            self._gate.ledger.idle()
        return row, float(row[0] if self.merit is None else self.merit(x[None], row[None])[0])

    def _residuals(self, rows: Matrix) -> Matrix:
        residuals = rows[..., -self._gate.layout.residuals :]
        if self.merit is None:
            return residuals
        return np.concatenate([residuals, self.merit.penalties(rows)], axis=-1)

    def _residual_model(self, x: Vector, row: Vector) -> tuple[Vector, Matrix]:
        gate, count = self._gate, self._gate.layout.residuals
        if gate.problem.jacobian is not None:
            jacobian = gate.derivative("jacobian", x, count)
            whole = None if self.merit is None else self.jacobian(x, row, objective=False)
        elif self.merit is None:
            jacobian, whole = self._difference(x, row, slice(-count, None)), None
        else:
            whole = self._difference(x, row, slice(None))
            jacobian = whole[-count:]
        if self.merit is not None and whole is not None:
            jacobian = np.vstack([jacobian, self.merit.penalty_jacobian(row, whole)])
        return self._residuals(row), jacobian

    def _difference(self, x: Vector, row: Vector, columns: slice, alike: bool = True) -> Matrix:
        self._has_differenced = True
        return self._differences.jacobian(
            lambda positions: self._gate.evaluate(positions)[:, columns], x, row[columns], alike
        )

    @functools.cached_property
    def _differences(self) -> Differences:
        domain, problem = self._gate.domain, self._gate.problem
        step = problem.diff_step
        if np.ndim(step):
            step = np.asarray(step, dtype=float)[problem.space.free]
        return Differences(
            domain.lower,
            domain.upper,
            self._scale,
            self._start,
            step,
            integral=problem.space.integral,
        )

    @functools.cached_property
    def _models(self) -> DenseModels:
        return DenseModels(len(self._start))

"""Gradients and linearisations of what an algorithm minimises, from whatever the problem offers."""

import contextlib
import functools
import math
from collections.abc import Callable

import numpy as np

from thalweg.arrays import Indices, Matrix, Vector
from thalweg.errors import AlgorithmError
from thalweg.evaluation.gate import Gate
from thalweg.numerics.dense import DenseModels
from thalweg.numerics.differences import Differences
from thalweg.numerics.linearization import Linearization
from thalweg.problems.evaluations import Evaluations
from thalweg.search.merit import Merit
from thalweg.search.region import Region


class Derivatives:
    """Uses the problem's own derivatives where it has them, and finite differences elsewhere."""

    def __init__(self, gate: Gate, region: Region) -> None:
        self._gate, self._problem, self._region = gate, gate.problem, region
        self._has_differenced = False
        self.latest: tuple[Vector, Matrix] | None = None
        """The last `jacobian`, with its position."""

    def gradient(
        self, x: Vector, rows: Indices | None, merit: Merit | None
    ) -> tuple[float, Vector]:
        """Return the value and the gradient, of the merit if there is one."""
        gate, problem = self._gate, self._problem
        if rows is not None and "minibatch" not in problem.offers:
            raise AlgorithmError('asked for a mini-batch without "minibatch" in its needs')
        if (adapter := gate.adapter) is not None:
            share = 1 if rows is None else max(len(rows), 1) / adapter.rows
            gate.charge(x, adapter.gradient_cost * share)
            value, gradient = adapter.gradient(x, rows)
            gate.observe(x, value if rows is None else math.inf)
            return math.inf if math.isnan(value) else value, gradient
        here = self.at(x)
        value = (here.values if merit is None else merit(x[None], here)).item()
        if value == math.inf:
            return value, np.full_like(x, np.nan)
        if merit is not None and (penalties := merit.penalties(here)[0]).any():
            slopes = self.jacobian(x, here)
            return value, slopes[0] + 2 * penalties @ merit.penalty_slopes(here, slopes[1:])
        if problem.gradient is not None:
            return value, gate.derivative("gradient", x, here, 1)[0]
        if problem.residuals:
            return value, 2 * here.residuals[0] @ self._residual_slopes(x, here, None)
        return value, self._difference(x, here, lambda batch: batch.values[:, None])[0]

    def linearize(self, x: Vector, merit: Merit | None) -> Linearization:
        """Return the Gauss-Newton model; the penalties of a merit are further residuals."""
        gate = self._gate
        if "residuals" not in self._problem.offers:
            raise AlgorithmError('asked for a linearisation without "residuals" in its needs')
        if gate.adapter is not None:
            gate.charge(x, gate.adapter.linearization_cost)
            model = gate.adapter.linearize(x)
            gate.observe(x, model.value)
            return model

        def residuals(batch: Evaluations) -> Matrix:
            if merit is None:
                return batch.residuals
            return np.hstack([batch.residuals, merit.penalties(batch)])

        here = self.at(x)
        return self._models.linearize(
            x,
            residuals(here)[0],
            self._residual_slopes(x, here, merit),
            lambda positions: residuals(gate.evaluate(positions)),
            gate.domain.lower,
            gate.domain.upper,
        )

    def jacobian(self, x: Vector, here: Evaluations, objective: bool = True) -> Matrix:
        """Return a row of slopes for the objective, if it is wanted, and for each constraint."""
        slopes = self.own(x, here, objective)
        unknown = np.isnan(slopes.sum(axis=1))
        if unknown[0 if objective else 1 :].any():
            slopes[unknown] = self._difference(x, here, functions, alike=False)[unknown]
        self.latest = x.copy(), slopes.copy()
        return slopes

    def own(self, x: Vector, here: Evaluations, objective: bool = True) -> Matrix:
        """Return the same from the user's derivatives alone, with NaN where there are none."""
        gate, problem = self._gate, self._problem
        slopes = np.full((1 + here.constraints.size, len(x)), np.nan)
        if objective and problem.gradient is not None:
            slopes[0] = gate.derivative("gradient", x, here, 1)
        elif objective and problem.jacobian is not None:
            slopes[0] = 2 * here.residuals @ self._residual_slopes(x, here, None)
        if any(constraint.jacobian for constraint in problem.constraints):
            slopes[1:] = gate.derivative("jac", x, here, len(slopes) - 1)
        return slopes

    def refine(self) -> bool:
        """Make finite differences more exact; False if they cannot be, or none are used."""
        return self._has_differenced and self._differences.refine()

    def at(self, x: Vector) -> Evaluations:
        """Return the evaluation at `x`, without paying for it twice."""
        ledger = self._gate.ledger
        spent, evaluation = ledger.spent, self._gate.recall(x)
        if ledger.spent == spent:
            ledger.idle()
        return evaluation

    def _residual_slopes(self, x: Vector, here: Evaluations, merit: Merit | None) -> Matrix:
        if self._problem.jacobian is not None:
            slopes = self._gate.derivative("jacobian", x, here, here.layout.residuals)
            constraints = None if merit is None else self.jacobian(x, here, objective=False)[1:]
        elif merit is None:
            slopes, constraints = self._difference(x, here, lambda batch: batch.residuals), None
        else:
            whole = self._difference(x, here, lambda batch: batch.outputs)
            _, constraints, slopes = np.split(whole, [1, 1 + here.constraints.size])
        if merit is None or constraints is None:
            return slopes
        return np.vstack([slopes, merit.penalty_slopes(here, constraints)])

    def _difference(
        self,
        x: Vector,
        here: Evaluations,
        outputs: Callable[[Evaluations], Matrix],
        alike: bool = True,
    ) -> Matrix:
        self._has_differenced = True
        # An estimate differs from a finished trial's value by far more than a small step does.
        early = self._gate.evaluator.early
        is_whole = early.whole and not here.stopped.item()
        with early.suspended() if is_whole else contextlib.nullcontext():
            return self._differences.jacobian(
                lambda positions: outputs(self._gate.evaluate(positions)),
                x,
                outputs(here)[0],
                alike,
            )

    @functools.cached_property
    def _differences(self) -> Differences:
        domain, space, step = self._gate.domain, self._problem.space, self._problem.diff_step
        if np.ndim(step):
            step = np.asarray(step, dtype=float)[space.free]
        scale, start = self._region.scale, self._region.start
        return Differences(domain.lower, domain.upper, scale, start, step, integral=space.integral)

    @functools.cached_property
    def _models(self) -> DenseModels:
        return DenseModels(len(self._region.start))


def functions(batch: Evaluations) -> Matrix:
    """Return the outputs that a `jacobian` has a row for: the objective and the constraints."""
    return np.hstack([batch.values[:, None], batch.constraints])

"""SciPy's local solvers on a task."""

import contextlib
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import thalweg
from thalweg import Mask, Matrix, Task, Vector

FAILED = 1e20
"""What a solver sees in place of a value that is not finite, as a multiple of a typical one."""

NARROW, WIDE = 1.5e-8, 1e-3
"""Relative steps of differences: for exact outputs, and for those rounded to about six digits."""


class _Settled(Exception):
    """An iteration changed the objective by less than differences can guide."""


def solve_repeatedly(
    task: Task, x0: Vector, method: str, options: dict[str, Any], *, derivatives: bool
) -> thalweg.Search:
    """Solve, and again from the answer with fresh scaling and curvature, until that gains nothing.

    A library cannot pause, so a whole solve is one iteration. Integer variables stay fixed.
    """
    from scipy import optimize

    minimize: Callable[..., optimize.OptimizeResult] = optimize.minimize
    x, last = x0, (np.inf, np.inf)
    while not task.integral.all():
        view = _ScaledView(task, x)
        origin = np.zeros(len(view.real))
        if not np.isfinite(view.row(origin)).all():
            x = task.sample(1)[0]
            yield
            continue
        view.normalise(origin, derivatives)
        with warnings.catch_warnings(), contextlib.suppress(_Settled):
            # SLSQP oversteps a bound by a last digit, clips, and says so.
            warnings.filterwarnings("ignore", "Values in x were outside bounds")
            view.latest = minimize(
                lambda u, view=view: view.scaled(u)[0],
                origin,
                method=method,
                jac=view.gradient if derivatives else None,
                bounds=optimize.Bounds(view.lower, view.upper),
                constraints=view.constraints(derivatives),
                options=options,
            ).x
        yield
        violation, value = view.standing(view.latest)
        if violation >= 0.9 * last[0] and value >= last[1] - 1e-10 * abs(value):
            return
        x, last = view.points(view.latest[None])[0], (min(violation, last[0]), min(value, last[1]))


class _ScaledView:
    """The task around one point, with variables, objective and constraints all of order one.

    A row holds the objective, the inequalities and the equalities. SciPy asks for them one by
    one, so the last row and the last Jacobian are kept, and each point is evaluated once.
    """

    def __init__(self, task: Task, origin: Vector) -> None:
        self.task, self.origin = task, origin
        self.real = np.flatnonzero(~task.integral)
        self.scale = task.scale[self.real]
        self.lower = (task.domain.lower - origin)[self.real] / self.scale
        self.upper = (task.domain.upper - origin)[self.real] / self.scale
        self.units, self.first_equality = np.ones(1), 1
        self.latest = np.zeros(len(self.real))
        self._standing, self._is_rounded = (np.inf, np.inf), False
        self._row, self._jacobian = (b"", np.empty(0)), (b"", np.empty((0, 0)))

    def points(self, scaled: Matrix) -> Matrix:
        points = np.tile(self.origin, (len(scaled), 1))
        points[:, self.real] += scaled * self.scale
        return self.task.domain.clip(points)

    def row(self, u: Vector) -> Vector:
        if u.tobytes() != self._row[0]:
            self._row = u.tobytes(), self._rows(u[None])[0]
        return self._row[1]

    def normalise(self, u: Vector, derivatives: bool) -> None:
        """Measure each function in units of its slope here, or failing that of its size."""
        self.units = np.ones(len(self.row(u)))
        sizes = np.abs(self.jacobian(u)).max(axis=1) if derivatives else np.abs(self.row(u))
        self.units = np.where(sizes > 0, sizes, 1)
        if not derivatives:
            self.units[1:] = 1

    def scaled(self, u: Vector) -> Vector:
        with np.errstate(over="ignore"):
            row = self.row(u) / self.units
        if self._is_rounded:  # Aimed at the very edge, it would stay a last digit outside.
            row[1 : self.first_equality] += 10 * WIDE**2
        return np.asarray(np.maximum(np.fmin(row, FAILED), -FAILED))

    def gradient(self, u: Vector) -> Vector:
        """The objective's slopes, which are asked for once in each iteration."""
        (was, before), (violation, value) = self._standing, self.standing(u)
        self.latest, self._standing = u.copy(), (violation, value)
        is_level = abs(value - before) < 1e-11 * self.units[0]
        # Left alone, SLSQP would shuffle the last digits here for hundreds of evaluations.
        if self.task.has_constraints and is_level and math.isclose(violation, was, rel_tol=1e-6):
            raise _Settled
        return np.asarray(self.jacobian(u)[0])

    def jacobian(self, u: Vector) -> Matrix:
        if u.tobytes() != self._jacobian[0]:
            slopes = np.nan_to_num(self._differentiate(u), posinf=0, neginf=0)
            # SciPy's SLSQP reads a gradient's memory in order, whatever its strides.
            self._jacobian = u.tobytes(), np.ascontiguousarray(slopes)
        return self._jacobian[1] / self.units[:, None]

    def constraints(self, derivatives: bool) -> list[dict[str, Any]]:
        """In SciPy's form, where an inequality holds if it is at least 0."""
        parts = {"ineq": slice(1, self.first_equality), "eq": slice(self.first_equality, None)}
        return [
            {"type": kind, "fun": lambda u, part=part: -self.scaled(u)[part]}
            | ({"jac": lambda u, part=part: -self.jacobian(u)[part]} if derivatives else {})
            for kind, part in parts.items()
            if len(self.units[part])
        ]

    def standing(self, u: Vector) -> tuple[float, float]:
        """The violation beyond the tolerance, and the objective."""
        row = self.row(u)
        misses = np.append(row[1:], -row[self.first_equality :])
        return float(np.max(misses - self.task.tolerance, initial=0)), float(row[0])

    def _rows(self, scaled: Matrix) -> Matrix:
        if not self.task.has_constraints:
            return np.array([[self.task.value(x)] for x in self.points(scaled)])
        values, inequalities, equalities = self.task.constrained_values(self.points(scaled))
        self.first_equality = 1 + inequalities.shape[1]
        return np.column_stack([values, inequalities, equalities])

    def _differentiate(self, u: Vector) -> Matrix:
        x = self.points(u[None])[0]
        if not self.task.has_constraints:
            _, gradient = self.task.gradient(x)
            with np.errstate(over="ignore"):
                return (gradient[self.real] * self.scale)[None]
        steps = self._steps(u, self._is_rounded)
        here, around = self.row(u), self._rows(u + np.diag(steps))
        if not (self._is_rounded or u.any()) and self._hides_slopes(u, around == here):
            self._is_rounded = True
            return self._differentiate(u)
        with np.errstate(invalid="ignore", over="ignore"):
            return np.asarray((around - here).T / steps)

    def _steps(self, u: Vector, wide: bool) -> Vector:
        sizes = np.abs(self.points(u[None])[0, self.real]) / self.scale
        steps = WIDE * np.clip(sizes, 0.1, 1) if wide else NARROW * np.clip(sizes, 0.01, 1e6)
        return np.asarray(np.where(u + steps > self.upper, -steps, steps))

    def _hides_slopes(self, u: Vector, unmoved: Mask) -> bool:
        """Whether a function ignored narrow steps, and yet answers wide ones in the same variables.

        One evaluation tests the objective, and one the constraints that ignored every step.
        """
        steps, flat = self._steps(u, True), np.flatnonzero(unmoved.all(axis=0))
        tests = [(steps, flat)] if flat.size else []
        if unmoved[:, 0].any() and 0 not in flat:
            tests.append((steps * unmoved[:, 0], np.array([0])))
        return any(
            (self._rows((u + step)[None])[0] != self.row(u))[functions].any()
            for step, functions in tests
        )

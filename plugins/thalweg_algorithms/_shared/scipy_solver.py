"""SciPy's local solvers on a task."""

import contextlib
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import thalweg
from thalweg import Matrix, Task, Vector

FAILED = 1e20
"""What a solver sees in place of a value that is not finite, as a multiple of a typical one."""

MET = 1e-9
"""The violation, in units of a constraint's slope across the box, that the core's repair mends."""

MOST_ROWS = 1000

PROBE = 0.1
"""The share of each range over which a solver without derivatives measures its constraints."""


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
    one, so the last rows and the last Jacobian are kept, and each point is evaluated once.
    """

    def __init__(self, task: Task, origin: Vector) -> None:
        self.task, self.origin = task, origin
        self.real = np.flatnonzero(~task.integral)
        self.scale = task.scale[self.real]
        self.lower = (task.domain.lower - origin)[self.real] / self.scale
        self.upper = (task.domain.upper - origin)[self.real] / self.scale
        self.units, self.first_equality = np.ones(1), 1
        self.latest = np.zeros(len(self.real))
        self._standing = np.inf, np.inf
        self._rows: dict[bytes, Vector] = {}
        self._jacobian = b"", np.empty((0, 0))

    def points(self, scaled: Matrix) -> Matrix:
        points = np.tile(self.origin, (len(scaled), 1))
        points[:, self.real] += scaled * self.scale
        return self.task.domain.clip(points)

    def row(self, u: Vector) -> Vector:
        key = u.tobytes()
        row = self._rows.pop(key, None)
        self._rows[key] = self._evaluate(self.points(u[None])[0]) if row is None else row
        # COBYQA asks again for the 2D + 1 points of its models.
        if len(self._rows) > min(4 * len(u) + 10, MOST_ROWS):
            del self._rows[next(iter(self._rows))]
        return self._rows[key]

    def normalise(self, u: Vector, derivatives: bool) -> None:
        """Measure each function in units of its slope here, or failing that of its size."""
        row = self.row(u)
        self.units, sizes = np.ones(len(row)), np.abs(row)
        if derivatives:
            slopes = np.abs(self.jacobian(u)).max(axis=1)
            sizes[slopes > 0] = slopes[slopes > 0]
        elif self.task.has_constraints:
            # A start on a constraint gives it no size.
            away = self.points(u + PROBE * self.task.rng.uniform(-1, 1, (1, len(u))))[0]
            changes = np.nan_to_num(np.abs(self._evaluate(away) - row), posinf=0)
            sizes[1:] = np.maximum(sizes, changes / PROBE)[1:]
        self.units = np.where(sizes > 0, sizes, 1)

    def scaled(self, u: Vector) -> Vector:
        with np.errstate(over="ignore"):
            row = self.row(u) / self.units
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
        """The violation that is more than slight, and the objective."""
        scaled = self.scaled(u)
        misses = np.append(scaled[1:], -scaled[self.first_equality :])
        return float(np.max(misses - MET, initial=0)), float(self.row(u)[0])

    def _evaluate(self, x: Vector) -> Vector:
        if not self.task.has_constraints:
            return np.array([self.task.value(x)])
        value, inequalities, equalities = self.task.constrained(x)
        self.first_equality = 1 + len(inequalities)
        return np.concatenate([[value], inequalities, equalities])

    def _differentiate(self, u: Vector) -> Matrix:
        task, x = self.task, self.points(u[None])[0]
        slopes = task.jacobian(x) if task.has_constraints else task.gradient(x)[1][None]
        with np.errstate(over="ignore"):
            return slopes[:, self.real] * self.scale

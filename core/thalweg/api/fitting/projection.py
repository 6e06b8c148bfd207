"""Variable projection (Golub and Pereyra): parameters that enter linearly are solved for exactly.

What is left to search is smaller and far better behaved, and needs no guess at any amplitude.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from thalweg.api import lookup
from thalweg.api.fitting.losses import Loss, typical_size
from thalweg.api.fitting.nested import relayed, solve_within
from thalweg.arrays import Mask, Matrix, Vector
from thalweg.problems.problem import Problem
from thalweg.search.task import Task

_STRAIGHT = 1e-9  # the share of an effect by which it may depart from a straight line
_ROUNDING = 1e-13  # of the residuals' size
_RANK = 1e-11  # Columns that are more alike than this are one: their difference is rounding.
_DIFFERENCE = 1e-7  # the relative step for slopes
_WITNESSES = 6  # points at which a parameter must have an effect, and a linear one
_REWEIGHTINGS = 4


class Candidate(NamedTuple):
    """A point whose linear parameters are at their best; the lower its `score`, the better."""

    x: Vector
    residuals: Vector
    score: float
    weights: Vector | float = 1.0
    curve: Vector | float = 0.0
    """The residuals of no curve at all, less these."""
    span: Matrix | None = None
    """Orthonormal rows that span what the linear parameters can do to the weighted residuals."""


class Projection:
    """The residuals as a function of the nonlinear parameters alone.

    The effect of a linear parameter is measured from `origin` to `far`.
    """

    def __init__(self, task: Task, loss: Loss, origin: Vector, far: Vector) -> None:
        self._task, self._loss, self._origin, self._far = task, loss, origin, far
        self.linear: Mask = np.zeros(task.dimension, dtype=bool)
        self._lm = lookup.algorithm("lm:geodesic=false")

    def find_linear(self, probes: Matrix) -> None:
        """Mark parameters that are linear together at these points.

        One point does not settle it, since exp(kx) is straight where k is small. In a·b either
        is linear, but not both, so each is tested along with those found before it.
        """
        for index in np.flatnonzero(~self._task.integral):
            self.linear[index] = True
            verdicts = (self._is_straight(probe, index) for probe in probes)
            telling = itertools.islice((v for v in verdicts if v is not None), _WITNESSES)
            self.linear[index] = next(telling, False) and all(telling)

    def _is_straight(self, x: Vector, index: np.intp) -> bool | None:
        """Test the linear parameters at `x`; None if the newest of them has no effect there."""
        # The probe's own values test the scale at which it bends; a share of the way, the rest.
        origin, way = self._origin, self._far - self._origin
        shares = np.vstack([(x - origin) / way, self._task.rng.uniform(0.2, 0.8, len(x))])
        tests = self._task.domain.clip(np.where(self.linear, origin + shares * way, x))
        outputs = self._task.evaluate(np.vstack([self._corners(x), tests])).residuals
        if not np.isfinite(outputs).all():
            return False if np.isfinite(outputs[-2]).all() else None
        base, effects, shares = outputs[0], outputs[1:-2] - outputs[0], shares[:, self.linear]
        misses = np.abs(outputs[-2:] - base - shares @ effects).max(axis=1)
        sizes = (np.abs(shares) @ np.abs(effects)).max(axis=1)
        rounding = _ROUNDING * np.abs(base).max() * (1 + np.abs(shares).sum(axis=1))
        if not (misses <= _STRAIGHT * sizes + rounding).all():
            return False
        return True if effects[self.linear[:index].sum()].any() else None

    def _corners(self, x: Vector) -> Matrix:
        """Return `x` with every linear parameter at its origin, then with each in turn far off."""
        which = np.flatnonzero(self.linear)
        corners = np.tile(np.where(self.linear, self._origin, x), (len(which) + 1, 1))
        corners[np.arange(len(which)) + 1, which] = self._far[which]
        return corners

    def solve(self, x: Vector, weights: Vector | float | None = None) -> Candidate:
        """Fit the linear parameters. Without `weights`, a robust loss finds its own."""
        x = self._task.domain.clip(x)
        outputs = self._task.evaluate(self._corners(x)).residuals
        if not np.isfinite(outputs).all():
            return Candidate(x, np.full(outputs.shape[1], math.inf), math.inf)
        base, effects = outputs[0], outputs[1:] - outputs[0]
        if weights is not None or not self._loss.is_robust:
            return self._fit(x, base, effects, 1.0 if weights is None else weights)
        residuals = base - np.median(base) * self.linear.any()
        for _ in range(_REWEIGHTINGS):
            fitted = self._fit(x, base, effects, _weights(residuals))
            residuals = fitted.residuals
        return fitted

    def _fit(self, x: Vector, base: Vector, effects: Matrix, weights: Vector | float) -> Candidate:
        linear, domain = self.linear, self._task.domain
        origin, way = self._origin[linear], (self._far - self._origin)[linear]
        values, free, span = origin.copy(), effects.any(axis=1), None
        with np.errstate(all="ignore"):
            # A parameter that would pass a bound stops there, and the others make up for it.
            while free.any():
                rest = base + ((values - origin) / way * ~free) @ effects
                rows = effects[free] * weights
                sizes = np.maximum(np.abs(rows).max(axis=1), np.finfo(float).tiny)
                left, singular, span = np.linalg.svd(rows / sizes[:, None], full_matrices=False)
                rank = int((singular > _RANK * singular[0]).sum())
                span = span[:rank]
                shares = left[:, :rank] @ (span @ (-rest * weights) / singular[:rank]) / sizes
                values[free] = origin[free] + shares * way[free]
                inside = np.clip(values, domain.lower[linear], domain.upper[linear])
                if (inside == values).all() or not np.isfinite(values).all():
                    break
                values, free, span = inside, free & (inside == values), None
            residuals = base + (values - origin) / way @ effects
            size = typical_size(residuals) if self._loss.is_robust else np.linalg.norm(residuals)
            score = float(np.square(size))
        x = x.copy()
        x[linear] = values
        return Candidate(
            x, residuals, score if score < math.inf else math.inf, weights, base - residuals, span
        )

    def slopes(self, at: Candidate) -> Matrix:
        """Return the slopes of the weighted residuals, with a row for each nonlinear parameter."""
        which, domain = np.flatnonzero(~self.linear), self._task.domain
        x = at.x[which]
        steps = np.where(self._task.integral[which], 1, _DIFFERENCE * np.where(x, np.abs(x), 1))
        steps = np.where(x + steps <= domain.upper[which], steps, -steps)
        points = np.tile(at.x, (len(which) + 1, 1))
        points[np.arange(len(which)) + 1, which] += steps
        # The point itself is evaluated too: its predicted residuals hold more rounding error.
        outputs = self._task.evaluate(domain.clip(points)).residuals
        with np.errstate(all="ignore"):
            slopes = (outputs[1:] - outputs[0]) / steps[:, None] * at.weights
        return np.where(np.isfinite(slopes), slopes, 0)

    def descend(self, start: Candidate, steps: int) -> Candidate:
        """Take about so many Levenberg-Marquardt steps, with the weights of the start."""
        task, nonlinear = self._task, ~self.linear
        if not nonlinear.any() or start.score == math.inf:
            return start
        known = {start.x[nonlinear].tobytes(): start}
        lowest = start.x[nonlinear]

        def at(values: Vector) -> Candidate:
            if (key := values.tobytes()) not in known:
                x = start.x.copy()
                x[nonlinear] = values
                for old in list(known)[:-1]:
                    if old != lowest.tobytes():
                        del known[old]
                known[key] = self.solve(x, start.weights)
            return known[key]

        def jacobian(values: Vector) -> Matrix:
            nonlocal lowest
            lowest, here = values, at(values)
            slopes = self.slopes(here)
            # Kaufman's form: of each slope, only what the linear parameters cannot undo.
            return (slopes if here.span is None else slopes - slopes @ here.span.T @ here.span).T

        problem = Problem(
            relayed(lambda values: at(values).residuals * start.weights),
            np.column_stack([task.domain.lower, task.domain.upper])[nonlinear],
            x0=lowest,
            residuals=True,
            jacobian=relayed(jacobian),
        )
        end = at(solve_within(task, problem, self._lm, 2 * steps).x)
        return self.solve(end.x) if self._loss.is_robust else end


def _weights(residuals: Vector) -> Vector:
    """Return the square roots of Cauchy's weights, which all but ignore a gross outlier."""
    with np.errstate(all="ignore"):
        ratios = residuals / max(4 * float(np.median(np.abs(residuals))), np.finfo(float).tiny)
        return np.asarray(np.nan_to_num(1 / np.hypot(1, ratios)))

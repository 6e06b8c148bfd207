"""The residuals of a fit as a linear function of its variables, near one point."""

import math
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from thalweg.arrays import Mask, Matrix, Vector
from thalweg.numerics.dense import DenseModel, triangle
from thalweg.search.task import Task

# Singular values under this share of the largest are within the error of the Jacobian.
_DIFFERENCED_ERROR = 1e-8
_EXACT_ERROR = 1e-13
# A weak direction is measured again over these shares of the variables' sizes, and is real if the
# two results agree this well.
_LONG_STEPS = (1e-3, 4e-4)
_AGREEMENT = 0.02
_WEAK = 1e-6  # Below this, the columns' error of about 1e-10 shows in the standard errors.
_MOST_WEAK = 4


class Factors(NamedTuple):
    """J/lengths = U·diag(singular)·axes for the directions that J determines, and Uᵀr."""

    lengths: Vector
    singular: Vector
    axes: Matrix
    residuals: Vector


@attrs.frozen(eq=False)
class Tangent:
    """The sum of squares at `x`, the residuals, and a Jacobian with the relative `error`."""

    x: Vector
    value: float
    residuals: Vector
    jacobian: Matrix
    error: float
    treads: Vector | float = 0.0
    """How far each variable can move without any effect, which slopes do not show."""

    @cached_property
    def lengths(self) -> Vector:
        """How fast the residuals change with each variable."""
        return np.asarray(np.linalg.norm(self.jacobian, axis=0))

    @cached_property
    def factors(self) -> Factors:
        lengths = np.where(self.lengths > 0, self.lengths, 1.0)
        size = len(lengths)
        reduced = triangle(np.column_stack([self.jacobian / lengths, self.residuals]))[:size]
        left, singular, axes = np.linalg.svd(reduced[:, :size], full_matrices=False)
        known = singular > self.error * singular[0]
        return Factors(lengths, singular[known], axes[known], (reduced[:, size] @ left)[known])

    @property
    def undetermined(self) -> Mask:
        """The variables that have a part in a direction along which nothing changes."""
        outside = 1 - (self.factors.axes**2).sum(axis=0)
        return np.asarray(outside > _DIFFERENCED_ERROR)

    def root(self) -> Matrix:
        """Return the R for which RᵀR is the pseudo-inverse of JᵀJ."""
        lengths, singular, axes, _ = self.factors
        with np.errstate(over="ignore", invalid="ignore"):
            return axes / singular[:, None] / lengths

    def null_directions(self) -> Matrix:
        """Return, for each undetermined variable, a step that moves it and changes no residual."""
        lengths, _, axes, _ = self.factors
        which = np.flatnonzero(self.undetermined)
        rows = -axes[:, which].T @ axes
        rows[np.arange(len(which)), which] += 1
        return rows / lengths

    @property
    def terms(self) -> Vector:
        """The size of each variable's part in the residuals."""
        return np.abs(self.x) * self.lengths

    def holding(self, held: Mask) -> "Tangent":
        """Return the tangent in which these variables have no effect."""
        return attrs.evolve(self, jacobian=self.jacobian * ~held) if held.any() else self

    def decrease(self, step: Vector) -> float:
        """Return by how much the sum of squares should fall after `step`."""
        change = self.jacobian @ step
        return -float(change @ (2 * self.residuals + change))


def measure_tangent(task: Task) -> Tangent:
    """Linearise at the best point, as exactly as the problem allows."""
    x, value = task.best.x, task.best.value
    is_refined = task.refine()
    model = task.linearize(x)
    if not is_refined and task.refine():
        model = task.linearize(x)
    assert isinstance(model, DenseModel)
    # The penalties of any constraints follow the residuals.
    count = model.count
    if task.has_constraints:
        count -= sum(map(len, task.constrained(x)[1:]))
    is_exact = "gradient" in task.offers and not task.has_constraints
    error = _EXACT_ERROR if is_exact else _DIFFERENCED_ERROR
    tangent = Tangent(x, value, model.residuals[:count], model.jacobian[:count], error)
    if is_exact or task.noisy or task.integral.any():
        return tangent
    return _sharpened(tangent, model, task)


def _sharpened(tangent: Tangent, model: DenseModel, task: Task) -> Tangent:
    """Measure the weak directions again, along themselves and over longer steps.

    Differences along the axes cannot tell nearly parallel columns, such as those of a line through
    Unix times, from a parameter that is redundant.
    """
    x, count = tangent.x, len(tangent.residuals)
    lengths, singular, axes, _ = attrs.evolve(tangent, error=0.0).factors
    is_weak = singular < _WEAK * singular.max(initial=0)
    weak = axes[is_weak & (np.abs(axes[:, tangent.lengths == 0]).sum(axis=1) < _WEAK)]
    if not 0 < len(weak) <= min(_MOST_WEAK, task.remaining // (2 * len(_LONG_STEPS))):
        return tangent
    scaled = tangent.jacobian / lengths
    strong = scaled @ axes[~is_weak].T / singular[~is_weak]
    reach = np.linalg.norm(np.append(tangent.terms, math.sqrt(tangent.value)))
    for axis in weak:
        steps = reach * np.array(_LONG_STEPS)
        points = x + np.outer(np.concatenate([steps, -steps]), axis / lengths)
        if (task.domain.clip(points) != points).any():
            return tangent
        ahead, behind = np.split(model.residuals_at(points)[:, :count], 2)
        with np.errstate(all="ignore"):
            slopes = (ahead - behind) / (2 * steps[:, None])
            # What the other directions can imitate is curvature, and says nothing of this one.
            first, second = slopes - slopes @ strong @ strong.T
            is_real = np.linalg.norm(first - second) < _AGREEMENT * np.linalg.norm(first)
        old = scaled @ axis
        if is_real:
            scaled += np.outer(slopes[0] - old, axis)
        elif np.linalg.norm(old) < tangent.error * singular[0]:
            scaled -= np.outer(old, axis)
    return attrs.evolve(tangent, jacobian=scaled * lengths, error=_EXACT_ERROR)

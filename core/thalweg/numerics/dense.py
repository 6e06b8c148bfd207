"""The Gauss-Newton model of residuals whose Jacobian is held whole.

The Jacobian is reduced by QR, and its triangle by singular values, so JᵀJ, which would square the
condition number, is never formed, and a new damping costs two small products.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Mask, Matrix, Vector
from thalweg.numerics.stencil import Evaluate

_EPSILON = float(np.finfo(float).eps)
_PROBE = 0.1  # the share of a step at which its curvature is sampled (Transtrum's h)
_COLUMN_SHARE = 0.01


class DenseModels:
    """The linearisations of one run, which share a notion of each variable's size.

    The scale D of a variable is |r| over its size, so a damping of 1 lets it change by about that
    size, whatever its unit. Scaling by the Jacobian's columns alone, as is usual, lets a variable
    with little effect run to infinity in one step; here they only set a floor.
    """

    def __init__(self, dimension: int) -> None:
        self._sizes = np.full(dimension, np.inf)
        self._is_sized = False

    def linearize(
        self,
        x: Vector,
        residuals: Vector,
        jacobian: Matrix,
        evaluate: Evaluate,
        lower: Vector,
        upper: Vector,
    ) -> "DenseModel":
        """Return the model at `x`; `evaluate` gives the residuals of a batch of points."""
        with np.errstate(all="ignore"):
            value = float(residuals @ residuals)
            lengths = np.sqrt(np.einsum("ij,ij->j", jacobian, jacobian))
        if not math.isfinite(value):
            value, residuals = math.inf, np.zeros_like(residuals)
        if not (usable := np.isfinite(lengths)).all():
            jacobian, lengths = np.where(usable, jacobian, 0.0), np.where(usable, lengths, 0.0)
        misfit = math.sqrt(value) if value < math.inf else 0.0
        if not self._is_sized:
            self._note_sizes(x, misfit, lengths)
        scaling = np.maximum(misfit / np.maximum(np.abs(x), self._sizes), _COLUMN_SHARE * lengths)
        scaling[scaling == 0] = 1.0
        site = _Site(x.copy(), residuals.copy(), evaluate, lower, upper)
        return DenseModel(site, value, jacobian / scaling, scaling)

    def _note_sizes(self, x: Vector, misfit: float, lengths: Vector) -> None:
        """Take each size from the start, or at zero, from the step that undoes the misfit."""
        with np.errstate(all="ignore"):
            undoing, sizes = misfit / lengths, np.abs(x)
        # People write 1e-20 for a zero that the model cannot take.
        sizes = np.where(sizes < np.minimum(1e-8 * undoing, 1e-8), np.minimum(undoing, 1), sizes)
        sizes = np.where(x == 0, undoing, sizes)
        np.copyto(self._sizes, sizes, where=np.isinf(self._sizes) & (sizes > 1e-150))
        self._is_sized = bool(np.isfinite(self._sizes).all())


class _Site(NamedTuple):
    x: Vector
    residuals: Vector
    evaluate: Evaluate
    lower: Vector
    upper: Vector


class _Factors(NamedTuple):
    """JD⁻¹ = U·diag(singular)·axes, with the residuals as Uᵀr."""

    singular: Vector
    axes: Matrix
    residuals: Vector


class DenseModel:
    """A `Linearization` of a sum of squares; `scaled` is its Jacobian JD⁻¹."""

    weight = 1.0
    squares = True

    def __init__(
        self, site: _Site, value: float, scaled: Matrix, scaling: Vector, fixed: Mask | None = None
    ) -> None:
        self._site, self._scaled, self._fixed = site, scaled, fixed
        self.value, self.scaling, self.count = value, scaling, len(scaled)
        self.gradient: Vector = 2 * (site.residuals @ scaled) * scaling

    @cached_property
    def _factors(self) -> _Factors:
        columns = self._scaled if self._fixed is None else self._scaled[:, ~self._fixed]
        size = columns.shape[1]
        reduced = triangle(np.column_stack([columns, self._site.residuals]))[:size]
        left, singular, axes = np.linalg.svd(reduced[:, :size], full_matrices=False)
        if self._fixed is not None:
            free_axes, axes = axes, np.zeros((len(singular), len(self.scaling)))
            axes[:, ~self._fixed] = free_axes
        return _Factors(singular, axes, reduced[:, size] @ left)

    def _shifted(self, damping: float) -> Vector:
        return self._factors.singular**2 + max(damping, _EPSILON**2)

    def solve(self, damping: float, gradient: Vector | None = None) -> Vector:
        singular, axes, residuals = self._factors
        if gradient is None:
            return (-singular * residuals / self._shifted(damping)) @ axes / self.scaling
        pull = gradient / (-2 * self.scaling)
        if self._fixed is not None:
            pull[self._fixed] = 0.0
        along = axes @ pull
        step = (along / self._shifted(damping)) @ axes
        if len(singular) < len(step) and damping > _EPSILON:
            # Directions that no residual feels are resisted by the damping alone.
            step += (pull - along @ axes) / damping
        return step / self.scaling

    def decrease(self, step: Vector) -> float:
        change = self._scaled @ (step * self.scaling)
        return -float(change @ (2 * self._site.residuals + change))

    def norm(self, step: Vector) -> float:
        return math.hypot(*(step * self.scaling).tolist())

    def effective_parameters(self, damping: float) -> float:
        return float((self._factors.singular**2 / self._shifted(damping)).sum())

    def acceleration(self, step: Vector, damping: float) -> Vector | None:
        x, residuals, evaluate, lower, upper = self._site
        probe = x + _PROBE * step
        if not ((lower <= probe) & (probe <= upper)).all():
            return None
        there = evaluate(probe[None])[0]
        axes = self._factors.axes
        with np.errstate(all="ignore"):
            slope = self._scaled @ (step * self.scaling)
            curvature = (2 / _PROBE) * ((there - residuals) / _PROBE - slope)
            along = axes @ (curvature @ self._scaled)
            acceleration = -(along / self._shifted(damping)) @ axes / self.scaling
        return acceleration if np.isfinite(acceleration).all() else None

    def hold(self, fixed: Mask) -> "DenseModel":
        fixed = fixed.copy() if self._fixed is None else fixed | self._fixed
        return DenseModel(self._site, self.value, self._scaled, self.scaling, fixed)

    @property
    def residuals(self) -> Vector:
        return self._site.residuals

    @property
    def jacobian(self) -> Matrix:
        return self._scaled * self.scaling

    def residuals_at(self, positions: Matrix) -> Matrix:
        """Evaluate the residuals at other positions."""
        return self._site.evaluate(positions)


def triangle(matrix: Matrix) -> Matrix:
    """Return the R of a QR factorisation."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))

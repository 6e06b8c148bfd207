"""Difference quotients around one point, for given steps, without leaving the bounds."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from thalweg.arrays import Indices, Mask, Matrix, Vector

Evaluate: TypeAlias = Callable[[Matrix], Matrix]


class Quotients(NamedTuple):
    """What the steps along some coordinates found; each field has a row per coordinate."""

    slopes: Matrix
    changes: Matrix
    """How far each output moved."""
    bend: Vector
    """The relative gap between two one-sided slopes: large for a step too wide, or too noisy."""

    def update(self, rows: Indices, other: "Quotients", keep: Mask | slice = slice(None)) -> None:
        """Overwrite `rows` with the rows of `other`, or only those that `keep` marks."""
        for mine, theirs in zip(self, other, strict=True):
            mine[rows[keep]] = theirs[keep]


class Stencil(NamedTuple):
    """A point with its outputs, and the box in which its neighbours must lie."""

    evaluate: Evaluate
    x: Vector
    at_x: Vector
    lower: Vector
    upper: Vector

    def measure(self, which: Indices, steps: Vector, central: Mask) -> Quotients:
        """Step along the coordinates `which` in one batch, twice where `central` is set."""
        here, lower, upper = self.x[which], self.lower[which], self.upper[which]
        first = here + steps
        first = np.where(first <= upper, first, np.maximum(here - steps, lower))
        if not central.any():
            found = self._one_sided(which, first)
            if not np.isfinite(found.slopes).all():
                self._other_side(found, which, 2 * here - first)
            return found

        # Beside a bound, two steps to one side give the same order of accuracy.
        second = 2 * here - first
        second = np.where((lower <= second) & (second <= upper), second, 2 * first - here)
        pairs = np.flatnonzero(central & (lower <= second) & (second <= upper))
        both = self._one_sided(
            np.concatenate([which, which[pairs]]), np.concatenate([first, second[pairs]])
        )
        found = Quotients(*(field[: len(which)] for field in both))
        a, b = (first - here)[pairs, None], (second - here)[pairs, None]
        along_a, along_b = found.slopes[pairs], both.slopes[len(which) :]
        changes_a, changes_b = found.changes[pairs], both.changes[len(which) :]
        if not np.isfinite(both.slopes).all():
            lost_a, lost_b = _failed(along_a), _failed(along_b)
            along_a[lost_a], changes_a[lost_a] = along_b[lost_a], changes_b[lost_a]
            along_b[lost_b], changes_b[lost_b] = along_a[lost_b], changes_a[lost_b]
        with np.errstate(all="ignore"):
            gap = along_a - along_b
            found.slopes[pairs] = slopes = along_a + gap * (a / (b - a))
            found.bend[pairs] = np.abs(gap).max(axis=1) / np.abs(slopes).max(axis=1)
        found.changes[pairs] = np.maximum(changes_a, changes_b)
        if not np.isfinite(found.slopes).all():
            self._other_side(found, which, np.where(central, np.nan, 2 * here - first))
        return found

    def _one_sided(self, which: Indices, targets: Vector) -> Quotients:
        points = np.empty((len(which), len(self.x)))
        points[:] = self.x
        points[np.arange(len(which)), which] = targets
        outputs = self.evaluate(points)
        with np.errstate(all="ignore"):
            changes = outputs - self.at_x
            # The step that was taken, after rounding, and not the one that was asked for.
            slopes = changes / (targets - self.x[which])[:, None]
        return Quotients(slopes, np.abs(changes), np.zeros(len(which)))

    def _other_side(self, found: Quotients, which: Indices, targets: Vector) -> None:
        """Measure failed coordinates again at `targets`; those that still fail get no slope."""
        inside = (self.lower[which] <= targets) & (targets <= self.upper[which])
        again = np.flatnonzero(_failed(found.slopes) & inside)
        if again.size:
            found.update(again, self._one_sided(which[again], targets[again]))
        lost = _failed(found.slopes)
        # An infinite change says that a wider step would not help.
        found.slopes[lost], found.changes[lost], found.bend[lost] = 0.0, np.inf, 0.0


def _failed(slopes: Matrix) -> Mask:
    return np.asarray(~np.isfinite(slopes).all(axis=1))

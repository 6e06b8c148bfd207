"""The record of what a batch of points gave."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np

from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.errors import ReturnError


class Layout(NamedTuple):
    """How many outputs of each kind come with a value."""

    inequalities: int = 0
    equalities: int = 0
    residuals: int = 0


VALUE_ALONE = Layout()


@attrs.define(eq=False)
class Evaluations:
    """A batch of evaluations, with an entry or a row for each point. Indexing gives a batch too.

    Attributes:
        values: The objective. From a task it is always to be minimised, and +inf where it failed.
        constraints: The inequalities, feasible at or under 0, and then the equalities.
        residuals: The terms of a sum of squares.
        layout: The number of columns of each kind.
        slopes: The problem's own derivatives at one point, where those were asked for.
    """

    values: Vector
    constraints: Matrix
    residuals: Matrix
    layout: Layout = VALUE_ALONE
    slopes: Matrix | None = None

    @classmethod
    def of(cls, values: Vector) -> "Evaluations":
        """Return the record of values that come with nothing else."""
        return cls(values, nothing := _no_columns(len(values)), nothing)

    @classmethod
    def of_slopes(cls, slopes: Matrix) -> "Evaluations":
        """Return the record of derivatives, which were asked for without a value."""
        return attrs.evolve(cls.of(np.zeros(1)), slopes=slopes)

    @classmethod
    def join(cls, parts: "Sequence[Part]", layout: Layout | None = None) -> "Evaluations":
        """Return parts as one batch. A bare number that lacks the others' columns gets NaN."""
        records = [part for part in parts if not isinstance(part, float)]
        if len(parts) == len(records) == 1 and layout in (None, records[0].layout):
            return records[0]
        layout = layout or next((part.layout for part in records if any(part.layout)), VALUE_ALONE)
        if not (records or any(layout)):
            return cls.of(np.array(parts))
        batches = [_widened(part, layout) for part in parts or [cls.of(np.empty(0))]]
        return cls(
            np.concatenate([batch.values for batch in batches]),
            np.concatenate([batch.constraints for batch in batches]),
            np.concatenate([batch.residuals for batch in batches]),
            layout,
        )

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: int | slice | Sequence[int] | Indices | Mask) -> "Evaluations":
        at = slice(rows, rows + 1 or None) if isinstance(rows, int | np.integer) else rows
        if not any(self.layout):
            return self.of(self.values[at].copy())
        constraints, residuals = self.constraints[at].copy(), self.residuals[at].copy()
        return Evaluations(self.values[at].copy(), constraints, residuals, self.layout)

    @property
    def inequalities(self) -> Matrix:
        """The constraints that are met at or under 0."""
        return self.constraints[:, : self.layout.inequalities]

    @property
    def equalities(self) -> Matrix:
        """The constraints that are met at 0."""
        return self.constraints[:, self.layout.inequalities :]

    @property
    def outputs(self) -> Matrix:
        """Every number of each evaluation: its value, its constraints and its residuals."""
        return np.concatenate([self.values[:, None], self.constraints, self.residuals], axis=1)

    @property
    def failed(self) -> Mask:
        """Which evaluations gave a number that is not finite."""
        return np.asarray(~np.isfinite(self.outputs).all(axis=1))

    @property
    def breaches(self) -> Matrix:
        """By how much each constraint is broken, in its own units."""
        return np.concatenate([np.maximum(self.inequalities, 0), np.abs(self.equalities)], axis=1)

    def parts(self) -> "list[Part]":
        """Return each evaluation by itself, as lightly as it can be kept."""
        if any(self.layout):
            return [self[row] for row in range(len(self))]
        return list(self.values.tolist())


Part: TypeAlias = float | Evaluations
"""Some of a batch. One value alone may stay a number, which is far lighter to keep."""


def _widened(part: Part, layout: Layout) -> Evaluations:
    part = Evaluations.of(np.array([part])) if isinstance(part, float) else part
    if part.layout == layout:
        return part
    for kind, before, now in zip(Layout._fields, layout, part.layout, strict=True):
        if before != now and np.isfinite(part.values).any():
            raise ReturnError(f"The number of {kind} changed from {before} to {now}.")
    constraints = np.full((len(part), layout.inequalities + layout.equalities), math.nan)
    residuals = np.full((len(part), layout.residuals), math.nan)
    return Evaluations(part.values, constraints, residuals, layout)


@functools.lru_cache(maxsize=64)
def _no_columns(rows: int) -> Matrix:
    return np.empty((rows, 0))

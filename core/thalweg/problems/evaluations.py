"""The record of what a batch of points gave."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.errors import ReturnError
from thalweg.problems.curves import Curve


class Layout(NamedTuple):
    """How many outputs of each kind come with a value."""

    inequalities: int = 0
    equalities: int = 0
    residuals: int = 0
    names: tuple[str, ...] = ()
    """If any constraint has a name, that of each; "" for those with none."""
    objectives: tuple[str, ...] = ()
    """If there are several, the name of each."""

    @property
    def labels(self) -> list[str]:
        """What to call each constraint."""
        kinds = ("g", self.inequalities), ("h", self.equalities)
        usual = [f"{kind}[{index}]" for kind, count in kinds for index in range(count)]
        return [self.names[at] or label for at, label in enumerate(usual)] if self.names else usual


class Detail(NamedTuple):
    """What one evaluation gave that is not searched by."""

    seconds: float = math.nan
    extras: Mapping[str, Any] = {}
    gradient: Vector | None = None
    curve: Curve | None = None


VALUE_ALONE = Layout()


@attrs.define(eq=False)
class Evaluations:
    """A batch of evaluations, with an entry or a row for each point. Indexing gives a batch too.

    Attributes:
        values: The objective. From a task it is always to be minimised, and +inf where it failed.
        constraints: The inequalities, feasible at or under 0, and then the equalities.
        residuals: The terms of a sum of squares.
        layout: The number of columns of each kind.
        details: Each evaluation's time, extras, gradient and curve, if any has one.
        slopes: The problem's own derivatives at one point, where those were asked for.
        several: The `objectives`, if there are several. `values` is then a scalarisation of them.
    """

    values: Vector
    constraints: Matrix
    residuals: Matrix
    layout: Layout = VALUE_ALONE
    details: list[Detail] | None = None
    slopes: Matrix | None = None
    several: Matrix | None = None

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
        details = None
        if any(batch.details for batch in batches):
            details = [d for batch in batches for d in batch.details or [Detail()] * len(batch)]
        return cls(
            np.concatenate([batch.values for batch in batches]),
            np.concatenate([batch.constraints for batch in batches]),
            np.concatenate([batch.residuals for batch in batches]),
            layout,
            details,
            several=np.concatenate([b.objectives for b in batches]) if layout.objectives else None,
        )

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: int | slice | Sequence[int] | Indices | Mask) -> "Evaluations":
        at = slice(rows, rows + 1 or None) if isinstance(rows, (int, np.integer)) else rows
        if not (any(self.layout) or self.details):
            return self.of(self.values[at].copy())
        constraints, residuals = self.constraints[at].copy(), self.residuals[at].copy()
        details = self.details and [self.details[row] for row in np.arange(len(self))[at]]
        values, several = self.values[at].copy(), self._several(at)
        return Evaluations(values, constraints, residuals, self.layout, details, None, several)

    def without_residuals(self, count: int) -> "Evaluations":
        """Return a copy of the first `count`, less what can be large."""
        if not (any(self.layout) or self.details):
            return self.of(self.values[:count].copy())
        values, layout = self.values[:count].copy(), self.layout._replace(residuals=0)
        details = self.details and [each._replace(gradient=None) for each in self.details[:count]]
        constraints, several = self.constraints[:count].copy(), self._several(slice(count))
        residuals = _no_columns(len(values))
        return Evaluations(values, constraints, residuals, layout, details, None, several)

    def _several(self, rows: Any) -> Matrix | None:
        return self.objectives[rows].copy() if self.layout.objectives else None

    @property
    def objectives(self) -> Matrix:
        """A column for each objective, which a task gives as it does `values`."""
        return self.values[:, None] if self.several is None else self.several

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
        """Every number of each evaluation: its objectives, its constraints and its residuals."""
        return np.concatenate([self.objectives, self.constraints, self.residuals], axis=1)

    @property
    def failed(self) -> Mask:
        """Which evaluations have no value."""
        return ~np.isfinite(self.values)

    @property
    def is_finite(self) -> Mask:
        """Which evaluations gave only finite numbers. The gate takes the others as failed."""
        return np.asarray(np.isfinite(self.outputs).all(axis=1))

    @property
    def extras(self) -> list[Mapping[str, Any]]:
        """The extras of each evaluation's `Outcome`."""
        return [each.extras for each in self.details or [Detail()] * len(self)]

    @property
    def curves(self) -> list[Curve | None]:
        """The steps that each evaluation took, if the objective is a generator."""
        return [each.curve for each in self.details or [Detail()] * len(self)]

    @property
    def stopped(self) -> Mask:
        """Which trials were stopped early. From a task, their values are estimates."""
        return np.array([bool(curve and curve.is_stopped) for curve in self.curves], dtype=bool)

    @property
    def breaches(self) -> Matrix:
        """By how much each constraint is broken, in its own units."""
        return np.concatenate([np.maximum(self.inequalities, 0), np.abs(self.equalities)], axis=1)

    def parts(self) -> "list[Part]":
        """Return each evaluation by itself, as lightly as it can be kept."""
        if any(self.layout) or any(d.gradient is not None or d.curve for d in self.details or ()):
            return [self[row] for row in range(len(self))]
        return list(self.values.tolist())


Part: TypeAlias = float | Evaluations
"""Some of a batch. One value alone may stay a number, which is far lighter to keep."""


def _widened(part: Part, layout: Layout) -> Evaluations:
    part = Evaluations.of(np.array([part])) if isinstance(part, float) else part
    if part.layout == layout:
        return part
    if part.layout.objectives and layout.objectives != part.layout.objectives:
        return _widened(_reordered(part, layout.objectives), layout)
    for kind, before, now in zip(Layout._fields, layout, part.layout, strict=True):
        if before != now and np.isfinite(part.values).any():
            what = "The constraints' names" if kind == "names" else f"The number of {kind}"
            raise ReturnError(f"{what} changed from {before} to {now}.")
    constraints = np.full((len(part), layout.inequalities + layout.equalities), math.nan)
    residuals = np.full((len(part), layout.residuals), math.nan)
    several = np.full((len(part), len(layout.objectives)), math.inf) if layout.objectives else None
    return Evaluations(part.values, constraints, residuals, layout, part.details, None, several)


def _reordered(part: Evaluations, names: tuple[str, ...]) -> Evaluations:
    """Put the objectives in the order of `names`, since two dicts may list them differently."""
    own = part.layout.objectives
    if len(own) != len(names):
        raise ReturnError(f"The number of objectives changed from {len(names)} to {len(own)}.")
    if {*own} != {*names}:
        raise ReturnError(f"The objectives' names changed from {names} to {own}.")
    several = part.objectives[:, [own.index(name) for name in names]]
    return attrs.evolve(part, several=several, layout=part.layout._replace(objectives=names))


@functools.lru_cache(maxsize=64)
def _no_columns(rows: int) -> Matrix:
    return np.empty((rows, 0))

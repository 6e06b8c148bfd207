"""Evaluations from before a run, which cost it nothing."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.problems.evaluations import VALUE_ALONE, Evaluations, Layout
from thalweg.problems.space import Space


@attrs.frozen(eq=False)
class Known:
    """Earlier evaluations, which may be rounded, out of date or outside the bounds.

    Attributes:
        points: A row for each.
        values: The objective in the user's sign; NaN where it failed or is still to come.
        statuses: Those of their trials, where the source has any.
        columns: Any other numbers by name. Which are constraints shows only once the objective
            has been called.
    """

    points: Matrix
    values: Vector
    statuses: Sequence[str]
    columns: Mapping[str, Vector]

    @classmethod
    def of(cls, space: Space, records: Sequence[Mapping[str, Any]] = ()) -> Self:
        """Return the rows that `records` gave."""
        names = dict.fromkeys(name for record in records for name in record["columns"])
        return cls(
            np.array([record["known"] for record in records], float).reshape(-1, len(space.low)),
            np.array([record["f"] for record in records], float),
            [record["status"] for record in records],
            {name: np.array([r["columns"].get(name) for r in records], float) for name in names},
        )

    def __len__(self) -> int:
        return len(self.points)

    def records(self) -> Iterator[dict[str, Any]]:
        """Yield each row as plain data, for a journal."""
        columns = {name: column.tolist() for name, column in self.columns.items()}
        rows = zip(self.points.tolist(), self.values.tolist(), self.statuses, strict=True)
        for row, (point, value, status) in enumerate(rows):
            cells = {name: c[row] for name, c in columns.items() if not math.isnan(c[row])}
            f = None if math.isnan(value) else value
            yield {"known": point, "f": f, "status": status, "columns": cells}

    def having(self, status: str) -> Mask:
        """Mark the rows that have a status."""
        return np.array([each == status for each in self.statuses], dtype=bool)

    def evaluations(self, layout: Layout | None, sign: int) -> Evaluations:
        """Return the rows as a task would, with NaN for the constraints that they lack."""
        layout = layout or VALUE_ALONE
        constraints = np.full((len(self), len(layout.labels)), math.nan)
        for column, label in enumerate(layout.labels):
            named = self.columns.get(f"constraint_{label}", self.columns.get(label, math.nan))
            constraints[:, column] = named
        values = np.where(np.isnan(self.values), math.inf, sign * self.values)
        residuals = np.broadcast_to(math.nan, (len(self), layout.residuals))
        return Evaluations(values, constraints, residuals, layout)

    def ranking(self, space: Space, layout: Layout | None, sign: int) -> Indices:
        """Return the rows that have a value, best first: inside the bounds, feasible, then low."""
        found = self.evaluations(layout, sign)
        is_outside = ((self.points < space.low) | (self.points > space.high)).any(axis=1)
        # An equality is never met exactly, so only a row's status can speak against it.
        breaks = ~(found.inequalities <= 0).all(axis=1) | np.isnan(found.equalities).any(axis=1)
        is_doubted = breaks | (self.having("infeasible") & (not found.inequalities.size))
        order = np.lexsort((found.values, is_doubted, is_outside))
        return order[found.values[order] < math.inf]

"""Evaluations from before a run, which cost it nothing."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.errors import InputError, suggest
from thalweg.numerics import fronts
from thalweg.problems.evaluations import VALUE_ALONE, Evaluations, Layout
from thalweg.problems.problem import Problem
from thalweg.problems.space import Space


@attrs.frozen(eq=False)
class Known:
    """Earlier evaluations, which may be rounded, out of date or outside the bounds.

    Attributes:
        points: A row for each.
        values: The objective in the user's sign; NaN where it failed or is still to come.
            Several objectives are among the `columns`, and leave 0 here.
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

    def evaluations(self, layout: Layout | None, problem: Problem) -> Evaluations:
        """Return the rows as a task would, with NaN for the constraints that they lack."""
        layout, declared = layout or VALUE_ALONE, problem.objectives
        if declared is not None and not layout.objectives:
            layout = layout._replace(objectives=declared.names)
        constraints = np.full((len(self), len(layout.labels)), math.nan)
        for column, label in enumerate(layout.labels):
            named = self.columns.get(f"constraint_{label}", self.columns.get(label, math.nan))
            constraints[:, column] = named
        values = np.where(np.isnan(self.values), math.inf, problem.sign * self.values)
        residuals = np.broadcast_to(math.nan, (len(self), layout.residuals))
        found = Evaluations(values, constraints, residuals, layout)
        if declared is not None and (names := layout.objectives):
            found.several = np.column_stack([*map(self.objective, names)]) * declared.signs(names)
            found.several[~np.isfinite(found.several).all(axis=1) | found.failed] = math.inf
            found.values = found.several[:, 0].copy()
        return found

    def require(self, objectives: Sequence[str]) -> None:
        """Refuse rows that have values, if none has one of these objectives."""
        for name in objectives if np.isfinite(self.values).any() else ():
            if np.isnan(self.objective(name)).all():
                raise InputError(
                    f'The known evaluations have no column "{name}". {suggest(name, self.columns)}'
                    f"They need one for each objective: {', '.join(objectives)}. To call those "
                    "something else, pass objectives=[...] (--objective)."
                )

    def objective(self, name: str) -> Vector:
        """Return the column of one of several objectives. People type headings in any case."""
        columns = {key.casefold(): cells for key, cells in self.columns.items()} | {**self.columns}
        keys = [key for key in (f"objective_{name}", name, name.casefold()) if key in columns]
        return columns[keys[0]] if keys else np.full(len(self), math.nan)

    def ranking(self, layout: Layout | None, problem: Problem) -> Indices:
        """Return the rows that have a value, best first: inside the bounds, feasible, then low."""
        found, space = self.evaluations(layout, problem), problem.space
        is_outside = ((self.points < space.low) | (self.points > space.high)).any(axis=1)
        # An equality is never met exactly, so only a row's status can speak against it.
        breaks = ~(found.inequalities <= 0).all(axis=1) | np.isnan(found.equalities).any(axis=1)
        is_doubted = breaks | (self.having("infeasible") & (not found.inequalities.size))
        standing = found.values.copy()
        if found.several is not None:
            is_sound = ~(is_doubted | is_outside | found.failed)
            standing[is_sound] = fronts.ranks(found.several[is_sound])
        order = np.lexsort((standing, is_doubted, is_outside))
        return order[found.values[order] < math.inf]

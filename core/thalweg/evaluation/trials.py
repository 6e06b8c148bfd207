"""The evaluations of a run, kept for its result and for searches that begin later."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.problems.evaluations import VALUE_ALONE, Detail, Evaluations, Layout
from thalweg.problems.known import Known
from thalweg.problems.problem import Problem
from thalweg.problems.rows import flatten, trial_row

MOST_TRIALS = 10_000
_MOST_NUMBERS = 2_000_000  # 16 MB, which is reached first with over 200 variables.


class TrialLog:
    """The first evaluations of a run, so that memory stays flat, and those that it was given."""

    def __init__(self, problem: Problem, known: Known, trusts_known: bool) -> None:
        self._space, self._sign, self.known = (space := problem.space), problem.sign, known
        self._objectives = problem.objectives
        self.room = min(MOST_TRIALS, _MOST_NUMBERS // len(space.low))
        self._kept: list[tuple[Matrix, Evaluations, float]] = []
        self._packed: list[tuple[bytes, bytes, float]] = []
        self._is_infeasible: list[bool] = []
        self.trusts_known = trusts_known
        """A caller who tells values vouches for the known ones too, so they count as trials."""

    def add(self, points: Matrix, evaluations: Evaluations, pace: float) -> None:
        """Keep a batch, whose points took `pace` seconds each unless they say otherwise."""
        count = len(points)
        if evaluations.layout is VALUE_ALONE and not evaluations.details and count <= self.room:
            # As bytes, which is the least that a cheap function's run can pay for them.
            self._packed.append((points.tobytes(), evaluations.values.tobytes(), pace))
            self.room -= count
            return
        kept = evaluations.without_residuals(self.room)
        self._batches.append((points[: self.room].copy(), kept, pace))
        self.room -= len(kept.values)

    @property
    def _batches(self) -> list[tuple[Matrix, Evaluations, float]]:
        for points, values, pace in self._packed:
            found = Evaluations.of(np.frombuffer(values).copy())
            self._kept.append((np.frombuffer(points).reshape(len(found), -1), found, pace))
        self._packed = []
        return self._kept

    def learn(self, record: dict[str, Any]) -> None:
        """Add one known evaluation."""
        self.known = Known.of(self._space, [*self.known.records(), record])

    def joined(self, layout: Layout | None) -> tuple[Matrix, Evaluations]:
        """Return the run's own points and evaluations, without residuals."""
        points = np.vstack([self.known.points[:0], *(batch[0] for batch in self._batches)])
        layout = layout and layout._replace(residuals=0)
        return points, Evaluations.join([batch[1] for batch in self._batches], layout)

    def close(self, violations: Callable[[Evaluations], Vector], layout: Layout | None) -> None:
        """Settle which trials count as feasible, by what the run has learned of its constraints."""
        if layout and layout.labels:
            self._is_infeasible = (violations(self.joined(layout)[1]) > 0).tolist()

    def rows(self, with_known: bool = False) -> list[dict[str, Any]]:
        """Return a flat dict for each evaluation. Known ones come first, if they are listed."""
        listed = self.known.records() if with_known or self.trusts_known else ()
        rows = [
            (np.array(r["known"]), r["f"], "known", Detail(), r["columns"])
            for r in listed
            if r["status"] != "pending"
        ]
        names = next((found.layout.objectives for _, found, _ in self._batches[::-1]), ())
        return [
            trial_row(
                number,
                flatten(self._space, point),
                self._cells(value, names),
                "failed" if value is None else status,
                detail.seconds,
                constraints,
                detail.extras,
                detail.curve and detail.curve.steps,
            )
            for number, (point, value, status, detail, constraints) in enumerate(
                [*rows, *self._own()], 1
            )
        ]

    def _cells(self, value: Any, names: tuple[str, ...]) -> Any:
        if self._objectives is None:
            return math.nan if value is None else value
        if isinstance(value, float):  # A known row has its objectives among its columns.
            return {}
        return value or dict.fromkeys(names, math.nan)

    def _value(self, found: Evaluations, row: int) -> float | dict[str, float]:
        if self._objectives is None:
            return self._sign * found.values.item(row) + 0.0
        names = found.layout.objectives
        shown = found.objectives[row] * self._objectives.signs(names) + 0.0
        return dict(zip(names, shown.tolist(), strict=True))

    def _own(self) -> Iterator[tuple[Vector, Any, str, Detail, dict[str, float]]]:
        is_infeasible = iter(self._is_infeasible)
        for points, found, pace in self._batches:
            for row, value in enumerate(found.values.tolist()):
                detail = found.details[row] if found.details else Detail()
                status = "infeasible" if next(is_infeasible, False) else "ok"
                shown = self._value(found, row) if value < math.inf else None
                if detail.curve and detail.curve.is_stopped and shown is not None:
                    # What it gave, and not the estimate that the search was told.
                    status, shown = "stopped", detail.curve.values[-1]
                yield (
                    points[row],
                    shown,
                    status,
                    detail._replace(seconds=pace) if math.isnan(detail.seconds) else detail,
                    dict(zip(found.layout.labels, found.constraints[row].tolist(), strict=True)),
                )

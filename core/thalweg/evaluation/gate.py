"""The one way from an algorithm to the objective: checked, counted and recorded.

Each evaluation is a row `[f, *g, *h, *residuals]`. Past this gate f is always to be minimised,
and is +inf where the evaluation failed.
"""

import math
import time
from collections.abc import Callable

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import AlgorithmError
from thalweg.evaluation.cache import PointCache
from thalweg.evaluation.evaluator import Evaluator
from thalweg.evaluation.feasibility import Feasibility
from thalweg.evaluation.ledger import Halt, Ledger, rank
from thalweg.journal.replay import Diverged, Replay
from thalweg.problems.adapter import Adapter
from thalweg.problems.calls import Answer, Layout, Request, ReturnError
from thalweg.problems.problem import Problem
from thalweg.problems.space import Box
from thalweg.result import Stop


class Gate:
    """Evaluates positions for one run.

    `goal` is in the minimised sign. `watchers` hear of each batch of positions and rows, and
    `after_batch` of any work done.
    """

    def __init__(
        self,
        problem: Problem,
        adapter: Adapter | None,
        evaluator: Evaluator,
        ledger: Ledger,
        replay: Replay | None,
    ) -> None:
        self.problem, self.adapter, self.ledger, self.replay = problem, adapter, ledger, replay
        self.goal = -math.inf
        self.watchers: list[Callable[[Matrix, Matrix], None]] = []
        self.after_batch: Callable[[], None] | None = None
        self.nominee: Vector | None = None
        self.culprit: Vector | None = None
        self.feasibility: Feasibility | None = None
        self._evaluator = evaluator
        self._space = space = problem.space
        everywhere = np.full(space.dimension, np.inf)
        lower, upper = (
            (space.box.lower, space.box.upper) if adapter is None else (-everywhere, everywhere)
        )
        self.domain = Box(lower.copy(), upper.copy())
        # With the largest floats in place of infinities, one comparison also finds NaN and inf.
        self._lower, self._upper = np.nan_to_num(lower), np.nan_to_num(upper)
        lows, highs = set(self._lower.tolist()), set(self._upper.tolist())
        self._cube = (*lows, *highs) if len(lows) == len(highs) == 1 else None
        is_discrete = space.integral.any() and not problem.noisy
        self._cache = PointCache() if is_discrete else None
        self._free: tuple[Vector, Vector] | None = None
        self._latest = b"", np.empty(0)

    @property
    def layout(self) -> Layout:
        return self._evaluator.layout or Layout()

    @property
    def knows_layout(self) -> bool:
        return self._evaluator.layout is not None

    @property
    def last_failure(self) -> BaseException | None:
        return self._evaluator.last_failure

    def evaluate(self, positions: Matrix, single: bool = False) -> Matrix:
        """Return a row for each position, spending on those that are not known."""
        self.admit(positions)
        if self._free is not None and (at := self._find_free(positions)) is not None:
            (_, row), self._free = self._free, None
            rows = np.empty((len(positions), 1 + sum(self.layout)))
            rows[at] = row
            if len(positions) > 1:
                others = np.arange(len(positions)) != at
                rows[others] = self._fetch(positions[others], False)
        else:
            rows = self._fetch(positions, single)
        if single:
            self._latest = positions.tobytes(), rows[0].copy()
        return rows

    def recall(self, x: Vector) -> Vector:
        """Return the row of one position, spending nothing if it is the latest or the best."""
        self.admit(x[None])
        wanted, ledger = x.tobytes(), self.ledger
        if wanted == self._latest[0]:
            return self._latest[1]
        if ledger.best_row is not None and wanted == ledger.best.x.tobytes():
            return ledger.best_row
        return self.evaluate(x[None], single=True).ravel()

    def attempt(self, x: Vector) -> Vector:
        """Return the row of one position, taking an error there for a mere failure."""
        try:
            return self.evaluate(x[None], single=True).ravel()
        except Halt as halt:
            if halt.stop is not Stop.ERROR or not isinstance(self.ledger.error, Exception):
                raise
            self.ledger.stop = self.ledger.error = self.culprit = None
            return np.full(1 + sum(self.layout), math.inf)

    def make_free(self, x: Vector, row: Vector) -> None:
        """Let the next request for `x` cost nothing."""
        self._free = x.copy(), row.copy()

    def admit(self, positions: Matrix) -> None:
        """Refuse positions that the objective must not see."""
        if self.ledger.stop is not None:
            self.ledger.check()
        if positions.ndim != 2 or positions.shape[1] != len(self._lower):
            raise AlgorithmError(
                f"asked for points of shape {positions.shape}, but the problem has "
                f"{len(self._lower)} variables"
            )
        # The extremes alone settle it where all coordinates share their bounds; NaN is both.
        if self._cube and positions.size:
            least, most = positions.item(positions.argmin()), positions.item(positions.argmax())
            if self._cube[0] <= least and most <= self._cube[1]:
                return
        inside = positions >= self._lower
        inside &= positions <= self._upper
        if np.count_nonzero(inside) == inside.size:
            return
        if not np.isfinite(positions).all():
            raise self.ledger.end_search(Stop.DIVERGED)
        row, column = np.argwhere(~inside)[0]
        raise AlgorithmError(
            f"asked for a point outside the bounds: coordinate {column} is "
            f"{positions[row, column]}, not in [{self._lower[column]}, {self._upper[column]}]. "
            "Pass points through task.clip"
        )

    def spend(
        self, positions: Matrix, points: Matrix | None = None, single: bool = False
    ) -> Matrix:
        """Evaluate every position, as far as the budget goes."""
        if points is None:
            points = positions if self._space.is_direct else self._space.points(positions)
        if not len(points):
            self.ledger.idle()
            return np.empty((0, 1 + sum(self.layout)))
        return self._request("value", positions, points, single)

    def derivative(self, request: Request, x: Vector, outputs: int) -> Matrix:
        """Return the problem's own derivatives by the position, one row for each output."""
        points = self._space.points(x[None])
        flat = self._request(request, x[None], points, True)[0]
        shape = (outputs, points.shape[1])
        if flat.size == 1 and math.isnan(flat[0]):
            flat = np.full(shape, math.nan)
        if flat.size != math.prod(shape):
            raise ReturnError(f"The {request} must have shape {shape}: a row for each value.")
        slopes = self._space.slopes(flat.reshape(shape), points[0])
        return -slopes if self.problem.maximize and request == "gradient" else slopes

    def charge(self, x: Vector, cost: float) -> None:
        """Pay for a derivative that an adapter is about to work out."""
        self.admit(x[None])
        if cost > self.ledger.room:
            raise self.ledger.out_of_room(cost)
        self.ledger.spend(cost)
        self.ledger.njev += 1

    def observe(self, x: Vector, value: float | None) -> None:
        """Take note of the value that came with an adapter's derivative, if it is the whole one."""
        if value is not None and value < self.ledger.best.value:
            self._offer(x, x, np.array([value]), 0.0, self.ledger.spent)
        self._finish_batch()

    def absorb(self, request: Request, point: Vector, answer: Answer | None) -> None:
        """Count an evaluation from the journal that no algorithm will ask for."""
        rows = self._evaluator.stack(request, [answer])
        self._count(request, self._space.position(point)[None], point[None], rows)

    def violations(self, rows: Matrix) -> Vector:
        """Return how far each row is from feasible, in no unit; inf where it failed."""
        if self.feasibility is not None:
            return self.feasibility.violations(rows)
        return np.where(rows[..., 0] < math.inf, 0, math.inf)

    def breach(self, row: Vector) -> float:
        """Return the most by which a row breaks a constraint, in that constraint's units."""
        return (
            0.0
            if self.feasibility is None
            else self.feasibility.breaches(row).max(initial=0).item()
        )

    def reconsider(self, x: Vector, row: Vector) -> None:
        """Offer an earlier evaluation again, now that it counts as feasible."""
        ledger = self.ledger
        if row[0] < ledger.feasible_value:
            is_best = np.array_equal(x, ledger.best.x)
            point = ledger.best_point if is_best else self._space.points(x[None])[0]
            self._offer(x, point, row, 0.0, ledger.spent)

    def _request(self, request: Request, positions: Matrix, points: Matrix, single: bool) -> Matrix:
        ledger, replay = self.ledger, self.replay
        recalled: dict[int, Answer | None] = {}
        if replay is not None:
            recalled = replay.recall(request, points, ledger.spent)
            ledger.budget = replay.budget
        is_cut = len(points) > ledger.room
        if is_cut:
            count = max(int(ledger.room), 0)
            positions, points = positions[:count], points[:count]
            recalled = {row: answer for row, answer in recalled.items() if row < count}
            if not count:
                raise ledger.out_of_room(1)
        if replay is not None and replay.is_pending and len(recalled) < len(points):
            raise Diverged
        rows, finished, error, culprit = self._evaluator.evaluate(
            request, points, single, ledger.deadline if ledger.nfev else math.inf, recalled, replay
        )
        if finished is None:
            self._count(request, positions, points, rows)
        elif finished:
            self._count(request, positions[finished], points[finished], rows)
        if error is not None:
            # Carried past the algorithm, which might otherwise catch it.
            ledger.error, self.culprit = error, None if culprit is None else points[culprit].copy()
            ledger.stop = Stop.ERROR
            raise Halt(Stop.ERROR)
        self._finish_batch()
        if finished is not None:
            raise ledger.end_run(Stop.SECONDS)
        if is_cut:
            raise ledger.out_of_room(1)
        return rows

    def _count(self, request: Request, positions: Matrix, points: Matrix, rows: Matrix) -> None:
        ledger, count = self.ledger, len(rows)
        before = ledger.spent
        ledger.spend(count)
        if request != "value":
            ledger.njev += count
            return
        ledger.nfev += count
        values = rows[:, 0]
        if self.problem.maximize:
            values *= -1
        top, violation = int(values.argmin()), 0.0
        # A span that is finite shows in one step that every value is.
        if (
            self.problem.constraints
            or not values.item(values.argmax()) - values.item(top) < math.inf
        ):
            failed = ~np.isfinite(rows).all(axis=1)
            values[failed] = math.inf
            ledger.failures += int(np.count_nonzero(failed))
            if self.problem.constraints and self.knows_layout:
                self.feasibility = self.feasibility or Feasibility(self.layout)
                self.feasibility.observe(rows[~failed])
            violations = self.violations(rows)
            if self.feasibility is not None:
                self.feasibility.note_near_misses(positions, rows, violations, ledger.stage)
            top = int(rank(values, violations)[0])
            violation = violations.item(top)
        if self._beats_best(values.item(top), violation):
            breach = violation and self.breach(rows[top])
            self._offer(positions[top], points[top], rows[top], breach, before + top + 1)
        if self._cache is not None:
            self._cache.add(points, rows)
            if len(self._cache) >= self._space.size:
                ledger.end_run(Stop.EXHAUSTED)
        for watcher in self.watchers:
            watcher(positions, rows)

    def _beats_best(self, value: float, violation: float) -> bool:
        ledger = self.ledger
        if not violation:
            return value < ledger.feasible_value
        if ledger.best_row is None or not ledger.best.violation:
            return value < math.inf and ledger.best_row is None
        # Measured again, since the constraints' scales have grown with every point.
        return (violation, value) < (self.violations(ledger.best_row), ledger.best.value)

    def _offer(self, x: Vector, point: Vector, row: Vector, violation: float, spent: float) -> None:
        ledger = self.ledger
        ledger.keep(x, point, row, violation, spent)
        if ledger.best.value <= self.goal and not violation:
            ledger.end_run(Stop.GOAL)
        if self.adapter is not None and self.adapter.improved(ledger.best.x, ledger.best.value):
            ledger.end_run(Stop.CONVERGED)

    def _finish_batch(self) -> None:
        if self.after_batch is not None:
            self.after_batch()
        is_late = time.perf_counter() > self.ledger.deadline
        if is_late and not (self.replay and self.replay.is_pending):
            self.ledger.end_run(Stop.SECONDS)

    def _find_free(self, positions: Matrix) -> int | None:
        assert self._free is not None
        x = self._free[0]
        if len(positions) == 1:  # A search that never asks for its start comes here at every step.
            return 0 if positions.tobytes() == x.tobytes() else None
        for row in (positions[:, 0] == x[0]).nonzero()[0]:
            if (positions[row] == x).all():
                return int(row)
        return None

    def _fetch(self, positions: Matrix, single: bool) -> Matrix:
        if (cache := self._cache) is None:
            return self.spend(positions, None, single)
        points = self._space.points(positions)
        sources, new = cache.look_up(points)
        fresh = self.spend(positions[new], points[new])
        rows = np.empty((len(points), 1 + sum(self.layout)))
        for row, source in enumerate(sources):
            rows[row] = fresh[source] if isinstance(source, int) else source
        return rows

"""Getting a batch of points evaluated: here or on workers, with failures and the journal."""

import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.evaluation.settings import Settings
from thalweg.journal.replay import Replay
from thalweg.parallel.pool import Failed, Pool, count_workers
from thalweg.problems.adapter import Adapter
from thalweg.problems.calls import Answer, Calls, Layout, Request, ReturnError, residual_row, scalar
from thalweg.problems.problem import Problem


class Job(NamedTuple):
    """Points for one call, and the row of the batch at which they begin."""

    request: Request
    points: Matrix
    row: int


# What came of a batch: the rows (NaN for a failure); which points they belong to, if it was cut
# short; the error that must end the run once they are counted; and the point that caused it.
# A plain tuple, since making a named one costs as much as checking the batch's bounds.
Batch: TypeAlias = tuple[Matrix, list[int] | None, BaseException | None, int | None]


class Evaluator:
    """The only caller of a problem's functions during a run."""

    def __init__(self, problem: Problem, adapter: Adapter | None, settings: Settings) -> None:
        self.layout = None if problem.constraints or problem.residuals else Layout()
        self.last_failure: BaseException | None = None
        self._problem, self._adapter, self._settings = problem, adapter, settings
        self._calls = Calls(problem)
        # An adapter's evaluations take microseconds, which is less than sending them would.
        self._is_pooled = adapter is None and (settings.workers != 1 or bool(settings.timeout))
        self._pool: Pool[Job, Answer] | None = None
        is_scalar_call = adapter is None and not problem.vectorized
        self._is_plain = (
            not (problem.constraints or (problem.residuals and problem.vectorized))
            and not (self._is_pooled or settings.journal or settings.on_error == "skip")
            and not (is_scalar_call and (settings.seconds or problem.space.names))
        )

    def close(self) -> None:
        """End the workers."""
        if self._pool is not None:
            self._pool.close()

    def evaluate(
        self,
        request: Request,
        points: Matrix,
        single: bool,
        deadline: float,
        recalled: dict[int, Answer | None],
        replay: Replay | None,
    ) -> Batch:
        """Evaluate the points that are not `recalled`, starting none after the deadline."""
        if self._is_plain and request == "value" and self.layout is not None:
            if self.layout.residuals:
                return self._evaluate_residuals(points, self.layout.residuals)
            return self._evaluate_plainly(points, single)
        answers = dict(recalled)
        errors: dict[int | None, BaseException] = {}

        def jobs() -> Iterator[Job]:
            for job in self._split(request, points, recalled):
                # After an error, what is in flight still finishes and is kept.
                if errors or time.perf_counter() > deadline:
                    return
                yield job

        try:
            for job, outcome in self._run(jobs(), single):
                for offset in range(len(job.points)):
                    answers[job.row + offset] = (
                        None
                        if isinstance(outcome, Failed)
                        else Answer(outcome.rows[offset : offset + 1], outcome.layout)
                    )
                if isinstance(outcome, Failed):
                    self.last_failure = outcome.error
                    if self._settings.on_error == "raise" or isinstance(outcome.error, ReturnError):
                        errors[job.row if len(job.points) == 1 else None] = outcome.error
                        continue
                elif request == "value":
                    self._check_layout(outcome.layout)
                if replay is not None:
                    replay.record(request, job.points, outcome)
        except BaseException as error:
            errors = {None: error}
        finished = sorted(answers)
        rows = self.stack(request, [answers[row] for row in finished])
        culprit = min(errors, key=lambda row: math.inf if row is None else row, default=None)
        return (rows, finished if len(rows) < len(points) else None, errors.get(culprit), culprit)

    def stack(self, request: Request, answers: list[Answer | None]) -> Matrix:
        """Return single answers as one array, with NaN for the failures."""
        known = next(filter(None, answers), None)
        if request == "value":
            self.layout = self.layout or (known and known.layout)
            width = 1 + sum(self.layout or ())
        else:
            width = known.rows.shape[1] if known else 1
        rows = np.full((len(answers), width), np.nan)
        for row, answer in enumerate(answers):
            if answer is not None and answer.rows.shape[1] == width:
                rows[row] = answer.rows[0]
        return rows

    def _evaluate_plainly(self, points: Matrix, single: bool) -> Batch:
        """Serve the commonest case, whose cost per point must vanish beside a cheap function's."""
        problem = self._problem
        values: list[float] = []
        is_one_call = problem.vectorized or self._adapter is not None
        try:
            if self._adapter is not None:
                return self._adapted(points, single), None, None, None
            if is_one_call:
                return self._calls.vectorized(points)[:, None], None, None, None
            # Unpacking no arguments would triple the cost of a call.
            f: Callable[[Vector], object] = (
                (lambda x: problem.f(x, *problem.args)) if problem.args else problem.f
            )
            for x in points.copy():
                value = f(x)
                values.append(value if isinstance(value, float) else scalar(value))
        except BaseException as error:
            culprit = None if is_one_call and len(points) > 1 else len(values)
            if not isinstance(error, KeyboardInterrupt):
                values += [math.nan] * (len(points) if is_one_call else 1)
            return (np.array(values)[:, None], list(range(len(values))), error, culprit)
        return np.fromiter(values, float, len(values))[:, None], None, None, None

    def _evaluate_residuals(self, points: Matrix, count: int) -> Batch:
        """Serve a curve fit likewise."""
        f, args = self._problem.f, self._problem.args
        rows = np.full((len(points), 1 + count), np.nan)
        residuals, row, error = rows[:, 1:], 0, None
        try:
            for row, x in enumerate(points.copy()):
                vector = f(x, *args)
                is_array = type(vector) is np.ndarray
                if not (is_array and vector.dtype == float and vector.shape == (count,)):
                    vector = residual_row(vector)[0]
                    self._check_layout(Layout(residuals=len(vector)))
                residuals[row] = vector
        except BaseException as caught:
            error = caught
        np.einsum("ij,ij->i", residuals, residuals, out=rows[:, 0])
        if error is None:
            return rows, None, None, None
        done = row + (not isinstance(error, KeyboardInterrupt))
        return (rows[:done], list(range(done)), error, row)

    def _split(
        self, request: Request, points: Matrix, recalled: dict[int, Answer | None]
    ) -> Iterator[Job]:
        settings = self._settings
        size = 1
        # A vectorised call fails as a whole. Where the run would go on, each point has its own.
        is_shared = self._problem.vectorized and settings.on_error == "raise"
        if request == "value" and not recalled and (self._adapter or is_shared):
            workers = count_workers(settings.workers) if self._is_pooled else 1
            size = 1 if settings.timeout and self._is_pooled else -(-len(points) // workers)
        for row in range(0, len(points), size):
            if row not in recalled:
                yield Job(request, points[row : row + size], row)

    def _run(self, jobs: Iterator[Job], single: bool) -> Iterator[tuple[Job, Answer | Failed]]:
        if self._is_pooled:
            # Workers start with the first real job, so that pure replay needs none.
            if (first := next(jobs, None)) is not None:
                work = functools.partial(_work, self._calls)
                self._pool = self._pool or Pool(work, self._settings.workers)
                yield from self._pool.run(itertools.chain([first], jobs), self._settings.timeout)
            return
        for job in jobs:
            outcome: Answer | Failed
            try:
                if self._adapter is None:
                    outcome = self._calls(job.request, job.points)
                else:
                    outcome = Answer(self._adapted(job.points, single))
            except (Exception, SystemExit) as error:
                outcome = Failed(error)
            yield job, outcome

    def _adapted(self, points: Matrix, single: bool) -> Matrix:
        assert self._adapter is not None
        values = [self._adapter.value(points[0])] if single else self._adapter.values(points)
        return np.array(values, dtype=np.float64)[:, None]

    def _check_layout(self, layout: Layout) -> None:
        self.layout = self.layout or layout
        for kind, before, now in zip(Layout._fields, self.layout, layout, strict=True):
            if before != now:
                raise ReturnError(f"The number of {kind} changed from {before} to {now}.")


def _work(calls: Calls, job: Job) -> Answer:
    return calls(job.request, job.points)

"""Getting a batch of points evaluated, here or on workers."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from thalweg.arrays import Matrix
from thalweg.errors import ReturnError
from thalweg.evaluation.settings import Settings
from thalweg.parallel.pool import Failed, Pool, count_workers
from thalweg.problems.adapter import Adapter
from thalweg.problems.calls import Job, Request
from thalweg.problems.evaluations import VALUE_ALONE, Evaluations, Part
from thalweg.problems.problem import Problem

Reply: TypeAlias = tuple[Evaluations, BaseException | None]
"""What a job gave before it ended, with NaN for any point that raised, and what that raised."""

Listener: TypeAlias = Callable[[Request, Matrix, Evaluations | BaseException], None]
"""Hears of points as they finish: of their evaluations, or of the error that was skipped."""


class Cut(Exception):
    """A batch ended early, at the deadline or by an `error` at the point `culprit`.

    `rows` are the points that were finished all the same, and `evaluations` what they gave.
    """

    def __init__(
        self,
        evaluations: Evaluations,
        rows: list[int],
        error: BaseException | None,
        culprit: int | None,
    ) -> None:
        self.evaluations, self.rows, self.error, self.culprit = evaluations, rows, error, culprit


class Evaluator:
    """The only caller of a problem's functions during a run.

    A batch is split into jobs: as few as the workers allow, or one for each point where a point
    must be recorded, skipped or timed by itself. No job starts after the `deadline`.
    """

    def __init__(
        self,
        problem: Problem,
        adapter: Adapter | None,
        settings: Settings,
        listener: Listener | None = None,
    ) -> None:
        self.layout = None if problem.constraints or problem.residuals else VALUE_ALONE
        """Known once an evaluation has succeeded."""
        self.last_failure: BaseException | None = None
        self.deadline = math.inf
        self._calls, self._adapter, self._settings = problem.calls, adapter, settings
        self._listener = listener
        self._pool: Pool[Job, Evaluations] | None = None
        # An adapter's evaluations take microseconds, which is less than sending them would.
        self._is_pooled = adapter is None and (settings.workers != 1 or bool(settings.timeout))
        self._is_one_call = problem.vectorized or adapter is not None
        # A vectorised call fails as a whole, so where the run would go on, each point has its own.
        is_guarded = settings.on_error == "skip" or bool(settings.timeout)
        is_watched = self._is_pooled or bool(listener or settings.seconds)
        self._is_by_point = adapter is None and (
            is_guarded or (is_watched and not problem.vectorized)
        )
        self._is_one_job = not (is_guarded or is_watched)

    def close(self) -> None:
        """End the workers."""
        if self._pool is not None:
            self._pool.close()

    def evaluate(
        self, request: Request, points: Matrix, single: bool, known: Mapping[int, Part] | None
    ) -> Evaluations:
        """Evaluate the points whose rows are not `known`, or raise `Cut`.

        `single` marks a point that is asked for alone, which an adapter gives in full precision.
        """
        if self._is_one_job and not known:
            evaluations, error = self._call(request, points, single)
            if error is None:
                return evaluations
            raise self._cut(request, {0: evaluations}, [(Job(request, points), evaluations, error)])
        done: dict[int, Part] = dict(known or {})
        errors: list[tuple[Job, Evaluations, BaseException]] = []
        # After an error, what is in flight still finishes and is kept.
        jobs = itertools.takewhile(
            lambda _: not errors and time.perf_counter() <= self.deadline,
            self._split(request, points, frozenset(done)),
        )
        try:
            for job, (evaluations, error) in self._run(jobs, single):
                done[job.row] = evaluations
                if error is not None and not self._skips(error):
                    errors.append((job, evaluations, error))
                elif self._listener is not None:
                    self._listener(request, job.points, evaluations if error is None else error)
        except BaseException as error:
            errors = [(Job(request, points[:0]), Evaluations.of(np.empty(0)), error)]
        cut = self._cut(request, done, errors)
        if errors or len(cut.rows) < len(points):
            raise cut
        return cut.evaluations

    def join(self, request: Request, parts: Sequence[Part]) -> Evaluations:
        """Join answers. The first that has any constraints or residuals settles their number."""
        if request != "value":
            return Evaluations.join(parts)
        evaluations = Evaluations.join(parts, self.layout)
        if self.layout is None and any(evaluations.layout):
            self.layout = evaluations.layout
        return evaluations

    def _skips(self, error: BaseException) -> bool:
        self.last_failure = error
        is_failure = isinstance(error, Exception | SystemExit) and not isinstance(
            error, ReturnError
        )
        return is_failure and self._settings.on_error == "skip"

    def _split(self, request: Request, points: Matrix, known: frozenset[int]) -> Iterator[Job]:
        workers = count_workers(self._settings.workers) if self._is_pooled else 1
        size = 1 if self._is_by_point or known else -(-len(points) // workers)
        for row in range(0, len(points), size):
            if row not in known:
                yield Job(request, points[row : row + size], row)

    def _run(self, jobs: Iterator[Job], single: bool) -> Iterator[tuple[Job, Reply]]:
        if not self._is_pooled:
            yield from ((job, self._call(job.request, job.points, single)) for job in jobs)
        # Workers start with the first real job, so that pure replay needs none.
        elif (first := next(jobs, None)) is not None:
            self._pool = self._pool or Pool(self._calls, self._settings.workers)
            for job, found in self._pool.run(
                itertools.chain([first], jobs), self._settings.timeout
            ):
                if isinstance(found, Failed):
                    yield job, (self.join(job.request, [math.nan] * len(job.points)), found.error)
                else:
                    yield job, (self.join(job.request, [found]), None)

    def _call(self, request: Request, points: Matrix, single: bool) -> Reply:
        """Do one job in this process."""
        parts: list[Evaluations] = []
        try:
            if (adapter := self._adapter) is None:
                self._calls.answer(request, points, parts)
                is_usual = parts[0].layout == self.layout
                return parts[0] if is_usual else self.join(request, parts), None
            values = [adapter.value(points[0])] if single else adapter.values(points)
            return Evaluations.of(np.array(values, dtype=np.float64)), None
        except BaseException as error:
            done = sum(map(len, parts))
            failed = len(points) - done if self._is_one_call else min(len(points) - done, 1)
            if isinstance(error, ReturnError):  # What came before may be just as wrong.
                parts, failed = [], failed + done
            lost = [math.nan] * failed * (not isinstance(error, KeyboardInterrupt))
            return self.join(request, [*parts, *lost]), error

    def _cut(
        self,
        request: Request,
        done: Mapping[int, Part],
        errors: list[tuple[Job, Evaluations, BaseException]],
    ) -> Cut:
        """Gather the jobs by their first rows, and blame the earliest error."""
        starts = sorted(done)
        rows = [at + row for at in starts for row in range(np.size(getattr(done[at], "values", 1)))]
        evaluations = self.join(request, [done[at] for at in starts])
        if not errors:
            return Cut(evaluations, rows, None, None)
        job, given, error = min(errors, key=lambda failure: failure[0].row)
        if not len(job.points) or (self._is_one_call and len(job.points) > 1):
            return Cut(evaluations, rows, error, None)
        counted = not isinstance(error, KeyboardInterrupt)
        return Cut(
            evaluations, rows, error, job.row + min(len(given) - counted, len(job.points) - 1)
        )

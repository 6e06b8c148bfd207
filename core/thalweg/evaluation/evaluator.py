"""Getting a batch of points evaluated, here or on workers."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from thalweg.arrays import Matrix
from thalweg.errors import ReturnError
from thalweg.evaluation.early_stopping import EarlyStopping
from thalweg.evaluation.settings import Settings
from thalweg.parallel.pool import Failed, Workers, count_workers, open_pool
from thalweg.problems.adapter import Adapter
from thalweg.problems.calls import Job, Request, timed
from thalweg.problems.evaluations import VALUE_ALONE, Evaluations, Part
from thalweg.problems.problem import Problem

Reply: TypeAlias = tuple[Evaluations, BaseException | None]
"""What a job gave before it ended, with NaN for any point that raised, and what that raised."""

Listener: TypeAlias = Callable[[Request, Matrix, Evaluations | BaseException], None]
"""Hears of points as they finish: of their evaluations, or of the error that was skipped."""


# Calls that take less are timed by the batch, since a job for each would cost as much again.
_QUICK_SECONDS = 1e-3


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
        self.layout = None if adapter is None else VALUE_ALONE
        """Known once an evaluation has succeeded."""
        self.last_failure: BaseException | None = None
        self.deadline = math.inf
        self._calls, self._adapter, self._settings = problem.calls, adapter, settings
        self._listener = listener
        # A gradient that came with an early step would not be that of the estimated value.
        is_wanted = settings.early_stop and problem.gradient is not True
        self.early = EarlyStopping(problem.sign, is_wanted)
        self._workers: Workers[Job, Evaluations] | None = None
        self.pace = math.inf
        """The seconds for each point of the latest job in this process."""
        self._began, self._busy = 0.0, 0.0
        # An adapter's evaluations take microseconds, which is less than sending them would.
        self.is_pooled = adapter is None and (settings.workers != 1 or bool(settings.timeout))
        self._is_one_call = problem.vectorized or adapter is not None
        # A vectorised call fails as a whole, so where the run would go on, each point has its own.
        is_guarded = settings.on_error == "skip" or bool(settings.timeout)
        self._is_by_point = adapter is None and (is_guarded or not problem.vectorized)
        self._is_plain = not (is_guarded or self.is_pooled or listener or settings.seconds)

    @property
    def workers(self) -> Workers[Job, Evaluations]:
        """They start when they are first needed, so that a pure replay needs none."""
        if self._workers is None:
            given, timeout = self._settings.workers, self._settings.timeout
            self._workers = (
                given
                if isinstance(given, Workers)
                else open_pool(self._calls, given, timeout=timeout)
            )
        return self._workers

    @property
    def idleness(self) -> tuple[float, float]:
        """The share of the time that the workers were idle, and the time since the first result."""
        seconds = time.perf_counter() - self._began if self._began else 0.0
        return 1 - self._busy / (seconds * count_workers(self._settings.workers) or 1), seconds

    def close(self) -> None:
        """End the workers."""
        if self._workers is not None:
            self._workers.close()

    def collect(self) -> tuple[dict[int, Evaluations], tuple[int, BaseException] | None]:
        """Return what the workers finish next by row, and any error that must end the run."""
        results, fatal = {}, None
        for job, outcome in self.workers.collect():
            results[job.row], error = self._reply(job, outcome)
            if not self._keep(job, results[job.row], error) and error is not None:
                fatal = fatal or (job.row, error)
        return results, fatal

    def evaluate(
        self, request: Request, points: Matrix, single: bool, known: Mapping[int, Part] | None
    ) -> Evaluations:
        """Evaluate the points whose rows are not `known`, or raise `Cut`.

        `single` marks a point that is asked for alone, which an adapter gives in full precision.
        """
        if self._is_plain and (self._is_one_call or self.pace < _QUICK_SECONDS):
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
                if not self._keep(job, evaluations, error) and error is not None:
                    errors.append((job, evaluations, error))
        except BaseException as error:
            errors = [(Job(request, points[:0]), Evaluations.of(np.empty(0)), error)]
        cut = self._cut(request, done, errors)
        if errors or len(cut.rows) < len(points):
            raise cut
        return cut.evaluations

    def join(self, request: Request, parts: Sequence[Part]) -> Evaluations:
        """Join answers. The first with a value settles the number of constraints and residuals."""
        if request != "value":
            return Evaluations.join(parts)
        evaluations = Evaluations.join(parts, self.layout)
        if self.layout is None and (any(evaluations.layout) or not evaluations.failed.all()):
            self.layout = evaluations.layout
        return evaluations

    def _keep(self, job: Job, evaluations: Evaluations, error: BaseException | None) -> bool:
        """Pass a finished job to the listener, unless its error must end the run."""
        if error is not None:
            self.last_failure = error
            is_fatal = isinstance(error, ReturnError | KeyboardInterrupt)
            if is_fatal or self._settings.on_error == "raise":
                return False
        if self._listener is not None:
            self._listener(job.request, job.points, evaluations if error is None else error)
        return True

    def _split(self, request: Request, points: Matrix, known: frozenset[int]) -> Iterator[Job]:
        workers = count_workers(self._settings.workers) if self.is_pooled else 1
        size = 1 if self._is_by_point or known else -(-len(points) // workers)
        for row in range(0, len(points), size):
            if row not in known:
                yield Job(request, points[row : row + size], row, self.early.leader)

    def _run(self, jobs: Iterator[Job], single: bool) -> Iterator[tuple[Job, Reply]]:
        if not self.is_pooled:
            for job in jobs:
                evaluations, error = self._call(job.request, job.points, single)
                if self.pace >= _QUICK_SECONDS or self._listener is not None:
                    timed(evaluations, self.pace * len(job.points))
                yield job, (evaluations, error)
        elif (first := next(jobs, None)) is not None:
            for job, outcome in self.workers.run(itertools.chain([first], jobs)):
                yield job, self._reply(job, outcome)

    def _reply(self, job: Job, outcome: Evaluations | Failed) -> Reply:
        if isinstance(outcome, Failed):
            return self.join(job.request, [math.nan] * len(job.points)), outcome.error
        if self._began:
            self._busy += sum(each.seconds for each in outcome.details or ())
        self._began = self._began or time.perf_counter()
        return self.join(job.request, [outcome]), None

    def _call(self, request: Request, points: Matrix, single: bool) -> Reply:
        """Do one job in this process."""
        parts: list[Evaluations] = []
        began = time.perf_counter()
        try:
            if (adapter := self._adapter) is None:
                self._calls.answer(request, points, parts, self.early.leader)
                is_usual = len(parts) == 1 and parts[0].layout == self.layout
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
        finally:
            self.pace = (time.perf_counter() - began) / len(points)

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

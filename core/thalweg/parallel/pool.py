"""Run one function on many jobs: in processes that can be killed, or on a user's executor."""

import contextlib
import functools
import hashlib
import itertools
import math
import os
import pickle
import platform
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from typing import Any, Generic, NamedTuple, Self, TypeVar

from thalweg.errors import EvaluationError, InputError, describe_error
from thalweg.parallel.worker import Worker

Job = TypeVar("Job")
Value = TypeVar("Value")

_UNKNOWN_EXECUTOR_JOBS = 256


class Failed(NamedTuple):
    """The outcome of a job that raised, timed out or killed its process."""

    error: BaseException


class Overdue(EvaluationError):
    """A job was ended from outside, because it took too long."""


def pickled(work: object) -> bytes:
    """Return anything as bytes for another process, lambdas and closures included."""
    from thalweg.parallel.pickling import dumps

    try:
        return dumps(work)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The work cannot be sent to another process: {describe_error(error)}. "
            "Open files and connections inside the function, or use threads as workers."
        ) from error


def count_workers(workers: int | futures.Executor) -> int:
    """Return how many jobs run at once; for an executor that does not say, the local cores."""
    if isinstance(workers, int):
        return workers
    return getattr(workers, "_max_workers", None) or os.cpu_count() or 1


class Pool(Generic[Job, Value]):
    """Workers that all hold `function`.

    Given a number, each worker is a loky executor of one process. Killing a hung one then harms
    no other job, where a shared executor would break as a whole. `threads` is the BLAS threads of
    each; by default they share the cores. In another process, each job draws its own random
    numbers: see `streams`.
    """

    def __init__(
        self,
        function: Callable[[Job], Value],
        workers: int | futures.Executor,
        threads: int | None = None,
    ) -> None:
        self._function = _Guarded(function)
        self._executor = None if isinstance(workers, int) else workers
        self._workers: list[Worker] = []
        self._job_numbers = itertools.count()
        if isinstance(workers, int):
            import loky

            self._threads = threads or max(1, loky.cpu_count() // workers)
            self._pickled = pickled(self._function)
            self._workers = [Worker(self._pickled, self._threads) for _ in range(workers)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the local workers, and whatever they started."""
        while self._workers:
            self._workers.pop().kill()

    def run(
        self,
        jobs: Iterable[Job],
        timeout: float | None = None,
        alarm: Callable[[int], str | None] = lambda process: None,
    ) -> Iterator[tuple[Job, Value | Failed]]:
        """Yield each job with its outcome as it finishes.

        The next job is drawn only when a worker is free and every outcome so far has been taken.
        `timeout` applies to local workers, and leaves out the time that one takes to start.
        `alarm` is asked about a busy one, by its process id, and may give a reason to end it.
        """
        if self._executor is not None:
            return self._run_on(self._executor, iter(jobs))
        return self._run_locally(iter(jobs), math.inf if timeout is None else timeout, alarm)

    def _run_on(
        self, executor: futures.Executor, jobs: Iterator[Job]
    ) -> Iterator[tuple[Job, Value | Failed]]:
        window = getattr(executor, "_max_workers", _UNKNOWN_EXECUTOR_JOBS)
        running: dict[futures.Future[Any], Job] = {}
        try:
            while True:
                for _, job in zip(range(window - len(running)), jobs, strict=False):
                    running[executor.submit(self._function, job, next(self._job_numbers))] = job
                if not running:
                    return
                for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                    if isinstance(error := future.exception(), futures.BrokenExecutor):
                        raise error
                    yield running.pop(future), future.result() if error is None else Failed(error)
        finally:
            for future in running:
                future.cancel()

    def _run_locally(
        self, jobs: Iterator[Job], timeout: float, alarm: Callable[[int], str | None]
    ) -> Iterator[tuple[Job, Value | Failed]]:
        running: dict[Worker, Job] = {}
        drained = False
        while True:
            for worker in self._workers:
                if not drained and worker not in running and worker.is_ready():
                    try:
                        running[worker] = next(jobs)
                    except StopIteration:
                        drained = True
                    else:
                        worker.start(timeout, running[worker], next(self._job_numbers))
            if drained and not running:
                return
            watched = running if drained else self._workers
            patience = min((worker.deadline for worker in running), default=math.inf)
            # Waking each second also lets Ctrl-C through where a wait cannot be interrupted.
            patience = min(max(patience - time.monotonic(), 0), 1)
            futures.wait([worker.future for worker in watched], patience, futures.FIRST_COMPLETED)
            for worker in list(running):
                if worker.future.done():
                    yield running.pop(worker), self._collect(worker)
                elif time.monotonic() > worker.deadline:
                    cause = f"It took over {timeout:g} s, and was ended."
                    yield running.pop(worker), self._replace(worker, Overdue(cause))
                elif reason := alarm(worker.process):
                    yield running.pop(worker), self._replace(worker, Overdue(reason))

    def _collect(self, worker: Worker) -> Any:
        if isinstance(error := worker.future.exception(), futures.BrokenExecutor):
            cause = "It killed its process (a crash, an exit, or too much memory)."
            return self._replace(worker, EvaluationError(cause))
        if worker.is_leaking():
            self._renew(worker)
        return worker.future.result() if error is None else Failed(error)

    def _replace(self, worker: Worker, error: EvaluationError) -> Failed:
        self._renew(worker)
        return Failed(error)

    def _renew(self, worker: Worker) -> None:
        worker.kill()
        self._workers[self._workers.index(worker)] = Worker(self._pickled, self._threads)


class _Guarded:
    """A function whose exceptions come back as outcomes, and which any pickler can send."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __call__(self, job: object, number: int) -> Any:
        try:
            return self._function(job)
        except (Exception, SystemExit) as error:
            return Failed(error)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Copy, (self._pickled, _this_process())

    @functools.cached_property
    def _pickled(self) -> bytes:
        return pickled(self._function)


class _Copy:
    """What a `_Guarded` is on arrival. It seeds the generators for each job."""

    def __init__(self, work: bytes, sender: tuple[str, int]) -> None:
        from thalweg.parallel.streams import MODULES, find_streams

        self._work, self._sender = work, sender
        with MODULES.watching(b""):
            self._function = pickle.loads(work)
        self._streams = find_streams([self._function])

    def __call__(self, job: object, number: int) -> Any:
        from thalweg.parallel.streams import MODULES

        # With the job in the key, a resumed run does not meet the noise of its start again.
        key = hashlib.sha256(pickle.dumps((number, job))).digest()
        # An executor may copy the function and yet run it here, among the user's own generators.
        is_home = self._sender == _this_process()
        try:
            with contextlib.nullcontext() if is_home else MODULES.seeded(key):
                for stream in self._streams:
                    if stream not in MODULES:
                        stream.seed(key)
                return self._function(job)
        except (Exception, SystemExit) as error:
            return Failed(_portable(error))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Copy, (self._work, self._sender)


def _this_process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def _portable(error: BaseException) -> BaseException:
    """Return the exception with its traceback as a note, or its text if it cannot be pickled."""
    import cloudpickle

    trace = "".join(traceback.format_tb(error.__traceback__))
    try:
        cloudpickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = EvaluationError(describe_error(error))
    error.add_note(f"In a worker:\n{trace}".rstrip())
    return error

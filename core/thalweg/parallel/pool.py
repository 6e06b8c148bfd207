"""Run one function on many jobs: in processes that can be killed, or on a user's executor."""

import abc
import collections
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


class Workers(abc.ABC, Generic[Job, Value]):
    """Whatever takes jobs and gives their outcomes as they finish. Its length counts them."""

    capacity: int
    wanted: int | None = None
    """How many jobs it asks for at once, where that changes from moment to moment."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def submit(self, job: Job) -> None:
        """Start a job as soon as a worker is free."""

    @abc.abstractmethod
    def collect(self) -> list[tuple[Job, Value | Failed]]:
        """Wait for something to happen, and return the jobs that have finished."""

    @abc.abstractmethod
    def close(self) -> None:
        """End the workers, and whatever they started."""

    @property
    def is_full(self) -> bool:
        return len(self) >= self.capacity

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Value | Failed]]:
        """Yield each job with its outcome as it finishes.

        The next job is drawn only when a worker is free and every outcome so far has been taken.
        """
        jobs = iter(jobs)
        while True:
            for job in itertools.islice(jobs, self.capacity - len(self)):
                self.submit(job)
            if not len(self):
                return
            yield from self.collect()


def count_workers(workers: int | futures.Executor | Workers[Any, Any]) -> int:
    """Return how many jobs run at once; for an executor that does not say, the local cores."""
    if isinstance(workers, int | Workers):
        return workers if isinstance(workers, int) else 1
    if (client := getattr(workers, "_client", None)) is not None:  # Dask's
        return sum(client.nthreads().values()) or 1
    return getattr(workers, "_max_workers", None) or os.cpu_count() or 1


def open_pool(
    function: Callable[[Job], Value],
    workers: int | futures.Executor,
    *,
    threads: int | None = None,
    timeout: float | None = None,
    alarm: Callable[[int], str | None] = lambda process: None,
) -> Workers[Job, Value]:
    """Return workers that all hold `function`.

    In another process, each job draws its own random numbers: see `streams`.

    The keywords are for local workers. `threads` is the BLAS threads of each; by default they share
    the cores. `timeout` leaves out the time that one takes to start. `alarm` is asked about a busy
    one, by its process id, and may give a reason to end it.
    """
    if isinstance(workers, int):
        return _Processes(_Guarded(function), workers, threads, timeout or math.inf, alarm)
    return _OnExecutor(_Guarded(function), workers)


class _OnExecutor(Workers[Job, Value]):
    def __init__(self, function: "_Guarded", executor: futures.Executor) -> None:
        self._function, self._executor, self._numbers = function, executor, itertools.count()
        self.capacity = getattr(executor, "_max_workers", _UNKNOWN_EXECUTOR_JOBS)
        self._running: dict[futures.Future[Any], Job] = {}

    def __len__(self) -> int:
        return len(self._running)

    def submit(self, job: Job) -> None:
        self._running[self._executor.submit(self._function, job, next(self._numbers))] = job

    def collect(self) -> list[tuple[Job, Value | Failed]]:
        done = futures.wait(self._running, return_when=futures.FIRST_COMPLETED).done
        sound = [f for f in done if not isinstance(f.exception(), futures.BrokenExecutor)]
        # A broken executor raises here, once what it finished has been taken.
        return [(self._running.pop(future), _outcome(future)) for future in sound] or [
            future.result() for future in done
        ]

    def close(self) -> None:
        while self._running:
            self._running.popitem()[0].cancel()


class _Processes(Workers[Job, Value]):
    """Each worker is a loky executor of one process, so killing a hung one harms no other job."""

    def __init__(
        self,
        function: "_Guarded",
        count: int,
        threads: int | None,
        timeout: float,
        alarm: Callable[[int], str | None],
    ) -> None:
        import loky

        self.capacity, self._timeout, self._alarm = count, timeout, alarm
        threads = threads or max(1, loky.cpu_count() // count)
        self._new_worker = functools.partial(Worker, pickled(function), threads)
        self._workers = [self._new_worker() for _ in range(count)]
        self._waiting: collections.deque[Job] = collections.deque()
        self._running: dict[Worker, Job] = {}
        self._numbers = itertools.count()

    def __len__(self) -> int:
        return len(self._waiting) + len(self._running)

    def submit(self, job: Job) -> None:
        self._waiting.append(job)
        self._dispatch()

    def collect(self) -> list[tuple[Job, Value | Failed]]:
        finished: list[tuple[Job, Value | Failed]] = []
        while len(self) and not finished:
            self._dispatch()
            watched = self._workers if self._waiting else self._running
            patience = min((worker.deadline for worker in self._running), default=math.inf)
            # Waking each second also lets Ctrl-C through where a wait cannot be interrupted.
            patience = min(max(patience - time.monotonic(), 0), 1)
            futures.wait([worker.future for worker in watched], patience, futures.FIRST_COMPLETED)
            for worker in list(self._running):
                if worker.future.done():
                    finished.append((self._running.pop(worker), self._take(worker)))
                elif reason := self._overdue(worker):
                    self._renew(worker)
                    finished.append((self._running.pop(worker), Failed(Overdue(reason))))
        return finished

    def close(self) -> None:
        while self._workers:
            self._workers.pop().kill()

    def _dispatch(self) -> None:
        for worker in self._workers:
            if self._waiting and worker not in self._running and worker.is_ready():
                self._running[worker] = job = self._waiting.popleft()
                worker.start(self._timeout, job, next(self._numbers))

    def _overdue(self, worker: Worker) -> str | None:
        if time.monotonic() > worker.deadline:
            return f"It took over {self._timeout:g} s, and was ended."
        return self._alarm(worker.process)

    def _take(self, worker: Worker) -> Any:
        is_dead = isinstance(worker.future.exception(), futures.BrokenExecutor)
        if is_dead or worker.is_leaking():
            self._renew(worker)
        cause = "It killed its process (a crash, an exit, or too much memory)."
        return Failed(EvaluationError(cause)) if is_dead else _outcome(worker.future)

    def _renew(self, worker: Worker) -> None:
        worker.kill()
        self._workers[self._workers.index(worker)] = self._new_worker()


def _outcome(future: futures.Future[Any]) -> Any:
    return future.result() if (error := future.exception()) is None else Failed(error)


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

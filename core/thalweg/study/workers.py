"""Where a study's runs are carried out: here, in local processes, or on a cluster."""

import contextlib
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Self, TypeAlias

import attrs

from thalweg.errors import InputError
from thalweg.evaluation.recheck import global_generators_kept
from thalweg.evaluation.settings import Settings
from thalweg.parallel.pool import Failed, Pool
from thalweg.study.evidence import Stale
from thalweg.study.hosts import BorrowedThread, Hung, MainThread, WorkerProcess
from thalweg.study.trial import Job, Row, Trial, Trials
from thalweg.study.watchdog import Limits

Outcome: TypeAlias = Row | Hung | Failed | Stale | None
Dispatch: TypeAlias = Callable[[Iterable[Job]], Iterator[tuple[Job, Outcome]]]


def usable_cores() -> int:
    """Count the cores that this process may use, within any limit of its container."""
    import loky

    return int(loky.cpu_count())


@attrs.frozen
class Workers:
    """A number of processes or an executor; or a Dask scheduler; with neither, this process."""

    local: int | Executor | None = None
    scheduler: Any = None

    @classmethod
    def choose(cls, workers: Any, scheduler: Any, *, isolate: bool) -> Self:
        """Read the user's choice. With `isolate`, even one worker is a process of its own."""
        if scheduler is not None:
            return cls(scheduler=scheduler)
        local = Settings(workers=-1 if workers is None else workers).workers
        return cls(None if workers == 1 and not isolate else local)

    def __str__(self) -> str:
        if self.scheduler is not None:
            return "on the cluster"
        if isinstance(self.local, int):
            return f"on {self.local} worker{'s' * (self.local > 1)}"
        return "in this process" if self.local is None else "on the executor"

    @contextlib.contextmanager
    def hire(self, trials: dict[str, Trial], limits: Limits, jobs: int) -> Iterator[Dispatch]:
        """Start the workers, and yield the function that gives them jobs."""
        with contextlib.ExitStack() as stack:
            # Each run seeds the global generators, which may be this process's.
            stack.enter_context(global_generators_kept())
            executor = self.local
            if self.scheduler is not None:
                executor = stack.enter_context(_cluster(self.scheduler, trials))
            if isinstance(executor, int):
                alarms = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="thalweg-")))
                process = WorkerProcess(limits, alarms)
                pool = Pool(Trials(trials, process), min(executor, jobs), threads=1)
                stack.enter_context(pool)
                # The watchdog words a timeout; this later one ends a process that is frozen.
                timeout = limits.timeout and limits.timeout + 5
                yield lambda jobs: pool.run(jobs, timeout, process.alarm)
            elif executor is not None:
                yield Pool(Trials(trials, BorrowedThread(limits)), executor).run
            else:
                stack.enter_context(one_blas_thread())
                work = Trials(trials, BorrowedThread(limits))
                if threading.current_thread() is threading.main_thread():
                    work = Trials(
                        trials, stack.enter_context(contextlib.closing(MainThread(limits)))
                    )
                yield lambda jobs: ((job, work(job)) for job in jobs)


def one_blas_thread() -> Any:
    """Limit BLAS as in a worker, since the order of a threaded sum changes its last digits."""
    import scipy.linalg  # noqa: F401  Only libraries that are loaded can be limited.
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


def _cluster(scheduler: Any, trials: dict[str, Trial]) -> Any:
    try:
        from thalweg.study.cluster import connect
    except ModuleNotFoundError as error:
        raise InputError(
            f'A scheduler needs Dask ({error}). Install it with pip install "thalweg[dask]".'
        ) from None
    return connect(scheduler, trials)

"""Where a study's runs are carried out: here, in local processes, or on a cluster."""

import contextlib
import functools
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from thalweg.errors import InputError
from thalweg.evaluation.recheck import global_generators_kept
from thalweg.evaluation.settings import Settings
from thalweg.parallel.pool import Failed, open_pool
from thalweg.study.execution import hangs
from thalweg.study.execution.evidence import Stale
from thalweg.study.execution.jobs import Job, JobHandler, one_blas_thread
from thalweg.study.plan.planning import Plan
from thalweg.study.store import Row

Outcome: TypeAlias = Row | hangs.Hung | Failed | Stale | None
Dispatch: TypeAlias = Callable[[Iterable[Job]], Iterator[tuple[Job, Outcome]]]

# In seconds. The watchdog words a timeout; the pool's later one ends a process that is frozen.
_TIMEOUT_GRACE = 5


class Workers:
    """The user's choice: a number of processes, an executor or a Dask scheduler.

    One worker is this process, unless `isolate` asks for a process of its own.
    """

    def __init__(self, workers: Any, scheduler: Any, *, isolate: bool) -> None:
        self._scheduler, self._is_here = scheduler, workers == 1 and not isolate
        self._local: Any = Settings(workers=-1 if workers is None else workers).workers

    def __str__(self) -> str:
        if self._scheduler is not None:
            return "on the cluster"
        if not isinstance(count := self._local, int):
            return "on the executor"
        return "in this process" if self._is_here else f"on {count} worker{'s' * (count > 1)}"

    @contextlib.contextmanager
    def start(self, plan: Plan) -> Iterator[Dispatch]:
        """Start the workers, and yield the function that gives them jobs."""
        settings = plan.outline.settings
        handler = functools.partial(JobHandler, plan.trials, settings, plan.is_stored)
        # Each run seeds the global generators, which may be this process's.
        with global_generators_kept(), contextlib.ExitStack() as stack:
            enter, local = stack.enter_context, self._local
            if self._scheduler is not None:
                local = enter(_cluster(self._scheduler, plan))
            if not isinstance(local, int):
                yield enter(open_pool(handler(hangs.on_spare_thread), local)).run
            elif self._is_here:
                enter(one_blas_thread())
                work = handler(hangs.on_spare_thread)
                if threading.current_thread() is threading.main_thread():
                    work = handler(enter(contextlib.closing(hangs.MainThread(settings))))
                yield lambda jobs: ((job, work(job)) for job in jobs)
            else:
                alarms = Path(enter(tempfile.TemporaryDirectory(prefix="thalweg-")))
                work = handler(functools.partial(hangs.in_worker, alarms))
                timeout = settings.timeout and settings.timeout + _TIMEOUT_GRACE
                alarm = functools.partial(hangs.read_alarm, alarms)
                count = min(local, plan.outline.total_runs)
                yield enter(open_pool(work, count, threads=1, timeout=timeout, alarm=alarm)).run


def _cluster(scheduler: Any, plan: Plan) -> Any:
    """Return a context that holds an executor for the scheduler. Dask is an extra."""
    try:
        from thalweg.study.execution.cluster import connect
    except ModuleNotFoundError as error:
        raise InputError(
            f'A scheduler needs Dask ({error}). Install it with pip install "thalweg[dask]".'
        ) from None
    return connect(scheduler, plan.trials)

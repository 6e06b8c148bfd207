"""A Dask cluster as an executor, whose workers get the study once and need no shared disk."""

import contextlib
import logging
import operator
import pickle
import sys
from collections.abc import Callable, Iterator
from concurrent import futures
from pathlib import Path
from typing import Any

import cloudpickle
import dask
import distributed

from thalweg.errors import InputError, ThalwegError, describe_error
from thalweg.parallel.pool import pickled
from thalweg.study.execution.jobs import one_blas_thread
from thalweg.study.plan.identity import package_checksums
from thalweg.study.plan.trial import Trial

_CHATTY_LOGGERS = ("distributed", "distributed.client")
_CONNECT_SECONDS = 10  # A wrong address should fail sooner than Dask's own 30 s.
_WORKER_SECONDS = 120  # Time for a batch queue or a cloud to start the first worker.
# Jobs are sent ahead, so that no worker waits for the network and some can still join.
_JOBS_PER_THREAD, _FEWEST_JOBS = 3, 16


@contextlib.contextmanager
def connect(scheduler: Any, trials: dict[str, Trial]) -> Iterator[futures.Executor]:
    """Yield an executor for a scheduler's address or a `Client`, once its workers are checked."""
    with contextlib.ExitStack() as stack:
        # The data goes in the graph on purpose: the scheduler can then restore it to any worker.
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
        )
        client: Any = scheduler
        if not isinstance(client, distributed.Client):
            # Our own client's troubles are worded below; Dask would add pages of traceback.
            for logger in map(logging.getLogger, _CHATTY_LOGGERS):
                stack.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)
            client = stack.enter_context(_client(str(scheduler)))
        _send_neighbours_by_value()
        _check_workers(client, trials)
        try:
            yield _Cluster(client)
        except (futures.CancelledError, distributed.client.ClosedClientError, OSError) as error:
            raise ThalwegError(
                f"The Dask scheduler was lost ({describe_error(error)}). With --out, the finished "
                "runs are stored, and the same command resumes."
            ) from error


class _Cluster(futures.Executor):
    """Sends the function as one task's result, on which each job depends."""

    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._sent: dict[object, Any] = {}
        self._max_workers = max(_FEWEST_JOBS, _JOBS_PER_THREAD * sum(client.nthreads().values()))

    def submit(self, fn: Callable[..., Any], /, *args: Any, **_: Any) -> futures.Future[Any]:
        if fn not in self._sent:
            # As bytes, so that the scheduler itself needs neither Thalweg nor the plugins.
            self._sent[fn] = self._client.submit(pickle.loads, pickled(fn), pure=False)
        future: futures.Future[Any] = self._executor.submit(operator.call, self._sent[fn], *args)
        return future


def _client(address: str) -> Any:
    """Connect to a scheduler, without becoming the default client of the process."""
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {error}. "
            'Give the address that "dask scheduler" prints.'
        ) from None


def _send_neighbours_by_value() -> None:
    """Let the modules beside a user's FILE.py travel as it does, since workers cannot see them."""
    files = {
        m: Path(f)
        for m in [*sys.modules.values()]
        if (f := getattr(m, "__dict__", {}).get("__file__"))
    }
    by_value = cloudpickle.list_registry_pickle_by_value()
    folders = {file.parent for module, file in files.items() if module.__name__ in by_value}
    for module, file in files.items():
        if file.parent in folders and file.suffix == ".py" and module.__name__ == file.stem:
            cloudpickle.register_pickle_by_value(module)


def _check_workers(client: Any, trials: dict[str, Trial]) -> None:
    """Refuse workers that cannot load the study, or would compute it with other source code."""
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise ThalwegError(
            f"No worker joined the Dask scheduler in {_WORKER_SECONDS} s. "
            'Start some with "dask worker ADDRESS".'
        ) from None
    answers = client.run(_prepare, pickled(trials), on_error="return")
    checksums = _checksums(trials)
    for worker, answer in answers.items():
        if isinstance(answer, BaseException):
            raise InputError(
                f"The Dask worker {worker} cannot load the study ({describe_error(answer)}). "
                "Install Thalweg and the same plugins on every worker."
            )
        if differing := [name for name in answer if answer[name] != checksums.get(name)]:
            raise InputError(
                f"The Dask worker {worker} has other source code for {', '.join(differing)}. "
                "Install the same versions on every worker."
            )


def _prepare(trials: bytes) -> dict[str, str]:
    """On a worker: load the study, and return its packages' checksums there."""
    one_blas_thread()
    return _checksums(pickle.loads(trials))


def _checksums(trials: dict[str, Trial]) -> dict[str, str]:
    """Return the checksum of each package that the trials come from."""
    subjects = {id(s): s for trial in trials.values() for s in (trial.problem, trial.algorithm)}
    return {name: code for s in subjects.values() for name, code in package_checksums(s).items()}

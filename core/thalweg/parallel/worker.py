"""One worker process, which holds a function and can be killed with all that it has started."""

import contextlib
import math
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from typing import Any

from thalweg.errors import InputError, describe_error
from thalweg.processes import kill_tree

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)

# loky would swap a process that grows for an empty one, unseen. The pool replaces it instead.
_NO_RECYCLING = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(sys.maxsize)}
# Growth that is worth the second or so that a new process takes to start.
_LEAK_BYTES = 500_000_000
_ORPHAN_CHECK_SECONDS = 0.2  # How long a worker may outlive a parent that was killed.

_installed: Callable[..., Any]


class Worker:
    """One process. Its `future` is its start-up at first, and then its latest job.

    `work` is the pickled function, and `threads` the most that BLAS may use.
    """

    def __init__(self, work: bytes, threads: int) -> None:
        import loky

        environment = dict.fromkeys(_THREAD_VARIABLES, str(threads)) | _NO_RECYCLING
        self._executor = loky.ProcessPoolExecutor(1, env=environment)
        with _holding_ctrl_c():
            self._started = self._executor.submit(_install, work, os.getpid())
        self.future: futures.Future[Any] = self._started
        self.deadline = math.inf
        self._settled_bytes = 0

    @property
    def process(self) -> int:
        return int(self._started.result())

    def is_ready(self) -> bool:
        if self._started.done() and (error := self._started.exception()):
            raise InputError(f"A worker could not start: {describe_error(error)}") from error
        return bool(self._started.done())

    def is_leaking(self) -> bool:
        """After a job, say whether memory has outgrown what the first one needed to load."""
        import psutil

        try:
            size = int(psutil.Process(self.process).memory_info().rss)
        except psutil.NoSuchProcess:
            return False
        self._settled_bytes = self._settled_bytes or size
        return size - self._settled_bytes > max(_LEAK_BYTES, self._settled_bytes)

    def start(self, timeout: float, *arguments: object) -> None:
        self.deadline = time.monotonic() + timeout
        try:
            self.future = self._executor.submit(_call_installed, *arguments)
        except futures.BrokenExecutor as error:
            self.future = futures.Future()
            self.future.set_exception(error)

    def kill(self) -> None:
        if self._started.done() and not self._started.cancelled() and not self._started.exception():
            kill_tree(self.process)
        self._executor.shutdown(kill_workers=True)


@contextlib.contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """Start processes with Ctrl-C held back, or it would end their imports with a traceback."""
    if not hasattr(os, "setsid"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Its first start would let the signal through again.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _install(work: bytes, parent: int) -> int:
    global _installed
    if hasattr(os, "setsid"):
        # Its own group: Ctrl-C reaches the parent alone, and one signal ends all that it starts.
        os.setsid()
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Drops one that was held back.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        signal.signal(signal.SIGINT, handler)
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    _installed = pickle.loads(work)
    return os.getpid()


def _call_installed(*arguments: object) -> Any:
    try:
        return _installed(*arguments)
    finally:
        sys.stdout.flush()  # Workers are killed at the end, which would lose what they printed.


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_ORPHAN_CHECK_SECONDS)
    kill_tree(os.getpid())

"""The places where a run is carried out. Each has its own way to end one that hangs."""

import contextlib
import ctypes
import faulthandler
import functools
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent import futures
from pathlib import Path
from typing import Protocol, TypeVar

import attrs

from thalweg.study.watchdog import Limits, Watchdog, judge_frozen

T = TypeVar("T")

if sys.platform == "win32":
    _SPARE_SIGNAL = signal.SIGBREAK
else:
    _SPARE_SIGNAL = signal.SIGURG


class Hung(BaseException):
    """Ends a run that made no progress, or outlasted its timeout."""


class Host(Protocol):
    """Carries out runs under a watchdog."""

    limits: Limits

    def run(self, work: Callable[[], T], watchdog: Watchdog) -> T:
        """Return what `work` does, or raise `Hung`."""


@attrs.define
class WorkerProcess:
    """A process of the study's own. It leaves word in `alarms`, on which its parent kills it."""

    limits: Limits
    alarms: Path

    def run(self, work: Callable[[], T], watchdog: Watchdog) -> T:
        return self._sentry.run(work, watchdog)

    def alarm(self, process: int) -> str | None:
        """In the parent: say why a worker must be killed, if it has left word."""
        with contextlib.suppress(OSError):
            if (path := self.alarms / str(process)).stat().st_size:
                word = path.read_text("utf-8", "replace")
                return word[:-1] if word.endswith("\0") else judge_frozen(word)
        return None

    @functools.cached_property
    def _sentry(self) -> "_Sentry":
        os.dup2(2, 1)  # What plugins print is a note: stdout is for tables and JSON alone.
        file = (self.alarms / str(os.getpid())).open("ab", buffering=0)

        def rearm(allowance: float) -> None:
            # Native code that keeps the GIL silences the sentry, but not faulthandler's timer.
            faulthandler.dump_traceback_later(min(allowance + 1, 1e6), file=file)
            file.truncate(0)

        def await_death(reason: str) -> None:
            faulthandler.cancel_dump_traceback_later()
            try:
                file.write(f"{reason}\0".encode())
            except OSError:
                os._exit(1)  # The disk is full; the run must end even without its reason.
            threading.Event().wait()

        rearm(self.limits.patience)
        return _Sentry(self.limits, await_death, rearm)


class MainThread:
    """The user's own thread. A signal ends its run, and also wakes it from a sleep."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._reason, self._is_running = "", False
        self._users_handler = signal.signal(_SPARE_SIGNAL, self._end_run)
        self._sentry = _Sentry(limits, self._interrupt)

    def run(self, work: Callable[[], T], watchdog: Watchdog) -> T:
        self._reason, self._is_running = "", True
        try:
            return self._sentry.run(work, watchdog)
        finally:
            self._is_running = False

    def close(self) -> None:
        self._sentry.close()
        signal.signal(_SPARE_SIGNAL, self._users_handler or signal.SIG_DFL)

    def _interrupt(self, reason: str) -> None:
        self._reason = reason
        if sys.platform == "win32":
            signal.raise_signal(_SPARE_SIGNAL)
        else:
            signal.pthread_kill(self._sentry.watched, _SPARE_SIGNAL)

    def _end_run(self, *_: object) -> None:
        if self._reason and self._is_running:
            raise Hung(self._reason)


@attrs.define
class BorrowedThread:
    """A thread of an executor, which no signal reaches. The run gets one to leave behind."""

    limits: Limits

    def run(self, work: Callable[[], T], watchdog: Watchdog) -> T:
        outcome: futures.Future[T] = futures.Future()

        def carry_out() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        thread = threading.Thread(target=carry_out, daemon=True)
        thread.start()
        assert thread.ident is not None
        while not futures.wait([outcome], self.limits.tick).done:
            if reason := watchdog.look(thread.ident):
                raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
                raise_in_thread(ctypes.c_ulong(thread.ident), ctypes.py_object(Hung))
                raise Hung(reason)
        return outcome.result()


class _Sentry:
    """One thread that looks at each run of its creator's: a thread a run costs a millisecond."""

    def __init__(
        self,
        limits: Limits,
        on_hang: Callable[[str], None],
        on_tick: Callable[[float], None] = lambda allowance: None,
    ) -> None:
        self.watched = threading.get_ident()
        self._limits, self._on_hang, self._on_tick = limits, on_hang, on_tick
        self._watchdog: Watchdog | None = None
        # Held during a look, so that the verdict on one run never falls on the next.
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._patrol, daemon=True)
        self._thread.start()

    def run(self, work: Callable[[], T], watchdog: Watchdog) -> T:
        self._watchdog = watchdog
        try:
            return work()
        finally:
            with self._lock:
                self._watchdog = None

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _patrol(self) -> None:
        while not self._closed.wait(self._limits.tick):
            with self._lock:
                watchdog = self._watchdog
                if watchdog and (reason := watchdog.look(self.watched)):
                    self._on_hang(reason)
                self._on_tick(watchdog.allowance if watchdog else self._limits.patience)

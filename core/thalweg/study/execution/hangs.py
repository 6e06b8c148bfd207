"""Tell an algorithm that hangs from a run that is only slow, and end it.

Time inside the problem's own code never counts against an algorithm. Time in the algorithm counts
until it next spends budget, and the allowance grows with the longest step that the run has made.

No one way ends a run everywhere, so each place has its own `Watched`.
"""

import contextlib
import ctypes
import faulthandler
import functools
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent import futures
from pathlib import Path
from typing import Any, TypeAlias

from thalweg import evaluation
from thalweg.evaluation.ledger import Ledger
from thalweg.search import derivatives
from thalweg.study.outline import Settings

HUNG = "The algorithm hung"
_ADVICE = "If it is only slow, raise --patience."
# Every call of a problem's code passes through one of these.
_PROBLEM_CALLERS = (evaluation.__name__, derivatives.__name__)
# Without this, each run of an algorithm that always hangs would cost the whole patience.
_PATIENCE_AT_A_KNOWN_PLACE = 2.0
_SLOWEST_STEP_FACTOR = 10  # Short of a hang, a run's step is seldom this much slower than before.
_LONGEST_TICK = 0.25  # Seconds between two looks at a run: seldom enough to cost nothing.
_LONGEST_TIMER = 1e6  # In seconds; faulthandler refuses a time that the system cannot hold.
_SPARE_SIGNAL = signal.Signals["SIGBREAK" if sys.platform == "win32" else "SIGURG"]

Watched: TypeAlias = Callable[[Callable[[], Any], "Watchdog"], Any]
"""Return what some work does, or raise `Hung` once the watchdog gives a reason to."""


class Hung(BaseException):
    """Ends a run that made no progress, or outlasted its timeout."""


class Watchdog:
    """Judges one run by looks from another thread. `earlier_hang` is how its pair last hung."""

    def __init__(self, settings: Settings, ledger: Ledger, earlier_hang: str = "") -> None:
        self.settings, self._ledger, self._earlier_hang = settings, ledger, earlier_hang
        self._spent, self._looked = ledger.spent, time.monotonic()
        self._in_algorithm = self._in_problem = 0.0  # The seconds of this step so far.
        self.tick, self.allowance = _tick(settings), settings.patience

    def look(self, thread: int) -> str | None:
        """Look at the run, which is on `thread`, and say why if it must be ended."""
        passed, self._looked = time.monotonic() - self._looked, time.monotonic()
        ledger, step, (is_in_problem, place) = self._ledger, 0.0, _locate(thread)
        if ledger.spent != self._spent:
            step = self._in_algorithm + self._in_problem + passed - self.tick
            self._spent, self._in_algorithm, self._in_problem = ledger.spent, 0, 0
        elif is_in_problem and ledger.stop is None:
            step = self._in_problem = self._in_problem + passed
        else:
            self._in_algorithm += min(passed, 2 * self.tick)  # Not the time spent suspended.
        self.allowance = max(self.allowance, _SLOWEST_STEP_FACTOR * step)
        if (timeout := self.settings.timeout) and ledger.seconds > timeout:
            return f"The run took over {timeout:g} s, and was ended."
        if self._in_algorithm > self.allowance:
            return f"{HUNG} at {place}, evaluating nothing for {self.allowance:.3g} s. {_ADVICE}"
        if self._in_algorithm > _PATIENCE_AT_A_KNOWN_PLACE and f" {place}," in self._earlier_hang:
            return f"{HUNG} at {place}, as in an earlier run. {_ADVICE}"
        return None


def on_spare_thread(work: Callable[[], Any], watchdog: Watchdog) -> Any:
    """For a thread that no signal reaches, such as an executor's: leave a hung run behind."""
    outcome: futures.Future[Any] = futures.Future()

    def carry_out() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    # A daemon, unlike an executor's thread, does not keep the process from exiting.
    (thread := threading.Thread(target=carry_out, daemon=True)).start()
    assert thread.ident is not None
    while not futures.wait([outcome], watchdog.tick).done:
        if reason := watchdog.look(thread.ident):
            raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
            raise_in_thread(ctypes.c_ulong(thread.ident), ctypes.py_object(Hung))
            raise Hung(reason)
    return outcome.result()


class _Patrol:
    """Watches every run on its creator's thread. A thread for each would cost a millisecond."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._watched = settings, threading.get_ident()
        self._watchdog: Watchdog | None = None
        # Held during a look, so that the verdict on one run never falls on the next.
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._patrol, daemon=True)
        self._thread.start()

    def __call__(self, work: Callable[[], Any], watchdog: Watchdog) -> Any:
        self._watchdog = watchdog
        try:
            return work()
        finally:
            with self._lock:
                self._watchdog = None

    def _patrol(self) -> None:
        while not self._closed.wait(_tick(self._settings)):
            with self._lock:
                self._after_look(self._watchdog.look(self._watched) if self._watchdog else None)

    def _after_look(self, reason: str | None) -> None:
        """Act on a look: `reason` says why the run must end, or is None."""
        raise NotImplementedError


class MainThread(_Patrol):
    """For the user's own thread: end a hung run by a signal, which also wakes it from a sleep."""

    def __init__(self, settings: Settings) -> None:
        self._verdict: tuple[Watchdog | None, str | None] = None, None
        self._users_handler = signal.signal(_SPARE_SIGNAL, self._end_run)
        super().__init__(settings)

    def close(self) -> None:
        """End the thread, and give the signal back to the user's handler."""
        self._closed.set()
        self._thread.join()
        signal.signal(_SPARE_SIGNAL, self._users_handler or signal.SIG_DFL)

    def _after_look(self, reason: str | None) -> None:
        self._verdict = self._watchdog, reason
        if reason and sys.platform == "win32":
            signal.raise_signal(_SPARE_SIGNAL)
        elif reason:
            signal.pthread_kill(self._watched, _SPARE_SIGNAL)

    def _end_run(self, *_: object) -> None:
        judged, reason = self._verdict
        if reason and judged is self._watchdog:
            raise Hung(reason)


@functools.cache
class _WorkerProcess(_Patrol):
    """Made once in each worker, by its first run."""

    def __init__(self, settings: Settings, alarms: Path) -> None:
        os.dup2(2, 1)  # What plugins print is a note: stdout is for tables and JSON alone.
        self._file = (alarms / str(os.getpid())).open("ab", buffering=0)
        super().__init__(settings)
        self._after_look(None)

    def _after_look(self, reason: str | None) -> None:
        # Native code that keeps the GIL stops every look, but not faulthandler's timer.
        allowance = self._watchdog.allowance if self._watchdog else self._settings.patience
        faulthandler.dump_traceback_later(min(allowance + 1, _LONGEST_TIMER), file=self._file)
        self._file.truncate(0)
        if reason:
            faulthandler.cancel_dump_traceback_later()
            try:
                self._file.write(f"{reason}\0".encode())
            except OSError:
                os._exit(1)  # The disk is full; the run must end even without its reason.
            threading.Event().wait()


def in_worker(alarms: Path, work: Callable[[], Any], watchdog: Watchdog) -> Any:
    """For a process of the study's own: leave word in `alarms`, on which its parent kills it."""
    return _WorkerProcess(watchdog.settings, alarms)(work, watchdog)


def read_alarm(alarms: Path, process: int) -> str | None:
    """In the parent: say why a worker must be killed, if it has left a reason or frozen stacks."""
    with contextlib.suppress(OSError):
        word = (alarms / str(process)).read_text("utf-8", "replace")
        if word.endswith("\0"):
            return word[:-1]
        # The innermost call is dumped first, so a stack that reaches `in_worker` is whole.
        callers = (name.replace(".", os.sep) for name in _PROBLEM_CALLERS)
        if f" in {in_worker.__name__}" in word and not any(caller in word for caller in callers):
            return f"{HUNG} in native code. {_ADVICE}"
    return None


def _tick(settings: Settings) -> float:
    """Return the seconds between two looks: several fit in even a short patience."""
    return min(_LONGEST_TICK, settings.patience / 4)


def _locate(thread: int) -> tuple[bool, str]:
    """Say whether a thread is in the problem's code, and at which line outside the core."""
    innermost = sys._current_frames().get(thread)
    is_in_problem, places = False, []
    for frame, line in traceback.walk_stack(innermost) if innermost else ():
        module = str(frame.f_globals.get("__name__"))
        is_in_problem |= module.startswith(_PROBLEM_CALLERS)
        if not module.startswith("thalweg."):
            # A function that was sent by value has lost its file name, but its module has not.
            file = frame.f_globals.get("__file__") or frame.f_code.co_filename
            places.append(f"{Path(file).name}:{line}")
    return is_in_problem, places[0] if places else "an unknown line"

"""Keep a library's printing, warnings and draws from `np.random` out of the user's process.

All three are global, so they are swapped only while a library's own code runs. The objective, and
a run that is paused, find the process as the user left it.
"""

import sys
import threading
import warnings
from typing import Any

import numpy as np

_GLOBAL: Any = np.random  # NumPy's type stubs lack the functions that swap its generator.

_inside: dict[int, str] = {}
"""The threads that are running a library now, each with the library's package."""


class Quarantine:
    """Drops what a library prints and warns of between `enter` and `leave`."""

    def __init__(self, package: str) -> None:
        self._package = package

    def __enter__(self) -> None:
        self.enter()

    def __exit__(self, *_: object) -> None:
        self.leave()

    # Plain assignments: the standard context managers would cost more than a cheap objective, and
    # would restore the wrong streams when threads leave in another order than they entered.
    def enter(self) -> None:
        with _DOOR:
            if not _inside:
                _OUTSIDE.hide()
            _inside[threading.get_ident()] = self._package

    def leave(self) -> None:
        """Put everything back, unless that is done already."""
        with _DOOR:
            if _inside.pop(threading.get_ident(), None) and not _inside:
                _OUTSIDE.restore()


class SeededQuarantine(Quarantine):
    """Also gives the library a stream of its own behind `np.random`, for one thread at a time."""

    _TURN = threading.RLock()

    def __init__(self, package: str, seed: int) -> None:
        super().__init__(package)
        self._own = np.random.MT19937(seed)
        self._users: tuple[Any, Any] | None = None

    def enter(self) -> None:
        self._TURN.acquire()
        self._users = _GLOBAL.get_bit_generator(), _GLOBAL.get_state(legacy=False)
        _GLOBAL.set_bit_generator(self._own)
        super().enter()

    def leave(self) -> None:
        super().leave()
        if self._users is not None:
            (generator, state), self._users = self._users, None
            _GLOBAL.set_bit_generator(generator)
            # Normal draws come in pairs, and a swap forgets the one that was kept for later.
            if state["has_gauss"]:
                _GLOBAL.set_state(state)
            self._TURN.release()


class _Muted:
    """A stream that is deaf to libraries and their threads, and passes on what others write."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        thread = threading.current_thread()
        if thread.ident in _inside or type(thread).__module__.startswith((*_inside.values(),)):
            return len(text)
        return int(self.stream.write(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


class _Outside:
    """The user's streams and warning filters."""

    def __init__(self) -> None:
        self._stdout = self._stderr = _Muted(None)
        self._filters = warnings.filters

    def hide(self) -> None:
        if sys.stdout is not self._stdout.stream or sys.stderr is not self._stderr.stream:
            self._stdout, self._stderr = _Muted(sys.stdout), _Muted(sys.stderr)
        sys.stdout, sys.stderr = self._stdout, self._stderr
        self._filters, warnings.filters = warnings.filters, [("ignore", None, Warning, None, 0)]

    def restore(self) -> None:
        sys.stdout, sys.stderr = self._stdout.stream, self._stderr.stream
        warnings.filters = self._filters


_DOOR = threading.RLock()  # Garbage collection may close a search while this is held.
_OUTSIDE = _Outside()

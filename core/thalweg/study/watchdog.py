"""Tell an algorithm that hangs from a run that is only slow.

Time inside the problem's own code never counts against an algorithm. Time in the algorithm counts
until it next spends budget, and the allowance grows with the longest step that the run has made.
"""

import sys
import time
import traceback
from pathlib import Path
from typing import NamedTuple

from thalweg.evaluation import evaluator
from thalweg.evaluation.ledger import Ledger
from thalweg.search import derivatives, driver

HUNG = "The algorithm hung"
_ADVICE = "If it is only slow, raise --patience."
_DRIVER = Path(driver.__file__)
_CORE = _DRIVER.parents[1]
_PROBLEM_CALLERS = (Path(evaluator.__file__), Path(derivatives.__file__))
# Without this, each run of an algorithm that always hangs would cost the whole patience.
_PATIENCE_AT_A_KNOWN_PLACE = 2.0
_SLOWEST_STEP_FACTOR = 10


class Limits(NamedTuple):
    """The seconds that an algorithm may go without evaluating, and that a whole run may take."""

    patience: float
    timeout: float | None

    @property
    def tick(self) -> float:
        """The seconds between two looks at a run."""
        return min(0.25, self.patience / 4)


class Watchdog:
    """Judges one run by looks from another thread. `earlier_hang` is how its pair last hung."""

    def __init__(self, ledger: Ledger, limits: Limits, earlier_hang: str) -> None:
        self._ledger, self._limits, self._earlier_hang = ledger, limits, earlier_hang
        self._spent, self._looked = ledger.spent, time.monotonic()
        self._idle = self._busy = self._slowest_step = 0.0

    @property
    def allowance(self) -> float:
        """The seconds that the algorithm may now go without evaluating."""
        slowest = max(self._slowest_step, self._busy)
        return max(self._limits.patience, _SLOWEST_STEP_FACTOR * slowest)

    def look(self, thread: int) -> str | None:
        """Look at the run, which is on `thread`, and say why if it must be ended."""
        ledger, tick, timeout = self._ledger, self._limits.tick, self._limits.timeout
        passed, self._looked = time.monotonic() - self._looked, time.monotonic()
        is_in_problem, place = _locate(thread)
        if ledger.spent != self._spent:
            self._slowest_step = max(self._slowest_step, self._idle + self._busy + passed - tick)
            self._spent, self._idle, self._busy = ledger.spent, 0, 0
        elif is_in_problem and ledger.stop is None:
            self._busy += passed
        else:
            self._idle += min(passed, 2 * tick)  # Not the time that the process was suspended.
        if timeout and ledger.seconds > timeout:
            return f"The run took over {timeout:g} s, and was ended."
        if self._idle > self.allowance:
            return f"{HUNG} at {place}, evaluating nothing for {self.allowance:.3g} s. {_ADVICE}"
        if self._idle > _PATIENCE_AT_A_KNOWN_PLACE and f" at {place}," in self._earlier_hang:
            return f"{HUNG} at {place}, as in an earlier run. {_ADVICE}"
        return None


def judge_frozen(stacks: str) -> str | None:
    """Say why to end a process whose threads cannot run, if its stacks blame an algorithm."""

    def passes_through(file: Path) -> bool:
        # By its last parts, since faulthandler escapes what is not ASCII in the rest.
        return str(file.relative_to(_CORE.parent)) in stacks

    # The innermost call is dumped first, so the driver's line shows that the stack is whole.
    if passes_through(_DRIVER) and not any(map(passes_through, _PROBLEM_CALLERS)):
        return f"{HUNG} in native code. {_ADVICE}"
    return None


def _locate(thread: int) -> tuple[bool, str]:
    """Say whether a thread is in the problem's code, and at which line outside the core."""
    frame = sys._current_frames().get(thread)
    # A function that was sent by value has lost its file name, but its module has not.
    stack = [
        (Path(f.f_globals.get("__file__") or f.f_code.co_filename), line)
        for f, line in (traceback.walk_stack(frame) if frame else ())
    ]
    places = (f"{file.name}:{line}" for file, line in stack if _CORE not in file.parents)
    return any(file in _PROBLEM_CALLERS for file, _ in stack), next(places, "an unknown line")

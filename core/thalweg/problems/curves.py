"""Objectives that yield a value after each step, and the rule that says when one has fallen behind.

A trial is compared with the leader, the best that has finished, at the same step. Ranking by the
values alone, as successive halving does, favours settings that learn fast and level off early. So
the gap is projected to the end, and only a trial that would still be behind there is stopped.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from thalweg.errors import ReturnError

# These were chosen on the tuning tasks of tests/benchmarks/yahpo.py.
_GRACE = 0.05  # The share of a whole trial that is always run. First epochs say next to nothing.
_MARGIN = 0.1  # Of the leader's own change from a step to its end, a gap that may be closed.
_EXPECTED_CLOSING = 0.5  # Of the closing that is allowed for, what is counted on in an estimate.

_LATEST = 2 / 3  # Past this share of a whole trial, a stop saves too little for its risk.
_JITTERS = 5  # times the noise in the curves. At 1, nine in ten equally good trials were stopped.
_RUNGS = 4  # for each doubling of the steps


def rung(step: int) -> int | None:
    """Return the index of a step among 1 to 8, 10, 12, 14, 16, 20, 24 and so on, if it is one."""
    doublings = max(step.bit_length() - _RUNGS.bit_length(), 0)
    whole, rest = divmod(step, 2**doublings)
    return None if rest else _RUNGS * doublings + whole - 1


class Curve(NamedTuple):
    """How many steps a trial took, and its value at each rung, so that a long one stays small."""

    steps: int
    values: tuple[float, ...]
    is_stopped: bool = False

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Self | None:
        """Read a journal's line."""
        if "steps" not in record:
            return None
        values = np.array(record["curve"], dtype=float).tolist()
        return cls(record["steps"], tuple(values), record["stopped"])

    def record(self) -> dict[str, Any]:
        """Return the fields of a journal's line."""
        return {"steps": self.steps, "curve": self.values, "stopped": self.is_stopped}


@attrs.frozen(slots=False)
class Leader:
    """What a trial must keep up with. It is fixed for a batch, and travels with its points.

    Attributes:
        curve: That of the best finished trial.
        final: Its last value. All values are in the user's sign.
        sign: The factor that makes lower better.
        whole: The steps of the longest finished trial.
    """

    curve: Curve
    final: float
    sign: int
    whole: int

    def is_ahead_of(self, curve: Curve) -> bool:
        """Whether a trial that has just reached a rung should be stopped."""
        if not max(2, _GRACE * self.whole) <= curve.steps <= _LATEST * self.whole:
            return False
        if not math.isfinite(own := self.at(curve.steps)):
            return False
        if not math.isfinite(curve.values[-1]):
            return True
        gap, closing = self._gap(curve)
        return gap - closing > _MARGIN * abs(own - self.final) + _JITTERS * self._jitter

    def estimate(self, curve: Curve) -> float:
        """Return by how much a stopped trial would have ended worse."""
        gap, closing = self._gap(curve)
        return gap - _EXPECTED_CLOSING * closing

    def at(self, step: int) -> float:
        """Return its value at a rung; after its own end, the last."""
        return self.final if step > self.curve.steps else self.curve.values[rung(step) or 0]

    def _gap(self, curve: Curve) -> tuple[float, float]:
        """Return how far a trial is behind, and how much of that it may still make up.

        That is as much for each further doubling of the steps as it made up in the latest.
        """
        step, half = curve.steps, (curve.steps + 1) // 2
        gap, before = (self.sign * (curve.values[rung(k) or 0] - self.at(k)) for k in (step, half))
        closing = (before - gap) * math.log(self.whole / step) / math.log(step / half)
        return gap, closing if closing > 0 else 0.0

    @functools.cached_property
    def _jitter(self) -> float:
        """The noise in its values: the mean of the changes that a later one undid."""
        values = np.array([*self.curve.values, self.final])
        changes = np.diff(values[np.isfinite(values)][len(values) // 3 :])
        return float(np.abs(changes).sum() - abs(changes.sum())) / max(len(changes), 1)


def follow(
    outputs: Iterator[Any], read: Callable[[Any], float], leader: Leader | None
) -> tuple[Any, Curve]:
    """Take a trial's outputs until they end or fall behind; return the last, and the curve."""
    values: list[float] = []
    steps, output = 0, None
    with contextlib.ExitStack() as stack:
        if isinstance(outputs, Generator):
            stack.callback(outputs.close)
        for steps, output in enumerate(outputs, 1):
            if rung(steps) is not None:
                # As a journal has it, so that a replay is exact.
                values.append(value if math.isfinite(value := read(output)) else math.nan)
                stopped = Curve(steps, tuple(values), is_stopped=True)
                if leader is not None and leader.is_ahead_of(stopped):
                    return output, stopped
    if not steps:
        raise ReturnError("The objective is a generator, but it yielded no value.")
    return output, Curve(steps, tuple(values))

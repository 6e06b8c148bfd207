"""A run's side of early stopping: who leads, what a stopped trial costs, and what it is worth."""

import collections
import contextlib
import math
from collections.abc import Iterator

import numpy as np

from thalweg.arrays import Vector
from thalweg.problems.curves import Curve, Leader
from thalweg.problems.evaluations import Evaluations

_KEPT = 100  # The latest finished trials, among which a stopped one is placed.
_STRICTLY = 1e-6  # Of its gap, how much worse a stopped trial is than one that was ahead of it.


class EarlyStopping:
    """Learns from the curves of a run. Its `leader` goes out with each job; None stops nothing."""

    def __init__(self, sign: int, is_wanted: bool) -> None:
        self._sign, self.is_wanted = sign, is_wanted
        self.whole = 0
        """The steps of the longest finished trial; 0 while the objective has shown none."""
        self.leader: Leader | None = None
        self._best: Leader | None = None
        self._finished: collections.deque[Leader] = collections.deque(maxlen=_KEPT)

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        """Run every trial whole inside the block, where an estimate would not do."""
        is_wanted, self.is_wanted, self.leader = self.is_wanted, False, None
        try:
            yield
        finally:
            self.is_wanted, self.leader = is_wanted, self._best if is_wanted else None

    def settle(self, evaluations: Evaluations) -> Vector:
        """Return what each trial of a batch costs, and give the stopped ones their estimates."""
        values, curves = evaluations.values, evaluations.curves
        for value, curve in zip(values.tolist(), curves, strict=True):
            if curve and not curve.is_stopped and math.isfinite(value):
                self.whole = max(self.whole, curve.steps)
                self._finished.append(self._as_leader(curve, value))
        costs = np.ones(len(values))
        for row, curve in enumerate(curves):
            if curve and curve.is_stopped:
                costs[row] = curve.steps / max(self.whole, curve.steps)
                values[row] = self._estimate(curve) if math.isfinite(values[row]) else math.inf
        return costs

    def lead(self, best: Evaluations | None) -> None:
        """Take the best feasible evaluation, if there is one. An infeasible one sets no pace."""
        self._best = None
        if best is not None and (curve := best.curves[0]):
            self._best = self._as_leader(curve, best.values.item())
        self.leader = self._best if self.is_wanted else None

    def _as_leader(self, curve: Curve, value: float) -> Leader:
        return Leader(curve, self._sign * value, self._sign, self.whole)

    def _estimate(self, curve: Curve) -> float:
        """Return a value worse than the best, and than each finished trial that was ahead."""
        if (best := self._best) is None:
            return math.inf
        sign, gap = self._sign, best.estimate(curve)
        gap = gap if 0 < gap < math.inf else 0.0  # The leader may have changed since the stop.
        ahead = [f for f in self._finished if sign * f.at(curve.steps) < sign * curve.values[-1]]
        worst = max(sign * each.final for each in [best, *ahead])
        return max(math.nextafter(worst + _STRICTLY * gap, math.inf), sign * best.final + gap)

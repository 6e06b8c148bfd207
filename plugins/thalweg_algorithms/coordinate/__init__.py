"""A global line search along each coordinate in turn."""

import math

import attrs
import numpy as np

import thalweg
from thalweg_algorithms._shared.mirror import FAR
from thalweg_algorithms._shared.rounding import resolution
from thalweg_algorithms.coordinate.line import Line

LONGEST_LINE = 250
"""Sweeps after which the lines start afresh: they are slow by then, and stale unless separable."""


@attrs.frozen
class CoordinateSearch:
    """Brent-STEP: search the whole range of each variable, one evaluation at a time, in turn.

    Baudiš and Pošík (2015). A line refines the dip that promises a new best, by a parabola; if
    none does, it halves the gap in which a new best would need the least curvature. When one line
    improves the point, the others keep what they have learnt, which is exact for a sum of terms in
    one variable each. On such a sum it finds the global minimum among any number of local ones.
    """

    patience: int = thalweg.option(
        100, "Sweeps without progress before starting again from a random point", ge=1
    )

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        start = task.clip(x0)
        while True:
            sweeps = Sweeps(task, start, task.value(start))
            for _ in sweeps:
                yield
                if sweeps.idle >= self.patience:
                    break
            yield
            start = task.sample(1)[0]


class Sweeps:
    """Iterate over it to try one new place on each line. `idle` counts sweeps since progress.

    The lines cross at `centre`. With a batch, several lines may move it at once; its value is
    then unknown, and is found along with the next batch.
    """

    def __init__(self, task: thalweg.Task, x: thalweg.Vector, value: float, batch: int = 1) -> None:
        self.task, self.x, self.value, self.batch = task, x, value, batch
        self.count = self.idle = self.turn = 0
        self.seen: list[float] = []  # The values of this sweep.
        self.rounding = 0.0
        self._start_lines()

    def __iter__(self) -> thalweg.Search:
        first = self.value
        while True:
            before, tried = self.value, 0
            self.count += 1
            if self.count % LONGEST_LINE == 0:
                self._start_lines()
            while self.turn < self.count * len(self.lines):
                tried += self._try_batch()
            self.rounding, self.seen = resolution(np.array([self.value, *self.seen])), []
            if not tried:
                return
            first = first if math.isfinite(first) else self.value
            gain = before - self.value
            # Progress is a gain that is not negligible beside all that was gained before.
            self.idle = 0 if gain > 1e-9 * (first - self.value) else self.idle + 1
            yield

    def _start_lines(self) -> None:
        task = self.task
        self.centre = self.x.copy()
        self.level: float | None = self.value  # The value at the centre.
        lower, upper = np.clip([task.lower, task.upper], -FAR, FAR)
        columns = self.x, lower, upper, task.scale, task.integral
        self.lines = [Line(*row) for row in zip(*(c.tolist() for c in columns), strict=True)]

    def _try_batch(self) -> int:
        """Evaluate a new place on each of the next lines, and move to those that are lower."""
        n, unknown = len(self.lines), self.level is None
        turns = range(self.turn, self.turn + min(n, self.batch - unknown))
        self.turn = turns.stop
        proposals = [
            (turn % n, self.lines[turn % n].propose(turn // n + 1, self.rounding)) for turn in turns
        ]
        trials = [(i, place) for i, place in proposals if place is not None]
        if not (trials or unknown):
            return 0
        points = np.repeat(self.centre[None], len(trials) + unknown, axis=0)
        for row, (i, place) in enumerate(trials):
            points[row, i] = place
        values = self.task.values(points).tolist()
        self.seen += values
        level = values[-1] if self.level is None else self.level
        if (lowest := min(values)) < self.value:
            self.x, self.value = points[values.index(lowest)], lowest
        if level == math.inf > self.value:  # Heights above a failed point mean nothing.
            self._start_lines()
            return len(points)
        moves = 0
        for (i, place), value in zip(trials, values, strict=False):
            self.lines[i].add(place, max(value - level, -1e300) if value < math.inf else value)
            if value < level:
                self.centre[i], moves = place, moves + 1
                self.lines[i].move(place)
        self.level = None if moves > 1 else min(level, lowest)
        return len(points)


@thalweg.hookimpl
def thalweg_algorithm() -> type[CoordinateSearch]:
    """Register `coordinate`."""
    return CoordinateSearch

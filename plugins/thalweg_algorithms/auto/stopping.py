"""When a stage has stopped paying. Each test is called after every iteration of its stage."""

import math
from collections import deque
from statistics import fmean

import numpy as np

from thalweg import Task, Vector
from thalweg_algorithms.auto import probes
from thalweg_algorithms.auto.quasi_newton import QuasiNewton
from thalweg_algorithms.cmaes.evolution import Evolution
from thalweg_algorithms.coordinate import Sweeps

LONGEST_DESCENT = 300
"""In steps. A curved valley can take hundreds; past that CMA-ES is the better bet."""

FORESEEN = 0.6
"""If this share of the steps come out about as long as Newton's, the Hessian is doing its job."""

SHORT_TRAIL, FAST_DECAY = 3e-3, 0.1
"""Moving less than this share of `scale` is creeping, unless the gains shrink by this factor."""

HOPELESS_PACE = 0.02
"""A descent that lately closes less than this share of its gap to the best will not close it."""

SETTLED_GENERATIONS, SETTLED_SHARE = 5, 0.1
"""A run of CMA-ES whose values vary by less than this share of that gap will not close it."""

SAME_MINIMUM = 0.01
"""A distribution within this share of `scale` of a known minimum is only finding that again."""

SWEEP_PATIENCE = 60
"""Sweeps without progress after which no line is likely to hide a better minimum."""

RECHECK, RECHECK_TOLERANCE = 8, 1e-3
"""Sweeps between checks. A coupling that is lost in the values of a wide box shows up later."""

SIGNIFICANT = 1e-9
"""Values that differ by less, relatively, count as those of one minimum."""


def is_negligible(task: Task, change: float, value: float) -> bool:
    """Whether a change in value is below the user's `tolerance`."""
    return task.precision is not None and change < task.precision * max(abs(value), 1)


class Creeping:
    """Says whether another method should take over from quasi-Newton steps."""

    def __init__(self, descent: QuasiNewton) -> None:
        self.descent, self.late_steps = descent, 0
        self.window = 2 * descent.task.dimension + 5
        self.trail: deque[Vector] = deque(maxlen=self.window)

    def __call__(self) -> bool:
        descent, window = self.descent, self.window
        self.trail.append(descent.x)
        self.late_steps += descent.central
        if len(self.trail) <= window / 2 or fmean(descent.foreseen[-window:]) >= FORESEEN:
            return False
        # Central differences finish a smooth descent in a few steps.
        if self.late_steps > window / 2:
            return True
        if len(descent.values) > LONGEST_DESCENT:
            return fmean(descent.foreseen[-LONGEST_DESCENT // 2 :]) < FORESEEN
        if len(descent.values) <= 2 * window:
            return False
        first, middle, last = descent.values[-2 * window - 1 :: window]
        is_short = (np.abs(descent.x - self.trail[0]) < SHORT_TRAIL * descent.scale).all()
        return bool(is_short and middle - last > FAST_DECAY * (first - middle))


def is_hopeless(values: list[float], steps: int, best: float) -> bool:
    """Whether a descent with these values, judged by its last `steps`, will stay above `best`."""
    pace = abs(values[-1 - steps] - values[-1]) if len(values) > steps else math.inf
    return pace < HOPELESS_PACE * (values[-1] - best)


def is_outdone(run: Evolution, best: float, minimum: Vector | None) -> bool:
    """Whether CMA-ES is settling above the best, or on a minimum that is known already."""
    if minimum is not None and run.value >= best:
        distances = np.maximum(np.abs(run.normal.mean - minimum), run.normal.deviations)
        if (distances < SAME_MINIMUM * run.task.scale).all():
            return True
    variation = run.variation(SETTLED_GENERATIONS)
    is_above = variation < SETTLED_SHARE * (run.value - best)
    return is_above or is_negligible(run.task, variation, run.value)


def is_drowned(run: Evolution) -> bool:
    """Whether noise has stopped the typical value from falling."""
    span = run.window // 2
    if len(run.typical) < 3 * span:
        return False
    recent = list(run.typical)[-2 * span :]
    return sum(recent[span:]) >= sum(recent[:span])


class SweptOut:
    """Says whether the coordinate search is idle, or the variables interact after all."""

    def __init__(self, sweeps: Sweeps) -> None:
        self.sweeps, self.x, self.value = sweeps, sweeps.x, sweeps.value

    def __call__(self) -> bool:
        sweeps, known = self.sweeps, [self.value, self.sweeps.value]
        if sweeps.count % RECHECK == 0 and known[0] - known[1] > SIGNIFICANT * abs(known[0]):
            ends = self.x, sweeps.x
            if not probes.adds_up(sweeps.task, *ends, known=known, tolerance=RECHECK_TOLERANCE):
                return True
            self.x, self.value = sweeps.x.copy(), sweeps.value
        return sweeps.idle > SWEEP_PATIENCE

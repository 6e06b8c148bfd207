"""Cheap experiments that tell what kind of landscape the objective is."""

import numpy as np

from thalweg import Matrix, Task, Vector
from thalweg_algorithms._shared.batches import whole_batches
from thalweg_algorithms._shared.rounding import resolution

SEPARABILITY_TESTS, SEPARABILITY_TOLERANCE = 2, 1e-6
"""Pairs of random points that must add up, and to within what share of their spread."""

COARSEST_ROUNDING = 0.01
"""Of the spread. On a few coarse steps anything would seem to add up, which is no evidence."""

RIDGE_POINTS, RIDGES = 16, 2
"""No line through a convex objective crosses a ridge, and a curved valley accounts for one."""


def is_separable(task: Task) -> bool:
    """Whether the objective seems to be a sum of terms in one variable each."""
    tests = range(SEPARABILITY_TESTS if task.dimension > 1 else 0)
    return all(adds_up(task, *task.sample(2), known=[]) for _ in tests)


def adds_up(
    task: Task,
    a: Vector,
    b: Vector,
    *,
    known: list[float],
    tolerance: float = SEPARABILITY_TOLERANCE,
) -> bool:
    """Whether swapping half of the coordinates of two points keeps the sum of their values.

    `known` holds the two values, or nothing.
    """
    swap = task.rng.permutation(task.dimension) % 2 == 0
    points = np.array([a, b, np.where(swap, a, b), np.where(swap, b, a)])
    fa, fb, fc, fd = values = known + task.values(points[len(known) :]).tolist()
    spread = max(values) - min(values)
    rounding = sum(resolution(np.array([value])) for value in values)
    if not known:
        rounding = min(rounding, COARSEST_ROUNDING * spread)
    return bool(abs(fa + fb - fc - fd) < tolerance * spread + rounding)


def is_rugged(task: Task, x: Vector, value: float) -> bool:
    """Whether a line from `x` to a random point crosses several ridges."""
    shares = np.linspace(0, 1, whole_batches(RIDGE_POINTS, task.batch) + 1)[1:, None]
    values = np.append(value, task.values(task.clip(x + shares * (task.sample(1)[0] - x))))
    values = values[np.isfinite(values)]
    ridges = (values[1:-1] > values[:-2]) & (values[1:-1] > values[2:])
    return int(ridges.sum()) >= RIDGES


def widening_sample(task: Task, count: int, tries: int) -> Matrix:
    """Random points in search of one that has a value; where there is no box, ever farther off."""
    points, is_open = task.sample(count), np.isinf(task.lower) | np.isinf(task.upper)
    if is_open.any() and tries % 2 == 0:
        # Logarithms and roots fail unless every variable is on one side.
        shifts = task.scale * task.rng.choice([-1, 1]) * tries ** task.rng.uniform(0, 2)
        points = task.clip(points + is_open * shifts)
    return points

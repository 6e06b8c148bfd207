"""A line search that uses values alone, since a gradient by differences costs D of them."""

import math

import numpy as np

from thalweg import Task, Vector
from thalweg_algorithms._shared.parabola import parabola_minimum

MOST_RETREATS = 12

# With several workers, these multiples of the proposed length are tried at once.
LADDER = np.array([1, 0.4, 2.2, 0.12, 0.7, 5, 0.02, 1.45])


def search_line(
    task: Task, x: Vector, value: float, step: Vector, slope: float, effort: int
) -> tuple[Vector, float, float]:
    """Return the best point found along `step`, its value, and its multiple of `step`.

    `slope` is the derivative along `step`. After the first decrease, up to `effort` more
    evaluations go to finding the lowest point, which is what makes BFGS learn quickly.
    """
    tried = {0.0: value}
    length, best, best_x = 1.0, 0.0, x
    for _ in range(MOST_RETREATS + effort):
        lengths = length * LADDER[: task.batch]
        points = task.clip(x + lengths[:, None] * step)
        if (points[0] == best_x).all():
            break
        for t, point, found in zip(
            lengths.tolist(), points, task.values(points).tolist(), strict=True
        ):
            tried[t] = found
            if found < tried[best]:
                best, best_x = t, point
        length = _propose(tried, best, slope)
        if best:
            effort -= len(lengths)
            if effort < 0 or abs(length - best) < 0.1 * best:
                break
    return best_x, tried[best], best


def steepest_step(task: Task, x: Vector) -> Vector:
    """Return the lowest point found straight downhill from `x`."""
    value, gradient = task.gradient(x)
    steepness = math.hypot(*(slopes := gradient * task.scale))
    if not 0 < steepness < math.inf:
        return x
    length = 0.1 * math.sqrt(task.dimension)
    step = -length * task.scale * (slopes / steepness)
    return search_line(task, x, value, step, -length * steepness, effort=12)[0]


def _propose(tried: dict[float, float], best: float, slope: float) -> float:
    """The next length: the bottom of a parabola through the best and its neighbours."""
    lengths = sorted(tried)
    i = lengths.index(best)
    if i == 0 or len(lengths) == 2:
        t = lengths[1]
        excess = tried[t] - tried[0] - slope * t
        bottom = -slope * t * t / (2 * excess) if excess > 0 else math.inf
        return min(max(bottom, 0.02 * t), (10 if i else 0.5) * t)
    i = min(i, len(lengths) - 2)
    a, b, c = lengths[i - 1 : i + 2]
    bottom, _ = parabola_minimum(a, b, c, tried[a], tried[b], tried[c])
    if best == c:
        return 4 * c if math.isnan(bottom) else min(bottom, 10 * c)
    return (b + c) / 2 if math.isnan(bottom) else bottom

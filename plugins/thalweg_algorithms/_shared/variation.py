"""Deb's operators for real variables, in their bounded forms. Each works on whole populations."""

import numpy as np

from thalweg import Box, Matrix, Task, Vector

_SAME = 1e-14  # Parents closer than this share of the box have nothing to cross.


def finite_box(task: Task, members: Matrix) -> Box:
    """Return the search box, with each open side closed one typical width beyond the members."""
    if np.isfinite(task.upper - task.lower).all():
        return Box(task.lower, task.upper)
    lower = np.where(np.isfinite(task.lower), task.lower, members.min(axis=0) - task.scale)
    return Box(
        lower, np.where(np.isfinite(task.upper), task.upper, members.max(axis=0) + task.scale)
    )


def simulated_binary(
    mothers: Matrix, fathers: Matrix, box: Box, eta: float, rate: float, rng: np.random.Generator
) -> Matrix:
    """Return two children of each pair (Deb and Agrawal, 1995).

    A pair is crossed with probability `rate`, and then each variable with probability 1/2.
    """
    children = np.stack([mothers, fathers])
    is_crossed = (rng.random(mothers.shape) < 0.5) & (rng.random((len(mothers), 1)) < rate)
    rows, columns = np.nonzero(
        is_crossed & (np.abs(mothers - fathers) > _SAME * (box.upper - box.lower))
    )
    parents = children[:, rows, columns]
    low, high = parents.min(axis=0), parents.max(axis=0)
    u, swaps = rng.random((2, len(rows)))
    # The spread's distribution is cut off where a child would leave the box.
    room = np.stack([low - box.lower[columns], box.upper[columns] - high])
    share = u * (2 - (1 + 2 * np.maximum(room, 0) / (high - low)) ** -(eta + 1))
    spread = np.where(share <= 1, share, 1 / (2 - share)) ** (1 / (eta + 1))
    pair = (low + high) / 2 + np.array([[-0.5], [0.5]]) * spread * (high - low)
    children[:, rows, columns] = np.where(swaps < 0.5, pair, pair[::-1])
    return np.vstack(tuple(children))


def mutate(task: Task, points: Matrix, box: Box, eta: float, rate: float) -> Matrix:
    """Change each variable with probability `rate`, by polynomial mutation, in place.

    A category is drawn anew, and a whole number moves by at least one.
    """
    rows, columns = np.nonzero(task.rng.random(points.shape) < rate)
    lower, upper = box.lower[columns], box.upper[columns]
    x, u = np.clip(points[rows, columns], lower, upper), task.rng.random(len(rows))
    steps = polynomial_steps((x - lower) / (upper - lower), u, eta) * (upper - lower)
    if task.integral.any():
        whole = np.copysign(np.maximum(np.abs(steps), 1), u - 0.5)
        steps = np.where(task.integral[columns], whole, steps)
        steps = np.where(task.categorical[columns], lower + u * (upper - lower) - x, steps)
    points[rows, columns] = x + steps
    return task.clip(points)


def polynomial_steps(place: Vector, u: Vector, eta: float) -> Vector:
    """Return steps from places in the unit interval, for uniform numbers `u`."""
    is_down = u < 0.5
    room, tail = np.where(is_down, place, 1 - place), 2 * np.minimum(u, 1 - u)
    length: Vector = 1 - (tail + (1 - tail) * (1 - room) ** (eta + 1)) ** (1 / (eta + 1))
    return np.asarray(np.where(is_down, -length, length))

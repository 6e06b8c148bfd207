"""What the population methods share: a first generation, cheap random numbers, and clipping."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from thalweg import Matrix, Task, Vector

MAX_SIZE = 1_000_000
"""The largest population that the built-in methods accept."""

BLOCK = 2**13
"""How many random numbers are drawn at once: enough to hide the call, few enough to stay cached."""

LEVELS = 2**16
"""How many values a short random number can take."""

# Stands in for an infinite bound, so that a population on an endless slope cannot overflow.
_FARTHEST = 1e290


def first_population(task: Task, x0: Vector, size: int) -> Matrix:
    """Return `x0` and `size - 1` sampled points, or as many as the budget can evaluate."""
    members = task.sample(max(2, min(size, task.remaining + 2)))
    members[0] = x0
    return members


def populations(task: Task, x0: Vector, size: int) -> Iterator[Matrix]:
    """Yield the first population, then a freshly sampled one for each restart."""
    members = first_population(task, x0, size)
    while True:
        yield members
        members = task.sample(len(members))


def random_levels(rng: np.random.Generator, count: int) -> NDArray[np.uint16]:
    """Return uniform integers below `LEVELS`.

    Drawing doubles costs more than all the other arithmetic of a swarm together. A random factor
    does not need 53 bits, so each 64-bit word is cut into four numbers of 16 bits.
    """
    return np.asarray(rng.bit_generator.random_raw(-(-count // 4))).view(np.uint16)[:count]


def uniform_noise(
    rng: np.random.Generator, shape: tuple[int, ...], low: float, high: float
) -> Iterator[Matrix]:
    """Yield arrays of independent uniform numbers without end; each is the caller's to change."""
    arrays = max(1, BLOCK // math.prod(shape))
    while True:
        block = random_levels(rng, arrays * math.prod(shape)).astype(np.float64)
        block *= (high - low) / LEVELS
        if low:
            block += low
        yield from block.reshape(arrays, *shape)


class Bounds:
    """Limits on each coordinate, for a fixed number of points.

    The limits are repeated for every row, which makes clipping three times faster than `np.clip`.
    """

    def __init__(self, lower: Vector, upper: Vector, rows: int) -> None:
        self._lower = np.tile(np.maximum(lower, -_FARTHEST), (rows, 1))
        self._upper = np.tile(np.minimum(upper, _FARTHEST), (rows, 1))

    def clip(self, points: Matrix, out: Matrix | None = None) -> Matrix:
        """Return the nearest points within the limits, as a new array or in `out`."""
        out = np.maximum(points, self._lower, out=out)
        clipped: Matrix = np.minimum(out, self._upper, out=out)
        return clipped

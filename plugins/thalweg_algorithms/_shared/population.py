"""What the population methods share: a first generation, cheap noise, and walls."""

import math
from collections.abc import Iterator

import numpy as np

import thalweg

MAX_SIZE = 1_000_000
"""The largest population that the built-in methods accept."""

BLOCK = 2**13
"""How many random numbers are drawn at once: enough to hide the call, few enough to stay cached."""

# Stands in for an infinite bound, so that a population on an endless slope cannot overflow.
_FARTHEST = 1e290


def first_population(task: thalweg.Task, x0: thalweg.Vector, size: int) -> thalweg.Matrix:
    """Return `x0` and `size - 1` sampled points, or as many as the budget can evaluate."""
    members = task.sample(max(2, min(size, task.remaining + 2)))
    members[0] = x0
    return members


def populations(task: thalweg.Task, x0: thalweg.Vector, size: int) -> Iterator[thalweg.Matrix]:
    """Yield the first population, then a freshly sampled one for each restart."""
    members = first_population(task, x0, size)
    while True:
        yield members
        members = task.sample(len(members))


def uniform_noise(
    rng: np.random.Generator, shape: tuple[int, ...], low: float, high: float
) -> Iterator[thalweg.Matrix]:
    """Yield arrays of independent uniform numbers without end; each is the caller's to overwrite.

    Drawing doubles costs more than all the other arithmetic of a swarm together. A random factor
    does not need 53 bits, so each 64-bit word is cut into four numbers of 16 bits.
    """
    arrays = max(1, BLOCK // math.prod(shape))
    count = arrays * math.prod(shape)
    spacing = (high - low) / 2**16
    while True:
        words = np.asarray(rng.bit_generator.random_raw(-(-count // 4)))
        block = words.view(np.uint16)[:count].astype(np.float64)
        block *= spacing
        if low:
            block += low
        yield from block.reshape(arrays, *shape)


class Walls:
    """Limits on each coordinate, for a fixed number of points.

    The limits are repeated for every row, which makes clipping three times faster than `np.clip`.
    """

    def __init__(self, lower: thalweg.Vector, upper: thalweg.Vector, rows: int) -> None:
        self._lower = np.tile(np.maximum(lower, -_FARTHEST), (rows, 1))
        self._upper = np.tile(np.minimum(upper, _FARTHEST), (rows, 1))

    def confine(self, points: thalweg.Matrix, out: thalweg.Matrix | None = None) -> thalweg.Matrix:
        """Clip `points` in place, or into `out`, and return the result."""
        out = points if out is None else out
        np.maximum(points, self._lower, out=out)
        np.minimum(out, self._upper, out=out)
        return out

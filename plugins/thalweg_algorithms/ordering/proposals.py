"""The ways to change a point: each move on each ordering, and steps in the other variables."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from thalweg import Indices, Matrix, Task, Vector
from thalweg_algorithms._shared.moves import MOVES
from thalweg_algorithms.ordering.screen import Screen

SCREENED = 128
"""The neighbours that are screened for each batch."""

SCREENED_ITEMS = 20_000
"""Fewer are screened where they would hold more items than this, which would take too long."""


class Proposal(Protocol):
    """One way to change some coordinates."""

    coordinates: Indices

    def propose(self, x: Vector, count: int, is_new: Callable[[Vector], bool]) -> list[Vector]:
        """Return up to `count` changed copies of `x`."""

    def hear(self, x: Vector, changed: Matrix, changes: Vector) -> None:
        """Hear by how much the value of each differed from that of `x`."""


def proposals(task: Task) -> list[Proposal]:
    """Return all that apply to a task."""
    found: list[Proposal] = []
    is_other = np.ones(task.dimension, dtype=bool)
    for coordinates in task.permutations:
        is_other[coordinates], screen = False, Screen(len(coordinates))
        found += [Reorder(task, coordinates, move, screen) for move in MOVES]
    for kind, among in ((Step, ~task.integral), (Hop, task.integral)):
        if (among & is_other).any():
            found.append(kind(task, np.flatnonzero(among & is_other)))
    return found


class Reorder:
    """One move on one ordering: the most promising of many random ones."""

    def __init__(
        self,
        task: Task,
        coordinates: Indices,
        move: Callable[[np.random.Generator, int, int], Indices],
        screen: Screen,
    ) -> None:
        self._rng, self.coordinates, self._move, self._screen = task.rng, coordinates, move, screen

    def propose(self, x: Vector, count: int, is_new: Callable[[Vector], bool]) -> list[Vector]:
        order, n = x[self.coordinates].argsort(), len(self.coordinates)
        screened = max(2 * count, min(SCREENED, SCREENED_ITEMS // n))
        neighbours, found = order[self._move(self._rng, n, screened)], []
        for row in self._screen.rank(order, neighbours):
            changed = x.copy()
            changed[self.coordinates[neighbours[row]]] = np.arange(n)
            if is_new(changed):
                found.append(changed)
                if len(found) == count:
                    break
        return found

    def hear(self, x: Vector, changed: Matrix, changes: Vector) -> None:
        order = x[self.coordinates].argsort()
        for places, change in zip(changed[:, self.coordinates], changes.tolist(), strict=True):
            if math.isfinite(change):
                self._screen.learn(order, places.argsort(), change)


class Step:
    """Gaussian steps in the real variables, sized by the one-fifth rule (Rechenberg, 1973)."""

    WIDEST, NARROWEST = 0.3, 1e-9  # of the box
    GROWTH = 1.5

    def __init__(self, task: Task, coordinates: Indices) -> None:
        self._task, self.coordinates, self._size = task, coordinates, self.WIDEST

    def propose(self, x: Vector, count: int, is_new: Callable[[Vector], bool]) -> list[Vector]:
        task, at = self._task, self.coordinates
        changed = np.tile(x, (count, 1))
        changed[:, at] += self._size * task.scale[at] * task.rng.standard_normal((count, len(at)))
        return list(task.clip(changed))

    def hear(self, x: Vector, changed: Matrix, changes: Vector) -> None:
        self._size *= self.GROWTH if (changes < 0).any() else self.GROWTH**-0.25
        # Once it has converged it starts over, since the rest of the point may have moved on.
        if not self.NARROWEST < self._size < self.WIDEST:
            self._size = self.WIDEST


class Hop:
    """Another value for one integer or choice. Each order of magnitude of hop is as likely."""

    def __init__(self, task: Task, coordinates: Indices) -> None:
        self._task, self.coordinates = task, coordinates

    def propose(self, x: Vector, count: int, is_new: Callable[[Vector], bool]) -> list[Vector]:
        task, rng = self._task, self._task.rng
        at = rng.choice(self.coordinates[task.active(x)[self.coordinates]], count)
        width, lowest = task.scale[at], task.lower[at] + 0.5
        near = np.floor(width ** rng.random(count)) * rng.choice([-1, 1], count)
        hops = np.where(task.categorical[at], rng.integers(1, width.astype(int)), near)
        changed = np.tile(x, (count, 1))
        changed[np.arange(count), at] = lowest + (x[at] - lowest + hops) % width
        return list(filter(is_new, changed))

    def hear(self, x: Vector, changed: Matrix, changes: Vector) -> None:
        pass

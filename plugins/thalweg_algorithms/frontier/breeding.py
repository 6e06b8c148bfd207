"""New points from good ones, in any kind of space."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from thalweg import Indices, Matrix, Task, Vector
from thalweg_algorithms._shared.moves import MOVES
from thalweg_algorithms._shared.variation import finite_box, mutate, simulated_binary
from thalweg_algorithms.frontier.gains import contributions, in_unit_box

NEIGHBOURS = 6
SHORTEST_STEP, LONGEST_STEP = 1e-3, 0.5
"""Random steps have deviations between these shares of the box, evenly in the logarithm."""

ETA = 15.0
"""The distribution index of Deb's operators."""


class Family(NamedTuple):
    """For each child: its parent, a point with nearly the same objectives, and any two more."""

    parent: Matrix
    neighbour: Matrix
    mate: Matrix
    other: Matrix


class Parents:
    """Points to breed from, which are drawn more often the more they add to the front."""

    def __init__(self, x: Matrix, objectives: Matrix) -> None:
        self.x, unit = x, in_unit_box(objectives)
        ranks = list(range(min(2, len(x)), min(NEIGHBOURS + 1, len(x)) + 1))
        gaps, self._neighbours = map(np.asarray, KDTree(unit).query(unit, ranks))
        # A gap alone would also favour stragglers, which lie apart because they lie behind.
        weights = np.sqrt(contributions(unit).clip(0)) if unit.shape[1] <= 3 else gaps.mean(axis=1)
        weights += 0.2 * weights.mean() + 1e-12
        # The ends decide how far the front reaches, however crowded they are.
        weights[unit.argmin(axis=0)] += 0.03 * weights.sum()
        self._shares = weights.cumsum() / weights.sum()

    def draw(self, rng: np.random.Generator, count: int) -> Family:
        """Return the relatives of `count` children."""
        rows = self._shares.searchsorted(rng.random((3, count))).clip(max=len(self.x) - 1)
        near = self._neighbours[rows[0], rng.integers(self._neighbours.shape[1], size=count)]
        return Family(self.x[rows[0]], self.x[near], self.x[rows[1]], self.x[rows[2]])


def along(task: Task, family: Family) -> Matrix:
    """Go between a parent and its neighbour or beyond it, which follows a smooth front."""
    shares = task.rng.uniform(-1, 1, (len(family.parent), 1))
    return family.parent + shares * (family.neighbour - family.parent)


def jolt(task: Task, family: Family) -> Matrix:
    """Move every variable."""
    return family.parent + _steps(task, family.parent) / math.sqrt(task.dimension)


def nudge(task: Task, family: Family) -> Matrix:
    """Move one variable or a few."""
    steps = _steps(task, family.parent)
    steps += task.integral * np.copysign(0.5, steps)
    anew = task.lower + task.rng.random(steps.shape) * task.scale
    moved = np.where(task.categorical, anew, family.parent + steps)
    return np.where(_some(task, len(steps), 0.5 / task.dimension), moved, family.parent)


def cross(task: Task, family: Family) -> Matrix:
    """Cross and mutate as NSGA-II does, which suits variables that act by themselves."""
    box, count = finite_box(task, np.vstack([family.parent, family.mate])), len(family.parent)
    children = simulated_binary(family.parent, family.mate, box, ETA, 1, task.rng)[:count]
    return mutate(task, children, box, ETA, 0.5 / task.dimension)


def shift(task: Task, family: Family) -> Matrix:
    """Add a difference of two points, as differential evolution does, to few variables or all."""
    count = len(family.parent)
    rates = np.where(task.rng.random((count, 1)) < 0.5, 0.1, 1)
    factors = np.where(task.rng.random((count, 1)) < 0.2, 1, 0.7 * task.rng.random((count, 1)) ** 2)
    return family.parent + _some(task, count, rates) * factors * (family.mate - family.other)


OPERATORS: tuple[Callable[[Task, Family], Matrix], ...] = along, jolt, nudge, cross, shift


def breed(task: Task, family: Family, operators: Indices) -> Matrix:
    """Return a child of each family by the operator of that index, as it would be evaluated."""
    children = np.empty_like(family.parent)
    for index, operator in enumerate(OPERATORS):
        if (rows := np.flatnonzero(operators == index)).size:
            children[rows] = operator(task, Family(*(each[rows] for each in family)))
    for slots in task.permutations:
        _reorder(task, children, family.parent, slots)
    children = task.clip(children)
    return task.snap(children) if task.integral.any() or task.permutations else children


def _reorder(task: Task, children: Matrix, parents: Matrix, slots: Indices) -> None:
    """Give most children their parent's ordering after one move, since blends scramble it."""
    count, rng = len(children), task.rng
    order = parents[:, slots].argsort(axis=1)
    moves = np.array([move(rng, len(slots), count) for move in MOVES])
    moved = np.take_along_axis(order, moves[rng.integers(len(MOVES), size=count), range(count)], 1)
    is_moved = rng.random((count, 1)) < (1 if len(slots) == task.dimension else 0.5)
    children[:, slots] = np.where(is_moved, moved, order).argsort(axis=1)


def _steps(task: Task, parents: Matrix) -> Matrix:
    sizes = LONGEST_STEP * (SHORTEST_STEP / LONGEST_STEP) ** task.rng.random((len(parents), 1))
    return np.asarray(task.rng.standard_normal(parents.shape) * sizes * task.scale)


def _some(task: Task, count: int, rates: float | Vector) -> Matrix:
    """Mark each variable by chance, and one in each row for certain."""
    marks = task.rng.random((count, task.dimension)) < rates
    marks[np.arange(count), task.rng.integers(task.dimension, size=count)] = True
    return np.asarray(marks)

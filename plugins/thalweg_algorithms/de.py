"""Differential evolution with success-history adaptation.

Equation numbers are those of Tanabe and Fukunaga, Improving the Search Performance of SHADE Using
Linear Population Size Reduction (CEC 2014). Unlike there, a negative F is reflected rather than
drawn again, a crossover rate never stays at 0, and r2 may be the member itself or r1.
"""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

import thalweg
from thalweg import Indices, Matrix, Search, Task, Vector
from thalweg_algorithms._shared import population
from thalweg_algorithms._shared.population import BLOCK, LEVELS, MAX_SIZE, Bounds

MIN_SIZE = 4
"""The last population, which is the least that the mutation needs (the paper's N_min)."""

SPREAD = 0.1
"""The scale of the scatter of F and CR about their remembered means, (1) and (2)."""

LARGEST_VALUE = 1e301
"""Values, failures too, are cut to this, so that their differences and sums stay finite."""


class Draws(NamedTuple):
    """The random choices of one generation. Each has a column, or else a row, for each member."""

    parents: Indices  # The rank of x_pbest, the member x_r1, and the member or archived x_r2.
    memory_slots: Indices
    archive_slots: Indices  # Where replaced members go.
    noise: Matrix  # Cauchy for F, and normal for CR.
    crossover_levels: NDArray[np.uint16]  # Uniform below LEVELS, for each variable.


@attrs.frozen
class DifferentialEvolution:
    """L-SHADE: differential evolution that learns its own rates and shrinks its population.

    Tanabe and Fukunaga (2014). Each member x is crossed with x + F·(elite − x) + F·(a − b), and
    replaced if the child is no worse. F and the crossover rate are drawn around values that
    succeeded lately; b may come from an archive of replaced members. It needs a large budget,
    and is then strong on objectives with many minima whose variables interact little.
    """

    size: int | None = thalweg.option(
        None, "First population; by default 18·D, or less for a small budget", ge=4, le=MAX_SIZE
    )
    shrink: bool = thalweg.option(True, "Shrink the population to 4 as the budget is spent")
    elite: float = thalweg.option(0.11, "Share of the members that lead the others", gt=0, le=1)
    archive: float = thalweg.option(2.6, "Archive size, in populations", ge=0, le=10)
    memory: int = thalweg.option(6, "Generations of successful rates to remember", ge=1, le=1000)

    def search(self, task: Task, x0: Vector) -> Search:
        while True:
            # The paper's size, if it leaves a hundred generations and ten million numbers hold it.
            usual = min(18 * task.dimension, task.remaining // 100, 10**7 // task.dimension)
            size = self.size or max(2 * MIN_SIZE, usual)
            yield from self._evolve(task, population.first_population(task, x0, size))
            x0 = task.sample(1)[0]

    def _evolve(self, task: Task, x: Matrix) -> Search:
        """Run until the population has collapsed."""
        first, budget = len(x), max(1, task.remaining)
        # The archive follows the members, so that one index draws from both. It starts as copies
        # of them, which is the same as drawing from them alone.
        pool = x[np.arange(first + round(self.archive * first)) % first]
        values, memory = _evaluate(task, x), Memory(self.memory)
        while True:
            size = len(values)
            x, bounds = pool[:size], Bounds(task.lower, task.upper, size)
            for draws in self._draw(task, size, len(pool)):
                _advance(task, pool, values, memory, bounds, draws)
                yield
                planned = round(MIN_SIZE + (first - MIN_SIZE) * task.remaining / budget)  # (10)
                if shrinks := self.shrink and planned < size:
                    break
            if _has_collapsed(task, x, values):
                return
            if shrinks:
                kept = values.argsort()[:planned]
                archive = pool[size : size + round(self.archive * planned)]
                pool, values = np.concatenate([x[kept], archive]), values[kept]

    def _draw(self, task: Task, size: int, pooled: int) -> Iterator[Draws]:
        """Return the choices of several generations; drawn together they cost far less."""
        rng, members, dimension = task.rng, np.arange(size), task.dimension
        # Not too many, since what is left of them is lost when the population shrinks.
        generations = min(max(1, 4 * BLOCK // (size * dimension)), 32)
        elite, archived = max(2, self.elite * size), max(1, pooled - size)
        counts = np.array([[elite], [size - 1], [pooled], [self.memory], [archived], [dimension]])
        picks = (rng.random((generations, len(counts), size)) * counts).astype(np.intp)
        _, r1, _, memory_slots, archive_slots, j_rand = picks.swapaxes(0, 1)
        r1 += r1 >= members  # Any member but the one that mutates.
        levels = population.random_levels(rng, generations * size * dimension)
        levels = levels.reshape(generations, size, dimension)
        levels[np.arange(generations)[:, None], members, j_rand] = 0  # This one always crosses.
        noise = SPREAD * rng.standard_normal((generations, 2, size))
        noise[:, 0] = SPREAD * np.tan(np.pi * rng.random((generations, size)))
        return map(Draws, picks[:, :3], memory_slots, size + archive_slots, noise, levels)


def _advance(
    task: Task, pool: Matrix, values: Vector, memory: "Memory", bounds: Bounds, draws: Draws
) -> None:
    """One generation: give each member x a child u, and keep the better of the two."""
    x = pool[: len(values)]
    rates = memory.sample(draws.memory_slots, draws.noise)  # (1), (2)
    steps = mutate(pool, values, draws.parents, rates[0])  # (3)
    u = repair(cross(x, steps, draws.crossover_levels, rates[1]), x, bounds)  # (5), (4)
    u_values = _evaluate(task, u)
    gains = values - u_values
    if len(winners := (gains >= 0).nonzero()[0]):  # (6)
        memory.learn(rates.take(winners, axis=1), gains.take(winners))  # (7) to (9)
        if len(pool) > len(x):
            pool[draws.archive_slots[: len(winners)]] = x.take(winners, axis=0)
        x[winners] = u.take(winners, axis=0)
        np.minimum(values, u_values, out=values)


def mutate(pool: Matrix, values: Vector, parents: Indices, f: Vector) -> Matrix:
    """current-to-pbest/1: return the steps v − x = F·(x_pbest − x + x_r1 − x_r2)."""
    parents[0] = values.argsort().take(parents[0])
    x_pbest, x_r1, x_r2 = pool.take(parents, axis=0)
    steps: Matrix = np.subtract(x_r1, x_r2, x_r1)  # In place, as is the rest.
    steps += x_pbest
    steps -= pool[: len(values)]
    steps *= _for_each_variable(f, steps)
    return steps


def cross(x: Matrix, steps: Matrix, levels: NDArray[np.uint16], cr: Vector) -> Matrix:
    """Binomial crossover: each variable takes its step with chance CR. Overwrites `steps`."""
    steps *= levels <= _for_each_variable((cr * (LEVELS - 1)).astype(np.uint16), steps)
    return np.add(steps, x, steps)


def repair(u: Matrix, x: Matrix, bounds: Bounds) -> Matrix:
    """Put each variable that crossed a bound halfway between its parent's and that bound."""
    repaired = bounds.clip(u)
    if len(outside := (repaired != u).ravel().nonzero()[0]):
        repaired.put(outside, (repaired.take(outside) + x.take(outside)) / 2)
    return repaired


class Memory:
    """The success history: M_F (row 0) and M_CR (row 1), a column for each recent generation."""

    def __init__(self, length: int) -> None:
        self.means, self.slot = np.full((2, length), 0.5), 0

    def sample(self, slots: Indices, noise: Matrix) -> Matrix:
        """Return each member's F and CR, in (0, 1]: a remembered pair, plus noise."""
        rates: Matrix = self.means.take(slots, axis=1)
        rates += noise
        np.abs(rates[0], out=rates[0])
        # The floor keeps the Lehmer mean's divisor above 0.
        return np.minimum(np.maximum(rates, 1e-9, out=rates), 1, out=rates)

    def learn(self, rates: Matrix, gains: Vector) -> None:
        """Remember the Lehmer means Σws²/Σws of the rates s that succeeded, weighted by gain."""
        weighted = rates * (gains + 1e-290)  # Where all are ties, all weigh the same.
        self.means[:, self.slot] = np.vecdot(weighted, rates) / np.add.reduce(weighted, axis=1)
        self.slot = (self.slot + 1) % self.means.shape[1]


def _for_each_variable(numbers: Vector, points: Matrix) -> Matrix:
    """Repeat each point's number along its row, which is faster than broadcasting it."""
    return numbers.repeat(points.shape[1]).reshape(points.shape)


def _evaluate(task: Task, points: Matrix) -> Vector:
    values = task.values(points)
    return np.minimum(np.maximum(values, -LARGEST_VALUE, out=values), LARGEST_VALUE, out=values)


def _has_collapsed(task: Task, x: Matrix, values: Vector) -> bool:
    """Say whether the values, or else the members, differ by no more than rounding error."""
    is_level = values.max() - values.min() <= 1e-14 * abs(values.min())
    return bool(is_level) or all((np.abs(row - x[0]) <= 1e-16 * task.scale).all() for row in x[1:])


@thalweg.hookimpl
def thalweg_algorithm() -> type[DifferentialEvolution]:
    """Register `de`."""
    return DifferentialEvolution

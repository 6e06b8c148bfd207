"""Differential evolution with success-history adaptation."""

from collections.abc import Iterator

import attrs
import numpy as np

import thalweg
from thalweg import Indices, Matrix, Vector
from thalweg_algorithms._shared.population import BLOCK, MAX_SIZE, Walls, first_population

SMALLEST = 4
LEVELS = 2**16


@attrs.frozen
class DifferentialEvolution:
    """L-SHADE: differential evolution that learns its own rates and shrinks its population.

    Tanabe and Fukunaga (2014). Each member x is crossed with x + F·(elite − x) + F·(a − b), and
    replaced if the child is no worse. F and the crossover rate are drawn around values that
    succeeded lately; b may come from an archive of replaced members. It needs a large budget,
    and is then strong on objectives with many minima whose variables interact little.
    """

    size: int | None = thalweg.option(
        None,
        "First population; by default 18·D, or less for a small budget",
        ge=SMALLEST,
        le=MAX_SIZE,
    )
    shrink: bool = thalweg.option(True, "Shrink the population to 4 as the budget is spent")
    elite: float = thalweg.option(0.11, "Share of the members that lead the others", gt=0, le=1)
    archive: float = thalweg.option(2.6, "Archive size, in populations", ge=0, le=10)
    memory: int = thalweg.option(6, "Generations of successful rates to remember", ge=1, le=1000)

    def search(self, task: thalweg.Task, x0: Vector) -> thalweg.Search:
        start = x0
        while True:
            # The paper's size, if it leaves a hundred generations and fits in memory.
            usual = min(18 * task.dimension, task.remaining // 100, 10**7 // task.dimension)
            size = self.size or max(8, usual)
            yield from self._evolve(task, first_population(task, start, size))
            start = task.sample(1)[0]

    def _evolve(self, task: thalweg.Task, members: Matrix) -> thalweg.Search:
        """Run until the population has collapsed."""
        first, budget = len(members), max(1, task.remaining)
        # The archive follows the members, so that one index draws from both. It starts as copies
        # of them, which is the same as drawing from them alone.
        pool = members[np.arange(first + round(self.archive * first)) % first]
        values, memory = _finite(task.values(members)), _Memory(self.memory)
        while True:
            size = len(values)
            walls = Walls(task.lower, task.upper, size)
            members, planned = pool[:size], size
            for draws in self._draws(task, size, len(pool)):
                self._generation(task, pool, values, memory, walls, draws)
                yield
                if self.shrink:
                    planned = round(SMALLEST + (first - SMALLEST) * task.remaining / budget)
                    if planned < size:
                        break
            if _collapsed(task, members, values):
                return
            if planned < size:
                kept = values.argsort()[:planned]
                archive = pool[size : size + round(self.archive * planned)]
                pool, values = np.concatenate([members[kept], archive]), values[kept]

    def _draws(self, task: thalweg.Task, size: int, pooled: int) -> Iterator["_Draws"]:
        """Return the random numbers of several generations; drawn together they cost far less."""
        rng, rows = task.rng, np.arange(size)
        generations = min(max(1, 4 * BLOCK // (size * task.dimension)), 32)
        spans = [max(2, self.elite * size), size - 1, pooled, self.memory, max(1, pooled - size)]
        spans.append(task.dimension)
        picks = (rng.random((generations, 6, size)) * np.array(spans)[:, None]).astype(np.intp)
        picks[:, 1] += picks[:, 1] >= rows
        picks[:, 4] += size
        count = generations * size * task.dimension
        words = np.asarray(rng.bit_generator.random_raw(-(-count // 4)))
        dice = words.view(np.uint16)[:count].reshape(generations, size, -1)
        dice[np.arange(generations)[:, None], rows, picks[:, 5]] = 0  # One variable always crosses.
        noise = 0.1 * rng.standard_normal((generations, 2, size))
        noise[:, 0] = 0.1 * np.tan(np.pi * rng.random((generations, size)))  # Cauchy.
        return zip(picks, noise, dice, strict=True)

    def _generation(
        self,
        task: thalweg.Task,
        pool: Matrix,
        values: Vector,
        memory: "_Memory",
        walls: Walls,
        draws: "_Draws",
    ) -> None:
        """Replace members and their values by better children, in place."""
        picks, noise, dice = draws
        members = pool[: len(values)]
        rates = memory.rates(picks[3], noise)
        picks[0] = values.argsort().take(picks[0])
        leaders, a, b = pool.take(picks[:3], axis=0)
        a -= b
        a += leaders
        a -= members
        a *= rates[0].repeat(task.dimension).reshape(a.shape)  # Faster than broadcasting.
        odds = (rates[1] * (LEVELS - 1)).astype(np.uint16)
        a *= dice <= odds.repeat(task.dimension).reshape(a.shape)
        a += members
        children = walls.confine(a.copy())
        # A child that crossed a wall goes halfway from its parent to that wall.
        if len(at := (children != a).ravel().nonzero()[0]):
            children.put(at, (children.take(at) + members.take(at)) / 2)
        scores = _finite(task.values(children))

        gains = values - scores
        if len(won := (gains >= 0).nonzero()[0]):
            memory.learn(rates.take(won, axis=1), gains.take(won))
            if len(pool) > len(values):
                pool[picks[4, : len(won)]] = members.take(won, axis=0)
            members[won] = children.take(won, axis=0)
            np.minimum(values, scores, out=values)


def _finite(values: Vector) -> Vector:
    """Cut values, failures too, to a range where differences and their sums stay finite."""
    np.minimum(np.maximum(values, -1e301, out=values), 1e301, out=values)
    return values


_Draws = tuple[Indices, Matrix, np.ndarray[tuple[int, ...], np.dtype[np.uint16]]]


class _Memory:
    """The mean successful F (row 0) and crossover rate (row 1) of the last generations."""

    def __init__(self, length: int) -> None:
        self.means, self.slot = np.full((2, length), 0.5), 0

    def rates(self, recalled: Indices, noise: Matrix) -> Matrix:
        """Scatter remembered rates. An F below 0 is reflected, which saves drawing it again."""
        rates = self.means.take(recalled, axis=1)
        rates += noise
        np.abs(rates[0], out=rates[0])
        np.minimum(np.maximum(rates, 1e-9, out=rates), 1, out=rates)
        return rates

    def learn(self, rates: Matrix, gains: Vector) -> None:
        """Remember the Lehmer means of the rates that succeeded, weighted by their gains."""
        weighted = rates * (gains + 1e-290)
        self.means[:, self.slot] = np.vecdot(weighted, rates) / np.add.reduce(weighted, axis=1)
        self.slot = (self.slot + 1) % self.means.shape[1]


def _collapsed(task: thalweg.Task, members: Matrix, values: Vector) -> bool:
    best, worst = float(values.min()), float(values.max())
    if worst - best <= 1e-14 * abs(best):
        return True
    return all((np.abs(member - members[0]) <= 1e-16 * task.scale).all() for member in members[1:])


@thalweg.hookimpl
def thalweg_algorithm() -> type[DifferentialEvolution]:
    """Register `de`."""
    return DifferentialEvolution

"""A real-coded genetic algorithm.

Every operator here gives a child of the form a·mother + b·father + shift, gene by gene. Members are
kept in order of merit, so neither the parents' ranks nor a, b and the shift depend on who they are.
All are drawn many steps ahead, which leaves a steady-state step a few array operations.
"""

from collections.abc import Iterator
from typing import Literal

import attrs
import numpy as np

import thalweg
from thalweg import Indices, Matrix, Search, Task, Vector
from thalweg_algorithms._shared.population import BLOCK, MAX_SIZE, Bounds, first_population

BLEND = 0.5
"""The α of BLX-α: how far a child may lie beyond either parent, as a share of their distance."""

CREEP_OCTAVES = 16
"""The breeder GA's precision: the shortest mutation is a gene's range halved this often."""


@attrs.frozen
class Genetic:
    """Genetic algorithm: select parents by tournament, cross them, mutate the children.

    Children replace the worst members if they are better; `offspring=1` is the steady state.
    With `generational=true` they replace everyone but the best member.

    Holland (1975). `blend` is the BLX-0.5 of Eshelman and Schaffer (1993). `creep` follows the
    breeder GA of Mühlenbein and Schlierkamp-Voosen (1993): steps of every order of magnitude.
    """

    size: int = thalweg.option(30, "Members", ge=2, le=MAX_SIZE)
    offspring: int | None = thalweg.option(
        None, "Children in each step (default: size; 1: steady state)", ge=1, le=MAX_SIZE
    )
    generational: bool = thalweg.option(False, "Children take their places even if they are worse")
    tournament: int = thalweg.option(2, "Members that compete to be a parent (1: uniform)", ge=1)
    crossover: float = thalweg.option(0.9, "Chance that a child has two parents", ge=0, le=1)
    mixing: Literal["blend", "uniform", "one-point"] = thalweg.option(
        "blend", "How two parents' genes are mixed"
    )
    mutation: float | None = thalweg.option(
        None, "Chance that a gene mutates (default: one gene per child)", ge=0, le=1
    )
    mutator: Literal["creep", "reset"] = thalweg.option(
        "creep", "A mutated gene takes a step of random size, or is drawn afresh"
    )

    def search(self, task: Task, x0: Vector) -> Search:
        members = first_population(task, x0, self.size)
        size, values = len(members), task.values(members)
        brood = min(self.offspring or self.size, task.remaining + 1)
        survivors = max(1, size - brood) if self.generational else size
        bounds = Bounds(task.lower, task.upper, brood)
        members, values = fittest(members, values, size)
        for parents, a, b, shift in self._matings(task, size, brood):
            mothers, fathers = members.take(parents, axis=0)
            children = bounds.clip(a * mothers + b * fathers + shift)
            tried = task.values(children)
            if self.generational or tried[tried.argmin()] <= values[-1]:
                # Children come first, so that they win ties and the population crosses plateaus.
                rivals = np.concatenate((children, members[:survivors]))
                members, values = fittest(rivals, np.concatenate((tried, values[:survivors])), size)
            yield

    def _matings(
        self, task: Task, size: int, brood: int
    ) -> Iterator[tuple[Indices, Matrix, Matrix, Matrix]]:
        """Yield for each step the parents' ranks, and a, b and the shift of each child."""
        steps = max(1, BLOCK // (brood * task.dimension))
        while True:
            parents = select(task.rng.random((steps, 2, brood)), size, self.tournament)
            b = self._cross(task.rng, steps * brood, task.dimension)
            terms = (t.reshape(steps, brood, -1) for t in self._mutate(task, 1 - b, b))
            yield from zip(parents, *terms, strict=True)

    def _cross(self, rng: np.random.Generator, children: int, genes: int) -> Matrix:
        """Return b, the father's share of each gene of each child; the rest is the mother's."""
        if self.mixing == "blend":
            b = rng.uniform(-BLEND, 1 + BLEND, (children, genes))
        elif self.mixing == "uniform":
            b = rng.random((children, genes)).round()
        else:
            b = (np.arange(genes) >= rng.integers(1, max(2, genes), (children, 1))).astype(float)
        b[rng.random(children) >= self.crossover] = 0
        return b

    def _mutate(self, task: Task, a: Matrix, b: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        """Return a, b and the shift of children in which some genes mutate."""
        rate = 1 / task.dimension if self.mutation is None else self.mutation
        # How many and then which: the same as a coin for each gene, at a share of the cost.
        mutated = task.rng.choice(a.size, task.rng.binomial(a.size, rate), replace=False)
        child, gene = np.divmod(mutated, task.dimension)
        shift = np.zeros_like(a)
        shift[child, gene] = creep(task, gene)
        # Choices have no order to creep along. A gene drawn afresh owes nothing to the parents.
        if (fresh := task.categorical[gene] | (self.mutator == "reset")).any():
            at = child[fresh], gene[fresh]
            a[at], b[at], shift[at] = 0, 0, _anywhere(task, len(a))[at]
        return a, b, shift


def select(uniforms: Matrix, size: int, tournament: int) -> Indices:
    """Return the ranks of tournaments' winners, from one uniform number for each.

    The best of k members is within the top share q with chance 1 − (1 − q)^k; this is its inverse.
    """
    ranks = size * (1 - (1 - uniforms) ** (1 / tournament))
    return np.asarray(ranks.astype(np.intp).clip(max=size - 1))


def creep(task: Task, genes: Indices) -> Vector:
    """Return steps of either sign and of log-uniform length; at least 1 for a whole number."""
    length = task.scale[genes] * 2 ** task.rng.uniform(-CREEP_OCTAVES, 0, len(genes))
    return np.copysign(np.maximum(length, task.integral[genes]), task.rng.random(len(genes)) - 0.5)


def fittest(members: Matrix, values: Vector, size: int) -> tuple[Matrix, Vector]:
    """Return the best members and their values, in order of merit; of equals, the earlier."""
    order = values.argsort(kind="stable")[:size]
    return members.take(order, axis=0), values[order]


def _anywhere(task: Task, count: int) -> Matrix:
    """Return points from the whole box; a network's own samples cover only small weights."""
    if "bounds" in task.offers:
        return task.rng.uniform(task.lower, task.upper, (count, task.dimension))
    return task.sample(count)


@thalweg.hookimpl
def thalweg_algorithm() -> type[Genetic]:
    """Register `ga`."""
    return Genetic

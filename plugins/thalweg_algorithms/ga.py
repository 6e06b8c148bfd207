"""A real-coded genetic algorithm."""

from collections.abc import Iterator
from typing import Literal

import attrs
import numpy as np

import thalweg
from thalweg_algorithms._shared.population import BLOCK, MAX_SIZE, Walls, first_population

_Mating = tuple[thalweg.Indices, thalweg.Matrix, thalweg.Matrix, thalweg.Matrix]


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

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        members = first_population(task, x0, self.size)
        values = task.values(members)
        size, brood = len(members), min(self.offspring or self.size, task.remaining + 1)
        survivors = max(1, size - brood) if self.generational else size
        box = Walls(task.lower, task.upper, brood)
        members, values = _fittest(members, values, size)
        for parents, mother_share, father_share, shift in self._matings(task, size, brood):
            mothers, fathers = members.take(parents, axis=0)
            children = box.confine(mothers * mother_share + fathers * father_share + shift)
            tried = task.values(children)
            if self.generational or tried[tried.argmin()] <= values[-1]:
                # Children come first, so that they win ties and the population crosses plateaus.
                members, values = _fittest(
                    np.concatenate((children, members[:survivors])),
                    np.concatenate((tried, values[:survivors])),
                    size,
                )
            yield

    def _matings(self, task: thalweg.Task, size: int, brood: int) -> Iterator[_Mating]:
        """Yield for each step the parents' ranks, their shares of each gene, and the mutations.

        Members are kept in order of merit, so no choice depends on who they are. All choices are
        drawn many steps ahead, which leaves a steady-state step a few array operations.
        """
        rng, genes = task.rng, task.dimension
        steps = max(1, BLOCK // (brood * genes))
        count = steps * brood
        while True:
            # The best of k uniform ranks, by the inverse of its distribution function.
            ranks = size * (1 - (1 - rng.random((steps, 2, brood))) ** (1 / self.tournament))
            father = self._father_shares(rng, count, genes)
            father[rng.random(count) >= self.crossover] = 0
            mother, shift = 1 - father, np.zeros_like(father)

            rate = 1 / genes if self.mutation is None else self.mutation
            mutated = rng.choice(father.size, rng.binomial(father.size, rate), replace=False)
            child, gene = np.divmod(mutated, genes)
            shift[child, gene] = _creep(task, gene)
            fresh = task.categorical[gene] | (self.mutator == "reset")
            if fresh.any():
                child, gene = child[fresh], gene[fresh]
                mother[child, gene] = father[child, gene] = 0
                shift[child, gene] = _anywhere(task, count)[child, gene]

            shares = (array.reshape(steps, brood, genes) for array in (mother, father, shift))
            yield from zip(ranks.astype(np.intp).clip(max=size - 1), *shares, strict=True)

    def _father_shares(self, rng: np.random.Generator, count: int, genes: int) -> thalweg.Matrix:
        if self.mixing == "blend":
            return rng.uniform(-0.5, 1.5, (count, genes))
        if self.mixing == "uniform":
            return rng.random((count, genes)).round()
        cuts = rng.integers(1, max(2, genes), (count, 1))
        return (np.arange(genes) >= cuts).astype(np.float64)


def _creep(task: thalweg.Task, gene: thalweg.Indices) -> thalweg.Vector:
    """Return steps between a gene's range and 2⁻¹⁶ of it; at least 1 for a whole number."""
    length = task.scale[gene] * 2 ** task.rng.uniform(-16, 0, len(gene))
    return np.copysign(np.maximum(length, task.integral[gene]), task.rng.random(len(gene)) - 0.5)


def _anywhere(task: thalweg.Task, count: int) -> thalweg.Matrix:
    """Return points from the whole box; a network's own samples cover only small weights."""
    if "bounds" in task.offers:
        return task.rng.uniform(task.lower, task.upper, (count, task.dimension))
    return task.sample(count)


def _fittest(
    members: thalweg.Matrix, values: thalweg.Vector, size: int
) -> tuple[thalweg.Matrix, thalweg.Vector]:
    order = values.argsort(kind="stable")[:size]
    return members.take(order, axis=0), values[order]


@thalweg.hookimpl
def thalweg_algorithm() -> type[Genetic]:
    """Register `ga`."""
    return Genetic

"""Cheap evolution: a small population finds the front, and the run's whole front fills it in."""

import numpy as np

from thalweg import Evaluations, Indices, Matrix, Search, Task, Vector
from thalweg_algorithms._shared.dominance import crowding, layers
from thalweg_algorithms.frontier.breeding import OPERATORS, Family, Parents, breed
from thalweg_algorithms.frontier.gains import contributions, in_unit_box

SMALLEST, LARGEST, GENERATIONS = 24, 100, 200
"""The population is between these sizes, and such as to have about so many generations."""

FROM_FRONT = 0.7
"""The share of children that the whole front has, once no member of the population is dominated."""

MEMORY, LEAST_SHARE = 0.9, 0.05
"""How much of an operator's record outlasts a generation, and the share that it always gets."""

KEPT_AT_ONCE = 0.85

REFRESH = 0.1
"""The front is read again after this share of its size in evaluations, so that costs stay level."""


def search(task: Task) -> Search:
    """Evolve from the best that has been evaluated. Operators are used as often as they succeed."""
    rng, known, front = task.rng, task.known, task.front
    size = min(max(int(task.spent + task.remaining) // GENERATIONS, SMALLEST), LARGEST)
    x = np.vstack([front.x, known.x[known.is_fresh]])
    objectives, violations = _judge(
        task, Evaluations.join([front.evaluations, known.evaluations[known.is_fresh]])
    )
    distinct = np.unique(x, axis=0, return_index=True)[1]
    x, objectives, violations = x[distinct], objectives[distinct], violations[distinct]
    tried, survived = np.ones(len(OPERATORS)), np.ones(len(OPERATORS))
    parents, refresh_at = None, 0.0
    while True:
        count = max(size, task.vacancies)
        operators = np.zeros(0, dtype=np.intp)
        if np.count_nonzero(violations < np.inf) < SMALLEST // 2:
            children = task.sample(count)
        else:
            kept, settled = _survivors(objectives, violations, size)
            x, objectives, violations = x[kept], objectives[kept], violations[kept]
            if task.spent >= refresh_at and len((front := task.front).x) > 1:
                parents = Parents(front.x, front.evaluations.objectives)
                refresh_at = task.spent + REFRESH * len(front.x)
            # The members are in order, so the lower index wins a tournament.
            family = Family(*x[rng.integers(len(x), size=(2, 4, count)).min(axis=0)])
            if parents is not None:
                share = int(FROM_FRONT * count * settled)
                for own, drawn in zip(family, parents.draw(rng, share), strict=True):
                    own[:share] = drawn
            rates = survived / tried + 1e-9
            shares = LEAST_SHARE + (1 - LEAST_SHARE * len(rates)) * rates / rates.sum()
            operators = rng.choice(len(rates), count, p=shares)
            children = breed(task, family, operators)
            is_new = (children != family.parent).any(axis=1)
            children, operators = children[is_new], operators[is_new]
        came, found = _evaluate(task, children)
        new_objectives, new_violations = _judge(task, found)
        x, objectives = np.vstack([x, came]), np.vstack([objectives, new_objectives])
        violations = np.concatenate([violations, new_violations])
        if len(operators) and not task.asynchronous:
            kept, _ = _survivors(objectives, violations, size // 2)
            winners = operators[kept[kept >= len(x) - len(came)] - (len(x) - len(came))]
            tried = MEMORY * tried + np.bincount(operators, minlength=len(tried)) + 1e-9
            survived = MEMORY * survived + np.bincount(winners, minlength=len(tried))
        yield


def _survivors(objectives: Matrix, violations: Vector, size: int) -> tuple[Indices, float]:
    """Return the best points in order, and the share of them that no other dominates.

    If those are too many, the ones that add least go, a few at a time so that no hole opens.
    """
    ranks = layers(objectives, violations)
    kept = np.flatnonzero((ranks == 0) & (violations == 0))
    if len(kept) <= size or objectives.shape[1] > 3:
        kept = np.lexsort((-crowding(objectives, ranks), ranks))[:size]
        return kept, float(np.mean(ranks[kept] == 0))
    unit = in_unit_box(objectives[kept])
    while len(kept) > size:
        worth = contributions(unit)
        worth[unit.argmin(axis=0)] = np.inf
        best = np.argsort(-worth, kind="stable")[: max(size, int(KEPT_AT_ONCE * len(kept)))]
        kept, unit = kept[best], unit[best]
    return kept, 1.0


def _evaluate(task: Task, children: Matrix) -> tuple[Matrix, Evaluations]:
    """Return the children's evaluations or, if results come one by one, those that have come."""
    if not task.asynchronous:
        return children, task.evaluate(children)
    for child in children[task.rng.permutation(len(children))[: task.vacancies]]:
        task.submit(child)
    return task.wait()


def _judge(task: Task, found: Evaluations) -> tuple[Matrix, Vector]:
    return found.objectives.reshape(len(found), task.objectives), task.violations(found)

"""The distribution of run lengths over many problems and targets, as COCO draws it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Vector
from thalweg.study.analysis import curves
from thalweg.study.analysis.results import ProblemResults
from thalweg.study.analysis.samples import Sample

COCO_TARGETS = np.logspace(2, -8, 51)
"""The distances from the optimum of Hansen et al., "COCO: performance assessment" (2016)."""

_POINTS = 160  # Steps are then too fine to see.


class Pool(NamedTuple):
    """Some problems, with the share of their runs and targets that each algorithm has reached.

    Attributes:
        name: The group and dimension that the problems share; nothing for the pool of all.
        costs: Evaluations for each variable.
        shares: One for each cost, for the algorithms that ran on every one of the problems.
    """

    name: str
    problems: Sequence[ProblemResults]
    costs: Vector
    shares: dict[str, Vector]


def pools(problems: Sequence[ProblemResults]) -> Iterator[Pool]:
    """Yield the pool of all problems, then that of each dimension and of each group."""
    targets = {problem: own for problem in problems if len(own := _targets(problem))}
    if len(targets) < 2:
        return
    ends = [count / p.facts.dimension for p in targets for count in (1, p.facts.budget)]
    costs = np.geomspace(min(ends), max(ends), _POINTS)
    costs = np.union1d(costs, ends)  # A curve then ends where its budget does.
    shares = {
        problem: {s.algorithm: _share(s, problem, own, costs) for s in problem.samples}
        for problem, own in targets.items()
    }
    for name, members in _subsets(list(targets)).items():
        budget = max(problem.facts.budget / problem.facts.dimension for problem in members)
        within = costs <= budget
        everywhere = [n for n in shares[members[0]] if all(n in shares[p] for p in members)]
        means = {n: np.mean([shares[p][n][within] for p in members], axis=0) for n in everywhere}
        if means:
            yield Pool(name, members, costs[within], means)


def _subsets(problems: Sequence[ProblemResults]) -> dict[str, list[ProblemResults]]:
    """Sort problems into named sets. Dimensions are kept apart where each has several problems."""
    sizes = [problem.facts.dimension for problem in problems]
    by_size = len(set(sizes)) > 1 and np.unique(sizes, return_counts=True)[1].min() > 1
    subsets = defaultdict(list, {"": list(problems)})
    for problem in sorted(problems, key=lambda problem: problem.facts.dimension * by_size):
        size = f"{problem.facts.dimension}-D" if by_size else ""
        for name in dict.fromkeys([size, ", ".join(filter(None, [problem.group, size]))]):
            if name:
                subsets[name].append(problem)
    return {name: own for name, own in subsets.items() if not name or len(own) < len(problems)}


def _targets(problem: ProblemResults) -> Vector:
    """Return COCO's targets for BBOB, and for other problems some that their runs span.

    COCO's would show nothing on CEC's composition functions, where most runs end above them all.
    """
    targets = COCO_TARGETS
    if not (problem.is_bbob and problem.samples):
        found = (curves.convergence(s, problem.loss, "evaluations") for s in problem.samples)
        progress = [runs for runs in found if runs]
        targets = curves.targets(progress) if progress else np.empty(0)
    if problem.goal is None:
        return targets
    # A run stops at its goal, so it has no chance at a finer target.
    return np.unique(np.maximum(targets, problem.loss.sign * problem.goal))


def _share(sample: Sample, problem: ProblemResults, targets: Vector, costs: Vector) -> Vector:
    """Return, at each cost, the share of (run, target) pairs whose target has been hit."""
    lengths = []
    for evaluations, scores in sample.progress(problem.loss):
        hits = np.searchsorted(-np.minimum.accumulate(scores), -targets)
        lengths.append(np.append(evaluations, np.inf)[hits] / problem.facts.dimension)
    pooled = np.sort(np.concatenate(lengths))
    return np.asarray(pooled.searchsorted(costs, "right") / len(pooled))

"""The numbers of a paper's table: each algorithm's mean on each problem, and how it fares."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from thalweg.study.analysis import statistics
from thalweg.study.analysis.results import Analysis, ProblemResults

OUTCOMES = ("win", "tie", "loss")
"""What the test against the control can show, from the side of the other algorithm."""


class Cell(NamedTuple):
    """One algorithm on one problem.

    Attributes:
        left_out: The runs that have no figure: they failed, or missed the goal whose cost it is.
        outcome: One of `OUTCOMES`, or None where there was no test.
    """

    mean: float
    std: float
    left_out: int
    is_best: bool
    outcome: str | None


class Matrix:
    """The cells of a study, by problem and then by algorithm, for the pairs that have runs."""

    def __init__(self, analysis: Analysis) -> None:
        self.cells = {problem.label: _row(problem) for problem in analysis.problems}
        self.mean_ranks = analysis.broadest.mean_ranks if analysis.broadest else {}
        self.outcomes: dict[str, Counter[str | None]] = {
            name: Counter(row[name].outcome for row in self.cells.values() if name in row)
            for name in analysis.outline.algorithms
        }


def _row(problem: ProblemResults) -> dict[str, Cell]:
    """Return a problem's cells.

    A mean leaves out the runs that failed, which flatters it. So the best mean is sought only
    among the algorithms that left out the fewest.
    """
    if not problem.samples:
        return {}
    measure, ranking = problem.measure, problem.rankings[0]
    scores = [sample.scores(measure) for sample in problem.samples]
    kept = [np.isfinite(own) for own in scores]
    most_kept = max(own.mean() for own in kept)
    standings = [
        statistics.mean_and_std(own)[0] if 0 < is_kept.mean() == most_kept else math.inf
        for own, is_kept in zip(scores, kept, strict=True)
    ]
    merged = statistics.merge_ties(np.array(standings), measure.precision)
    are_best = (merged == merged.min()) & np.isfinite(merged) & (len(merged) > 1)
    return {
        sample.algorithm: Cell(
            *statistics.mean_and_std(sample.values(measure)[is_kept]),
            int((~is_kept).sum()),
            bool(is_best),
            ranking.outcome(sample.algorithm),
        )
        for sample, is_kept, is_best in zip(problem.samples, kept, are_best, strict=True)
    }

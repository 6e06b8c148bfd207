"""Who is ahead, on one problem or across many, and whether the evidence shows it."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Vector
from thalweg.study import statistics
from thalweg.study.samples import Sample


class Duel(NamedTuple):
    """Wilcoxon's test of two algorithms. A positive `effect` favours the first."""

    first: str
    second: str
    pairs: int
    effect: float
    p: float
    p_holm: float


class Ranking:
    """Algorithms, best first, with a paired test of every two.

    `scores` holds a score for each unit (a run or a problem), and NaN where there is none.
    """

    def __init__(
        self, scores: Mapping[str, Vector], subtract: Callable[[Vector, Vector], Vector]
    ) -> None:
        self._scores, self._subtract = scores, subtract
        self.order = list(scores)
        self.counts = {name: int((~np.isnan(row)).sum()) for name, row in scores.items()}
        self.needed = statistics.fewest_pairs(len(scores))
        """The fewest units with which any difference could be shown."""
        self.too_few = max(self.counts.values(), default=0) < self.needed

    @functools.cached_property
    def mean_ranks(self) -> dict[str, float]:
        """Each algorithm's mean rank over the units where it had a rival.

        Where some are absent, the others' ranks are stretched so that last place is still last.
        """
        table = np.array(list(self._scores.values())).T
        placed = np.full(table.shape, np.nan)
        for unit, row in zip(placed, table, strict=True):
            if (count := (present := ~np.isnan(row)).sum()) > 1:
                stretch = (len(row) - 1) / (count - 1)
                unit[present] = 1 + (statistics.ranks(row[present]) - 1) * stretch
        columns = zip(self._scores, placed.T, strict=True)
        return {name: float(np.nanmean(own)) for name, own in columns if np.isfinite(own).any()}

    @functools.cached_property
    def duels(self) -> list[Duel]:
        """Every pairwise test; they are one family for Holm's correction."""
        tests = []
        for first, second in itertools.combinations(self.order, 2):
            both = ~np.isnan(self._scores[first]) & ~np.isnan(self._scores[second])
            gaps = self._subtract(self._scores[first][both], self._scores[second][both])
            effect, p = statistics.effect_size(gaps), statistics.wilcoxon(gaps)
            tests.append((first, second, len(gaps), effect, p))
        adjusted = statistics.holm([test[-1] for test in tests])
        return [Duel(*test, p) for test, p in zip(tests, adjusted, strict=True)]

    @functools.cached_property
    def defeats(self) -> set[tuple[str, str]]:
        """The (better, worse) pairs that the tests support."""
        if self.too_few or not self._may_differ():
            return set()
        return {
            (duel.first, duel.second) if duel.effect > 0 else (duel.second, duel.first)
            for duel in self.duels
            if duel.p_holm <= statistics.LEVEL
        }

    @property
    def leaders(self) -> list[str]:
        """The best placed algorithm that nothing beats, then all that it does not beat."""
        beaten = {worse for _, worse in self.defeats}
        best = min(self.order, key=beaten.__contains__)
        return [best, *(n for n in self.order if n != best and (best, n) not in self.defeats)]

    @property
    def winner(self) -> str | None:
        """The algorithm that beats every other, if there is one."""
        return self.leaders[0] if len(self.order) > 1 and len(self.leaders) == 1 else None

    def _may_differ(self) -> bool:
        return True


class ProblemRanking(Ranking):
    """The ranking by one measure on one problem. Runs with the same seed are paired."""

    def __init__(self, samples: Sequence[Sample], measure: str) -> None:
        self.measure = measure
        self.samples = {sample.pair.algorithm: sample for sample in samples}
        self.facts = samples[0].facts
        runs = 1 + max(int(sample.runs.max()) for sample in samples)
        table = np.full((len(samples), runs), np.nan)
        for row, sample in zip(table, samples, strict=True):
            row[sample.runs] = sample.scores(measure)
        precision = samples[0].precision if measure == "loss" else 0.0
        table = statistics.merge_ties(table.ravel(), precision).reshape(table.shape)
        scores = dict(zip(self.samples, table, strict=True))
        medians = np.array([statistics.median(row[~np.isnan(row)]) for row in table])
        merged = statistics.merge_ties(medians, precision).tolist()
        self.medians: dict[str, float] = dict(zip(self.samples, merged, strict=True))
        super().__init__(scores, statistics.differences)
        self.order.sort(key=self._standing)

    def _standing(self, name: str) -> tuple[float, ...]:
        sample = self.samples[name]
        tie_breaks = sample.failed.mean(), sample.expected_running_time()
        return self.medians[name], *tie_breaks, self.mean_ranks.get(name, 0.0)


class OverallRanking(Ranking):
    """The ranking across problems, each of which counts once, by its median."""

    def __init__(self, rankings: Sequence[ProblemRanking]) -> None:
        names = dict.fromkeys(name for ranking in rankings for name in ranking.samples)
        medians = {n: np.array([r.medians.get(n, np.nan) for r in rankings]) for n in names}
        super().__init__(medians, statistics.relative_differences)
        self.problems = len(rankings)
        self.everywhere = [name for name in names if self.counts[name] == self.problems]
        """The algorithms that ran on every problem."""
        self.order.sort(key=self.mean_ranks.__getitem__)

    @functools.cached_property
    def friedman(self) -> float | None:
        """The p-value of Friedman's test of `everywhere`, which needs three algorithms."""
        if len(self.everywhere) < 3:
            return None
        return statistics.friedman(np.array([self._scores[name] for name in self.everywhere]).T)

    def _may_differ(self) -> bool:
        # Friedman's test says nothing about algorithms that it left out.
        if len(self.everywhere) < len(self.order) or self.friedman is None:
            return True
        return self.friedman <= statistics.LEVEL

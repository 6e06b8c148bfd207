"""Who is ahead, on one problem or across many, and whether the evidence shows it."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.problems.measure import Measure
from thalweg.study.analysis import statistics
from thalweg.study.analysis.samples import Sample


class PairwiseTest(NamedTuple):
    """Wilcoxon's test of two algorithms. A positive `effect` favours the first."""

    first: str
    second: str
    pairs: int
    effect: float
    p: float
    p_holm: float


class Ranking:
    """Algorithms, best first, with a paired test of every two, or of a control and each other.

    `scores` holds each one's score on each unit (a run or a problem), and NaN where there is none.

    Attributes:
        typical: The score that places each algorithm: a median or a mean rank.
        counts: The units that each algorithm has.
        needed: The fewest units with which any difference could be shown.
    """

    typical: dict[str, float]

    def __init__(self, scores: Mapping[str, Vector], control: str | None) -> None:
        self._scores, self.control = scores, control
        self.order = list(scores)
        self.counts = {name: int((~np.isnan(row)).sum()) for name, row in scores.items()}
        self.needed = statistics.fewest_pairs(len(scores), has_control=control is not None)

    @functools.cached_property
    def too_few(self) -> bool:
        """Whether not even a clean sweep could show a difference."""
        return max(self.counts.values()) < self.needed

    @functools.cached_property
    def places(self) -> Matrix:
        """The rank on each unit (a row) of each algorithm; NaN where it had no rival, or no score.

        Where some are absent, the others' ranks are stretched so that last place is still last.
        """
        table = np.array(list(self._scores.values())).T
        placed = np.full(table.shape, np.nan)
        for unit, row in zip(placed, table, strict=True):
            if (count := (present := ~np.isnan(row)).sum()) > 1:
                stretch = (len(row) - 1) / (count - 1)
                unit[present] = 1 + (statistics.ranks(row[present]) - 1) * stretch
        return placed

    @functools.cached_property
    def mean_ranks(self) -> dict[str, float]:
        """Each algorithm's mean rank over the units where it had a rival."""
        columns = zip(self._scores, self.places.T, strict=True)
        return {name: float(np.nanmean(own)) for name, own in columns if np.isfinite(own).any()}

    @functools.cached_property
    def tests(self) -> list[PairwiseTest]:
        """Every pairwise test; they are one family for Holm's correction."""
        if self.control is None:
            pairs = list(itertools.combinations(self.order, 2))
        else:
            rivals = [name for name in self.order if name != self.control]
            pairs = [(self.control, name) for name in rivals if self.control in self._scores]
        tests = []
        for first, second in pairs:
            both = ~np.isnan(self._scores[first]) & ~np.isnan(self._scores[second])
            gaps = self._gaps(self._scores[first], self._scores[second], both)
            effect, p = statistics.effect_size(gaps), statistics.wilcoxon(gaps)
            tests.append((first, second, len(gaps), effect, p))
        adjusted = statistics.holm([test[-1] for test in tests])
        return [PairwiseTest(*test, p) for test, p in zip(tests, adjusted, strict=True)]

    @functools.cached_property
    def significant(self) -> set[tuple[str, str]]:
        """The (better, worse) pairs that the tests support."""
        passed = [t for t in self.tests if t.p_holm <= statistics.LEVEL and self._may_differ()]
        return {(t.first, t.second) if t.effect > 0 else (t.second, t.first) for t in passed}

    @property
    def leaders(self) -> list[str]:
        """The best placed algorithm that nothing beats, then all that it does not beat.

        With a control, most pairs are not tested, so these are all that nothing beats.
        """
        beaten = {worse for _, worse in self.significant}
        if self.control is not None:
            return [name for name in self.order if name not in beaten]
        best = min(self.order, key=beaten.__contains__)
        return [best, *(n for n in self.order if n != best and (best, n) not in self.significant)]

    @property
    def first(self) -> str:
        """The algorithm with the best typical score; in a tie, the one that the tests favour."""
        return min([self.leaders[0], *self.order], key=self.typical.__getitem__)

    @property
    def tied_first(self) -> list[str]:
        """The leaders that share the best typical score."""
        return [name for name in self.leaders if self.typical[name] == min(self.typical.values())]

    @property
    def winner(self) -> str | None:
        """The algorithm that beats every other, if there is one."""
        best = self.leaders[0]
        wins = sum(better == best for better, _ in self.significant)
        return best if 0 < wins == len(self.order) - 1 else None

    def outcome(self, name: str) -> str | None:
        """Return "win", "tie" or "loss" for an algorithm against the control, if it was tested."""
        if self.control not in self._scores or name == self.control:
            return None
        if (name, self.control) in self.significant:
            return "win"
        return "loss" if (self.control, name) in self.significant else "tie"

    def tells_apart(self, one: str, other: str) -> bool:
        """Say whether the tests show a difference between two algorithms, either way."""
        return bool({(one, other), (other, one)} & self.significant)

    def groups(self, order: Sequence[str]) -> list[tuple[int, int]]:
        """Return the first and last place of each longest span of `order` with no difference in it.

        These are the bars of Demšar's critical difference diagram. With a control, the one span
        is of its neighbours that cannot be told apart from it.
        """
        if self.control is not None:
            if self.control not in order:
                return []
            own = order.index(self.control)
            apart = [k for k, name in enumerate(order) if self.tells_apart(name, self.control)]
            low = max((k + 1 for k in apart if k < own), default=0)
            high = min((k - 1 for k in apart if k > own), default=len(order) - 1)
            return [(low, high)] if low < high else []
        spans: list[tuple[int, int]] = []
        for start in range(len(order)):
            end = start + 1
            while end < len(order) and not any(
                self.tells_apart(name, order[end]) for name in order[start:end]
            ):
                end += 1
            if end - 1 > max(start, spans[-1][1] if spans else 0):
                spans.append((start, end - 1))
        return spans

    def _gaps(self, first: Vector, second: Vector, both: Mask) -> Vector:
        """Return the independent differences of two algorithms, from the units that both have."""
        return statistics.differences(first[both], second[both])

    def _may_differ(self) -> bool:
        """Say whether the pairwise tests count at all."""
        return not self.too_few


class ProblemRanking(Ranking):
    """The ranking by one measure on one problem. Runs with the same seed are paired."""

    def __init__(
        self, samples: Sequence[Sample], measure: Measure, control: str | None = None
    ) -> None:
        self.measure, self.samples = measure, {sample.algorithm: sample for sample in samples}
        table = np.full((len(samples), 1 + max(sample.runs[-1] for sample in samples)), np.nan)
        for row, sample in zip(table, samples, strict=True):
            row[sample.runs] = sample.scores(measure)
        table = statistics.merge_ties(table.ravel(), measure.precision).reshape(table.shape)
        super().__init__(dict(zip(self.samples, table, strict=True)), control)
        # Merged again, since halving two scores adds a rounding error of its own.
        medians = np.array([statistics.median(row[~np.isnan(row)]) for row in table])
        merged = statistics.merge_ties(medians, measure.precision).tolist()
        self.typical = dict(zip(self.samples, merged, strict=True))
        self.order.sort(key=self._standing)

    def _standing(self, name: str) -> tuple[float, ...]:
        """Order by the median; in a tie by failures, then by the cost of the goal, then by rank."""
        sample = self.samples[name]
        tie_breaks = sample.failed.mean(), sample.expected_running_time()
        return self.typical[name], *tie_breaks, self.mean_ranks.get(name, 0.0)


class OverallRanking(Ranking):
    """The ranking across problems, by their medians.

    Variants of one problem, such as its instances or sizes, are a family. They are no independent
    evidence, so the tests take each family's average, while the mean ranks take every problem.
    """

    def __init__(
        self, rankings: Sequence[ProblemRanking], families: Sequence[str], control: str | None
    ) -> None:
        names = dict.fromkeys(name for ranking in rankings for name in ranking.samples)
        medians = {n: np.array([r.typical.get(n, np.nan) for r in rankings]) for n in names}
        super().__init__(medians, control)
        self._family = np.unique(families, return_inverse=True)[1]
        self.families = len(set(families))
        self.problems, self.typical = len(rankings), self.mean_ranks
        self.everywhere = [name for name in names if self.counts[name] == self.problems]
        """The algorithms that ran on every problem."""
        self.order.sort(key=self.mean_ranks.__getitem__)

    @functools.cached_property
    def too_few(self) -> bool:
        families = (set(self._family[~np.isnan(row)]) for row in self._scores.values())
        return max(map(len, families)) < self.needed

    @functools.cached_property
    def friedman(self) -> float | None:
        """The p-value of Friedman's test of `everywhere`, which needs three algorithms."""
        if len(self.everywhere) < 3:
            return None
        medians = np.array([self._scores[name] for name in self.everywhere]).T
        places = np.array([statistics.ranks(row) for row in medians])
        return statistics.friedman(np.array([_averages(own, self._family) for own in places.T]).T)

    def _gaps(self, first: Vector, second: Vector, both: Mask) -> Vector:
        gaps = statistics.relative_differences(first[both], second[both])
        return _averages(gaps, self._family[both])

    def _may_differ(self) -> bool:
        # Friedman's test says nothing about algorithms that it left out.
        p = self.friedman if len(self.everywhere) == len(self.order) else None
        return not self.too_few and (p is None or p <= statistics.LEVEL)


def _averages(values: Vector, families: Indices) -> Vector:
    """Return the mean of the values of each family that has any."""
    sizes = np.bincount(families)
    return np.asarray(np.bincount(families, values)[sizes > 0] / sizes[sizes > 0])

"""A start for a fit that has none, or a better one for a fit that ended badly."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from thalweg.api.fitting import twins
from thalweg.api.fitting.guesses import Guesses
from thalweg.api.fitting.losses import Loss
from thalweg.api.fitting.projection import Candidate, Projection
from thalweg.arrays import Matrix, Vector
from thalweg.search.task import Task

_PROBES = 48  # the most points at which a parameter is tested for linearity
_FAR = 1e20  # times the residuals: an effect this large is not lost in their rounding
_DRAWS = 30  # guesses that are screened for each descent
_STEPS = 15  # of a descent; one that leads is given four times as many
_PARENTS = 3
_STALE = 2  # rounds for each nonlinear parameter, after which parents that gain nothing are dropped
_SAME = 1e-4  # the share by which two descents to one minimum may differ
# Descents without a gain, for each nonlinear parameter, before the search gives up; and the factor
# on that while the best fit looks wrong.
_PATIENCE = 8
_SUSPICION = 4
_BEYOND_CHANCE = 3.0  # standard deviations
_SPREAD = 0.5  # of the logarithms of guesses near a start or a parent
_COPIED = 0.4


def is_wavy(residuals: Vector, least: float = 0.0) -> bool:
    """Whether the residuals run in waves, as those of a wrong curve do and noise does not.

    The correlation of neighbours must be beyond chance, and above `least`.
    """
    usual = 5 * np.median(np.abs(residuals)) or 1.0
    tamed = np.tanh(residuals / usual)  # An outlier would hide the waves.
    limit = max(_BEYOND_CHANCE / math.sqrt(len(tamed)), least)
    return bool(tamed[1:] @ tamed[:-1] > limit * (tamed @ tamed))


class _Minimum(NamedTuple):
    merit: float
    candidate: Candidate
    is_aliased: bool


class StartFinder:
    """Descends from the best of many guesses, again and again. `best` is always usable.

    Two rounds in three vary one of the best fits so far, so that the parts of a model, such as its
    peaks, can be found one by one.
    """

    def __init__(self, task: Task, loss: Loss, guesses: Guesses) -> None:
        self._task, self._loss, self._guesses = task, loss, guesses
        self._leader: _Minimum | None = None
        self._parents: list[_Minimum] = []

    @property
    def best(self) -> Candidate | None:
        return self._leader and self._leader.candidate

    def search(self, budget: float) -> None:
        """Search with no start at all. Giving the best its natural form costs a little more."""
        with self._task.limit(budget):
            self._search()
        self._restate(lambda best: twins.with_signs(self._projection, best, np.ones_like(best.x)))

    def search_near(self, start: Vector, reached: Vector, budget: float) -> None:
        """Search around a start that `reached` a wrong fit, until one looks right."""
        with self._task.limit(budget):
            self._search_near(start, reached)
        self._restate(lambda best: twins.with_signs(self._projection, best, start))
        self._restate(lambda best: twins.nearest_order(self._projection, best, start))

    def _search(self) -> None:
        task = self._task
        probes = self._probes()
        origin = task.domain.clip(np.zeros(task.dimension))
        ends = task.domain.clip(origin + np.array([[1], [-1]]) * _FAR * self._guesses.level)
        far = np.where(ends[0] - origin >= origin - ends[1], ends[0], ends[1])
        self._project(origin, far, probes)
        self._keep(self._projection.solve(probes[0]))
        idle = 0
        for has_gained in self._rounds(self._guesses.draw):
            idle = 0 if has_gained else idle + 1
            if idle >= self._patience * (_SUSPICION if self._looks_wrong() else 1):
                break

    def _search_near(self, start: Vector, reached: Vector) -> None:
        task = self._task
        sizes = np.where(start, start, task.scale)

        def near(count: int) -> Matrix:
            factors = task.rng.lognormal(0, _SPREAD, (count, task.dimension))
            return task.domain.clip(start + sizes * (factors - 1))

        def draw(count: int) -> Matrix:
            if not self._guesses.has_hints:
                return near(count)
            is_near = task.rng.random((count, 1)) < 0.5
            return np.where(is_near, near(count), self._guesses.draw(count))

        ends = task.domain.clip(start + np.array([[1], [-1]]) * np.abs(sizes))
        self._project(start, np.where(ends[0] > start, ends[0], ends[1]), draw(_PROBES))
        self._keep(self._projection.solve(reached))
        self._keep(self._projection.descend(self._projection.solve(start), 4 * _STEPS))
        # A fit that merely looks better may still be a neighbour of the right one.
        idle = 0
        for has_gained in self._rounds(draw):
            idle = 0 if has_gained else idle + 1
            if idle >= (self._patience if self._looks_wrong() else len(self._nonlinear)):
                break

    def _restate(self, twin: Callable[[Candidate], Candidate]) -> None:
        if (leader := self._leader) is not None:
            with self._task.limit(self._task.remaining // 4):
                self._leader = leader._replace(candidate=twin(leader.candidate))

    def _project(self, origin: Vector, far: Vector, probes: Matrix) -> None:
        self._projection = Projection(self._task, self._loss, origin, far)
        self._projection.find_linear(probes)
        self._nonlinear = np.flatnonzero(~self._projection.linear)
        self._patience = _PATIENCE * len(self._nonlinear)

    def _rounds(self, draw: Callable[[int], Matrix]) -> Iterator[bool]:
        """Yield after each descent whether it led to a better fit than any before."""
        rng, nonlinear = self._task.rng, self._nonlinear
        ways = [None, _replace_some, _shake] if len(nonlinear) > 1 else [None] * len(nonlinear)
        stale = 0
        for vary in itertools.cycle(ways):
            guesses = draw(_DRAWS)
            if vary is not None and self._parents:
                parent = self._parents[rng.integers(len(self._parents))].candidate.x[nonlinear]
                guesses[:, nonlinear] = vary(parent, guesses[:, nonlinear], rng)
            lead, family_lead = (
                _merit([self._leader] if self._leader else []),
                _merit(self._parents),
            )
            merit = self._descend_from_best(guesses, family_lead)
            stale = 0 if merit < family_lead * (1 - _SAME) else stale + 1
            # Parents whose terms have taken the wrong roles never get out of them.
            if stale >= _STALE * len(nonlinear):
                self._parents, stale = [], 0
            yield merit < lead * (1 - _SAME)

    def _probes(self) -> Matrix:
        """Return points at which the residuals are finite, and note how large they are at least."""
        found: list[Vector] = []
        sizes: list[float] = []
        while len(found) < min(_PROBES, self._task.remaining // 20 + 1):
            guesses = self._guesses.draw(_PROBES // 4)
            largest = np.abs(self._task.evaluate(guesses).residuals).max(axis=1)
            # Beyond this, the linear parameters could not be made large without overflow.
            is_usable = largest < 1e100
            found += list(guesses[is_usable])
            sizes += list(largest[is_usable])
        self._guesses.level = min(sizes) or 1.0
        return np.array(found)

    def _descend_from_best(self, guesses: Matrix, lead: float) -> float:
        """Return the merit that this led to. A descent that beats `lead` is carried further."""
        projection = self._projection
        screened = sorted(map(projection.solve, guesses), key=lambda each: each.score)
        # A wave that is too fast for the data fits as well as the slow one that it is an alias of.
        resolved = (each for each in screened if self._sharpness(each) <= self._guesses.resolution)
        found = projection.descend(next(resolved, screened[0]), _STEPS)
        if found.score < lead * (1 - _SAME):
            found = projection.descend(found, 4 * _STEPS)
        return self._keep(found)

    def _sharpness(self, candidate: Candidate) -> float:
        if candidate.score == math.inf:
            return math.inf
        slopes = self._projection.slopes(candidate)
        values = candidate.x[~self._projection.linear]
        size = np.linalg.norm(candidate.curve * candidate.weights) or 1.0
        with np.errstate(all="ignore"):
            return float((np.linalg.norm(slopes * values[:, None], axis=1) / size).max(initial=0))

    def _keep(self, found: Candidate) -> float:
        """Rank a minimum among the others: by its score, and between equals, the gentler first."""
        if found.score == math.inf:
            return math.inf
        sharpness = self._sharpness(found)
        excess = sharpness > self._guesses.resolution
        merit = found.score * (1 + 0.2 * excess + 10 * _SAME * math.log1p(min(sharpness, 1e9)))
        minimum = _Minimum(merit, found, excess)
        if self._leader is None or merit < self._leader.merit:
            self._leader = minimum
        if all(abs(each.merit - merit) > _SAME * merit for each in self._parents):
            self._parents = sorted([*self._parents, minimum], key=lambda each: each.merit)[
                :_PARENTS
            ]
        return merit

    def _looks_wrong(self) -> bool:
        leader = self._leader
        return leader is None or leader.is_aliased or is_wavy(leader.candidate.residuals)


def _merit(minima: list[_Minimum]) -> float:
    return minima[0].merit if minima else math.inf


def _replace_some(parent: Vector, fresh: Matrix, rng: np.random.Generator) -> Matrix:
    """Give each guess one or two fresh values, and the parent's for the rest."""
    places = rng.random(fresh.shape).argsort(axis=1)
    counts = rng.integers(1, min(len(parent), 3), (len(fresh), 1))
    return np.where(places < counts, fresh, parent)


def _shake(parent: Vector, fresh: Matrix, rng: np.random.Generator) -> Matrix:
    """Move every value, and copy some from the others: that splits a peak which stands for two."""
    copies = rng.choice(parent, fresh.shape)
    values = np.where(rng.random(fresh.shape) < _COPIED, copies, parent)
    return np.asarray(values * rng.lognormal(0, _SPREAD, fresh.shape))

"""Choosing each evaluation by its expected improvement."""

import math

import numpy as np

from thalweg import Matrix, Search, Task, Vector
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms._shared.batches import whole_batches
from thalweg_algorithms._shared.neighbours import neighbours
from thalweg_algorithms._shared.novelty import is_new
from thalweg_algorithms.bo.surrogate import Surrogate

LEADERS = 3
"""Candidates are drawn near this many of the best points."""

FAR, NEAR, REFINED = 150, 75, 100
"""Candidates from the whole box, near each leader, and twice over near the winner so far."""

FORCED_CHOICE_EVERY = 4
"""An option that was tried with poor settings of the other variables needs a second chance."""

SPACING = 0.005
"""Points closer than this share of `scale` in every variable are one experiment."""

FEWEST_RESULTS = 3
"""With fewer, a model knows nothing, however many points are pending."""

MIXED_INITIAL = 4
"""Random points in a space with integers or choices. In tuning, the model's own are worth more."""

MOST_PENDING = 100
"""The model allows for so many of the latest pending points. The rest are only kept away from."""

LAST_RESORT = 1000
"""Random points that are tried when no candidate is new, as in a grid that is nearly used up."""


def initial_points(task: Task, evaluations: int) -> int:
    """Enough for a slope and a little more, but never much above a quarter of the evaluations."""
    if task.integral.any():
        return MIXED_INITIAL
    return 1 + max(2, min(task.dimension + 2, evaluations // 4))


class BayesianSearch:
    """Iterate over it to evaluate one batch at a time, or call `propose`.

    It learns from whatever the archive holds, after filling it to `initial` random points.
    `x` and `value` are the best point; under noise, by the model's estimate.
    """

    def __init__(self, archive: Archive, initial: int) -> None:
        self.task, self.archive, self.initial = archive.task, archive, initial
        self.surrogate = Surrogate(archive)
        self.x, self.value = self.task.best.x, math.inf
        self._note(archive.points[archive.own], archive.values[archive.own])

    def __iter__(self) -> Search:
        task, archive = self.task, self.archive
        while True:
            count = whole_batches(max(self.initial - self._results, 1), task.batch)
            points = self.propose(count)
            # Where it finds nothing new, chance may; and repeats let the core see the end.
            points = np.vstack([points, task.snap(task.sample(count - len(points)))])
            values = archive.evaluate(points)[:, 0]
            if not task.noisy:
                self._note(points, values)
            yield

    def propose(self, count: int) -> Matrix:
        """Return up to `count` new experiments, apart from each other and from the pending ones."""
        task, archive, surrogate = self.task, self.archive, self.surrogate
        taken, pending = self._taken(), task.snap(archive.pending)
        is_modelled = self._results >= max(self.initial - len(pending), FEWEST_RESULTS)
        if is_modelled:
            surrogate.fit()
            if task.noisy and len(archive):
                self.x, self.value = surrogate.leaders[0], float(surrogate.values[0])
                task.nominate(self.x)
        chosen, unassumed = pending[:0], pending[-MOST_PENDING:]
        for row in range(count):
            avoided = np.vstack([taken, pending, chosen])
            if is_modelled:
                for x in unassumed:
                    surrogate.assume(x)
                turn = self._results + len(pending) + row
                found = self._choose(avoided, turn % FORCED_CHOICE_EVERY == 0)
            else:
                found = self._first_new(task.snap(task.sample(1)), avoided)
            if not len(found):
                found = self._first_new(task.snap(task.sample(LAST_RESORT)), avoided)
            chosen, unassumed = np.vstack([chosen, found]), found
            if not len(found):
                break
        return chosen

    def leader(self) -> Vector | None:
        """The best of the archive's own points by the models, if any has a value."""
        archive = self.archive
        self.surrogate.fit()
        held = (x for x in self.surrogate.leaders if archive.holds(x))
        return next((x for x in held if archive.outputs_at(x)[0] < math.inf), None)

    @property
    def _results(self) -> int:
        return len(self.archive) + len(self.archive.earlier)

    def _note(self, points: Matrix, values: Vector) -> None:
        if values.min(initial=math.inf) < self.value:
            self.x, self.value = points[values.argmin()], float(values.min())

    def _taken(self) -> Matrix:
        """The points not to repeat. On a noisy grid a repeat is exact, and worth its price."""
        task, archive, earlier = self.task, self.archive, self.archive.earlier
        if task.noisy and task.integral.all():
            return archive.points[:0]
        own = task.snap(archive.points[archive.own])
        return own if earlier.is_outdated else np.vstack([own, earlier.points])

    def _choose(self, avoided: Matrix, force_choice: bool) -> Matrix:
        """The best of many candidates, drawn widely at first and then near the winner."""
        task = self.task
        near = [neighbours(task, leader, NEAR) for leader in self.surrogate.leaders[:LEADERS]]
        candidates = np.vstack([task.snap(task.sample(FAR)), *near])
        held = np.zeros(task.dimension, dtype=bool)
        if force_choice and task.categorical.any():
            held[task.rng.choice(np.flatnonzero(task.categorical))] = True
            candidates = task.snap(np.where(held, task.sample(1), candidates))
        for _ in range(2):
            if not len(winner := self._winner(candidates, avoided)):
                return winner
            near_winner = np.where(held, winner, neighbours(task, winner[0], REFINED))
            candidates = np.vstack([winner, task.snap(near_winner) if held.any() else near_winner])
        return self._winner(candidates, avoided)

    def _winner(self, candidates: Matrix, avoided: Matrix) -> Matrix:
        order = np.argsort(-self.surrogate.score(candidates), kind="stable")
        return self._first_new(candidates[order], avoided)

    def _first_new(self, candidates: Matrix, avoided: Matrix) -> Matrix:
        """The first candidate that is a new experiment, as a batch of one or of none."""
        new = (x[None] for x in candidates if is_new(self.task, x, avoided, SPACING))
        return next(new, candidates[:0])

"""Choosing each point by the hypervolume that models expect it to add, if it is feasible."""

import math

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr, ndtri

from thalweg import Evaluations, Indices, Matrix, Search, Task, Vector
from thalweg_algorithms._shared.dominance import best_first, layers
from thalweg_algorithms.frontier.breeding import OPERATORS, Family, Parents, breed
from thalweg_algorithms.frontier.gains import REFERENCE, Gains
from thalweg_algorithms.frontier.model import Model

MOST_POINTS, MOST_TUNED = 220, 110
"""How many evaluations a model is fitted to, and tuned on. Half are the latest."""

MOST_CONSTRAINTS = 12
"""So many have a model: those that are broken most often."""

POINTS_FOR_EACH_MORE, MOST_AT_ONCE = 90, 7
"""One fit chooses one more point for every so many evaluations, which keeps its cost level."""

CANDIDATES, FINALISTS, ROUNDS, REFINED = 300, 16, 3, 80
"""Candidates are screened by a hopeful guess, the finalists scored by draws, and then varied."""

DRAWS, HOPE = 24, 1.5
"""Draws for an expected gain; standard deviations below the mean for the hopeful guess."""

FAR_SHARE, FAR_POINTS = 0.15, 25
"""How often gains count up to the worst values seen, and not only near the front, which extends
its ends. It is this share, and the rest falls to a half over so many evaluations."""

INWARD_SHARE, SAME = 0.4, 1e-6
"""How often no gain counts beyond the best of an objective; the share within which values tie."""

TEMPERS = 0.25, 0.5, 1.0
"""Factors on the deviations, one drawn for each choice. Taken whole, they favour the corners."""

FEWEST_PARENTS = 8


def search(task: Task, count: int) -> Search:
    """Spend about `count` evaluations: first on a Latin hypercube, then as the models advise."""
    x, found, _ = task.known
    end, advisor = task.spent + count, _Advisor(task)
    opening = max(min(2 * task.dimension + 2, task.remaining // 4), 4)
    design = list(_hypercube(task, max(opening - len(x) - len(task.pending), 0)))
    while task.spent < end:
        wanted, before = task.vacancies, task.spent
        if not task.asynchronous:
            at_once = max(len(design), min(1 + len(x) // POINTS_FOR_EACH_MORE, MOST_AT_ONCE))
            wanted = min(math.ceil(at_once / task.batch) * task.batch, task.remaining)
        chosen, design = design[:wanted], design[wanted:]
        for point in chosen:
            task.submit(point)
        if (wanted := wanted - len(chosen)) > 0:
            can_model = np.count_nonzero(~found.failed) >= 3
            for point in (
                advisor.advise(x, found, wanted) if can_model else _hypercube(task, wanted)
            ):
                task.submit(point)
        is_stuck = wanted > 0 and task.spent == before
        came = task.wait()
        x, found = np.vstack([x, came.x]), Evaluations.join([found, came.evaluations])
        yield
        if is_stuck:  # Nothing new is left near the front of a discrete space.
            return


def _hypercube(task: Task, count: int) -> Matrix:
    strata = task.rng.random((count, task.dimension)).argsort(axis=0)
    unit = (strata + task.rng.random(strata.shape)) / max(count, 1)
    is_finite = np.isfinite(task.upper - task.lower)
    spread = np.where(is_finite, task.lower, 0) + unit * task.scale
    return task.snap(spread if is_finite.all() else np.where(is_finite, spread, task.sample(count)))


class _Advisor:
    """Keeps a model of each objective and of each constraint that matters."""

    def __init__(self, task: Task) -> None:
        self._task, self._models = task, dict[int, Model]()

    def advise(self, x: Matrix, found: Evaluations, count: int) -> list[Vector]:
        """Return up to `count` new points. Each is taken to give its mean before the next."""
        task, rng = self._task, self._task.rng
        self._centre, self._seen, self._failed = x[~found.failed].mean(axis=0), x, found.failed
        self._fit(x, found)
        parents, front = self._parents(x, found), task.front.evaluations.objectives
        is_far = rng.random() < FAR_SHARE + (1 - FAR_SHARE) / (1 + (len(x) / FAR_POINTS) ** 2)
        self._set_units(front, found.objectives[~found.failed], is_far)
        self._front = (front - self._low) / self._span
        # Each objective's draws are evenly spaced quantiles, in an order of their own.
        strata = rng.random((DRAWS, task.objectives)).argsort(axis=0)
        self._temper = rng.choice(TEMPERS)
        self._draws = self._temper * ndtri((strata + 0.5) / DRAWS)
        self._taken = {point.tobytes() for point in task.snap(np.vstack([x, task.pending])) + 0.0}
        self._assume(task.pending)
        size = CANDIDATES + 20 * count
        bred = breed(task, parents.draw(rng, size), rng.integers(len(OPERATORS), size=size))
        pool = self._unseen(np.vstack([bred, _hypercube(task, size // 10)]))
        outlook, chosen = self._predict(pool), list[Vector]()
        for _ in range(count):
            if not len(pool):
                break
            scores = self._scores(outlook)
            for _ in range(max(ROUNDS - len(chosen), 1) if count > 1 else ROUNDS):
                leaders = pool[np.argsort(-scores)[: FINALISTS // 4]]
                relatives = leaders[rng.integers(len(leaders), size=(2, REFINED))]
                family = Family(relatives[0], relatives[1], *parents.draw(rng, REFINED)[:2])
                varied = self._unseen(breed(task, family, rng.choice([0, 1, 1, 2, 2, 4], REFINED)))
                pool, more = np.vstack([pool, varied]), self._predict(varied)
                outlook, scores = np.vstack([outlook, more]), np.append(scores, self._scores(more))
            chosen.append(best := pool[scores.argmax()])
            self._taken.add(best.tobytes())
            self._assume(best[None])
            is_left = (pool != best).any(axis=1)
            pool, outlook = pool[is_left], outlook[is_left]
        return chosen

    def _fit(self, x: Matrix, found: Evaluations) -> None:
        task, outputs = self._task, np.hstack([found.objectives, found.inequalities])
        breaks = (found.inequalities > 0).sum(axis=0)
        broken = np.argsort(-breaks, kind="stable")[
            : min(np.count_nonzero(breaks), MOST_CONSTRAINTS)
        ]
        self._limits = []
        for column in [*range(task.objectives), *(task.objectives + broken).tolist()]:
            rows = np.flatnonzero(~found.failed & np.isfinite(outputs[:, column]))
            if len(rows) < 3:
                continue
            steps = 15 if column not in self._models else 3 if len(rows) < 50 else 1
            model = self._models.setdefault(column, Model(task.categorical))
            tuned, fitted = (self._some(rows, most) for most in (MOST_TUNED, MOST_POINTS))
            model.tune(self._unit(x[tuned]), outputs[tuned, column], steps)
            model.fit(self._unit(x[fitted]), outputs[fitted, column])
            self._limits += [model] * (column >= task.objectives)

    def _some(self, rows: Indices, most: int) -> Indices:
        if len(rows) <= most:
            return rows
        earlier = self._task.rng.choice(rows[: -most // 2], most // 2, replace=False)
        return np.concatenate([earlier, rows[-most // 2 :]])

    def _unit(self, x: Matrix) -> Matrix:
        return np.asarray((x - self._centre) / self._task.scale)

    def _parents(self, x: Matrix, found: Evaluations) -> Parents:
        """Return the best points: the front, and the next best while that is small."""
        x, found = self._task.clip(x[~found.failed]), found[~found.failed]
        violations = self._task.violations(found)
        count = max(np.count_nonzero(layers(found.objectives, violations) == 0), FEWEST_PARENTS)
        best = best_first(found.objectives, violations)[:count]
        return Parents(x[best], found.objectives[best])

    def _set_units(self, front: Matrix, seen: Matrix, is_far: bool) -> None:
        """Measure by the front's range, or by that of all values while the front has none."""
        self._low = (front if len(front) else seen).min(axis=0)
        span = np.ptp(front, axis=0) if len(front) else np.zeros(len(self._low))
        for fallback in (np.median(seen, axis=0) - self._low, np.ptp(seen, axis=0), 1):
            span = np.where(span > 0, span, fallback)
        # A best value that several points share is a floor, such as no cost at all. Hoping to pass
        # it would promise a whole slab of volume, and draw every evaluation to the edge.
        is_floor = (np.abs(seen - self._low) <= SAME * span).sum(axis=0) > 1
        self._floors = np.where(is_floor | (self._task.rng.random() < INWARD_SHARE), 0, -2)
        self._span = np.clip(seen.max(axis=0) - self._low, 2 * span, None) if is_far else span

    def _unseen(self, points: Matrix) -> Matrix:
        points = self._task.snap(points) + 0.0
        new = {key: row for row, p in enumerate(points) if (key := p.tobytes()) not in self._taken}
        return points[list(new.values())]

    def _predict(self, points: Matrix) -> Matrix:
        """Return for each point the means, the deviations and the log of its chance to count."""
        unit, count = self._unit(points), self._task.objectives
        means, deviations = zip(*(self._models[i].predict(unit) for i in range(count)), strict=True)
        chance = np.zeros(len(points))
        for model in self._limits:
            mean, deviation = model.predict(unit)
            chance += log_ndtr((model.scale.forth(np.zeros(1)) - mean) / deviation)
        if self._failed.any():  # Evaluations vote on whether a point will fail, the nearest most.
            votes = (cdist(unit, self._unit(self._seen), "sqeuclidean") + 1e-12) ** -3
            chance += 4 * np.log(votes @ ~self._failed / votes.sum(axis=1) + 1e-12)
        return np.column_stack([*means, *deviations, chance])

    def _objectives(self, outlook: Matrix, draws: Matrix) -> Matrix:
        """Return the objectives at so many deviations from the mean, for each point and draw."""
        count, columns = self._task.objectives, []
        for i in range(count):
            model, values = (
                self._models[i],
                outlook[:, i, None] + outlook[:, count + i, None] * draws[:, i],
            )
            columns.append(model.scale.back(values).ravel() * model.unit)
        return np.asarray(
            ((np.column_stack(columns) - self._low) / self._span).clip(self._floors, 1e6)
        )

    def _assume(self, points: Matrix) -> None:
        """Add to the front what points that are under way are expected to give."""
        if len(points):
            outlook = self._predict(points)
            means = self._objectives(outlook, np.zeros((1, self._task.objectives)))
            self._front = np.vstack([self._front, means])
        self._gains = Gains(self._front, REFERENCE, self._task.rng)

    def _scores(self, outlook: Matrix) -> Vector:
        """Return the logarithm of each expected gain; far less for all but the finalists."""
        chance, count = outlook[:, -1], self._task.objectives
        if not len(self._front):
            return chance
        hopeful = self._gains(self._objectives(outlook, np.full((1, count), -HOPE * self._temper)))
        likely = self._gains(self._objectives(outlook, np.zeros((1, count))))
        # With no gain in sight, the least known point is the best to try.
        doubt = np.log(outlook[:, count:-1]).mean(axis=1)
        scores = np.log(likely + hopeful / 8 + 1e-30 * np.exp(doubt.clip(-50, 10))) + chance
        finalists = np.argsort(-scores)[:FINALISTS]
        draws = self._gains(self._objectives(outlook[finalists], self._draws))
        expected = np.log(draws.reshape(-1, DRAWS).mean(axis=1) + 1e-300) + chance[finalists]
        scores -= 20
        scores[finalists] = np.maximum(scores[finalists], expected)
        return np.asarray(scores)

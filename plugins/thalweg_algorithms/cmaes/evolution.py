"""One run of CMA-ES, from a start to convergence."""

import math
from collections import deque
from statistics import median

import numpy as np

from thalweg import Matrix, Search, Task, Vector
from thalweg_algorithms._shared.grid import snap
from thalweg_algorithms._shared.mirror import FAR, Mirror
from thalweg_algorithms.cmaes.distribution import Distribution
from thalweg_algorithms.cmaes.surrogate import Surrogate

FULL_COVARIANCE_LIMIT = 200
"""Above this many variables a full covariance takes too many evaluations to learn."""

STOP_CHECK_GAP, STAGNATION_CHECK_GAP = 4, 16
"""Generations between two tests for an end, which would slow a cheap objective's every step."""

VALUE_TOLERANCE = 1e-13
"""The tutorial's TolFun, but relative: values that vary by less than this share are level."""


class Evolution:
    """Iterate over it to run one generation at a time. `x` and `value` are its best point.

    `spread` holds the first standard deviations. `bests` and `typical` hold the least and the
    median value of recent generations, and `window` is the tutorial's span for judging them.
    """

    def __init__(
        self,
        task: Task,
        start: Vector,
        spread: Vector,
        size: int,
        *,
        surrogate: bool = False,
        diagonal: bool | None = None,
        batch: int = 1,
    ) -> None:
        n = task.dimension
        diagonal = n > FULL_COVARIANCE_LIMIT if diagonal is None else diagonal
        self.task, self.x, self.value = task, start, math.inf
        self.mirror = Mirror(task)
        self.normal = Distribution(self.mirror.unfold(start), spread, size, diagonal)
        self.model = Surrogate(n, size, batch) if surrogate else None
        # Without a floor an integer variable freezes as soon as all samples round to one value.
        floor = min(0.25, max(0.15, self.normal.mu_eff / n))
        # Wider than a third of the box, samples would only meet their own mirror images.
        self.limits = np.where(task.integral, floor, 0.0), self.mirror.width / 3
        self.window = 10 + math.ceil(30 * n / size)
        self.bests: deque[float] = deque(maxlen=20 * self.window)
        self.typical: deque[float] = deque(maxlen=20 * self.window)
        self.guess: Vector | None = None  # The surrogate's minimum, for the next generation.

    def __iter__(self) -> Search:
        while True:
            self.normal.confine(*self.limits)
            ranked = self._generation()
            if self.task.noisy:  # The mean averages the noise away, as no single point does.
                self.task.nominate(self.mirror.fold(self.normal.mean))
            yield
            try:
                self.normal.update(ranked)
            except np.linalg.LinAlgError:
                return
            if self.normal.generation % STOP_CHECK_GAP == 0 and self._has_ended():
                return

    def variation(self, generations: int) -> float:
        """The range of the values in the last generations; infinite before there are so many."""
        if len(self.bests) < generations:
            return math.inf
        recent = range(-generations, 0)
        high, low = max(self.typical[i] for i in recent), min(self.bests[i] for i in recent)
        return high - low if high > low else 0.0

    def _generation(self) -> Matrix:
        """Sample and evaluate; return the normal numbers behind the points, best first."""
        task, normal, model = self.task, self.normal, self.model
        normals = task.rng.standard_normal((normal.size, task.dimension))
        if self.guess is not None:
            normals[0], self.guess = self._normals_of(self.guess), None
        points = self.mirror.fold(normal.points(normals))
        if task.integral.any():
            points = snap(task, points)
        if model is None or model.resting():
            scores = values = task.values(points)
            if model is not None:
                model.remember(points, values)
        else:
            whitening, centre = normal.whitening(), self.mirror.fold(normal.mean)
            scores, values = model.screen(task, points, centre, whitening)
            if (minimum := model.minimum()) is not None:
                guess = normal.points(minimum) + (centre - normal.mean)
                self.guess = self.mirror.unfold(task.clip(guess))
        order = np.argsort(values)  # Points that the model ranked without a value come last.
        best = float(values[order[0]])
        if best < self.value:
            self.x, self.value = points[order[0]], best
        self.bests.append(best)
        self.typical.append(float(values[order[np.count_nonzero(~np.isnan(values)) // 2]]))
        return normals[order if scores is values else np.argsort(scores)]

    def _normals_of(self, point: Vector) -> Vector:
        """Normal numbers that lead towards a point, no longer than random ones would be."""
        n = len(point)
        z = (point - self.normal.mean) @ self.normal.whitening()
        # Hansen, Injecting External Solutions Into CMA-ES (2011).
        longest = math.sqrt(n) + 2 * n / (n + 2)
        return z * (longest / max(longest, math.hypot(*z)))

    def _has_ended(self) -> bool:
        """Whether values are level or stagnant, or steps are lost in rounding or near overflow."""
        normal = self.normal
        if self.variation(self.window // 2) <= VALUE_TOLERANCE * abs(min(self.value, 1e300)):
            return True
        real = ~self.task.integral
        resolution = 1e-15 * np.abs(normal.mean) + 1e-18 * self.task.scale
        deviations = normal.deviations
        frozen = real.any() and (deviations < resolution)[real].all()
        extreme = deviations.max() > FAR or not 1e-100 < normal.sigma < 1e100
        return bool(frozen or extreme) or self._stagnant()

    def _stagnant(self) -> bool:
        """Whether neither the best nor the typical value has fallen for a long time."""
        span = min(max(3 * self.window, self.normal.generation // 4), 20 * self.window)
        if len(self.bests) < span or self.normal.generation % STAGNATION_CHECK_GAP:
            return False
        third = span // 3
        histories = list(self.bests)[-span:], list(self.typical)[-span:]
        return all(median(past[-third:]) >= median(past[:third]) for past in histories)

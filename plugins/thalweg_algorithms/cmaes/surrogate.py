"""Ranking a generation with few evaluations, by a linear or quadratic model of recent ones.

After Hansen, A Global Surrogate Assisted CMA-ES (GECCO 2019). Two changes save time: a
generation starts from about as many evaluations as the last one needed, and the model rests
for ever longer while it fails to save half of a generation.
"""

import math

import numpy as np

from thalweg import Indices, Matrix, Task, Vector
from thalweg_algorithms._shared.batches import whole_batches

TRUSTED_AGREEMENT = 0.85
"""Kendall's tau between the model and recent values from which it ranks the rest (the paper's)."""

MOST_FAILURES = 7
"""Each failure in a row doubles the model's rest, up to 2⁷/4 = 32 generations."""

ROWS_PER_TERM = 1.1
"""How many evaluations a model needs for each of its coefficients."""


@np.errstate(all="ignore")
def rank_agreement(first: Vector, second: Vector) -> float:
    """Kendall's tau-b: 1 for the same order, -1 for the reverse."""
    a, b = np.sign(first[:, None] - first).ravel(), np.sign(second[:, None] - second).ravel()
    return float(a @ b) / math.sqrt(max(1.0, float((a @ a) * (b @ b))))


class Surrogate:
    """The newest evaluations, and a weighted least-squares polynomial through the best of them."""

    def __init__(self, dimension: int, size: int, batch: int) -> None:
        rows, columns = np.triu_indices(dimension, 1)
        axes = np.arange(dimension)
        self.pairs = np.concatenate([axes, rows]), np.concatenate([axes, columns])
        # Linear, with squares, and with all products: each is a prefix of the next.
        self.term_counts = [dimension + 1, 2 * dimension + 1, dimension + 1 + len(self.pairs[0])]
        self.capacity = max(size, 2 * self.term_counts[-1])
        self.points, self.values = np.empty((0, dimension)), np.empty(0)
        self.coefficients = np.empty(0)
        self.batch = batch
        # The last generation's evaluations, generations left to rest, and failures in a row.
        self.needed, self.rest, self.failures = 1, 0, 0

    def resting(self) -> bool:
        """Whether this generation should be evaluated in full, without the model."""
        self.rest -= 1
        return self.rest >= 0 or len(self.values) < self.term_counts[0]

    def remember(self, points: Matrix, values: Vector) -> None:
        """Add evaluations; among them the worst will be forgotten first."""
        order = np.argsort(-values)
        order = order[np.isfinite(values[order])]
        self.points = np.concatenate([self.points, points[order]])[-self.capacity :]
        self.values = np.concatenate([self.values, values[order]])[-self.capacity :]

    def screen(
        self, task: Task, points: Matrix, centre: Vector, whitening: Matrix
    ) -> tuple[Vector, Vector]:
        """Evaluate the most promising points until the model ranks well.

        Returns scores to rank all the points by, and their values (NaN where not evaluated).
        """
        size, known = len(points), len(self.values)
        terms = self._terms((np.concatenate([self.points, points]) - centre) @ whitening)
        values = np.concatenate([self.values, np.full(size, np.nan)])
        fresh, rows = values[known:], np.arange(known)
        scores = self._fit(terms, values, rows)[known:]
        count, done = max(1 + size // 50, self.needed // 2), 0
        while done < size:
            count = min(size, whole_batches(count, self.batch))
            promise = np.where(np.isnan(fresh), np.fmin(scores, 1e300), np.inf)
            chosen = np.argsort(promise)[: count - done]
            fresh[chosen] = task.values(points[chosen])
            done, count = count, 2 * count
            if np.isinf(fresh).any():  # No polynomial knows where the objective fails.
                count = size
                continue
            rows = np.concatenate([rows, known + chosen[::-1]])[-self.capacity :]
            predicted = self._fit(terms, values, rows)
            scores = predicted[known:]
            # The model is judged on the newest evaluations, and on at least 15.
            recent = rows[-int(max(15, min(1.2 * done, 0.75 * size))) :]
            if rank_agreement(predicted[recent], values[recent]) >= TRUSTED_AGREEMENT:
                break
        self.failures = min(self.failures + 1, MOST_FAILURES) if 2 * done > size else 0
        self.rest = 2**self.failures // 4
        self.needed = done
        self.remember(points, fresh)
        return fresh if done == size else scores, fresh

    def minimum(self) -> Vector | None:
        """Where the last model is stationary, in its own coordinates; None if it is linear."""
        n = self.points.shape[1]
        quadratic = self.coefficients[n + 1 :]
        if not len(quadratic):
            return None
        half = np.zeros((n, n))
        half[self.pairs[0][: len(quadratic)], self.pairs[1][: len(quadratic)]] = quadratic
        try:
            place = np.linalg.solve(half + half.T, -self.coefficients[1 : n + 1])
        except np.linalg.LinAlgError:
            return None
        return np.asarray(place) if np.abs(place).max() < 1e50 else None

    @np.errstate(all="ignore")
    def _terms(self, z: Matrix) -> Matrix:
        """Return each point's row of the design matrix: 1, z, and the products of pairs."""
        return np.hstack([np.ones((len(z), 1)), z, z[:, self.pairs[0]] * z[:, self.pairs[1]]])

    @np.errstate(all="ignore")
    def _fit(self, terms: Matrix, values: Vector, rows: Indices) -> Vector:
        """Fit the richest model that these rows determine, and predict every row."""
        determined = (count for count in self.term_counts if ROWS_PER_TERM * count <= len(rows))
        width = max(determined, default=self.term_counts[0])
        # The worst quarter is left out, and the weights fall from 20 for the best towards 1.
        kept = max(int(0.75 * len(rows)), int(ROWS_PER_TERM * width) + 1)
        rows = rows[np.argsort(values[rows])[:kept]]
        weights = 20 - 19 / len(rows) * np.arange(len(rows))
        heights = values[rows] - values[rows[0]]
        design = terms[rows, :width] * weights[:, None]
        gram = design.T @ design
        diagonal = gram.ravel()[:: width + 1]
        diagonal += 1e-13 * diagonal + 1e-100  # A ridge, for terms that the rows leave open.
        target = weights * (heights / (heights[-1] or 1))
        try:
            solution = np.linalg.solve(gram, target @ design)
            self.coefficients = np.nan_to_num(solution, posinf=0, neginf=0)
        except np.linalg.LinAlgError:  # A level model agrees with no ranking, so it is not used.
            self.coefficients = np.zeros(width)
        return terms[:, :width] @ self.coefficients

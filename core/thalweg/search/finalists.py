"""Choosing the answer of a noisy run: the lowest draw is luck, so the finalists are drawn again."""

import math
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.ledger import rank

SHARE = 0.2  # Of the budget, and of the time.
_KEPT = 32
_VERDICT_SHARE = 0.3
_MOST_DRAWS = 5000


class Verdict(NamedTuple):
    """The winner, with the mean row and the standard error of draws that did not choose it."""

    x: Vector
    row: Vector
    stderr: float
    draws: int


def reserve(remaining: int) -> int:
    """Return the evaluations to keep back from the search."""
    return min(max(int(SHARE * remaining), 2), _MOST_DRAWS, remaining)


class Finalists:
    """Watches a run for its best draws and its latest points."""

    def __init__(self, gate: Gate, start: Vector) -> None:
        self._gate, self._start = gate, start
        self._best = self._recent = np.empty((0, len(start)))
        self._scores = np.empty((0, 2))

    def watch(self, positions: Matrix, rows: Matrix) -> None:
        """Take note of a batch."""
        valid = rows[:, 0] < math.inf
        self._recent = np.concatenate([self._recent, positions[valid]])[-_KEPT:]
        scores = np.column_stack([rows[:, 0], self._gate.violations(rows)])[valid]
        scores = np.concatenate([self._scores, scores])
        kept = rank(scores[:, 0], scores[:, 1])[:_KEPT]
        self._scores = scores[kept]
        self._best = np.concatenate([self._best, positions[valid]])[kept]

    def decide(self, draws: int) -> Verdict | None:
        """Race the finalists by successive halving, then measure the winner afresh."""
        if not len(self._best) or draws < 1:
            return None
        final = min(max(round(_VERDICT_SHARE * draws), 2), draws)
        left = draws - final
        field = self._field(max(int(left / max(math.log2(left + 1), 1) / 1.5), 1))
        drawn: list[Matrix] = []
        while len(field) > 1:
            each = max(left // (len(field) * math.ceil(math.log2(len(field)))), 1)
            if each * len(field) > left:
                break
            left -= each * len(field)
            drawn += list(self._gate.spend(np.tile(field, (each, 1))).reshape(each, len(field), -1))
            means = np.array([_mean(rows) for rows in np.stack(drawn, axis=1)])
            kept = rank(means[:, 0], self._gate.violations(means))[: (len(field) + 1) // 2]
            field, drawn = field[kept], [rows[kept] for rows in drawn]
        rows = self._gate.spend(np.tile(field[0], (final + left, 1)))
        values = rows[rows[:, 0] < math.inf, 0]
        if not len(values):
            return None
        stderr = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan
        return Verdict(field[0], _mean(rows), float(stderr), len(values))

    def _field(self, size: int) -> Matrix:
        # Noise scatters the good draws around the optimum, so their centre often beats them all.
        centres = [self._best[:8].mean(0), self._best.mean(0), self._recent.mean(0)]
        nominees = [] if self._gate.nominee is None else [self._gate.nominee]
        entrants = np.vstack([*nominees, self._best[:1], *centres, self._start, self._best[1:]])
        entrants = self._gate.domain.clip(entrants[np.isfinite(entrants).all(axis=1)])
        points = self._gate.problem.space.points(entrants)
        firsts = np.unique(points, axis=0, return_index=True)[1]
        return entrants[np.sort(firsts)[:size]]


def _mean(rows: Matrix) -> Vector:
    valid = rows[rows[:, 0] < math.inf]
    mean: Vector = valid.mean(axis=0) if len(valid) else rows[0]
    return mean

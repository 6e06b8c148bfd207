"""Evaluations from before the run, which may be rounded, out of date or outside the box."""

import math

import numpy as np

from thalweg import Matrix
from thalweg_algorithms._shared.ranking import ranking

MOST_ROWS = 1000
"""Of more, the best half of this many are kept, and as many spread evenly over the rest."""

DISAGREEMENT = 0.02
"""A fresh value that misses the old by this share of the typical rise is more than rounding."""


class Earlier:
    """Points and their outputs, as in an archive. A constraint that was not given is NaN."""

    def __init__(self, points: Matrix, outputs: Matrix) -> None:
        if len(points) > MOST_ROWS:
            # Equalities count as inequalities here, which is good enough for a preselection.
            best = ranking(outputs, outputs.shape[1] - 1)[: MOST_ROWS // 2]
            rows = np.union1d(best, np.linspace(0, len(points) - 1, MOST_ROWS // 2).astype(int))
            points, outputs = points[rows], outputs[rows]
        self.points, self.outputs = points, outputs
        self.is_outdated = False

    def __len__(self) -> int:
        return len(self.points)

    def extend(self, points: Matrix, outputs: Matrix) -> None:
        self.points = np.vstack([self.points, points])[-2 * MOST_ROWS :]
        self.outputs = np.vstack([self.outputs, outputs])[-2 * MOST_ROWS :]

    def complete(self) -> tuple[Matrix, Matrix]:
        """The points and outputs of the rows that have every number."""
        rows = np.isfinite(self.outputs).all(axis=1)
        return self.points[rows], self.outputs[rows]

    def check(self, points: Matrix, outputs: Matrix) -> None:
        """Compare fresh evaluations with any at the same points, and move all to their level."""
        for new, old in np.argwhere((points[:, None] == self.points).all(axis=2)):
            if max(outputs[new, 0], self.outputs[old, 0]) == math.inf:
                continue
            changes = np.nan_to_num(outputs[new] - self.outputs[old])
            rises = np.abs(self.outputs[self.outputs[:, 0] < math.inf] - self.outputs[old])
            if (np.abs(changes) > DISAGREEMENT * np.median(np.nan_to_num(rises), axis=0)).any():
                self.is_outdated, self.outputs = True, self.outputs + changes

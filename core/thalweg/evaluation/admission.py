"""The check that keeps points outside the bounds from ever reaching the objective."""

import numpy as np

from thalweg.arrays import Matrix
from thalweg.errors import AlgorithmError
from thalweg.evaluation.ledger import Ledger
from thalweg.problems.space import Box
from thalweg.result import Stop


class Admission:
    """Admits positions inside `domain`. It never clips: one outside is the algorithm's error."""

    def __init__(self, domain: Box, ledger: Ledger) -> None:
        self._ledger = ledger
        # With the largest floats in place of infinities, one comparison also finds NaN and inf.
        self._lower, self._upper = np.nan_to_num(domain.lower), np.nan_to_num(domain.upper)
        lows, highs = set(self._lower.tolist()), set(self._upper.tolist())
        self._cube = (*lows, *highs) if len(lows) == len(highs) == 1 else None

    def check(self, positions: Matrix) -> None:
        """Raise if the run is over, or if the objective must not see these positions."""
        if self._ledger.stop is not None:
            self._ledger.check()
        if positions.ndim != 2 or positions.shape[1] != len(self._lower):
            raise AlgorithmError(
                f"asked for points of shape {positions.shape}, but the problem has "
                f"{len(self._lower)} variables"
            )
        # The extremes alone settle it where all coordinates share their bounds; NaN is both.
        if self._cube and positions.size:
            least, most = positions.item(positions.argmin()), positions.item(positions.argmax())
            if self._cube[0] <= least and most <= self._cube[1]:
                return
        inside = positions >= self._lower
        inside &= positions <= self._upper
        if np.count_nonzero(inside) == inside.size:
            return
        if not np.isfinite(positions).all():
            raise self._ledger.end_search(Stop.DIVERGED)
        row, column = np.argwhere(~inside)[0]
        raise AlgorithmError(
            f"asked for a point outside the bounds: coordinate {column} is "
            f"{positions[row, column]}, not in [{self._lower[column]}, {self._upper[column]}]. "
            "Pass points through task.clip"
        )

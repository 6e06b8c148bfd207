"""Evaluations that need not be paid for again."""

import hashlib
from collections.abc import Callable

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.problems.evaluations import Evaluations, Part
from thalweg.problems.space import Space

# A discrete space's points are kept within about 100 MB, and then the older half is forgotten.
_MOST_NUMBERS = 2_000_000
_MOST_POINTS = 250_000


class Cache:
    """Knows a search's start and the latest single point; if `is_discrete`, every point."""

    def __init__(self, space: Space, is_discrete: bool) -> None:
        self._space, self.is_discrete = space, is_discrete
        self._by_point: dict[bytes, Part] = {}
        self._start: tuple[Vector, Evaluations] | None = None
        self._latest: tuple[bytes, Evaluations] | None = None

    def __len__(self) -> int:
        return len(self._by_point)

    def offer_start(self, x: Vector, evaluation: Evaluations) -> None:
        """Let the next request for `x` cost nothing."""
        self._start = x.copy(), evaluation[0]

    def latest(self, x: Vector) -> Evaluations | None:
        """Return the evaluation at `x` if that was the last point to be asked for alone."""
        return self._latest[1] if self._latest and self._latest[0] == x.tobytes() else None

    def look_up(self, point: Vector) -> Evaluations | None:
        """Return the evaluation at a point of a discrete space, if it is known."""
        part = self._by_point.get(_keys(point[None])[0]) if self.is_discrete else None
        return None if part is None else Evaluations.join([part])

    def fetch(
        self, positions: Matrix, single: bool, spend: Callable[[Matrix, bool], Evaluations]
    ) -> Evaluations:
        """Return the evaluations at `positions`, calling `spend` for those that are not known."""
        if self._start is not None and (at := _find(self._start[0], positions)) is not None:
            (_, evaluations), self._start = self._start, None
            if len(positions) > 1:
                others = self.fetch(np.delete(positions, at, axis=0), False, spend)
                evaluations = Evaluations.join([others[:at], evaluations, others[at:]])
        elif self.is_discrete:
            keys = _keys(self._space.points(positions))
            found = {key: self._by_point[key] for key in keys if key in self._by_point}
            new: dict[bytes, int] = {}
            for row, key in enumerate(keys):
                if key not in found:
                    new.setdefault(key, row)
            fresh = spend(positions[list(new.values())], False)
            found.update(zip(new, fresh.parts(), strict=True))
            evaluations = Evaluations.join([fresh[:0], *(found[key] for key in keys)])
        else:
            evaluations = spend(positions, single)
        if single:
            self._latest = positions.tobytes(), evaluations
        return evaluations

    def add(self, points: Matrix, evaluations: Evaluations) -> None:
        """Keep evaluations of a discrete space."""
        if len(self) >= min(_MOST_POINTS, _MOST_NUMBERS // (1 + sum(evaluations.layout[:3]))):
            self._by_point = dict(list(self._by_point.items())[len(self) // 2 :])
        self._by_point.update(zip(_keys(points), evaluations.parts(), strict=True))


def _find(x: Vector, positions: Matrix) -> int | None:
    if len(positions) == 1:  # A search that never asks for its start comes here at every step.
        return 0 if positions.tobytes() == x.tobytes() else None
    rows = (positions[:, 0] == x[0]).nonzero()[0]
    return next((int(row) for row in rows if (positions[row] == x).all()), None)


def _keys(points: Matrix) -> list[bytes]:
    # Adding zero turns −0.0 into 0.0.
    return [hashlib.blake2b(point.tobytes(), digest_size=16).digest() for point in points + 0.0]

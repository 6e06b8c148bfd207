"""Evaluations of a discrete space, kept so that no point is paid for twice."""

import hashlib

from thalweg.arrays import Matrix, Vector

_MOST_NUMBERS = 2_000_000
_MOST_POINTS = 250_000


class PointCache:
    """Rows by point. When it is full, the older half is forgotten."""

    def __init__(self) -> None:
        self._rows: dict[bytes, Vector] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def look_up(self, points: Matrix) -> tuple[list[Vector | int], list[int]]:
        """Return where each point's row is to be had, and which points are new.

        A source is the row itself, or an index into the new points; these hold no repeats.
        """
        sources: list[Vector | int] = []
        places: dict[bytes, int] = {}
        new: list[int] = []
        for index, key in enumerate(_keys(points)):
            if key not in self._rows and key not in places:
                places[key] = len(new)
                new.append(index)
            sources.append(places[key] if key in places else self._rows[key])
        return sources, new

    def add(self, points: Matrix, rows: Matrix) -> None:
        """Keep a copy of each row."""
        if len(self) >= min(_MOST_POINTS, _MOST_NUMBERS // rows.shape[1]):
            self._rows = dict(list(self._rows.items())[len(self) // 2 :])
        self._rows.update(zip(_keys(points), (row.copy() for row in rows), strict=True))


def _keys(points: Matrix) -> list[bytes]:
    # Adding zero turns −0.0 into 0.0.
    return [hashlib.blake2b(point.tobytes(), digest_size=16).digest() for point in points + 0.0]

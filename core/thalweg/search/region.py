"""Where a search looks: its box, and a typical width of each coordinate."""

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.problems.adapter import Adapter
from thalweg.problems.space import Space


class Region:
    """The search box. Where that is infinite, the size of `start` stands in for its width."""

    def __init__(
        self, space: Space, adapter: Adapter | None, start: Vector, rng: np.random.Generator
    ) -> None:
        self._space, self._adapter = space, adapter
        self.box, self.start, self.rng = space.box, start.copy(), rng
        scale = np.maximum(np.abs(start), 1)
        np.subtract(self.box.upper, self.box.lower, out=scale, where=space.finite)
        self.scale: Vector = scale if adapter is None or adapter.scale is None else adapter.scale

    def sample(self, n: int) -> Matrix:
        """Return `n` start points: uniform in the box, and near the start on an open side."""
        if self._adapter is not None:
            return self._adapter.sample(self.rng, n)
        box, finite = self.box, self._space.finite
        low = np.where(finite, box.lower, np.maximum(self.start - self.scale, box.lower))
        high = np.where(finite, box.upper, np.minimum(self.start + self.scale, box.upper))
        return box.clip(low + (high - low) * self.rng.random((n, len(low))))

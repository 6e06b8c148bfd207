"""The functions on which algorithms are checked.

Each is a sum of squares with known derivatives, so that it can be put to any kind of algorithm.
"""

from typing import Literal

import attrs
import numpy as np

from thalweg.arrays import Matrix, Vector

Shape = Literal["bowl", "valley", "ripples", "flat"]

_WAVE = 3 * np.pi  # The ripples' frequency: local minima lie a third of a unit apart.


@attrs.frozen(eq=False)
class Landscape:
    """A function with its lowest value, `offset`, at `argmin`. It is NaN where x[0] > `cliff`."""

    argmin: Vector
    shape: Shape = "bowl"
    offset: float = 0.0
    cliff: float = np.inf

    def residuals(self, x: Matrix) -> Matrix:
        """Return the terms that are squared, for one point or for each row of a batch."""
        z = x - self.argmin
        if self.shape == "valley":
            z = z.cumsum(axis=-1) / z.shape[-1]
        elif self.shape == "ripples":
            z = np.concatenate((z, np.sin(_WAVE * z) / 2), axis=-1)
        elif self.shape == "flat":
            z = np.zeros_like(z)
        return np.where(x[..., :1] > self.cliff, np.nan, z) if self.cliff < np.inf else z

    def jacobian(self, x: Vector) -> Matrix:
        """Return the derivatives of the residuals at one point."""
        if self.shape == "valley":
            return np.tri(len(x)) / len(x)
        if self.shape == "ripples":
            slopes = _WAVE / 2 * np.cos(_WAVE * (x - self.argmin))
            return np.vstack((np.eye(len(x)), np.diag(slopes)))
        return np.eye(len(x)) * (self.shape == "bowl")

    def values(self, points: Matrix) -> Vector:
        """Return the function's value at each row."""
        terms = self.residuals(points)
        values: Vector = (terms * terms).sum(axis=-1) + self.offset
        return values

    def gradient(self, x: Vector) -> Vector:
        """Return the function's gradient at one point."""
        return 2 * self.residuals(x) @ self.jacobian(x)


def off_centre(dimension: int, seed: int = 0) -> Vector:
    """Return a point of [−1, 1]^dimension that is far from the centre in every coordinate."""
    rng = np.random.default_rng([seed, dimension])
    distances = rng.uniform(0.3, 0.8, dimension)
    signs: Vector = rng.choice([-1.0, 1.0], dimension)
    return distances * signs

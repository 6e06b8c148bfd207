"""Losses that give outliers less say than squares do, and the scale at which they begin to."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError, suggest

_NORMAL_MEDIAN = 0.6745  # of |z|, for a standard normal z


class Loss(NamedTuple):
    """A loss ρ(z) of z = (r / (tuning·scale))², which is z itself near 0, as in SciPy.

    Each tuning constant makes the fit 95% as efficient as least squares when the noise is normal.
    """

    name: str
    tuning: float
    shrink: Callable[[Matrix], Matrix]
    """ρ(z)/z."""
    weight: Callable[[Matrix], Matrix]
    """ρ′(z)."""
    curvature: Callable[[Matrix], Matrix]
    """Half the second derivative of ρ by √z."""

    @property
    def is_robust(self) -> bool:
        return self.name != "squared"

    def standardized(self, residuals: Matrix, scale: float) -> Matrix:
        """Return z, which is kept off 0 so that ρ(z)/z is defined."""
        with np.errstate(over="ignore"):
            return np.clip((residuals / (self.tuning * scale)) ** 2, 1e-300, 1e300)

    def roots(self, residuals: Matrix, scale: float) -> Matrix:
        """Return the signed terms whose squares sum to the loss, in the residuals' units."""
        return residuals * np.sqrt(self.shrink(self.standardized(residuals, scale)))

    def root_slopes(self, residuals: Vector, scale: float) -> Vector:
        """Return the derivative of each root by its residual."""
        z = self.standardized(residuals, scale)
        return self.weight(z) / np.sqrt(self.shrink(z))


def _huber_weight(z: Matrix) -> Matrix:
    return np.minimum(z**-0.5, 1)


SQUARED = Loss("squared", 1.0, np.ones_like, np.ones_like, np.ones_like)
_LOSSES = (
    SQUARED,
    Loss(
        "soft_l1",
        1.287,
        lambda z: 2 / (np.sqrt(1 + z) + 1),
        lambda z: (1 + z) ** -0.5,
        lambda z: (1 + z) ** -1.5,
    ),
    Loss(
        "huber",
        1.345,
        lambda z: _huber_weight(z) * (2 - _huber_weight(z)),
        _huber_weight,
        lambda z: (z <= 1).astype(np.float64),
    ),
    Loss(
        "cauchy",
        2.385,
        lambda z: np.log1p(z) / z,
        lambda z: 1 / (1 + z),
        lambda z: (1 - z) / (1 + z) / (1 + z),
    ),
)


def find_loss(name: object) -> Loss:
    """Return the loss of this name."""
    losses = {loss.name: loss for loss in _LOSSES}
    if name == "linear":  # SciPy's word
        return SQUARED
    if not isinstance(name, str) or name not in losses:
        hint = suggest(str(name), losses)
        raise InputError(f"There is no loss {name!r:.60}. {hint}Losses: {', '.join(losses)}.")
    return losses[name]


def estimate_scale(residuals: Vector, parameters: int) -> float:
    """Return the standard deviation of the ordinary residuals, from their median size.

    The smallest are left out, since a fit can make one vanish for each parameter.
    """
    sizes = np.sort(np.abs(residuals))
    return float(np.median(sizes[min(parameters, len(sizes)) - 1 :])) / _NORMAL_MEDIAN


def typical_size(residuals: Vector) -> float:
    """Return a size that compares robust fits whose scales differ.

    It is a geometric mean, in which an outlier counts only by its logarithm, and no residual counts
    as much less than the median.
    """
    with np.errstate(divide="ignore"):
        return float(np.exp(np.log(np.hypot(residuals, np.median(np.abs(residuals)))).mean()))

"""The result of a fit, with intervals for its parameters and bands for its curve."""

import math
import numbers
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from thalweg.api.fitting import data
from thalweg.api.fitting.covariance import Spread
from thalweg.api.fitting.curve import Curve
from thalweg.arrays import Vector
from thalweg.errors import InputError
from thalweg.result import Result

_STEP = 0.01  # of a standard error: the curve is straight over it, and rounding does not show
_OPEN_STEP = 1e-5  # of an undetermined parameter's size
_CANCELLED = 1e-3  # What is left of its effect, where the others undo it.


@attrs.frozen(kw_only=True, eq=False)
class Fit(Result):
    """A `Result` whose `x` holds fitted parameters. After `curve_fit`, `model(x)` is the curve.

    Attributes:
        loss: The name of the loss, of which `fun` is the sum.
        noise: The standard deviation of one residual (of an ordinary one, under a robust loss).
    """

    loss: str = "squared"
    noise: float | None = None
    _spread: Spread | None = attrs.field(default=None, repr=False)

    def interval(self, level: float = 0.95) -> Any:
        """Return a `(low, high)` confidence interval for each parameter, within its bounds.

        They are the rows of an array, or the values of a dict where the parameters have names.
        """
        spread = self._known_spread()
        reach = _quantile(level, spread.freedom) * np.sqrt(self.covariance.diagonal())
        ends = spread.box.clip(spread.point + np.outer([-1, 1], reach)).T
        if not isinstance(self.x, dict):
            return ends
        lows, highs = (spread.space.like(end, spread.point) for end in ends.T)
        return {name: (lows[name], highs[name]) for name in self.x}

    def band(
        self,
        x: Any,
        level: float = 0.95,
        *,
        observations: bool = False,
        sigma: ArrayLike | None = None,
    ) -> tuple[Vector, Vector]:
        """Return the lows and the highs between which the true curve lies, at each `x` by itself.

        Args:
            x: Independent values, in the form that the fit had them.
            level: The probability.
            observations: Enclose a new observation, with its noise, and not only the curve.
            sigma: That of the new observations, if the fit's own varied from one to the next.
        """
        if not isinstance(curve := self.model, Curve):
            raise InputError("A band needs a curve: fit with curve_fit, not least_squares.")
        spread, x = self._known_spread(), data.independent(x)
        centre = curve.at(x, self.x)
        variance = np.zeros_like(centre)
        # The covariance's own axes are independent, so nothing cancels as it would in gᵀCg.
        for axis in spread.axes:
            variance += (self._change(x, _STEP * axis) / _STEP) ** 2
        for index, direction in spread.open_directions.items():
            step = _OPEN_STEP * (abs(spread.point[index]) or 1) * direction / direction[index]
            alone = self._change(x, step * (np.arange(len(step)) == index))
            is_open = np.abs(self._change(x, step)) > _CANCELLED * np.abs(alone).max()
            variance = np.where(is_open, math.inf, variance)
        if observations:
            variance = variance + (spread.noise * _deviations(curve, sigma, centre.shape)) ** 2
        reach = _quantile(level, spread.freedom) * np.sqrt(variance)
        if spread.freedom == 0:
            reach = np.full_like(centre, math.inf)
        return centre - reach, centre + reach

    def to_dict(self) -> dict[str, Any]:
        fields = Result.to_dict(attrs.evolve(self, spread=None))
        del fields["_spread"]
        return fields

    def _known_spread(self) -> Spread:
        if self._spread is None:
            raise InputError(f"This fit has no standard errors. {self.message}")
        return self._spread

    def _change(self, x: Any, step: Vector) -> Vector:
        """Return how the curve changes over a step of the parameters, within their bounds."""
        spread = self._known_spread()
        ends = [spread.point + step, spread.point - step]
        inside = [bool((spread.box.clip(end) == end).all()) for end in ends]
        if any(inside):
            ends = [end if ok else spread.point for end, ok in zip(ends, inside, strict=True)]
        ahead, behind = (self.model.at(x, spread.space.show(spread.box.clip(end))) for end in ends)
        return np.asarray((ahead - behind) / max(sum(inside), 1))


def _deviations(curve: Curve, sigma: ArrayLike | None, shape: tuple[int, ...]) -> Vector:
    deviations = curve.sigma if sigma is None else data.finite(sigma, "sigma")
    if np.shape(deviations) not in ((), shape):
        raise InputError(
            f"Give sigma= for the new observations: one number, or an array of shape {shape}."
        )
    return deviations


def _quantile(level: float, freedom: float) -> float:
    """Return the half-width of Student's t distribution that holds this probability."""
    from scipy.special import stdtrit

    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise InputError(f"The level must be between 0 and 1, such as 0.95, not {level!r:.60}.")
    return float(stdtrit(max(freedom, 1), (1 + level) / 2))

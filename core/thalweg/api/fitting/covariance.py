"""A fit's standard errors, from the tangent at its minimum."""

import math
from typing import NamedTuple

import attrs
import numpy as np

from thalweg.api.fitting.losses import Loss
from thalweg.api.fitting.tangent import Tangent
from thalweg.arrays import Indices, Matrix, Vector
from thalweg.problems.problem import Problem
from thalweg.problems.space import Box, Space

_MOST_VARIABLES = 5000  # whose covariance takes 200 MB
_EFFICIENCY = 0.95  # of each robust loss


class Weighing(NamedTuple):
    """A robust loss, with its scale and the plain residuals at its minimum."""

    loss: Loss
    scale: float
    residuals: Vector


@attrs.frozen(eq=False)
class Spread:
    """How far the parameters may be from `point`, in the user's units.

    Attributes:
        axes: Independent errors of one standard deviation, a row for each.
        open_directions: For each undetermined parameter, a step along which the data say nothing.
        noise: The standard deviation of one residual.
        freedom: The degrees of freedom with which that is known.
        least_variances: Floors under the variances, for parameters that have no slope.
    """

    point: Vector
    space: Space
    axes: Matrix
    open_directions: dict[int, Vector]
    noise: float
    freedom: float
    least_variances: Vector

    @property
    def box(self) -> Box:
        return Box(self.space.low, self.space.high)

    def covariance(self) -> Matrix:
        with np.errstate(over="ignore", invalid="ignore"):
            covariance = self.axes.T @ self.axes
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), self.least_variances))
        free = np.flatnonzero(self.box.lower < self.box.upper)
        unknown = np.array(list(self.open_directions), int) if self.freedom else free
        covariance[np.ix_(unknown, free)] = covariance[np.ix_(free, unknown)] = math.inf
        return covariance

    def notes(self, space: Space) -> list[str]:
        """Return what a reader of the standard errors must know."""
        notes = []
        if not self.freedom:
            notes.append("The standard errors are infinite: no residual is left to show the noise.")
        elif self.open_directions:
            notes.append(f"The data do not determine {_named(space, list(self.open_directions))}.")
        is_touching = (self.point == space.low) | (self.point == space.high)
        if touching := np.flatnonzero(is_touching & space.free).tolist():
            notes.append(
                f"On a bound, which the standard errors ignore: {_named(space, touching)}."
            )
        return notes


def why_none(problem: Problem, tangent: Tangent | None) -> str | None:
    """Return the reason why a fit has no covariance, if it has none."""
    if problem.constraints or problem.noisy or problem.space.integral.any():
        return "No covariance: it needs a smooth fit without constraints."
    if tangent is None:
        return "No covariance: the run ended before a last Jacobian."
    if problem.dimension > _MOST_VARIABLES:
        return f"No covariance: there are over {_MOST_VARIABLES:,} variables."
    return None


def measure_spread(
    space: Space,
    point: Vector,
    fun: float,
    tangent: Tangent,
    weighing: Weighing | None,
    absolute: bool,
) -> Spread:
    """Return the spread of the parameters. `absolute` says that the residuals' own is 1."""
    freedom: float = len(tangent.residuals) - len(tangent.factors.singular)
    variance = noise = fun / max(freedom, 1)
    if weighing is not None:
        tangent, variance, noise, freedom = _robust(tangent, weighing, freedom)
    if absolute:
        variance, noise, freedom = 1 / _EFFICIENCY if weighing else 1.0, 1.0, math.inf

    def in_units(steps: Matrix) -> Matrix:
        moved = np.zeros((len(steps), len(point)))
        moved[:, space.free] = steps
        return moved * space.stretch(point)

    unknown = np.flatnonzero(space.free)[tangent.undetermined].tolist()
    # Every place on a stair is as likely as any other.
    treads = in_units(np.broadcast_to(tangent.treads, (1, space.dimension)))[0]
    with np.errstate(over="ignore", invalid="ignore"):
        return Spread(
            point,
            space,
            in_units(math.sqrt(variance) * tangent.root()),
            dict(zip(unknown, in_units(tangent.null_directions()), strict=True)),
            math.sqrt(noise),
            freedom,
            treads**2 / 12,
        )


def _robust(
    tangent: Tangent, weighing: Weighing, freedom: float
) -> tuple[Tangent, float, float, float]:
    """Return the weighted tangent, the variance that goes with it, the noise's, and their freedom.

    This is Huber's covariance of an M-estimate, with his correction for small samples. The rows of
    the Jacobian are weighted, since an outlier tells nothing about the curve near it.
    """
    loss, scale, residuals = weighing
    z = loss.standardized(residuals, scale)
    weights, curvatures = loss.weight(z), loss.curvature(z)
    factors = np.sqrt(weights / weights.mean()) / loss.root_slopes(residuals, scale)
    weighted = attrs.evolve(tangent, jacobian=tangent.jacobian * factors[:, None])
    curvature = max(curvatures.mean(), 1 / len(z))
    correction = 1 + (1 - freedom / len(z)) * curvatures.var() / curvature**2
    pulls = weights * residuals
    variance = float((correction / curvature) ** 2 * (pulls @ pulls) / max(freedom, 1))
    return weighted, variance, _EFFICIENCY * variance, freedom


def listed(space: Space, coordinates: Indices) -> str:
    """Name the variables behind some coordinates of a position."""
    return _named(space, np.flatnonzero(space.free)[coordinates].tolist())


def _named(space: Space, variables: list[int]) -> str:
    more = f" and {len(variables) - 8:,} more" if len(variables) > 8 else ""
    return ", ".join(map(space.label, variables[:8])) + more

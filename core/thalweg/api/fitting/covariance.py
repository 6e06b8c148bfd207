"""A fit's standard errors, from the tangent at its minimum."""

import math
from typing import Any

import numpy as np

from thalweg.api.fitting.tangent import Tangent
from thalweg.arrays import Indices, Matrix
from thalweg.problems.problem import Problem
from thalweg.problems.space import Space
from thalweg.result import Result

_MOST_VARIABLES = 5000  # whose covariance takes 200 MB


def uncertainty(
    problem: Problem, result: Result, tangent: Tangent | None, absolute: bool
) -> tuple[list[str], dict[str, Any]]:
    """Return what the message should add, and the result's `stderr` and `covariance` if any."""
    space = problem.space
    if problem.constraints or problem.noisy or space.integral.any():
        return ["No covariance: it needs a smooth fit without constraints."], {}
    if tangent is None:
        return ["No covariance: the run ended before a last Jacobian."], {}
    if problem.dimension > _MOST_VARIABLES:
        return [f"No covariance: there are over {_MOST_VARIABLES:,} variables."], {}
    unknown, freedom = tangent.undetermined, len(tangent.residuals) - len(tangent.factors.singular)
    variance, notes = 1.0, []
    if not absolute and freedom > 0:
        variance = result.fun / freedom
    elif not absolute:
        unknown[:] = True
        notes.append("The standard errors are infinite: no residual is left to show the noise.")

    point, free = space.read(result.x), np.flatnonzero(space.free)
    if unknown.any() and not notes:
        notes.append(f"The data do not determine {listed(space, np.flatnonzero(unknown))}.")
    if (touching := np.flatnonzero(((point == space.low) | (point == space.high))[free])).size:
        notes.append(f"On a bound, which the standard errors ignore: {listed(space, touching)}.")

    stretch = np.where(space.log, point, 1.0)[free]
    with np.errstate(over="ignore", invalid="ignore"):
        block = variance * tangent.inverse()
        # Every place on a stair is as likely as any other.
        np.fill_diagonal(block, np.maximum(block.diagonal(), tangent.treads**2 / 12))
        block *= np.outer(stretch, stretch)
    block[unknown] = block[:, unknown] = math.inf
    covariance: Matrix = np.zeros((len(point), len(point)))
    covariance[np.ix_(free, free)] = block
    errors = np.sqrt(covariance.diagonal())
    stderr = errors if space.names is None else dict(zip(space.names, errors.tolist(), strict=True))
    return notes, {"stderr": stderr, "covariance": covariance}


def listed(space: Space, coordinates: Indices) -> str:
    """Name the variables behind some coordinates of a position."""
    variables = np.flatnonzero(space.free)[coordinates]
    more = f" and {len(variables) - 8:,} more" if len(variables) > 8 else ""
    return ", ".join(map(space.label, variables[:8])) + more

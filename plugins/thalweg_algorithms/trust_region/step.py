"""The trust-region subproblem: the lowest point of the model in the unit ball and the box."""

import math
from collections.abc import Callable

import numpy as np

from thalweg import Matrix, Vector
from thalweg_algorithms.trust_region.model import Model
from thalweg_algorithms.trust_region.region import Region

NEWTON_STEPS = 3
"""The first minimises the quadratic part, and two more follow the bend of a valley."""

HALVINGS = 4
"""Of a Newton step that does not lower the model, before it is given up."""

ENOUGH = 0.02
"""A Newton step that adds less than this share of the gain is the last."""


def lowest_point(model: Model, region: Region) -> Vector:
    """Return the offset at which the model of the objective is lowest."""
    one = np.ones(1)
    return minimise(
        lambda u: model(u).item(), lambda u: (model.jacobian(u)[0], model.hessian(u, one)), region
    )


def minimise(
    function: Callable[[Vector], float],
    derivatives: Callable[[Vector], tuple[Vector, Matrix]],
    region: Region,
    radius: float = 1,
) -> Vector:
    """Take damped Newton steps from the centre, on a function with this gradient and Hessian."""
    u = np.zeros(region.dimension)
    first = value = function(u)
    for _ in range(NEWTON_STEPS):
        gradient, hessian = derivatives(u)
        trial = _in_box(gradient - hessian @ u, hessian, region, radius, u)
        for _ in range(HALVINGS):
            if (found := function(trial)) < value:
                break
            trial = (trial + u) / 2
        else:
            break
        u, gain, value = trial, value - found, found
        if gain < ENOUGH * (first - value):
            break
    return u


def _in_box(gradient: Vector, hessian: Matrix, region: Region, radius: float, u: Vector) -> Vector:
    """From `u`, head for a quadratic's minimum; hold a variable that meets a wall, and aim anew."""
    axes, (down, up) = region.axes, region.room()
    shift, slopes = u @ axes, region.inverse @ (gradient + hessian @ u)
    held = (shift <= down) & (slopes > 0) | (shift >= up) & (slopes < 0)
    while not held.all():
        if held.any():
            free = np.linalg.qr(axes[:, held], "complete").Q[:, held.sum() :]
            fixed = u - free @ (u @ free)
            if (left := radius**2 - fixed @ fixed) < 1e-6:
                break
            reduced = (gradient + hessian @ fixed) @ free, free.T @ hessian @ free
            aim = fixed + free @ in_ball(*reduced, math.sqrt(left))
        else:
            aim = in_ball(gradient, hessian, radius)
        shift, aimed = u @ axes, aim @ axes
        outside = np.flatnonzero(~held & ((aimed < down) | (aimed > up)))
        if not len(outside):
            return np.asarray(aim)
        shares = (np.clip(aimed, down, up) - shift)[outside] / (aimed - shift)[outside]
        # A little past the wall, so that rounding cannot leave the variable just short of it.
        u = u + max(shares.min(), 0) * (1 + 1e-12) * (aim - u)
        held[outside[shares.argmin()]] = True
    return np.asarray(u)


def in_ball(gradient: Vector, hessian: Matrix, radius: float) -> Vector:
    """Minimise a quadratic in a ball, by Newton's method on the secular equation.

    Moré and Sorensen (1983). Their hard case is left out: a fitted slope is never exactly zero.
    """
    curvatures, axes = np.linalg.eigh(hessian)
    slopes = gradient @ axes
    curvatures -= min(curvatures[0], 0)
    curvatures += 1e-14 * (np.abs(slopes).max() / radius + curvatures[-1]) + 1e-300
    damping = max(0, (np.abs(slopes) / radius - curvatures).max())
    for _ in range(20):
        step = slopes / (curvatures + damping)
        if (length := math.sqrt(step @ step)) <= 1.01 * radius:
            break
        damping += (length / radius - 1) * length**2 / (step @ (step / (curvatures + damping)))
    return np.asarray(-axes @ step)

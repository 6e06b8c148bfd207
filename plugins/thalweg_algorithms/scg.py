"""Møller's scaled conjugate gradient."""

import math
from collections.abc import Generator

import attrs

import thalweg
from thalweg import Vector
from thalweg_algorithms._shared.descent import Terrain, negligible


@attrs.frozen
class ScaledConjugateGradient:
    """Scaled conjugate gradient: conjugate directions with no line search, in little memory.

    A second gradient, a short way along the direction p, gives the curvature δ = pᵀHp + λ|p|². The
    step goes to the minimum of that parabola, and λ rises or falls with how well the parabola
    predicted the result (Møller, 1993). The directions start again when a bound is met or left.
    """

    sigma: float = thalweg.option(
        1e-5, "Distance to the second gradient, as a share of each range", gt=0, lt=1
    )
    damping: float = thalweg.option(1e-6, "The first λ", gt=0)

    def search(self, task: thalweg.Task, x0: Vector) -> thalweg.Search:
        terrain = Terrain(task, x0)
        x, (value, gradient) = terrain.start, terrain.first
        while True:
            reached, value, gradient = yield from self._cycle(terrain, x, value, gradient)
            if reached is x:
                if not terrain.refine(x, gradient):
                    return
                value, gradient = terrain.gradient(x)
            x = reached

    def _cycle(
        self, terrain: Terrain, x: Vector, value: float, gradient: Vector
    ) -> Generator[None, None, tuple[Vector, float, Vector]]:
        """Follow conjugate directions, from the steepest one, for as long as they descend."""
        direction = residual = terrain.free(x, -gradient)
        damping = self.damping
        for _ in range(max(len(x), 10)):
            if not (length := math.sqrt(direction @ direction)) > 0:
                break
            unit = direction / length
            if not (fall := float(unit @ residual)) > 0:
                break
            near, nearby = terrain.gradient(terrain.move(x, self.sigma * unit))
            curvature = float(unit @ (nearby - gradient)) / self.sigma if near < math.inf else 0.0
            if curvature + damping <= 0:
                damping = -2 * curvature
            while True:
                # Where nothing curves the minimum is far off: go one range at most.
                delta = max(curvature + damping, fall)
                step, predicted = unit * (fall / delta), fall * fall / (2 * delta)
                if negligible(step) or value - predicted == value:
                    return x, value, gradient
                trial = terrain.move(x, step)
                there, uphill = terrain.probe(trial, value)
                ratio = max((value - there) / predicted, -3.0)
                if ratio >= 0.75:
                    damping /= 4
                elif ratio < 0.25:
                    damping = delta * (2 - ratio) - curvature
                if uphill is not None:
                    break
            x, value, gradient = trial, there, uphill
            yield
            previous, residual = residual, terrain.free(x, -gradient)
            if terrain.bounded and ((residual == 0) != (previous == 0)).any():
                break
            beta = float(residual @ (residual - previous)) / (fall * length)
            direction = terrain.free(x, residual + beta * direction)
        return x, value, gradient


@thalweg.hookimpl
def thalweg_algorithm() -> type[ScaledConjugateGradient]:
    """Register `scg`."""
    return ScaledConjugateGradient

"""Møller's scaled conjugate gradient."""

import math
from collections.abc import Generator

import attrs

import thalweg
from thalweg import Vector
from thalweg_algorithms._shared.descent import ScaledObjective, negligible

_POOR, _GOOD = 0.25, 0.75
"""Møller's limits on the actual over the predicted fall: λ rises below one, and falls above."""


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
        objective = ScaledObjective(task, x0)
        x, (value, gradient) = objective.start, objective.first
        while True:
            reached, value, gradient = yield from self._cycle(objective, x, value, gradient)
            if reached is x:
                if not objective.refine(x, gradient):
                    return
                value, gradient = objective.gradient(x)
            x = reached

    def _cycle(
        self, objective: ScaledObjective, x: Vector, value: float, gradient: Vector
    ) -> Generator[None, None, tuple[Vector, float, Vector]]:
        """Follow conjugate directions, from the steepest one, for as long as they descend."""
        direction = residual = objective.free(x, -gradient)
        damping = self.damping
        for _ in range(max(len(x), 10)):  # No more directions than variables are conjugate.
            if not (length := math.sqrt(direction @ direction)) > 0:
                break
            unit = direction / length
            if not (fall := float(unit @ residual)) > 0:
                break
            near, nearby = objective.gradient(objective.move(x, self.sigma * unit))
            curvature = float(unit @ (nearby - gradient)) / self.sigma if near < math.inf else 0.0
            if curvature + damping <= 0:  # Make the parabola open upwards.
                damping = -2 * curvature
            while True:
                # Where nothing curves the minimum is far off: go one range at most.
                delta = max(curvature + damping, fall)
                step, predicted = unit * (fall / delta), fall * fall / (2 * delta)
                if negligible(step) or value - predicted == value:
                    return x, value, gradient
                trial = objective.move(x, step)
                new_value, new_gradient = objective.probe(trial, value)
                # The floor keeps one failed evaluation from making λ infinite.
                ratio = max((value - new_value) / predicted, -3.0)
                if ratio >= _GOOD:
                    damping /= 4
                elif ratio < _POOR:
                    damping = delta * (2 - ratio) - curvature
                if new_gradient is not None:
                    break
            x, value, gradient = trial, new_value, new_gradient
            yield
            previous, residual = residual, objective.free(x, -gradient)
            if objective.bounded and ((residual == 0) != (previous == 0)).any():
                break
            beta = float(residual @ (residual - previous)) / (fall * length)
            direction = objective.free(x, residual + beta * direction)
        return x, value, gradient


@thalweg.hookimpl
def thalweg_algorithm() -> type[ScaledConjugateGradient]:
    """Register `scg`."""
    return ScaledConjugateGradient

"""Limited-memory BFGS, projected onto the bounds."""

import math

import attrs
import numpy as np

import thalweg
from thalweg import Vector
from thalweg_algorithms._shared.descent import ScaledObjective, negligible

_ARMIJO, _WOLFE = 1e-4, 0.9
"""c₁ and c₂ of the Wolfe conditions, as Nocedal and Wright advise for quasi-Newton methods."""

_FIRST_STEP = 0.1
"""The length of a step while no curvature is known, as a share of the ranges."""


@attrs.frozen
class LimitedMemoryBFGS:
    """L-BFGS: quasi-Newton steps from the last few gradients, for smooth problems of any size.

    The direction is Nocedal's two-loop recursion over the variables that no bound holds. The line
    search follows its projection onto the bounds, to a point that meets the weak Wolfe conditions.
    """

    memory: int = thalweg.option(20, "Pairs of step and gradient change to keep", ge=1, le=1000)

    def search(self, task: thalweg.Task, x0: Vector) -> thalweg.Search:
        objective = ScaledObjective(task, x0)
        x, (value, gradient) = objective.start, objective.first
        curvature = Curvature(self.memory, task.dimension)
        while True:
            downhill = objective.free(x, -gradient)
            direction = curvature.times(downhill)
            if objective.bounded:
                held = (downhill == 0) & (gradient != 0)
                direction = objective.free(x, np.where(held, 0.0, direction))
            found = _line_search(objective, x, value, gradient, direction)
            if found is not None:
                step, x, value, reached = found
                change, gradient = reached - gradient, reached
                # What a held variable's slope does is no part of the others' curvature.
                curvature.add(step, change * (step != 0) if objective.bounded else change)
                yield
            elif objective.refine(x, gradient):
                value, gradient = objective.gradient(x)
            elif curvature.pairs:  # They may mislead: try the steepest direction before ending.
                curvature = Curvature(self.memory, task.dimension)
            else:
                return


class Curvature:
    """The inverse Hessian that the last `memory` pairs (s, y) imply.

    Each loop of the recursion solves a triangular system in R = triu(SYᵀ). Keeping R⁻¹, which gains
    one column and loses one row for each pair, turns the loops into a few matrix products (by
    `dot`, which on a small network takes half the time of `@`).
    """

    def __init__(self, memory: int, dimension: int) -> None:
        self._steps, self._changes = np.zeros((2, memory, dimension))
        self._inverse = np.zeros((memory, memory))
        self._products = np.zeros(memory)
        self._gamma = 1.0
        self.pairs = 0

    def add(self, step: Vector, change: Vector) -> None:
        """Replace the oldest pair, unless this one shows no positive curvature."""
        product, square = float(step.dot(change)), float(change.dot(change))
        if not (square > 1e-200 and product > 1e-10 * math.sqrt(square * step.dot(step))):
            return
        slot = self.pairs % len(self._products)
        self._steps[slot], self._changes[slot], self._products[slot] = step, change, product
        self._inverse[slot] = 0.0
        self._inverse[:, slot] = self._inverse.dot(self._steps.dot(change)) / -product
        self._inverse[slot, slot] = 1 / product
        self._gamma = product / square
        self.pairs += 1

    def times(self, vector: Vector) -> Vector:
        """Return the inverse Hessian times `vector`; with no pairs, a first step along it."""
        if not self.pairs:
            return vector * (_FIRST_STEP / (math.sqrt(vector @ vector) or 1.0))
        # The first loop, the first guess γI of the inverse Hessian, and the second loop.
        alpha = self._inverse.dot(self._steps.dot(vector))
        inner: Vector = self._gamma * (vector - alpha.dot(self._changes))
        weights = (self._products * alpha - self._changes.dot(inner)).dot(self._inverse)
        inner += weights.dot(self._steps)
        return inner


def _line_search(
    objective: ScaledObjective, x: Vector, value: float, gradient: Vector, direction: Vector
) -> tuple[Vector, Vector, float, Vector] | None:
    """Return a step along `direction` that descends, with its point, value and gradient."""
    found, stretch, shortened = None, 1, False
    while not negligible(direction):
        trial = objective.move(x, direction)
        step = objective.between(x, trial) if objective.bounded else direction
        slope = float(gradient.dot(step))
        if found is not None and np.array_equal(trial, found[1]):  # The bounds stop it.
            break
        if slope < 0 and value + slope == value:  # Any gain would be lost in rounding.
            break
        ceiling = value + _ARMIJO * slope if found is None else found[2]
        new_value, new_gradient = objective.probe(trial, ceiling) if slope < 0 else (math.inf, None)
        if new_gradient is not None:
            found = step, trial, new_value, new_gradient
            if shortened or new_gradient.dot(step) >= _WOLFE * slope or stretch > 1e6:
                break
            # Still steep at its end, so the step was too short.
            direction, stretch = direction * 4, stretch * 4
        elif found is not None:
            break
        else:
            # The minimum of the parabola through what is known, kept within reason.
            share = -slope / (2 * (new_value - value - slope)) if new_value < math.inf else 0.5
            direction, shortened = direction * min(max(share, 0.1), 0.5), True
    return found


@thalweg.hookimpl
def thalweg_algorithm() -> type[LimitedMemoryBFGS]:
    """Register `lbfgs`."""
    return LimitedMemoryBFGS

"""Resilient backpropagation."""

import math

import attrs
import numpy as np

import thalweg
from thalweg import Vector
from thalweg_algorithms._shared.descent import RESOLUTION, ScaledObjective, negligible


@attrs.frozen
class Rprop:
    """Rprop: each variable has its own step length, and follows only the sign of its slope.

    A step grows while the slope keeps its sign. When the sign flips it shrinks, and that variable
    rests for one iteration (Riedmiller and Braun's rule, in Igel and Hüsken's form iRprop⁻).
    """

    step: float | None = thalweg.option(
        None, "The first step, in the variables' units; none is 3.5% of each range", gt=0
    )
    largest: float | None = thalweg.option(
        None, "The longest step, in the variables' units; none is each range", gt=0
    )
    grow: float = thalweg.option(1.2, "Factor on a step while its slope keeps its sign", gt=1)
    shrink: float = thalweg.option(0.5, "Factor on a step when the sign flips", gt=0, lt=1)

    def search(self, task: thalweg.Task, x0: Vector) -> thalweg.Search:
        objective = ScaledObjective(task, x0)
        x, (_, gradient) = objective.start, objective.first
        first = self.step / task.scale if self.step else np.full(task.dimension, 0.035)
        largest = self.largest / task.scale if self.largest else 1.0
        factors = np.array([1.0, self.grow, self.shrink])  # by the product of two signs: 0, 1, -1
        lengths, previous = first, np.zeros(task.dimension)
        while True:
            signs = np.sign(objective.free(x, -gradient))
            # Steps never shrink under RESOLUTION, so end when they are within ten times of it.
            if negligible(signs * lengths / math.sqrt(task.dimension) / 10):
                if not objective.refine(x, gradient):
                    return
                # With a finer gradient, go on in short steps: the minimum is near.
                lengths, (_, gradient) = first / 1000, objective.gradient(x)
                continue
            agreement = (signs * previous).astype(np.intp)
            lengths = np.minimum(np.maximum(lengths * factors[agreement], RESOLUTION), largest)
            previous = signs * (agreement >= 0)  # After a flip, a variable rests.
            if previous.any():
                trial = objective.move(x, previous * lengths)
                value, new_gradient = objective.gradient(trial)
                if value < math.inf:
                    x, gradient = trial, new_gradient
                else:
                    lengths, previous = lengths * self.shrink, np.zeros(task.dimension)
            yield


@thalweg.hookimpl
def thalweg_algorithm() -> type[Rprop]:
    """Register `rprop`."""
    return Rprop

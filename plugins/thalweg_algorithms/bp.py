"""Gradient descent, which on a network is backpropagation."""

import math

import attrs
import numpy as np

import thalweg
from thalweg import Vector
from thalweg_algorithms._shared.descent import ScaledObjective, negligible


@attrs.frozen
class Backpropagation:
    """Backpropagation: gradient descent over all rows, with momentum and an adaptive rate.

    Δw = −η∇E + αΔw′, where Δw′ is the last step. With `adaptive`, a step that lowers the error
    multiplies η by 1.05; one that raises it by more than `slack` is undone, clears the momentum and
    multiplies η by 0.7. Textbook backpropagation is `bp:rate=0.3,momentum=0,adaptive=false`.
    """

    rate: float | None = thalweg.option(
        None, "The (first) rate η; none makes the first step 1% of a range", gt=0
    )
    momentum: float = thalweg.option(0.9, "The share α of the last step to repeat", ge=0, lt=1)
    adaptive: bool = thalweg.option(True, "Adapt the rate, and undo bad steps")
    slack: float = thalweg.option(
        0.04, "The share by which the error may rise before a step is undone", ge=0
    )
    grow: float = thalweg.option(1.05, "Factor on the rate after a fall", ge=1)
    shrink: float = thalweg.option(0.7, "Factor on the rate after a step is undone", gt=0, lt=1)

    def search(self, task: thalweg.Task, x0: Vector) -> thalweg.Search:
        objective = ScaledObjective(task, x0)
        x, (value, gradient) = objective.start, objective.first
        # A given rate is in the problem's own units, and is converted to the scaled ones.
        first = 0.01 if self.rate is None else self.rate * objective.unit / task.scale / task.scale
        rate = first
        step = rest = np.zeros(task.dimension)
        start = value
        while True:
            step = objective.free(x, self.momentum * step - rate * gradient)
            if negligible(step) or not (step * gradient).any():
                if not objective.refine(x, gradient):
                    return
                step, rate, (value, gradient) = rest, first, objective.gradient(x)
                continue
            # An objective with a constant in it has no meaningful share, but its progress has.
            rise = self.slack * min(abs(value), start - value) if self.adaptive else math.inf
            trial = objective.move(x, step)
            new_value, new_gradient = objective.probe(trial, value + rise)
            if new_gradient is None:
                step, rate = rest, rate * self.shrink
            else:
                if self.adaptive and new_value < value:
                    rate = rate * self.grow
                x, value, gradient = trial, new_value, new_gradient
            yield


@thalweg.hookimpl
def thalweg_algorithm() -> type[Backpropagation]:
    """Register `bp`."""
    return Backpropagation

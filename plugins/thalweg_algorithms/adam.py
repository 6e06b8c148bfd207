"""Adam, on mini-batches where the problem has rows."""

import math

import attrs
import numpy as np

import thalweg
from thalweg import Vector
from thalweg_algorithms._shared.descent import ScaledObjective, negligible

_EPSILON = 1e-10
"""Keeps the step finite where the gradient has always been 0."""


@attrs.frozen
class Adam:
    """Adam: steps along the gradient's running mean, over the root of its running mean square.

    The rule is Kingma and Ba's (2015). Where the problem has rows, each step sees one mini-batch,
    and one iteration is a pass over the rows, scored on all of them. The rate halves whenever
    `patience` steps bring no new best, and the search ends when it is all but zero. It starts at
    2% of each range, less past 1,000 variables. The source's settings are rate=0.001,beta2=0.999.
    """

    rate: float | None = thalweg.option(
        None, "The first step length, in the variables' units; none chooses it", gt=0
    )
    batch: int = thalweg.option(200, "Rows in a mini-batch", ge=1)
    beta1: float = thalweg.option(0.9, "Memory of the mean", ge=0, lt=1)
    beta2: float = thalweg.option(0.9, "Memory of the mean square", ge=0, lt=1)
    patience: int = thalweg.option(50, "Steps with no new best that halve the rate", ge=1)

    def search(self, task: thalweg.Task, x0: Vector) -> thalweg.Search:
        objective = ScaledObjective(task, x0)
        x, (best, gradient) = objective.start, objective.first
        # Every variable moves by about the rate, which is too much at once for a wide network.
        share = 0.02 * min(1.0, math.sqrt(1000 / task.dimension))
        rate = first = self.rate / task.scale if self.rate else np.full(task.dimension, share)
        moments = _Moments(self.beta1, self.beta2, task.dimension)
        waited, batches = 0, math.ceil(task.rows / self.batch) or 1
        while True:
            if negligible(rate):
                if not objective.refine(x, gradient):
                    return
                rate, (_, gradient) = first, objective.gradient(x)
            if batches > 1:
                trial = x
                for rows in np.array_split(task.rng.permutation(task.rows), batches):
                    step = moments.step(objective.gradient(trial, rows)[1])
                    trial = objective.move(trial, rate * step)
                value, new_gradient = objective.value(trial), gradient
            else:
                if not objective.free(x, -gradient).any() and not moments.mean.any():
                    return
                trial = objective.move(x, rate * moments.step(gradient))
                value, new_gradient = objective.gradient(trial)
            if value < math.inf:
                x, gradient = trial, new_gradient
            best, waited = (value, 0) if value < best else (best, waited + batches)
            if waited >= self.patience or value == math.inf:
                rate, waited = rate / 2, 0
            yield


class _Moments:
    """The running mean m and mean square v of the gradient, corrected for their start at 0."""

    def __init__(self, beta1: float, beta2: float, dimension: int) -> None:
        self._beta1, self._beta2, self._count = beta1, beta2, 0
        self.mean, self._square = np.zeros((2, dimension))

    def step(self, gradient: Vector) -> Vector:
        """Take in a gradient, and return the step for a rate of 1."""
        self._count += 1
        # Both are kept as plain sums, and divided by the sum of their weights only below.
        self.mean *= self._beta1
        self.mean += gradient
        self._square *= self._beta2
        self._square += gradient * gradient
        step = np.sqrt(self._square)
        step += _EPSILON
        np.divide(self.mean, step, out=step)
        step *= -math.sqrt(self._weight(self._beta2)) / self._weight(self._beta1)
        return step

    def _weight(self, beta: float) -> float:
        return (1 - beta**self._count) / (1 - beta)


@thalweg.hookimpl
def thalweg_algorithm() -> type[Adam]:
    """Register `adam`."""
    return Adam

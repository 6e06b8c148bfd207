"""The bat algorithm.

Equation numbers are those of A Comparison of BA, GA, PSO, BP and LM for Training Feed forward
Neural Networks in e-Learning Context (2012).
"""

import math
from typing import Literal

import attrs
import numpy as np

import thalweg
from thalweg import Matrix, Search, Task, Vector
from thalweg_algorithms._shared.population import MAX_SIZE, Bounds, populations, uniform_noise

SUCCESS_RATE = 0.06
"""The adaptive walk keeps its length when this share of a generation beats the best point."""

FIRST_WALK, FINEST_WALK = 0.5, 1e-13
"""Its length at first, and where rounding error ends it, as shares of each range."""


@attrs.frozen
class Bat:
    """Bat algorithm: fly by a random frequency, or walk around the best point x*.

        f = f_min + (f_max − f_min)·U,   v = v + (x − x*)·f,   y = x + v
        if U > r:  y = x* + ε·Ā,  with ε uniform in [−1, 1] and Ā the mean loudness
        if U < A and y is better:
            x = y,   A = max(alpha·A, min_loudness),   r = r0·(1 − e^(−gamma·t))

    Yang (2010). As published, the walk is in the problem's own units and shrinks only when a move
    is accepted, so a colony that finds nothing never looks closer. By default its length follows
    its rate of success instead (Rechenberg's rule), and the colony starts again when it vanishes.
    """

    size: int = thalweg.option(30, "Bats", ge=2, le=MAX_SIZE)
    f_min: float = thalweg.option(-2.0, "Lowest frequency; below 0 pulls towards the best", ge=-100)
    f_max: float = thalweg.option(0.0, "Highest frequency; above 0 pushes away from it", le=100)
    loudness: float = thalweg.option(
        1.0, "First loudness A, the chance to accept a move", gt=0, le=1e9
    )
    min_loudness: float = thalweg.option(0.0, "Floor of the loudness", ge=0, le=1e9)
    pulse_rate: float = thalweg.option(0.2, "r0, the chance to fly instead of walking", ge=0, le=1)
    alpha: float = thalweg.option(0.9, "Factor on the loudness at each accepted move", gt=0, le=1)
    gamma: float = thalweg.option(0.9, "How fast the pulse rate approaches r0", gt=0)
    accept: Literal["own", "best"] = thalweg.option(
        "own", "What a move must beat: the bat's own value, or the best so far"
    )
    walk: Literal["adaptive", "loudness"] = thalweg.option(
        "adaptive", "Length of the walk: by its success, or the mean loudness as published"
    )

    def __attrs_post_init__(self) -> None:
        if self.f_min > self.f_max:
            raise thalweg.InputError(
                f"f_min ({self.f_min:g}) is above f_max ({self.f_max:g}). Set both."
            )

    def search(self, task: Task, x0: Vector) -> Search:
        for x in populations(task, x0, self.size):
            yield from self._hunt(task, x)

    def _hunt(self, task: Task, x: Matrix) -> Search:
        """Move one colony, all bats at once, until its walk is too short to find anything."""
        size, values, v = len(x), task.values(x), np.zeros_like(x)
        best, best_value = x[values.argmin()].copy(), values.min()
        loudness, pulse_rate = np.full(size, self.loudness), np.full(size, self.pulse_rate)
        bounds = Bounds(task.lower, task.upper, size)
        frequencies = uniform_noise(task.rng, (size, 1), self.f_min, self.f_max)
        chances = uniform_noise(task.rng, (2, size), 0, 1)
        epsilons = uniform_noise(task.rng, x.shape, -1, 1)
        reach, t = FIRST_WALK, 0
        # A whole number is not changed by a quarter of a unit.
        finest = np.where(task.integral, 0.25 / task.scale, FINEST_WALK).min()
        while reach > finest:
            t += 1
            pulse_chance, accept_chance = next(chances)
            v += (x - best) * next(frequencies)  # (8)
            length = reach * task.scale if self.walk == "adaptive" else loudness.sum() / size
            y = walk(best, next(epsilons), length)  # (10)
            np.add(x, v, out=y, where=(pulse_chance <= pulse_rate)[:, None])  # (9), if it flies
            y = bounds.clip(y)
            y_values = task.values(y)

            is_better = y_values < (values if self.accept == "own" else best_value)
            if len(moved := (is_better & (accept_chance < loudness)).nonzero()[0]):
                x[moved], values[moved] = y.take(moved, axis=0), y_values[moved]
                quieter = self.alpha * loudness[moved]  # (11)
                loudness[moved] = np.maximum(quieter, self.min_loudness)
                pulse_rate[moved] = self.pulse_rate * -math.expm1(-self.gamma * t)  # (12)
            if self.walk == "adaptive":
                reach = adapt_reach(reach, np.count_nonzero(y_values < best_value) / size)
            # A tie moves the best point too, which carries the colony across a plateau.
            if y_values[winner := y_values.argmin()] <= best_value:
                best, best_value = y[winner], y_values[winner]
            yield


def walk(best: Vector, epsilon: Matrix, length: Vector | float) -> Matrix:
    """Return x* + ε·length, in the place of `epsilon`."""
    epsilon *= length
    return np.add(epsilon, best, epsilon)


def adapt_reach(reach: float, success_rate: float) -> float:
    """Rechenberg's rule: lengthen a walk that often succeeds, up to the range, else shorten it."""
    return min(reach * math.exp(success_rate - SUCCESS_RATE), 1.0)


@thalweg.hookimpl
def thalweg_algorithm() -> type[Bat]:
    """Register `bat`."""
    return Bat

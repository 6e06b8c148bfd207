"""The bat algorithm."""

import math
from typing import Literal

import attrs
import numpy as np

import thalweg
from thalweg_algorithms._shared.population import MAX_SIZE, Walls, populations, uniform_noise

# The walk keeps its length when this share of a generation beats the best point.
_SUCCESS_RATE = 0.06
_FINEST_WALK = 1e-13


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

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        for x in populations(task, x0, self.size):
            yield from self._hunt(task, x)

    def _hunt(self, task: thalweg.Task, x: thalweg.Matrix) -> thalweg.Search:
        """Move one colony until its walk is too short to find anything."""
        size, value, v = len(x), task.values(x), np.zeros_like(x)
        best, best_value = x[value.argmin()].copy(), value.min()
        loudness, pulse_rate = np.full(size, self.loudness), np.full(size, self.pulse_rate)
        box = Walls(task.lower, task.upper, size)
        frequencies = uniform_noise(task.rng, (size, 1), self.f_min, self.f_max)
        chances = uniform_noise(task.rng, (2, size), 0, 1)
        directions = uniform_noise(task.rng, x.shape, -1, 1)
        reach, t = 0.5, 0
        finest = np.where(task.integral, 0.25 / task.scale, _FINEST_WALK).min()
        while reach > finest:
            t += 1
            pulse_chance, accept_chance = next(chances)
            flying = pulse_chance <= pulse_rate
            v += (x - best) * next(frequencies)
            y = next(directions)
            y *= reach * task.scale if self.walk == "adaptive" else loudness.sum() / size
            y += best
            np.add(x, v, out=y, where=flying[:, None])
            tried = task.values(box.confine(y))

            better = tried < (value if self.accept == "own" else best_value)
            accepted = (better & (accept_chance < loudness)).nonzero()[0]
            if len(accepted):
                x[accepted], value[accepted] = y[accepted], tried[accepted]
                loudness[accepted] = np.maximum(self.alpha * loudness[accepted], self.min_loudness)
                pulse_rate[accepted] = -self.pulse_rate * math.expm1(-self.gamma * t)
            if self.walk == "adaptive":
                successes = np.count_nonzero(tried < best_value) / size
                reach = min(reach * math.exp(successes - _SUCCESS_RATE), 1.0)
            if tried[winner := tried.argmin()] <= best_value:
                best, best_value = y[winner], tried[winner]
            yield


@thalweg.hookimpl
def thalweg_algorithm() -> type[Bat]:
    """Register `bat`."""
    return Bat
